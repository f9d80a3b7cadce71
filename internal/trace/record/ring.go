package record

import (
	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/raw"
)

// reopen starts a ring's thread with the calls that were open where its events begin.
func (p *packer) reopen(t *track, entries []raw.Event, isWhole bool) {
	if t.stream.Midway != 0 || (t.stream.ForkedFrom != 0 && t.stream.Overwritten != 0) {
		t.thread.Gap()
	}
	t.thread.SetStackTop(t.cursor.StackTop(), t.stream.TID == t.process.PID)
	t.cursor.Pending() // for the clock of the first chunk of events
	t.last = max(t.last, t.cursor.Clock.Start())
	open := make([]calls.Event, len(entries))
	for i, e := range entries {
		if e.Site() == 0 {
			p.filter.WasPaused = true
		} else if p.sites.learn(e.Site(), t.process.Image) {
			open[i] = calls.Event{Site: p.sites.known(e.Site()), SP: e.SP()}
		}
	}
	t.thread.Reopen(open, t.last, t.process.streams == 1)
	if !isWhole {
		t.thread.Gap()
	}
}
