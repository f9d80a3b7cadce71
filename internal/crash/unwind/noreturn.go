package unwind

// A function that never returns need not keep its return address, and clang's do not. In a handler it may be the one that the
// exception entered, or have callers. Each direct call of it is then tried on the stack that it was entered with:
//
//	hook:     bl halt              lr is lost, but the stack pointer is known
//	choose:   push {r4, lr}
//	          bl hook              if it was this call, the word at sp+4 follows a call of choose
//	check:    push {r4-r6, lr}
//	          bl hook              and if this, the word at sp+12 follows one of check

import (
	"errors"
	"slices"
)

// stepWithoutReturn is for such a function in a Cortex-M's handler. It takes the registers that its caller had.
func (t *traps) stepWithoutReturn(here, from *Frame) (Frame, error) {
	if t.isEntered(here) {
		return t.guessException(from)
	}
	if callers := t.fittingCallers(here, from, 0); len(callers) == 1 {
		return callers[0], nil
	}
	f, err := t.guessException(from)
	f.FollowsGap = true
	return f, err
}

// isEntered reports whether the vector of the exception in progress leads to a frame without a call.
func (t *traps) isEntered(f *Frame) bool {
	return slices.ContainsFunc(t.handlersOf(uint16(t.status&vectorBits)), func(entry uint64) bool {
		return t.walker.pathTo(f.Address(), entry).layout != nil
	})
}

// fittingCallers returns the calls of a frame's function that the stack bears out. It stops at two.
func (t *traps) fittingCallers(here, from *Frame, depth int) (callers []Frame) {
	const deepest = 3 // functions in a row that have not kept their return address
	for _, pc := range t.callsOf(here.Address()) {
		f := Frame{Position: Position{PC: pc, Evidence: Scanned}, Registers: from.Registers}
		f.Registers.Keep(t.machine.Preserved)
		fits := false
		switch next, err := t.findCaller(&f, t.identify(&f)); {
		case errors.Is(err, errNoReturnAddress):
			fits = t.isEntered(&f) || (depth < deepest && t.fittingCallers(&f, &next, depth+1) != nil)
		case err != nil:
		case t.isExceptionReturn(next.PC):
			fits = t.isEntered(&f)
		default:
			fits = t.credit(&f, next.PC) >= credible
		}
		if fits {
			callers = append(callers, f)
		}
		if len(callers) > 1 {
			break
		}
	}
	return callers
}
