package unwind

// A wrong stack pointer mostly gives itself away, as the word that is read for the return address follows no call.
// Nothing is read to get past a trap, or a function that keeps its return address in a register. So there the code
// has to show that no other routine has moved the stack pointer, as these do:
//
//	entry:  csrrw sp, mscratch, sp          handler: call enter       enter: la  sp, handlers_stack
//	        j     handler                            call report             ret

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// walkOf returns what the function at an entry does, and its code.
func (u *Unwinder) walkOf(entry uint64) (*frame.Function, frame.Result) {
	part, ok := u.walker.code.Part(entry)
	if !ok {
		return nil, frame.Result{}
	}
	f := &frame.Function{Entry: entry, Parts: []frame.Part{part}}
	return f, u.walker.frames.Walk(f)
}

// movesStack reports whether a routine can return to its own caller with another stack pointer. A kernel's switch
// does not: it loads a return address too.
func (u *Unwinder) movesStack(entry uint64) bool {
	if s, _ := functionAt(u.process, entry); frame.IsHelper(s.Name) { // which a walk of its caller follows
		return false
	}
	f, result := u.walkOf(entry)
	if !result.Has(frame.StackSwitch) && !result.Has(frame.Unbalanced) {
		return false
	}
	for at, in := range u.instructionsOf(f.Parts[0]) {
		if in.Flow != insn.Return {
			continue
		}
		layout, _ := u.walker.frames.LayoutAt(f, at)
		if layout != nil && slices.Contains(layout.Copies, frame.Copy{In: u.machine.Link}) && !slices.Contains(layout.Bases, frame.Base{Register: u.machine.SP}) {
			return true
		}
	}
	return false
}

// followsMove reports whether a frame comes after a call of such a routine.
func (u *Unwinder) followsMove(here *Frame) bool {
	return slices.ContainsFunc(u.startsFor(here.Address()), func(entry uint64) bool {
		_, result := u.walkOf(entry)
		return slices.ContainsFunc(result.Calls, func(c frame.Call) bool {
			isPending := !here.Interrupted && here.PC-c.At <= 4
			return !c.Tail && c.At < here.PC && !isPending && u.movesStack(c.Target)
		})
	})
}

// isEnteredPlainly reports whether a trap came to a handler's function with the stack pointer as it was, unless mtvec is not known.
func (t *traps) isEnteredPlainly(here, from *Frame, vector uint16) bool {
	entry, isKnown := t.trapEntry(vector)
	if !isKnown {
		return true
	}
	way := t.walker.pathTo(here.Address(), entry)
	if entered, _ := t.applyLayout(here, way.layout); way.layout == nil || t.leastSP(&entered) != t.leastSP(from) {
		return false
	}
	return !slices.ContainsFunc(way.through, func(jumper uint64) bool {
		_, result := t.walkOf(jumper)
		return leavesStackMoved(&result)
	})
}

// leavesStackMoved reports whether a function may go on to another with a stack pointer that is not the one it came with.
func leavesStackMoved(result *frame.Result) bool {
	hasFrame := slices.ContainsFunc(result.Calls, func(c frame.Call) bool { return c.Tail && c.Depth != 0 })
	return hasFrame || result.Has(frame.StackSwitch) || result.Has(frame.Unbalanced)
}

// isBorneOut reports whether a frame's stack pointer leads to a return address in memory that fits, or to the end of a stack.
func (t *traps) isBorneOut(f Frame) bool {
	const mostInRegisters = 2
	for range mostInRegisters {
		if t.startsTask(f.Address()) || t.startsStack(&f) {
			return true
		}
		link, hasLink := f.Registers.Get(t.machine.Link.DWARF())
		caller, err := t.findCaller(&f, t.identify(&f))
		if err != nil || t.credit(&f, caller.PC) < credible {
			return !t.isCalled(f.Address()) && t.support(f) > 0
		}
		if !hasLink || link != caller.PC {
			return true
		}
		caller.Registers.Keep(t.machine.Preserved)
		f = caller
	}
	return false
}
