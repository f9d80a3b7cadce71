package frame

// value is what is known of a register or a stack slot. The zero value is nothing.
type value struct {
	lo, hi, stride uint64
	// name, if not 0, says that the value is times * the low view bytes of some
	// number of that name. What a comparison shows of one copy then holds for all.
	name  uint32
	times uint8
	view  uint8 // 0 for all of them
	kind  kind
	flags flags
}

type kind uint8

const (
	unknown    kind = iota
	number          // one of lo, lo+stride, ... hi
	narrow          // its low stride bytes are between lo and hi
	indexed         // lo plus some multiple of stride
	choice          // an entry of one of the tables in Walker.choices[lo]
	hint            // a number, unless a pointer changed the slot that it was kept in: good enough to find a jump table
	stack           // lo bytes from the stack pointer before the call
	stackPage       // a stack address shifted right by stride bits, on its way to being aligned
	returnAddr      // as the caller gave it
	nearReturn      // computed from the return address
)

type flags uint8

// The flags of numbers, and of values that are not known at all.
const (
	address    flags = 1 << iota // formed the way addresses are
	checked                      // limited by a comparison
	backward                     // seen to be negated, or to count down through zero
	resumption                   // the return address of a call that is being walked
	certain                      // a constant made from immediates alone, which no memory had a part in
	stepped                      // an indexed value that a loop advances, so that lo is one that it really has
	dropped                      // it was known before a call, which may not really change it
	signedView                   // the view is extended with its sign
)

// The flags of stack addresses.
const (
	inexact   flags = 1 << iota // lo is only where it started from
	falling                     // inexact, and may be below lo
	realigned                   // lo is the lowest that it can be
	stale                       // kept in a slot that a pointer may since have changed
)

// wide is the most entries that a range may have and still count as limited.
const wide = 1 << 16

func constant(n uint64, f flags) value { return value{kind: number, lo: n, hi: n, flags: f} }

func between(lo, hi, stride uint64, f flags) value {
	if lo == hi {
		return constant(lo, f)
	}
	return value{kind: number, lo: lo, hi: hi, stride: stride, flags: f}
}

// someLabel is an address in the same code as a known one.
func someLabel(near uint64) value { return value{kind: indexed, lo: near, stride: 1, flags: address} }

func stackAt(offset int64, f flags) value { return value{kind: stack, lo: uint64(offset), flags: f} }

func (v *value) isConstant() bool { return v.kind == number && v.lo == v.hi }

// withKind turns a number into a hint, or a hint into a number.
func (v value) withKind(k kind) value {
	v.kind = k
	return v
}

func (v *value) isBlank() bool { return v.kind == unknown && v.name == 0 && v.flags == 0 }

func (v *value) isCertain() bool { return v.isConstant() && v.has(certain) }

func (v *value) has(f flags) bool { return v.flags&f != 0 }

func (v *value) offset() int64 { return int64(v.lo) }

// isSlot reports whether v is the address of one known stack slot.
func (v *value) isSlot() bool { return v.kind == stack && !v.has(inexact|stale) }

// count is the number of members of a number.
func (v *value) count() uint64 {
	if v.lo == v.hi {
		return 1
	}
	return (v.hi-v.lo)/v.stride + 1
}

// vague forgets all about v but whether it is backward.
func (v *value) vague() value {
	if v.kind == unknown || v.kind == indexed {
		return value{flags: v.flags & backward}
	}
	return value{}
}

// nameless is v as a value of its own.
func (v value) nameless() value {
	v.name, v.times, v.view = 0, 0, 0
	v.flags &^= signedView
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
