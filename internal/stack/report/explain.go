package report

import (
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

// Meaning says what a kind of gap or assumption is.
func Meaning(kind graph.Kind) string {
	for _, m := range [...]struct {
		kind graph.Kind
		text string
	}{
		{graph.Cycle, "recursion with no limit"},
		{graph.DynamicFrame, "a frame sized at run time"},
		{graph.ExternalCall, "not in the input"},
		{graph.IndirectCall, "an indirect call with unknown targets"},
		{graph.StackSwitch, "sets the stack pointer"},
		{graph.Undecodable, "code that could not be followed"},
		{graph.Unbalanced, "pushes and pops that do not match"},
		{graph.MissingCalls, "the input leaves out some of its calls"},
		{graph.MissingFrame, "no frame size was recorded"},
		{graph.AmbiguousName, "several functions have this name"},
		{graph.MissingTask, "a task whose function is not known"},
		{graph.ShortBuffer, "a stack that is larger than its buffer"},
		{graph.SharedStack, "a stack that overlaps another"},
		{graph.Nesting, "a handler that can interrupt itself"},
		{graph.MissingContext, "what the kernel saves on the task's stack is not known"},
		{graph.TaskVariables, "the variables that describe these tasks are written only where the code is seen to"},
		{graph.BufferSize, "a buffer whose end is not known is as large as the stack in it is said to be"},
		{graph.NoGuard, "no code that is not followed makes a part of these buffers a guard"},
		{graph.OwnStack, "all of the buffer that a task is given is its own while it lives"},
		{graph.NotInlined, "the function that creates these tasks was not inlined to create others"},
		{graph.UserContext, "the kernel puts no more on a task's stack than the context that you gave"},
		{graph.StaleRecord, "the compiler's record is of another build"},
		{graph.CompilerFrame, "the compiler's frame sizes and calls are right"},
		{graph.UserFrame, "the frame sizes that you gave are enough"},
		{graph.UserCalls, "indirect calls reach only the targets that you gave"},
		{graph.RecursionLimit, "recursion keeps to the limits that you gave"},
		{graph.NeverCalled, "the functions that you marked are never called"},
		{graph.NeverCalls, "these functions do not make the calls that you excluded"},
		{graph.Unwinds, "the functions that you marked set the stack pointer only to that of a frame further out"},
		{graph.Library, "these are the functions of the C and C++ libraries, and act as those are known to"},
		{graph.UserPriority, "handlers that you gave one priority do not interrupt one another"},
		{graph.CodePriority, "the priorities that the code sets by constants are set before these handlers run, and nothing else changes them"},
		{graph.RTOS, "the kernel acts as it is known to"},
		{graph.ClassHierarchy, "dispatching calls reach only the types in the input"},
		{graph.StaticName, "functions of one name in several files are static, not weak (objects beside the .ci files would tell)"},
		{graph.WeakKept, "no code outside the input overrides these weak functions (the linked program would tell)"},
		{graph.PlainAlias, "the aliases of these functions are not IFUNCs (objects beside the .ci files would tell)"},
		{graph.Prototype, "indirect calls reach only functions of the same type"},
		{graph.AddressTaken, "indirect calls reach only functions whose address is taken in the file, less those that only the vector table names, and the tasks and those under [roots] that are not seen to reach them"},
		{graph.PointerFlow, "a pointer stays in the object, and an index in the array, that it was made from, and no device or input supplies an address"},
		{graph.TypedMemory, "a member of a struct is accessed only by its name, or through a pointer that is followed to it; and pointer-flow holds"},
		{graph.FixedVectors, "the handlers stay those in the file's vector table"},
		{graph.GuessedExtent, "in code with no symbols, functions start and end where they seem to"},
		{graph.FoldedIndex, "an index with no visible limit stays in the tables at the address that the code adds it to"},
		{graph.UnreadData, "variables whose first values are not in the file point at no function that seems to be only called directly"},
		{graph.LibraryTLS, "shared libraries that were not given have next to no thread-local variables, which each thread's stack would hold"},
		{graph.LazyBinding, "the size of a library's function allows for the dynamic linker, which runs at the first call (or link with -z now)"},
		{graph.SpinningHandler, "once a default handler that never returns is running, no other unused vector is taken"},
		{graph.BaselineCore, "the code runs on the ARMv6-M or Baseline processor that it was built for, which has four priority levels"},
		{graph.NonSecureNesting, "one non-secure handler at a time calls the secure side"},
		{graph.NoNesting, "an exception is not taken again while its handler runs"},
		{graph.TracingHook, "the tracing hooks take no stack, as a trace does not see theirs"},
		{graph.UnpatchedCode, "the code runs as it is in the file"},
	} {
		if m.kind == kind {
			return m.text
		}
	}
	return string(kind)
}

// Detail returns what there is to say about a finding beyond its kind.
func (r *Report) Detail(f *bound.Finding) string {
	if f.Cycle == nil {
		return f.Detail
	}
	const listed = 12
	var chain []string
	for _, id := range f.Cycle.Functions[:min(len(f.Cycle.Functions), listed)] {
		chain = append(chain, r.Title(id))
	}
	if more := len(f.Cycle.Functions) - listed; more > 0 {
		chain = append(chain, fmt.Sprintf("(%d more)", more))
	}
	text := strings.Join(append(chain, chain[0]), " -> ")
	if f.Cycle.Guessers != nil {
		return text + ", only if an indirect call may reach any function whose address is taken"
	}
	if len(f.Cycle.Breakers) > 1 {
		return text + ", and other cycles through these functions"
	}
	return text
}

// Fix is a key of the configuration, and the functions that need it.
type Fix struct {
	Key       string // "" if no configuration closes the gap
	Functions []graph.ID
}

// FixFor returns the configuration that would close a gap.
func FixFor(f *bound.Finding) Fix {
	switch {
	case f.Cycle != nil && f.Cycle.Guessers != nil:
		return Fix{"calls", f.Cycle.Guessers}
	case f.Cycle != nil:
		return Fix{"recursion", f.Cycle.Breakers}
	case f.Kind == graph.IndirectCall:
		return Fix{"calls", []graph.ID{f.Function}}
	case f.Kind == graph.MissingTask || f.Kind == graph.MissingContext || f.Kind == graph.ShortBuffer || f.Kind == graph.SharedStack:
		return Fix{}
	case f.Kind == graph.MissingCalls || f.Kind == graph.AmbiguousName || f.Kind == graph.StaleRecord || f.Kind == graph.Cycle:
		return Fix{}
	}
	return Fix{"frame", []graph.ID{f.Function}}
}

// Remedy says what to do about a gap.
func (r *Report) Remedy(f *bound.Finding) string {
	fix := FixFor(f)
	switch {
	case f.Kind == graph.ShortBuffer:
		return "give the size of the buffer, in the units that the kernel counts"
	case f.Kind == graph.SharedStack:
		return "give each task a buffer of its own"
	case f.Kind == graph.MissingTask:
		return "create it with a constant function, give creates_task for a kernel that is not known, or choose the roots with -e"
	case f.Kind == graph.MissingContext:
		return "give extra = BYTES under [roots.FUNCTION]"
	case fix.Key == "":
		return "analyse the linked program's machine code instead"
	}
	tables := make([]string, len(fix.Functions))
	for i, id := range fix.Functions {
		tables[i] = r.table(id)
	}
	return fmt.Sprintf("give %s under %s", assignment(fix.Key), status.Examples(tables))
}

func assignment(key string) string {
	switch key {
	case "calls":
		return "calls = [TARGETS]"
	case "recursion":
		return "recursion = MOST_ACTIVATIONS"
	}
	return "frame = BYTES"
}

// summary returns "MEANING (DETAIL) at PLACE".
func (r *Report) summary(f *bound.Finding) string {
	text := Meaning(f.Kind)
	if detail := r.Detail(f); detail != "" {
		text += " (" + detail + ")"
	}
	if where := r.Where(r.placeOf(f.Function, f.At)); where != "" && f.Kind != graph.ExternalCall {
		text += " at " + where
	}
	return text
}
