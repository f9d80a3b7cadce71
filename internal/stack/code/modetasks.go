package code

import (
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/port"
	"github.com/innards-dev/innards/internal/symname"
)

// On a processor with Arm's modes, a kernel runs its tasks in one of them. What the exceptions put on that mode's stack
// is on each task's. One switch never interrupts another, so the worst of them counts. Any other exception comes on top.

// findModeKernel recognizes a kernel whose ports for those processors are understood.
func (a *analysis) findModeKernel() {
	for _, p := range rtos.Ports() {
		if a.banks != nil && p.TaskMode != "" && a.hasAny(p.Markers) {
			p.Switchers = slices.Concat(p.Switchers, p.ModeSwitchers)
			a.kernel, a.convention.KeepsStatus = &p, true
			return
		}
	}
}

// modeKernel returns nil if there is none.
func (b *builder) modeKernel() *port.Kernel {
	for bank := range port.BankCount {
		if b.banks != nil && b.kernel != nil && bank.String() == b.kernel.TaskMode {
			return &port.Kernel{Tasks: bank, IsSwitcher: func(at uint64) bool {
				r := b.routineAround(at)
				return r != nil && b.isSwitcher(r)
			}}
		}
	}
	return nil
}

// acceptModeSwitches also finds the code that no pointer is guessed to lead to, though a vector or a first context has its address.
func (b *builder) acceptModeSwitches(functions []*routine) {
	if b.modeKernel() == nil {
		return
	}
	for _, r := range functions {
		if !b.isSwitcher(r) {
			continue
		}
		b.acceptSwitch(r, "starts or changes tasks, or sets up the modes or masks for them")
		if r.movesStack() && !r.isNamed(b.kernel.ModeSwitchers...) {
			b.uncallable = append(b.uncallable, r.id)
		}
	}
	isIrregular := func(r *routine) bool { return r != nil && (r.movesStack() || b.isSwitcher(r)) }
	for number, pointers := range b.banks.handlers {
		for _, pointer := range pointers {
			r := b.byEntry[pointer&^b.codeBit]
			if r != nil && r.id >= 0 && (number == 0 || isIrregular(r) || slices.ContainsFunc(r.callees, isIrregular)) {
				b.uncallable = append(b.uncallable, r.id)
			}
		}
	}
}

// dropFromSharedGuesses covers a call whose set of targets is also that of one which does reach them.
func (b *builder) dropFromSharedGuesses(isUncallable func(graph.ID) bool) {
	for i := 0; b.banks != nil && i < len(b.graph.Functions); i++ {
		sites, isTrampoline := b.graph.Functions[i].Sites, symname.Stem(b.graph.Functions[i].Name) == b.kernel.Trampoline
		for j, site := range sites {
			if set := b.graph.Set(site.Targets); (site.Rule.IsGuess() || site.Rule == graph.ByType) && !isTrampoline && slices.ContainsFunc(set, isUncallable) {
				sites[j].Targets = b.graph.AddSet(slices.DeleteFunc(slices.Clone(set), isUncallable))
			}
		}
	}
}

// reachesOtherMode reports whether a routine may use a stack that is not that of its mode, with no change of mode.
func (a *analysis) reachesOtherMode(r *routine) bool {
	return a.hasCode(r, func(code []byte, at uint64) bool {
		access, ok := a.setAt(at).Bank(code)
		return ok && access.Kind != insn.ReadsStatus && access.Kind != insn.WritesStatus && a.setAt(at).Alignment == 4 && !a.symbols.Data.Holds(at)
	})
}

// readVectored adds the handlers that an interrupt controller may give an exception which jumps through a pointer at once.
// Only those that break the calling convention can reach a task's stack.
func (b *builder) readVectored(reader *port.Reader, use *exceptionUse, number int, functions []*routine) {
	if reader.Kernel == nil || number == 0 || !use.isVectored {
		return
	}
	for _, r := range functions {
		_, isTaken := slices.BinarySearch(b.everTaken, r.id)
		isOthers := r.entry == b.entryPoint() || slices.Contains(slices.Concat(b.banks.handlers[:]...), r.entry)
		if isTaken && !isOthers && !r.called && !b.isSwitcher(r) && reader.Program.Callee(r.entry).IsIrregular {
			b.readException(*reader, use, number, r.entry)
		}
	}
}

// addModeContext measures what the exceptions put on a task's stack.
func (b *builder) addModeContext(o *overhead, functions []*routine) {
	const aboveFirstFrame = 8 // the kernels' ports leave two words there, to end a backtrace
	bank, uses := b.modeKernel().Tasks, b.exceptionUses(functions)
	var switches []graph.ID
	var plain int64
	for i := 1; i < len(uses); i++ {
		use, f := &uses[i], uses[i].parts[bank]
		for _, doubt := range use.doubts {
			o.doubt(doubt.Detail)
		}
		if use.nestsOnTask {
			o.doubt("the code for " + exceptions[i].name + " unmasks it on a task's stack")
		}
		onTask := exceptionUse{}
		onTask.parts[bank] = f
		b.checkCallees(&onTask, i, functions)
		if i == supervisorSlot {
			onTask.own = append(onTask.own, b.nestedSupervisorCall(functions)...)
		}
		f.Name, f.Source, f.Reasons = fmt.Sprintf("(%s on a task's stack)", exceptions[i].name), graph.FromCode, onTask.own
		f.Calls, f.Sites = slices.Clone(f.Calls), slices.Clone(f.Sites)
		switch {
		case use.switches:
			switches, plain = append(switches, b.graph.Add(f)), max(plain, f.Frame)
		case usesStack(&f):
			o.nested, o.parts = append(o.nested, b.graph.Add(f)), append(o.parts, "what "+f.Name+" needs")
		}
	}
	if switches == nil {
		o.doubt("no exception is seen to save a task's registers on the " + bank.String() + " stack")
	} else {
		o.trap, o.parts = b.graph.AddSet(switches), append(o.parts, fmt.Sprintf("up to %d for the saved context, and what the switch calls there", plain))
	}
	o.add(aboveFirstFrame, "the words above its first frame")
	o.reasons = append(append(o.reasons, b.writableVectors()...), b.kernelAssumption("no saved CPSR is changed through a pointer"))
}

func usesStack(f *graph.Function) bool { return f.Frame > 0 || len(f.Calls)+len(f.Sites) > 0 }

// addModeChangers lists the functions that may take a handler to a task's stack. No pointer leads to one that the vectors
// reach, such as the start-up code, unless a function whose address is taken reaches it too.
func (b *builder) addModeChangers(functions []*routine) {
	isUncallable := func(id graph.ID) bool { return slices.Contains(b.uncallable, id) }
	var vectors []graph.ID
	for _, pointer := range append(slices.Concat(b.banks.handlers[:]...), b.entryPoint()) {
		if r := b.byEntry[pointer&^b.codeBit]; r != nil && r.id >= 0 {
			vectors = append(vectors, r.id)
		}
	}
	byVector, byPointer := b.reachedFrom(vectors), b.reachedFrom(slices.DeleteFunc(slices.Clone(b.everTaken), isUncallable))
	modes := &b.graph.Modes
	for _, r := range functions {
		if !r.result.ChangesMode || b.isInSwitcher(r) {
			continue
		}
		modes.Changers = append(modes.Changers, r.id)
		if byPointer[r.id] || !byVector[r.id] {
			modes.Callable = append(modes.Callable, r.id)
		}
	}
}
