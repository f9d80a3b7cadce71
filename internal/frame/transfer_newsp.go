package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// Start-up code may build the address of its stack in the stack pointer itself. Those steps neither make a frame nor undo one:
//
//	auipc sp, 0x44          the upper half, and a StackSwitch
//	addi  sp, sp, -2032     the lower half
//	add   sp, sp, t0        t0 is the stack's size: nothing has been pushed yet, so a step up frees nothing
//	addi  sp, sp, -64       a frame of 64 bytes
//
// An upper half that is absolute, as from lui or lis, may be the whole address. A step down from there is a frame, unless
// it leads from an address with no name to one that has a name.

// newSP is a constant that the stack pointer was set to, and below which no frame has been made.
type newSP struct {
	address uint64
	isSet   bool
	// mayBeHalf says that it has just been set to what may be an upper half, and isHalf that this counts from the instruction.
	mayBeHalf, isHalf bool
}

// buildsSP reports whether a write of a value to the stack pointer only goes on with the address that it was set to.
func (t *transfer) buildsSP(s *state, op *insn.Op, v value) bool {
	const upperUnit = 1 << 12
	old, sp := s.newSP, s.regs[t.SP]
	s.newSP = newSP{}
	if v.isConstant() && !t.isInitialSP(v) {
		hasHalves := t.Link != insn.None && op.A == insn.None
		isHalf := hasHalves && op.Address && (v.lo-t.at)%upperUnit == 0
		s.newSP = newSP{address: v.lo, isSet: true, mayBeHalf: hasHalves && v.lo%upperUnit == 0, isHalf: isHalf}
		return false
	}
	if !old.isSet || v.kind() != stackAddress || (op.A != t.SP && op.B != t.SP) {
		return false
	}
	step := v.offset() - sp.offset()
	address := (old.address + uint64(step)) & t.mask
	addsImmediate := op.Kind == insn.Add && op.B == insn.None && len(t.inst.Ops) == 1
	if step < 0 && (!addsImmediate || !t.isLowerHalf(old, address)) {
		return false
	}
	s.newSP = newSP{address: address, isSet: true}
	return true
}

func (t *transfer) isLowerHalf(upper newSP, sum uint64) bool {
	return upper.isHalf || (upper.mayBeHalf && t.body.program.IsNamed(sum) && !t.body.program.IsNamed(upper.address))
}
