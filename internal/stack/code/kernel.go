package code

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// A kernel's own code moves the stack pointer, which in any other function is a gap. Here it becomes the assumption
// that the code does what the kernel is known to do: start on the main stack, and then only change tasks.

// The exceptions by which a kernel on a Cortex-M starts and changes tasks.
const (
	supervisorCall = 11
	pendedCall     = 14
)

// findKernel recognizes an RTOS by its variables, on the processors whose ports are understood.
func (a *analysis) findKernel() {
	if a.IsHosted || (a.vectors == nil && !a.program.Processor.HasTrapVector && !a.isESPIDF()) {
		return
	}
	for _, p := range rtos.Ports() {
		if a.hasAny(p.Markers) {
			a.kernel, a.convention.HasKernel = &p, a.vectors != nil
			return
		}
	}
}

func (a *analysis) hasAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return a.symbolOfSource(name) != nil })
}

// symbolOfSource returns a symbol whose name is that, but for a suffix from the compiler, or nil.
func (a *analysis) symbolOfSource(name string) *program.Symbol {
	if name == "" {
		return nil
	}
	for s := range a.symbols.All() {
		if strings.HasPrefix(s.Name, name) && symname.Stem(s.Name) == name {
			return s
		}
	}
	return a.symbols.Find(name)
}

func (r *routine) isNamed(names ...string) bool {
	return slices.ContainsFunc(r.names, func(s program.Symbol) bool { return slices.Contains(names, symname.Stem(s.Name)) })
}

func (a *analysis) isSwitcher(r *routine) bool {
	return a.kernel != nil && r.isNamed(a.kernel.Switchers...)
}

func (r *routine) movesStack() bool {
	return r.result.Has(frame.StackSwitch) || r.result.Has(frame.ThreadStackSwitch)
}

// findRunning marks the functions that anything may lead to.
func (b *builder) findRunning() {
	roots := slices.Clone(b.taken)
	for _, r := range b.startingPoints() {
		roots = append(roots, r.id)
	}
	if table := b.graph.Vectors; table != nil {
		roots = append(roots, table.Gateways...)
		for _, vector := range table.Vectors {
			roots = append(roots, vector.Handler)
		}
	}
	b.mayRun = b.reachedFrom(roots)
}

// readPort does what has to come before pointers are followed.
func (b *builder) readPort(functions []*routine) {
	if b.vectors == nil && (b.kernel == nil || !b.program.Processor.HasTrapVector) {
		return
	}
	if table := b.graph.Vectors; table != nil {
		table.Room = b.roomBelow(table.InitialSP)
	}
	b.ports = b.newPortView()
	b.findRunning()
	b.addPriorities(functions)
	if b.kernel == nil {
		return
	}
	if b.vectors != nil {
		b.acceptThreadSwitches(functions)
	} else {
		b.findTraps(functions)
	}
	for _, r := range functions {
		if b.isSwitcher(r) && r.movesStack() {
			b.acceptSwitch(r, "starts or changes tasks")
		}
		if r.isNamed(b.kernel.Launchers...) {
			b.acceptSwitch(r, "calls the only task on that task's stack")
			b.graph.Functions[r.id].Sites = nil
		}
	}
	b.resolveDispatchers(functions)
	b.describeMainStack(functions)
}

// resolveDispatchers gives the calls through the kernel's table of handlers their targets, as its section may be marked writable.
func (b *builder) resolveDispatchers(functions []*routine) {
	table := b.symbols.Find(b.kernel.HandlerTable)
	if b.kernel.HandlerTable == "" || table == nil || b.hasAny(b.kernel.TableWriters) || b.hasLostSettings(b.kernel) {
		return
	}
	var all, leaves []graph.ID
	for at := table.Address; at < table.End() && b.SectionAt(at) != nil; at += uint64(b.word) {
		pointer, _ := b.Initial(b.SectionAt(at), at, b.word)
		r := b.byEntry[pointer&^b.codeBit]
		if r == nil || r.id < 0 || pointer == 0 || slices.Contains(all, r.id) || r.isNamed(b.kernel.Dispatchers[0]) {
			continue
		}
		all = append(all, r.id)
		if !r.isNamed(b.kernel.Dispatchers...) {
			leaves = append(leaves, r.id)
		}
	}
	for _, r := range functions {
		if !r.isNamed(b.kernel.Dispatchers...) || all == nil {
			continue
		}
		targets, sites := leaves, b.graph.Functions[r.id].Sites
		if r.isNamed(b.kernel.Dispatchers[0]) {
			targets = all
		}
		for i := range sites {
			if sites[i].Rule == graph.Unresolved {
				sites[i].Rule, sites[i].Targets, sites[i].Detail = graph.ByTable, b.graph.AddSet(slices.Sorted(slices.Values(targets))), table.Name
				b.assume(r.id, b.kernelAssumption("calls the handlers that "+table.Name+" has in the file"))
			}
		}
	}
}

