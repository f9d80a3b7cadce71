package frame

// value is what is known of a register or a stack slot. The zero value is nothing.
// It is four words, and passed by value, so that the compiler keeps it in registers.
type value struct {
	lo, hi, stride uint64
	tag
}

// wide is the most entries that a range may have and still count as limited.
const wide = 1 << 16

func constant(n uint64, f tag) value { return value{tag: number | f, lo: n, hi: n} }

func between(lo, hi, stride uint64, f tag) value {
	if lo == hi {
		return constant(lo, f)
	}
	return value{tag: number | f, lo: lo, hi: hi, stride: stride}
}

// someLabel is an address in the same code as a known one.
func someLabel(near uint64) value { return value{tag: indexed | address, lo: near, stride: 1} }

func stackAt(offset int64, f tag) value { return value{tag: stack | f, lo: uint64(offset)} }

func (v value) isConstant() bool { return v.kind() == number && v.lo == v.hi }

// withKind turns a number into a hint, or a hint into a number.
func (v value) withKind(kind tag) value {
	v.tag = v.tag&^kindBits | kind
	return v
}

func (v value) isBlank() bool { return v.tag&(kindBits|nameBits|flagBits) == 0 }

func (v value) isCertain() bool { return v.isConstant() && v.has(certain) }

// isSameAddress reports whether both are one address, as the two ends of an empty list are.
func (v value) isSameAddress(other value) bool {
	return v.isConstant() && other.isConstant() && v.lo == other.lo && v.lo != 0 && v.has(address) && other.has(address)
}

// isCounter reports whether v is a range that a comparison or a loop gave it.
func (v value) isCounter() bool { return v.kind() == number && v.lo != v.hi && v.has(checked|stepped) }

func (v value) offset() int64 { return int64(v.lo) }

// isSlot reports whether v is the address of one known stack slot.
func (v value) isSlot() bool { return v.kind() == stack && !v.has(inexact|stale) }

// count is the number of members of a number.
func (v value) count() uint64 {
	if v.lo == v.hi {
		return 1
	}
	return (v.hi-v.lo)/v.stride + 1
}

// vague forgets all about v but whether it is backward.
func (v value) vague() value {
	if v.kind() == unknown || v.kind() == indexed {
		return value{tag: v.tag & backward}
	}
	return value{}
}

// nameless is v as a value of its own.
func (v value) nameless() value {
	v.tag &^= identityBits
	return v
}

// namedAs is v with the identity of another value.
func (v value) namedAs(other value) value {
	v.tag = v.tag&^identityBits | other.identity()
	return v
}

// ones is the largest number of size bytes.
func ones(size uint8) uint64 { return ^uint64(0) >> (64 - 8*size) }

func signExtend(n uint64, size uint8) int64 { return int64(n<<(64-8*size)) >> (64 - 8*size) }

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
