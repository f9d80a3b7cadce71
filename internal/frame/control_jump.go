package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// jump follows a jump or a return, which differ only in their form.
func (c *control) jump(s *state, to value) {
	isExceptionReturn := c.ExceptionReturn != 0 && to.kind() == interval && to.lo >= c.ExceptionReturn
	switch {
	case to.kind() == returnAddress || isExceptionReturn:
		c.returnToCaller(s)
	case to.kind() == derivedReturn:
		c.out.addProblem(s, Unbalanced, "it does not return to where it was called from")
	case to.kind() == exceptionReturn:
		c.returnElsewhere(s, to)
	case c.completesCall(s):
		c.callByThunk(s, to)
	case to.isConstant():
		c.jumpToConstant(s, to)
	case !c.isReturn(s, to):
		c.jumpIndirectly(s, to)
	case s.inlining != 0:
		c.resumeInlined(s)
	case c.out.result.ReturnEscapes || s.isGuessed:
		c.returnToCaller(s) // the return address went somewhere that is not followed, such as a shadow stack
	default:
		c.returnElsewhere(s, to)
	}
}

// isReturn reports whether a jump to an unknown address has the form of a return, and nothing shows it to be anything else.
func (c *control) isReturn(s *state, to value) bool {
	if c.inst.Flow != insn.Return || to.kind() == choice || to.kind() == progression {
		return false
	}
	_, isHeldElsewhere := c.heldReturn(s)
	return !isHeldElsewhere
}

func (c *control) jumpToConstant(s *state, to value) {
	if c.isUndefinedWeak(to) {
		return
	}
	if c.inst.Via != insn.None && c.part.holds(to.lo) {
		c.loose.jumpsByValue = true
	}
	if to.lo <= c.at { // a loop may wait for an interrupt to change a variable
		c.transfer.clobberMemory(s)
	}
	c.goTo(s, to.lo&^c.CodeBit)
}

// returnElsewhere follows a return to an address that the caller did not give, which makes it an indirect tail call.
func (c *control) returnElsewhere(s *state, to value) {
	c.returnToCaller(s)
	if s.regs[c.SP] == stackAt(c.out.result.Pops, 0) && len(c.out.result.Problems) == 0 {
		site := c.siteFor(to, 0, true)
		site.IsReturn = true
		c.out.addSite(s, site)
	}
}

func (c *control) returnToCaller(s *state) {
	out := c.out
	c.tell(s, Returns)
	if !c.notePops(s) {
		out.addProblem(s, Unbalanced, "it returns with the stack pointer moved")
	}
	out.result.Returns = true
	c.checkSavedRegisters(s)
	v := s.regs[c.Result]
	isListed := !out.returnsUnknown && (v.isConstant() || v.kind() == choice)
	if isListed {
		out.returned, isListed = c.domain.appendMembers(out.returned, v)
	}
	out.returnsUnknown = !isListed
}

// goTo passes control to an address, in this function or beyond it, with no new return address.
func (c *control) goTo(s *state, to uint64) {
	to = c.part.onward(to)
	p := c.body.ownPartAt(to)
	// A helper for a switch returns to one of its caller's cases.
	returnsToCase := s.inlining != 0 && c.inst.Flow == insn.Return && !c.part.holds(to) && p != nil
	if c.inlined.resumesAt(s, to) || returnsToCase {
		c.inlined.leave(s)
	}
	if p == nil && c.part.holds(to) {
		p = c.part
	}
	if p != nil {
		c.arrive(s, p, to)
	} else {
		c.goOutside(s, to)
	}
}

// goOutside passes control to another function, or to where the file has no code.
func (c *control) goOutside(s *state, to uint64) {
	callee := c.program.Callee(to)
	if callee.IsEntry && !callee.MustInline && (callee.NoReturn || c.mayTailCall(s)) {
		c.tailCallDirectly(s, to, callee)
		return
	}
	switch p := c.body.borrowPartAt(to); {
	case p != nil:
		c.arrive(s, p, to)
	case callee.IsEntry, c.inst.Flow == insn.Jump && c.program.MayBeAddress(to, false): // the file may have it among its constants
		c.tailCallDirectly(s, to, callee)
	default:
		c.cannotDecode(s, "it runs on past the end of the code")
	}
}

// fallOut runs on past the end of a part. Compiled code does that only on a path that cannot be taken,
// such as one that ends in the no-op that a linker left for a call to an undefined weak function.
func (c *control) fallOut(s *state, at uint64) {
	if c.part.Resume != 0 {
		c.goTo(s, at)
		return
	}
	c.out.dependOn(NoReturn)
	if s.isGuessed || c.cannotFallInto(at) {
		return
	}
	if !c.isBalanced(s) {
		if c.program.Callee(at).StartsWithoutFrame || c.earlier.neverGoesOn(c.at) {
			return
		}
		if c.inst.Padding && c.body.ownPartAt(c.at) != nil {
			c.loose.mayNotGoOn = append(c.loose.mayNotGoOn, c.at)
		}
	}
	c.goTo(s, at)
}
