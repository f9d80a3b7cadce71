package cause

// ARMv8-M raises STKOF for any write that would take the stack pointer below its limit, and not all are overflows:
//
//	sub r0, sp, r0; mov sp, r0           the stack grows, by an array of variable length
//	bl f; adds r7, #8; mov sp, r7        it is set to whatever f has left in r7

import (
	"fmt"

	"github.com/innards-dev/innards/internal/arch/insn"
)

const badStackPointer = "the stack pointer was set to a bad value"

// explainStackLimit tells an overflow from a bad value that was put into the stack pointer.
func (c *boardCrash) explainStackLimit() *Cause {
	cause := &Cause{Kind: StackOverflow}
	switch writesSP := c.isDecoded && c.in.Writes(c.Processor.SP); {
	case writesSP && !c.growsStack():
		return c.explainNewStackPointer()
	case !writesSP && !c.isAtEndOfStack():
		cause.restOn("CFSR")
	}
	return cause
}

// explainNewStackPointer is for an instruction that takes the stack pointer from another register, or from memory.
func (c *boardCrash) explainNewStackPointer() *Cause {
	const either = "an overflow or a bad stack pointer"
	f, stack := c.faultingFrame(), c.stack()
	e := c.newEvaluator(&f.Registers)
	e.Apply(&c.in)
	value, isKnown := e.Get(c.Processor.SP)
	sp, _ := c.sp(f)
	isFar := isKnown && value+boardGuard < sp && !stack.holds(value) && !c.isJustBelowStack(value)
	switch {
	case isFar:
		return &Cause{Kind: Fault, Detail: fmt.Sprintf("%s, %#x", badStackPointer, value), subject: badStackPointer}
	case stack.task != nil && stack.task.Task != nil && stack.task.Task.IsUsedUp():
		return &Cause{Kind: StackOverflow}
	case isKnown:
		return &Cause{Kind: Fault, Detail: fmt.Sprintf("%s, %#x", either, value), subject: either}
	}
	return &Cause{Kind: Fault, Detail: either}
}

// growsStack reports whether the straight run of code that ends at the fault works the stack pointer out from its old value.
func (c *boardCrash) growsStack() bool {
	sp := insn.Regs(c.Processor.SP)
	derived := sp
	for address, in := range c.instructions(c.functionOf(0)) {
		if address >= c.frames[0].PC {
			break
		}
		derived = derivedAfter(in, derived) | sp
		if in.Flow != insn.Next {
			derived = sp
		}
	}
	return derivedAfter(&c.in, derived).Has(c.Processor.SP)
}

// derivedAfter returns the registers that an instruction leaves with values worked out from those of some others.
func derivedAfter(in *insn.Inst, derived insn.RegSet) insn.RegSet {
	for _, op := range in.Ops {
		sources := insn.Regs(op.A, op.B)
		if op.Kind == insn.Clobber {
			sources |= in.Uses
		}
		switch {
		case op.Kind == insn.Store || op.Dst == insn.None:
		case op.Kind != insn.Load && sources&derived != 0:
			derived |= insn.Regs(op.Dst)
		default:
			derived &^= insn.Regs(op.Dst)
		}
	}
	return derived
}
