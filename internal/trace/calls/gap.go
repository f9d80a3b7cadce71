package calls

import (
	"math"

	"github.com/innards-dev/innards/internal/trace/file"
)

// While events are missed, a call may end and another may take its place on the stack:
//
//	enter request    pause    exit request    ...    enter request    resume    exit request
//
// The two events that are seen look like one long call. So the hooks count what they skip in a
// pause: here one exit had no entry, which ends the first call, and one entry had no exit. The
// counts say nothing where coroutines take turns. But only an entry at its own stack pointer can
// replace a call, so the calls above the highest skipped entry are always what they seem.

// anyEntry is the highest entry of a gap of which nothing is known.
const anyEntry = math.MaxUint64

// Skipped sums up the events of one thread in a pause.
type Skipped struct {
	HighestEntry uint64 // stack pointer
	LoneExits    uint64 // exits that had no entry
	HasLoneEntry bool   // some entry had no exit
}

// Gap says that events are missing here, of which nothing is known. A slot that a
// signal's handler kept from being filled is no gap, and is just skipped.
func (t *Thread) Gap() {
	t.Pause()
	t.noteGap(anyEntry, false)
}

// Resume says which events were skipped in a pause. The time is that of the first.
func (t *Thread) Resume(time uint64, skipped Skipped) {
	t.leaveFinishedHandler(time)
	t.leap.exit, t.b.hasPaused = nil, true
	// The hooks count the events of hookless calls too, of which no open call is known here.
	isCounted := !t.b.hasHookless && t.held == 0 && t.own.handler == nil && t.own.endInnermost(skipped.LoneExits, time)
	if !isCounted || skipped.HasLoneEntry {
		t.noteGap(skipped.HighestEntry, isCounted)
	}
}

// EndInPause is for a thread that never resumed. Its calls may have ended at any time since the first
// event that it skipped, so they end there. The outermost is trusted to have lasted, and is left for Close.
// So are its coroutines, if another thread may resume them.
func (t *Thread) EndInPause(time uint64, end file.Kind) {
	t.own.cut(1, time, end)
	for _, s := range t.coroutines() {
		if t.process.threads == 1 {
			s.cut(1, time, end)
		} else {
			s.noteAbsence()
		}
	}
}

// endInnermost ends a number of calls. It gives up at one that may have callees that were never seen.
func (s *stack) endInnermost(count, time uint64) (isDone bool) {
	for ; count > 0; count-- {
		if s.isEmpty() || s.top().key&interrupted != 0 {
			return false
		}
		s.pop(time, file.Unwound)
	}
	return true
}

func (t *Thread) noteGap(highestEntry uint64, isCounted bool) {
	t.leap.exit = nil
	t.own.noteGap(highestEntry, isCounted)
	for _, s := range t.coroutines() {
		s.noteGap(highestEntry, isCounted)
	}
}

// noteGap marks the calls that may have been replaced. The outermost call of a stack that has been watched
// from its start is trusted, unless an entry was at just its place and the exits could not be counted.
func (s *stack) noteGap(highestEntry uint64, isCounted bool) {
	isWhole := s.calls[0].key&(interrupted|uncertain) == 0 && s.outer == nil
	for i := range s.calls {
		switch call := &s.calls[i]; {
		case i == 0 && !s.isEmpty():
		case i > 0 && call.sp > highestEntry, i == 1 && isWhole && (isCounted || call.sp != highestEntry):
			call.key |= interrupted
		default:
			call.key |= interrupted | uncertain
		}
	}
	if s.handler != nil {
		s.handler.noteGap(highestEntry, isCounted)
	}
}
