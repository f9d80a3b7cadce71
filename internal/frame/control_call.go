package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// call reports whether the callee may return.
func (c *control) call(s *state, to value, next uint64) (goesOn bool) {
	callee := Callee{Preserves: c.Preserved}
	switch target := to.lo &^ c.CodeBit; {
	case !to.isConstant():
		c.out.addSite(s, c.siteFor(to, c.depth(s), false))
	case c.isUndefinedWeak(to):
		return true
	case c.Link != insn.None && c.inst.Writes(c.Link) && c.inlined.resumesAt(s, target):
		// The one instruction before PowerPC's old GOT returns so, to tell its caller where that is.
		c.goTo(s, target)
		return false
	default:
		callee = c.program.Callee(target)
		isOrdinary := callee.IsEntry && !callee.MustInline && c.inst.Link == c.Link && !c.replacesReturn(target)
		asksWhereItIs := c.Link != insn.None && target == next && c.part.holds(next) && !callee.IsKnown
		turnsWindow := c.Windowed != 0 && c.inst.Link == c.Link // which a walk as one function would not turn back
		if (!isOrdinary || asksWhereItIs || c.isOwnThunk(target)) && !turnsWindow && c.inline(s, target, next) {
			return false
		}
		c.out.addCall(s, Call{Target: target, Depth: c.depth(s)}, c.goesByValue())
	}
	c.afterCall(s, callee, next)
	c.reachLandingPad(s)
	c.popArguments(s, callee)
	c.followsCall = true
	return !callee.NoReturn && !c.earlier.neverGoesOn(c.at)
}

// replacesReturn reports whether a call leads to a store over its own return address, as that of a retpoline does.
// It is then one half of an indirect jump, which may lead back into the function.
func (c *control) replacesReturn(target uint64) bool {
	if c.Link != insn.None || !c.part.holds(target) || !c.part.has(target, boundary) {
		return false
	}
	return slices.ContainsFunc(c.body.atBoundary(c.part, target).Ops, func(op insn.Op) bool {
		return op.Kind == insn.Store && op.A == c.SP && op.B == insn.None && op.Imm == 0
	})
}

// afterCall makes a state what it is if the callee returns to an address.
func (c *control) afterCall(s *state, callee Callee, resume uint64) {
	var link value
	if sp := s.regs[c.SP]; callee.PopsLink && sp.isSlot() {
		link = c.transfer.loadSlot(s, sp.offset(), c.word)
	}
	c.transfer.afterCall(s, callee)
	if callee.PopsLink {
		s.regs[c.Link] = link
	}
	c.loose.mayResumeFrom(s)
	// Of a function in another file only the name says that it never returns, and a namesake might.
	if (callee.NoReturn && callee.IsKnown) || c.earlier.neverGoesOn(c.at) {
		c.loose.dead = append(c.loose.dead, resume)
	}
}

// siteFor describes a call to a value that is not one constant.
func (c *control) siteFor(to value, depth int64, isTail bool) Site {
	site := Site{Instruction: c.at, Depth: depth, Tail: isTail, IsForeign: to.has(isForeign)}
	if to.kind() != choice || slices.ContainsFunc(c.domain.tablesOf(to), func(t Table) bool { return t.isGuessed }) {
		return site
	}
	for _, t := range c.domain.tablesOf(to) {
		if t.isConstant() {
			site.Targets = append(site.Targets, t.add)
		} else {
			site.Tables = append(site.Tables, t)
		}
	}
	return site
}

// goesByValue reports whether the current instruction takes its target from a register that is set elsewhere.
// A call through the GOT does not, nor the second half of a far call.
func (c *control) goesByValue() bool {
	in := c.inst
	switch {
	case in.Flow == insn.Next || in.Via == insn.None || c.isInTable:
		return false
	case len(in.Ops) != 1:
		return true
	}
	if c.holdsGOT(c.current.regs[in.Ops[0].A]) {
		return false
	}
	return in.Ops[0].A != insn.None && !c.refs.followsUpperHalf(in.Ops[0].A)
}

// isUndefinedWeak knows a weak function that the link left at 0. Code tests for that before it goes there.
func (c *control) isUndefinedWeak(to value) bool {
	if to.lo != 0 {
		return false
	}
	lacksCodeBit := c.CodeBit != 0 && c.inst.Via != insn.None
	return lacksCodeBit || (!c.part.holds(0) && !c.program.Callee(0).IsEntry)
}

// inline runs a call as the processor does, and reports whether it could.
func (c *control) inline(s *state, target, next uint64) bool {
	p := c.body.borrowPartAt(target)
	if p == nil || c.inlined.of(s).nesting == maxInlining || c.misreads(p, target) {
		return false
	}
	next = c.part.onward(next)
	back := constant(next|c.setAt(c.part, c.at).CodeBit, isAddress|isInlinedReturn)
	s.mode = 0
	if link := c.inst.Link; link != insn.None {
		s.regs[link] = back
		c.out.result.Writes |= 1 << link
	} else {
		c.transfer.moveStack(s, c.domain.offsetBy(s.regs[c.SP], uint64(-c.pushed), 0))
		top := s.regs[c.SP].offset()
		s.overwrite(top, c.pushed)
		s.remember(slot{value: back, offset: top, size: c.word})
	}
	// Within one part a call may be only a long jump, which never comes back.
	if p != c.part || c.isOwnThunk(target) {
		c.inlined.enter(s, c.at, target, next)
	}
	c.solver.reach(s, p, target)
	return true
}

