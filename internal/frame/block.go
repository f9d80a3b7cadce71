package frame

import (
	"math"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// The limits of one walk. Compiled code stays far below them.
const (
	maxDepths   = 8       // at which one address is reached, before the stack counts as growing in a loop
	maxProbes   = 1024    // turns of a probing loop that are followed one by one
	maxBlocks   = 1 << 18 // in all
	baseEffort  = 1 << 21 // steps of any kind,
	effortEach  = 1 << 10 // and for each instruction
	maxBorrowed = 256     // parts of other functions
	maxInlining = 4       // irregular routines within one another
)

// block is a place where paths meet, at one depth. Its code runs on through branches to the next such place.
type block struct {
	state
	start   uint64
	part    *part
	sibling int32 // the block before it at the same address, or 0
	walks   int32
	queued  bool
	// from is the one edge that has led here so far, if merged is not set. Its state is then replaced, not merged.
	from   edge
	merged bool
	// jumpsTo, if it is a choice, makes the block the one place where many jumps through a table go on.
	jumpsTo value
}

// inlinedPlace is an address inside an inlining.
type inlinedPlace struct {
	at      uint64
	inlined int32
}

// head returns the newest block that starts at an address, or 0.
func (w *Walker) head(p *part, at uint64, inlined int32) int32 {
	if inlined == 0 {
		return p.heads[at-p.Start]
	}
	return w.inlinedHeads[inlinedPlace{at, inlined}]
}

func (w *Walker) newBlock(s *state, p *part, at uint64) int32 {
	b := grow(&w.blocks)
	b.copyFrom(s)
	b.start, b.part, b.sibling, b.walks, b.queued, b.from, b.merged, b.jumpsTo = at, p, 0, 0, false, w.edge, false, value{}
	return int32(len(w.blocks) - 1)
}

// edge is the instruction that control comes from.
type edge struct {
	block     int32
	at        uint64
	taken     bool
	afterCall bool // it is a call, and the block is what follows it
}

// reach hands a state to the block at an address.
func (w *Walker) reach(s *state, p *part, at uint64) {
	sp := &s.regs[w.SP]
	if sp.offset() > 0 && !sp.has(inexact) {
		w.trouble(s, Unbalanced, "it pops more than it pushed")
		return
	}
	head, depths := w.head(p, at, s.inlined), 0
	for i := head; i != 0; i = w.blocks[i].sibling {
		b := w.blocks[i]
		w.effort++
		if b.mode != s.mode || (s.mode != 0 && b.holds != s.holds) {
			continue
		}
		// Each turn of a loop that probes below the stack pointer is a depth of its own.
		theirs, isNextProbe := &b.regs[w.SP], s.probing && s.probed != b.probed
		if (*theirs == *sp && !isNextProbe) || (theirs.has(inexact) && sp.has(inexact)) {
			w.rejoin(i, s)
			return
		}
		depths++
	}
	if depths > 0 {
		w.result.Doubtful = true
	}
	if (depths >= maxProbes || (depths >= maxDepths && !s.probing)) && !sp.has(inexact) {
		w.growsInLoop(s, p, at)
		return
	}
	added := w.newBlock(s, p, at)
	w.blocks[added].sibling = head
	if s.inlined == 0 {
		p.heads[at-p.Start] = added
	} else {
		w.inlinedHeads[inlinedPlace{at, s.inlined}] = added
	}
	p.marks[at-p.Start] |= leader
	w.enqueue(added)
}

func (w *Walker) rejoin(index int32, s *state) {
	b := w.blocks[index]
	if !b.merged && b.from == w.edge && b.walks < maxGrowth {
		b.copyFrom(s)
		w.enqueue(index)
		return
	}
	b.merged = true
	b.from.afterCall = b.from.afterCall && w.edge.afterCall
	sp := b.regs[w.SP]
	s.regs[w.SP], sp = sp, s.regs[w.SP] // two inexact depths must not drive one another down
	if w.merge(&b.state, s, int(b.walks)) {
		w.enqueue(index)
	}
	s.regs[w.SP] = sp
}

// growsInLoop goes on from the depth of the loop's first turn.
func (w *Walker) growsInLoop(s *state, p *part, at uint64) {
	w.trouble(s, Dynamic, "the stack grows in a loop")
	w.mayBeNoReturn = w.mayBeNoReturn || !w.hasFramePointer(s)
	sp := s.regs[w.SP]
	s.regs[w.SP] = stackAt(sp.offset(), inexact)
	w.reach(s, p, at)
	s.regs[w.SP] = sp
}

// enqueue has blocks walked in order of address, so that paths mostly meet before their block is walked.
func (w *Walker) enqueue(index int32) {
	b := w.blocks[index]
	if b.queued {
		return
	}
	b.queued = true
	if b.jumpsTo.kind() == choice {
		w.queue.push(queued{math.MaxUint64, index})
	} else {
		w.queue.push(queued{b.start, index})
	}
}

func (w *Walker) drain() {
	for len(w.queue) > 0 {
		index := w.queue.pop()
		b := w.blocks[index]
		b.queued = false
		b.walks++
		w.edge.block, w.part = index, b.part
		if w.isExhausted() {
			w.trouble(&b.state, Undecodable, "too many paths to follow")
			continue
		}
		w.current.copyFrom(&b.state)
		if b.jumpsTo.kind() == choice {
			w.resumeDispatch(&w.current, b)
		} else {
			w.walkFrom(&w.current, b.start)
		}
		w.flushReference()
	}
}

// isExhausted gives up sooner on a walk that has lost the stack pointer and run on into other functions, as one does
// in a stripped file after a call that never returns. Its result is unknown in any case.
func (w *Walker) isExhausted() bool {
	const lostEffort = 1 << 15
	if w.mayBeNoReturn && w.effort > lostEffort && (len(w.parts) > len(w.function.Parts)+maxInlining || !w.parts[0].Sized) {
		return true
	}
	return w.effort > baseEffort+effortEach*len(w.decoded) || len(w.blocks) > maxBlocks
}

// walkFrom follows the code from an address until it ends, or meets other paths.
func (w *Walker) walkFrom(s *state, at uint64) {
	p := w.part
	for {
		i := at - p.Start
		w.edge.at, w.edge.afterCall, w.edge.taken = at, false, false
		in := w.decode(p, at, s.mode, &w.fresh)
		if in == nil {
			w.undecodable(s, p, at)
			return
		}
		w.inst = in
		if w.probe.isSet && w.probe.at-at < uint64(in.Len) {
			w.observe(s)
		}
		p.marks[i] |= walked
		w.effort++
		w.result.FPU = w.result.FPU || in.FPU
		w.result.Mainline = w.result.Mainline || in.Mainline
		w.result.Secure = w.result.Secure || in.Secure
		if p.marks[i]&throws != 0 {
			w.land(s, at)
		}
		at += uint64(in.Len)
		s.mode = in.NextMode
		if !w.step(s, at) {
			return
		}
		if w.edge.afterCall {
			at = w.skipPadding(p, at)
			if !w.mayResume(s, at) {
				return
			}
		}
		switch {
		case !p.holds(at):
			w.fallOut(s, at)
			return
		case p.has(at, leader), in.Guard != insn.Always && s.mode == 0:
			w.reach(s, p, at)
			return
		}
	}
}

// step runs the current instruction, and reports whether control may go on to the next.
func (w *Walker) step(s *state, next uint64) (goesOn bool) {
	in := w.inst
	if in.Guard != insn.Always {
		return w.stepGuarded(s, next)
	}
	w.execute(s, in)
	if in.Flow != insn.Next {
		return w.follow(s, next)
	}
	if in.Padding {
		w.pause(s) // a kernel patches it into a jump
	}
	w.edge.afterCall = in.MayStop
	return !in.MayStop || !w.isCut(w.edge.at)
}

// stepGuarded splits the path at an IT block, unless it is known which way the condition goes.
func (w *Walker) stepGuarded(s *state, next uint64) (goesOn bool) {
	in, holds := w.inst, s.holds
	if holds != in.Guard && holds != in.Guard.Not() {
		skipped := &w.forked
		skipped.copyFrom(s)
		w.assume(skipped, &s.compared, in.Guard.Not())
		skipped.hold(in.Guard.Not())
		w.edge.taken = true
		w.transfer(skipped, next)
		w.edge.taken = false
		w.assume(s, &s.compared, in.Guard)
		holds = in.Guard
	}
	s.hold(holds)
	if holds != in.Guard {
		return true
	}
	w.execute(s, in)
	return in.Flow == insn.Next || w.follow(s, next)
}

func (w *Walker) skipPadding(p *part, at uint64) uint64 {
	for p.holds(at) && !p.has(at, leader|literal) {
		in := w.decode(p, at, 0, &w.peeked)
		if in == nil || !in.Padding || in.Flow != insn.Next {
			break
		}
		p.marks[at-p.Start] |= walked
		at += uint64(in.Len)
	}
	return at
}
