package xtensa

import "github.com/innards-dev/innards/internal/arch/insn"

// relative returns the target of a branch, whose offset counts from 4 bytes after its start.
func (d *decoder) relative(offset int64) uint64 { return uint64(uint32(int64(d.address) + 4 + offset)) }

func (d *decoder) jump(when insn.Cond, offset int64) {
	d.in.Flow, d.in.When, d.in.Target = insn.Jump, when, d.relative(offset)
}

// branch compares as with a register plus a constant.
func (d *decoder) branch(when insn.Cond, b insn.Reg, n, offset int64) {
	d.in.Do(insn.Compare, insn.None, d.as(), b, n, 4).Local = true
	d.jump(when, offset)
}

func signedCondition(field uint32) insn.Cond {
	return [...]insn.Cond{insn.Equal, insn.NotEqual, insn.Less, insn.GreaterOrEqual}[field]
}

// branchOnConstant decodes the instructions whose op0 is 6.
func (d *decoder) branchOnConstant() {
	signed := signedCondition(d.m())
	n := [...]int64{-1, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64, 128, 256}[d.r()]
	switch {
	case d.n() == 0:
		d.jump(insn.Always, d.signedFrom(6))
	case d.n() == 1:
		d.branch(signed, insn.None, 0, d.signedFrom(12))
	case d.n() == 2:
		d.branch(signed, insn.None, n, d.signedFrom(16))
	case d.m() == 0:
		d.enter()
	case d.m() == 1 && d.r() < 2: // on a boolean
		d.jump(insn.Sometimes, d.signedFrom(16))
	case d.m() == 1:
		d.loop()
	default:
		if d.r() < 2 {
			n = 32768 << d.r()
		}
		d.branch(insn.Below+insn.Cond(d.m()&1), insn.None, n, d.signedFrom(16))
	}
}

func (d *decoder) loop() {
	switch d.r() {
	case 8:
		d.use(d.as())
		d.in.Target = d.relative(d.imm8())
	case 9:
		d.branch(insn.Equal, insn.None, 0, d.imm8())
	case 10:
		d.branch(insn.LessOrEqual, insn.None, 0, d.imm8())
	default:
		d.refuse()
	}
	d.in.StartsLoop = true
}

// branchOnRegisters decodes the instructions whose op0 is 7. The top bit of r turns the condition round.
func (d *decoder) branchOnRegisters() {
	if test := d.r() & 7; test >= 1 && test <= 3 {
		when := [...]insn.Cond{1: insn.Equal, insn.Less, insn.Below}[test]
		d.branch(when+insn.Cond(d.r()>>3), d.at(), 0, d.signedFrom(16))
		return
	}
	d.use(d.as())
	if d.r()&7 < 6 { // bbci and bbsi have a constant there
		d.use(d.at())
	}
	d.jump(insn.Sometimes, d.signedFrom(16))
}

// control decodes the instructions whose op0, op1 and op2 are all 0.
func (d *decoder) control() {
	switch t, s := d.t(), d.s(); d.r() {
	case 0:
		d.transfer()
	case 1:
		d.moveStackPointer()
	case 2: // barriers, and nop
		d.require(s == 0 && (t <= 3 || t == 8 || t == 12 || t == 13 || t == 15))
		d.in.Padding = t == 15
	case 3: // returns from exceptions
		d.require(t == 1 || (t == 0 && s <= 5 && s != 3))
		d.in.Flow = insn.Leave
	case 4:
		d.breakpoint()
	case 5: // syscall, simcall
		d.require(s < 2)
		d.in.Trap, d.in.Debugger = true, s == 1
		d.clobber(a2)
	case 6: // rsil
		d.clobber(d.at())
	case 7: // waiti
		d.require(t == 0)
	default: // any4 and its like
		d.require(d.r() <= 11)
	}
}

func (d *decoder) transfer() {
	switch t := d.t(); {
	case d.word == 0:
		d.illegal()
	case t == 8:
		d.in.Flow, d.in.Via = insn.Return, a0
	case t == 9:
		d.leaveWindow()
	case t == 10:
		d.in.Flow, d.in.Via = insn.Jump, d.as()
	case t >= 12:
		d.call(d.as())
	default:
		d.refuse()
	}
}

func (d *decoder) narrowControl() {
	d.require(d.s() == 0 || d.t() == 2)
	switch d.t() {
	case 0:
		d.in.Flow, d.in.Via = insn.Return, a0
	case 1:
		d.leaveWindow()
	case 2:
		d.breakpoint()
	case 3:
		d.in.Padding = true
	case 6:
		d.illegal()
	default:
		d.refuse()
	}
}

func (d *decoder) illegal() { d.in.Flow, d.in.Abort, d.in.Padding = insn.Stop, true, d.word == 0 }

// breakpoint is also gcc's __builtin_trap.
func (d *decoder) breakpoint() { d.in.MayStop, d.in.Trap, d.in.Debugger = true, true, true }
