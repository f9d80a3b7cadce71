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

	// The parts of Total and Self that a child of fork spent in calls of its parent. Calls, Min and Max leave those out.
	InheritedTotal uint64 `json:"inherited_total_ns,omitempty"`
	InheritedSelf  uint64 `json:"inherited_self_ns,omitempty"`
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
}

func (s *sums) empty() bool { return s.Calls == 0 && s.Total == 0 && s.Self == 0 }

// tally sums the calls of each site.
type tally struct {
	sites        []sums
	inferred     uint64 // how many calls have a parent that is not certain
	inferredEnds uint64 // how many have an end that may be that of another call
	unfinished   uint64 // how many were open at the end

	functionAt []int32
	active     []int32 // how many calls of each function are open
	open       []openCall
}

type openCall struct {
	start     uint64
	inCallees uint64
	counted   bool // false for a call that was inherited through a fork
}

func tallyOf(v *view.View) (*tally, error) {
	t := &tally{sites: make([]sums, len(v.FunctionAt)), functionAt: v.FunctionAt, active: make([]int32, len(v.Functions))}
	t.open = []openCall{{}} // so that the outermost calls have a caller too
	for i := range t.sites {
		t.sites[i].Min = math.MaxUint64
	}
	err := v.Walk(view.Visitor{Visit: t.add})
	for i := range t.sites { // a site with no calls gets 0
		t.sites[i].Min = min(t.sites[i].Min, t.sites[i].Max)
	}
	return t, err
}

func (t *tally) add(batch file.Batch) error {
	open := t.open
	for _, e := range batch.Events {
		active := &t.active[t.functionAt[e.Site]]
		if e.Kind == file.Enter {
			*active++
			open = append(open, openCall{start: e.Time, counted: e.Flags&file.Inherited == 0})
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
		}
		if call.counted {
			s.Calls++
			s.Min, s.Max = min(s.Min, took), max(s.Max, took)
		} else {
			s.InheritedSelf += took - call.inCallees
			if *active == 0 {
				s.InheritedTotal += took
			}
		}
		if e.Flags != 0 {
			t.inferredEnds++
		}
		if e.Kind == file.Open {
			t.unfinished++
		}
	}
	t.open = open
	return nil
}
