package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// Arguments is the small numbers that one call passes in registers.
type Arguments [insn.RegCount]value

// watchedCallee is the function that ArgumentsOf asks about.
type watchedCallee struct {
	entry  uint64
	isSet  bool
	passed *Arguments
}

// ArgumentsOf walks a function, and returns what it passes the first time that it calls another, or nil.
func (w *Walker) ArgumentsOf(caller *Function, callee uint64) *Arguments {
	w.watchedCallee = watchedCallee{entry: callee, isSet: true}
	w.Walk(caller)
	passed := w.watchedCallee.passed
	w.watchedCallee = watchedCallee{}
	return passed
}

func (w *Walker) observeArguments(s *state) {
	if w.watchedCallee.passed != nil || s.guessed {
		return
	}
	passed := new(Arguments)
	for r := range w.registers {
		if v := s.regs[r]; v.kind() == number && v.count() <= wide {
			passed[r] = between(v.lo, v.hi, v.stride, v.tag&(address|checked))
		}
	}
	w.watchedCallee.passed = passed
}
