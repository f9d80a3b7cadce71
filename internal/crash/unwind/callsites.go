package unwind

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/target"
)

// CallSites is what debug information adds to the search for tail calls.
type CallSites interface {
	// Callee returns where a frame's indirect call went, or 0.
	Callee(*target.Frame) uint64
	// TailCallEnds returns the addresses that follow each tail call of the function at an entry, if all are known.
	TailCallEnds(entry uint64) (ends []uint64, isWhole bool)
}

// Stack is the frames of a thread, innermost first, with no more of their registers than AddTailCalls needs.
type Stack struct {
	Frames []Position
	// indirect has those of the frames at calls through pointers, by depth.
	indirect map[int]*target.Registers
}

// mostIndirect limits the registers that are kept of a stack, which may have a million frames.
const mostIndirect = 1024

// Push adds the next frame to a stack.
func (u *Unwinder) Push(s *Stack, f *Frame) {
	s.Frames = append(s.Frames, f.Position)
	if len(s.Frames) > mostIndirect || f.Interrupted || f.Evidence >= Scanned {
		return
	}
	isIndirect, isKnown := u.isIndirect[f.PC]
	if !isKnown {
		call, followsCall := u.callBefore(f.PC)
		isIndirect = followsCall && call.Via != insn.None
		u.isIndirect[f.PC] = isIndirect
	}
	if isIndirect && s.indirect == nil {
		s.indirect = map[int]*target.Registers{}
	}
	if isIndirect {
		s.indirect[len(s.Frames)-1] = new(f.Registers)
	}
}

// indirectCallee returns where the frame at a depth called, if only its call site says, or unknownTarget.
func (t *tailCalls) indirectCallee(s Stack, depth int) uint64 {
	f, registers := s.Frames[depth], s.indirect[depth]
	if registers == nil || t.CallSites == nil {
		return unknownTarget
	}
	state := target.Frame{Address: f.Address(), PC: f.PC, Registers: *registers, Code: t.Unwinder}
	entry := t.CallSites.Callee(&state)
	// The registers are checked only if they tell of more than the next frame does.
	if entry != unknownTarget && depth > 0 && !slices.Contains(entriesFor(t.process, s.Frames[depth-1].Address()), entry) {
		state.Registers.Keep(^t.takenBeneath(s.Frames[:depth]))
		entry = t.CallSites.Callee(&state)
	}
	if entry == unknownTarget {
		return unknownTarget
	}
	if entry, isBound := t.pastStub(entry); isBound {
		return entry
	}
	return unknownTarget
}

// settleExits replaces the exits that a walk could not follow with those that the function's call sites list. A jump through
// a table that was not understood is then no exit, and one after an instruction that could not be decoded is found.
func (t *tailCalls) settleExits(entry uint64, exits []exit) []exit {
	if t.CallSites == nil || !slices.ContainsFunc(exits, func(e exit) bool { return e.target == unknownTarget }) {
		return exits
	}
	ends, isWhole := t.CallSites.TailCallEnds(entry)
	if !isWhole {
		return exits
	}
	exits = slices.DeleteFunc(exits, func(e exit) bool { return e.target == unknownTarget && !slices.Contains(ends, e.after) })
	for _, end := range ends {
		if !slices.ContainsFunc(exits, func(e exit) bool { return e.after == end }) && !t.unbound[end] {
			exits = append(exits, exit{end - 1, end, unknownTarget})
		}
	}
	return exits
}
