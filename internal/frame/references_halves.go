package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Most processors form an address in two halves, and a compiler may move the first far from the second:
//
//	lui  s1, %hi(handler)
//	sw   s1, 12(sp)          // the walk may forget this slot
//	...
//	lw   a5, 12(sp)
//	addi a0, a5, %lo(handler)
//
// The address is then taken although no register is seen to hold it. So each first half that was not seen
// to be finished is tried with every second half in the function. A false pair adds a target, and hides none.
//
// The Watched addresses are followed in the same way, to see whether the function uses them itself.

const pageSize = 1 << 12

// halves is what references knows of addresses that are not yet whole.
type halves struct {
	upper    []firstHalf
	held     [insn.RegCount]firstHalf // the last of those that each register was given
	lone     []uint64                 // what was added to, or put above, a first half that is not known
	passedOn []uint64
}

// firstHalf is an instruction that put a constant in a register.
type firstHalf struct {
	part    *part
	at      uint64
	value   uint64
	isPlain bool
}

func (r *references) isWatched(address uint64) bool { return slices.Contains(r.Watched, address) }

// noteUpperHalf reports whether a constant may be the upper half of an address, or is one of the Watched.
func (r *references) noteUpperHalf(op *insn.Op, v value) bool {
	// That is lui, auipc or adrp. x86-64 has whole addresses, and Thumb starts with the lower half.
	isUpper := r.Link != insn.None && r.CodeBit == 0 && op.Kind == insn.Add && op.A == insn.None && v.lo != 0 && (op.Address || v.lo%pageSize == 0)
	isUpper = isUpper || (r.LowHalf != 0 && op.Kind == insn.Add && op.B == insn.None && op.Imm != 0 && op.Imm%r.LowHalf == 0) // addis
	if !isUpper && !r.isWatched(v.lo) {
		return false
	}
	half := firstHalf{r.part, r.at, v.lo, !v.has(isAddress)}
	r.halves.held[op.Dst] = half
	if !r.part.has(r.at, upperHalf) {
		r.part.mark(r.at, upperHalf)
		r.halves.upper = append(r.halves.upper, half)
	}
	return true
}

// noteSecondHalf looks at an operation that adds to its base, or finishes an address in another way.
func (r *references) noteSecondHalf(s *state, op *insn.Op) {
	base, h := op.A, &r.halves
	if op.Kind == insn.Insert {
		base = op.Dst
	}
	switch v := &s.regs[base]; {
	case base == insn.None:
	case v.isConstant() && op.B != insn.None && !s.regs[op.B].isConstant() && r.isWatched(v.lo):
		// With an unknown index it may lead to any other register of its block.
	case v.isConstant() && op.B != insn.None && !s.regs[op.B].isConstant() && v.lo%pageSize != 0:
		// An index does not finish an address that is whole already, as one from adr is.
	case v.isConstant():
		r.markHalf(s, base, finishedHalf)
	case op.B == insn.None && r.isWatched(uint64(op.Imm)):
		h.passedOn = append(h.passedOn, uint64(op.Imm))
	case op.Kind == insn.Insert && op.Shift == 16:
		h.lone = append(h.lone, uint64(op.Imm)<<op.Shift)
	case op.Kind == insn.Add && op.Address && op.B == insn.None && op.Dst < insn.T0:
		h.lone = append(h.lone, uint64(op.Imm))
	}
}

// markHalf notes that the constant in a register has served its purpose.
func (r *references) markHalf(s *state, in insn.Reg, how mark) {
	if half := &r.halves.held[in]; half.part != nil && s.regs[in].isConstant() && half.value == s.regs[in].lo {
		half.part.mark(half.at, how)
	}
}

// followsUpperHalf reports whether the instruction before the current one put an upper half in a register.
func (r *references) followsUpperHalf(in insn.Reg) bool {
	const length = 4
	half := &r.halves.held[in]
	return half.part != nil && half.at+length == r.at
}

// pairHalves adds the functions whose addresses the unfinished halves may give.
func (r *references) pairHalves() {
	h := &r.halves
	var unfinished []uint64
	for _, half := range h.upper {
		if !half.part.has(half.at, finishedHalf) && r.program.MayBeAddress(half.value, half.isPlain) {
			r.add(half.value) // it may be a whole address
		}
		switch {
		case half.part.has(half.at, usedHalf|finishedHalf):
		case r.isWatched(half.value):
			h.passedOn = append(h.passedOn, half.value)
		default:
			unfinished = append(unfinished, half.value)
		}
	}
	if len(unfinished)+len(h.lone) > 0 {
		addends, constants := r.immediates()
		r.addSums(unfinished, addends)
		r.addSums(h.lone, constants)
	}
}

// immediates returns what the code adds to registers, and the constants that it loads.
func (r *references) immediates() (addends, constants []uint64) {
	for i := range r.body.instructions {
		for _, op := range r.body.instructions[i].Ops {
			switch {
			case op.B != insn.None || op.A == r.SP:
			case op.Kind == insn.Add && op.A == insn.None:
				constants = append(constants, uint64(op.Imm))
			case op.Kind == insn.Add && !op.Address:
				addends = append(addends, uint64(op.Imm))
			case op.Kind == insn.Load && op.A == insn.None && op.Address:
				if n, ok := r.program.Constant(uint64(op.Imm), r.WordSize, false); ok {
					constants = append(constants, n)
				}
			}
		}
	}
	return addends, constants
}

func (r *references) addSums(left, right []uint64) {
	slices.Sort(left)
	slices.Sort(right)
	left, right = slices.Compact(left), slices.Compact(right)
	for _, a := range left {
		for _, b := range right {
			sum := (a + b) & r.mask
			if r.fitsCode(sum) && r.program.MayBeAddress(sum, false) && r.calleeOf(sum).IsEntry {
				r.add(sum)
			}
		}
	}
}
