package amd64

import "github.com/innards-dev/innards/internal/arch/insn"

// conditions is indexed by the low bits of the opcode.
var conditions = [16]insn.Cond{
	insn.Sometimes, insn.OtherTimes, insn.Below, insn.AboveOrEqual, insn.Equal, insn.NotEqual, insn.BelowOrEqual, insn.Above,
	insn.Negative, insn.NotNegative, insn.Sometimes, insn.OtherTimes, insn.Less, insn.GreaterOrEqual, insn.LessOrEqual, insn.Greater,
}

// flow translates the actions that transfer control.
func (d *decoder) flow() bool {
	in := d.in
	switch action := d.form & actionMask; action {
	case trap, breakpoint:
		in.Flow, in.Padding, in.Abort = insn.Stop, action == breakpoint, action == trap
		return true
	case farReturn:
		in.Flow = insn.Leave
		return true
	case farJump:
		d.overwriteOperands()
		d.clobber(insn.T0)
		in.Flow, in.Via = insn.Jump, insn.T0
	case ret:
		in.Do(insn.Load, insn.T0, rsp, insn.None, 0, d.word)
		d.add(rsp, rsp, int64(d.word)+d.imm&0xffff, 8)
		in.Flow, in.Via = insn.Return, insn.T0
	case call:
		d.transfer(insn.Call, insn.Always)
	case jump:
		d.transfer(insn.Jump, insn.Always)
	case jumpIf:
		d.transfer(insn.Jump, conditions[d.opcode&15])
	case loop:
		d.transfer(insn.Jump, d.loopCondition())
	case transaction:
		d.transfer(insn.Jump, insn.Sometimes)
	}
	return d.size != 2 // processors disagree on 16-bit branches
}

func (d *decoder) transfer(flow insn.Flow, when insn.Cond) {
	d.in.Flow, d.in.When = flow, when
	if d.form.has(immediateMask) {
		d.in.Target = d.next + uint64(d.imm)
	} else {
		d.in.Via = d.readRM(d.word)
	}
}

func (d *decoder) loopCondition() insn.Cond {
	const plainLoop, jrcxz = 0xe2, 0xe3
	size := uint8(8)
	if d.address32 {
		size = 4
	}
	when := insn.Equal
	if d.opcode != jrcxz {
		d.add(rcx, rcx, -1, size)
		when = insn.NotEqual
	}
	if d.opcode < plainLoop {
		return insn.Sometimes
	}
	d.in.Do(insn.Compare, insn.None, rcx, insn.None, 0, size).Local = true
	return when
}
