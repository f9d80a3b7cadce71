package calls

import (
	"slices"

	"github.com/innards-dev/innards/internal/trace/file"
)

// A function is pruned once it has had so many calls within a time, if all its calls so far were tiny on average.
const (
	manyCalls    = 10_000
	pruningTime  = 1_000_000_000
	tinyDuration = 1000
)

// usage is what a function has cost, and what has been done about that.
type usage struct {
	calls, duration uint64 // of those that have returned
	since           uint64 // when the latest run of manyCalls began
	isPruned        bool

	marked   []file.FunctionID // as pruned; twins have several
	sites    []*Site
	hookless []*subprogram // in which its inlined calls are
}

// takeAndWeigh is Enter or Exit under Options.Prune.
func (t *Thread) takeAndWeigh(e *Event) {
	if !e.IsExit {
		t.Enter(e.Site, e.Time, e.SP)
		on := t.current
		level := len(on.calls) - 1
		for len(on.starts) <= level {
			on.starts = append(on.starts, 0)
		}
		on.starts[level] = e.Time
		return
	}
	on := t.current
	entry, level := on.top().site, len(on.calls)-1
	t.Exit(e.Site, e.Time, e.SP)
	if entry != nil && entry.function == e.Site.function && len(on.calls) == level && entry.isWanted() {
		t.b.weigh(entry.function, on.starts[level], e.Time)
	}
}

func (b *Builder) weigh(f *function, start, end uint64) {
	if f.calls%manyCalls == 0 {
		f.since = start
	}
	f.calls, f.duration = f.calls+1, f.duration+max(end, start)-start
	if f.calls%manyCalls != 0 || end > f.since+pruningTime || f.duration > f.calls*tinyDuration {
		return
	}
	f.isPruned = true
	for _, s := range f.sites {
		if s.isEntry {
			s.entry.parent = noKey
			b.noteEntry(s)
		}
	}
}

func (b *Builder) markPruned(s *Site) {
	f, id := s.function, b.out.Names.Sites[s.id].Function
	if id != 0 && !slices.Contains(f.marked, id) {
		f.marked = append(f.marked, id)
		b.out.AddPruned(id)
	}
}
