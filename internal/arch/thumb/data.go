package thumb

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// wideALU finishes the wide data-processing instructions, given their second operand.
func (d *decoder) wideALU(x operand) {
	op, setFlags := aluOp(d.bits(24, 21)), d.bit(20)
	dst, a := d.regOrNoneAt(8), d.regOrNoneAt(16)
	d.require(dst != insn.None || (setFlags && (op == opAnd || op == opEor || op == opAdd || op == opSub)))
	d.require(a != insn.None || op == opOrr || op == opOrn)
	d.alu(op, dst, a, x, setFlags)
}

func (d *decoder) imm12() uint32 { return d.bits(26, 26)<<11 | d.bits(14, 12)<<8 | d.bits(7, 0) }
func (d *decoder) imm5() uint32  { return d.bits(14, 12)<<2 | d.bits(7, 6) }

var bytePatterns = [4]uint32{0x0000_0001, 0x0001_0001, 0x0100_0100, 0x0101_0101}

func (d *decoder) expandedImmediate() uint32 {
	v := d.imm12()
	if v>>10 == 0 {
		return v & 0xff * bytePatterns[v>>8]
	}
	return bits.RotateLeft32(0x80|v&0x7f, -int(v>>7))
}

func (d *decoder) shiftedRegister() {
	switch {
	case d.is(0xfff0_c000, 0xea50_8000):
		d.conditionalSelect()
	case d.is(0xfff0_010f, 0xea50_010d), d.is(0xfff0_810f, 0xea50_010f):
		d.longShift()
	case d.bit(15):
		d.refuse()
	case d.is(0xfff0_0010, 0xeac0_0000): // pkhbt, pkhtb
		d.clobber(d.regAt(8))
	default:
		d.wideALU(d.shifted(d.regAt(0), d.bits(5, 4), d.imm5()))
	}
}

// conditionalSelect decodes csel, csinc, csinv and csneg.
func (d *decoder) conditionalSelect() {
	if d.bits(3, 0) == spNumber { // a shift by a register has taken this encoding
		d.require(d.bit(8))
		d.longShift()
		return
	}
	other := register(d.regOrNoneAt(0))
	switch d.bits(13, 12) {
	case 0b01:
		other.imm = 1
	case 0b10:
		other = d.inverted(other)
	case 0b11:
		d.emit(insn.Sub, insn.T0, insn.None, other)
		other = register(insn.T0)
	}
	d.emit(insn.Select, d.regAt(8), d.regOrNoneAt(16), register(d.inRegister(other)))
}

// longShift decodes MVE's shifts of a pair of registers, and its saturating shifts of one.
func (d *decoder) longShift() {
	if d.isPC(8) {
		d.clobber(d.regAt(16))
		return
	}
	d.clobber(d.reg(d.bits(19, 16) &^ 1))
	d.clobber(d.regAt(8))
}

func (d *decoder) plainImmediate() {
	dst, imm16 := d.regAt(8), d.bits(19, 16)<<12|d.imm12()
	switch op := d.bits(24, 20); {
	case (op == 0b00000 || op == 0b01010) && d.isPC(16): // adr
		d.move(dst, d.literal(signedOffset(d.imm12(), op == 0)))
	case op == 0b00000:
		d.emit(insn.Add, dst, d.regAt(16), constant(d.imm12()))
	case op == 0b01010:
		d.emit(insn.Sub, dst, d.regAt(16), constant(d.imm12()))
	case op == 0b00100: // movw
		d.move(dst, constant(imm16))
	case op == 0b01100: // movt
		d.moveTop(dst, imm16)
	case d.is(0x0510_0020, 0x0100_0000):
		d.bitField(dst)
	default:
		d.refuse()
	}
}

func (d *decoder) bitField(dst insn.Reg) {
	lowest, last := d.imm5(), d.bits(4, 0)
	switch op := d.bits(23, 21); {
	case op == 0b011 && d.isPC(16): // bfc
		d.clearField(dst, lowest, last)
	case op == 0b110: // ubfx
		d.extractField(dst, d.regAt(16), lowest, last)
	default: // bfi, sbfx, ssat, usat
		d.require(op != 0b111)
		d.clobber(dst)
	}
}

// registers decodes the wide instructions that have no constant and do not multiply.
func (d *decoder) registers() {
	dst := d.regAt(8)
	d.require(d.bits(15, 12) == 0b1111)
	switch {
	case d.is(0x0080_00f0, 0): // shifts by a register
		d.clobber(dst)
		d.clobberFlagsIf(d.bit(20))
	case d.is(0x00a0_00f0, 0x0000_0080): // extension of an unrotated byte or halfword
		d.extendAndAdd(dst, d.regOrNoneAt(16), d.regAt(0), uint8(2-d.bits(22, 22)), !d.bit(20))
	case d.is(0x0080_00c0, 0x0000_0080): // other extensions
		d.require(d.bits(22, 21) != 0b11)
		d.clobber(dst)
	case d.is(0x0080_0080, 0x0080_0000): // parallel addition and subtraction
		d.require(d.bits(21, 20) != 0b11 && d.bits(5, 4) != 0b11)
		d.clobber(dst)
	case d.is(0x00e0_00c0, 0x0080_0080), d.is(0x00e0_00f0, 0x00a0_0080): // qadd, rev, rbit; sel, clz
		d.clobber(dst)
	case d.is(0x00e0_00c0, 0x00c0_0080): // crc32
		d.require(d.bits(5, 4) != 0b11)
		d.clobber(dst)
	default:
		d.refuse()
	}
}

// multiplyVariants is how many values of bits 7 to 4 have a meaning, for each value of bits 22 to 20.
var multiplyVariants = [8]uint32{2, 4, 2, 2, 2, 2, 2, 1}

func (d *decoder) multiply() {
	group, variant := d.bits(22, 20), d.bits(7, 4)
	d.require(variant < multiplyVariants[group])
	switch {
	case group == 0b101 && d.isPC(8): // autg, bxaut
		if variant == 1 {
			d.jumpVia(d.regAt(16))
		}
	case group != 0:
		d.clobber(d.regAt(8))
	case variant == 0 && d.isPC(12):
		d.emit(insn.Mul, d.regAt(8), d.regAt(16), register(d.regAt(0)))
	default: // mla, mls
		d.multiplyAndAdd(d.regAt(8), d.regAt(12), d.regAt(16), d.regAt(0), variant == 1)
	}
}

// longMultiplyVariants has a bit for each value of bits 7 to 4 that has a meaning, by bits 22 to 20.
var longMultiplyVariants = [8]uint16{0x0001, 0x8000, 0x0001, 0x8000, 0x3f01, 0x3000, 0x0041, 0}

func (d *decoder) longMultiply() {
	variant := d.bits(7, 4)
	d.require(longMultiplyVariants[d.bits(22, 20)]>>variant&1 != 0)
	if divides := variant == 0b1111; !divides {
		d.clobber(d.regAt(12))
	}
	d.clobber(d.regAt(8))
}