// acceptThreadSwitches covers the code of a Cortex-M's port that has no name of its own, or that any name may have.
func (b *builder) acceptThreadSwitches(functions []*routine) {
	var handlers []graph.ID
	for _, vector := range b.graph.Vectors.Vectors[1:] {
		handlers = append(handlers, vector.Handler)
	}
	inHandler, inStart := b.reachedFrom(handlers), b.reachedFrom([]graph.ID{b.graph.Vectors.Vectors[0].Handler})
	reader := b.ports.reader(nil, nil)
	for _, r := range functions {
		f := &b.graph.Functions[r.id]
		if r.result.HandsOver {
			b.assume(r.id, b.kernelAssumption("starts the first task, and never returns"))
		}
		if !r.result.Has(frame.ThreadStackSwitch) || r.result.Has(frame.StackSwitch) {
			continue
		}
		switch writes := reader.StackWrites(r.entry); {
		case writes.SetsPSP && inHandler[r.id] && !inStart[r.id]:
			if f.Has(graph.StackSwitch) || slices.ContainsFunc(f.Sites, isJumpToTask) {
				b.acceptSwitch(r, "runs only as a handler, and returns into a task")
			}
		case !inStart[r.id] && !r.called && slices.ContainsFunc(functions, func(h *routine) bool { return inHandler[h.id] && h.sharesSwitchWith(r) }):
			b.uncallable = append(b.uncallable, r.id) // a label inside a handler, which some number happens to point at
		case writes.KeepsChoice && !writes.Chooses && !writes.SetsPSP:
			f.TakeAsUnwinding(b.kernelAssumption("writes CONTROL, but keeps the stack that is in use"))
		}
	}
}

func (r *routine) sharesSwitchWith(other *routine) bool {
	return r != other && slices.ContainsFunc(r.result.Problems, func(p frame.Problem) bool {
		return p.Kind == frame.ThreadStackSwitch && slices.Contains(other.result.Problems, p)
	})
}

func isJumpToTask(site graph.Site) bool { return site.Tail && site.Rule == graph.Unresolved }

func (b *builder) kernelAssumption(detail string) graph.Reason {
	return graph.Reason{Kind: graph.RTOS, Detail: detail}
}

// acceptSwitch takes from a function the gaps and the calls that lie on the far side of its change of stack.
func (b *builder) acceptSwitch(r *routine, detail string) {
	f := &b.graph.Functions[r.id]
	f.Reasons = slices.DeleteFunc(f.Reasons, func(reason graph.Reason) bool {
		return reason.Kind == graph.StackSwitch || reason.Kind == graph.Unbalanced
	})
	f.Sites = slices.DeleteFunc(f.Sites, isJumpToTask)
	f.Calls = slices.DeleteFunc(f.Calls, func(call graph.Call) bool {
		return symname.Stem(b.graph.Functions[call.To].Name) == b.kernel.Trampoline
	})
	b.assume(r.id, b.kernelAssumption(detail))
}

// describeMainStack says which handlers have the stack to themselves, since the start-up code has left it before they run.
func (b *builder) describeMainStack(functions []*routine) {
	table, stack := b.graph.Vectors, b.symbolOfSource(b.kernel.InterruptStack)
	if table == nil {
		return
	}
	isLate := func(graph.Vector) bool { return false }
	switch {
	case b.kernel.StartsOnInterruptStack && stack != nil:
		table.Size = int64(stack.Size)
		if usable := b.symbols.Find(b.kernel.InterruptStackSize); usable != nil {
			table.Size = min(table.Size, int64(usable.Address))
		}
		isLate = func(v graph.Vector) bool { return v.Number != resetVector }
	case b.vectors != nil && b.resetsMSP(functions):
		isLate = func(v graph.Vector) bool { return v.Number == pendedCall }
	}
	for i, vector := range table.Vectors {
		table.Vectors[i].IsLate = isLate(vector)
	}
}

// resetsMSP reports whether each start of the first task puts MSP back at the top of the main stack.
func (b *builder) resetsMSP(functions []*routine) (resets bool) {
	view := *b.ports
	view.known = map[uint64]uint64{vtor: b.vectors.start, b.vectors.start: b.convention.InitialSP}
	for _, r := range functions {
		if r.result.HandsOver && b.usesControl(r, insn.MainStack) {
			if view.reader(nil, nil).StackWrites(r.entry).MSP != b.convention.InitialSP {
				return false
			}
			resets = true
		}
	}
	return resets
}

// dropUncallable takes the entry point, the trap handlers and the kernel's own threads from the targets that a pointer is
// guessed or seen to have. Their addresses are taken to install them, or are plain numbers such as 0x80000000.
func (b *builder) dropUncallable(functions []*routine) {
	if b.kernel == nil {
		return
	}
	for _, r := range functions {
		if r.isNamed(b.kernel.Threads...) {
			b.uncallable = append(b.uncallable, r.id)
		}
	}
	isUncallable := func(id graph.ID) bool { return slices.Contains(b.uncallable, id) }
	for i, set := range b.graph.Sets {
		if slices.ContainsFunc(set, isUncallable) && !b.mayHoldThreads(graph.SetID(i+1)) {
			b.graph.Sets[i] = slices.DeleteFunc(slices.Clone(set), isUncallable)
		}
	}
	b.dropFromSharedGuesses(isUncallable)
}

// mayHoldThreads reports whether a set is proven, or is that of the kernel's entry function, which does call its threads.
func (b *builder) mayHoldThreads(set graph.SetID) bool {
	return slices.ContainsFunc(b.graph.Functions, func(f graph.Function) bool {
		return slices.ContainsFunc(f.Sites, func(s graph.Site) bool {
			startsThreads := !s.Rule.IsGuess() && symname.Stem(f.Name) == b.kernel.Trampoline
			return s.Targets == set && (s.Rule == graph.ByTable || s.Rule == graph.ByProvenFlow || startsThreads)
		})
	})
}
