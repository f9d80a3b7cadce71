package powerpc

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// withImmediate decodes the opcodes below 31 that do not branch.
func (d *decoder) withImmediate() {
	rt, ra := d.rt(), d.ra()
	switch opcode := d.opcode(); opcode {
	case 3: // twi
		d.trap()
	case 7: // mulli
		d.set(insn.Mul, rt, ra, insn.None, d.signed())
	case 8: // subfic
		d.set(insn.Add, insn.T0, insn.None, insn.None, d.signed())
		d.set(insn.Sub, rt, insn.T0, ra, 0)
	case 10: // cmplwi
		d.compare(insn.None, d.unsigned(), true)
	case 11: // cmpwi
		d.compare(insn.None, d.signed(), false)
	case 12, 13: // addic, addic.
		d.set(insn.Add, rt, ra, insn.None, d.signed())
		d.recordIf(opcode == 13, rt)
	case 14: // addi
		d.set(insn.Add, rt, d.base(), insn.None, d.signed())
	case 15: // addis
		d.set(insn.Add, rt, d.base(), insn.None, d.signed()<<16)
	case 20: // rlwimi
		d.clobber(ra, ra, rt)
		d.record(ra)
	case 21: // rlwinm
		d.rotate()
		d.record(ra)
	case 23: // rlwnm
		d.clobber(ra, rt, d.rb())
		d.keep(ra, ra, d.mask())
		d.record(ra)
	case 24, 25, 26, 27, 28, 29:
		d.bitwiseImmediate()
	default:
		d.refuse()
	}
}

// bitwiseOperand is the immediate of ori, xori and andi., or of their forms for the upper half.
func (w word) bitwiseOperand() int64 {
	if w.opcode()%2 == 1 {
		return w.signed() << 16
	}
	return w.unsigned()
}

func (d *decoder) bitwiseImmediate() {
	const or, xor, and = 24, 26, 28
	dst, src, imm := d.ra(), d.rt(), d.bitwiseOperand()
	switch operation := d.opcode() &^ 1; {
	case operation == and:
		d.set(insn.And, dst, src, insn.None, imm)
		d.recordIf(true, dst)
	case imm == 0:
		d.copy(dst, src)
		d.in.Padding = d.opcode() == or && dst == src // assemblers end a run of nops with one that ends a dispatch group
	case operation == or:
		d.set(insn.Or, dst, src, insn.None, imm)
	case operation == xor:
		d.clobber(dst, src)
	}
}

// copy leaves out a move of a register to itself, which is a hint to the processor.
func (d *decoder) copy(dst, src insn.Reg) {
	if dst != src {
		d.move(dst, src)
	}
}

func (d *decoder) compare(b insn.Reg, imm int64, isUnsigned bool) {
	d.require(d.bits(22, 21) == 0) // or it is of 64 bits
	d.in.Do(insn.Compare, insn.None, d.ra(), b, imm, wordSize).Field = insn.Field{Number: d.field(), IsUnsigned: isUnsigned}
}

// record compares the result with 0 if the mnemonic ends in a dot.
func (d *decoder) record(result insn.Reg) { d.recordIf(d.bit(0), result) }

func (d *decoder) recordIf(records bool, result insn.Reg) {
	if records {
		d.in.Do(insn.Compare, insn.None, result, insn.None, 0, wordSize)
	}
}

// mask returns the bits that a rotation keeps. They may wrap around.
func (w word) mask() uint32 {
	from, to := ^uint32(0)>>w.bits(10, 6), ^uint32(0)<<(31-w.bits(5, 1))
	if w.bits(10, 6) > w.bits(5, 1) {
		return from | to
	}
	return from & to
}

func (d *decoder) keep(dst, src insn.Reg, mask uint32) {
	d.set(insn.And, dst, src, insn.None, int64(int32(mask)))
}

