package calls

import (
	"slices"

	"github.com/innards-dev/innards/internal/trace/file"
)

// A function is pruned once it has had so many calls within a time, if all its calls so far were tiny on average.
// One that is usually quick and sometimes very slow therefore stays. The times are nanoseconds.
const (
	manyCalls    = 10_000
	pruningTime  = 1_000_000_000
	tinyDuration = 2000
)

// usage is what a function has cost, and what has been done about that.
type usage struct {
	calls, duration uint64 // of those that have returned
	since           uint64 // when the latest run of manyCalls began
	isPruned        bool
	hasArguments    bool // which were asked for, so it is never pruned

	marked   []file.FunctionID // as pruned; twins have several
	sites    []*Site
	hookless []*subprogram // in which its inlined calls are
}

// takeAndWeigh is Enter or Exit under Options.Prune.
func (t *Thread) takeAndWeigh(e *Event) {
	if !e.IsExit {
		t.Enter(e.Site, e.Time, e.SP)
		return
	}
	on := t.current
	entry, start, level := on.top().site, on.top().start, len(on.calls)-1
	t.Exit(e.Site, e.Time, e.SP)
	if entry != nil && entry.function == e.Site.function && len(on.calls) == level {
		t.b.weigh(entry.function, start, e.Time)
	}
}

func (b *Builder) weigh(f *function, start, end uint64) {
	if f.calls == 0 {
		f.since = start
	}
	f.calls, f.duration = f.calls+1, f.duration+max(end, start)-start
	if f.calls%manyCalls == 0 {
		b.review(f, end)
	}
}

func (b *Builder) review(f *function, now uint64) {
	isFrequent := now <= f.since+pruningTime
	f.since = now
	if f.isPruned || f.hasArguments || !isFrequent || f.duration > f.calls*tinyDuration {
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

// prune stops the writing of an entry site. Its calls that are open still get their ends.
func (b *Builder) prune(s *Site) {
	f, id := s.function, b.out.Names.Sites[s.id].Function
	if id != 0 && !slices.Contains(f.marked, id) {
		f.marked = append(f.marked, id)
		b.out.AddPruned(id)
	}
	s.prunedID, s.id = s.id, 0
}
