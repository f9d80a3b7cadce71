package frame

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// sweeper walks the code that no path has been seen to reach, from the deepest loose end that might lead there.
// So a jump table that was not found, or a landing pad that no table lists, costs precision and hides no call.
type sweeper struct {
	*context
	control *control
	body    *body
	refs    *references
	loose   *looseEnds
	out     *recorder

	resumed, guessed state
}

func (w *sweeper) sweep() {
	loose := w.loose
	if w.refs.hasLabels && len(loose.jumps) == 0 {
		w.out.result.Entries = w.otherEntries()
	}
	w.jumpToLabels()
	if len(loose.jumps) == 0 && loose.hasExit {
		w.resumeAtUnreached()
		w.jumpToLabels()
	}
	// What is swept may have further unresolved jumps, at new depths.
	for swept := 0; swept < len(loose.jumps); {
		swept = len(loose.jumps)
		w.jumpToUnreached()
		w.jumpToLabels()
	}
}

// otherEntries returns the labels whose address is taken, and not for the function's own jumps.
func (w *sweeper) otherEntries() []uint64 {
	return slices.DeleteFunc(w.refs.labels(), func(at uint64) bool {
		if !w.body.partAt(at).has(at, walked) {
			return false
		}
		return w.loose.jumpsByValue || !slices.Contains(w.refs.found, at|w.setAt(w.body.partAt(at), at).CodeBit)
	})
}

// jumpToLabels takes each unresolved jump to each label whose address is taken. A jump with no frame
// is mostly a tail call, so it goes only to the labels that other paths reach with none.
func (w *sweeper) jumpToLabels() {
	loose, solver := w.loose, w.control.solver
	for loose.hasUnknownJump && w.refs.hasLabels && loose.jumpsChanged {
		loose.jumpsChanged, loose.landsAnywhere = false, true
		for _, label := range w.refs.labels() {
			p := w.body.partAt(label)
			for _, from := range loose.jumps {
				if !w.isBalanced(from) || solver.isReachedAtDepthOf(from, p, label) {
					w.guessed.copyFrom(from)
					w.edge = edge{at: label}
					solver.reach(&w.guessed, p, label)
				}
			}
		}
		w.control.run()
	}
}

func (w *sweeper) jumpToUnreached() {
	loose := w.loose
	from := slices.MinFunc(loose.jumps, func(a, b *state) int { return cmp.Compare(a.regs[w.SP].offset(), b.regs[w.SP].offset()) })
	if loose.hasExit && loose.deepestExit.regs[w.SP].offset() < from.regs[w.SP].offset() && !loose.landsAnywhere {
		// The only unresolved jumps may be tail calls, and then the rest is reached from a call, with the whole frame.
		w.resumeAtUnreached()
	}
	for _, p := range w.body.ownParts() {
		for i := p.first; i < p.end; i++ {
			at := w.body.instructions[i].at
			if !p.IsSized && !loose.hasUnknownJump && !p.has(at, walked) && w.program.Callee(at).IsKnown {
				w.out.result.Neighbours = append(w.out.result.Neighbours, at)
				break // a pointer leads here and no table does, so it is the next function
			}
			w.guess(from, p, at)
		}
	}
}

// resumeAtUnreached walks the code that a callee or a handler may resume at: the labels whose address is taken,
// and whatever else is left over, such as a landing pad whose table was not found.
func (w *sweeper) resumeAtUnreached() {
	from, transfer := &w.resumed, w.control.transfer
	from.copyFrom(&w.loose.deepestExit)
	transfer.keepFrameOnly(from)
	// With no stated size, an address after the code is more likely that of a string. A goto from a callee needs the frame's address too.
	if w.refs.hasLabels && (w.body.parts[0].IsSized || transfer.use.hasEscaped) {
		for _, label := range w.refs.labels() {
			w.guess(from, w.body.partAt(label), label)
		}
	}
	for i := 0; i < len(w.loose.traps); i++ { // a guess may add more
		w.resumeAfter(from, w.loose.traps[i])
	}
	for _, p := range w.body.ownParts() {
		if p.IsSized || p.IsAllCode {
			w.resumeAtLeftovers(from, p)
		}
	}
}

// resumeAfter is for a trap in a part that may hold other things than the function's code.
func (w *sweeper) resumeAfter(from *state, t trap) {
	p, result := w.body.ownPartAt(t.next), &w.out.result
	if p == nil || p.IsAllCode || !p.has(t.next, boundary) {
		return
	}
	result.Neighbours = append(result.Neighbours, t.next)
	switch {
	case w.program.Callee(t.next).IsKnown:
	case t.isAbort:
		result.LeavesOutCode = result.LeavesOutCode || w.isUnreached(p, t.next)
	default:
		w.guess(from, p, t.next)
	}
}

func (w *sweeper) resumeAtLeftovers(from *state, p *part) {
	for i := p.first; i < p.end; i++ {
		at := w.body.instructions[i].at
		if !w.isUnreached(p, at) {
			continue
		}
		if callee := w.program.Callee(at); callee.IsKnown && callee.IsEntry {
			w.loose.dead = append(w.loose.dead, at) // another entry, which is walked by itself
		}
		w.markDead()
		switch {
		case p.has(at, dead):
		case p.IsAllCode:
			w.guess(from, p, at)
		default:
			w.out.result.LeavesOutCode = true
		}
	}
}

// markDead marks all that only the dead instructions lead to.
func (w *sweeper) markDead() {
	work := w.loose.dead
	for len(work) > 0 {
		at := work[len(work)-1]
		work = work[:len(work)-1]
		p := w.body.ownPartAt(at)
		if p == nil || !p.has(at, boundary) || p.has(at, walked|dead) {
			continue
		}
		p.mark(at, dead)
		in := w.body.atBoundary(p, at)
		if in.Flow == insn.Jump && in.Via == insn.None {
			work = append(work, in.Target)
		}
		if in.MayFallThrough() {
			work = append(work, at+uint64(in.Len))
		}
	}
	w.loose.dead = work
}

func (w *sweeper) isUnreached(p *part, at uint64) bool {
	return !p.has(at, walked|data|literal|interior) && (!p.has(at, boundary) || !w.body.atBoundary(p, at).Padding)
}

// guess walks on from an instruction, unless some path has reached it.
func (w *sweeper) guess(from *state, p *part, at uint64) {
	if !w.isUnreached(p, at) {
		return
	}
	w.guessed.copyFrom(from)
	w.guessed.pathFacts, w.guessed.parked = pathFacts{isGuessed: true}, w.guessed.parked[:0]
	w.edge = edge{at: at}
	w.control.solver.reach(&w.guessed, p, at)
	w.control.run()
}
