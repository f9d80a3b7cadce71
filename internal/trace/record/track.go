package record

import (
	"time"

	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/raw"
)

const (
	// A slot that is not filled, or the child of a fork, is waited for until this
	// many chunks have piled up behind it, or for this long.
	mostBacklog = 16
	longestWait = time.Second

	// slotsPerTurn keeps one busy thread from starving the others.
	slotsPerTurn = 1 << 19
)

// track is a stream that is being packed.
type track struct {
	stream  *raw.Stream
	id      uint32
	process *process // nil until the stream is valid
	cursor  *raw.Cursor
	thread  *calls.Thread

	argumentData raw.ArgumentData // of the next entry
	ringStart    *ringStart       // if not nil, what comes before its events

	last         uint64    // the time of the last event
	pausedAt     uint64    // the time of the first event that the latest pause skipped
	next         raw.Event // the one that waits for its turn
	hasBacklog   bool      // the last poll left some of its events
	isPaused     bool
	hasEnded     bool      // the thread is gone, though not its process
	stalledSince time.Time // zero unless it waits
	cut          bool      // its last events did not fit in the trace
	done         bool
}

// begin reports false for the child of a fork that its parent has yet to reach.
func (p *packer) begin(t *track) bool {
	if t.cursor != nil {
		return true
	}
	s := t.stream
	lacksStart := s.Midway != 0 || s.Overwritten != 0 || s.Packed != 0
	hasInherited := t.thread != nil && s.Overwritten == 0
	if t.thread == nil {
		if parent := p.byStream[s.ForkedFrom]; parent != nil && !p.orphans[t.id] && !p.final {
			return false
		}
		t.thread = p.builder.Thread(t.process.id, int(s.TID))
		lacksStart = lacksStart || s.ForkedFrom != 0
	}
	p.losses.packedElsewhere += s.Packed
	t.cursor = p.folder.Cursor(s)
	if open, isWhole := t.cursor.OpenCalls(); !hasInherited && (len(open) > 0 || isWhole) {
		t.reopen(open, isWhole)
	} else if lacksStart {
		t.thread.Gap()
	}
	p.noteEndOfCopy(t)
	p.filter.WasPaused = p.filter.WasPaused || s.Midway != 0
	p.losses.overwritten += s.Overwritten
	return true
}

// progress is why the packing of a track has stopped.
type progress int

const (
	drained  progress = iota // to its very end
	caughtUp                 // with its thread
	behind                   // there are more events, which are left for the next poll
	waiting                  // for the turn of its next event
)

// drain packs a stream as far as it can.
func (p *packer) drain(t *track, turn turn, ended bool) progress {
	if t.ringStart != nil && !p.beginRing(t, turn) {
		return waiting
	}
	for passed := 0; ended || passed < slotsPerTurn; passed++ {
		slots := t.cursor.Pending()
		// A thread that could get no more room lost events before the others had heard of the stop.
		if len(slots) == 0 && (t.cursor.Damaged || (t.cursor.IsFull() && t.stream.Lost.Load() > 0)) {
			t.thread.LoseRest(t.last)
		}
		switch {
		case len(slots) == 0 && ended:
			return drained
		case len(slots) == 0:
			return caughtUp
		}
		taken, mustWait := p.feed(t, turn, slots)
		if taken > 0 {
			t.cursor.Take(taken)
			t.stalledSince, passed = time.Time{}, passed+taken
		}
		switch {
		case mustWait:
			t.next, _ = slots[taken].Event()
			return waiting
		case taken > 0 || p.handleOtherSlot(t, &slots[0], ended):
		case t.stalledSince.IsZero():
			return caughtUp
		default:
			return behind
		}
	}
	p.isBehind = true
	return behind
}

// feed packs the calls of hooks at the start of the slots, and returns how many
// those were, and whether it stopped at one whose turn has not come.
func (p *packer) feed(t *track, turn turn, slots []raw.Slot) (taken int, mustWait bool) {
	first, filled := slots[0].Event()
	if !filled {
		return 0, false
	}
	t.cut = t.cut || (p.overflowed != nil && p.overflowed())
	if t.cut {
		return p.discard(slots), false
	}
	t.thread.SetStackTop(t.cursor.StackTop(), t.stream.TID == t.process.PID)
	batch, due := calls.Batch{Slots: slots, Clock: t.cursor.Clock, Sites: p.sites.sites}, turn.due(&t.cursor.Clock, first)
	if t.argumentData != nil {
		return p.takeWithArguments(t, &batch, due)
	}
	taken, mustWait = t.thread.Take(&batch, due)
	if taken > 0 {
		last, _ := slots[taken-1].Event()
		t.last = batch.Clock.Time(last)
	}
	t.process.last = max(t.process.last, t.last)
	p.events += uint64(taken)
	return taken, mustWait
}

