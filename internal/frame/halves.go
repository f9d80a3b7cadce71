package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Most processors form an address in two steps, and a compiler may move the first far from the second:
//
//	lui  s1, %hi(handler)
//	sw   s1, 12(sp)          // the walk may forget this slot
//	...
//	lw   a5, 12(sp)
//	addi a0, a5, %lo(handler)
//
// The address is then taken although no register is seen to hold it. So each first step that was not seen
// to be finished is tried with every second step in the function. A false pair adds a target, and hides none.

// firstStep is an instruction that put a constant in a register.
type firstStep struct {
	part    *part
	at      uint64
	value   uint64
	isPlain bool
}

const pageSize = 1 << 12

// formHalf notes a constant that may be the upper part of an address, or is one of the Watched.
func (w *Walker) formHalf(op *insn.Op, v value) (isHalf bool) {
	isUpper := op.Kind == insn.Add && op.A == insn.None && w.Link != insn.None && (op.Address || v.lo%pageSize == 0)
	if (!isUpper || v.lo == 0 || w.CodeBit != 0) && !slices.Contains(w.Watched, v.lo) {
		return false
	}
	step := firstStep{w.part, w.edge.at, v.lo, !v.has(address)}
	w.heldHalves[op.Dst] = step
	if !w.part.has(step.at, half) {
		w.part.mark(Range{step.at, step.at + 1}, half)
		w.halves = append(w.halves, step)
	}
	return true
}

// useHalves notes an operation that adds to its base, or finishes an address in another way.
func (w *Walker) useHalves(s *state, op *insn.Op) {
	base := op.A
	if op.Kind == insn.Insert {
		base = op.Dst
	}
	switch v := &s.regs[base]; {
	case base == insn.None:
	case v.isConstant() && op.B != insn.None && !s.regs[op.B].isConstant() && slices.Contains(w.Watched, v.lo):
	case v.isConstant():
		w.markHalf(s, base, finishedHalf)
	case op.B == insn.None && slices.Contains(w.Watched, uint64(op.Imm)):
		w.result.PassedOn = append(w.result.PassedOn, uint64(op.Imm))
	case op.Kind == insn.Insert && op.Shift == 16:
		w.loneSecondSteps = append(w.loneSecondSteps, uint64(op.Imm)<<op.Shift)
	case op.Kind == insn.Add && op.Address && op.B == insn.None && op.Dst < insn.T0:
		w.loneSecondSteps = append(w.loneSecondSteps, uint64(op.Imm))
	}
}

// markHalf notes that the constant in a register has served its purpose.
func (w *Walker) markHalf(s *state, r insn.Reg, how mark) {
	if step := &w.heldHalves[r]; step.part != nil && s.regs[r].isConstant() && step.value == s.regs[r].lo {
		step.part.mark(Range{step.at, step.at + 1}, how)
	}
}

// pairHalves notes the functions whose addresses the unfinished steps may give.
func (w *Walker) pairHalves() {
	var firsts []uint64
	for _, step := range w.halves {
		if !step.part.has(step.at, finishedHalf) && w.program.Holds(step.value, step.isPlain) {
			w.refer(step.value) // it may be a whole address
		}
		switch {
		case step.part.has(step.at, usedHalf|finishedHalf):
		case slices.Contains(w.Watched, step.value):
			w.result.PassedOn = append(w.result.PassedOn, step.value)
		default:
			firsts = append(firsts, step.value)
		}
	}
	if len(firsts)+len(w.loneSecondSteps) == 0 {
		return
	}
	var addends, constants []uint64
	for i := range w.decoded {
		for _, op := range w.decoded[i].Ops {
			switch {
			case op.B != insn.None || op.A == w.SP:
			case op.Kind == insn.Add && op.A == insn.None:
				constants = append(constants, uint64(op.Imm))
			case op.Kind == insn.Add && !op.Address:
				addends = append(addends, uint64(op.Imm))
			case op.Kind == insn.Load && op.A == insn.None && op.Address:
				if literal, ok := w.program.Constant(uint64(op.Imm), w.WordSize); ok {
					constants = append(constants, literal)
				}
			}
		}
	}
	w.referToSums(firsts, addends)
	w.referToSums(w.loneSecondSteps, constants)
}

func (w *Walker) referToSums(left, right []uint64) {
	slices.Sort(left)
	slices.Sort(right)
	left, right = slices.Compact(left), slices.Compact(right)
	for _, a := range left {
		for _, b := range right {
			sum := (a + b) & w.mask
			if sum&w.CodeBit == w.CodeBit && w.program.Holds(sum, false) && w.program.Callee(sum&^w.CodeBit).Entry {
				w.refer(sum)
			}
		}
	}
}
