package unwind

// Xtensa's register windows need no description. Once they are spilled, as they are in a dump, the
// caller's a0 to a3 are the four words below the stack pointer. a0 is the return address, and a1 the stack pointer.

import (
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// stepByWindow finds the caller of a function that has a window of its own.
func (u *Unwinder) stepByWindow(here *Frame) (Frame, error) {
	const a0, spilled, sizeBits = 0, 4, 3 << 30 // the top of a return address tells how far the call turned the window
	link, hasLink := here.Registers.Get(a0)
	sp, hasSP := here.Registers.Get(u.linux.SP)
	if !hasLink || !hasSP {
		return Frame{}, errors.New("a0 or the stack pointer is not known")
	}
	var caller Frame
	var in insn.Inst
	isBadJump := here.Interrupted && !u.process.IsCode(here.PC) && here.PC&sizeBits != link&sizeBits && here.PC < 1<<30
	if isBadJump || (here.Interrupted && u.machine.OpensWindow(&in, u.walker.code.from(here.PC), here.PC)) {
		// The window has not turned yet.
		caller.Registers, caller.Evidence = here.Registers, Walked
		link, _ = here.Registers.Get(u.machine.Link.DWARF())
	} else {
		for r := range uint32(spilled) {
			if value, err := u.readWord(sp - uint64(spilled-r)*u.wordSize); err == nil {
				caller.Registers.Set(r, value)
			} else if link != 0 {
				return Frame{}, err
			}
		}
	}
	if link == 0 {
		return Frame{}, errOutermost
	}
	region := here.PC
	if isBadJump {
		region = u.process.Entry()
	}
	caller.PC = link&^sizeBits | region&sizeBits
	switch credit := u.credit(here, caller.PC); {
	case link&sizeBits == 0:
		return Frame{}, fmt.Errorf("the return address %#x is not that of a windowed call", link)
	case isInROM(u.process, caller.PC):
		caller.Evidence = Walked
	case credit >= credible:
	case u.startsStack(here):
		return Frame{}, errOutermost
	default:
		caller.Evidence = Scanned
	}
	return caller, nil
}
