package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

const (
	// maxWeakSlots limits the slots that hold mere numbers. They matter only over a few instructions.
	maxWeakSlots = 8
	// maxSlots limits the slots of all kinds.
	maxSlots = 32
)

// state is what is known at one point of one or more paths.
type state struct {
	regs   [insn.RegCount]value
	count  int          // of the registers that outlast an instruction, None included
	slots  []slot       // oldest first
	parked []comparison // see fields.go
	pathFacts
}

// pathFacts is the part of a state that is neither registers nor stack.
type pathFacts struct {
	compared comparison
	lastLoad lastLoad
	newSP    newSP
	inlining int32     // index into inlinedCalls.list
	mode     insn.Mode // of the decoder
	holds    insn.Cond // of the flags, as this path took it at an IT block

	isGuessed bool  // no jump is known to lead here
	isProbing bool  // the last branch compared stack addresses, so a deeper stack is no sign of alloca
	probed    int64 // the offset of the last access below the stack pointer since it moved, or 0
}

// slot is a value on the stack.
type slot struct {
	value  value
	offset int64
	size   uint8
	// isBackChain says that it links the frame to the one before, and so is no variable.
	isBackChain bool
	// isGOT says that it holds the address of the GOT, which is none either.
	isGOT    bool
	isStatus bool // see Convention.KeepsStatus
}

// lastLoad is the last load from memory that may change. Code often compares an index there, branches, and then loads it again.
type lastLoad struct {
	value       value
	from        location
	size        uint8 // 0 if there is none
	hasBranched bool
}

// location identifies an address by what it was computed from.
type location struct {
	base, index identity
	offset      uint64
	shift       uint8
}

// passBranch keeps the load across one branch, and no more.
func (l *lastLoad) passBranch() {
	if l.hasBranched {
		*l = lastLoad{}
	}
	l.hasBranched = true
}

// joinFacts makes p hold for other paths too, and reports whether it changed.
func (p *pathFacts) joinFacts(other *pathFacts) (changed bool) {
	if p.compared.size != 0 && p.compared != other.compared {
		p.compared, changed = comparison{field: p.compared.field}, true
	}
	if p.lastLoad.size != 0 {
		p.lastLoad, changed = lastLoad{}, true
	}
	if p.newSP.isSet && p.newSP != other.newSP {
		p.newSP, changed = newSP{}, true
	}
	if p.holds != other.holds && p.holds != insn.Always {
		p.holds, changed = insn.Always, true
	}
	if p.isGuessed && !other.isGuessed {
		p.isGuessed, changed = false, true
	}
	return changed
}

func (p *pathFacts) clobberFlags() { p.compared.size, p.holds = 0, insn.Always }

// hold keeps a condition until the flags change. One that is not modelled means nothing outside its IT block.
func (p *pathFacts) hold(c insn.Cond) {
	p.holds = c
	if c >= insn.Sometimes && p.mode == 0 {
		p.holds = insn.Always
	}
}

// copyFrom leaves out the temporary registers.
func (s *state) copyFrom(from *state) {
	s.count, s.pathFacts = from.count, from.pathFacts
	copy(s.regs[:s.count], from.regs[:s.count])
	s.slots = append(s.slots[:0], from.slots...)
	if len(s.parked)+len(from.parked) > 0 {
		s.parked = append(s.parked[:0], from.parked...)
	}
}

// read gives 0 for None.
func (s *state) read(r insn.Reg) value {
	if r == insn.None {
		return constant(0, isImmediate)
	}
	return s.regs[r]
}

// eachCopy visits the values that have a number.
func (s *state) eachCopy(number uint32, visit func(*value)) {
	for r := range s.count {
		if s.regs[r].number() == number {
			visit(&s.regs[r])
		}
	}
	for i := range s.slots {
		if s.slots[i].value.number() == number {
			visit(&s.slots[i].value)
		}
	}
	if s.lastLoad.value.number() == number {
		visit(&s.lastLoad.value)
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

// isStrong reports whether the slot outlasts a store through a pointer. It holds what compilers
// keep out of the program's reach, or a value that says for itself that it may have changed.
func (s *slot) isStrong() bool {
	return s.value.kind() >= hint || s.value.has(isInlinedReturn) || s.isGOT || s.isStatus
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
		switch old := &s.slots[i]; {
		case old.isBackChain:
		case !old.isStrong():
			weak, oldestWeak = weak+1, i
		case old.value.anonymous().without(isStale) == stackAt(0, 0): // the way back from a frame that is realigned
		case old.value.kind() == stackAddress || old.value.kind() == hint:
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
