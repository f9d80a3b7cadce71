package cause

// Whatever finds that a board has overflowed says only that. Which stack it was is decided here, by the first of these that tells:
//
//	the kernel's hook                    the task that it was passed, or else the one whose paint is broken
//	EXC_RETURN                           bit 2 is set: the running task; it is clear: the main stack
//	the kernel's count of interrupts     it is not 0: the main stack
//	the frames, up to the next handler   the stack that holds the outermost
//	the handler's own stack pointer      at the end of the main stack: that; far from it: the running task
//
// The task is then marked, so that all that reads its stack's use agrees with the cause.

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/target"
)

const (
	boardGuard = 16 << 10 // how far below its stack a frame of firmware is taken to reach
	mpuGuard   = 256      // the largest guard that a kernel keeps at the end of a stack, inside or below it
)

// blame is one of a board's stacks. What is not known is empty.
type blame struct {
	program.Range
	task  *target.Thread
	name  string // if it is no task's
	doubt string // what the choice is inferred from
	// isAtTop says that the stack was left upward, as a local buffer leaves it.
	isAtTop bool
}

func blameTask(thread *target.Thread) blame {
	b := blame{task: thread}
	if t := thread.Task; t != nil {
		b.Range = program.Range{Start: t.StackStart, End: t.StackStart + t.StackSize}
	}
	return b
}

func (b blame) holds(sp uint64) bool { return sp != 0 && b.Start <= sp && sp <= b.End }

// hasRoom reports whether a stack pointer is inside the stack, and far from its end.
func (b blame) hasRoom(sp uint64) bool { return b.holds(sp) && sp-b.Start > mpuGuard }

// stack returns the one that was in use at the fault.
func (c *boardCrash) stack() blame { return c.orSecond(c.firstStack()) }

// orSecond replaces the running task's own stack by the one for its system calls, if it was on that.
func (c *boardCrash) orSecond(b blame) blame {
	if b.task != c.thread || c.thread.Task == nil {
		return b
	}
	t := c.thread.Task
	sp, isKnown := c.faultingSP()
	if f := c.faultingFrame(); f != nil && f.Evidence < unwind.Scanned {
		sp, isKnown = c.sp(f)
	}
	second := blame{Range: t.SecondStack, name: "the system call stack of the task " + cmp.Or(c.thread.Name, hex(uint64(c.thread.TID))), doubt: b.doubt}
	switch {
	case isKnown && b.holds(sp):
	case t.IsOnSecondStack:
		return second
	case isKnown && second.End != 0 && second.Start+mpuGuard-sp <= 2*mpuGuard && b.Start-sp > mpuGuard && !t.IsUsedUp():
		second.doubt = "a stack pointer at the end of that stack" // which one large frame of the task's own may reach
		return second
	}
	return b
}

// isElsewhere reports whether PSP was far from a task's stack, whose paint shows no overflow either.
func (c *boardCrash) isElsewhere(b blame) bool {
	psp := c.Board.Special["psp"]
	if b.task != c.thread || b.task.Task == nil || b.End <= b.Start || psp == 0 || !c.isOnProcessStack() {
		return false
	}
	return b.task.Task.IsPainted && !b.task.Task.IsUsedUp() && !b.holds(psp) && b.Start-psp > boardGuard
}

func (c *boardCrash) firstStack() blame {
	own, main := blameTask(c.thread), c.blameMain()
	hasTask := c.thread.Task != nil || c.thread.Name != ""
	switch side := c.side(); {
	case side == unwind.ProcessSide && hasTask:
		return own
	case side == unwind.ProcessSide:
		return blame{name: "the process stack"}
	case side == unwind.MainSide, c.Board.IsInInterrupt && main.End != 0:
		return main
	}
	isCortexM := c.Processor.MayBeCortexM && !c.Processor.MayHaveModes
	frames, isHandler := c.frames, false
	if len(frames) > 0 {
		if next := slices.IndexFunc(frames[1:], func(f unwind.Frame) bool { return f.Exception }); next >= 0 {
			frames, isHandler = frames[:next+1], true
		}
	}
	for _, f := range slices.Backward(frames) {
		switch sp, _ := c.sp(&f); {
		case own.holds(sp):
			return own
		case main.holds(sp) && (!hasTask || !isCortexM || f.Evidence < unwind.Scanned): // a guess may be what start-up left there
			return main
		}
	}
	msp, _ := c.thread.Registers.Get(c.Processor.SP.DWARF())
	switch {
	case isHandler && (isCortexM || main.End != 0):
		return main
	case !isCortexM && hasTask && own.End > own.Start && own.End < msp && msp < main.Start && main.Start-msp <= boardGuard:
		return main // the task's own stack lies further down
	case !isCortexM && hasTask:
		return own
	case !isCortexM:
	case hasTask && main.hasRoom(msp):
		own.doubt = "a main stack that has room left"
		return own
	case c.thread.Task != nil && c.thread.Task.IsUsedUp():
		own.doubt = "a stack whose paint is used up"
		return own
	case main.End != 0 && main.Start+mpuGuard-msp <= 2*mpuGuard:
		main.doubt = "the handler's stack pointer"
		return main
	}
	return blame{}
}

