package riscv

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
)

// shortRegAt returns the one of x8 to x15 that is named by the three bits from low up.
func (w word) shortRegAt(low uint) insn.Reg { return s0 + insn.Reg(w.bits(low+2, low)) }

func (w word) uimm6() uint32 { return w.bits(12, 12)<<5 | w.bits(6, 2) }
func (w word) imm6() int64   { return binio.SignExtend(w.uimm6(), 6) }

func (w word) immCB() int64 {
	return binio.SignExtend(w.bits(12, 12)<<8|w.bits(6, 5)<<6|w.bits(2, 2)<<5|w.bits(11, 10)<<3|w.bits(4, 3)<<1, 9)
}

func (w word) immCJ() int64 {
	high := w.bits(12, 12)<<11 | w.bits(8, 8)<<10 | w.bits(10, 9)<<8 | w.bits(6, 6)<<7 | w.bits(7, 7)<<6
	return binio.SignExtend(high|w.bits(2, 2)<<5|w.bits(11, 11)<<4|w.bits(5, 3)<<1, 12)
}

// compressed decodes the 16-bit instructions.
func (d *decoder) compressed() {
	switch quadrant, funct3 := d.bits(1, 0), d.bits(15, 13); {
	case quadrant == 1:
		d.compressedConstant(funct3)
	case quadrant == 0 && funct3 == 0:
		d.addressInFrame()
	case quadrant == 0 && funct3 == 4:
		d.byteOrHalfword()
	case quadrant == 0:
		d.compressedTransfer()
	case funct3 == 0:
		d.addShifted(d.rd(), insn.None, d.rd(), d.uimm6())
	case funct3 == 4:
		d.compressedRegisters()
	case funct3 == 5 && d.zcmp:
		d.pushOrPop()
	default:
		d.require(funct3 != 5 || d.fsdsp)
		d.stackTransfer()
	}
}

// addressInFrame decodes c.addi4spn, and the zeros that are defined to be illegal.
func (d *decoder) addressInFrame() {
	if d.word == 0 {
		d.in.Flow, d.in.Padding, d.in.Abort = insn.Stop, true, true
		return
	}
	offset := d.bits(10, 7)<<6 | d.bits(12, 11)<<4 | d.bits(5, 5)<<3 | d.bits(6, 6)<<2
	d.require(offset != 0)
	d.withConstant(insn.Add, d.shortRegAt(2), sp, int64(offset))
}

// transferForm returns the width of a compressed load or store, and whether its register is a floating-point one.
func (d *decoder) transferForm() (size uint8, float bool) {
	switch form := d.bits(14, 13); {
	case form == 1:
		d.require(d.compressedDoubles)
		return 8, true
	case form == 2:
		return 4, false
	case d.rv64():
		return 8, false
	default:
		d.require(d.compressedSingles)
		return 4, true
	}
}

func (d *decoder) transfer(r, base insn.Reg, offset uint32, size uint8, float bool) {
	switch stores := d.bit(15); {
	case stores && float:
		d.overwrite(base, int64(offset), size)
	case stores:
		d.store(r, base, int64(offset), size)
	case !float:
		d.require(r != insn.None)
		d.load(r, base, int64(offset), size, true)
	}
}

func (w word) compressedOffset(size uint8) uint32 {
	if size == 4 {
		return w.bits(5, 5)<<6 | w.bits(12, 10)<<3 | w.bits(6, 6)<<2
	}
	return w.bits(6, 5)<<6 | w.bits(12, 10)<<3
}

func (d *decoder) compressedTransfer() {
	size, float := d.transferForm()
	d.transfer(d.shortRegAt(2), d.shortRegAt(7), d.compressedOffset(size), size, float)
}

func (w word) stackOffset(size uint8) uint32 {
	field := w.uimm6()
	if w.bit(15) {
		field = w.bits(12, 7)
	}
	// The bits that alignment leaves free hold the top of the offset.
	low := field % uint32(size)
	return low<<6 | (field - low)
}

func (d *decoder) stackTransfer() {
	size, float := d.transferForm()
	r := d.rd()
	if d.bit(15) {
		r = d.regAt(2)
	}
	d.transfer(r, sp, d.stackOffset(size), size, float)
}

