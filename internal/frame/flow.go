package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// follow takes the flow of the current instruction, and reports whether control may also go on to the next.
func (w *Walker) follow(s *state, next uint64) (goesOn bool) {
	in := w.inst
	if in.When == insn.Always {
		return w.take(s, next)
	}
	c := w.comparisonOf(s)
	if holds, decided := c.decide(in.When, &s.regs[w.SP]); decided {
		s.probing = c.left.kind() == stack
		w.deadStarts = append(w.deadStarts, next, in.Target)
		return !holds || (s.probing && w.finishProbing(s, c)) || w.take(s, next)
	}
	s.probing, s.probed = false, 0
	if w.isForwardBranch(s) && !c.narrows(in.When) {
		// Both sides go on with one state, which is most often so and spares a copy.
		w.assume(s, c, in.When)
		w.edge.taken = true
		w.reach(s, w.part, in.Target)
		w.edge.taken = false
		return true
	}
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

// isForwardBranch reports whether the current instruction only skips some of the function's own code.
func (w *Walker) isForwardBranch(s *state) bool {
	in := w.inst
	return in.Flow == insn.Jump && in.Via == insn.None && in.Target > w.edge.at && s.inlined == 0 && w.ownPart(in.Target) == w.part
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
	if w.lastAccess.block == w.edge.block {
		w.deepest = min(w.deepest, w.lastAccess.offset-rest)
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
	switch {
	case in.Secure && in.Flow == insn.Call:
		return w.call(s, value{}, next)
	case in.Secure && in.Flow == insn.Jump && to.kind() != returnAddr:
		w.tailSite(s, value{})
	case w.entersA32(to):
		w.trouble(s, Undecodable, "it goes on in A32 code")
	case in.Flow == insn.Call:
		return w.call(s, to, next)
	case in.Flow == insn.Jump, in.Flow == insn.Return:
		w.jump(s, to)
	case in.Flow == insn.Leave:
		w.result.Returns, w.returnsUnknown = true, true
		w.leaves = append(w.leaves, Call{At: w.position(s), Depth: max(-s.regs[w.SP].offset(), 0), Tail: true})
	default:
		w.pause(s)
		if !in.Abort {
			w.afterStops = append(w.afterStops, next)
		}
	}
	return false
}

// entersA32 reports whether Thumb code goes to A32 code that is not known to be such, and so would be misread.
func (w *Walker) entersA32(to value) bool {
	isEvenCall := w.CodeBit != 0 && w.inst.Flow == insn.Call && w.inst.Via != insn.None && to.isConstant() && to.lo != 0 && to.lo&1 == 0
	return (w.inst.Foreign || isEvenCall) && !w.program.Callee(to.lo).A32
}

func (w *Walker) jump(s *state, to value) {
	isExceptionReturn := w.ExceptionReturn != 0 && to.kind() == number && to.lo >= w.ExceptionReturn
	switch {
	case to.kind() == returnAddr, isExceptionReturn:
		w.leave(s)
	case to.kind() == nearReturn:
		w.trouble(s, Unbalanced, "it does not return to where it was called from")
	case to.kind() == excReturn:
		w.returnElsewhere(s, to)
	case to.isConstant() && w.isUndefined(to):
	case to.isConstant():
		w.jumpsByValue = w.jumpsByValue || (w.inst.Via != insn.None && w.part.holds(to.lo))
		if to.lo <= w.edge.at {
			w.distrustMemory(s)
		}
		w.transfer(s, to.lo&^w.CodeBit)
	case w.inst.Flow != insn.Return || to.kind() == choice || to.kind() == indexed || w.holdsReturn(s):
		w.jumpIndirectly(s, to)
	case s.inlined != 0:
		w.transfer(s, w.inlinings[s.inlined].resume)
	case w.result.KeepsReturn || s.guessed:
		w.leave(s) // the return address went somewhere that is not followed, such as a shadow stack
	default:
		w.returnElsewhere(s, to)
	}
}

// returnElsewhere follows a return to an address that the caller did not give, which makes it an indirect tail call.
func (w *Walker) returnElsewhere(s *state, to value) {
	w.leave(s)
	if s.regs[w.SP] == stackAt(0, 0) && len(w.result.Troubles) == 0 {
		w.addSite(s, to, 0, true).IsReturn = true
	}
}

// leave returns to the caller.
func (w *Walker) leave(s *state) {
	if sp := &s.regs[w.SP]; !sp.has(inexact) && *sp != stackAt(0, 0) {
		w.trouble(s, Unbalanced, "it returns with the stack pointer moved")
	}
	w.result.Returns = true
	w.checkSaved(s)
	v := s.regs[w.Result]
	w.returnsUnknown = w.returnsUnknown || (!v.isConstant() && v.kind() != choice)
	if !w.returnsUnknown {
		var ok bool
		w.returned, ok = w.appendMembers(w.returned, v)
		w.returnsUnknown = !ok
	}
}

// transfer passes control to an address, in this function or beyond it, with no new return address.
func (w *Walker) transfer(s *state, to uint64) {
	if here := &w.inlinings[s.inlined]; s.inlined != 0 && (to == here.resume || (w.inst.Flow == insn.Return && !w.part.holds(to) && w.ownPart(to) != nil)) {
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
		p = w.partAt(to)
		if p == nil {
			w.leaveCode(s, to, callee)
			return
		}
	}
	w.reach(s, p, to)
}

// leaveCode passes control to where the file has no code, or has it among its constants.
func (w *Walker) leaveCode(s *state, to uint64, callee Callee) {
	if isJump := w.inst.Flow == insn.Jump; callee.Entry || (isJump && w.program.Holds(to, false)) {
		w.handOver(s, callee, func(depth int64, tail bool) { w.addCall(s, to, depth, tail) })
	} else {
		w.trouble(s, Undecodable, "it runs on past the end of the code")
	}
}

// fallOut runs on past the end of a part. Compiled code does that only on a path that cannot be taken,
// such as one that ends in the no-op that a linker left for a call to an undefined weak function.
func (w *Walker) fallOut(s *state, at uint64) {
	w.result.Doubtful = true
	if s.guessed {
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
