package frame

import (
	"fmt"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// control walks blocks. It has transfer run each instruction, works out where control goes next, and hands the state to the solver.
type control struct {
	*context
	domain   *domain
	body     *body
	transfer *transfer
	solver   *solver
	out      *recorder
	refs     *references
	loose    *looseEnds
	tables   *jumpTables

	dispatches map[dispatchKey]dispatch
	// isInTable says that the current jump goes to one of the targets of a jump table.
	isInTable bool

	// These are room for states and instructions, so that the walk allocates none.
	current, forked, toCase state
	undecoded, peeked       insn.Inst
}

// run walks blocks until the fixed point.
func (c *control) run() {
	for b := c.solver.next(); b != nil; b = c.solver.next() {
		c.block, c.part = b, b.part
		if c.solver.isExhausted() {
			c.cannotDecode(&b.state, "too many paths to follow")
			continue
		}
		if c.observer != nil {
			c.observer.enter(b)
		}
		c.current.copyFrom(&b.state)
		if b.dispatches.kind() == choice {
			c.walkDispatch(&c.current, b)
		} else {
			c.walkFrom(&c.current, b.start)
		}
		c.refs.flush()
	}
}

// walkFrom follows the code from an address until it ends, or meets other paths.
func (c *control) walkFrom(s *state, at uint64) {
	p := c.part
	for {
		c.at, c.followsCall, c.isTaken = at, false, false
		in := c.body.decode(p, at, s.mode, &c.undecoded)
		if in == nil {
			c.cannotDecode(s, describeBytes(p, at))
			return
		}
		if in.Trap && !in.Debugger && !p.holds(at+uint64(in.Len)) && c.program.Callee(p.Start).ReturnsByTrap {
			in = new(*in)
			in.Flow, in.Via = insn.Return, c.Link
		}
		c.begin(s, in)
		if in.StartsLoop && !c.knowsLoop() {
			c.cannotDecode(s, "it starts a loop whose end is not seen")
			return
		}
		at += uint64(in.Len)
		s.mode = in.NextMode
		if !c.step(s, at) {
			return
		}
		if c.followsCall {
			at = c.skipPadding(p, at)
			if !c.mayResume(s, at) {
				return
			}
		}
		endsITBlock := in.Guard != insn.Always && s.mode == 0
		switch {
		case !p.holds(at):
			c.fallOut(s, at)
			return
		case p.has(at, plain) != p.has(c.at, plain):
			c.cannotDecode(s, runsIntoData)
			return
		case p.has(at, leader) || endsITBlock:
			if p.has(at, endsLoop) {
				c.repeatLoops(s, at)
			}
			c.solver.reach(s, p, at)
			return
		}
	}
}

// begin makes an instruction the current one.
func (c *control) begin(s *state, in *insn.Inst) {
	c.inst = in
	if c.observer != nil {
		c.observer.visit(s)
	}
	c.part.mark(c.at, walked)
	if c.FillsWithZeros && !s.isGuessed { // the straight reading may have been out of step here
		c.part.markRange(c.at+1, c.at+uint64(in.Len), interior)
	}
	c.solver.effort++
	if r := &c.out.result; in.FPU || in.Mainline || in.Secure {
		r.FPU, r.Mainline, r.Secure = r.FPU || in.FPU, r.Mainline || in.Mainline, r.Secure || in.Secure
	}
	if c.part.has(c.at, throws) {
		c.reachLandingPad(s)
	}
	if c.part.has(c.at, forks) {
		c.takeDetours(s)
	}
}

// step runs the current instruction, and reports whether control may go on to the next.
func (c *control) step(s *state, next uint64) (goesOn bool) {
	in := c.inst
	if in.Guard != insn.Always {
		return c.stepGuarded(s, next)
	}
	if (c.HasKernel && c.handsOver(next)) || c.isDeadEnd(next) {
		return false
	}
	c.tell(s, Execute)
	c.transfer.execute(s, in)
	if in.Flow != insn.Next {
		return c.follow(s, next)
	}
	if in.EntersGuest {
		c.out.addProblem(s, StackSwitch, "it enters a virtual machine, whose exit may go on in any code and on any stack")
		c.out.mayReturnAnything()
		c.loose.mayResumeFrom(s)
	}
	if in.Padding {
		c.loose.mayResumeFrom(s) // a kernel patches it into a jump
	}
	c.followsCall = in.MayStop
	return !in.MayStop || !c.earlier.neverGoesOn(c.at)
}

// stepGuarded splits the path at an IT block, unless it is known which way the condition goes.
func (c *control) stepGuarded(s *state, next uint64) (goesOn bool) {
	in, holds := c.inst, s.holds
	if holds != in.Guard && holds != in.Guard.Not() {
		skipped := &c.forked
		skipped.copyFrom(s)
		c.domain.assume(skipped, &s.compared, in.Guard.Not())
		skipped.hold(in.Guard.Not())
		c.isTaken = true
		c.goTo(skipped, next)
		c.isTaken = false
		c.domain.assume(s, &s.compared, in.Guard)
		holds = in.Guard
	}
	s.hold(holds)
	if holds != in.Guard {
		return true
	}
	c.tell(s, Execute)
	c.transfer.execute(s, in)
	return in.Flow == insn.Next || c.follow(s, next)
}

// follow takes the flow of the current instruction, and reports whether control may also go on to the next.
func (c *control) follow(s *state, next uint64) (goesOn bool) {
	in := c.inst
	if in.When == insn.Always {
		return c.take(s, next)
	}
	if (s.holds == in.When || s.holds == in.When.Not()) && c.part.has(c.at, correlated) {
		c.loose.dead = append(c.loose.dead, next, in.Target)
		return s.holds != in.When || c.take(s, next)
	}
	compared := c.transfer.comparisonOf(s)
	when := compared.field.Relation(in)
	if holds, isDecided := compared.decide(when, &s.regs[c.SP]); isDecided && (!c.goesBothWays || compared.left.isSlot()) {
		c.out.result.DecidesBranch = c.out.result.DecidesBranch || !compared.left.isSlot()
		// A loop that probes may also count its turns in a register of its own.
		s.isProbing = compared.left.kind() == stackAddress || in.Writes(insn.Special1)
		c.loose.dead = append(c.loose.dead, next, in.Target) // whichever is not walked
		if !holds || (s.isProbing && c.finishProbing(s, compared)) {
			return true
		}
		return c.take(s, next)
	}
	s.isProbing, s.probed = false, 0
	if c.isForwardBranch(s) && !compared.narrows(when) {
		// Both sides go on with one state, which is most often so and spares a copy.
		c.domain.assume(s, compared, when)
		c.isTaken = true
		c.solver.reach(s, c.part, in.Target)
		c.isTaken = false
		return true
	}
	taken := &c.forked
	taken.copyFrom(s)
	taken.regs[in.Via] = s.regs[in.Via] // in case it is a temporary
	c.domain.assume(taken, compared, when)
	c.isTaken = true
	if c.take(taken, next) {
		c.goTo(taken, next)
	}
	c.isTaken, c.followsCall = false, false
	c.domain.assume(s, compared, when.Not())
	return true
}

// isForwardBranch reports whether the current instruction only skips some of the function's own code.
func (c *control) isForwardBranch(s *state) bool {
	in := c.inst
	return in.Flow == insn.Jump && in.Via == insn.None && in.Target > c.at && s.inlining == 0 && c.body.ownPartAt(in.Target) == c.part
}

// finishProbing skips to the end of a loop of one block that lowers the stack pointer until it equals a limit.
func (c *control) finishProbing(s *state, compared *comparison) bool {
	b, sp, use := c.block, s.regs[c.SP], c.transfer.use
	var limit value
	switch sp {
	case compared.right:
		limit = compared.left
	case compared.left:
		limit = compared.right
	default:
		return false
	}
	step, rest := b.regs[c.SP].offset()-sp.offset(), sp.offset()-limit.offset()
	isPlainLoop := c.inst.When == insn.NotEqual && c.inst.Target == b.start && use.lastCallBlock != b
	if !isPlainLoop || step <= 0 || rest < 0 || rest%step != 0 {
		return false
	}
	for r := range insn.Reg(c.registers) {
		if r != c.SP && s.regs[r].anonymous() != b.regs[r].anonymous() {
			return false
		}
	}
	if use.lastAccessBlock == b { // the last turn makes its probe that much lower
		use.deepest = min(use.deepest, use.lastAccess-rest)
	}
	c.transfer.moveStack(s, limit)
	return true
}

// take makes the call, jump or exit of the current instruction, and reports whether control may come back to the next.
func (c *control) take(s *state, next uint64) (goesOn bool) {
	in := c.inst
	to := s.regs[in.Via]
	if in.Via == insn.None {
		to = constant(in.Target, isAddress)
	}
	if len(c.BasedStubs) > 0 {
		to = c.throughStub(s, to)
	}
	if to.has(wasClobbered) {
		c.out.dependOn(Preserves)
	}
	if c.PlainSet != nil && to.isConstant() && c.changesSet(to.lo) {
		return c.cross(s, to, next)
	}
	switch {
	case in.Secure && in.Flow == insn.Call:
		return c.call(s, value{}, next)
	case in.Secure && in.Flow == insn.Jump && to.kind() != returnAddress:
		c.tailCallIndirectly(s, value{})
	case c.PlainSet == nil && c.entersOtherSet(to):
		c.cannotDecode(s, "it goes on in A32 code")
	case in.Flow == insn.Call:
		return c.call(s, to, next)
	case in.Flow == insn.Jump, in.Flow == insn.Return:
		c.jump(s, to)
	case in.Flow == insn.Leave:
		c.out.mayReturnAnything()
		c.out.exits = append(c.out.exits, Call{At: c.position(s), Depth: c.depth(s), Tail: true})
	default:
		c.loose.mayResumeFrom(s)
		c.loose.traps = append(c.loose.traps, trap{next, in.Abort})
	}
	return false
}

// entersOtherSet reports whether Thumb code goes to A32 code that is not known to be such, and so would be misread.
func (c *control) entersOtherSet(to value) bool {
	isEvenCall := c.inst.Flow == insn.Call && c.inst.Via != insn.None && to.isConstant() && to.lo != 0 && !c.hasCodeBit(to.lo)
	return (c.inst.Foreign || isEvenCall) && !c.program.Callee(to.lo).TakesOtherSet
}

// skipPadding returns the first address that is not padding which only the instruction before leads to.
func (c *control) skipPadding(p *part, at uint64) uint64 {
	for p.holds(at) && !p.has(at, leader|literal|forks) {
		in := c.body.decode(p, at, 0, &c.peeked)
		if in == nil || !in.Padding || in.Flow != insn.Next {
			break
		}
		p.mark(at, walked)
		at += uint64(in.Len)
	}
	return at
}

// cannotDecode ends a path. The code after it is still read for calls and addresses.
func (c *control) cannotDecode(s *state, detail string) {
	c.tell(s, Unread)
	c.loose.mayResumeFrom(s)
	c.out.addProblem(s, Undecodable, detail)
}

const runsIntoData = "it runs into data, or into another instruction set"

func describeBytes(p *part, at uint64) string {
	if p.has(at, data) {
		return runsIntoData
	}
	code := p.Code[at-p.Start:]
	return fmt.Sprintf("bytes % x", code[:min(len(code), 4)])
}
