package cause

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
)

// boardGuard is how far below its stack a frame of firmware is taken to reach.
const boardGuard = 16 << 10

// stack returns the stack that the outer frames are on, and whether it is the running task's. It is empty if it is not known.
func (c *boardCrash) stack() (stack program.Range, isTask bool) {
	holdsFrame := func(r program.Range) bool {
		return slices.ContainsFunc(c.frames, func(f unwind.Frame) bool { sp, _ := c.sp(&f); return r.Start <= sp && sp <= r.End && sp != 0 })
	}
	own, main := c.taskStack(), c.mainStack()
	switch {
	case holdsFrame(own):
		return own, true
	case holdsFrame(main) && (own.End == 0 || !c.isOnProcessStack()):
		return main, false
	}
	return own, own.End != 0 && (c.isOnProcessStack() || !c.Processor.MayBeCortexM)
}

func (c *boardCrash) taskStack() program.Range {
	if task := c.thread.Task; task != nil && task.StackSize > 0 {
		return program.Range{Start: task.StackStart, End: task.StackStart + task.StackSize}
	}
	return program.Range{}
}

// isOnProcessStack reports whether a Cortex-M's fault came while PSP was in use.
func (c *boardCrash) isOnProcessStack() bool {
	const near = 1 << 10
	psp, hasPSP := c.Board.Special["psp"]
	if !hasPSP || len(c.frames) == 0 {
		return hasPSP
	}
	sp, _ := c.sp(&c.frames[0])
	return sp-psp < near
}

// mainStack returns the stack that handlers run on: a kernel's array for that, or else what the linker script names.
func (c *boardCrash) mainStack() program.Range {
	code := c.Program.Code()
	for _, port := range rtos.Ports() {
		if array := code.Symbols().Find(port.InterruptStack); port.InterruptStack != "" && array != nil && array.Size > 0 {
			return program.Range{Start: array.Address, End: array.Address + array.Size}
		}
	}
	for _, ends := range rtos.MainStackEnds() {
		if start, end := code.Symbols().Find(ends.Bottom), code.Symbols().Find(ends.Top); start != nil && end != nil && start.Address < end.Address {
			return program.Range{Start: start.Address, End: end.Address}
		}
	}
	if s := code.File.Section(".stack"); s != nil {
		return program.Range{Start: s.Address, End: s.Address + s.Size}
	}
	return program.Range{}
}

// isJustBelowStack reports whether an address is where the stack would go on.
func (c *boardCrash) isJustBelowStack(address uint64) bool {
	stack, _ := c.stack()
	return address < stack.Start && stack.Start-address <= boardGuard
}

// isBelowStack reports whether the stack pointer had left its stack at the fault.
func (c *boardCrash) isBelowStack() bool {
	task := c.thread.Task
	hasOverrun := task != nil && task.Overrun > 0
	if len(c.frames) == 0 {
		return hasOverrun
	}
	sp, isKnown := c.sp(&c.frames[0])
	isInOverrun := hasOverrun && (c.isOnProcessStack() || task.StackStart-sp <= task.Overrun)
	main := c.mainStack() // a task's stack may lie just above it
	isOnMain := main.Start <= sp && sp < main.End && !c.isOnProcessStack()
	return isKnown && (isInOverrun || (!isOnMain && c.isJustBelowStack(sp)))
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

// describeOverflow names the task and the recursion, as far as there are any.
func (c *boardCrash) describeOverflow() string {
	var parts []string
	stack, isTask := c.stack()
	isMain := !isTask && stack.End != 0
	if !isMain && c.thread.Name != "" {
		parts = append(parts, "of the task "+c.thread.Name)
	} else if isMain {
		parts = append(parts, "of the main stack")
	}
	if recursion := c.describeRecursion(); recursion != "" {
		parts = append(parts, recursion)
	}
	return strings.Join(parts, ", ")
}
