package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// A file for 32-bit Arm may mix two instruction sets. Each byte of a part is in one of them, and each jump
// and call says in which it arrives. Where the two disagree the bytes would be misread, so the path ends with a problem.
// A call or tail call records its set instead, which is how that of a function with no symbol comes to be known.

func (c *context) setAt(p *part, at uint64) *insn.Set {
	if p.has(at, plain) {
		return c.PlainSet
	}
	return c.Set
}

// isPlain reports whether the current instruction is in the PlainSet.
func (c *context) isPlain() bool {
	return c.PlainSet != nil && c.part.holds(c.at) && c.part.has(c.at, plain)
}

// entersPlain reports whether the instruction that control goes to is.
func (c *context) entersPlain() bool { return c.isPlain() != c.crosses }

func (c Callee) takes(isPlain bool) bool {
	if isPlain {
		return c.TakesOtherSet
	}
	return !c.NeedsOtherSet
}

// fitsCode reports whether a pointer's low bits are those of a pointer to a function.
func (c *context) fitsCode(pointer uint64) bool {
	if c.hasCodeBit(pointer) {
		return true
	}
	return c.PlainSet != nil && pointer%uint64(c.PlainSet.Alignment) == 0 && c.program.Callee(pointer).TakesOtherSet
}

// changesSet reports whether the current instruction leaves its set, if it goes to a pointer.
func (c *control) changesSet(pointer uint64) bool {
	switch in := c.inst; {
	case in.Via == insn.None:
		return in.Foreign
	case c.isPlain():
		return c.hasCodeBit(pointer)
	default:
		return in.Exchanges && !in.Secure && !c.hasCodeBit(pointer) && pointer != 0
	}
}

// cross is take for a jump or call to a known place in the other set.
func (c *control) cross(s *state, to value, next uint64) (goesOn bool) {
	c.crosses = true
	if c.inst.Flow == insn.Call {
		goesOn = c.call(s, to, next)
	} else {
		c.jump(s, to)
	}
	c.crosses = false
	return goesOn
}

func (c *context) misreads(p *part, at uint64) bool {
	return c.PlainSet != nil && p.has(at, plain) != c.entersPlain() && !p.has(at, data)
}

// arrive goes on at an address in a part. Without mapping symbols, code of the other set counts as another function.
func (c *control) arrive(s *state, p *part, at uint64) {
	switch {
	case !c.misreads(p, at):
		c.solver.reach(s, p, at)
	case c.crosses && p.IsSetGuessed && c.mayTailCall(s):
		c.tailCallDirectly(s, at, c.program.Callee(at))
	default:
		c.cannotDecode(s, "it goes on in code of another instruction set")
	}
}

// resumeInlined returns from an inlined call, to the set that made it.
func (c *control) resumeInlined(s *state) {
	call := c.inlined.of(s)
	c.crosses = c.body.partAt(call.at).has(call.at, plain) != c.isPlain()
	c.goTo(s, call.resume)
	c.crosses = false
}

// leadsIntoOtherSet reports whether an entry of a table is a pointer to a function in the other set, and so no case of a switch.
// Thumb code may set the CodeBit of an entry after it has read it, or jump in a way that ignores it.
func (b *body) leadsIntoOtherSet(pointer uint64) bool {
	if b.isPlain() {
		return b.hasCodeBit(pointer)
	}
	return b.PlainSet != nil && b.inst.Exchanges && !b.hasCodeBit(pointer) && b.program.Callee(pointer).NeedsOtherSet
}

// isOwnThunk reports whether a call leads to a lone "bx r3" in the current part, which is how the Thumb of ARMv4T calls through a pointer.
func (c *control) isOwnThunk(target uint64) bool {
	return c.CodeBit != 0 && c.part.holds(target) && c.part.has(target, boundary) && c.body.atBoundary(c.part, target).IsThunk()
}

// completesCall reports whether the current instruction is such a thunk, or one in another part, and was called.
func (c *control) completesCall(s *state) bool {
	return s.inlining != 0 && c.inlined.of(s).target == c.at && c.inst.IsThunk() && c.returnsIntoWalk(s)
}

// callByThunk treats the pair as "blx r3". It leads to a function and never to a label, although a
// function with no stated size takes in those that follow it, and a table of nameless ones looks like that of a switch.
func (c *control) callByThunk(s *state, to value) {
	switch target := to.lo &^ c.CodeBit; {
	case !to.isConstant():
		c.tailCallIndirectly(s, to)
	case c.isUndefinedWeak(to):
		c.resumeInlined(s)
	default:
		if callee := c.program.Callee(target); callee.IsEntry && !callee.MustInline {
			c.tailCallDirectly(s, target, callee)
		} else {
			c.jumpToConstant(s, to)
		}
	}
}

// isDeadEnd knows two instructions of A32 that lead into literals, and never run: what a linker leaves of a jump to
// an undefined weak function, and the branch to the default of a switch that has none, which follows the jump by its table.
func (c *control) isDeadEnd(next uint64) bool {
	if !c.isPlain() {
		return false
	}
	in, p, before := c.inst, c.part, c.at-uint64(c.inst.Len)
	isData := func(at uint64) bool { return p.holds(at) && p.has(at, data|literal) }
	switch {
	case in.Flow != insn.Jump || in.Via != insn.None || in.When != insn.Always:
		return in.Padding && isData(next)
	case in.Target == next || !isData(in.Target) || !p.holds(before) || !p.has(before, boundary):
		return in.Target == next && isData(next)
	}
	previous := c.body.atBoundary(p, before)
	return previous.Flow == insn.Jump && previous.Via == insn.T0
}

// findCorrelated marks the instructions at which paths stay apart if they took an earlier condition differently.
// Those are all from which the same flags may be tested again:
//
//	cmp    r0, #0
//	ldreq  r3, =small     the paths part here
//	mov    r1, #1         correlated
//	ldrne  r3, =large     correlated: one path skips this, and the other does not
//	blx    r3             they meet, with r3 one of the two
func (b *body) findCorrelated(p *part) {
	isLive := false // after the instruction
	for i := p.end - 1; i >= p.first; i-- {
		in := &b.instructions[i]
		if !b.setAt(p, in.at).IsPredicated {
			isLive = false
			continue
		}
		tests := in.Guard != insn.Always || in.When != insn.Always
		if next := in.at + uint64(in.Len); in.Guard != insn.Always && !isLive && p.holds(next) {
			p.mark(next, leader)
		}
		isLive = tests || (isLive && in.Flow == insn.Next && !in.SetsFlags())
		if isLive {
			p.mark(in.at, correlated)
		}
	}
}
