package value

import (
	"math/bits"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// gcc also goes on naming a register after it has dropped the members that the function does not use:
//
//	mov    %edx,%ebx          struct { char a, b; } s is said to be in rbx from here on
//	movzbl %bl,%ebx           and b is gone
//	call   __cyg_profile_func_enter
//
// So the register is followed back through its copies, and counts only as far as the narrowest of them.
// The argument of an inlined call may be the result of any computation, as may any parameter once the function's
// statements have begun. There that goes only for structs.

// widthQuery asks how many bytes of a register can be believed.
type widthQuery struct {
	register    insn.Reg
	isAggregate bool
}

// widthOf is for the variable that is being read.
func (c *slotCheck) widthOf(r insn.Reg, machine *insn.Machine) int {
	q := widthQuery{r, c.isAggregate}
	if c.call == nil || (c.mayBeComputed && !q.isAggregate) {
		return machine.WordSize
	} else if width, isKnown := c.widths[q]; isKnown {
		return width
	}
	type holder struct {
		after    *flowStep
		register insn.Reg
	}
	width, seen := machine.WordSize, map[holder]bool{}
	var work []holder
	follow := func(s *flowStep, r insn.Reg) {
		for _, prior := range s.prior {
			if h := (holder{prior, r}); r != insn.None && !seen[h] {
				seen[h], work = true, append(work, h)
			}
		}
	}
	for follow(c.call, r); len(work) > 0; work = work[1:] {
		step, from := work[0].after, work[0].register
		if step.isCall && !machine.Preserved.Has(from) {
			continue
		}
		for _, op := range slices.Backward(step.ops) {
			if from != insn.None && op.Dst == from && op.Kind != insn.Store {
				var kept int
				from, kept = c.sourceOf(op, machine.WordSize)
				width = min(width, kept)
			}
		}
		follow(step, from)
	}
	c.widths[q] = width
	return width
}

// sourceOf returns the register that an operation copies, if any, and how many low bytes of its result can be believed.
func (c *slotCheck) sourceOf(op insn.Op, wordSize int) (source insn.Reg, width int) {
	width = wordSize
	if op.Size != 0 {
		width = int(op.Size)
	}
	switch {
	case op.Kind == insn.Add && op.Imm == 0 && op.Shift == 0 && (op.A == insn.None) != (op.B == insn.None):
		return op.A | op.B, width
	case op.Kind == insn.And && op.B == insn.None && op.Imm == 1 && !c.isAggregate: // a bool
		return op.A, 1
	case op.Kind == insn.And && op.B == insn.None:
		return op.A, min(width, bits.TrailingZeros64(^uint64(op.Imm))/8)
	case op.Kind == insn.Load:
		return insn.None, width
	case c.mayBeComputed || op.Kind == insn.Clobber || op.A|op.B == insn.None: // a Clobber may be a copy of a vector register
		return insn.None, wordSize
	}
	return insn.None, 0
}
