package port

import (
	"maps"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// state is where one path stands.
type state struct {
	place
	regs  [insn.RegCount]value
	slots map[slot]value // what is known of the stacks
	// isExposed says that code which is not walked may know an address on a stack.
	isExposed bool
	flags     comparison
	// assumed is the condition that the last fork took to hold, until the flags change.
	assumed insn.Cond
	// upperHalfEnds is the address after the last instruction that put a constant in the stack pointer.
	upperHalfEnds uint64
	lowest        int64 // the least offset on the task's stack that the path has used
}

// place is what tells apart the states that are not joined.
type place struct {
	at      uint64
	mode    insn.Mode
	callers *caller
	sp      slot
	facts
}

// facts are what has happened on a path.
type facts struct {
	saved             insn.RegSet // whose values on entry were stored, other than on the walk's own stack
	usedFPU           bool
	enabledInterrupts bool
	hasLeftTask       bool // see visit
	hasStacked        bool // see ActsAsHandler
	resumesTask       bool // see Kernel
	// banked has the offset of the stack pointer of each of Arm's modes but the current one.
	banked [BankCount]int64
}

// caller is a call that the walk has gone into. Equal ones are shared.
type caller struct {
	resume uint64
	outer  *caller
	depth  int
}

type slot struct {
	origin origin
	offset int64
	size   uint8
}

func (s *state) clone() *state {
	twin := *s
	twin.slots = maps.Clone(s.slots)
	return &twin
}

func (s *state) read(r insn.Reg) value {
	if r == insn.None {
		return constant(0)
	}
	return s.regs[r]
}

// absorb makes a state hold for another path too, and reports whether that changed it.
func (s *state) absorb(other *state, merge func(old, next value) value) (changed bool) {
	before := *s
	for r := range s.regs {
		s.regs[r] = merge(s.regs[r], other.regs[r])
	}
	for at, old := range s.slots {
		s.slots[at] = merge(old, other.slots[at])
		changed = changed || s.slots[at] != old
	}
	for at, v := range other.slots {
		if _, isKnown := s.slots[at]; !isKnown && v.isOnStack() {
			s.slots[at], changed = merge(value{}, v), true
		}
	}
	if s.flags != other.flags {
		s.flags = comparison{}
	}
	if s.assumed != other.assumed {
		s.assumed = insn.Always
	}
	s.isExposed, s.lowest = s.isExposed || other.isExposed, min(s.lowest, other.lowest)
	sameRest := s.flags == before.flags && s.assumed == before.assumed && s.isExposed == before.isExposed && s.lowest == before.lowest
	return changed || s.regs != before.regs || !sameRest
}

// remember notes a store to a stack.
func (s *state) remember(at slot, v value) {
	maps.DeleteFunc(s.slots, func(other slot, _ value) bool {
		return other.origin == at.origin && other.offset < at.offset+int64(at.size) && at.offset < other.offset+int64(other.size)
	})
	if v != (value{}) {
		s.slots[at] = v
	}
}

func (s *state) forgetStack(stack origin) {
	maps.DeleteFunc(s.slots, func(at slot, _ value) bool { return at.origin == stack })
}

// forgetNumbers is for a store that may be to any variable on a stack. A saved stack pointer is no variable.
func (s *state) forgetNumbers() {
	maps.DeleteFunc(s.slots, func(_ slot, v value) bool { return v.origin == number })
}

// comparison is the two sides that set the flags, with their signs extended. The zero value is any flags.
type comparison struct {
	left, right int64
	isKnown     bool
}

func (c comparison) holds(when insn.Cond) (holds, isKnown bool) {
	switch when &^ 1 {
	case insn.Equal:
		holds = c.left == c.right
	case insn.Below:
		holds = uint64(c.left) < uint64(c.right)
	case insn.Above:
		holds = uint64(c.left) > uint64(c.right)
	case insn.Less:
		holds = c.left < c.right
	case insn.Greater:
		holds = c.left > c.right
	case insn.Negative: // only Thumb tests this
		holds = int32(c.left-c.right) < 0
	default:
		return false, false
	}
	return holds != (when&1 != 0), c.isKnown
}
