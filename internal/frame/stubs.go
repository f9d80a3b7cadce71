package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// throughStub returns where the current call or jump ends up, if it goes to a stub that jumps through a slot at some
// distance from the PICBase. Only the caller knows what that register holds.
func (c *control) throughStub(s *state, to value) value {
	offset, isStub := c.BasedStubs[to.lo]
	if !isStub || c.inst.Via != insn.None {
		return to
	}
	if own := c.body.ownPartAt(to.lo); own != nil && own.IsSized { // a computed goto that looks like a stub
		return to
	}
	if base := s.regs[c.PICBase]; c.isPICBase(c.PICBase, base) {
		slot := (base.lo + uint64(offset)) & c.mask
		if pointer, isKnown := c.program.Constant(slot, c.WordSize, false); isKnown {
			c.out.reads = append(c.out.reads, slot)
			return constant(pointer, isAddress)
		}
	}
	c.out.dependOn(Preserves)
	return unknownWith(isForeign)
}

// isPICBase reports whether a register holds the address from which the function finds all others. It keeps that to its end.
func (c *context) isPICBase(r insn.Reg, v value) bool {
	return r == c.PICBase && v.isConstant() && v.has(isAddress)
}
