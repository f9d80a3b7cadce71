package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/format/insn"
)

// inlining is a call whose target is being walked as a part of the function.
type inlining struct {
	outer      int32
	depth      int
	at, resume uint64
}

// follow takes the flow of the current instruction, and reports whether control may also go on to the next.
func (w *Walker) follow(s *state, next uint64) (goesOn bool) {
	in := w.inst
	if in.When == insn.Always {
		return w.take(s, next)
	}
	c := w.comparisonOf(s)
	if holds, decided := c.decide(in.When, &s.regs[w.SP]); decided {
		s.probing = c.left.kind == stack
		return !holds || s.probing && w.finishProbing(s, c) || w.take(s, next)
	}
	s.probing = false
	taken := &w.forked
	taken.copyFrom(s)
	taken.regs[in.Via] = s.regs[in.Via]
	w.assume(taken, c, in.When)
	w.edge.taken = true
	if w.take(taken, next) {
		w.transfer(taken, next)
	}
	w.edge.taken, w.edge.afterCall = false, false
	w.assume(s, c, in.When.Not())
	return true
}

// finishProbing skips to the end of a loop of one block that lowers the stack pointer until it equals a limit.
func (w *Walker) finishProbing(s *state, c *comparison) bool {
	b, sp := w.blocks[w.edge.block], &s.regs[w.SP]
	limit := c.right
	if limit == *sp {
		limit = c.left
	} else if c.left != *sp {
		return false
	}
	step, rest := b.regs[w.SP].offset()-sp.offset(), sp.offset()-limit.offset()
	if w.inst.When != insn.NotEqual || w.inst.Target != b.start || w.lastCaller == w.edge.block || step <= 0 || rest < 0 || rest%step != 0 {
		return false
	}
	for r := range w.registers {
		if insn.Reg(r) != w.SP && s.regs[r].nameless() != b.regs[r].nameless() {
			return false
		}
	}
	w.moveStack(s, limit)
	return true
}

func (w *Walker) take(s *state, next uint64) (goesOn bool) {
	in := w.inst
	to := s.regs[in.Via]
	if in.Via == insn.None {
		to = constant(in.Target, address)
	}
	w.result.ReliesOnCallees = w.result.ReliesOnCallees || to.has(dropped)
	switch in.Flow {
	case insn.Call:
		return w.call(s, &to, next)
	case insn.Jump, insn.Return:
		w.jump(s, &to)
	case insn.Leave:
		w.result.Returns, w.returnsUnknown = true, true
	}
	return false
}

func (w *Walker) jump(s *state, to *value) {
	isReturn := w.inst.Flow == insn.Return
	if to.kind < returnAddr && (isReturn || w.inst.Via != insn.None) && !to.isConstant() {
		if _, isHeld := w.heldReturn(s); isReturn && to.kind != choice && to.kind != indexed && !isHeld {
			// The return address went somewhere that is not followed, such as a shadow stack.
			if s.inlined != 0 {
				w.transfer(s, w.inlinings[s.inlined].resume)
			} else {
				w.leave(s)
			}
			return
		}
		w.jumpIndirectly(s, to)
		return
	}
	switch {
	case to.kind == nearReturn:
		w.trouble(s, Unbalanced, "it does not return to where it was called from")
	case to.kind == returnAddr:
		w.leave(s)
	case !w.isUndefined(to):
		if to.lo <= w.edge.at {
			w.distrustMemory(s)
		}
		w.transfer(s, to.lo&^w.CodeBit)
	}
}

// leave returns to the caller.
func (w *Walker) leave(s *state) {
	if sp := &s.regs[w.SP]; !sp.has(inexact) && *sp != stackAt(0, 0) {
		w.trouble(s, Unbalanced, "it returns with the stack pointer moved")
	}
	w.result.Returns = true
	v := &s.regs[w.Result]
	if w.returnsUnknown = w.returnsUnknown || !v.isConstant() && v.kind != choice; !w.returnsUnknown {
		var ok bool
		w.returned, ok = w.appendMembers(w.returned, v)
		w.returnsUnknown = !ok
	}
}

