package thumb

import (
	"math"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// aluOp is an operation, numbered as in the wide data-processing encodings.
type aluOp uint32

const (
	opAnd aluOp = 0b0000
	opBic aluOp = 0b0001
	opOrr aluOp = 0b0010 // mov, with no first operand
	opOrn aluOp = 0b0011 // mvn, likewise
	opEor aluOp = 0b0100
	opAdd aluOp = 0b1000
	opAdc aluOp = 0b1010
	opSbc aluOp = 0b1011
	opSub aluOp = 0b1101
	opRsb aluOp = 0b1110
)

// The kinds of shift.
const (
	lsl = iota
	lsr
	asr
	ror
)

// alu emits dst = a op x. With dst None it is one of cmp, cmn, tst and teq.
func (d *decoder) alu(op aluOp, dst, a insn.Reg, x operand, setFlags bool) {
	if op == opRsb {
		op, a, x = opSub, d.inRegister(x), register(a)
	}
	if setFlags {
		d.aluFlags(op, a, x)
	}
	if dst == insn.None {
		return
	}
	switch op {
	case opAdd:
		d.emit(insn.Add, dst, a, x)
	case opSub:
		d.emit(insn.Sub, dst, a, x)
	case opAnd:
		d.emit(insn.And, dst, a, x)
	case opBic:
		d.emit(insn.And, dst, a, d.inverted(x))
	case opOrr:
		d.or(dst, a, x)
	case opOrn:
		d.or(dst, a, d.inverted(x))
	case opEor, opAdc, opSbc:
		d.clobber(dst)
	default:
		d.refuse()
	}
}

func (d *decoder) aluFlags(op aluOp, a insn.Reg, x operand) {
	// Adding a constant sets the flags as subtracting its negative does, unless the two are the same.
	if op == opAdd && x.reg == insn.None && x.imm != 0 && x.imm != math.MinInt32 {
		op, x.imm = opSub, -x.imm
	}
	if op != opSub {
		d.clobberFlags()
		return
	}
	compare := x.op(insn.Compare, insn.None, a)
	compare.Size = 4
	d.in.Emit(compare)
}

func (d *decoder) or(dst, a insn.Reg, x operand) {
	if a == insn.None {
		d.move(dst, x)
		return
	}
	d.emit(insn.Or, dst, a, x)
}

// inverted returns ^x, which is 0 - (x + 1).
func (d *decoder) inverted(x operand) operand {
	if x.reg == insn.None {
		return constant(^uint32(x.imm))
	}
	x.imm++
	d.emit(insn.Sub, insn.T0, insn.None, x)
	return register(insn.T0)
}

func (d *decoder) inRegister(x operand) insn.Reg {
	if x == register(x.reg) {
		return x.reg
	}
	d.move(insn.T0, x)
	return insn.T0
}

// shifted returns r after a shift by a constant, in which 0 stands for 32 unless it is to the left.
func (d *decoder) shifted(r insn.Reg, kind, amount uint32) operand {
	switch {
	case kind == lsl:
		return operand{reg: r, shift: uint8(amount)}
	case kind == ror:
		return d.unknown()
	case kind == lsr && amount == 0:
		return constant(0)
	case amount == 0:
		amount = 31
	}
	d.shiftRight(insn.T0, r, amount, kind == asr)
	return register(insn.T0)
}

func (d *decoder) moveTop(dst insn.Reg, half uint32) {
	d.in.Emit(insn.Op{Kind: insn.Insert, Dst: dst, Shift: 16, Imm: int64(half)})
}

func (d *decoder) clearField(dst insn.Reg, lowest, highest uint32) {
	d.require(lowest <= highest)
	d.emit(insn.And, dst, dst, constant(^((2<<highest - 1) >> lowest << lowest)))
}

// extractField takes the bits from lowest to lowest+more.
func (d *decoder) extractField(dst, src insn.Reg, lowest, more uint32) {
	d.require(lowest+more < 32)
	d.shiftRight(insn.T0, src, lowest, false)
	d.emit(insn.And, dst, insn.T0, constant(2<<more-1))
}

// extendAndAdd only extends if the addend is None.
func (d *decoder) extendAndAdd(dst, addend, src insn.Reg, size uint8, signed bool) {
	if addend == insn.None {
		d.extend(dst, src, size, signed)
		return
	}
	d.extend(insn.T0, src, size, signed)
	d.emit(insn.Add, dst, addend, register(insn.T0))
}

func (d *decoder) multiplyAndAdd(dst, addend, a, b insn.Reg, subtracts bool) {
	kind := insn.Add
	if subtracts {
		kind = insn.Sub
	}
	d.emit(insn.Mul, insn.T0, a, register(b))
	d.emit(kind, dst, addend, register(insn.T0))
}
