package calls

import "github.com/innards-dev/innards/internal/trace/file"

// The trace says when each stack was run, and by which thread, so that a thread's time is charged to only one of them.

// noteTurn is for a thread that goes from one of its stacks to another. It did so at some time since its last event.
func (t *Thread) noteTurn(to *stack, time uint64) {
	from, tid := t.current.root(), t.id.TID
	if !t.b.options.NotesTurns {
		if to != t.own && to.runner != t && !t.isReopening {
			to.out.Resume(tid, time)
		}
		return
	}
	other := to.runner
	isTakenOver := other != nil && other != t && !other.isReopening && other.current.root() == to
	if isTakenOver {
		other.noteLoss(max(time, other.last))
	}
	if t.isReopening {
		return
	}
	switch {
	case from.hasFinished() && to == t.own:
		time = min(time, t.last)
	case time > t.last+file.LongestSwitch && (from != t.own || !to.isEmpty()):
		from.out.Blur(tid, t.last, file.StillRunning)
		if !isTakenOver {
			to.out.Blur(tid, t.last, file.StillSuspended)
		}
		if from != t.own && to != t.own { // the way may have led through a scheduler
			t.own.out.Blur(tid, t.last, file.StillSuspended)
			t.own.out.Suspend(time)
		}
	}
	from.out.Suspend(time)
	to.out.Resume(tid, time)
}

// noteLoss is for a thread whose coroutine turns up in another. It is taken to be back on its own stack by then.
func (t *Thread) noteLoss(time uint64) {
	if time > t.last+file.LongestSwitch {
		t.current.root().out.Blur(t.id.TID, t.last, file.NoGuess)
		t.own.out.Blur(t.id.TID, t.last, file.StillSuspended)
	}
	t.own.out.Resume(t.id.TID, time)
}

// hasFinished reports whether the function that a coroutine started with has returned.
func (s *stack) hasFinished() bool { return s.isContext && s.isEmpty() && s.handler == nil }

// noteLastTurn is for a thread that has no more events, and may have gone back to its own stack after the last.
func (t *Thread) noteLastTurn(time uint64) {
	if t.b.options.NotesTurns && t.current.root() != t.own {
		t.noteTurn(t.own, time)
	}
}