// transfer passes control to an address, in this function or beyond it, with no new return address.
func (w *Walker) transfer(s *state, to uint64) {
	if here := &w.inlinings[s.inlined]; s.inlined != 0 && (to == here.resume || w.inst.Flow == insn.Return && !w.part.holds(to) && w.ownPart(to) != nil) {
		s.inlined = here.outer
	}
	p := w.ownPart(to)
	if p == nil && w.part.holds(to) {
		p = w.part
	}
	if p == nil {
		callee := w.program.Callee(to)
		if callee.Entry && !callee.Irregular && (callee.NoReturn || w.canHandOver(s)) {
			w.handOver(s, callee, func(depth int64, tail bool) { w.addCall(s, to, depth, tail) })
			return
		}
		if p = w.partAt(to); p == nil {
			w.leaveCode(s, to, callee)
			return
		}
	}
	w.reach(s, p, to)
}

// leaveCode passes control to where the file has no code.
func (w *Walker) leaveCode(s *state, to uint64, callee Callee) {
	if callee.Entry {
		w.handOver(s, callee, func(depth int64, tail bool) { w.addCall(s, to, depth, tail) })
	} else {
		w.trouble(s, Undecodable, "it runs on past the end of the code")
	}
}

// heldReturn returns where a function that was jumped to would return to, if that is known.
func (w *Walker) heldReturn(s *state) (value, bool) {
	v := s.regs[w.Link]
	if w.Link == insn.None {
		if top := s.slotAt(s.regs[w.SP].offset()); top != nil {
			v = top.value
		}
	}
	return v, v.kind == returnAddr || v.isConstant() && v.has(address) && partAmong(w.parts, v.lo&^w.CodeBit) != nil
}

// isBalanced reports whether the stack is as it was on entry.
func (w *Walker) isBalanced(s *state) bool { return s.regs[w.SP] == stackAt(-w.pushed, 0) }

// canHandOver reports whether a jump from here is a call in all but name. If not, its target continues this frame.
func (w *Walker) canHandOver(s *state) bool {
	return w.isBalanced(s) || s.regs[w.SP].has(inexact) || w.returnsIntoWalk(s)
}

func (w *Walker) returnsIntoWalk(s *state) bool {
	back, held := w.heldReturn(s)
	return held && back.kind == number
}

// handOver records a jump to a function. It is a tail call, unless the function would return into the code being walked.
func (w *Walker) handOver(s *state, callee Callee, record func(depth int64, tail bool)) {
	sp := &s.regs[w.SP]
	depth := -sp.offset() - w.pushed
	back, held := w.heldReturn(s)
	if !held || back.kind != number {
		if depth < 0 && !sp.has(inexact) {
			w.trouble(s, Unbalanced, "it pops more than it pushed")
		}
		record(max(depth, 0), true)
		return
	}
	record(max(depth, 0), false)
	sp.lo += uint64(w.pushed)
	w.afterCall(s, callee)
	if resume := back.lo &^ w.CodeBit; !callee.NoReturn {
		if s.inlined != 0 && w.inlinings[s.inlined].resume == resume {
			s.inlined = w.inlinings[s.inlined].outer
		}
		w.edge.afterCall = true
		if p := partAmong(w.parts, resume); !p.has(resume, data|literal) && !w.isCut(w.edge.at) {
			w.reach(s, p, resume)
		}
		w.edge.afterCall = false
	}
}

func (w *Walker) call(s *state, to *value, next uint64) (goesOn bool) {
	depth := max(-s.regs[w.SP].offset(), 0)
	callee := Callee{Keeps: w.Preserved}
	switch target := to.lo &^ w.CodeBit; {
	case !to.isConstant():
		w.addSite(s, to, depth, false)
	case w.isUndefined(to):
		return true
	default:
		callee = w.program.Callee(target)
		if (!callee.Entry || callee.Irregular || w.inst.Link != w.Link) && w.inline(s, target, next) {
			return false
		}
		w.addCall(s, target, depth, false)
	}
	w.afterCall(s, callee)
	w.land(s, w.edge.at)
	w.edge.afterCall = true
	return !callee.NoReturn && !w.isCut(w.edge.at)
}

// isUndefined knows a weak function that the link left at 0. Code tests for that before it goes there.
func (w *Walker) isUndefined(to *value) bool {
	return to.lo == 0 && (w.CodeBit != 0 && w.inst.Via != insn.None || !w.part.holds(0) && !w.program.Callee(0).Entry)
}

