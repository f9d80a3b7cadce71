package xtensa

import "github.com/innards-dev/innards/internal/arch/insn"

// onRegisters decodes the instructions whose op0 is 0.
func (d *decoder) onRegisters() {
	switch d.op1() {
	case 0:
		d.arithmetic()
	case 1:
		d.shift()
	case 2:
		d.product()
	case 3:
		d.selection()
	case 4, 5: // extui
		from := d.at()
		if amount := d.op1()&1<<4 | d.s(); amount != 0 {
			d.shiftRight(d.ar(), from, amount, false)
			from = d.ar()
		}
		d.in.Do(insn.And, d.ar(), from, insn.None, 2<<d.op2()-1, 0)
	case 8:
		d.floatIndexed()
	case 9:
		d.windowTransfer()
	case 10:
		d.floatArithmetic()
	case 11:
		d.floatCondition()
	default:
		d.refuse()
	}
}

func (d *decoder) arithmetic() {
	ar, as, at := d.ar(), d.as(), d.at()
	switch op2 := d.op2(); op2 {
	case 0:
		d.control()
	case 1:
		d.set(insn.And, ar, as, at)
	case 2:
		if as == at { // the wide form of mov
			d.move(ar, as)
			d.in.Padding = ar == as
		} else {
			d.set(insn.Or, ar, as, at)
		}
	case 3:
		d.mix(ar, as, at)
	case 4:
		d.shiftAmount()
	case 5:
		d.translationBuffer()
	case 6:
		d.require(d.s() < 2)
		if d.s() == 0 {
			d.set(insn.Sub, ar, insn.None, at)
		} else {
			d.mix(ar, at, insn.None) // abs
		}
	case 8:
		d.set(insn.Add, ar, as, at)
	case 9, 10, 11:
		d.set(insn.Add, ar, at, as).Shift = uint8(op2 & 3)
	case 12:
		d.set(insn.Sub, ar, as, at)
	case 13, 14, 15:
		d.set(insn.Add, insn.T0, insn.None, as).Shift = uint8(op2 & 3)
		d.set(insn.Sub, ar, insn.T0, at)
	default:
		d.refuse()
	}
}

// shiftAmount decodes the group of the instructions that set SAR.
func (d *decoder) shiftAmount() {
	switch d.r() {
	case 0, 1, 2, 3:
		d.require(d.t() == 0)
		d.use(d.as())
	case 4:
		d.require(d.t() < 2)
	case 6: // rer
		d.count(d.at(), d.as())
	case 7: // wer
		d.use(d.as(), d.at())
	case 8: // rotw
		d.require(d.s() == 0)
		d.loseWindow()
	case 14, 15: // nsa, nsau
		d.count(d.at(), d.as())
	default:
		d.refuse()
	}
}

func (d *decoder) shiftRight(dst, src insn.Reg, amount uint32, isSigned bool) {
	d.in.Do(insn.ShiftRight, dst, src, insn.None, int64(amount), 0).Signed = isSigned
}

func (d *decoder) shift() {
	ar, as, at, high := d.ar(), d.as(), d.at(), d.op2()&1<<4
	switch d.op2() {
	case 0, 1:
		d.require(high|d.t() != 0)
		d.set(insn.Add, ar, insn.None, as).Shift = uint8(32 - (high | d.t()))
	case 2, 3:
		d.shiftRight(ar, at, high|d.s(), true)
	case 4:
		d.shiftRight(ar, at, d.s(), false)
	case 6: // xsr
		d.move(insn.T0, at)
		d.readSpecial(at, d.special())
		d.writeSpecial(insn.T0, d.special())
	case 8, 12, 13: // src, mul16u, mul16s
		d.mix(ar, as, at)
	case 9, 11: // srl, sra
		d.require(d.s() == 0)
		d.mix(ar, at, insn.None)
	case 10: // sll
		d.require(d.t() == 0)
		d.mix(ar, as, insn.None)
	default:
		d.refuse()
	}
}

func (d *decoder) product() {
	switch d.op2() {
	case 0, 1, 2, 3, 4: // on booleans
	case 6, 7: // saltu, salt
		d.count(d.ar(), d.as(), d.at())
		d.in.Do(insn.And, d.ar(), d.ar(), insn.None, 1, 0)
	case 8:
		d.set(insn.Mul, d.ar(), d.as(), d.at())
	case 10, 11, 12, 13, 14, 15:
		d.mix(d.ar(), d.as(), d.at())
	default:
		d.refuse()
	}
}

func (d *decoder) selection() {
	ar, as, at := d.ar(), d.as(), d.at()
	switch d.op2() {
	case 0:
		d.readSpecial(at, d.special())
	case 1:
		d.writeSpecial(at, d.special())
	case 2: // sext
		if width := d.t() + 8; width%8 == 0 {
			d.in.Do(insn.Add, ar, as, insn.None, 0, uint8(width/8)).Signed = true
		} else {
			d.mix(ar, as, insn.None)
		}
	case 3: // clamps
		d.mix(ar, as, insn.None)
	case 4, 5, 6, 7: // min, max, minu, maxu
		d.set(insn.Compare, insn.None, as, at).Size = 4
		d.set(insn.Select, ar, as, at).When = [...]insn.Cond{insn.Less, insn.Greater, insn.Below, insn.Above}[d.op2()&3]
	case 8, 9, 10, 11:
		d.set(insn.Compare, insn.None, at, insn.None).Size = 4
		d.set(insn.Select, ar, as, ar).When = signedCondition(d.op2() & 3)
	case 12, 13: // on a boolean
		d.set(insn.Select, ar, as, ar)
	case 14:
		d.readSpecial(ar, firstUserRegister+(d.s()<<4|d.t()))
	default:
		d.writeSpecial(at, firstUserRegister+d.special())
	}
}
