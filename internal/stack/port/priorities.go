package port

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// The registers of a Cortex-M that hold priorities, a byte for each exception.
const (
	controlSpace, controlSpaceEnd = 0xe000_e000, 0xe000_f000

	interruptPriorities, mostInterrupts = 0xe000_e400, 496 // NVIC_IPR, from exception 16 on
	systemPriorities, systemHandlers    = 0xe000_ed18, 12  // SHPR, from exception 4 on
	firstSystemHandler, firstInterrupt  = 4, 16

	resetControl = 0xe000_ed0c // AIRCR, which has the grouping
)

// setting is what the stores to one field agree on.
type setting struct {
	value        uint8
	isSet        bool
	isConflicted bool // one of them is not constant, or two differ
}

func (s *setting) merge(other setting) {
	s.isConflicted = s.isConflicted || other.isConflicted || (s.isSet && other.isSet && s.value != other.value)
	if other.isSet {
		s.value, s.isSet = other.value, true
	}
}

// Priorities gathers what a Cortex-M's code stores in the priority registers.
type Priorities struct {
	byNumber [firstInterrupt + mostInterrupts]setting
	grouping setting
	// IsVague says that the address or the value of some store is no constant, which the function's caller may make it.
	IsVague bool
}

// Merge adds the stores of more code.
func (p *Priorities) Merge(other *Priorities) {
	for i := range p.byNumber {
		p.byNumber[i].merge(other.byNumber[i])
	}
	p.grouping.merge(other.grouping)
}

// Of returns an exception's priority register without the bits of the subpriority, if all stores to it agree.
func (p *Priorities) Of(number int) (priority int64, isKnown bool) {
	if number >= len(p.byNumber) {
		return 0, false
	}
	subpriorityBits := uint8(1)
	if !p.grouping.isConflicted {
		subpriorityBits += p.grouping.value
	}
	s := p.byNumber[number]
	return int64(s.value >> subpriorityBits << subpriorityBits), s.isSet && !s.isConflicted
}

// MayFormControlAddress reports whether an operation has a number from which code may reach those registers.
func MayFormControlAddress(op *insn.Op) bool {
	const upperHalf = controlSpace >> 16
	return IsNearControlSpace(uint64(uint32(op.Imm))) || (op.Kind == insn.Insert && op.Imm == upperHalf)
}

// IsNearControlSpace is the same for a literal.
func IsNearControlSpace(n uint64) bool { return n>>16 == controlSpace>>16 }

// Priorities reads one function, and goes into the callees that the filter accepts or that it gives such an address.
func (r *Reader) Priorities(entry uint64, enters func(target uint64) bool) *Priorities {
	o := &priorityWatcher{Reader: r, filter: enters}
	if r.run(entry, ownStack, o).isUnfinished {
		o.spoil(0, len(o.found.byNumber))
		o.found.grouping.isConflicted = true
	}
	return &o.found
}

type priorityWatcher struct {
	ignoring
	*Reader
	found  Priorities
	filter func(uint64) bool
}

func (o *priorityWatcher) enters(s *state, target uint64) bool {
	const deepest = 2
	isControlAddress := func(r insn.Reg) bool {
		return uint32(s.regs[r].highBase) >= controlSpace && uint32(s.regs[r].lowBase) < controlSpaceEnd
	}
	isShallow := s.callers == nil || s.callers.depth < deepest
	return o.filter(target) || (isShallow && slices.ContainsFunc(o.Machine.Arguments, isControlAddress))
}

func (o *priorityWatcher) store(_ *state, at value, size int, v value) {
	if at.origin != number {
		return
	}
	if !at.isConstant() || size == 0 {
		o.storeIndexed(uint64(uint32(at.lowBase)), uint64(uint32(at.highBase)))
		return
	}
	start := o.address(at)
	if start == resetControl {
		o.storeGrouping(v)
	}
	for i := range uint64(size) {
		number, isPriority := exceptionAt(start + i)
		if isKept := v.source == start && uint8(v.kept>>(8*i)) == 0xff; isPriority && !isKept {
			isKnown := uint8(v.known>>(8*i)) == 0xff
			o.found.byNumber[number].merge(setting{value: uint8(v.bits >> (8 * i)), isSet: isKnown, isConflicted: !isKnown})
			o.found.IsVague = o.found.IsVague || !isKnown
		}
	}
}

func exceptionAt(address uint64) (number int, isPriority bool) {
	if i := address - interruptPriorities; i < mostInterrupts {
		return firstInterrupt + int(i), true
	}
	i := address - systemPriorities
	return firstSystemHandler + int(i), i < systemHandlers
}

// storeIndexed takes an index to stay inside the array of registers that it is added to. A constant
// in the index, such as the number of the first exception, may have moved the base down.
func (o *priorityWatcher) storeIndexed(low, high uint64) {
	isAnywhere := low == controlSpace // the start of the space is no array
	if isAnywhere || (high >= interruptPriorities-firstInterrupt && low < interruptPriorities+mostInterrupts) {
		o.spoil(firstInterrupt, len(o.found.byNumber))
	}
	if isAnywhere || (high >= systemPriorities-firstSystemHandler && low < systemPriorities+systemHandlers+firstInterrupt) {
		o.spoil(0, firstInterrupt)
	}
}

func (o *priorityWatcher) spoil(first, end int) {
	o.found.IsVague = true
	for i := first; i < end; i++ {
		o.found.byNumber[i].isConflicted = true
	}
}

func (o *priorityWatcher) storeGrouping(v value) {
	const field, shift, requestsReset = 7 << 8, 8, 1 << 2
	if v.bits&requestsReset != 0 || (v.source == resetControl && v.kept&field == field) {
		return
	}
	isKnown := v.known&field == field
	o.found.grouping.merge(setting{value: uint8(v.bits & field >> shift), isSet: isKnown, isConflicted: !isKnown})
	o.found.IsVague = o.found.IsVague || !isKnown
}
