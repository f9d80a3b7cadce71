package thumb

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// aluOpsOfA32 gives the operation for each opcode. Rsc passes for sbc, as neither is modelled.
var aluOpsOfA32 = [16]aluOp{opAnd, opEor, opSub, opRsb, opAdd, opAdc, opSbc, opSbc, opAnd, opEor, opSub, opAdd, opOrr, opOrr, opBic, opOrn}

// useAll is use for fields that must not name the program counter.
func (d *decoder) useAll(fields ...uint) {
	for _, low := range fields {
		d.in.Uses |= 1 << d.regAt(low)
	}
}

// compute gives the register in one field some function of those in others.
func (d *decoder) compute(dst uint, sources ...uint) {
	d.useAll(sources...)
	d.clobber(d.regAt(dst))
}

// accumulate is compute with one more source, in a field where 15 means none.
func (d *decoder) accumulate(dst, optional uint, sources ...uint) {
	if !d.isPC(optional) {
		d.useAll(optional)
	}
	d.compute(dst, sources...)
}

func (w word) rotatedImmediate() uint32 {
	return bits.RotateLeft32(w.bits(7, 0), -2*int(w.bits(11, 8)))
}

// shiftedOperand reads the low twelve bits as a register with a shift.
func (d *decoder) shiftedOperand() operand {
	switch {
	case d.bits(11, 0) == pcNumber:
		return address(d.pc)
	case d.bit(4):
		d.shiftByRegister(insn.T0)
		return register(insn.T0)
	case d.bits(6, 5) == ror:
		d.useAll(0)
	}
	return d.shifted(d.regAt(0), d.bits(6, 5), d.bits(11, 7))
}

// shiftByRegister states a shift to the left, as gcc scales an index so if a register happens to hold the amount.
func (d *decoder) shiftByRegister(dst insn.Reg) {
	d.useAll(0, 8)
	op := insn.Op{Kind: insn.Clobber, Dst: dst}
	if d.bits(6, 5) == lsl {
		op.A, op.B, op.Formula = d.regAt(0), d.regAt(8), insn.ShiftLeft
	}
	d.in.Emit(op)
}

func (d *decoder) dataProcessing() {
	opcode, setFlags := d.bits(24, 21), d.bit(20)
	op, isTest, isMove := aluOpsOfA32[opcode], opcode>>2 == 0b10, opcode&0b1101 == 0b1101
	isJump := d.isPC(12) && !isTest
	d.require((!isTest || d.bits(15, 12) == 0) && (!isMove || d.bits(19, 16) == 0))
	switch {
	case isJump && setFlags:
		d.require(isMove || d.bits(19, 16) == lrNumber) // other forms are deprecated
		d.require(d.bit(25) || d.bits(11, 0) == lrNumber)
		d.in.Flow = insn.Leave
		return
	case d.is(0x0fff_fff0, 0x01a0_f000) && !d.isPC(0): // mov pc, rm
		d.jumpVia(d.regAt(0))
		return
	case d.is(0x0fe0_0010, 0x01a0_0010): // a shift by a register
		d.shiftByRegister(d.regAt(12))
		d.clobberFlagsIf(setFlags)
		return
	}
	x := constant(d.rotatedImmediate())
	if !d.bit(25) {
		x = d.shiftedOperand()
	}
	var dst, a insn.Reg
	switch {
	case isJump:
		dst = insn.T0
		d.jumpVia(dst)
	case !isTest:
		dst = d.regAt(12)
	}
	switch {
	case isMove:
	case !d.isPC(16):
		a = d.regAt(16)
	case !setFlags && (op == opAdd || (op == opSub && d.bit(25))):
		if op == opSub {
			op, x.imm = opAdd, -x.imm
		}
		a, x = d.fromPC(x)
	default:
		a = insn.T1
		d.move(a, address(d.pc))
	}
	if !isTest && (op == opEor || op == opAdc || op == opSbc) {
		d.useUnmodelled(a, x)
	}
	if x.address && (op == opBic || op == opOrn) {
		x = register(d.inRegister(x))
	}
	d.alu(op, dst, a, x, setFlags)
	d.in.Padding = d.word == 0xe1a0_0000 // mov r0, r0
}

// useUnmodelled notes the operands of a data-processing instruction whose result is clobbered.
func (d *decoder) useUnmodelled(a insn.Reg, x operand) {
	if a < insn.T0 {
		d.in.Uses |= 1 << a
	}
	if d.bit(25) {
		d.in.Unmodelled = x.imm
	} else if !d.isPC(0) {
		d.useAll(0)
	}
}

