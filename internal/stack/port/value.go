package port

import "math/bits"

// origin is what a value counts from.
type origin uint8

const (
	number     origin = iota
	entryValue        // of the register whose number is the offset
	ownStack          // the stack pointer where the walk began
	taskStack         // the stack pointer of the code that was interrupted
	// handlerStack is where the stack pointer was first moved to from there, and laterStack where it was moved after that.
	handlerStack
	laterStack
	// firstBank, plus a Bank, is the stack pointer of one of Arm's modes where the walk began.
	firstBank
	originCount = firstBank + origin(BankCount)
)

// value is what is known of a word. The zero value is any number.
type value struct {
	origin origin
	// On a stack, the value is at the offset. If it isAbove it may be higher, and if it isLost, anywhere.
	offset          int64
	isAbove, isLost bool

	known, bits uint64 // of a number: which bits are known, and those bits
	// kept are the bits that are as they were read from the address in source.
	kept, source uint64
	// A number that is not known is an index plus a constant between these. They are 0 if there is no such constant.
	lowBase, highBase uint64
}

const allBits = ^uint64(0)

func constant(n uint64) value { return value{known: allBits, bits: n, lowBase: n, highBase: n} }

func readFrom(source uint64) value { return value{kept: allBits, source: source} }

func (v value) isConstant() bool { return v.known == allBits }

func (v value) isOnStack() bool { return v.origin >= ownStack }

func (v value) isSlot() bool { return v.isOnStack() && !v.isAbove && !v.isLost }

// lost returns what is left of some values after an operation that is not modelled.
func lost(values ...value) value {
	for _, v := range values {
		if v.isOnStack() {
			return value{origin: v.origin, isLost: true}
		}
	}
	return value{}
}

func add(a, b value) value {
	switch {
	case b == constant(0):
		return a
	case a == constant(0):
		return b
	case b.isOnStack() && !a.isOnStack():
		return add(b, a)
	case a.isOnStack() && b.isConstant() && !a.isLost:
		a.offset += int64(b.bits)
		return a
	case a.isOnStack():
		return lost(a)
	case a.isConstant() && b.isConstant():
		return constant(a.bits + b.bits)
	}
	return value{lowBase: a.lowBase + b.lowBase, highBase: a.highBase + b.highBase}
}

func subtract(a, b value) value {
	switch {
	case b.isConstant():
		return add(a, constant(-b.bits))
	case a.isOnStack() && !b.isOnStack():
		return lost(a)
	}
	return value{}
}

func and(a, b value) value {
	isAlignment := b.isConstant() && bits.OnesCount64(-b.bits) == 1
	if a.isOnStack() && isAlignment && !a.isLost {
		a.offset, a.isAbove = a.offset-int64(^b.bits), true
		return a
	}
	if a.isOnStack() || b.isOnStack() {
		return lost(a, b)
	}
	zeros := a.known&^a.bits | b.known&^b.bits
	v := withKept(zeros|a.known&b.known, a.bits&b.bits, a, b, func(other value) uint64 { return other.bits })
	if isAlignment && !v.isConstant() {
		v.lowBase, v.highBase = a.lowBase, a.highBase
	}
	return v
}

func or(a, b value) value {
	if a.isOnStack() || b.isOnStack() {
		return lost(a, b)
	}
	ones := a.bits | b.bits
	return withKept(ones|a.known&b.known, ones, a, b, func(other value) uint64 { return other.known &^ other.bits })
}

// withKept makes the result of a bitwise operation. A bit of one operand stays as it was read where that of the other is neutral.
func withKept(known, ones uint64, a, b value, neutral func(other value) uint64) value {
	if known == allBits {
		return constant(ones)
	}
	if a.kept == 0 {
		a, b = b, a
	}
	return value{known: known, bits: ones, kept: a.kept & neutral(b), source: a.source}
}

func shiftLeft(v value, by uint8) value {
	switch {
	case by == 0:
		return v
	case v.isConstant():
		return constant(v.bits << by)
	case v.isOnStack():
		return lost(v)
	}
	return value{known: v.known<<by | (1<<by - 1), bits: v.bits << by, lowBase: v.lowBase << by, highBase: v.highBase << by}
}

// extend takes the low bytes of a value.
func extend(v value, size int, isSigned bool) value {
	unused := uint(64 - 8*size)
	if isSigned && v.known<<unused == allBits<<unused {
		return constant(uint64(int64(v.bits<<unused) >> unused))
	}
	low := and(v, constant(allBits>>unused))
	if isSigned {
		low.known &= allBits >> unused
	}
	return low
}

// join returns what holds of both values. A place on a stack is never forgotten, as what is stored there must be counted.
func join(a, b value) value {
	switch {
	case a == b:
		return a
	case a.isOnStack() && a.origin == b.origin && !a.isLost && !b.isLost:
		return value{origin: a.origin, offset: min(a.offset, b.offset), isAbove: true}
	case a.isOnStack() && a.origin == b.origin:
		return lost(a)
	case b.origin == taskStack || (b.isOnStack() && !a.isOnStack()):
		b.isAbove = !b.isLost
		return b
	case a.isOnStack():
		a.isAbove = !a.isLost
		return a
	}
	v := value{known: a.known & b.known &^ (a.bits ^ b.bits), lowBase: min(a.lowBase, b.lowBase), highBase: max(a.highBase, b.highBase)}
	v.bits = a.bits & v.known
	if a.source == b.source {
		v.kept, v.source = a.kept&b.kept, a.source
	}
	if a.lowBase == 0 || b.lowBase == 0 {
		v.lowBase = max(a.lowBase, b.lowBase)
	}
	return v
}

// widen is join for a value that keeps changing. A base that moves on is a part of the index.
func widen(old, next value) value {
	v := join(old, next)
	if v.isOnStack() && v.origin == old.origin && v.offset < old.offset {
		return lost(v)
	}
	if v.origin == number && old.highBase != 0 {
		v.lowBase, v.highBase = old.lowBase, old.highBase
	}
	return v
}