// byteOrHalfword decodes Zcb's loads and stores.
func (d *decoder) byteOrHalfword() {
	r, base := d.shortRegAt(2), d.shortRegAt(7)
	even, odd := int64(d.bits(5, 5)<<1), int64(d.bits(6, 6))
	switch d.bits(12, 10) {
	case 0:
		d.load(r, base, even+odd, 1, false)
	case 1:
		d.load(r, base, even, 2, d.bit(6))
	case 2:
		d.store(r, base, even+odd, 1)
	case 3:
		d.require(odd == 0)
		d.store(r, base, even, 2)
	default:
		d.refuse()
	}
}

func (d *decoder) compressedConstant(funct3 uint32) {
	switch dst := d.rd(); {
	case funct3 == 0:
		d.withConstant(insn.Add, dst, dst, d.imm6())
		d.in.Padding = d.word == 1
	case funct3 == 1 && d.rv64():
		d.require(dst != insn.None)
		d.write32(insn.Op{Kind: insn.Add, Dst: dst, A: dst, Imm: d.imm6()})
	case funct3 == 1:
		d.jump(ra, d.immCJ())
	case funct3 == 2:
		d.withConstant(insn.Add, dst, insn.None, d.imm6())
	case funct3 == 3 && dst == sp:
		d.require(d.imm6() != 0)
		amount := d.bits(12, 12)<<9 | d.bits(4, 3)<<7 | d.bits(5, 5)<<6 | d.bits(2, 2)<<5 | d.bits(6, 6)<<4
		d.withConstant(insn.Add, sp, sp, binio.SignExtend(amount, 10))
	case funct3 == 3:
		d.require(d.imm6() != 0)
		d.withConstant(insn.Add, dst, insn.None, d.imm6()<<12)
	case funct3 == 4:
		d.compressedArithmetic(d.shortRegAt(7))
	case funct3 == 5:
		d.jump(insn.None, d.immCJ())
	default:
		d.branch(d.shortRegAt(7), branchConditions[funct3-6], insn.None, d.immCB())
	}
}

func (d *decoder) compressedArithmetic(dst insn.Reg) {
	switch d.bits(11, 10) {
	case 0, 1:
		d.shiftRight(dst, dst, d.uimm6(), d.bit(10))
		return
	case 2:
		d.withConstant(insn.And, dst, dst, d.imm6())
		return
	}
	switch src := d.shortRegAt(2); d.bits(12, 12)<<2 | d.bits(6, 5) {
	case 0:
		d.withRegister(insn.Sub, dst, dst, src)
	case 1: // c.xor
		d.in.Uses = insn.Regs(dst, src)
		d.clobber(dst)
	case 2:
		d.withRegister(insn.Or, dst, dst, src)
	case 3:
		d.withRegister(insn.And, dst, dst, src)
	case 4:
		d.write32(insn.Op{Kind: insn.Sub, Dst: dst, A: dst, B: src})
	case 5:
		d.write32(insn.Op{Kind: insn.Add, Dst: dst, A: dst, B: src})
	case 6:
		d.withRegister(insn.Mul, dst, dst, src)
	default:
		d.compressedUnary(dst)
	}
}

func (d *decoder) compressedUnary(dst insn.Reg) {
	switch op := d.bits(4, 2); {
	case op < 4, op == 4 && d.rv64(): // c.zext.b, c.sext.b, c.zext.h, c.sext.h, c.zext.w
		d.extend(dst, dst, 1<<(op/2), op%2 == 1)
	case op == 5:
		d.invert(dst, dst)
	default:
		d.refuse()
	}
}

func (d *decoder) compressedRegisters() {
	switch first, second, variant := d.rd(), d.regAt(2), d.bit(12); {
	case second != insn.None && variant:
		d.withRegister(insn.Add, first, first, second)
	case second != insn.None:
		d.move(first, second)
	case first == insn.None:
		d.require(variant)
		d.breakpoint()
	case variant:
		d.jumpVia(ra, first, 0)
	default:
		d.jumpVia(insn.None, first, 0)
	}
}
