package record

import (
	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/raw"
)

// ringStart is what a ring has kept of the events that it gave up.
type ringStart struct {
	entries []raw.Event // that are yet to be packed
	isWhole bool
}

// reopen prepares to start a ring's thread with the calls that were open where its events begin.
func (t *track) reopen(entries []raw.Event, isWhole bool) {
	if t.stream.Midway != 0 || (t.stream.ForkedFrom != 0 && t.stream.Overwritten != 0) {
		t.thread.Gap()
	}
	if t.process.streams > 1 {
		t.thread.Pause()
	}
	t.thread.SetStackTop(t.cursor.StackTop(), t.stream.TID == t.process.PID)
	t.cursor.Pending() // for the clock of the first chunk of events
	t.last = max(t.last, t.cursor.Clock.Start())
	t.ringStart = &ringStart{entries, isWhole}
}

// beginRing packs a ring's start, and reports false if some of it must wait for its turn.
func (p *packer) beginRing(t *track, turn turn) bool {
	mustWait := func(e raw.Event) bool {
		t.next = e
		return t.process.streams > 1 && (turn.limit == 0 || (turn.rival != nil && turn.rival.next.IsBefore(e)))
	}
	start := t.ringStart
	for ; len(start.entries) > 0; start.entries = start.entries[1:] {
		e := start.entries[0]
		if mustWait(e) {
			return false
		}
		var site *calls.Site
		if e.Site() == 0 {
			p.filter.WasPaused = true
		} else if p.sites.learn(e.Site(), t.process.Image) {
			site = p.sites.known(e.Site())
		}
		t.thread.Reopen(site, e.SP())
	}
	if mustWait(t.cursor.Clock.StartEvent()) {
		return false
	}
	t.thread.BeginRing(t.last, p.isForkOfThreads(t.process))
	if !start.isWhole {
		t.thread.Gap()
	}
	t.ringStart = nil
	return true
}

// isForkOfThreads reports whether a process may descend by forks alone from one that had several threads.
func (p *packer) isForkOfThreads(child *process) bool {
	for _, other := range p.processes {
		if other.Image == child.Image && other.Start < child.Start && other.streams > 1 {
			return true
		}
	}
	return false
}

// noteEndOfCopy is for a snapshot, in which each ring ends at another time.
func (p *packer) noteEndOfCopy(t *track) {
	end, _ := t.stream.End()
	if until, isCopy := p.until[t.id]; isCopy && end == 0 {
		t.thread.LoseRest(until)
	}
	if from, lacksThreads := p.until[raw.LateStreams]; lacksThreads {
		t.thread.LoseSibling(from)
	}
}
