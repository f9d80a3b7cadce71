package code

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/port"
)

// On i386 and PowerPC the table of vectors is built as the program runs, or is code. So the handlers are known by how they end:
// each routine that returns from an interrupt, or jumps to one that does, may be entered on top of a task. The graph gets one
// function for the worst of each level of interrupts, such as PowerPC's ordinary and critical ones, and a task holds them all.

// entries is what the handlers of a kernel on those processors do.
type entries struct {
	rtos.EntryPort
	routines []*routine // that lead to a return from an interrupt
	handlers []port.Entry
	doubts   []string
}

func (a *analysis) findEntryPort() *entries {
	interrupts := a.program.Processor.Interrupts
	if interrupts == nil || a.IsHosted {
		return nil
	}
	isMissing := func(name string) bool { return a.symbolOfSource(name) == nil }
	for _, p := range rtos.EntryPorts() {
		if p.Processor == interrupts.Name && !slices.ContainsFunc(p.Markers, isMissing) {
			return &entries{EntryPort: p}
		}
	}
	return nil
}

// readEntries does what has to come before pointers are followed.
func (b *builder) readEntries(functions []*routine) {
	b.entries = b.findEntryPort()
	if b.entries == nil {
		return
	}
	b.kernel, b.ports = rtos.PortOf(b.entries.RTOS), b.newPortView()
	b.kernel.Switchers = slices.Concat(b.kernel.Switchers, b.entries.Switchers)
	b.readHandlers(functions)
	for _, r := range functions {
		if b.isSwitcher(r) && r.movesStack() {
			b.acceptSwitch(r, "starts or changes tasks")
			b.deepenCalls(r)
		}
	}
	b.kernel.Threads = slices.Concat(b.kernel.Threads, b.entries.Threads)
	if start := b.byEntry[b.entryPoint()]; start != nil && start.id >= 0 {
		b.uncallable = append(b.uncallable, start.id)
		if setter := b.firstStackSetter(start); setter != nil {
			b.graph.Functions[setter.id].TakeAsUnwinding(b.kernelAssumption("sets the stack pointer to the top of the main stack"))
		}
	}
}

// deepenCalls is for a switcher that may call from the next task's stack, where its own frame is too.
func (b *builder) deepenCalls(r *routine) {
	f := &b.graph.Functions[r.id]
	if !r.isNamed(b.entries.Switchers...) {
		return
	}
	for i := range f.Calls {
		f.Calls[i].Depth = max(f.Calls[i].Depth, f.Frame)
	}
}

func (b *builder) readHandlers(functions []*routine) {
	e, interrupts, ends := b.entries, b.program.Processor.Interrupts, map[*routine]bool{}
	var returns []uint64
	walker := frame.NewWalker(b.convention, b.analysis)
	for _, r := range functions {
		found := b.interruptReturns(r, walker)
		returns, ends[r] = append(returns, found...), found != nil
	}
	e.routines = b.jumpingTo(functions, ends)
	reader := b.ports.reader(func(r *routine) bool { return ends[r] }, func(call frame.Call) bool { return call.Tail })
	variable := b.symbolOfSource(e.StackPointer)
	isInterruptStack := func(source uint64) bool {
		return variable != nil && variable.Address <= source && source < max(variable.End(), variable.Address+1)
	}
	var ofFaults map[uint64]int
	if fault := b.symbolOfSource(e.Fault); fault != nil {
		ofFaults = reader.Entry(fault.Address, interrupts, isInterruptStack).Returns
	}
	isRead := map[uint64]int{}
	for _, r := range e.routines {
		h := reader.Entry(r.entry, interrupts, isInterruptStack)
		maps.Copy(isRead, h.Returns)
		if b.isStarter(r) {
			continue
		}
		b.uncallable = append(b.uncallable, r.id)
		if len(ofFaults) > 0 && maps.Equal(h.Returns, ofFaults) {
			continue
		}
		if h.Doubt != "" {
			e.doubts = append(e.doubts, b.graph.Functions[r.id].Name+" is not understood: "+h.Doubt)
		}
		if raiser := b.findYield(h, walker); raiser != nil {
			e.doubts = append(e.doubts, b.graph.Functions[r.id].Name+" reaches "+b.graph.Functions[raiser.id].Name+", which raises a trap on a task's stack")
		}
		if b.isCalled(r) {
			e.doubts = append(e.doubts, b.graph.Functions[r.id].Name+" is called, and returns from an interrupt")
		}
		e.handlers = append(e.handlers, h)
	}
	for _, at := range returns {
		if _, isKnown := isRead[at]; !isKnown {
			e.doubts = append(e.doubts, "it is not known where the handler that ends in "+b.nameAt(b.routineAround(at).entry)+" starts")
			break
		}
	}
	if !slices.ContainsFunc(e.handlers, func(h port.Entry) bool { return h.Frame >= e.LeastContext }) {
		e.doubts = append(e.doubts, "no handler is seen to save a task's registers on its stack")
	}
}

// interruptReturns lists those that a routine reaches. Where all instructions have one length, it adds any others in its extent.
func (b *builder) interruptReturns(r *routine, walker *frame.Walker) (returns []uint64) {
	add := func(code []byte, at uint64) bool {
		if _, isReturn := b.program.Processor.Interrupts.Return(code); isReturn {
			returns = append(returns, at)
		}
		return false
	}
	if b.convention.Alignment > 1 {
		b.hasCode(r, add)
	}
	for _, at := range b.instructionsOf(r, walker, isLeave) {
		add(b.ports.Code(at), at)
	}
	return returns
}

func isLeave(in *insn.Inst) bool { return in.Flow == insn.Leave }

