package thumb

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// wordOrByte decodes ldr, str, ldrb and strb.
func (d *decoder) wordOrByte() {
	a := access{size: 4, load: d.bit(20)}
	if d.bit(22) {
		a.size = 1
	}
	switch {
	case !d.isPC(12) || a.size == 1:
		a.reg = d.regAt(12)
	case a.load:
		a.reg = insn.T0
		d.jumpLoaded(d.bits(19, 16) == spNumber && !d.bit(24))
	} // What is stored for the program counter differs between processors.
	magnitude := constant(d.bits(11, 0))
	if d.bit(25) {
		d.require(!d.isPC(0))
		magnitude = d.shiftedOperand()
	}
	d.addressed(magnitude, a)
	d.in.Padding = d.word == 0xd4d4_d4d4 // what lld fills gaps with
}

// halfwordOrDual decodes the accesses of a halfword, a signed byte or two words.
func (d *decoder) halfwordOrDual() {
	magnitude := constant(d.bits(11, 8)<<4 | d.bits(3, 0))
	if !d.bit(22) {
		d.require(d.bits(11, 8) == 0)
		magnitude = register(d.regAt(0))
	}
	if d.bit(20) || !d.bit(6) {
		d.addressed(magnitude, access{reg: d.regAt(12), size: uint8(1 + d.bits(5, 5)), load: d.bit(20), signed: d.bit(6)})
		return
	}
	first, second := d.evenPair(12, !d.bit(5))
	d.require((d.bit(24) || !d.bit(21)) && (!first.load || (magnitude.reg != first.reg && magnitude.reg != second.reg)))
	d.addressed(magnitude, first, second)
}

// evenPair returns the accesses of the register in a field and of the next.
func (d *decoder) evenPair(low uint, load bool) (first, second access) {
	d.require(!d.bit(low))
	return access{reg: d.regAt(low), size: 4, load: load}, access{reg: d.reg(d.bits(low+3, low) | 1), size: 4, load: load}
}

// addressed transfers parts as the base register and the P, U and W bits say.
func (d *decoder) addressed(magnitude operand, parts ...access) {
	how := indexing{offset: magnitude, before: d.bit(24), writeBack: d.bit(21) || !d.bit(24)}
	switch up := d.bit(23); {
	case magnitude.reg == insn.None:
		how.offset = signedOffset(uint32(magnitude.imm), up)
	case !up:
		d.emit(insn.Sub, insn.T1, insn.None, magnitude)
		how.offset = register(insn.T1)
	case !how.before && parts[0].load && parts[0].reg == magnitude.reg: // the base moves by what it held before
		d.move(insn.T1, magnitude)
		how.offset = register(insn.T1)
	}
	base := d.regOrNoneAt(16)
	if base == insn.None {
		d.require(!how.writeBack)
		base, how.offset = d.fromPC(how.offset)
	}
	d.indexed(base, how, parts...)
}

// block decodes ldm and stm.
func (d *decoder) block() {
	base, list := d.regAt(16), d.bits(15, 0)
	load, writeBack, up := d.bit(20), d.bit(21), d.bit(23)
	setsPC := load && d.bit(pcNumber)
	isOfUser := d.bit(22) && !setsPC
	d.require(list != 0)
	var room [16]access
	parts := room[:0]
	for rest := list; rest != 0; rest &= rest - 1 {
		part, number := access{size: 4, load: load}, uint32(bits.TrailingZeros32(rest))
		switch {
		case number == pcNumber && load:
			part.reg = insn.T0
		case number == pcNumber, isOfUser && number >= spNumber: // no register that the code can name
		case d.reg(number) == base && writeBack && !load: // its first value is stored if it is the lowest
			d.in.Uses |= 1 << base
			if rest == list {
				part.reg = insn.T1
				d.move(insn.T1, register(base))
			}
		default:
			part.reg = d.reg(number)
		}
		parts = append(parts, part)
	}
	how := indexing{offset: signedOffset(listSize(list), up), before: !up, writeBack: writeBack}
	if d.bit(24) == up { // increment before, decrement after
		how.skew = 4
	}
	d.indexed(base, how, parts...)
	switch {
	case setsPC && d.bit(22):
		d.in.Flow = insn.Leave
	case setsPC:
		d.jumpLoaded((base == sp && writeBack) || d.bit(spNumber))
	case isOfUser && load: // FIQ mode has these of its own
		for number := uint(8); number <= ipNumber; number++ {
			if d.bit(number) {
				d.in.Uses |= 1 << d.reg(uint32(number))
				d.clobber(d.reg(uint32(number)))
			}
		}
	}
}

// synchronizedSizes is what the exclusive, acquiring and releasing instructions access, by bits 22 and 21.
var synchronizedSizes = [4]uint8{4, 8, 1, 2}

// synchronization decodes those, and swp.
func (d *decoder) synchronization() {
	base, size, load := d.regAt(16), synchronizedSizes[d.bits(22, 21)], d.bit(20)
	if !d.bit(23) {
		d.require(d.is(0x0030_0f00, 0))
		d.transfer(access{reg: insn.T0, size: size, load: true}, base, operand{})
		d.transfer(access{reg: d.regAt(0), size: size}, base, operand{})
		d.move(d.regAt(12), register(insn.T0))
		return
	}
	exclusive := d.bit(9)
	d.require(d.bits(11, 10) == 0b11 && (exclusive || (!d.bit(8) && size != 8)) && (!load || d.isPC(0)))
	switch {
	case load && size == 8:
		first, second := d.evenPair(12, true)
		d.indexed(base, indexing{}, first, second)
	case load:
		d.transfer(access{reg: d.regAt(12), size: size, load: true}, base, operand{})
	case !exclusive:
		d.require(d.isPC(12))
		d.transfer(access{reg: d.regAt(0), size: size}, base, operand{})
	default: // it may fail, so that the bytes are not known
		d.transfer(access{size: size}, base, operand{})
		d.compute(12, 0)
		if size == 8 {
			_, second := d.evenPair(0, false)
			d.in.Uses |= 1 << second.reg
		}
	}
}
