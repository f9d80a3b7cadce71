package lift

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// A compiler that has tested a register against 0 uses it for any null on that path, whatever its type:
//
//	if (!conn) fflush(NULL);        cbnz r0, 1f;  bl fflush
//
// That must not be taken for a cast of conn to FILE. So a state has the value that it last found to be 0.

// zeroTest is what a block has seen of a comparison with 0. A value with no name stands for none.
type zeroTest struct {
	inFlags value
	field   uint8
	// The last instruction jumps to target if ifTaken is 0, and goes on if ifNotTaken is.
	ifTaken, ifNotTaken value
	target              uint64
}

func (v value) hasName() bool { return v.id >= firstName }

func (s *state) isNull(v value) bool { return v.hasName() && v == s.null }

// noteFlags is for an operation that sets the flags, or that makes the comparison of its own branch.
func (l *Lifter) noteFlags(op *insn.Op) (tested value) {
	if op.Kind == insn.Compare && op.B == insn.None && op.Imm == 0 && (op.Size == 0 || int64(op.Size) == l.word) && l.inst.Guard == insn.Always {
		tested = l.read(op.A)
	}
	if !op.Local {
		l.zeroTest.inFlags, l.zeroTest.field = tested, op.Field.Number
	}
	return tested
}

// noteBranch is for the end of an instruction, which is conditional on a value if it is a branch.
func (l *Lifter) noteBranch(tested value) {
	test := zeroTest{inFlags: l.zeroTest.inFlags, field: l.zeroTest.field, target: l.inst.Target}
	switch {
	case l.inst.Flow == insn.Call || l.inst.Trap || l.inst.Intercepted:
		test.inFlags = value{}
	case l.inst.Flow != insn.Jump || l.inst.Via != insn.None || l.inst.Guard != insn.Always || test.target == l.at+uint64(l.inst.Len):
	case l.inst.Field != test.field:
	case l.inst.When == insn.Equal:
		test.ifTaken = tested
	case l.inst.When == insn.NotEqual:
		test.ifNotTaken = tested
	}
	l.zeroTest = test
}

// nullAt returns the value that is 0 if control goes from the last instruction to an address.
func (l *Lifter) nullAt(address uint64) value {
	found := l.zeroTest.ifNotTaken
	if address == l.zeroTest.target {
		found = l.zeroTest.ifTaken
	}
	if found.hasName() {
		return found
	}
	return l.null
}

// branch is leave for a step that may depend on a test.
func (l *Lifter) branch(from *block, step *frame.Step, to int32) {
	before := l.null
	if step.Kind == frame.Branch && len(l.graph.Blocks[to].Steps) > 0 {
		l.null = l.nullAt(l.graph.Blocks[to].Steps[0].At)
	}
	if l.mayBeDead && step.Kind == frame.Branch && l.probes.all != nil {
		l.fallThroughs = append(l.fallThroughs, fallThrough{l.snapshot(), to, l.lastCall})
		l.blocks[to].fallenInto = len(l.fallThroughs)
	}
	l.leave(from, to)
	l.null = before
}

// joinNulls keeps what all edges agree on. That may be a register which is 0 on each, by a test or as a constant.
func (l *Lifter) joinNulls(edges []state) {
	l.null, l.zeroTest = edges[0].null, zeroTest{}
	if !slices.ContainsFunc(edges, func(s state) bool { return s.null != l.null }) {
		return
	}
	l.null = value{}
	for r, joined := range l.regs {
		if joined.hasName() && !slices.ContainsFunc(edges, func(s state) bool { return s.regs[r] != value{} && !s.isNull(s.regs[r]) }) {
			l.null = joined
			return
		}
	}
}
