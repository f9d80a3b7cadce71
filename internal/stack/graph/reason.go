package graph

// Reason is why a figure is not a proven bound: a gap, or an assumption.
type Reason struct {
	Kind   Kind
	At     Place
	Detail string // such as the name of a dynamic object, or the bytes that did not decode
}

// Kind is a class of reasons. Its text is the "kind" of the JSON report, and so never changes.
type Kind string

// The gaps, which make a verdict unknown.
const (
	Cycle          Kind = "cycle"
	DynamicFrame   Kind = "dynamic-frame"
	ExternalCall   Kind = "external"
	IndirectCall   Kind = "indirect-call"
	StackSwitch    Kind = "stack-switch"
	Undecodable    Kind = "undecodable"
	Unbalanced     Kind = "unbalanced-stack"
	MissingCalls   Kind = "missing-calls" // the input is known to leave calls out
	MissingFrame   Kind = "missing-frame" // the function is defined, but its size was not recorded
	AmbiguousName  Kind = "ambiguous-name"
	MissingContext Kind = "missing-context" // what the kernel puts on a task's stack is not known
	MissingTask    Kind = "missing-task"    // a task is created, and its function is not known
	SharedStack    Kind = "shared-stack"    // some bytes of a task's stack have another use while it lives
	ShortBuffer    Kind = "short-buffer"    // a task's stack reaches beyond the buffer that it is given
	Nesting        Kind = "nesting"         // a handler lets its own exception be taken again
	StaleRecord    Kind = "stale-record"    // the compiler's record is of another build
)

// The assumptions.
const (
	CompilerFrame    Kind = "compiler-frame"
	UserFrame        Kind = "user-frame"
	UserCalls        Kind = "user-calls"
	RecursionLimit   Kind = "recursion-limit"
	NeverCalled      Kind = "never-called"
	NeverCalls       Kind = "never-calls"
	Unwinds          Kind = "unwinds"        // the function sets the stack pointer only to that of a frame further out
	Library          Kind = "library"        // a fact about a known library, which the Detail states
	RTOS             Kind = "rtos"           // a fact about a known kernel, which the Detail states
	TaskVariables    Kind = "task-variables" // the variables that describe a task are written only where that is seen
	BufferSize       Kind = "buffer-size"    // a buffer whose end is not known is as large as the stack in it is said to be
	NoGuard          Kind = "no-guard"       // no code that is not followed takes pages out of the buffer that a task is given
	OwnStack         Kind = "own-stack"      // all of the buffer that a task is given is its own while it lives
	NotInlined       Kind = "not-inlined"    // no task is created by an inlined copy of a creating function
	UserContext      Kind = "user-context"   // what a kernel of the configuration saves on a task's stack
	UserPriority     Kind = "user-priority"
	CodePriority     Kind = "code-priority" // the priorities that the code sets by constants hold whenever their handlers run
	ClassHierarchy   Kind = "class-hierarchy"
	StaticName       Kind = "static-name" // namesakes that may be weak are taken for statics
	WeakKept         Kind = "weak-kept"   // no code outside the input overrides a weak function
	PlainAlias       Kind = "plain-alias" // an alias in a .ci is no IFUNC
	Prototype        Kind = "prototype"
	AddressTaken     Kind = "address-taken"
	PointerFlow      Kind = "pointer-flow"       // an address stays in the object that it was made from, and no device supplies one
	TypedMemory      Kind = "typed-memory"       // a pointer is read as the member that it was written as
	FixedVectors     Kind = "fixed-vectors"      // the handlers stay those of the file, though the program moves its vector table
	GuessedExtent    Kind = "guessed-extent"     // functions with no symbols start and end where they seem to
	FoldedIndex      Kind = "folded-index"       // an index with no limit stays in the tables at the address that it is added to
	UnreadData       Kind = "unread-data"        // variables whose first values the file lacks point at no function that seems to be only called
	LibraryTLS       Kind = "library-tls"        // shared libraries that were not given have next to no thread-local variables
	LazyBinding      Kind = "lazy-binding"       // the size of a library's function allows for the dynamic linker, which runs at the first call
	SpinningHandler  Kind = "spinning-handler"   // a default handler that never returns is entered once
	BaselineCore     Kind = "baseline-core"      // code for the smallest Cortex-Ms runs on one, which has four priority levels
	NonSecureNesting Kind = "non-secure-nesting" // one non-secure handler at a time calls the secure side
	NoNesting        Kind = "no-nesting"         // an exception is not taken again while its handler runs
	TracingHook      Kind = "tracing-hook"
	UnpatchedCode    Kind = "unpatched-code" // the file rewrites its own code when it runs
)

// IsGap reports whether the reason leaves a bound unknown, rather than assumed.
func (k Kind) IsGap() bool {
	switch k {
	case Cycle, DynamicFrame, ExternalCall, IndirectCall, StackSwitch, Undecodable, Unbalanced, MissingCalls, MissingFrame,
		AmbiguousName, MissingContext, MissingTask, ShortBuffer, SharedStack, Nesting, StaleRecord:
		return true
	}
	return false
}

// IsFrameGap reports whether the reason leaves the size of its function's own frame unknown.
func (k Kind) IsFrameGap() bool {
	return k == DynamicFrame || k == ExternalCall || k == StackSwitch || k == Undecodable || k == Unbalanced || k == MissingFrame
}
