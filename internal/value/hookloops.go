package value

import (
	"errors"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
)

// gcc may describe a variable of a loop by the expression that gives its next value. The scheduler that runs before
// registers are allocated then moves that description up, past a branch that leaves the turn:
//
//	cmp  x0, x26
//	b.eq found         i is said to be x21+1 from here on, and so also at found, where it is x21
//	add  x21, x21, #1
//
// The file does not tell that from a call that was passed i+1. So where that scheduler runs, the argument of an inlined
// call does not count if it is worked out from something that a loop changes.

var errNextTurn = errors.New("not known: the debug information may give that of a loop's next turn")

// inputs is what a location has been worked out from.
type inputs struct {
	registers uint64 // by DWARF number
	hasOthers bool   // a vector register or a slot
}

func (e *evaluation) noteInput(register uint32) {
	if e.isLocation && register < insn.MostGeneral {
		e.inputs.registers |= 1 << register
	} else if e.isLocation {
		e.inputs.hasOthers = true
	}
}

// loopCheck knows the loops that may have run before a hook, or where a frame has stopped.
type loopCheck struct {
	call      *flowStep
	inLoop    map[*flowStep]bool
	variables map[*body.Variable]bool // whether each is in doubt
}

// isScheduledEarly reports whether gcc runs that scheduler when it optimizes a unit. On x86 it does only if asked.
func (a abi) isScheduledEarly(u *body.Unit) bool {
	return a.Name == aarch64 || strings.Contains(u.Producer, " -fschedule-insns ") || strings.HasSuffix(u.Producer, " -fschedule-insns")
}

func newLoopCheck(at *flowStep) *loopCheck {
	return &loopCheck{at, map[*flowStep]bool{}, map[*body.Variable]bool{}}
}

// mayBeOfNextTurn applies the rule to a frame that has stopped anywhere.
func (a *activation) mayBeOfNextTurn(v *body.Variable, size uint64) bool {
	unit := a.function.Unit
	if !v.IsParameter || a.scope.isAtHook || !a.scope.abi.isScheduledEarly(unit) || !unit.IsByGCC() || unit.IsUnoptimized() {
		return false
	}
	levels, _ := a.function.NamesAt(a.address()) // from which the variable came
	if len(levels) < 2 || slices.Contains(levels[len(levels)-1], v) {
		return false
	}
	in, isWorkedOut := a.inputsOf(v, size)
	if !isWorkedOut || in == (inputs{}) {
		return false
	}
	var at *flowStep
	if c := a.checkFor(checkedPlace{a.PC - a.module.Bias, a.Interrupted, false}); c != nil {
		at = c.call
	}
	if at == nil {
		return true
	}
	if a.module.loops[at] == nil {
		a.module.loops[at] = newLoopCheck(at)
	}
	return a.module.loops[at].judge(v, in)
}

// inputsOf also reports whether the location is more than a register.
func (a *activation) inputsOf(v *body.Variable, size uint64) (inputs, bool) {
	spent := &effort{}
	pieces := a.locate(v, size, spent)
	return spent.inputs, slices.ContainsFunc(pieces, func(p expr.Piece) bool { return p.IsComputed || p.Kind == expr.InMemory })
}

func (c *loopCheck) doubts(a *activation, v *body.Variable, size uint64) bool {
	in, isWorkedOut := a.inputsOf(v, size)
	return isWorkedOut && c.judge(v, in)
}

func (c *loopCheck) judge(v *body.Variable, in inputs) bool {
	isInDoubt, isJudged := c.variables[v]
	if !isJudged {
		isInDoubt = c.mayChange(in)
		c.variables[v] = isInDoubt
	}
	return isInDoubt
}

func (c *loopCheck) mayChange(in inputs) bool {
	if c.call == nil {
		return in != inputs{}
	}
	for number := range insn.Reg(insn.MostGeneral) {
		r := number + 1
		if _, isOnStack := c.call.before[r]; isOnStack || in.registers>>number&1 == 0 {
			continue
		}
		if c.hasLastInLoop(func(s *flowStep) bool {
			return slices.ContainsFunc(s.ops, func(op insn.Op) bool { return op.Dst == r && op.Kind != insn.Store })
		}) {
			return true
		}
	}
	return in.hasOthers && searchBack(c.call, func(s *flowStep) bool { return len(s.prior) > 1 && c.isInLoop(s) }, nil)
}

// hasLastInLoop reports whether a loop has an instruction that, on some path to the hook, is the last of a kind.
func (c *loopCheck) hasLastInLoop(isOfKind func(*flowStep) bool) bool {
	return searchBack(c.call, func(s *flowStep) bool { return isOfKind(s) && c.isInLoop(s) }, isOfKind)
}

func (c *loopCheck) isInLoop(step *flowStep) bool {
	is, isKnown := c.inLoop[step]
	if !isKnown {
		is = searchBack(step, func(s *flowStep) bool { return s == step }, nil)
		c.inLoop[step] = is
	}
	return is
}

// searchBack reports whether a goal comes before an instruction on some path, with no barrier between them. That may be nil.
func searchBack(from *flowStep, isGoal, isBarrier func(*flowStep) bool) bool {
	seen := map[*flowStep]bool{}
	for work := slices.Clone(from.prior); len(work) > 0; work = work[1:] {
		if s := work[0]; !seen[s] {
			if isGoal(s) {
				return true
			}
			seen[s] = true
			if isBarrier == nil || !isBarrier(s) {
				work = append(work, s.prior...)
			}
		}
	}
	return false
}
