package calls

import "github.com/innards-dev/innards/internal/trace/file"

// A ring keeps the entries of the calls that its thread did not end in the events that were given up. Those of a
// coroutine may be spread over several threads, whose rings begin at different times. So each is nested in its
// turn among the events of the others, but is not written. The calls that are left are written as
// inherited when the ring begins, or earlier if another thread has an event on their stack.

// Reopen takes one such entry. One with no site stands for a gap.
func (t *Thread) Reopen(site *Site, sp uint64) {
	t.isReopening = true
	if site == nil {
		t.noteGap(anyEntry, false)
		return
	}
	if s := t.current.root(); s != t.own {
		t.process.checkAbsence(s, t, t.last)
	}
	depth := t.depth
	t.depth = 0 // so that a call which a later entry shows to be over is never written
	t.Enter(site, t.last, sp)
	t.depth, t.current.root().isAsleep = depth, true
}

// BeginRing comes after the entries for Reopen, and before the events that were kept. IsBorrowed
// says that the entries may be from before a fork, whose child lacks those of its parent's other threads.
func (t *Thread) BeginRing(time uint64, isBorrowed bool) {
	t.isReopening = false
	t.process.lacksCoroutines = t.process.lacksCoroutines || isBorrowed
	t.own.writeInherited(time, t.depth)
	for _, s := range t.coroutines() {
		if isBorrowed && !s.isContext {
			s.calls[0].key |= interrupted // the entry of its first call may be another thread's
		}
		if isBorrowed {
			s.noteAbsence()
		}
		t.process.checkAbsence(s, t, time)
		t.wake(s, time)
	}
	t.last = time
	if current := t.current; current.root() != t.own {
		t.current = t.own
		t.noteTurn(current.root(), time)
		t.current = current
	}
}

// wake writes the inherited calls of a coroutine, and leaves it suspended.
func (t *Thread) wake(s *stack, time uint64) {
	if s.runner != nil {
		s.out.Resume(s.runner.id.TID, time)
	}
	s.writeInherited(time, t.depth)
	s.leftAt = time
	if t.b.options.NotesTurns {
		s.out.Suspend(time)
	}
}

func (s *stack) writeInherited(time uint64, depth int) {
	s.isAsleep = false
	for i := 1; i < len(s.calls) && s.out.Depth() < depth; i++ {
		call, flags := &s.calls[i], file.Inherited
		if call.isWritten || call.site.id == 0 {
			continue
		}
		if call.key&(uncertain|unplaced) != 0 || s.calls[i-1].key&interrupted != 0 {
			flags |= file.Inferred
		}
		call.isWritten = true
		s.write(call, call.site.id, time, flags)
	}
	if s.handler != nil {
		s.handler.writeInherited(time, depth)
	}
}
