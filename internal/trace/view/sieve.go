package view

import (
	"math"

	"github.com/innards-dev/innards/internal/trace/file"
)

// sieve drops the calls that a filter does not keep. All its state is about the
// open calls, so it is as new at the end of each stack.
type sieve struct {
	sites    []siteRule
	maxDepth int
	minTime  uint64

	open   []openCall
	depth  int // how many of the open calls are kept
	within int // how many of the open calls let their callees through
}

type siteRule struct {
	opens  bool // it passes Filter.Within, and so lets its callees through
	wanted bool // it passes Filter.Only and Filter.Exclude
}

type openCall struct{ opens, kept bool }

func newSieve(v *View, f Filter) *sieve {
	s := &sieve{maxDepth: f.Depth, minTime: uint64(f.MinTime)}
	if f.Depth == 0 {
		s.maxDepth = math.MaxInt
	}
	rules := make([]siteRule, len(v.Functions))
	for i := range v.Functions {
		function := &v.Functions[i]
		rules[i].opens = f.Within == nil || function.matches(f.Within)
		rules[i].wanted = (f.Only == nil || function.matches(f.Only)) && !function.isExcludedBy(f.Exclude)
	}
	for _, function := range v.FunctionAt {
		s.sites = append(s.sites, rules[function])
	}
	return s
}

// sift moves the events that are kept to the front of the batch, and returns those.
func (s *sieve) sift(b file.Batch) file.Batch {
	n := 0
	for i, e := range b.Events {
		var kept bool
		if e.Kind == file.Enter {
			kept = s.enter(s.sites[e.Site], s.minTime == 0 || b.Ends[i].Time-e.Time >= s.minTime)
		} else {
			kept = s.exit()
		}
		if kept {
			b.Events[n] = e
			if b.Ends != nil {
				b.Ends[n] = b.Ends[i]
			}
			n++
		}
	}
	b.Events = b.Events[:n]
	return b
}

func (s *sieve) enter(rule siteRule, longEnough bool) bool {
	if rule.opens {
		s.within++
	}
	kept := rule.wanted && longEnough && s.within > 0 && s.depth < s.maxDepth
	if kept {
		s.depth++
	}
	s.open = append(s.open, openCall{rule.opens, kept})
	return kept
}

func (s *sieve) exit() bool {
	call := s.open[len(s.open)-1]
	s.open = s.open[:len(s.open)-1]
	if call.opens {
		s.within--
	}
	if call.kept {
		s.depth--
	}
	return call.kept
}
