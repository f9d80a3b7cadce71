package arm64

import "github.com/innards-dev/innards/internal/arch/insn"

var conditions = [16]insn.Cond{
	insn.Equal, insn.NotEqual, insn.AboveOrEqual, insn.Below, insn.Negative, insn.NotNegative, insn.Sometimes, insn.OtherTimes,
	insn.Above, insn.BelowOrEqual, insn.GreaterOrEqual, insn.Less, insn.Greater, insn.LessOrEqual, insn.Always, insn.Always,
}

func (d decoder) branchOrSystem() bool {
	opposite := insn.Cond(d.bits(24, 24))
	switch {
	case d.bits(30, 29) == 0: // b, bl
		d.jump(d.signedBits(25, 0), insn.Always)
		if d.bit(31) {
			d.Flow, d.Link = insn.Call, lr
		}
	case d.bits(31, 24) == 0x54:
		d.jump(d.signedBits(23, 5), conditions[d.bits(3, 0)])
	case d.bits(30, 25) == 0b011010: // cbz, cbnz
		d.Do(insn.Compare, insn.None, d.reg(rd), insn.None, 0, d.size()).Local = true
		d.jump(d.signedBits(23, 5), insn.Equal^opposite)
	case d.bits(30, 25) == 0b011011: // tbz, tbnz
		d.jump(d.signedBits(18, 5), insn.Sometimes^opposite)
	case d.bits(31, 25) == 0b1101011:
		return d.branchToRegister()
	case d.bits(31, 24) == 0xd4:
		return d.exception()
	case d.bits(31, 22) == 0b1101010100:
		d.system()
	default:
		return false
	}
	return true
}

func (d decoder) jump(words int64, when insn.Cond) {
	d.Flow, d.When, d.Target = insn.Jump, when, d.address+uint64(4*words)
}

func (d decoder) branchToRegister() bool {
	plain, zeroKey := d.matches(0x11ffc1f, 0x1f0000), d.matches(0x11ff81f, 0x1f081f)
	keyed := d.matches(0x1dff800, 0x11f0800)
	via := d.reg(rn)
	switch d.bits(23, 21) {
	case 0b000:
		d.Flow = insn.Jump
	case 0b001:
		d.Flow, d.Link = insn.Call, lr
	case 0b010:
		if zeroKey && via == insn.None { // retaa, retab
			via, plain = lr, true
		}
		d.Flow, zeroKey = insn.Return, false
	case 0b100: // eret, eretaa, eretab
		d.Flow = insn.Leave
		return via == insn.None && (plain || zeroKey)
	default:
		return false
	}
	if via == insn.None { // which as Via would mean a direct branch
		via = d.add(insn.T0, insn.None, 0, 8).Dst
	}
	d.Via = via
	return plain || zeroKey || keyed
}

func (d decoder) exception() bool {
	const svc, hvc, smc, brk, hlt = 0x000001, 0x000002, 0x000003, 0x200000, 0x400000
	last := x0 + 1
	switch d.word & 0xe0001f {
	case brk:
		const clangTrap, gccTrap = 1, 1000
		d.Flow, d.Abort = insn.Stop, d.bits(20, 5) == clangTrap || d.bits(20, 5) == gccTrap
		return true
	case svc:
	case hlt: // which makes semihosting calls
		d.Debugger = true
	case hvc, smc:
		last = x0 + 17
	default:
		return false
	}
	d.Trap = true
	for r := x0; r <= last; r++ {
		d.clobber(r)
	}
	d.clobberFlags()
	return true
}

// system covers hints, barriers, cache maintenance and system registers.
func (d decoder) system() {
	const nop, chkfeat = 0xd503201f, 0xd503251f
	d.use(rd)
	switch {
	case d.bit(21): // mrs, sysl
		d.clobber(d.reg(rd))
		if d.matches(0xffffffc0, 0xd53b2400) { // random numbers
			d.clobberFlags()
		}
	case d.word == nop:
		d.Padding = true
	case d.word == chkfeat:
		d.clobber(x0 + 16)
	case d.matches(0xfffff0ff, 0xd50040bf), d.matches(0xffffffe0, 0xd5184200): // msr spsel
		d.Do(insn.SwitchStack, insn.None, d.reg(rd), insn.None, 0, 0)
	case d.matches(0xfffff09f, 0xd500401f) && d.bits(6, 5) < 3, d.matches(0xffffffe0, 0xd51b4200): // cfinv, xaflag, axflag, msr nzcv
		d.clobberFlags()
	case d.matches(0xffffff00, 0xd50b7400): // dc zva and its like
		d.Do(insn.Store, insn.None, d.reg(rd), insn.None, 0, 0)
	}
}