// rotate decodes rlwinm, which is a shift if its mask keeps only the bits that wrap around, or only the others.
func (d *decoder) rotate() {
	dst, src, by, mask := d.ra(), d.rt(), d.bits(15, 11), d.mask()
	wrapped := uint32(1)<<by - 1
	switch {
	case by == 0:
		d.keep(dst, src, mask)
	case mask&wrapped == 0:
		if mask != ^wrapped {
			d.keep(insn.T0, src, mask>>by)
			src = insn.T0
		}
		d.set(insn.Add, dst, insn.None, src, 0).Shift = uint8(by)
	case mask == wrapped:
		d.set(insn.ShiftRight, dst, src, insn.None, int64(32-by))
	case bits.Len32(mask) <= int(by):
		d.set(insn.ShiftRight, insn.T0, src, insn.None, int64(32-by))
		d.keep(dst, insn.T0, mask)
	default:
		d.clobber(insn.T0, src)
		d.keep(dst, insn.T0, mask)
	}
}

// arithmetic decodes the extended opcodes that have a bit for recording an overflow, and reports whether this is one.
func (d *decoder) arithmetic() bool {
	dst, a, b := d.rt(), d.ra(), d.rb()
	switch d.bits(9, 1) {
	case 266, 10: // add, addc
		d.set(insn.Add, dst, a, b, 0)
	case 40, 8: // subf, subfc
		d.set(insn.Sub, dst, b, a, 0)
	case 104: // neg
		d.set(insn.Sub, dst, insn.None, a, 0)
	case 235: // mullw
		d.set(insn.Mul, dst, a, b, 0)
	case 138: // adde
		d.set(insn.Add, insn.T1, a, b, 0)
		d.addCarry(insn.T1, 0)
	case 202: // addze
		d.addCarry(a, 0)
	case 234: // addme
		d.addCarry(a, -1)
	case 136: // subfe, which makes a mask of the carry if it is given one register twice
		if a == b {
			d.addCarry(insn.None, -1)
			break
		}
		d.set(insn.Sub, insn.T1, b, a, 0)
		d.addCarry(insn.T1, -1)
	case 200: // subfze
		d.set(insn.Sub, insn.T1, insn.None, a, 0)
		d.addCarry(insn.T1, -1)
	case 232: // subfme
		d.set(insn.Sub, insn.T1, insn.None, a, 0)
		d.addCarry(insn.T1, -2)
	case 11, 75, 395, 427, 459, 491: // mulhwu, mulhw, and the divisions
		d.clobber(dst, a, b)
	default:
		return false
	}
	d.record(dst)
	return true
}

// addCarry ends an instruction whose result is a register, plus a constant, plus the carry.
func (d *decoder) addCarry(to insn.Reg, imm int64) {
	d.clobber(insn.T0)
	d.keep(insn.T0, insn.T0, 1)
	d.set(insn.Add, d.rt(), to, insn.T0, imm)
}

// logical decodes the extended opcodes whose result is in the second field, and reports whether this is one.
func (d *decoder) logical() bool {
	dst, a, b := d.ra(), d.rt(), d.rb()
	switch operation := d.extended(); operation {
	case 28: // and
		d.set(insn.And, dst, a, b, 0)
	case 60: // andc
		d.invert(insn.T0, b)
		d.set(insn.And, dst, a, insn.T0, 0)
	case 444: // or
		if a == b {
			d.copy(dst, a)
		} else {
			d.set(insn.Or, dst, a, b, 0)
		}
	case 124: // nor
		if a == b {
			d.invert(dst, a)
		} else {
			d.clobber(dst, a, b)
		}
	case 954: // extsb
		d.in.Do(insn.Add, dst, a, insn.None, 0, 1).Signed = true
	case 922: // extsh
		d.in.Do(insn.Add, dst, a, insn.None, 0, 2).Signed = true
	case 824: // srawi
		d.set(insn.ShiftRight, dst, a, insn.None, int64(d.bits(15, 11))).Signed = true
	case 26: // cntlzw
		d.clobber(insn.T0, a)
		d.keep(dst, insn.T0, 63)
	case 122, 154, 378: // popcntb, prtyw, popcntw
		d.clobber(dst, a)
	case 24, 536, 792, 284, 316, 412, 476, 508: // slw, srw, sraw, eqv, xor, orc, nand, cmpb
		d.clobber(dst, a, b)
	default:
		return false
	}
	d.record(dst)
	return true
}

// invert emits dst = ^src, which is 0 - (src + 1).
func (d *decoder) invert(dst, src insn.Reg) { d.set(insn.Sub, dst, insn.None, src, 1) }
