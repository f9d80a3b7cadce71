package calls

// A thread whose events are missing may run any coroutine of its process unseen:
//
//	thread 1    enter yield                                 exit yield
//	thread 2                  (exit yield    enter yield)                  its ring begins
//
// So a coroutine that may have been away from its thread during another's gap has had a gap too. Its calls may
// have ended then, in any way, and others may have taken their places.

// blindness is when the threads of a process have had gaps. The threads' events are merged only on
// coroutines, so a gap may be noted before its time has come. All the time up to its end is thus in doubt.
type blindness struct {
	blind       int     // how many threads are in a gap
	blindUntil  uint64  // when the latest gap ended
	lastBlind   *Thread // whose that was
	othersUntil uint64  // when the latest gap of any other thread ended
	blindFrom   uint64  // when the first gap began that never ends, or math.MaxUint64

	lacksCoroutines bool // some may be under way that have no stack here
}

// Pause says that events are skipped from here on. Until the next one, the thread may run any coroutine unseen.
func (t *Thread) Pause() {
	if p := t.process; !t.isBlind {
		t.isBlind, p.lacksCoroutines = true, true
		p.blind++
	}
}

// LoseRest says that the thread's events after a time are missing, while those of other threads may go on.
func (t *Thread) LoseRest(time uint64) { t.process.blindFrom = min(t.process.blindFrom, time) }

// LoseSibling says that the process may have another thread from some time on, all of whose events are missing.
func (t *Thread) LoseSibling(time uint64) {
	t.process.threads++
	t.LoseRest(time)
}

func (t *Thread) endGap(time uint64) {
	if !t.isBlind {
		return
	}
	p := t.process
	t.isBlind = false
	p.blind--
	if p.lastBlind != t {
		p.othersUntil = max(p.othersUntil, min(p.blindUntil, time))
	}
	if time >= p.blindUntil {
		p.blindUntil, p.lastBlind = time, t
	}
}

// mayRunUnseen reports whether some thread may have run a coroutine unseen between two times.
// The gaps of a keeper, which had it at both times, do not count, since that notes them itself.
func (p *process) mayRunUnseen(keeper *Thread, from, to uint64) bool {
	blind, until := p.blind, p.blindUntil
	if keeper != nil {
		if keeper.isBlind {
			blind--
		}
		if keeper == p.lastBlind {
			until = p.othersUntil
		}
	}
	return p.threads > 1 && (blind > 0 || from < until || to > p.blindFrom)
}

// checkAbsence gives a coroutine a gap if it may have been run unseen between its last event and a time.
// Next is the thread that has it then, or nil.
func (p *process) checkAbsence(s *stack, next *Thread, time uint64) {
	since, keeper := s.leftAt, s.runner
	if keeper != next {
		keeper = nil
	}
	if s.runner != nil && s.runner.current.root() == s {
		since = s.runner.last
	}
	if p.mayRunUnseen(keeper, since, time) {
		s.noteAbsence()
	}
}

func (s *stack) noteAbsence() {
	s.noteGap(anyEntry, false)
	for ; s != nil; s = s.handler {
		for i := 1; i < len(s.calls); i++ {
			s.calls[i].key |= confusable
		}
	}
}

// checkCurrent is for an event that follows one on a coroutine. If the scheduler has no hooks, nothing shows a switch.
func (t *Thread) checkCurrent(time, sp uint64) {
	if s := t.current.root(); s != t.own && t.mayHaveBeenAway(time, t.current.top().sp, sp) {
		t.process.checkAbsence(s, t, time)
	}
}
