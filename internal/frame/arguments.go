package frame

// Arguments is the small numbers that some calls pass in registers. The zero value stands for no call.
type Arguments struct {
	state
	isSet bool
}

// watchedCallee is the function that AddArguments asks about.
type watchedCallee struct {
	entry  uint64
	isSet  bool
	passed *Arguments
}

// AddArguments walks a function, and widens passed to hold what that passes to a callee too.
func (w *Walker) AddArguments(passed *Arguments, caller *Function, callee uint64) {
	w.watchedCallee = watchedCallee{callee, true, passed}
	result := w.Walk(caller)
	w.watchedCallee = watchedCallee{}
	if w.landsAnywhere || len(result.Troubles) > 0 {
		*passed = Arguments{isSet: true}
	}
}

func (w *Walker) observeArguments(s *state) {
	passed := w.watchedCallee.passed
	for r := range w.registers {
		v, known := s.regs[r], &passed.regs[r]
		switch {
		case v.kind() != number || v.count() > wide || (passed.isSet && known.kind() != number):
			*known = value{}
		case passed.isSet:
			*known = span(*known, v)
		default:
			*known = between(v.lo, v.hi, v.stride, v.tag&(address|checked))
		}
	}
	passed.isSet = true
}
