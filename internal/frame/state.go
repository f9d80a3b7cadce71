package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// maxWeakSlots limits the slots that hold mere numbers. They matter only over a few instructions.
const maxWeakSlots = 8

// maxSlots limits the slots of all kinds.
const maxSlots = 32

// state is what is known at one point of one or more paths.
type state struct {
	regs  [insn.RegCount]value
	count int    // of the registers that outlast an instruction, None included
	slots []slot // oldest first
	situation
}

// situation is the part of a state that is neither registers nor stack.
type situation struct {
	compared comparison
	lastLoad loaded
	inlined  int32     // index into Walker.inlinings
	mode     insn.Mode // of the decoder
	holds    insn.Cond // of the flags, as this path took it at an IT block
	guessed  bool      // no jump is known to lead here
	probing  bool      // the last branch was decided, so a deeper stack is no sign of alloca
	probed   int64     // the offset of the last access below the stack pointer since it moved, or 0
}

// slot is a value on the stack.
type slot struct {
	value  value
	offset int64
	size   uint8
}

// loaded is the last load from memory that may change. Code often compares an index there, and then loads it again.
type loaded struct {
	value    value
	from     location
	size     uint8
	branched bool
}

// location identifies an address by what it was computed from.
type location struct {
	base, index tag // their identities
	offset      uint64
	shift       uint8
}

func (s *state) copyFrom(from *state) {
	s.count, s.situation = from.count, from.situation
	copy(s.regs[:s.count], from.regs[:s.count])
	s.slots = append(s.slots[:0], from.slots...)
}

// hold keeps a condition until the flags change. One that is not modelled means nothing outside its IT block.
func (s *state) hold(c insn.Cond) {
	s.holds = c
	if c >= insn.Sometimes && s.mode == 0 {
		s.holds = insn.Always
	}
}

func (s *state) slotAt(offset int64) *slot {
	for i := range s.slots {
		if s.slots[i].offset == offset {
			return &s.slots[i]
		}
	}
	return nil
}

// isStrong reports whether the slot is of a kind that compilers keep out of the program's reach.
func (s *slot) isStrong() bool {
	return s.value.kind() >= hint || s.value.has(resumption)
}

// overwrite forgets the slots that overlap a run of bytes.
func (s *state) overwrite(offset, size int64) {
	s.slots = slices.DeleteFunc(s.slots, func(old slot) bool {
		return old.offset < offset+size && offset < old.offset+int64(old.size)
	})
}

// remember adds a slot, in place of the oldest of the least useful kind if there are too many.
func (s *state) remember(added slot) {
	weak, oldestWeak, oldestPointer := 0, -1, -1
	for i := len(s.slots) - 1; i >= 0; i-- {
		if old := &s.slots[i]; !old.isStrong() {
			weak, oldestWeak = weak+1, i
		} else if old.value.kind() == stack || old.value.kind() == hint {
			oldestPointer = i
		}
	}
	switch {
	case weak >= maxWeakSlots:
		s.slots = slices.Delete(s.slots, oldestWeak, oldestWeak+1)
	case len(s.slots) < maxSlots:
	case oldestPointer >= 0:
		s.slots = slices.Delete(s.slots, oldestPointer, oldestPointer+1)
	default:
		return
	}
	s.slots = append(s.slots, added)
}

// distrustMemory allows for a write through a pointer, by this code, a callee or an interrupt.
func (w *Walker) distrustMemory(s *state) {
	s.lastLoad = loaded{}
	if !w.hindsight.isPrivate {
		w.distrustSlots(s)
	}
}

// distrustSlots forgets the slots that may be variables of the program.
func (w *Walker) distrustSlots(s *state) {
	kept := s.slots[:0]
	for _, old := range s.slots {
		if w.demote(&old.value) || old.value.kind() == choice || old.value.kind() == narrow || old.value.has(checked) {
			w.forgotPointer = true
		}
		if old.isStrong() {
			if old.value.kind() == stack {
				old.value.tag |= stale
			}
			kept = append(kept, old)
		}
	}
	s.slots = kept
}

// demote turns a known address that may have been changed into a hint, and reports whether v was one.
func (w *Walker) demote(v *value) bool {
	if !v.isConstant() || v.has(resumption) || !w.program.Holds(v.lo, !v.has(address)) {
		return false
	}
	*v = v.nameless().withKind(hint)
	return true
}
