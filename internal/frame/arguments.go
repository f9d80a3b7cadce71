package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// Arguments is the small numbers that one call passes.
type Arguments struct {
	regs  [insn.RegCount]value
	slots []slot // on a machine that passes all on the stack
}

// ArgumentsOf walks a function, and returns what it passes the first time that it calls another, or nil.
func (w *Walker) ArgumentsOf(caller *Function, callee uint64) *Arguments {
	o := &argumentObserver{context: &w.context, callee: callee}
	w.observe(caller, o)
	return o.passed
}

type argumentObserver struct {
	ignoring
	*context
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
		o.passed.regs[r] = asArgument(v)
	}
	first := s.regs[o.SP].offset()
	if step.Kind == TailCall {
		first += o.pushed
	}
	for _, passed := range s.slots {
		passed.value, passed.offset = asArgument(passed.value), passed.offset-first
		if len(o.Arguments) == 0 && passed.offset >= 0 && passed.value.kind() == interval {
			o.passed.slots = append(o.passed.slots, passed)
		}
	}
}

// asArgument keeps only a small number.
func asArgument(v value) value {
	if v.kind() != interval || v.count() > manyMembers {
		return value{}
	}
	return between(v.lo, v.hi, v.stride, v.flags()&(isAddress|isChecked|isPlaced))
}
