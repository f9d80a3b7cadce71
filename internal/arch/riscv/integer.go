package riscv

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
)

const nop = 0x0000_0013

func (d *decoder) immediate() {
	dst, src, imm := d.rd(), d.rs1(), d.immI()
	switch funct3 := d.funct3(); {
	case funct3 == 0:
		d.withConstant(insn.Add, dst, src, imm)
		d.in.Padding = d.word == nop
	case funct3 == 1:
		d.shiftLeftGroup()
	case funct3 == 4 && imm == -1:
		d.invert(dst, src)
	case funct3 == 5:
		d.shiftRightGroup()
	case funct3 == 6:
		d.withConstant(insn.Or, dst, src, imm)
	case funct3 == 7:
		d.withConstant(insn.And, dst, src, imm)
	case funct3 != 4: // slti, sltiu
		d.setIf(dst)
	default: // xori
		d.clobber(dst)
	}
}

func (d *decoder) shiftLeftGroup() {
	dst, src, amount := d.rd(), d.rs1(), d.bits(25, 20)
	d.require(d.rv64() || amount < 32)
	switch group := d.bits(31, 26); {
	case group == 0b000000:
		d.addShifted(dst, insn.None, src, amount)
	case group == 0b001010: // bseti
		d.withConstant(insn.Or, dst, src, d.singleBit(amount))
	case group == 0b010010: // bclri
		d.withConstant(insn.And, dst, src, ^d.singleBit(amount))
	case group == 0b011000 && (amount == 4 || amount == 5): // sext.b, sext.h
		d.extend(dst, src, uint8(amount-3), true)
	case group == 0b011000 && amount <= 2, group == 0b011010: // clz, ctz, cpop; binvi
		d.clobber(dst)
	case group == 0b000100 && amount <= 9, group == 0b000010 && amount == 15: // Zknh and Zksh; zip
		d.clobber(dst)
	default:
		d.refuse()
	}
}

func (d *decoder) singleBit(n uint32) int64 {
	if d.rv64() {
		return 1 << n
	}
	return binio.SignExtend(1<<n, 32)
}

func (d *decoder) shiftRightGroup() {
	amount := d.bits(25, 20)
	d.require(d.rv64() || amount < 32)
	switch group := d.bits(31, 26); {
	case group == 0b000000, group == 0b010000:
		d.shiftRight(d.rd(), d.rs1(), amount, d.bit(30))
	case group == 0b010010, group == 0b011000: // bexti, rori
		d.clobber(d.rd())
	case group == 0b011010 && (amount == 8*uint32(d.wordSize-1) || amount == 7): // rev8, brev8
		d.clobber(d.rd())
	case group == 0b001010 && amount == 7, group == 0b000010 && amount == 15: // orc.b, unzip
		d.clobber(d.rd())
	default:
		d.refuse()
	}
}

func (d *decoder) immediate32() {
	d.require(d.rv64())
	dst, src, amount := d.rd(), d.rs1(), d.bits(24, 20)
	switch funct7, funct3 := d.funct7(), d.funct3(); {
	case funct3 == 0:
		d.write32(insn.Op{Kind: insn.Add, Dst: dst, A: src, Imm: d.immI()})
	case funct3 == 1 && funct7 == 0x00, funct3 == 5 && funct7 == 0x00 && amount == 0:
		d.write32(insn.Op{Kind: insn.Add, Dst: dst, B: src, Shift: uint8(amount)})
	case funct3 == 1 && funct7>>1 == 0b000010: // slli.uw
		d.addShiftedUnsigned(dst, insn.None, src, d.bits(25, 20))
	case funct3 == 5 && funct7&^0x20 == 0:
		d.write(insn.Op{Kind: insn.ShiftRight, Dst: dst, A: src, Imm: int64(amount), Size: 4, Signed: d.bit(30)})
	case funct7 == 0x30 && (funct3 == 5 || (funct3 == 1 && amount <= 2)): // roriw; clzw, ctzw, cpopw
		d.clobber(dst)
	default:
		d.refuse()
	}
}

// function joins funct7 and funct3, so that in hexadecimal it reads as one and then the other.
func (w word) function() uint32 { return w.funct7()<<4 | w.funct3() }

func (d *decoder) registers() {
	dst, a, b := d.rd(), d.rs1(), d.rs2()
	switch d.function() {
	case 0x00_0:
		d.withRegister(insn.Add, dst, a, b)
	case 0x20_0:
		d.withRegister(insn.Sub, dst, a, b)
	case 0x00_6:
		d.withRegister(insn.Or, dst, a, b)
	case 0x00_7:
		d.withRegister(insn.And, dst, a, b)
	case 0x01_0:
		d.withRegister(insn.Mul, dst, a, b)
	case 0x20_7: // andn
		d.invert(insn.T0, b)
		d.withRegister(insn.And, dst, a, insn.T0)
	case 0x10_2, 0x10_4, 0x10_6: // sh1add, sh2add, sh3add
		d.addShifted(dst, b, a, d.funct3()/2)
	case 0x05_4, 0x05_5, 0x05_6, 0x05_7: // min, max
		d.withRegister(insn.Select, dst, a, b)
	case 0x07_5, 0x07_7: // czero
		d.withRegister(insn.Select, dst, a, insn.None)
	case 0x04_4:
		d.pack(!d.rv64())
	case 0x00_2, 0x00_3: // slt, sltu
		d.setIf(dst)
	case 0x00_1, 0x00_4, 0x00_5, 0x20_5, // shifts, xor
		0x01_1, 0x01_2, 0x01_3, 0x01_4, 0x01_5, 0x01_6, 0x01_7, // mulh, div, rem
		0x20_4, 0x20_6, 0x30_1, 0x30_5, // xnor, orn, rol, ror
		0x14_1, 0x24_1, 0x24_5, 0x34_1, // bset, bclr, bext, binv
		0x05_1, 0x05_2, 0x05_3, 0x04_7, 0x14_2, 0x14_4: // clmul, packh, xperm
		d.clobber(dst)
	default:
		d.refuse()
	}
}

// pack joins the low halves of two registers. With halves of 16 bits and a zero, it is zext.h.
func (d *decoder) pack(halfwords bool) {
	if halfwords && d.rs2() == insn.None {
		d.extend(d.rd(), d.rs1(), 2, false)
		return
	}
	d.clobber(d.rd())
}

func (d *decoder) registers32() {
	d.require(d.rv64())
	dst, a, b := d.rd(), d.rs1(), d.rs2()
	switch d.function() {
	case 0x00_0:
		d.write32(insn.Op{Kind: insn.Add, Dst: dst, A: a, B: b})
	case 0x20_0:
		d.write32(insn.Op{Kind: insn.Sub, Dst: dst, A: a, B: b})
	case 0x01_0:
		d.write32(insn.Op{Kind: insn.Mul, Dst: dst, A: a, B: b})
	case 0x04_0, 0x10_2, 0x10_4, 0x10_6: // add.uw, sh1add.uw, sh2add.uw, sh3add.uw
		d.addShiftedUnsigned(dst, b, a, d.funct3()/2)
	case 0x04_4:
		d.pack(true)
	case 0x00_1, 0x00_5, 0x20_5, 0x30_1, 0x30_5, // shifts and rotations
		0x01_4, 0x01_5, 0x01_6, 0x01_7: // divw, remw
		d.clobber(dst)
	default:
		d.refuse()
	}
}
