package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// snapshot is a state that may not have been taken yet.
type snapshot struct {
	state
	isSet bool
}

// pause notes a place where control leaves the function and may come back elsewhere in it: a call may throw, or
// end in a goto from a nested function, and a handler may resume after a trap. The deepest such place is kept.
func (w *Walker) pause(s *state) {
	if !w.atPause.isSet || s.regs[w.SP].offset() < w.atPause.regs[w.SP].offset() {
		w.atPause.copyFrom(s)
		w.atPause.isSet = true
	}
}

// jumpSomewhere notes a jump that may go to a label, or to code that no other path leads to.
func (w *Walker) jumpSomewhere(s *state) {
	w.result.Doubtful, w.result.Swept = true, true
	w.result.Returns = w.result.Returns || w.inst.Flow == insn.Return
	for _, from := range w.lostJumps {
		if from.regs[w.SP] == s.regs[w.SP] && from.inlined == s.inlined {
			w.lostJumpsChanged = w.merge(from, s, 1) || w.lostJumpsChanged
			return
		}
	}
	grow(&w.lostJumps).copyFrom(s)
	w.lostJumpsChanged = true
}

// jumpAnywhere is jumpSomewhere for a jump that may also land between two instructions which other paths run in a row.
func (w *Walker) jumpAnywhere(s *state) {
	w.jumpSomewhere(s)
	w.landsAnywhere = true
}

// sweep walks the code that no path has been seen to reach, from the deepest place that might lead there.
func (w *Walker) sweep() {
	if w.hasLabels && len(w.lostJumps) == 0 {
		w.result.Entries = slices.DeleteFunc(w.labels(), func(at uint64) bool {
			return partAmong(w.parts, at).has(at, walked) && (w.jumpsByValue || !slices.Contains(w.references, at|w.CodeBit))
		})
	}
	w.followLostJumps()
	if len(w.lostJumps) == 0 && w.atPause.isSet {
		w.resumeUnreached()
		w.followLostJumps()
	}
	for swept := 0; swept < len(w.lostJumps); {
		swept = len(w.lostJumps)
		w.jumpToUnreached()
		w.followLostJumps()
	}
}

// followLostJumps takes each jump that was not followed to each label whose address is taken. A jump with no frame
// is mostly a tail call, so it goes only to the labels that other paths reach with none.
func (w *Walker) followLostJumps() {
	for w.lostJump && w.hasLabels && w.lostJumpsChanged {
		w.lostJumpsChanged, w.landsAnywhere = false, true
		for _, label := range w.labels() {
			p := partAmong(w.parts, label)
			for _, from := range w.lostJumps {
				if !w.isBalanced(from) || w.startsBlockAt(from, p, label) {
					w.branched.copyFrom(from)
					w.edge = edge{at: label}
					w.reach(&w.branched, p, label)
				}
			}
		}
		w.drain()
	}
}

// labels returns the places in the function that data or its code point at.
func (w *Walker) labels() (labels []uint64) {
	for _, label := range slices.Concat(w.function.Labels, w.references) {
		if w.isLabel(label) {
			labels = append(labels, label&^w.CodeBit)
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

func (w *Walker) jumpToUnreached() {
	from := slices.MinFunc(w.lostJumps, func(a, b *state) int { return int(a.regs[w.SP].offset() - b.regs[w.SP].offset()) })
	if w.atPause.isSet && w.atPause.regs[w.SP].offset() < from.regs[w.SP].offset() && !w.landsAnywhere {
		// The only lost jumps may be tail calls, and then the rest is reached from a call, with the whole frame.
		w.resumeUnreached()
	}
	for _, p := range w.parts[:len(w.function.Parts)] {
		for i := p.first; i < p.last; i++ {
			at := w.decoded[i].at
			if !p.Sized && !w.lostJump && !p.has(at, walked) && w.program.Callee(at).Listed {
				w.result.Neighbours = append(w.result.Neighbours, at)
				break // a pointer leads here and no table does, so it is the next function
			}
			w.guess(from, p, at)
		}
	}
}

// resumeUnreached walks the code that a callee or a handler may resume at: the labels whose address is taken,
// and whatever else is left over, such as a landing pad whose table was not found.
func (w *Walker) resumeUnreached() {
	from := &w.resumed
	from.copyFrom(&w.atPause.state)
	w.forgetValues(from)
	// With no stated size, an address after the code is more likely that of a string. A goto from a callee needs the frame's address too.
	if w.hasLabels && (w.parts[0].Sized || w.losesFrameAddress) {
		for _, label := range w.labels() {
			w.guess(from, partAmong(w.parts, label), label)
		}
	}
	for i := 0; i < len(w.afterStops); i++ {
		at := w.afterStops[i]
		if p := w.ownPart(at); p != nil && !p.AllCode && p.has(at, boundary) {
			w.result.Neighbours = append(w.result.Neighbours, at)
			if !w.program.Callee(at).Listed {
				w.guess(from, p, at)
			}
		}
	}
	for _, p := range w.parts[:len(w.function.Parts)] {
		for i := p.first; i < p.last && p.AllCode; i++ {
			at := w.decoded[i].at
			if !w.isUnreached(p, at) {
				continue
			}
			if callee := w.program.Callee(at); callee.Listed && callee.Entry {
				w.deadStarts = append(w.deadStarts, at) // another entry, which is walked by itself
			}
			w.markDead()
			if !p.has(at, dead) {
				w.guess(from, p, at)
			}
		}
	}
}

// forgetValues leaves of a state only what holds at every call of its depth: where the frame is, and the way back.
func (w *Walker) forgetValues(s *state) {
	for r := range insn.Reg(w.registers) {
		if s.regs[r].kind() < stack && r != w.GlobalPointer {
			s.regs[r] = value{}
		}
	}
	w.distrustSlots(s)
}

// markDead marks all that the deadStarts lead to.
func (w *Walker) markDead() {
	for len(w.deadStarts) > 0 {
		at := w.deadStarts[len(w.deadStarts)-1]
		w.deadStarts = w.deadStarts[:len(w.deadStarts)-1]
		p := w.ownPart(at)
		if p == nil || !p.has(at, boundary) || p.has(at, walked|dead) {
			continue
		}
		p.mark(Range{at, at + 1}, dead)
		in := &w.decoded[p.cached[at-p.Start]]
		if in.Flow == insn.Jump && in.Via == insn.None {
			w.deadStarts = append(w.deadStarts, in.Target)
		}
		if in.Flow == insn.Next || in.Flow == insn.Call || in.When != insn.Always || in.Guard != insn.Always {
			w.deadStarts = append(w.deadStarts, at+uint64(in.Len))
		}
	}
}

func (w *Walker) isUnreached(p *part, at uint64) bool {
	return !p.has(at, walked|data|literal) && !w.decoded[p.cached[at-p.Start]].Padding
}

func (w *Walker) guess(from *state, p *part, at uint64) {
	if !w.isUnreached(p, at) {
		return
	}
	s := &w.branched
	s.copyFrom(from)
	s.situation = situation{guessed: true}
	w.edge = edge{at: at}
	w.reach(s, p, at)
	w.drain()
}
