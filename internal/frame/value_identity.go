package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// Values are numbered, so that what a comparison shows of one copy holds for all. A value's identity says that it is
//
//	multiple * (the low width bytes of the value with this number)
//
// as in this switch, where the limit on al must reach the index in rcx:
//
//	movzbl %al, %ecx      rax: number 7          rcx: 1 * the low byte of number 7
//	shl    $2, %rcx                              rcx: 4 * the low byte of number 7
//	cmp    $5, %al
//	ja     default                               rcx: 0, 4, ... 20
//
// Number 0 is no identity. The numbers below insn.T0 are for what the registers held on entry.

const (
	widthShift, multipleShift, numberShift = 18, 24, 32

	widthBits    tag = 0x1f << widthShift
	signedBit    tag = 0x20 << widthShift // the low bytes are extended with their sign
	multipleBits tag = 0xff << multipleShift
	numberBits   tag = 0xffffffff << numberShift
	identityBits     = widthBits | signedBit | multipleBits | numberBits
)

// identity is a tag with only its identityBits.
type identity = tag

// numbered returns the identity of the low bytes of a number's value. A width of 0 means all of them.
func numbered(number uint32, width uint8) identity {
	return tag(number)<<numberShift | 1<<multipleShift | tag(width)<<widthShift
}

func (t tag) number() uint32       { return uint32(t >> numberShift) }
func (t tag) multiple() uint8      { return uint8(t >> multipleShift) }
func (t tag) width() uint8         { return uint8(t & widthBits >> widthShift) }
func (t tag) isSignExtended() bool { return t&signedBit != 0 }

// identity is the same for two values only if they are equal, or have no numbers.
func (t tag) identity() identity { return t & identityBits }

func (t tag) withMultiple(multiple uint8) tag { return t&^multipleBits | tag(multiple)<<multipleShift }

// anonymous is v as a value of its own.
func (v value) anonymous() value { return v.identified(0) }

func (v value) identified(as identity) value {
	v.tag = v.tag&^identityBits | as
	return v
}

// asLowBytesOf identifies v as the low bytes of another value, if that has a number.
func (v value) asLowBytesOf(whole value, size uint8, isSigned bool) value {
	if whole.multiple() != 1 || !whole.isData() || (whole.width() != 0 && whole.width() < size) {
		return v
	}
	as := numbered(whole.number(), size)
	if isSigned {
		as |= signedBit
	}
	return v.identified(as)
}

// areMultiples reports whether both are multiples of one value, as in the x*2 + x that steps through a table.
func areMultiples(a, b value) bool {
	return a.number() != 0 && a.withMultiple(1).identity() == b.withMultiple(1).identity() && a.kind() != choice && b.kind() != choice
}

// entryValue is what a register holds when the function is entered.
func entryValue(r insn.Reg) value { return value{tag: numbered(uint32(r), 0)} }

// entryRegister returns the register that held a value on entry, or None.
func (v value) entryRegister() insn.Reg {
	if r := insn.Reg(v.number()); v.number() < uint32(insn.T0) && v.identity() == entryValue(r).identity() {
		return r
	}
	return insn.None
}