// fromPC returns the program counter plus x, as a base and an offset.
func (d *decoder) fromPC(x operand) (insn.Reg, operand) {
	sum := address(d.pc + uint32(x.imm))
	if x.shift == 0 {
		return x.reg, sum
	}
	sum.reg, sum.shift = x.reg, x.shift
	return insn.None, sum
}

// moveHalf decodes movw and movt.
func (d *decoder) moveHalf() {
	dst, half := d.regAt(12), d.bits(19, 16)<<12|d.bits(11, 0)
	if d.bit(22) {
		d.moveTop(dst, half)
	} else {
		d.move(dst, constant(half))
	}
}

func (d *decoder) multiplyA32() {
	const mul, mla, umaal, mls = 0, 1, 2, 3
	form, setFlags := d.bits(23, 21), d.bit(20)
	d.require(!setFlags || (form != umaal && form != mls))
	switch form {
	case mul:
		d.emit(insn.Mul, d.regAt(16), d.regAt(0), register(d.regAt(8)))
	case mla, mls:
		d.multiplyAndAdd(d.regAt(16), d.regAt(12), d.regAt(0), d.regAt(8), form == mls)
	default:
		d.computePair(form == umaal || d.bit(21))
	}
	d.clobberFlagsIf(setFlags)
}

// computePair is for a product that takes two registers, and may be added to what they held.
func (d *decoder) computePair(accumulates bool) {
	if accumulates {
		d.useAll(12, 16)
	}
	d.compute(12, 0, 8)
	d.compute(16)
}

// multiplyHalves decodes smlabb, smulwt and their like.
func (d *decoder) multiplyHalves() {
	switch form := d.bits(22, 21); {
	case form == 0b10:
		d.computePair(true)
	case form == 0b11, form == 0b01 && d.bit(5):
		d.compute(16, 0, 8)
	default:
		d.compute(16, 0, 8, 12)
	}
}

// media decodes the instructions that ARMv6 and later added to the integer ones.
func (d *decoder) media() {
	switch {
	case d.is(0x0180_0f00, 0x0000_0f00): // parallel addition and subtraction
		d.require(d.bits(21, 20) != 0 && d.bits(7, 5) != 0b101 && d.bits(7, 5) != 0b110)
		d.compute(12, 0, 16)
	case d.is(0x01f0_0020, 0x0080_0000), d.is(0x01f0_0fe0, 0x0080_0fa0): // pkhbt, pkhtb; sel
		d.compute(12, 0, 16)
	case d.is(0x01a0_0020, 0x00a0_0000), d.is(0x01b0_0fe0, 0x00a0_0f20), d.is(0x01bf_0f60, 0x00bf_0f20): // ssat, usat; their halves; rev, rbit
		d.compute(12, 0)
	case d.is(0x01a0_0fe0, 0x00a0_0060): // extension of an unrotated byte or halfword
		d.extendAndAdd(d.regAt(12), d.regOrNoneAt(16), d.regAt(0), uint8(1+d.bits(20, 20)), !d.bit(22))
	case d.is(0x0180_03e0, 0x0080_0060): // other extensions
		d.require(d.bits(21, 20) != 0b01)
		d.accumulate(12, 16, 0)
	case d.is(0x01f0_0080, 0x0140_0000): // smlald, smlsld
		d.computePair(true)
	case d.is(0x01f0_0080, 0x0100_0000), d.is(0x01f0_00e0, 0x0180_0000), d.is(0x01d0_f0e0, 0x0110_f000): // smlad, smlsd; usada8; sdiv, udiv
		d.accumulate(16, 12, 0, 8)
	case d.is(0x01f0_0000, 0x0150_0000) && d.bit(7) == d.bit(6): // smmla, smmls
		d.accumulate(16, 12, 0, 8)
	case d.is(0x01e0_0060, 0x01a0_0040): // sbfx
		d.compute(12, 0)
	case d.is(0x01e0_0060, 0x01e0_0040): // ubfx
		d.extractField(d.regAt(12), d.regAt(0), d.bits(11, 7), d.bits(20, 16))
	case d.is(0x01e0_006f, 0x01c0_000f): // bfc
		d.clearField(d.regAt(12), d.bits(11, 7), d.bits(20, 16))
	case d.is(0x01e0_0060, 0x01c0_0000): // bfi
		d.compute(12, 12, 0)
	case d.is(0xf1f0_00e0, 0xe1f0_00e0): // udf
		d.in.Flow, d.in.Abort = insn.Stop, d.word == 0xe7f0_00f0 || d.word == 0xe7ff_defe // gcc's and clang's
	default:
		d.refuse()
	}
}
