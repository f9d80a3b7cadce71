package report

import (
	"math"

	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

// sums adds up calls. Times are in nanoseconds.
type sums struct {
	Calls uint64 `json:"calls"`
	Total uint64 `json:"total_ns"` // of the calls that are not inside another of the same function
	Self  uint64 `json:"self_ns"`  // less the time in callees
	Min   uint64 `json:"min_ns"`
	Max   uint64 `json:"max_ns"`
	P50   uint64 `json:"p50_ns"`
	P99   uint64 `json:"p99_ns"`

	// The parts of Total and Self that a child of fork spent in calls of its parent, or that are in calls which
	// a window cuts. The other figures leave those out.
	InheritedTotal uint64 `json:"inherited_total_ns,omitempty"`
	InheritedSelf  uint64 `json:"inherited_self_ns,omitempty"`

	*split // of Self

	hooks     uint64 // how many ran within Total
	durations histogram
	countsIn  *histogram // for a site: its own durations, or those of another
}

func (s *sums) add(other sums) {
	if s.Calls == 0 || (other.Calls > 0 && other.Min < s.Min) {
		s.Min = other.Min
	}
	s.Calls += other.Calls
	s.Total += other.Total
	s.Self += other.Self
	s.InheritedTotal += other.InheritedTotal
	s.InheritedSelf += other.InheritedSelf
	s.Max = max(s.Max, other.Max)
	s.split = s.plus(other.split)
	s.hooks += other.hooks
	s.durations.merge(other.durations)
}

// finish works out the percentiles, once all has been added.
func (s *sums) finish() {
	s.P50, s.P99 = s.durations.percentile(50, s.Calls), s.durations.percentile(99, s.Calls)
}

func (s *sums) empty() bool { return s.Calls == 0 && s.Total == 0 && s.Self == 0 }

// tally sums the calls of each site.
type tally struct {
	sites        []sums
	inferred     uint64 // how many calls have a parent that is not certain
	inferredEnds uint64 // how many have an end that may be that of another call
	unfinished   uint64 // how many were open at the end

	events     uint64 // so far
	functionAt []int32
	active     []int32 // how many calls of each function are open
	open       []openCall
}

type openCall struct {
	start     uint64
	inCallees uint64
	event     uint64 // the number of its entry
	counted   bool   // false for a call that was inherited through a fork
}

// tallyOf keeps the durations of each site apart only if asked to. Otherwise one site of each function has those
// of all, which is enough for the function's percentiles, and fits in the cache.
func tallyOf(v *view.View, bySite bool) (*tally, error) {
	t := &tally{sites: make([]sums, len(v.FunctionAt)), functionAt: v.FunctionAt, active: make([]int32, len(v.Functions))}
	t.open = []openCall{{}} // so that the outermost calls have a caller too
	shared := make([]*histogram, len(v.Functions))
	for i := range t.sites {
		function := v.FunctionAt[i]
		if bySite || shared[function] == nil {
			shared[function] = &t.sites[i].durations
		}
		t.sites[i].Min, t.sites[i].countsIn = math.MaxUint64, shared[function]
	}
	err := v.Walk(alsoSplit(v, t.sites, t.add))
	for i := range t.sites { // a site with no calls gets 0
		t.sites[i].Min = min(t.sites[i].Min, t.sites[i].Max)
	}
	return t, err
}

// rows returns the sums of each function of the view.
func (t *tally) rows(v *view.View) []functionRow {
	rows := make([]functionRow, len(v.Functions))
	for i := range rows {
		rows[i] = newFunctionRow(&v.Functions[i])
	}
	for site, s := range t.sites {
		rows[v.FunctionAt[site]].add(s)
	}
	for i := range rows {
		rows[i].finish()
	}
	return rows
}

func (t *tally) add(batch file.Batch) error {
	open := t.open
	for i := range batch.Events {
		e := &batch.Events[i]
		active := &t.active[t.functionAt[e.Site]]
		if e.Kind == file.Enter {
			*active++
			open = append(open, openCall{start: e.Time, event: t.events + uint64(i), counted: e.Flags&file.Inherited == 0})
			if e.Flags == file.Inferred {
				t.inferred++
			}
			continue
		}
		call, s := &open[len(open)-1], &t.sites[e.Site]
		open = open[:len(open)-1]
		took := e.Time - call.start
		open[len(open)-1].inCallees += took
		s.Self += took - call.inCallees
		*active--
		if *active == 0 {
			s.Total += took
			s.hooks += t.events + uint64(i) - call.event
		}
		if call.counted {
			s.Calls++
			s.Min, s.Max = min(s.Min, took), max(s.Max, took)
			s.countsIn.add(took, 1)
		} else {
			s.InheritedSelf += took - call.inCallees
			if *active == 0 {
				s.InheritedTotal += took
			}
		}
		if e.Flags&file.Inferred != 0 {
			t.inferredEnds++
		}
		if e.Kind == file.Open && e.Flags&file.Cut == 0 {
			t.unfinished++
		}
	}
	t.open, t.events = open, t.events+uint64(len(batch.Events))
	return nil
}