// side returns the stack pointer that a Cortex-M was using at the fault.
func (c *boardCrash) side() unwind.Side {
	const near = 1 << 10
	if len(c.frames) == 0 {
		if lost, isLost := errors.AsType[*unwind.LostFrameError](c.stopped); isLost && unwind.IsFault(lost.Vector) {
			return lost.Side
		}
	} else if c.frames[0].Stacked != unwind.UnknownSide {
		return c.frames[0].Stacked
	}
	if excReturn, isPrinted := c.Board.Special["exc_return"]; isPrinted {
		return unwind.SideOf(excReturn)
	}
	if psp := c.Board.Special["psp"]; psp != 0 && len(c.frames) > 0 {
		if sp, _ := c.sp(&c.frames[0]); sp-psp < near && (c.thread.Task != nil || c.thread.Name != "" || !(blame{Range: c.mainStack()}).holds(sp)) {
			return unwind.ProcessSide
		}
	}
	return unwind.UnknownSide
}

// isOnProcessStack reports whether a Cortex-M's fault came while PSP was in use, or probably did.
func (c *boardCrash) isOnProcessStack() bool {
	side := c.side()
	return side == unwind.ProcessSide || (side == unwind.UnknownSide && len(c.frames) == 0 && c.Board.Special["psp"] != 0)
}

func (c *boardCrash) mainStack() program.Range { return c.unwinder.MainStack() }

func (c *boardCrash) blameMain() blame { return blame{Range: c.mainStack(), name: "the main stack"} }

// isInOthersStack reports whether a stack pointer is in the stack of a task that was switched out.
func (c *boardCrash) isInOthersStack(sp uint64) bool {
	return slices.ContainsFunc(c.Threads[1:], func(t target.Thread) bool { return blameTask(&t).holds(sp) })
}

// hasLeftMainStack reports whether calls lead from the main stack down into that of a task which lies below it.
func (c *boardCrash) hasLeftMainStack() bool {
	main, isBelow := c.blameMain(), false
	for _, f := range c.frames {
		sp, _ := c.sp(&f)
		isBelow = isBelow && !f.Exception
		switch {
		case f.Evidence >= unwind.Scanned:
			return false
		case isBelow && main.holds(sp) && sp > main.Start && !blameTask(c.thread).holds(sp):
			return !c.Processor.HasTrapVector || c.Board.Kernel == nil || !c.Board.Kernel.IsSwitching(f.PC)
		case sp < main.Start && main.Start-sp <= boardGuard && (c.isInOthersStack(sp) || blameTask(c.thread).holds(sp)):
			isBelow = true
		}
	}
	return false
}

// isJustBelowStack reports whether an address is where the stack would go on.
func (c *boardCrash) isJustBelowStack(address uint64) bool {
	stack := c.stack()
	return address < stack.Start && stack.Start-address <= boardGuard
}

// isBelowStack reports whether the stack pointer had left its stack at the fault.
func (c *boardCrash) isBelowStack() bool {
	task := c.thread.Task
	hasOverrun := task != nil && task.Overrun > 0
	if len(c.frames) == 0 {
		return (hasOverrun && c.side() != unwind.MainSide) || c.isInterruptBelowStack()
	}
	sp, isKnown := c.sp(&c.frames[0])
	if !isKnown {
		return c.isInterruptBelowStack()
	}
	if !hasOverrun && c.isBetweenTasks(sp) {
		return false
	}
	isInOverrun := hasOverrun && (c.isOnProcessStack() || task.StackStart-sp <= task.Overrun)
	main := c.mainStack() // a task's stack may lie just above it
	isOnMain := main.Start <= sp && sp < main.End && !c.isOnProcessStack()
	return isInOverrun || (!isOnMain && c.isJustBelowStack(sp))
}

// isInterruptBelowStack reports whether the board's own stack pointer is below the main stack, though the kernel has moved it there.
func (c *boardCrash) isInterruptBelowStack() bool {
	sp, isKnown := c.thread.Registers.Get(c.Processor.SP.DWARF())
	start := c.mainStack().Start
	return c.Board.IsInInterrupt && !c.Board.Kernel.IsSwitching(c.thread.PC) && isKnown && sp < start && start-sp <= boardGuard
}

// isBetweenTasks reports whether the fault came in the kernel's switch, which was still on the stack of the task before.
func (c *boardCrash) isBetweenTasks(sp uint64) bool {
	isUsedUp := c.thread.Task != nil && c.thread.Task.IsUsedUp()
	return c.Board.Kernel != nil && c.Board.Kernel.IsSwitching(c.frames[0].PC) && !isUsedUp && c.isInOthersStack(sp) && c.stack() != c.blameMain()
}

