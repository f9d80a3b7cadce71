package xtensa

import "github.com/innards-dev/innards/internal/arch/insn"

// lane returns the one word of a floating-point register. Compilers also keep integers there.
func lane(number uint32) insn.Reg { return insn.Lane(int(number), 0) }

// floatTransfer loads or stores a float at as + index + offset. The updating forms add the last two to as.
// An ESP32 does that after the access and older cores before it, so the access may be at either place.
func (d *decoder) floatTransfer(form, number uint32, index insn.Reg, offset int64) {
	const updates, stores = 1, 2
	at := insn.Op{Kind: insn.Load, A: d.as(), B: index, Imm: offset, Size: 4}
	if form&stores != 0 {
		at.Kind = insn.Store
	}
	if form&updates != 0 {
		d.in.Do(insn.Add, insn.T0, at.A, at.B, at.Imm, 0)
		d.set(insn.Select, insn.T1, d.as(), insn.T0)
		at.A, at.B, at.Imm = insn.T1, insn.None, 0
	}
	if d.isForMoves {
		at.Dst = lane(number)
	}
	d.in.Emit(at)
	if form&updates != 0 {
		d.move(d.as(), insn.T0)
	}
}

func (d *decoder) floatWithOffset() {
	d.require(d.r()&3 == 0)
	d.floatTransfer(d.r()>>3|d.r()>>1&2, d.t(), insn.None, 4*d.imm8())
}

func (d *decoder) floatIndexed() {
	d.require(d.op2()&^5 == 0)
	d.floatTransfer(d.op2()&1|d.op2()>>1&2, d.r(), d.at(), 0)
}

// setFloat gives the destination a new value, which only Moves shows.
func (d *decoder) setFloat(kind insn.Kind, a, b insn.Reg) {
	if d.isForMoves {
		d.set(kind, lane(d.r()), a, b)
	}
}

func (d *decoder) floatArithmetic() {
	const mov, rfr, wfr = 0, 4, 5
	switch op2, t := d.op2(), d.t(); {
	case op2 == 3, op2 == 15 && t == 2:
		d.refuse()
	case op2 >= 8 && op2 <= 11, op2 == 14: // to an integer
		d.clobber(d.ar())
	case op2 == 12, op2 == 13: // from one
		d.use(d.as())
		d.setFloat(insn.Clobber, insn.None, insn.None)
	case op2 == 15 && t == mov:
		d.setFloat(insn.Add, lane(d.s()), insn.None)
	case op2 == 15 && t == rfr && d.isForMoves:
		d.move(d.ar(), lane(d.s()))
	case op2 == 15 && t == rfr:
		d.clobber(d.ar())
	case op2 == 15 && t == wfr:
		d.use(d.as())
		d.setFloat(insn.Add, d.as(), insn.None)
	default:
		d.setFloat(insn.Clobber, insn.None, insn.None)
	}
}

// floatCondition is the comparisons, which set a boolean, and the conditional moves.
func (d *decoder) floatCondition() {
	op2 := d.op2()
	d.require(op2 >= 1 && op2 <= 13)
	if op2 >= 8 && op2 <= 11 {
		d.use(d.at())
	}
	if op2 >= 8 {
		d.setFloat(insn.Select, lane(d.s()), lane(d.r()))
	}
}
