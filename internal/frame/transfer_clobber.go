package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// afterCall forgets what a callee may have changed.
func (t *transfer) afterCall(s *state, callee Callee) {
	t.use.noteCall()
	preserved := (callee.Preserves | 1<<t.SP | t.GlobalPointers) &^ (1 << t.Link)
	for r := range insn.Reg(t.registers) {
		v := &s.regs[r]
		if v.isSlot() && !t.Preserved.Has(r) {
			t.saved.forget(v.offset(), 1) // it is a variable, whose address the callee may be given
		}
		switch {
		case preserved.Has(r) && v.kind() == interval:
			*v = v.without(isImmediate) // so that no branch is left out on the word of the calling convention
		case preserved.Has(r):
		case v.kind() == stackAddress && t.Preserved.Has(r): // a frame pointer, which no callee can fail to give back
		case (v.kind() != unknown || v.has(wasClobbered)) && r != t.Result:
			*v = unknownWith(wasClobbered)
		default:
			*v = value{}
		}
	}
	if callee.GivesForeign {
		s.regs[t.Result] = s.regs[t.Result].with(isForeign)
	}
	s.clobberAllFlags()
	t.clobberMemory(s)
	if callee.ReturnsTwice && t.earlier.isFramePrivate {
		t.clobberSlots(s) // the second time, they hold what later code put there
	}
	sp := s.regs[t.SP].offset()
	s.slots = slices.DeleteFunc(s.slots, func(old slot) bool { return old.offset < sp })
	if t.Link != insn.None {
		t.out.result.Writes |= 1 << t.Link
	}
}

// afterTrap forgets what a handler may have changed. It may answer in any register, or in memory,
// but leaves the way back alone: the stack and frame pointers, the return address, and the caller's registers.
func (t *transfer) afterTrap(s *state) {
	for r := range insn.Reg(t.registers) {
		v := &s.regs[r]
		isWayBack := v.isFromReturn() || v.has(isInlinedReturn) || v.entryRegister() != insn.None || (v.kind() == stackAddress && t.Preserved.Has(r))
		switch {
		case isWayBack, t.GlobalPointers.Has(r), t.isPICBase(r, *v), v.kind() == hint, t.holdsGOT(*v) && r != t.Result:
		case t.isKnownPointer(*v):
			*v = v.anonymous().withKind(hint)
		default:
			*v = value{}
		}
	}
	if t.inst.Intercepted { // gcc's callers keep values across an out, and take an answer only as a result
		t.out.result.Writes |= insn.Regs(t.Result, t.SecondResult)
	} else {
		t.out.result.Writes |= (1<<t.registers - 1) &^ t.Preserved &^ (1 << t.Link)
	}
	s.clobberAllFlags()
	t.use.isExposed = true
	t.clobberMemory(s)
}

// noteAccess is for a load or store. One outside the stack may reach a device, or fault.
func (t *transfer) noteAccess(s *state, op *insn.Op) {
	if op.A != t.SP && s.regs[op.A].kind() != stackAddress {
		t.doubtImmediates(s)
	}
}

// doubtImmediates is for an instruction that a handler may complete, and then answer in a register. Only the author
// of the code knows which those are, and a test of what seems a constant is how that shows. So no branch is left out for it.
func (t *transfer) doubtImmediates(s *state) {
	for r := range t.immediates.All() {
		if v := &s.regs[r]; v.kind() == interval {
			*v = v.without(isImmediate)
		}
	}
}

// clobberMemory allows for a write through a pointer, by this code, a callee or an interrupt.
func (t *transfer) clobberMemory(s *state) {
	s.lastLoad = lastLoad{}
	if !t.earlier.isFramePrivate {
		t.clobberSlots(s)
	}
}

// clobberSlots forgets the slots that may be variables of the program. An address in one is kept as a hint.
func (t *transfer) clobberSlots(s *state) {
	kept := s.slots[:0]
	for _, old := range s.slots {
		switch v := &old.value; {
		case old.isBackChain, old.isGOT:
		case v.kind() == stackAddress:
			*v = v.with(isStale)
		case t.isKnownPointer(*v):
			*v, t.forgotPointer = v.anonymous().withKind(hint), true
		case v.kind() == choice || v.kind() == lowBytes || v.has(isChecked):
			t.forgotPointer = true
		}
		if old.isStrong() {
			kept = append(kept, old)
		}
	}
	s.slots = kept
}

func (t *transfer) isKnownPointer(v value) bool {
	return v.isConstant() && !v.has(isInlinedReturn) && t.mayBeAddress(v)
}

// keepFrameOnly leaves of a state only what holds at every call of its depth: where the frame is, and the way back.
func (t *transfer) keepFrameOnly(s *state) {
	for r := range insn.Reg(t.registers) {
		if s.regs[r].isData() && !t.GlobalPointers.Has(r) && !t.isPICBase(r, s.regs[r]) {
			s.regs[r] = value{}
		}
	}
	t.clobberSlots(s)
}
