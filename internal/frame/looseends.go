package frame

// looseEnds is the places from which control may go on in ways that the walk could not follow.
type looseEnds struct {
	*context
	domain *domain

	jumps          []*state // at the unresolved jumps, one for each depth
	jumpsChanged   bool
	hasUnknownJump bool // nothing at all is known of where one of them goes
	landsAnywhere  bool // so no value is sure to last from one instruction to the next
	landsMidway    bool // one of them may lead to an instruction that is no label
	jumpsByValue   bool // to a place inside, so that the addresses of labels may serve only for that

	// deepestExit is the deepest state in which control left the function, and may come back elsewhere in it.
	deepestExit state
	hasExit     bool
	traps       []trap

	dead         []uint64 // instructions that a branch or a call is known not to go on to
	mayNotGoOn   []uint64 // instructions through which the function may only seem to run on
	mayEndInCall bool     // one of those is a call
}

// trap is an instruction that goes on only if a handler makes it.
type trap struct {
	next    uint64
	isAbort bool // compilers put it where nothing is meant to follow
}

func (l *looseEnds) reset() {
	l.jumps, l.traps, l.dead, l.mayNotGoOn = l.jumps[:0], l.traps[:0], l.dead[:0], l.mayNotGoOn[:0]
	l.landsMidway = false
	l.jumpsChanged, l.hasUnknownJump, l.landsAnywhere, l.jumpsByValue, l.hasExit, l.mayEndInCall = false, false, false, false, false, false
}

// mayResumeFrom notes a place where control leaves the function: a call may throw, or end in
// a goto from a nested function, and a handler may resume after a trap.
func (l *looseEnds) mayResumeFrom(s *state) {
	l.tell(s, Loose)
	if !l.hasExit || s.regs[l.SP].offset() < l.deepestExit.regs[l.SP].offset() {
		l.deepestExit.copyFrom(s)
		l.hasExit = true
	}
}

func (l *looseEnds) addJump(s *state) {
	l.tell(s, Loose)
	for _, from := range l.jumps {
		if from.regs[l.SP] == s.regs[l.SP] && from.inlining == s.inlining {
			l.jumpsChanged = l.domain.joinStates(from, s, 1) || l.jumpsChanged
			return
		}
	}
	grow(&l.jumps).copyFrom(s)
	l.jumpsChanged = true
}
