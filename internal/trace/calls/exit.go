package calls

// match makes the call that an exit ends the innermost of the current stack. It reports false if its entry was missed.
func (t *Thread) match(s *Site, time, sp uint64) bool {
	t.b.locate(s)
	t.leaveFinishedHandler(time)
	on, index := t.findExiting(s, sp)
	if on == nil {
		return t.matchLoosely(s, time, sp)
	}
	t.resume(on, index, time)
	if !s.isDescribed && !s.isTailJump() && !on.top().isInlined && s.hook.subprogram != nil {
		s.isDescribed, s.jump = true, s.hook.subprogram.jumpAfter(s.hook.address)
	}
	if s.jump == nil { // or else each exit must come this way, to be noted
		s.exit = exitMemo{on.top().site, on.top().sp - sp}
	}
	return true
}

func (t *Thread) findExiting(s *Site, sp uint64) (on *stack, index int) {
	if !s.isTailJump() {
		return t.find(&query{at: s.hook, sp: sp, exact: s.hook.exact, caller: s.caller, function: s.function})
	}
	// The frame is gone, so the stack pointer is its CFA.
	for _, on := range t.stacksNear(sp) {
		if i := on.above(sp) + 1; i < len(on.calls) {
			call := &on.calls[i]
			if call.site.function == s.function && call.site.caller == s.caller && (call.cfa == sp || (!call.site.hook.exact && sp-call.cfa < longReach)) {
				return on, i
			}
		}
	}
	return nil, 0
}

// matchLoosely is for an exit whose frame has no open call of its function. That still shows
// which calls are over, and it may come from a piece that the compiler split off the function.
func (t *Thread) matchLoosely(s *Site, time, sp uint64) bool {
	on, _ := t.likeliestStack(sp)
	if on == nil {
		return false
	}
	on.noteMisfit()
	t.resume(on, on.above(sp), time)
	top := on.top()
	return !on.isEmpty() && top.site.function == s.function && top.key&interrupted == 0
}