// reachLandingPad follows an exception from the current instruction.
func (c *control) reachLandingPad(s *state) {
	if len(c.part.Pads) == 0 {
		return
	}
	pad := c.part.padAt(c.at)
	if pad == nil {
		return
	}
	p := c.body.borrowPartAt(pad.Landing)
	if p == nil {
		return
	}
	sp, mode, isTaken := s.regs[c.SP], s.mode, c.isTaken
	s.regs[c.SP].lo += uint64(c.program.PushedArguments(c.at))
	s.mode, c.isTaken = 0, !isTaken // it is an edge of its own
	c.tell(s, Throw)
	c.solver.reach(s, p, pad.Landing)
	s.regs[c.SP], s.mode, c.isTaken = sp, mode, isTaken
}

// mayResume reports whether a call can return to an address. Compilers put nothing after one that cannot.
// Routines in assembly may call and then fall into the next, with no frame or with one that the next takes down.
func (c *control) mayResume(s *state, at uint64) bool {
	p, result, isTrap := c.part, &c.out.result, c.inst.MayStop
	if p.holds(at) {
		if isTrap || (!p.IsSized && c.program.Callee(at).IsKnown) {
			c.loose.mayNotGoOn = append(c.loose.mayNotGoOn, c.at)
			c.loose.mayEndInCall = c.loose.mayEndInCall || !isTrap
			result.Neighbours = append(result.Neighbours, at)
		}
		return !p.has(at, data|literal) && p.has(at, plain) == c.isPlain()
	}
	if p.Resume != 0 {
		return true
	}
	next := c.program.Callee(at)
	if isTrap && p.IsSized && !next.IsUnclaimed {
		return false
	}
	c.out.dependOn(NoReturn)
	isSizeTooShort := p.IsAllCode && next.IsUnclaimed
	isOtherSet := c.PlainSet != nil && !next.takes(c.isPlain())
	if next.IsEntry && !isOtherSet && (c.isBalanced(s) || !p.IsSized || next.MustInline || isSizeTooShort) {
		return true
	}
	result.Neighbours = append(result.Neighbours, at)
	return false
}

// heldReturn returns where a function that was jumped to would return to, if that is the caller or the code being walked.
func (c *control) heldReturn(s *state) (value, bool) {
	v := s.regs[c.Link]
	if c.Link == insn.None {
		if top := s.slotAt(s.regs[c.SP].offset()); top != nil {
			v = top.value
		}
	}
	isInWalk := v.isConstant() && v.has(isAddress) && c.body.partAt(v.lo&^c.CodeBit) != nil
	return v, v.kind() == returnAddress || isInWalk
}

func (c *control) returnsIntoWalk(s *state) bool {
	back, isHeld := c.heldReturn(s)
	return isHeld && back.isConstant()
}

// mayTailCall reports whether a jump from here is a call in all but name. If not, its target continues this frame.
func (c *control) mayTailCall(s *state) bool {
	return c.isBalanced(s) || s.regs[c.SP].has(isInexact) || c.returnsIntoWalk(s)
}

func (c *control) tailCallDirectly(s *state, target uint64, callee Callee) {
	c.tailCall(s, callee, func(depth int64, isTail bool) {
		c.out.addCall(s, Call{Target: target, Depth: depth, Tail: isTail}, c.goesByValue())
	})
}

func (c *control) tailCallIndirectly(s *state, to value) {
	c.out.mayReturnAnything()
	c.tailCall(s, Callee{Preserves: c.Preserved}, func(depth int64, isTail bool) { c.out.addSite(s, c.siteFor(to, depth, isTail)) })
}

// tailCall records a jump to a function. It is an ordinary call if the function would return into the code being walked.
func (c *control) tailCall(s *state, callee Callee, record func(depth int64, isTail bool)) {
	sp := &s.regs[c.SP]
	depth := -sp.offset() - c.pushed
	back, isHeld := c.heldReturn(s)
	if !isHeld || !back.isConstant() {
		if depth < 0 && !sp.has(isInexact) {
			c.out.addProblem(s, Unbalanced, "it pops more than it pushed")
		}
		if depth == 0 && !callee.NoReturn {
			c.checkSavedRegisters(s)
		}
		record(max(depth, 0), true)
		return
	}
	record(max(depth, 0), false)
	resume := back.lo &^ c.CodeBit
	sp.lo += uint64(c.pushed)
	c.afterCall(s, callee, resume)
	c.popArguments(s, callee)
	if callee.NoReturn {
		return
	}
	if c.inlined.resumesAt(s, resume) {
		c.inlined.leave(s)
	}
	c.followsCall = true
	if p := c.body.partAt(resume); !p.has(resume, data|literal) && !c.earlier.neverGoesOn(c.at) {
		c.solver.reach(s, p, resume)
	}
	c.followsCall = false
}

func (c *control) checkSavedRegisters(s *state) {
	c.out.result.Clobbers |= c.transfer.saved.clobbered(s, c.out.result.Writes)
}
