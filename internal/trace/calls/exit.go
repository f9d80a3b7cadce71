package calls

// match makes the call that an exit ends the innermost of the current stack. It reports false if its entry was missed.
func (t *Thread) match(s *Site, time, sp uint64) bool {
	t.b.locate(s)
	t.leaveFinishedHandler(time)
	on, index := t.findExiting(s, sp)
	if on == nil && len(s.function.hookless) > 0 && s.maySplit() {
		return false
	} else if on == nil {
		return t.matchLoosely(s, time, sp)
	}
	t.resume(on, index, time)
	if !s.isDescribed && !s.isTailJump() && !on.top().isInlined && s.hook.subprogram != nil {
		s.isDescribed, s.jump = true, s.hook.subprogram.jumpAfter(s.hook.address)
	}
	if !s.hook.exact && !s.isTailJump() && s.hook.subprogram != nil && s.hook.catches() {
		on.confuseRecursion()
		return true
	}
	if s.jump == nil { // or else each exit must come this way, to be noted
		s.exit = exitMemo{on.top().site, on.top().sp - sp}
	}
	return true
}

// confuseRecursion is for an exit from a jump target whose frame's position is not known. It may be
// that of a like call further out, which has grown its frame over the inner ones since a jump to it.
func (s *stack) confuseRecursion() {
	top, outermost := s.top().site, len(s.calls)
	for i := len(s.calls) - 2; i > 0 && s.calls[i+1].key&(guarded|confusable) == guarded; i-- {
		if like := s.calls[i].site; like.function == top.function && like.caller == top.caller {
			outermost = i
		}
	}
	for i := outermost; i < len(s.calls); i++ {
		s.calls[i].key |= confusable | uncertain
	}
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
	// Far above a coroutine's calls, it is more likely from another, whose start was missed.
	if on == nil || (t.process.lacksCoroutines && on != t.own && on.outer == nil && sp > on.base()+shortReach) {
		t.noteStray(nil, sp, time, false)
		return false
	}
	on.noteMisfit()
	t.resume(on, on.above(sp), time)
	top := on.top()
	if on.isEmpty() || top.site.function != s.function || top.key&interrupted != 0 {
		t.noteStray(on, sp, time, s.function.wasLeft)
		return false
	}
	if top.isWritten {
		on.root().noteLeft(on.out.Depth() - 1)
	}
	return true
}