// inline runs a call as the processor does, and reports whether it could.
func (w *Walker) inline(s *state, target, next uint64) bool {
	p, outer := w.partAt(target), s.inlined
	if p == nil || w.inlinings[outer].depth == maxInlining {
		return false
	}
	back := constant(next|w.CodeBit, address|resumption)
	if link := w.inst.Link; link != insn.None {
		s.regs[link] = back
		w.result.Writes |= 1 << link
	} else {
		w.moveStack(s, w.offsetBy(s.regs[w.SP], uint64(-w.pushed), 0))
		s.overwrite(s.regs[w.SP].offset(), w.pushed)
		s.remember(slot{value: back, offset: s.regs[w.SP].offset(), size: w.word})
	}
	// Within one part a call may be only a long jump, which never comes back.
	if p != w.part {
		call := inlining{outer: outer, depth: w.inlinings[outer].depth + 1, at: w.edge.at, resume: next}
		if s.inlined = int32(slices.Index(w.inlinings, call)); s.inlined < 0 {
			s.inlined = int32(len(w.inlinings))
			w.inlinings = append(w.inlinings, call)
		}
	}
	w.reach(s, p, target)
	return true
}

// afterCall forgets what a callee may have changed.
func (w *Walker) afterCall(s *state, callee Callee) {
	w.lastCaller, w.isLeaf = w.edge.block, false
	keeps := (callee.Keeps | 1<<w.SP | 1<<w.GlobalPointer) &^ (1 << w.Link)
	for r := range w.registers {
		switch v := &s.regs[r]; {
		case keeps.Has(insn.Reg(r)):
		case (v.kind != unknown || v.has(dropped)) && insn.Reg(r) != w.Result:
			*v = value{flags: dropped}
		default:
			*v = value{}
		}
	}
	s.compared.size, s.holds = 0, insn.Always
	w.distrustMemory(s)
	sp := s.regs[w.SP].offset()
	s.slots = slices.DeleteFunc(s.slots, func(old slot) bool { return old.offset < sp })
	if w.Link != insn.None {
		w.result.Writes |= 1 << w.Link
	}
	if !w.atCall.isSet || sp < w.atCall.regs[w.SP].offset() {
		w.atCall.copyFrom(s)
		w.atCall.isSet = true
	}
}

// land follows an exception from an address to its landing pad.
func (w *Walker) land(s *state, from uint64) {
	if len(w.part.Pads) == 0 {
		return
	}
	if pad := w.part.padAt(from); pad != nil {
		if p := w.partAt(pad.Landing); p != nil {
			sp, mode, taken := s.regs[w.SP], s.mode, w.edge.taken
			s.regs[w.SP].lo += uint64(w.program.PushedArguments(from))
			s.mode, w.edge.taken = 0, !taken
			w.reach(s, p, pad.Landing)
			s.regs[w.SP], s.mode, w.edge.taken = sp, mode, taken
		}
	}
}

// mayResume reports whether a call can return to an address. Compilers put nothing after one that cannot.
// Routines in assembly may call and then fall into the next, with no frame or with one that the next takes down.
func (w *Walker) mayResume(s *state, at uint64) bool {
	p := w.part
	if p.holds(at) {
		if w.inst.MayStop || !p.Sized && w.program.Callee(at).Listed {
			w.deadEnds = append(w.deadEnds, w.edge.at)
		}
		return !p.has(at, data|literal)
	}
	w.result.Doubtful = true
	next := w.program.Callee(at)
	if next.Entry && (w.isBalanced(s) || !p.Sized || next.Irregular) {
		return true
	}
	w.result.Neighbours = append(w.result.Neighbours, at)
	return false
}

// fallOut runs on past the end of a part. Compiled code does that only on a path that cannot be taken,
// such as one that ends in the no-op that a linker left for a call to an undefined weak function.
func (w *Walker) fallOut(s *state, at uint64) {
	if w.result.Doubtful = true; s.guessed {
		return
	}
	if !w.isBalanced(s) {
		if w.program.Callee(at).Fresh || w.isCut(w.edge.at) {
			return
		}
		if w.inst.Padding && w.ownPart(w.edge.at) != nil {
			w.deadEnds = append(w.deadEnds, w.edge.at)
		}
	}
	w.transfer(s, at)
}