// instructionsOf returns the addresses of those that a routine reaches and a test accepts.
func (b *builder) instructionsOf(r *routine, walker *frame.Walker, test func(*insn.Inst) bool) (found []uint64) {
	var f frame.Function
	b.describe(&f, r)
	g, _ := walker.GraphOf(&f)
	for _, block := range g.Blocks {
		for _, step := range block.Steps {
			if step.Kind == frame.Execute && test(step.Inst) {
				found = append(found, step.At)
			}
		}
	}
	return found
}

// findYield returns a function that raises a trap, and that a handler reaches by direct calls on a task's stack, or nil.
// Only FreeRTOS yields by a trap: Zephyr's are faults.
func (b *builder) findYield(h port.Entry, walker *frame.Walker) *routine {
	if b.entries.RTOS != rtos.FreeRTOS || len(h.Returns) == 0 {
		return nil
	}
	var work []*routine
	for _, call := range h.Calls {
		work = append(work, b.byEntry[call.Target])
	}
	for seen := map[*routine]bool{}; len(work) > 0; work = work[1:] {
		r := work[0]
		if r == nil || r.id < 0 || seen[r] {
			continue
		}
		if b.instructionsOf(r, walker, func(in *insn.Inst) bool { return in.Trap && !in.Debugger }) != nil {
			return r
		}
		seen[r], work = true, append(work, r.callees...)
	}
	return nil
}

// jumpingTo returns the routines that are marked, and those that lead to one by jumps.
func (b *builder) jumpingTo(functions []*routine, isMarked map[*routine]bool) []*routine {
	found := slices.DeleteFunc(slices.Clone(functions), func(r *routine) bool { return !isMarked[r] })
	for i := 0; i < len(found); i++ {
		for _, caller := range b.ports.calling[found[i]] {
			leads := caller.passesTo(found[i], true)
			if b.isStarter(found[i]) { // which a handler may end in, as the start-up does
				leads = len(b.ports.calling[caller]) == 0 && caller.entry != b.entryPoint()
			}
			if caller.id >= 0 && leads && !slices.Contains(found, caller) {
				found = append(found, caller)
			}
		}
	}
	return found
}

// isStarter is for a routine that returns from an interrupt, as the start of the first task does.
func (b *builder) isStarter(r *routine) bool {
	return b.isSwitcher(r) && !r.isNamed(b.entries.Switchers...)
}

func (r *routine) passesTo(callee *routine, byJump bool) bool {
	for i, call := range r.result.Calls {
		if r.callees[i] == callee && call.Tail == byJump {
			return true
		}
	}
	return false
}

func (b *builder) isCalled(r *routine) bool {
	return slices.ContainsFunc(b.ports.calling[r], func(caller *routine) bool { return caller.id >= 0 && caller.passesTo(r, false) })
}

// addEntryContext adds the functions for the levels, once the targets of indirect calls are known.
func (b *builder) addEntryContext(o *overhead, functions []*routine) {
	e := b.entries
	for _, doubt := range e.doubts {
		o.doubt(doubt)
	}
	for _, name := range e.Unread {
		if b.symbolOfSource(name) != nil {
			o.doubt("with " + name + " other code runs on a task's stack, which is not read")
		}
	}
	if b.firstFrameBytes(functions) > e.FirstFrame {
		o.doubt(rtos.ESPFirstFrame + " takes more from a stack than that of the kernel's own port")
	}
	b.keepHandlersForVectors(functions)
	if e.StackPointer != "" {
		b.note("the interrupt stack is not checked")
	}
	names := [arch.InterruptLevels]string{"(trap entry)", "(critical trap entry)", "(debug trap entry)", "(machine check entry)"}
	for level, name := range names {
		f := graph.Function{Name: name, Source: graph.FromCode}
		for _, h := range e.handlers {
			if slices.Contains(slices.Collect(maps.Values(h.Returns)), level) {
				b.addStackUse(&f, h.StackUse)
			}
		}
		if f.Frame == 0 && f.Calls == nil && f.Sites == nil {
			continue
		}
		f.Reasons = []graph.Reason{b.kernelAssumption("traps of one level do not nest on a task's stack, and a fault ends the task")}
		if level == 0 {
			o.trap = b.graph.AddSet([]graph.ID{b.graph.Add(f)})
		} else {
			for i := range f.Sites { // all levels share one table
				b.dropOrdinaryHandlers(&f.Sites[i])
			}
			o.nested = append(o.nested, b.graph.Add(f))
		}
		o.parts = append(o.parts, "what "+name+" needs")
	}
	o.add(e.Alignment, "alignment")
	o.add(e.Arguments, "the words above its first frame")
}

// dropOrdinaryHandlers takes the port's own handlers from the targets of a call that they cannot be reached by.
func (b *builder) dropOrdinaryHandlers(site *graph.Site) {
	isOrdinary := func(id graph.ID) bool { return slices.Contains(b.entries.Ordinary, b.graph.Functions[id].Name) }
	if targets := b.graph.Set(site.Targets); slices.ContainsFunc(targets, isOrdinary) {
		site.Targets, site.Likely, site.Sure = b.graph.AddSet(slices.DeleteFunc(slices.Clone(targets), isOrdinary)), 0, 0
	}
}

// keepHandlersForVectors corrects the guesses. The port's handlers take the frame above their own for the saved context.
func (b *builder) keepHandlersForVectors(functions []*routine) {
	for _, r := range functions {
		sites := b.graph.Functions[r.id].Sites
		for i := range sites {
			if !sites[i].Tail && sites[i].Rule.IsGuess() && !slices.Contains(b.entries.routines, r) {
				b.dropOrdinaryHandlers(&sites[i])
			}
		}
	}
}