func (p *packer) discard(slots []raw.Slot) (taken int) {
	for ; taken < len(slots); taken++ {
		if e, filled := slots[taken].Event(); !filled || e.Site() == 0 {
			break
		}
	}
	p.losses.stopped += uint64(taken)
	return taken
}

// handleOtherSlot deals with a slot that feed would not take, and reports false if it must wait.
func (p *packer) handleOtherSlot(t *track, slot *raw.Slot, ended bool) bool {
	e, filled := slot.Event()
	child, isFork := e.Child()
	switch {
	case !filled:
		if !ended && (t.cursor.Backlog(1) == 0 || t.canWait()) {
			return false
		}
		// If we were preempted since the look above, the thread may have filled it and many chunks more.
		if _, isFilled := slot.Event(); !isFilled {
			t.cursor.Skip()
		}
		return true
	case e.Site() != 0:
		if p.sites.learn(e.Site(), t.process.Image) {
			return true
		}
		p.losses.unreadable++
		t.argumentData = nil
		t.thread.Gap()
	case e.IsArgumentData():
		t.argumentData = t.argumentData.Add(e)
	case e.IsWork():
		if from, to := t.cursor.Clock.Work(e); from < to && !t.cut {
			p.out.AddWork(t.process.id, int(t.stream.TID), from, to)
		}
	case !isFork:
		p.filter.WasPaused = true
		t.takeGap(e)
	case !p.fork(t, child, t.cursor.Clock.Time(e)):
		return false
	}
	t.cursor.Take(1)
	t.stalledSince = time.Time{}
	return true
}

func (t *track) takeGap(mark raw.Event) {
	t.isPaused = mark.BeginsPause()
	if skipped, isKnown := mark.Summary(); isKnown {
		t.thread.Resume(t.pausedAt, calls.Skipped(skipped))
	} else if t.isPaused {
		t.pausedAt = t.cursor.Clock.Time(mark)
		t.thread.Pause()
	} else {
		t.thread.Gap()
	}
}

func (t *track) canWait() bool {
	if t.stalledSince.IsZero() {
		t.stalledSince = time.Now()
	}
	return t.cursor.Backlog(mostBacklog) < mostBacklog && time.Since(t.stalledSince) < longestWait
}

// fork gives a child the calls that are open in its parent, and reports false if the child is yet to start.
func (p *packer) fork(parent *track, stream uint32, now uint64) bool {
	child := p.byStream[stream]
	if child == nil || child.process == nil {
		// The next poll may find it. If the fork failed, none will.
		if !p.final && parent.canWait() {
			return false
		}
		p.orphans[stream] = true
	} else if child.thread == nil && !child.done && !parent.cut && child.stream.ForkedFrom != 0 {
		child.thread, child.last = parent.thread.Fork(child.process.id, int(child.stream.TID), now), now
	}
	return true
}

// end closes the calls that a stream leaves open.
func (p *packer) end(t *track) {
	lost := t.stream.Lost.Load()
	threadEnd, endsProcess := t.stream.End()
	isFirstToEnd := threadEnd != 0 && !endsProcess
	at, kind := t.process.last, file.Open
	switch {
	case lost > 0 || t.cut || t.cursor.Damaged:
		at = t.last
	case isFirstToEnd:
		at, kind = p.folder.Since(threadEnd), file.Unwound
	default:
		kind = t.process.end()
		if until, isCopy := p.until[t.id]; isCopy {
			at = min(at, until)
		}
	}
	if t.isPaused {
		t.thread.EndInPause(t.pausedAt, kind)
	}
	if isFirstToEnd && kind == file.Unwound {
		t.thread.LeaveCoroutines(at)
	}
	t.thread.Close(at, kind)
	if isFirstToEnd || t.process.gone {
		t.cursor.Close()
	}
	p.losses.stopped += lost
	p.losses.late += t.cursor.Late
	p.losses.damaged = p.losses.damaged || t.cursor.Damaged
	t.thread = nil
	delete(p.byStream, t.id)
}
