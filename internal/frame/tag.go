package frame

// tag is all of a value but its numbers. From the lowest bit up it holds flags, a kind, a view, times, and a name of four bytes.
//
// A name, if not 0, says that the value is times * the low view bytes of some number
// of that name. What a comparison shows of one copy then holds for all.
type tag uint64

const (
	kindShift, viewShift, timesShift, nameShift = 12, 16, 24, 32

	flagBits     tag = 0xfff
	kindBits     tag = 0xf << kindShift
	timesBits    tag = 0xff << timesShift
	nameBits     tag = 0xffffffff << nameShift
	identityBits     = nameBits | timesBits | 0xff<<viewShift | signedView
)

// The kinds.
const (
	unknown    tag = iota << kindShift
	number         // one of lo, lo+stride, ... hi
	narrow         // its low stride bytes are between lo and hi
	indexed        // lo plus some multiple of stride
	choice         // an entry of one of the tables in Walker.choices[lo]
	hint           // a number, unless a pointer changed the slot that it was kept in: good enough to find a jump table
	stack          // lo bytes from the stack pointer before the call
	stackPage      // a stack address shifted right by stride bits, on its way to being aligned
	returnAddr     // as the caller gave it
	nearReturn     // computed from the return address
	excReturn      // the return address with some of its low bits changed, as a Cortex-M's handler changes EXC_RETURN
)

// The flags of numbers, and of values that are not known at all.
const (
	address    tag = 1 << iota // formed the way addresses are
	checked                    // limited by a comparison
	backward                   // seen to be negated, or to count down through zero
	resumption                 // the return address of a call that is being walked
	certain                    // a constant made from immediates alone, which no memory had a part in
	stepped                    // a value that a loop advances, so that lo is its first and least
	dropped                    // it was known before a call, which may not really change it
	signedView                 // the view is extended with its sign
	foreign                    // read from memory that is not the file's, so it may be the address of code that is not
)

// The flags of stack addresses.
const (
	inexact   tag = 1 << iota // lo is only where it started from
	falling                   // inexact, and may be below lo
	realigned                 // lo is the lowest that it can be
	stale                     // kept in a slot that a pointer may since have changed
)

func (t tag) flags() tag     { return t & flagBits }
func (t tag) has(f tag) bool { return t&f != 0 }
func (t tag) kind() tag      { return t & kindBits }
func (t tag) view() uint8    { return uint8(t >> viewShift) } // 0 for all the bytes
func (t tag) times() uint8   { return uint8(t >> timesShift) }
func (t tag) name() uint32   { return uint32(t >> nameShift) }

func (t tag) withTimes(times uint8) tag { return t&^timesBits | tag(times)<<timesShift }

// identity is the same for two values only if they are equal, or have no names.
func (t tag) identity() tag { return t & identityBits }

// naming returns the bits of one times a view of a name.
func naming(name uint32, view uint8) tag {
	return tag(name)<<nameShift | 1<<timesShift | tag(view)<<viewShift
}