// faultingSP returns the stack pointer that the exception's frame was pushed with, or one near it.
func (c *boardCrash) faultingSP() (sp uint64, isKnown bool) {
	if c.isOnProcessStack() {
		sp, isKnown = c.Board.Special["psp"]
		return sp, isKnown
	}
	return c.thread.Registers.Get(c.Processor.SP.DWARF())
}

// isAtEndOfStack reports whether the stack's limits, or its paint, bear out an overflow.
func (c *boardCrash) isAtEndOfStack() bool {
	b, limit := c.stack(), c.Board.Special["msplim"]
	if c.isOnProcessStack() {
		limit = c.Board.Special["psplim"]
	}
	sp, isKnown := c.faultingSP()
	if f := c.faultingFrame(); f != nil && f.Evidence < unwind.Scanned {
		sp, isKnown = c.sp(f)
	}
	isNear := func(end uint64) bool { return isKnown && end != 0 && end+mpuGuard-sp <= boardGuard }
	return isNear(b.Start) || isNear(limit) || (b.task != nil && b.task.Task != nil && b.task.Task.IsUsedUp())
}

// isInGuard reports whether a refused address is that of a push, or of the innermost frame, at the end of the stack.
func (c *boardCrash) isInGuard(address uint64) bool {
	const longestPush = 128
	if len(c.frames) == 0 {
		return false
	}
	sp, isKnown := c.sp(&c.frames[0])
	isPush := c.isDecoded && c.in.Writes(c.Processor.SP) && sp-address <= longestPush
	return isKnown && (isPush || (c.isJustBelowStack(address) && address >= sp))
}

// isInTasksGuard reports whether an address is where an MPU would guard the running task's stack.
func (c *boardCrash) isInTasksGuard(address uint64) bool {
	t := c.thread.Task
	return t != nil && t.StackStart != 0 && t.StackStart+mpuGuard/2-address <= mpuGuard+mpuGuard/2
}

// settleOverflow names the stack and the recursion, as far as they are known, and marks the task.
func (c *boardCrash) settleOverflow(cause *Cause) {
	b := c.stack()
	if c.blamed != nil {
		b = *c.blamed
	}
	switch {
	case cause.isByKernel && !c.isFault(c.vector) && !c.thread.IsStacked: // its check knows only the task's own
	case c.orSecond(b).task != b.task:
		b = c.orSecond(b)
	case c.isElsewhere(b):
		b = blame{name: "a stack that is not the running task's own"}
	}
	var parts []string
	switch {
	case b.task != nil && b.task.Name != "":
		parts = append(parts, "of the task "+b.task.Name)
	case b.task != nil && b.task.TID != 0:
		parts = append(parts, "of the task "+hex(uint64(b.task.TID)))
	case b.name != "":
		parts, cause.Stack = append(parts, "of "+b.name), b.name
	}
	if b.isAtTop {
		parts, cause.Stack = append(parts, "past the top of its stack"), "the top of the stack "+parts[0]
	} else if recursion := c.describeRecursion(); recursion != "" && (b.task == nil || b.task == c.thread) {
		parts = append(parts, recursion)
	}
	cause.Detail = cmp.Or(strings.Join(parts, ", "), cause.Detail)
	if b.doubt != "" && !strings.Contains(cause.InferredFrom, b.doubt) {
		cause.inferFrom(b.doubt)
	}
	if b.task != nil && cause.isByKernel {
		cause.subject = b.task.Name
	}
	if sp, _ := c.thread.Registers.Get(c.Processor.SP.DWARF()); b.Range == c.mainStack() && sp < b.Start && b.Start-sp <= boardGuard {
		c.MarkTrampled(&target.Task{StackStart: b.Start}, b.Start-sp+mpuGuard) // the handlers' callees went lower
	}
	if b.task == nil || b.task.Task == nil || b.isAtTop {
		return
	}
	// A kernel's check sees only the paint, whoever broke it. The processor sees the task's own access.
	if t := b.task.Task; t.IsOverwritten && c.isFault(c.vector) && !cause.isByKernel {
		t.IsOverwritten = false
	} else if t.IsOverwritten {
		cause.inferFrom("data at the bottom of that stack, which a stray write may have left")
	}
	if t := b.task.Task; cause.isByKernel && !c.isFault(c.vector) && t.HasMark() && !t.IsUsedUp() {
		cause.restOn("the kernel's check")
	}
	// A kernel's check fails a few words before the end, and no fault has then stopped the writes.
	mayHavePassed := b.task.Task.Free == 0 || !b.task.Task.IsUsedUp()
	b.task.Task.Catch()
	switch t := b.task.Task; {
	case t.IsUnsure && !t.IsUsedUp(): // one frame has passed over the paint, and nothing tells where it ended
		c.MarkTrampled(t, boardGuard)
	case t.IsUnsure, cause.isByKernel && !c.isFault(c.vector) && mayHavePassed:
		c.MarkTrampled(t, mpuGuard)
	}
}
