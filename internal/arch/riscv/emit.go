package riscv

import "github.com/innards-dev/innards/internal/arch/insn"

// write emits an operation that only sets a register, unless that is the zero register.
func (d *decoder) write(op insn.Op) {
	if op.Dst != insn.None {
		d.in.Emit(op)
	}
}

func (d *decoder) withConstant(kind insn.Kind, dst, a insn.Reg, imm int64) {
	d.write(insn.Op{Kind: kind, Dst: dst, A: a, Imm: imm})
}

func (d *decoder) withRegister(kind insn.Kind, dst, a, b insn.Reg) {
	d.write(insn.Op{Kind: kind, Dst: dst, A: a, B: b})
}

// write32 is write for RV64's operations on 32 bits, which extend the sign of their result.
func (d *decoder) write32(op insn.Op) {
	d.require(d.rv64())
	op.Size, op.Signed = 4, true
	d.write(op)
}

func (d *decoder) move(dst, src insn.Reg) { d.withConstant(insn.Add, dst, src, 0) }
func (d *decoder) clobber(dst insn.Reg)   { d.write(insn.Op{Kind: insn.Clobber, Dst: dst}) }

// setIf emits a result that is 0 or 1.
func (d *decoder) setIf(dst insn.Reg) {
	d.clobber(dst)
	d.withConstant(insn.And, dst, dst, 1)
}

func (d *decoder) extend(dst, src insn.Reg, size uint8, signed bool) {
	d.write(insn.Op{Kind: insn.Add, Dst: dst, A: src, Size: size, Signed: signed})
}

// invert emits dst = ^src, which is 0 - (src + 1).
func (d *decoder) invert(dst, src insn.Reg) {
	d.write(insn.Op{Kind: insn.Sub, Dst: dst, B: src, Imm: 1})
}

// addShifted emits dst = a + b<<shift.
func (d *decoder) addShifted(dst, a, b insn.Reg, shift uint32) {
	d.require(shift < 8*uint32(d.wordSize))
	d.write(insn.Op{Kind: insn.Add, Dst: dst, A: a, B: b, Shift: uint8(shift)})
}

// addShiftedUnsigned is addShifted for the low 32 bits of b.
func (d *decoder) addShiftedUnsigned(dst, a, b insn.Reg, shift uint32) {
	d.extend(insn.T0, b, 4, false)
	d.addShifted(dst, a, insn.T0, shift)
}

func (d *decoder) shiftRight(dst, src insn.Reg, amount uint32, signed bool) {
	d.require(amount < 8*uint32(d.wordSize))
	d.write(insn.Op{Kind: insn.ShiftRight, Dst: dst, A: src, Imm: int64(amount), Signed: signed})
}

func (d *decoder) load(dst, base insn.Reg, offset int64, size uint8, signed bool) {
	d.require(size < d.wordSize || (size == d.wordSize && signed))
	d.write(insn.Op{Kind: insn.Load, Dst: dst, A: base, Imm: offset, Size: size, Signed: signed && size < d.wordSize})
}

func (d *decoder) store(src, base insn.Reg, offset int64, size uint8) {
	d.require(size <= d.wordSize)
	d.in.Emit(insn.Op{Kind: insn.Store, Dst: src, A: base, Imm: offset, Size: size, IsZero: src == insn.None})
}

// overwrite stores bytes that are not modelled.
func (d *decoder) overwrite(base insn.Reg, offset int64, size uint8) {
	d.in.Emit(insn.Op{Kind: insn.Store, A: base, Imm: offset, Size: size})
}

// overwriteAround stores at unknown distances from base, in either direction.
func (d *decoder) overwriteAround(base insn.Reg) {
	d.clobber(insn.T0)
	d.in.Emit(insn.Op{Kind: insn.Store, A: base, B: insn.T0})
}

func (d *decoder) branch(a insn.Reg, cond insn.Cond, b insn.Reg, offset int64) {
	d.in.Emit(insn.Op{Kind: insn.Compare, A: a, B: b, Size: d.wordSize, Local: true})
	d.in.When = cond
	d.jump(insn.None, offset)
}

func (d *decoder) jump(link insn.Reg, offset int64) {
	d.in.Flow, d.in.Link, d.in.Target = jumpOrCall(link), link, d.relative(offset)
}

func (d *decoder) jumpVia(link, base insn.Reg, offset int64) {
	d.withConstant(insn.Add, insn.T0, base, offset)
	d.in.Flow, d.in.Link, d.in.Via = jumpOrCall(link), link, insn.T0
	if link == insn.None && offset == 0 && (base == ra || base == t0) {
		d.in.Flow = insn.Return
	}
}

func jumpOrCall(link insn.Reg) insn.Flow {
	if link == insn.None {
		return insn.Jump
	}
	return insn.Call
}

// breakpoint is ebreak, through which a semihosting debugger answers in a0.
func (d *decoder) breakpoint() {
	d.in.MayStop, d.in.Trap, d.in.Debugger = true, true, true
	d.clobber(a0)
}
