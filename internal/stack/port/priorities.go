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

// setting is the values that are stored in one field. Two are common: a kernel's default, and a driver's own.
type setting struct {
	values    []uint8
	isUnknown bool // one is no constant
}

func settingOf(value uint64, isKnown bool) setting {
	if !isKnown {
		return setting{isUnknown: true}
	}
	return setting{values: []uint8{uint8(value)}}
}

func (s *setting) merge(other setting) {
	s.isUnknown = s.isUnknown || other.isUnknown
	for _, value := range other.values {
		if !slices.Contains(s.values, value) {
			s.values = append(s.values, value)
		}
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

// Of returns the values that an exception's priority register is given, sorted and without the bits
// of the subpriority. It returns nil if it is given none, or one that is not constant.
func (p *Priorities) Of(number int) (priorities []uint8) {
	if number >= len(p.byNumber) || p.byNumber[number].isUnknown {
		return nil
	}
	subpriorityBits := uint8(1) // the grouping that tells the most priorities apart
	if !p.grouping.isUnknown && p.grouping.values != nil {
		subpriorityBits += slices.Min(p.grouping.values)
	}
	for _, value := range p.byNumber[number].values {
		priorities = append(priorities, value>>subpriorityBits<<subpriorityBits)
	}
	slices.Sort(priorities)
	return slices.Compact(priorities)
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
		o.found.grouping.isUnknown = true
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
			o.found.byNumber[number].merge(settingOf(v.bits>>(8*i), isKnown))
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
		o.found.byNumber[i].isUnknown = true
	}
}

func (o *priorityWatcher) storeGrouping(v value) {
	const field, shift, requestsReset = 7 << 8, 8, 1 << 2
	if v.bits&requestsReset != 0 || (v.source == resetControl && v.kept&field == field) {
		return
	}
	isKnown := v.known&field == field
	o.found.grouping.merge(settingOf(v.bits&field>>shift, isKnown))
	o.found.IsVague = o.found.IsVague || !isKnown
}
