package cause

import (
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/target"
)

// fatalReason returns what a kernel's handler of fatal errors was told, or "".
func (c *boardCrash) fatalReason() string {
	for _, kernel := range rtos.RunningKernels() {
		for _, name := range kernel.Fatals {
			if at := c.findCalled(name); at >= 0 {
				if reason, isKnown := c.firstArgument(at); isKnown && reason < uint64(len(kernel.Reasons)) {
					return kernel.Reasons[reason]
				}
			}
		}
	}
	return ""
}

// reportedOverflow returns nil unless a kernel has found one.
func (c *boardCrash) reportedOverflow(hasFaulted bool) *Cause {
	cause := &Cause{Kind: StackOverflow, Message: cmp.Or(c.Board.Reason, "the kernel's check found it"), isByKernel: true}
	for _, kernel := range rtos.RunningKernels() {
		if kernel.OverflowHook == "" {
			continue
		}
		at, block := c.findCalled(kernel.OverflowHook), uint64(0)
		if at >= 0 {
			block, _ = c.firstArgument(at)
		} else if c.spentTask(0) != nil || slices.ContainsFunc(c.Threads, isOverwritten) { // alone, an inlined instruction may have been moved before the check
			at = c.findInlined(kernel.OverflowHook)
		}
		if at < 0 {
			continue
		}
		cause.depth, c.blamed = at+1, new(blameTask(c.thread))
		if kernel.RTOS == rtos.ThreadX { // which also checks a thread that it wakes
			c.blamed = c.blameChecked(block)
			if c.blamed.isAtTop && hasFaulted { // a port for Armv8-M calls the hook when PSPLIM is reached
				c.blamed = new(blameTask(c.blamed.task))
			}
		}
		return cause
	}
	if !strings.Contains(strings.ToLower(c.reason), "stack overflow") {
		return nil
	}
	// A kernel may find a task's sentinel broken in a handler, and raise the fault there.
	sp, _ := c.thread.Registers.Get(c.Processor.SP.DWARF())
	if b := c.stack(); c.thread.TID != 0 && (!hasFaulted || b.name == "" || b.hasRoom(sp)) {
		c.blamed = new(blameTask(c.thread))
	}
	if hasFaulted {
		fault := c.explainException()
		if fault.subject == badStackPointer { // Zephyr calls any STKOF an overflow
			c.blamed = nil
			return fault
		}
		cause.Instruction = fault.Instruction
		if fault.Kind == StackOverflow && c.Board.Reason == "" {
			cause.Address, cause.Message = fault.Address, cmp.Or(fault.Message, cause.Message)
		}
	}
	return cause
}

// blameChecked takes the task that a hook was passed, or 0. The word above its stack is checked too, which a neighbour may have broken.
func (c *boardCrash) blameChecked(block uint64) *blame {
	spent := c.spentTask(block)
	passed := slices.IndexFunc(c.Threads, func(t target.Thread) bool { return block != 0 && uint64(t.TID) == block })
	switch {
	case spent != nil:
		b := blameTask(spent)
		if uint64(spent.TID) != block && !spent.Task.HasOverflowed() {
			b.doubt = "a stack whose paint is used up"
		}
		return &b
	case passed >= 0:
		return blameEitherEnd(&c.Threads[passed])
	case c.thread.Task != nil && c.thread.Task.IsTopBroken:
		return blameEitherEnd(c.thread)
	case c.thread.Task == nil || !c.thread.Task.HasMark():
		b := blameTask(c.thread)
		b.doubt = "the task that was running"
		return &b
	}
	return &blame{}
}

// blameEitherEnd is for a task whose check has failed. If its paint is left, that was at the top.
func blameEitherEnd(thread *target.Thread) *blame {
	b := blameTask(thread)
	if t := thread.Task; t != nil && t.IsTopBroken && t.HasMark() && !t.IsUsedUp() {
		b.isAtTop, b.doubt = true, "the overwritten word above that stack"
	}
	return &b
}

func isOverwritten(t target.Thread) bool { return t.Task != nil && t.Task.IsOverwritten }

// spentTask returns a task whose own use has reached the end of its stack, or nil. It prefers a given one, and then one that has overflowed.
func (c *boardCrash) spentTask(block uint64) (best *target.Thread) {
	for i := range c.Threads {
		switch thread := &c.Threads[i]; {
		case thread.Task == nil || !thread.Task.IsUsedUp() || (thread.Task.IsMarkInDoubt() && !thread.Task.HasOverflowed()):
		case uint64(thread.TID) == block:
			return thread
		case best == nil, thread.Task.HasOverflowed() && !best.Task.HasOverflowed():
			best = thread
		}
	}
	return best
}

// findCalled is findNamed that also finds a function that has jumped on to another.
func (c *boardCrash) findCalled(name string) int {
	if c.Program.Code().Symbols().Find(name) == nil {
		return c.findNamed(name) // a clone
	}
	for depth := range min(len(c.frames), nearFrames) {
		hasCaller := depth+1 < len(c.frames) && !c.frames[depth+1].Interrupted && c.frames[depth+1].Evidence < unwind.Scanned
		if c.functionOf(depth).name == name || (hasCaller && c.calleeOf(depth+1).name == name) {
			return depth
		}
	}
	return -1
}

// findInlined returns the depth of the frame into which a function was inlined, or -1.
func (c *boardCrash) findInlined(name string) int {
	return slices.IndexFunc(c.frames[:min(len(c.frames), nearFrames)], func(f unwind.Frame) bool {
		inlined, _ := c.Program.Code().AppendFrames(nil, f.Address()) // the backtrace reports any damage
		return f.Evidence < unwind.Scanned && slices.ContainsFunc(inlined, func(f codemap.Frame) bool { return f.Name == name })
	})
}

// firstArgument returns what the function of a frame was passed. Either nothing has changed its register yet, or the last
// instructions before the call give it, from what the caller still has:
//
//	mov r1, r5
//	mov r0, r4      r4 is kept across the call
//	bl  handler
func (c *boardCrash) firstArgument(depth int) (value uint64, isKnown bool) {
	m := c.Processor.Machine
	first := m.Arguments[0]
	isCalled := depth+1 < len(c.frames) && !c.frames[depth+1].Interrupted && c.frames[depth+1].Evidence < unwind.Scanned
	if f := &c.frames[depth]; f.Interrupted && (!isCalled || c.calleeOf(depth+1).name == c.functionOf(depth).name) {
		isKept := len(c.functionOf(depth).code) > 0
		for _, in := range c.instructions(c.functionOf(depth)) {
			isKept = isKept && !in.Writes(first) && in.Flow != insn.Call
		}
		if isKept || f.PC == c.functionOf(depth).start {
			return f.Registers.Get(first.DWARF())
		}
	}
	if !isCalled {
		return 0, false
	}
	caller, isLabel := &c.frames[depth+1], map[uint64]bool{}
	for _, in := range c.instructions(c.functionOf(depth + 1)) {
		isLabel[in.Target] = isLabel[in.Target] || in.Flow == insn.Jump
	}
	e := c.newEvaluator(&caller.Registers)
	for address, in := range c.instructions(c.functionOf(depth + 1)) {
		if isLabel[address] {
			e = c.newEvaluator(&caller.Registers)
		}
		if address+uint64(in.Len) == caller.PC {
			return e.Get(first)
		}
		e.Apply(in)
		isStale := in.Flow != insn.Next || in.Guard != insn.Always
		for kept := range m.Preserved.All() {
			isStale = isStale || in.Writes(kept)
		}
		if isStale {
			e = c.newEvaluator(&caller.Registers)
		}
	}
	return 0, false
}
