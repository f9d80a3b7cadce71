package frame

// value is what is known of a register or a stack slot. The zero value is nothing.
//
// It has four fields, and is passed by value, so that the compiler keeps it in registers.
// That is why all but its three numbers are packed into one word, the tag.
type value struct {
	lo, hi, stride uint64
	tag
}

// kind says what the numbers of a value mean.
type kind uint8

const (
	unknown     kind = iota
	interval         // a strided interval: one of lo, lo+stride, ... hi. A constant has lo == hi.
	lowBytes         // its low stride bytes are between lo and hi, and the rest is unknown
	progression      // lo plus some multiple of stride
	choice           // an entry of one of the tables in domain.choices.lists[lo]
	status           // what Arm's CPSR holds, with any changes to the bits above the mode
	hint             // an interval, unless a pointer changed the slot that it was kept in: good enough to find a jump table

	stackAddress   // lo bytes from the stack pointer before the call
	stackRemainder // such an address modulo stride: see domain_realign.go
	stackPadding   // hi less such a remainder
	shiftedStack   // a stack address shifted right by stride bits, on its way to being aligned

	returnAddress   // as the caller gave it
	derivedReturn   // computed from the return address
	exceptionReturn // the return address with some of its low bits changed, as a Cortex-M's handler changes EXC_RETURN
)

// flags say how a value came about.
type flags uint16

const (
	isAddress       flags = 1 << iota // formed the way addresses are
	isChecked                         // limited by a comparison
	mayBeNegative                     // seen to be negated, or to count down through zero
	isInlinedReturn                   // the return address of a call that is being inlined
	isImmediate                       // a constant made from immediates alone, which no memory had a part in
	isInduction                       // a loop advances it, so that lo is its first and least
	wasClobbered                      // it was known before a call, which may not really change it
	isForeign                         // read from memory that is not the file's, so it may be the address of code that is not
	isMerged                          // the hull of values with different starts, so it may take in several arrays
	isPlaced                          // it comes from an address that is not final: see transfer_placed.go

	// These are for stack addresses.
	isInexact   // lo is only where it started from
	mayBeLower  // it is inexact, and may be below lo
	isRealigned // lo is the lowest that it can be
	isStale     // it was kept in a slot that a pointer may since have changed
)

// tag holds, from its lowest bit up, 14 flags, a kind, and an identity.
type tag uint64

const (
	kindShift     = 14
	flagBits  tag = 1<<kindShift - 1
	kindBits  tag = 0xf << kindShift
)

func tagOf(k kind, f flags) tag { return tag(k)<<kindShift | tag(f) }

func (t tag) kind() kind       { return kind(t & kindBits >> kindShift) }
func (t tag) flags() flags     { return flags(t & flagBits) }
func (t tag) has(f flags) bool { return t&tag(f) != 0 }

// isData reports whether the value is neither from the stack pointer nor from the return address.
func (t tag) isData() bool { return t.kind() < stackAddress }

func (t tag) isFromReturn() bool { return t.kind() >= returnAddress }

// manyMembers is the most that an interval may have and still count as limited.
const manyMembers = 1 << 16

func unknownWith(f flags) value { return value{tag: tagOf(unknown, f)} }

func ofKind(k kind) value { return value{tag: tagOf(k, 0)} }

func constant(n uint64, f flags) value { return value{tag: tagOf(interval, f), lo: n, hi: n} }

func between(lo, hi, stride uint64, f flags) value {
	if lo == hi {
		return constant(lo, f&^isMerged)
	}
	return value{tag: tagOf(interval, f), lo: lo, hi: hi, stride: stride}
}

func lowBytesBetween(lo, hi uint64, size uint8, f flags) value {
	return value{tag: tagOf(lowBytes, f), lo: lo, hi: hi, stride: uint64(size)}
}

func progressionFrom(lo, stride uint64, f flags) value {
	return value{tag: tagOf(progression, f), lo: lo, stride: stride}
}

// someLabel is an address in the same code as a known one.
func someLabel(near uint64) value { return progressionFrom(near, 1, isAddress) }

func stackAt(offset int64, f flags) value {
	return value{tag: tagOf(stackAddress, f), lo: uint64(offset)}
}

func (v value) with(f flags) value {
	v.tag |= tag(f)
	return v
}

func (v value) without(f flags) value {
	v.tag &^= tag(f)
	return v
}

func (v value) withKind(k kind) value {
	v.tag = v.tag&^kindBits | tagOf(k, 0)
	return v
}

func (v value) isConstant() bool { return v.kind() == interval && v.lo == v.hi }

// isBlank reports whether nothing at all is known of v, not even a number.
func (v value) isBlank() bool { return v.tag&(kindBits|flagBits|numberBits) == 0 }

func (v value) isImmediateConstant() bool { return v.isConstant() && v.has(isImmediate) }

// isSameAddress reports whether both are one address, as the two ends of an empty list are.
func (v value) isSameAddress(other value) bool {
	return v.isConstant() && other.isConstant() && v.lo == other.lo && v.lo != 0 && v.has(isAddress) && other.has(isAddress)
}

// isCounter reports whether v is an interval that a comparison or a loop gave it.
func (v value) isCounter() bool {
	return v.kind() == interval && v.lo != v.hi && v.has(isChecked|isInduction)
}

// isSequence reports whether v has a least member and a stride.
func (v value) isSequence() bool { return v.kind() == interval || v.kind() == progression }

func (v value) offset() int64 { return int64(v.lo) }

// isSlot reports whether v is the address of one known stack slot.
func (v value) isSlot() bool { return v.kind() == stackAddress && !v.has(isInexact|isStale) }

// count is the number of members of an interval.
func (v value) count() uint64 {
	if v.lo == v.hi {
		return 1
	}
	return (v.hi-v.lo)/v.stride + 1
}

// sign returns mayBeNegative if v has no upper limit and that flag. It is all that survives an operation that is not modelled.
func (v value) sign() flags {
	if v.kind() == unknown || v.kind() == progression {
		return v.flags() & mayBeNegative
	}
	return 0
}

// ones is the largest number of size bytes.
func ones(size uint8) uint64 { return ^uint64(0) >> (64 - 8*size) }

func isPowerOfTwo(n uint64) bool { return n&(n-1) == 0 }

func lowestBit(n uint64) uint64 { return n & -n }

// GCD returns the greatest common divisor. That of 0 and n is n.
func GCD[N uint32 | uint64 | int64](a, b N) N {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
