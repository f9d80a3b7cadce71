package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// Arguments is the small numbers that one call passes in registers.
type Arguments [insn.RegCount]value

// ArgumentsOf walks a function, and returns what it passes the first time that it calls another, or nil.
func (w *Walker) ArgumentsOf(caller *Function, callee uint64) *Arguments {
	o := &argumentObserver{callee: callee}
	w.observe(caller, o)
	return o.passed
}

type argumentObserver struct {
	ignoring
	callee uint64
	passed *Arguments
}

func (o *argumentObserver) start(*state) { o.passed = nil }

func (o *argumentObserver) step(s *state, step Step) {
	isCall := (step.Kind == Calls || step.Kind == TailCall) && !step.IsIndirect
	if !isCall || step.Target != o.callee || o.passed != nil || s.isGuessed {
		return
	}
	o.passed = new(Arguments)
	for r, v := range s.regs[:s.count] {
		if v.kind() == interval && v.count() <= manyMembers {
			o.passed[r] = between(v.lo, v.hi, v.stride, v.flags()&(isAddress|isChecked))
		}
	}
}
