package arm64

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/arch/insn"
)

func (d decoder) withImmediate() bool {
	switch d.bits(25, 23) {
	case 0b000, 0b001:
		d.formAddress()
		return true
	case 0b010:
		d.addImmediate()
		return true
	case 0b011:
		return d.addTagOrLimit()
	case 0b100:
		return d.logicalImmediate()
	case 0b101:
		return d.moveWide()
	case 0b110:
		return d.fitsSize() && d.bitfield()
	}
	d.clobber(d.reg(rd)) // extr
	return d.fitsSize() && d.matches(0x60200000, 0)
}

// fitsSize checks the N bit and the bit position of a bitfield instruction.
func (d decoder) fitsSize() bool { return d.bit(22) == d.bit(31) && (d.bit(31) || !d.bit(15)) }

func (d decoder) formAddress() {
	base, offset := d.address, d.signedBits(23, 5)<<2|int64(d.bits(30, 29))
	if d.bit(31) { // adrp
		base, offset = base&^0xfff, offset<<12
	}
	d.add(d.reg(rd), insn.None, int64(base)+offset, 8).Address = true
}

func (d decoder) addImmediate() {
	imm := int64(d.bits(21, 10)) << (12 * d.bits(22, 22))
	if d.bit(30) {
		imm = -imm
	}
	dst, src := d.regOrSP(rd), d.regOrSP(rn)
	if d.bit(29) {
		dst = d.reg(rd)
		if imm == 0 && !d.bit(30) { // only here do adding and subtracting the opposite differ, in the carry
			d.clobberFlags()
		} else {
			d.Do(insn.Compare, insn.None, src, insn.None, -imm, d.size())
		}
	}
	if dst != insn.None {
		d.add(dst, src, imm, d.size())
	}
}

func (d decoder) addTagOrLimit() bool {
	if d.bit(22) { // smax, umax, smin, umin
		d.clobber(d.reg(rd))
		return d.matches(0x60300000, 0)
	}
	offset := int64(d.bits(21, 16)) * tagGranule
	if d.bit(30) {
		offset = -offset
	}
	d.add(d.regOrSP(rd), d.regOrSP(rn), offset, 8) // addg, subg
	return d.matches(0xa000c000, 0x80000000)
}

// The logical operations.
const (
	opAnd = iota
	opOr
	opXor
	opAndFlags
)

func (d decoder) logicalImmediate() bool {
	mask, ok := d.bitmask()
	dst := d.regOrSP(rd)
	if d.bits(30, 29) == opAndFlags {
		dst = d.reg(rd)
	}
	d.logical(dst, insn.None, 0, int64(mask))
	return ok
}

// logical combines rn with b<<shift + imm.
func (d decoder) logical(dst, b insn.Reg, shift uint8, imm int64) {
	switch operation, a := d.bits(30, 29), d.reg(rn); {
	case dst == insn.None:
	case operation == opXor:
		d.clobber(dst)
	case operation != opOr:
		d.Do(insn.And, dst, a, b, imm, d.size()).Shift = shift
	case a != insn.None:
		d.Do(insn.Or, dst, a, b, imm, d.size()).Shift = shift
	case shift == 0: // mov
		d.add(dst, b, imm, d.size())
	default:
		d.Do(insn.Add, dst, insn.None, b, imm, d.size()).Shift = shift
	}
	if d.bits(30, 29) == opAndFlags {
		d.clobberFlags()
	}
}

// bitmask expands a logical immediate: a rotated run of ones, repeated to fill the register.
func (d decoder) bitmask() (mask uint64, ok bool) {
	width := uint32(1) << bits.Len32(d.bits(22, 22)<<6|d.bits(15, 10)^63) >> 1
	ones, total := d.bits(15, 10)&(width-1)+1, 8*uint32(d.size())
	if width < 2 || width > total || ones == width {
		return 0, false
	}
	for mask = 1<<ones - 1; width < 64; width *= 2 {
		mask |= mask << width
	}
	return bits.RotateLeft64(mask, -int(d.bits(21, 16))) & (1<<total - 1), true
}

func (d decoder) moveWide() bool {
	dst, imm, shift := d.reg(rd), int64(d.bits(20, 5)), uint8(16*d.bits(22, 21))
	switch d.bits(30, 29) {
	case 0b00: // movn
		d.add(dst, insn.None, ^(imm << shift), d.size())
	case 0b10: // movz
		d.add(dst, insn.None, imm<<shift, d.size())
	case 0b11: // movk
		d.Do(insn.Insert, dst, insn.None, insn.None, imm, 0).Shift = shift
		d.trim(dst, d.size())
	default:
		return false
	}
	return shift < 8*d.size()
}

func (d decoder) bitfield() bool {
	const sbfm, bfm, ubfm = 0, 1, 2
	dst, src, size, operation := d.reg(rd), d.reg(rn), d.size(), d.bits(30, 29)
	rotation, top, total := uint8(d.bits(21, 16)), uint8(d.bits(15, 10)), 8*size
	signed := operation == sbfm
	switch {
	case operation > ubfm || rotation >= total:
		return false
	case operation == bfm:
		d.clobber(dst)
		return true
	case top == total-1: // lsr, asr
		d.Do(insn.ShiftRight, dst, src, insn.None, int64(rotation), size).Signed = signed
	case top < rotation: // lsl, ubfiz, sbfiz
		if top+1 != rotation {
			d.lowBits(insn.T0, src, top+1, signed)
			src = insn.T0
		}
		d.Do(insn.Add, dst, insn.None, src, 0, size).Shift = total - rotation
		return true
	case rotation == 0: // uxtb, sxtw
		d.lowBits(dst, src, top+1, signed)
	default: // ubfx, sbfx
		d.Do(insn.ShiftRight, insn.T0, src, insn.None, int64(rotation), size)
		d.lowBits(dst, insn.T0, top+1-rotation, signed)
	}
	if signed {
		d.trim(dst, size)
	}
	return true
}

// lowBits extends the low bits of src to the whole of dst.
func (d decoder) lowBits(dst, src insn.Reg, count uint8, signed bool) {
	switch {
	case count == 8 || count == 16 || count == 32:
		d.add(dst, src, 0, count/8).Signed = signed
	case signed:
		d.clobber(dst)
	default:
		d.Do(insn.And, dst, src, insn.None, 1<<count-1, 8)
	}
}
