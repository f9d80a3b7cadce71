package unwind

import (
	"fmt"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// stepByWalk finds the caller from the instructions between a function's entry and the frame's place in it.
func (u *Unwinder) stepByWalk(here *Frame) (Frame, bool) {
	for _, entry := range entriesFor(u.process, here.Address()) {
		path := u.walker.pathTo(here.Address(), entry)
		caller, ok := u.applyLayout(here, path.layout)
		// An address that is not even code is passed on, to be reported as overwritten.
		if ok && (u.mayBeReturnAddress(caller.PC) || !u.isReturnTarget(caller.PC)) {
			return caller, true
		}
	}
	return Frame{}, false
}

// stepFromBadJump is for a thread that went where there is no code. If a call took it
// there, nothing has yet touched the return address. If a return did, that is lost.
func (u *Unwinder) stepFromBadJump(here *Frame) (Frame, error) {
	if caller, ok := u.applyLayout(here, layoutOnEntry(u.machine)); ok && u.mayBeReturnAddress(caller.PC) {
		return caller, nil
	}
	return Frame{}, fmt.Errorf("bad return address or jump to %#x (the stack may have been overwritten)", here.PC)
}

// layoutOnEntry returns the layout at the first instruction of any function.
func layoutOnEntry(m *insn.Machine) *frame.Layout {
	returnAddress := frame.Copy{In: m.Link, Offset: -m.Pushed()}
	layout := &frame.Layout{
		Bases:  []frame.Base{{Register: m.SP, Offset: m.Pushed()}},
		Copies: []frame.Copy{returnAddress},
	}
	for r := range insn.T0 {
		if m.Preserved.Has(r) && r != m.SP {
			layout.Copies = append(layout.Copies, frame.Copy{Of: r, In: r})
		}
	}
	return layout
}

// applyLayout fails if there is no layout, or the frame lacks the registers that lead to the CFA and the return address.
func (u *Unwinder) applyLayout(here *Frame, layout *frame.Layout) (caller Frame, ok bool) {
	if layout == nil {
		return Frame{}, false
	}
	for _, base := range layout.Bases {
		if value, isKnown := here.Registers.Get(base.Register.DWARF()); isKnown {
			return u.restore(here, layout, value+uint64(base.Offset))
		}
	}
	return Frame{}, false
}

// restore reads what it can of the caller's registers, and reports whether the return address was among them.
func (u *Unwinder) restore(here *Frame, layout *frame.Layout, cfa uint64) (caller Frame, hasPC bool) {
	caller.Evidence = Walked
	caller.Registers.Set(u.linux.SP, cfa)
	for _, c := range layout.Copies {
		value, err := u.readCopy(here, c, cfa)
		if err != nil {
			continue
		}
		if c.Of == insn.None {
			caller.PC, hasPC = u.process.StripSignature(value), true
		} else {
			caller.Registers.Set(c.Of.DWARF(), value)
		}
	}
	return caller, hasPC
}

func (u *Unwinder) readCopy(here *Frame, c frame.Copy, cfa uint64) (uint64, error) {
	if c.In == insn.None {
		return u.readWord(cfa + uint64(c.Offset))
	}
	return here.register(c.In.DWARF())
}
