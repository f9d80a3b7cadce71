package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// maxComputedJump is the most places that are followed one by one, of a jump to an address plus a limited offset.
const maxComputedJump = 4096

// dispatchKey is a choice of targets, at one depth.
type dispatchKey struct {
	choice   uint64
	sp       value
	inlining int32
}

// dispatch is the jumps through one table. A threaded interpreter has one after each of its N labels.
// All but the first meet in one block, which goes on to the labels, so that there are 2N edges and not N squared.
type dispatch struct {
	first uint64
	block *block
}

// jumpIndirectly follows a jump to a computed address: a switch, a computed goto or a tail call.
func (c *control) jumpIndirectly(s *state, to value) {
	c.transfer.clobberMemory(s)
	c.loose.jumpsByValue = true
	switch {
	case to.kind() == choice:
		if !c.joinDispatch(s, to) {
			c.jumpAmong(s, to)
		}
	case c.isBranchTable(to):
		for at := to.lo; at <= to.hi; at += to.stride {
			c.goToCase(s, at, false)
		}
	case to.kind() == interval && to.count() <= maxComputedJump && c.body.isLabel(to.lo):
		for at := to.lo; at <= to.hi; at += to.stride {
			if c.body.isLabel(at) {
				c.goToCase(s, at, true)
			}
		}
		c.jumpAnywhere(s)
	case to.isSequence() && c.body.isLabel(to.lo):
		c.jumpAnywhere(s)
		c.out.result.HasUnexplainedJump = true
	case c.isInThunk(s):
		c.tailCallIndirectly(s, to)
	default:
		c.loose.hasUnknownJump = true
		c.jumpUnresolved(s)
		// With a frame set up and labels to go to, it is a computed goto.
		if c.refs.hasLabels && !c.isBalanced(s) {
			c.out.result.HasUnexplainedJump = true
		} else {
			c.tailCallIndirectly(s, to)
		}
	}
}

// isBranchTable knows A32's "addls pc, pc, r3, lsl #2", by which a switch jumps into a run of branches.
func (c *control) isBranchTable(to value) bool {
	isLimited := to.kind() == interval && to.has(isChecked) && !to.has(isMerged) && to.count() <= maxComputedJump
	return isLimited && c.setAt(c.part, c.at).IsPredicated && to.stride == uint64(c.inst.Len) && c.body.isLabel(to.lo) && c.part.holds(to.hi)
}

// isInThunk reports whether a jump is the last step of an inlined routine that makes an indirect call for the function.
func (c *control) isInThunk(s *state) bool { return s.inlining != 0 && c.returnsIntoWalk(s) }

// jumpUnresolved notes a jump that may go to a label, or to code that no other path leads to.
func (c *control) jumpUnresolved(s *state) {
	result := &c.out.result
	c.out.dependOn(NoReturn)
	result.HasUnresolvedJump = true
	result.Returns = result.Returns || c.inst.Flow == insn.Return
	c.loose.addJump(s)
}

// jumpAnywhere is jumpUnresolved for a jump that may also land between two instructions which other paths run in a row.
func (c *control) jumpAnywhere(s *state) {
	c.jumpUnresolved(s)
	c.loose.landsAnywhere, c.loose.landsMidway = true, true
}

// joinDispatch hands the state to the block of a table that another jump has followed, if there is one.
func (c *control) joinDispatch(s *state, to value) bool {
	key := dispatchKey{to.lo, s.regs[c.SP], s.inlining}
	d, isKnown := c.dispatches[key]
	switch {
	case !isKnown || d.first == c.at:
		return false
	case d.block == nil:
		d.block = c.solver.addBlock(s, c.part, c.at, to)
		c.dispatches[key] = d
	default:
		c.solver.join(d.block, s)
	}
	return true
}

func (c *control) walkDispatch(s *state, b *block) {
	c.at, c.followsCall, c.isTaken = b.start, false, false
	c.undecoded.Reset(0)
	c.undecoded.Flow = insn.Jump
	c.inst = &c.undecoded
	c.jumpAmong(s, b.dispatches)
}

// jumpAmong follows a jump to the members of a choice. Those that are not in the code being walked are tail calls.
func (c *control) jumpAmong(s *state, to value) {
	key := dispatchKey{to.lo, s.regs[c.SP], s.inlining}
	var elsewhere []Table
	for _, t := range c.domain.tablesOf(to) {
		if !c.jumpThrough(s, &t) {
			elsewhere = append(elsewhere, t)
		}
	}
	if elsewhere == nil {
		if _, isKnown := c.dispatches[key]; !isKnown {
			c.dispatches[key] = dispatch{first: c.at}
		}
		return
	}
	mayLeadInside := func(t Table) bool { return t.isGuessed || (!t.isConstant() && !t.IsChecked) }
	if slices.ContainsFunc(elsewhere, mayLeadInside) && !c.isInThunk(s) {
		c.jumpUnresolved(s)
	}
	c.tailCallIndirectly(s, c.domain.chooseAmong(elsewhere...))
}

// jumpThrough follows a member of a choice that leads into the code being walked, and reports whether it is one.
func (c *control) jumpThrough(s *state, t *Table) bool {
	if t.isConstant() {
		isInside := c.body.isLabel(t.add)
		if isInside {
			c.goToCase(s, t.add, false)
		}
		return isInside
	}
	isJumpTable, isWhole := c.tables.eachCase(s, t, func(to uint64) { c.goToCase(s, to, !t.IsChecked) })
	if isJumpTable && (!isWhole || t.isGuessed) {
		c.jumpAnywhere(s)
	}
	return isJumpTable && !c.mayHoldFunctions(s, t)
}

// mayHoldFunctions reports whether what was read as a jump table may be one of tail calls. A part with no stated size takes
// in the functions that follow it, and an index with no limit may reach others, beyond the cases or before them.
func (c *control) mayHoldFunctions(s *state, t *Table) bool {
	return !c.part.IsSized && !t.IsChecked && t.IsPlain(c.WordSize) && c.body.partAt(t.Start) == nil && c.mayTailCall(s)
}

// goToCase is goTo for one of several targets.
func (c *control) goToCase(s *state, pointer uint64, isGuessed bool) {
	c.toCase.copyFrom(s)
	c.toCase.isGuessed = s.isGuessed || isGuessed
	if c.countsFromItself(s, pointer) {
		c.toCase.regs[c.inst.Via] = constant(pointer, 0)
	}
	c.isInTable = true
	c.goTo(&c.toCase, pointer&^c.CodeBit)
	c.isInTable = false
}

// countsFromItself reports whether a case starts by adding to the register that was jumped through, which holds the case's
// own address. That saves a pc thunk, as in glibc's memcpy: "jmp *%ebx", and then "add $table-., %ebx".
func (c *control) countsFromItself(s *state, to uint64) bool {
	via := c.inst.Via
	if !c.CountsFromGOT || c.inst.Flow != insn.Jump || via == insn.None || len(c.inst.Ops) > 0 || s.regs[via].kind() != choice {
		return false
	}
	p := c.body.partAt(to)
	if p == nil || !p.has(to, boundary) {
		return false
	}
	return slices.ContainsFunc(c.body.atBoundary(p, to).Ops, func(op insn.Op) bool { return op.Dst == via && op.A == via })
}
