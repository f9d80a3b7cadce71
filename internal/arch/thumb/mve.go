package thumb

import "github.com/innards-dev/innards/internal/arch/insn"

const vectorSize = 16

// mveArithmetic finds the few vector operations that write general registers.
func (d *decoder) mveArithmetic() {
	switch {
	case d.is(0x1081_0f70, 0x0001_0f60) && d.bits(21, 20) != 0b11: // vidup, vddup, viwdup, vdwdup
		d.clobber(d.reg(d.bits(19, 17) * 2))
	case d.is(0x10a0_1ff0, 0x00a0_0fc0): // vshlc
		d.clobber(d.regAt(0))
	case !d.bit(23) || d.bit(6): // from vectors to a vector
	case d.is(0x0041_0101, 0x0000_0101), d.is(0x0070_0000, 0x0060_0000): // vabav; vmaxv and its like
		d.clobber(d.regAt(12))
	default: // sums across a vector, into an even register and perhaps an odd one
		d.clobber(d.reg(d.bits(15, 13) * 2))
		if high := d.bits(22, 20)*2 + 1; high != pcNumber {
			d.clobber(d.reg(high))
		}
	}
}

// mveTransfer decodes the vector loads and stores, and those of the floating-point system registers.
func (d *decoder) mveTransfer() {
	load, whole, scale := d.bit(20), d.bit(12), d.bits(8, 7)
	switch {
	case d.is(0x11e0_1fe0, 0x0000_0f00): // vmov between two lanes and two registers
		if !d.bit(20) {
			d.clobber(d.regAt(0))
			d.clobber(d.regAt(16))
		}
	case d.is(0x1100_1000, 0x1100_1000): // at the addresses in a vector
		d.scatter(insn.None)
	case d.is(0x1180_1000, 0x1080_1000): // vld2, vld4, vst2, vst4: each does a part of the whole
		size := uint32(2*vectorSize) << d.bits(0, 0)
		d.indexed(d.regAt(16), indexing{offset: constant(size), writeBack: d.bit(21)}, access{size: uint8(size), load: load})
	case !d.bit(24) && !d.bit(21): // at the offsets in a vector
		d.require(d.bit(23) && !whole)
		d.scatter(d.regAt(16))
	case scale == 0b11: // a system register
		d.require(!whole && !d.bit(28))
		d.indexed(d.regAt(16), d.indexingOf(d.bits(6, 0)*4), access{size: 4, load: load})
	case whole:
		d.require(!d.bit(28))
		d.indexed(d.regAt(16), d.indexingOf(d.bits(6, 0)<<scale), access{size: vectorSize, load: load})
	default: // widening or narrowing
		inMemory := d.bits(19, 19)
		d.require(inMemory < scale)
		d.indexed(d.lowRegAt(16), d.indexingOf(d.bits(6, 0)<<inMemory), access{size: vectorSize >> scale << inMemory, load: load})
	}
}

func (d *decoder) scatter(base insn.Reg) {
	if !d.bit(20) {
		d.transfer(access{}, base, d.unknown())
	}
}
