package xtensa

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// The special registers that matter here. The user registers are numbered after them all.
const (
	loopStart, loopEnd, loopCount = 0, 1, 2
	shiftAmount                   = 3
	windowBase, windowStart       = 72, 73
	coprocessors                  = 224
	interrupts, enabledInterrupts = 226, 228
	status, cause                 = 230, 232
	cycles, processorID           = 234, 235

	firstUserRegister = 256
)

func (w word) special() uint32 { return w.r()<<4 | w.s() }

func holdsNumber(special uint32) bool {
	return slices.Contains([]uint32{
		loopCount, shiftAmount, windowBase, windowStart, coprocessors, interrupts, enabledInterrupts, status, cause, cycles, processorID,
	}, special)
}

func (d *decoder) readSpecial(dst insn.Reg, special uint32) {
	if d.isForMoves && !holdsNumber(special) {
		d.in.Do(insn.Fetch, dst, insn.None, insn.None, 1+int64(special), 0)
	} else {
		d.clobber(dst)
	}
}

func (d *decoder) writeSpecial(src insn.Reg, special uint32) {
	d.require(special != loopStart && special != loopEnd) // control could then leave any instruction
	d.use(src)
	switch {
	case special == windowBase:
		d.loseWindow()
	case d.isForMoves && !holdsNumber(special):
		d.in.Do(insn.Deposit, insn.None, src, insn.None, 1+int64(special), 0)
	}
}

// translationBuffer decodes the instructions that read, probe, write and invalidate an entry of a TLB.
func (d *decoder) translationBuffer() {
	switch d.r() & 7 {
	case 3, 5, 7:
		d.count(d.at(), d.as())
	case 4:
		d.require(d.t() == 0)
		d.use(d.as())
	case 6:
		d.use(d.as(), d.at())
	default:
		d.refuse()
	}
}
