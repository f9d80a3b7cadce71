package code

import (
	"cmp"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/port"
)

// On i386 and PowerPC the table of vectors is built as the program runs, or is code. So the handlers are known by how they end:
// each routine that returns from an interrupt, or jumps to one that does, may be entered on top of a task. So may one that
// nothing calls and that keeps every register (port.Reader.ActsAsHandler). The graph gets one function
// for the worst of each level of interrupts, such as PowerPC's ordinary and critical ones, and a task holds them all.

// entries is what the handlers of a kernel on those processors do.
type entries struct {
	rtos.EntryPort
	isRead   map[uint64]bool // the instructions of the handlers
	handlers []port.Entry
	doubts   []string
	// hasChains says that a handler ends by passing the interrupt on, and so does not show its level.
	hasChains bool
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
	listed := b.jumpingTo(functions, ends)
	reader := b.ports.reader(func(r *routine) bool { return ends[r] }, func(call frame.Call) bool { return call.Tail })
	variable := b.symbolOfSource(e.StackPointer)
	isInterruptStack := func(source uint64) bool {
		return variable != nil && variable.Address <= source && source < max(variable.End(), variable.Address+1)
	}
	var ofFaults map[uint64]int
	if fault := b.symbolOfSource(e.Fault); fault != nil {
		ofFaults = reader.Entry(fault.Address, interrupts, isInterruptStack).Returns
	}
	disguised, isRead := b.disguisedHandlers(*reader), map[uint64]bool{}
	e.isRead = isRead
	for _, r := range b.routines {
		isListed, isDisguised := slices.Contains(listed, r), slices.Contains(disguised, r)
		if !isListed && !isDisguised {
			continue
		}
		h := reader.Entry(r.entry, interrupts, isInterruptStack)
		maps.Copy(isRead, h.Visited)
		if b.isStarter(r) {
			continue
		}
		if r.id >= 0 && (isListed || len(h.Returns) > 0) {
			b.uncallable = append(b.uncallable, r.id)
		}
		if len(ofFaults) > 0 && maps.Equal(h.Returns, ofFaults) {
			continue
		}
		if isDisguised && len(h.Returns) == 0 {
			h.Returns[r.entry], e.hasChains = 0, true
			if h.LeavesFrame {
				h.Doubt = cmp.Or(h.Doubt, "it is not known where it goes on")
			}
		}
		b.addEntry(r, h, walker)
	}
	for _, at := range slices.Concat(returns, b.strayJumps(isRead)) {
		if !isRead[at] {
			e.doubts = append(e.doubts, "it is not known where the handler that ends in "+b.nameAt(at)+" starts")
			break
		}
	}
	if !slices.ContainsFunc(e.handlers, func(h port.Entry) bool { return h.Frame >= e.LeastContext }) {
		e.doubts = append(e.doubts, "no handler is seen to save a task's registers on its stack")
	}
}

func (b *builder) addEntry(r *routine, h port.Entry, walker *frame.Walker) {
	e, name := b.entries, cmp.Or(r.name(), b.nameAt(r.entry))
	if h.Doubt != "" {
		e.doubts = append(e.doubts, name+" is not understood: "+h.Doubt)
	}
	if raiser := b.findYield(h, walker); raiser != nil {
		e.doubts = append(e.doubts, name+" reaches "+b.graph.Functions[raiser.id].Name+", which raises a trap on a task's stack")
	}
	if b.isCalled(r) {
		e.doubts = append(e.doubts, name+" is called, and returns from an interrupt")
	}
	e.handlers = append(e.handlers, h)
}

// disguisedHandlers returns the routines that nothing calls and that act as handlers. Each gets the whole of the reader's allowance.
func (b *builder) disguisedHandlers(reader port.Reader) (found []*routine) {
	for _, r := range b.routines {
		// libgcc's code for -fsplit-stack keeps its caller's arguments and returns oddly, but no interrupt leads to it.
		isSplitStack := r.isNamed("__morestack", "__morestack_non_split")
		if own := reader; r.parent == nil && !r.isCase && !isSplitStack && !b.isCalled(r) && own.ActsAsHandler(r.entry, b.program.Processor.Interrupts) {
			found = append(found, r)
		}
	}
	return found
}

// strayJumps returns the jumps into a handler, and the returns from an interrupt, that lie outside all functions with a size.
// One that no handler reaches is the end of a vector that has no symbol. It finds none unless all instructions have one length.
func (b *builder) strayJumps(inHandler map[uint64]bool) (found []uint64) {
	var in insn.Inst
	step := uint64(b.convention.Alignment)
	for i := range b.Sections {
		if !b.Sections[i].IsCode || step == 1 {
			continue
		}
		b.eachGap(&b.Sections[i], func(_ *program.Section, start, end uint64) {
			followsWork := false // a vector that only jumps adds nothing
			for at := binio.RoundUp(start, step); at < end; at += step {
				code := b.ports.Code(at)
				if !b.isCode(at) || !b.convention.Decode(&in, code, at, 0) {
					followsWork = false
					continue
				}
				_, isReturn := b.program.Processor.Interrupts.Return(code)
				target := b.byEntry[in.Target]
				joins := followsWork && in.Flow == insn.Jump && inHandler[in.Target] && (target == nil || !b.isStarter(target))
				if isReturn || (joins && !b.skipsFill(at, in.Target)) {
					found = append(found, at)
				}
				followsWork = !in.Padding && (in.Flow == insn.Next || in.Flow == insn.Call || in.When != insn.Always)
			}
		})
	}
	return found
}

// skipsFill reports whether a jump is the one with which an assembler starts a long run of padding.
func (b *builder) skipsFill(jump, target uint64) bool {
	step := uint64(b.convention.Alignment)
	at := jump + step
	for at < target && b.isCode(at) && b.isPadding(at) {
		at += step
	}
	return at == target && at > jump+step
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
			if e.hasChains {
				o.doubt("a handler passes its interrupt on, and its level is not known")
			}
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

func (b *builder) isOrdinaryHandler(id graph.ID) bool {
	return slices.Contains(b.entries.Ordinary, b.graph.Functions[id].Name)
}

// dropOrdinaryHandlers takes the port's own handlers from the targets of a call that they cannot be reached by.
func (b *builder) dropOrdinaryHandlers(site *graph.Site) {
	if targets := b.graph.Set(site.Targets); slices.ContainsFunc(targets, b.isOrdinaryHandler) {
		site.Targets, site.Likely, site.Sure = b.graph.AddSet(slices.DeleteFunc(slices.Clone(targets), b.isOrdinaryHandler)), 0, 0
	}
}

// keepHandlersForVectors corrects the targets of other calls. The port's handlers take the frame above their own for the saved context.
func (b *builder) keepHandlersForVectors(functions []*routine) {
	for _, r := range functions {
		sites := b.graph.Functions[r.id].Sites
		for i := range sites {
			site := &sites[i]
			isOneOfMany := site.Depth > 0 && slices.ContainsFunc(b.graph.Set(site.Targets), func(id graph.ID) bool { return !b.isOrdinaryHandler(id) })
			if !site.Tail && (site.Rule.IsGuess() || isOneOfMany) && !b.entries.isRead[site.At.Address] {
				b.dropOrdinaryHandlers(site)
			}
		}
	}
}
