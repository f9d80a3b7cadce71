package thumb

import "github.com/innards-dev/innards/internal/arch/insn"

// control decodes the wide branches, and the system instructions that lie among them.
func (d *decoder) control() {
	switch link, long := d.bit(14), d.bit(12); {
	case link && long:
		d.branch(insn.Call, d.longOffset())
	case long:
		d.branch(insn.Jump, d.longOffset())
	case link && d.bit(0):
		d.loop()
	case link: // blx
		d.branch(insn.Call, d.longOffset())
		d.in.Target &^= 3
		d.in.Foreign = true
	case d.bits(25, 23) == 0b111:
		d.system()
	default:
		d.in.When = condition(d.bits(25, 22))
		offset := d.bits(26, 26)<<20 | d.bits(11, 11)<<19 | d.bits(13, 13)<<18 | d.bits(21, 16)<<12 | d.bits(10, 0)<<1
		d.branch(insn.Jump, signExtend(offset, 21))
	}
}

func (d *decoder) longOffset() int32 {
	sign := d.bits(26, 26)
	i1, i2 := d.bits(13, 13)^sign^1, d.bits(11, 11)^sign^1
	return signExtend(sign<<24|i1<<23|i2<<22|d.bits(25, 16)<<12|d.bits(10, 0)<<1, 25)
}

// loop decodes the low-overhead loops, which count in lr.
func (d *decoder) loop() {
	distance := int32(d.bits(10, 1)<<2 | d.bits(11, 11)<<1)
	// The branch futures are left out, and so is a size together with the bit for "no tail predication".
	d.require(d.bits(26, 23) == 0 && d.bits(22, 20) <= 0b100)
	d.in.FPU = !d.bit(22)
	switch {
	case d.word == 0xf00f_e001: // lctp
	case d.is(0x0040_ffff, 0xe801): // vctp
	case d.bits(15, 0) == 0xe001: // dls
		d.move(lr, register(d.regAt(16)))
	case d.bit(13):
		d.refuse()
	case !d.isPC(16): // wls, which leaves lr alone when it skips the loop
		d.whenZero(d.regAt(16), insn.Equal)
		d.emit(insn.Select, lr, lr, register(d.regAt(16)))
		d.branch(insn.Jump, distance)
	default:
		d.loopEnd(distance)
	}
}

func (d *decoder) loopEnd(distance int32) {
	const counted, tailPredicated, endless = 0, 1, 2
	form := d.bits(22, 20)
	d.require(form <= endless)
	d.in.FPU = form == tailPredicated
	if form == counted || form == tailPredicated {
		d.clobber(lr)
		d.in.When = insn.Sometimes
	}
	d.branch(insn.Jump, -distance)
}

func (d *decoder) system() {
	switch {
	case d.is(0xffe0_f000, 0xf380_8000):
		d.writeSpecial()
	case d.is(0xffe0_f000, 0xf3e0_8000): // mrs
		d.in.Secure = d.bits(7, 0) >= nonSecureAliases
		if isCPSR := d.is(0x0010_00ff, 0); isCPSR {
			d.readStatus(d.regAt(8))
		} else {
			d.clobber(d.regAt(8))
		}
	case d.is(0xffff_ffef, 0xf3af_800d): // pacbti, pac
		d.clobber(r0 + ipNumber)
	case d.is(0xffff_ff00, 0xf3af_8000): // nop and other hints
		d.in.Padding = d.bits(7, 0) == 0
	case d.is(0xffff_fd1f, 0xf3af_8400): // cpsie and cpsid, with no change of mode
	case d.is(0xffff_f900, 0xf3af_8100):
		d.changeMode(insn.None)
	case d.is(0xffff_ff80, 0xf3bf_8f00): // clrex and the barriers
		d.require(d.bits(6, 4) == 2 || d.bit(6))
	case d.is(0xffff_ff00, 0xf3de_8f00): // subs pc, lr
		d.in.Flow = insn.Leave
	case d.is(0xffe0_f000, 0xf7e0_8000): // hvc, smc
		d.callMonitor()
	case d.is(0xfff0_f000, 0xf7f0_a000): // udf
		d.in.Flow = insn.Stop
	default:
		d.refuse()
	}
}

// breakpoint is bkpt, which even an IT block cannot skip. Semihosting answers in r0.
func (d *decoder) breakpoint() {
	d.in.Guard, d.in.MayStop, d.in.Trap, d.in.Debugger = insn.Always, true, true, true
	d.clobber(r0)
}

// callMonitor is hvc or smc, which answer in r0 to r3.
func (d *decoder) callMonitor() {
	d.in.Trap = true
	for r := r0; r <= r0+3; r++ {
		d.clobber(r)
	}
}

func (d *decoder) readStatus(dst insn.Reg) {
	d.in.Emit(insn.Op{Kind: insn.Clobber, Dst: dst, IsStatus: true})
}

// changeMode is for all that may use the stack pointer of another mode. The new mode comes from a register, or from None.
func (d *decoder) changeMode(src insn.Reg) {
	d.in.Emit(insn.Op{Kind: insn.SwitchStack, A: src, IsStatus: true})
}

// returnFromException is rfe.
func (d *decoder) returnFromException(up bool) {
	d.in.Flow = insn.Leave
	if base := d.regAt(16); d.bit(21) {
		d.emit(insn.Add, base, base, signedOffset(8, up))
	}
}

// The special registers of the M profile that matter here.
const (
	lastStatusRegister = 3
	msp                = 8
	psp                = 9
	controlRegister    = 20
	nonSecureAliases   = 0x80 // and above
)

// writeSpecial decodes msr. The A profile's cpsr has the number of the M profile's apsr.
func (d *decoder) writeSpecial() {
	src, special := d.regAt(16), d.bits(7, 0)
	if d.bit(20) { // spsr
		return
	}
	setsMode := special == 0 && d.bit(8)
	switch {
	case setsMode:
		d.changeMode(src)
	case special == msp:
		d.in.Emit(insn.Op{Kind: insn.SwitchStack, A: src})
	case special == psp || special == controlRegister:
		d.in.Emit(insn.Op{Kind: insn.SwitchThreadStack, A: src})
	}
	d.in.Secure = special >= nonSecureAliases
	d.use(16)
	d.clobberFlagsIf(special <= lastStatusRegister)
}
