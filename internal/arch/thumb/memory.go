package thumb

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// listForm is the variant of a load or store of several registers.
type listForm struct {
	load      bool
	down      bool // decrement before, rather than increment after
	writeBack bool
}

func listSize(list uint32) uint32 { return 4 * uint32(bits.OnesCount32(list)) }

func (d *decoder) transferList(base insn.Reg, list uint32, form listForm) {
	d.require(list != 0 && list>>spNumber&1 == 0)
	var room [16]access
	parts := room[:0]
	for rest := list; rest != 0; rest &= rest - 1 {
		part := access{reg: insn.T0, size: 4, load: form.load}
		if number := uint32(bits.TrailingZeros32(rest)); number == pcNumber && form.load {
			d.jumpLoaded(base == sp && form.writeBack)
		} else {
			part.reg = d.reg(number)
		}
		parts = append(parts, part)
	}
	d.indexed(base, indexing{offset: signedOffset(listSize(list), !form.down), before: form.down, writeBack: form.writeBack}, parts...)
}

// multiple decodes the wide ldm and stm, and what lies among them.
func (d *decoder) multiple() {
	if d.is(0xffff_2000, 0xe89f_0000) {
		for rest := d.bits(14, 0); rest != 0; rest &= rest - 1 {
			d.move(d.reg(uint32(bits.TrailingZeros32(rest))), constant(0))
		}
		d.clobberFlagsIf(d.bit(15))
		return
	}
	switch {
	case d.bit(24) != d.bit(23):
		d.transferList(d.regAt(16), d.bits(15, 0), listForm{load: d.bit(20), down: d.bit(24), writeBack: d.bit(21)})
	case d.is(0x001f_ffe0, 0x000d_c000): // srs
		d.changeMode(insn.None)
	case d.is(0x0010_ffff, 0x0010_c000):
		d.returnFromException(d.bit(23))
	default:
		d.refuse()
	}
}

// indexingOf reads the P, U and W bits that ldrd, vldm and their like keep in the same places.
func (d *decoder) indexingOf(magnitude uint32) indexing {
	return indexing{offset: signedOffset(magnitude, d.bit(23)), before: d.bit(24), writeBack: d.bit(21)}
}

func (d *decoder) dualOrExclusive() {
	load := d.bit(20)
	switch {
	case d.word == 0xe97f_e97f: // sg marks lr's lowest bit, and so leaves the address as it is
		d.in.Secure = true
	case d.bit(24) || d.bit(21):
		d.dual()
	case d.is(0xfff0_ffe0, 0xe8d0_f000):
		d.tableBranch()
	case d.bit(23):
		d.ordered()
	case d.is(0xfff0_f03f, 0xe840_f000): // tt, and tta, which asks about the non-secure side
		d.in.Secure = d.bit(7)
		d.clobber(d.regAt(8))
	case load: // ldrex
		d.transfer(access{reg: d.regAt(12), size: 4, load: true}, d.regAt(16), constant(d.bits(7, 0)*4))
	default: // strex, which may fail, so that the bytes are not known
		d.transfer(access{size: 4}, d.regAt(16), constant(d.bits(7, 0)*4))
		d.clobber(d.regAt(8))
	}
}

func (d *decoder) dual() {
	load, base, how := d.bit(20), d.regOrNoneAt(16), d.indexingOf(d.bits(7, 0)*4)
	if base == insn.None {
		d.require(load && !how.writeBack)
		how.offset = d.literal(how.offset)
	}
	d.pair(base, how, load)
}

func (d *decoder) pair(base insn.Reg, how indexing, load bool) {
	first, second := d.regAt(12), d.regAt(8)
	d.require(!load || first != second)
	d.indexed(base, how, access{reg: first, size: 4, load: load}, access{reg: second, size: 4, load: load})
}

// tableBranch decodes tbb and tbh, whose entries count halfwords from the program counter.
func (d *decoder) tableBranch() {
	base, entry := d.regOrNoneAt(16), operand{}
	if base == insn.None {
		entry = address(d.pc)
	}
	entry.reg, entry.shift = d.regAt(0), uint8(d.bits(4, 4))
	d.transfer(access{reg: insn.T0, size: 1 << entry.shift, load: true}, base, entry)
	target := address(d.pc)
	target.reg, target.shift = insn.T0, 1
	d.move(insn.T0, target)
	d.jumpVia(insn.T0)
}

// ordered decodes the acquiring, releasing and exclusive accesses that take no offset.
func (d *decoder) ordered() {
	base, size, exclusive := d.regAt(16), uint8(1)<<d.bits(5, 4), d.bit(6)
	d.require((d.bit(7) && (exclusive || size != 8)) || (exclusive && size != 4))
	switch load := d.bit(20); {
	case load && size == 8:
		d.pair(base, indexing{}, true)
	case load || !exclusive:
		d.transfer(access{reg: d.regAt(12), size: size, load: load}, base, operand{})
	default:
		d.transfer(access{size: size}, base, operand{})
		d.clobber(d.regAt(0))
	}
}

// single decodes the wide loads and stores of one register, and the preload hints.
func (d *decoder) single() {
	a := access{size: 1 << d.bits(22, 21), load: d.bit(20), signed: d.bit(24)}
	d.require(a.size < 4 || (a.size == 4 && !a.signed))
	base := d.regOrNoneAt(16)
	d.require(a.load || base != insn.None)
	how := d.singleIndexing(base)
	switch {
	case !a.load || !d.isPC(12):
		a.reg = d.regAt(12)
	case a.size == 4:
		a.reg = insn.T0
		d.jumpLoaded(base == sp && !how.before)
	default: // pld, pli
		d.require(!how.writeBack)
	}
	d.indexed(base, how, a)
}

func (d *decoder) singleIndexing(base insn.Reg) indexing {
	switch {
	case base == insn.None:
		return indexing{offset: d.literal(signedOffset(d.bits(11, 0), d.bit(23))), before: true}
	case d.bit(23):
		return indexing{offset: constant(d.bits(11, 0)), before: true}
	case d.bit(11):
		d.require(d.bit(10) || d.bit(8))
		return indexing{offset: signedOffset(d.bits(7, 0), d.bit(9)), before: d.bit(10), writeBack: d.bit(8)}
	default:
		d.require(d.bits(10, 6) == 0)
		return indexing{offset: d.shifted(d.regAt(0), lsl, d.bits(5, 4)), before: true}
	}
}
