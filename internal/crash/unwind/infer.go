package unwind

import (
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// mostTailCalls limits the functions that are walked to get from one entry to an address.
const mostTailCalls = 16

// route is a question for the walker: how does a call to entry come to be at an address?
type route struct{ entry, address uint64 }

// reach is the answer.
type reach struct {
	layout *frame.Layout // nil if no known path leads there
	// escapes says that some path could not be followed, and so might lead there.
	escapes bool
}

// infer finds the caller of a frame that has no call frame information.
func (u *Unwinder) infer(here *state) (state, error) {
	if !here.Interrupted && u.isOutermost(here.Frame) {
		return state{}, errOutermost
	}
	for _, entry := range u.program.entriesFor(here.Address()) {
		caller, ok := u.applyLayout(here, u.reach(entry, here.Address()).layout)
		// An address that is not even code is passed on, to be reported as overwritten.
		if ok && (u.mayBeReturnAddress(caller.PC) || !u.isReturnTarget(caller.PC)) {
			return caller, nil
		}
	}
	return u.scan(here)
}

// isOutermost knows the code that a process or a musl thread starts in, which may have neither size nor name.
func (u *Unwinder) isOutermost(f Frame) bool {
	const longestStart = 64
	if start := u.machine.threadStart; u.hasCodeAt(f.PC-uint64(len(start)), start) {
		return true
	}
	s, named := u.program.symbolAt(f.Address())
	return s.Name == "_start" || s.Name == "__clone" || (!named && f.Address()-u.target.Entry() < longestStart)
}

// reach walks from an entry, and on through its tail calls, which leave the CFA as it is.
func (u *Unwinder) reach(entry, address uint64) reach {
	r, isKnown := u.reaches[route{entry, address}]
	if isKnown {
		return r
	}
	entries := []uint64{entry}
	for i := 0; i < len(entries) && r.layout == nil; i++ {
		part, ok := u.program.Part(entries[i])
		if !ok || i >= mostTailCalls {
			r.escapes = true
			continue
		}
		var result frame.Result
		r.layout, result = u.walker.LayoutAt(&frame.Function{Entry: entries[i], Parts: []frame.Part{part}}, address)
		r.escapes = r.escapes || result.Has(frame.Undecodable) || slices.ContainsFunc(result.Sites, func(s frame.Site) bool { return s.Tail })
		for _, call := range result.Calls {
			if call.Tail && !slices.Contains(entries, call.Target) {
				entries = append(entries, call.Target)
			}
		}
	}
	u.reaches[route{entry, address}] = r
	return r
}

func (u *Unwinder) applyLayout(here *state, layout *frame.Layout) (caller state, ok bool) {
	if layout == nil {
		return caller, false
	}
	i := slices.IndexFunc(layout.Bases, func(b frame.Base) bool { return here.known&(1<<dwarfNumber(b.Register)) != 0 })
	if i < 0 {
		return caller, false
	}
	return u.restore(here, layout, here.values[dwarfNumber(layout.Bases[i].Register)]+uint64(layout.Bases[i].Offset))
}

// restore reports whether the return address was among what it could read.
func (u *Unwinder) restore(here *state, layout *frame.Layout, cfa uint64) (caller state, ok bool) {
	caller.Evidence = Walked
	caller.set(u.machine.sp, cfa)
	for _, c := range layout.Copies {
		value, err := here.get(dwarfNumber(c.In))
		if c.In == insn.None {
			value, err = u.target.ReadWord(cfa + uint64(c.Offset))
		}
		switch {
		case err != nil:
		case c.Of == insn.None:
			caller.PC, ok = u.target.StripSignature(value), true
		default:
			caller.set(dwarfNumber(c.Of), value)
		}
	}
	return caller, ok
}

// leaveBadJump is for a thread that went where there is no code. If a call took it
// there, nothing has yet touched the return address. If a return did, that is lost.
func (u *Unwinder) leaveBadJump(here *state) (state, error) {
	entry := frame.Layout{Bases: []frame.Base{{Register: u.machine.SP}}, Copies: []frame.Copy{{In: u.machine.Link}}}
	if u.machine.Link == insn.None {
		entry.Bases[0].Offset, entry.Copies[0].Offset = wordSize, -wordSize
	}
	for r := range insn.T0 {
		if u.machine.Preserved.Has(r) && r != u.machine.SP {
			entry.Copies = append(entry.Copies, frame.Copy{Of: r, In: r})
		}
	}
	if caller, ok := u.applyLayout(here, &entry); ok && u.mayBeReturnAddress(caller.PC) {
		return caller, nil
	}
	return state{}, fmt.Errorf("bad return address or jump to %#x (the stack may have been overwritten)", here.PC)
}
