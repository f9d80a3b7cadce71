package thumb

import (
	"math"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// coprocessor decodes the space that coprocessors share with floating point, NEON and MVE.
func (d *decoder) coprocessor() {
	number, second := d.bits(11, 8), d.bit(28)
	switch {
	case d.bits(25, 24) == 0b11: // vector arithmetic
		d.in.FPU = true
	case number < 8, number >= 14 && d.isA32:
		d.vendorCoprocessor()
	case number >= 14:
		d.systemOrMVE()
	case second: // vsel, vrint, vcmla and others of ARMv8
		d.require(number == 8 || (number <= 11 && d.bit(25) && !d.bit(4)))
		d.in.FPU = true
	default:
		d.require(number >= 9 && number <= 11)
		d.floatingPoint()
	}
}

func (d *decoder) movesOne() bool { return d.is(0x0300_0010, 0x0200_0010) }
func (d *decoder) movesTwo() bool { return d.is(0x03e0_0000, 0x0040_0000) }

// moveRegisters decodes mcr, mrc, mcrr and mrrc, of which vmov and vmrs are cases.
func (d *decoder) moveRegisters() {
	switch {
	case !d.bit(20) && d.movesTwo(): // from the general registers
		d.use(12, 16)
	case !d.bit(20):
		d.use(12)
	case d.movesTwo():
		d.clobber(d.regAt(12))
		d.clobber(d.regAt(16))
	case d.isPC(12):
		d.clobberFlags()
	default:
		d.clobber(d.regAt(12))
	}
}

func (d *decoder) systemOrMVE() {
	if d.movesOne() || d.movesTwo() {
		d.moveRegisters()
		return
	}
	d.in.FPU = true
	d.use(0, 12, 16)
	if d.bit(25) {
		d.mveArithmetic()
	} else {
		d.mveTransfer()
	}
}

// vendorCoprocessor allows for both meanings that a chip may give these encodings:
// a classic coprocessor, or Thumb's custom datapath extension.
func (d *decoder) vendorCoprocessor() {
	if d.movesOne() || d.movesTwo() {
		d.moveRegisters()
	}
	switch {
	case d.bit(25) && d.isA32:
	case d.bit(25):
		d.customDatapath()
	case !d.movesTwo(): // ldc, stc
		base := d.regOrNoneAt(16)
		if !d.bit(20) {
			d.transfer(access{}, base, d.unknown())
		}
		if d.bit(21) {
			d.clobber(d.regAt(16))
		}
	}
}

// customDatapath clobbers what cx1, cx2 or cx3 would write.
func (d *decoder) customDatapath() {
	dst := d.bits(15, 12)
	if d.bit(23) {
		dst = d.bits(3, 0)
	}
	d.clobberFlagsIf(dst == pcNumber)
	if dst != pcNumber && dst != spNumber {
		d.clobber(d.reg(dst))
	}
	if dual := d.bit(6); dual && dst%2 == 0 && dst < ipNumber {
		d.clobber(d.reg(dst + 1))
	}
}

// floatingContextSize is how many bytes vlstm may save.
const floatingContextSize = 0x88

func (d *decoder) floatingPoint() {
	d.in.FPU = true
	load, before, up, writeBack := d.bit(20), d.bit(24), d.bit(23), d.bit(21)
	switch {
	case d.movesOne() || d.movesTwo():
		d.moveRegisters()
	case d.bit(25): // arithmetic
	case load && !writeBack: // vldr, vldm, vscclrm
		d.require(before || (up && (!d.isA32 || !d.isPC(16))))
	case d.is(0x01e0_ff00, 0x0020_0a00): // vlstm, vlldm
		d.require(!d.isA32)
		d.in.Secure = true
		d.transfer(access{size: floatingContextSize, load: load}, d.regAt(16), operand{})
	case before && !writeBack: // vstr
		size := uint8(1) << d.bits(9, 8)
		d.indexed(d.regAt(16), d.indexingOf(d.bits(7, 0)*uint32(min(size, 4))), access{size: size})
	default: // vldm, vstm, vpush, vpop
		size := d.bits(7, 0) * 4
		d.require(before != up && d.bit(9) && size != 0 && size <= math.MaxUint8)
		d.indexed(d.regAt(16), d.indexingOf(size), access{size: uint8(size), load: load})
	}
}

// neonListLengths is how many 8-byte registers each type of vld1 to vld4 transfers.
var neonListLengths = [16]uint8{4, 4, 4, 4, 3, 3, 3, 1, 2, 2, 2}

// neonElements decodes vld1 to vld4 and vst1 to vst4.
func (d *decoder) neonElements() {
	d.in.FPU = true
	a := access{size: 8 * neonListLengths[d.bits(11, 8)], load: d.bit(21)}
	if oneElement := d.bit(23); oneElement {
		scale := d.bits(11, 10)
		if toAllLanes := scale == 0b11; toAllLanes {
			d.require(a.load)
			scale = min(d.bits(7, 6), 2)
		}
		a.size = uint8(d.bits(9, 8)+1) << scale
	}
	d.require(a.size != 0)
	step := register(d.regOrNoneAt(0))
	if step.reg == sp {
		step = constant(uint32(a.size))
	}
	d.indexed(d.regAt(16), indexing{offset: step, writeBack: step != register(insn.None)}, a)
}
