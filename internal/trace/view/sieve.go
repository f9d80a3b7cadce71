package view

import (
	"cmp"
	"math"

	"github.com/innards-dev/innards/internal/trace/file"
)

// sieve drops the calls of one stack that a filter does not keep.
type sieve struct {
	sites             []siteRule
	maxDepth          int
	isTimed           bool
	minTime, from, to uint64

	open   []openCall
	depth  int // how many of the open calls are kept
	within int // how many of the open calls let their callees through
}

type siteRule struct {
	opens  bool // it passes Filter.Within, and so lets its callees through
	wanted bool // it passes Filter.Only and Filter.Exclude
}

type openCall struct{ opens, kept, isCut bool }

func (v *View) makeRules() {
	f := &v.Filter
	v.rules = nil
	if f.Within == nil && !f.dropsCallees() && !f.needsEnds() {
		return
	}
	rules := make([]siteRule, len(v.Functions))
	for i := range v.Functions {
		function := &v.Functions[i]
		rules[i].opens = f.Within == nil || function.matches(f.Within)
		rules[i].wanted = (f.Only == nil || function.matches(f.Only)) && !function.isExcludedBy(f.Exclude) && (!f.OwnCode || !IsSystem(&function.Function))
	}
	for _, function := range v.FunctionAt {
		v.rules = append(v.rules, rules[function])
	}
}

func newSieve(v *View, stack *file.StackRecord) *sieve {
	f := &v.Filter
	return &sieve{
		sites: v.rules, maxDepth: cmp.Or(f.Depth, math.MaxInt), isTimed: f.needsEnds(),
		minTime: uint64(f.MinTime), from: stack.Net(uint64(f.From)), to: stack.Net(cmp.Or(uint64(f.To), math.MaxInt64)),
	}
}

// sift moves the events that are kept to the front of the batch, and returns those.
func (s *sieve) sift(b file.Batch) file.Batch {
	n := 0
	for i, e := range b.Events {
		switch {
		case e.Kind != file.Enter:
			call := s.exit()
			if !call.kept {
				continue
			}
			if call.isCut {
				s.cutEnd(&e)
			}
		case !s.enter(s.sites[e.Site], !s.isTimed || s.isInTime(e.Time, b.Ends[i].Time)):
			continue
		case s.isTimed && (e.Time < s.from || b.Ends[i].Time > s.to):
			e.Time, e.Flags, s.open[len(s.open)-1].isCut = max(e.Time, s.from), e.Flags|file.Inherited|file.Cut, true
			s.cutEnd(&b.Ends[i])
		}
		b.Events[n] = e
		if b.Ends != nil {
			b.Ends[n] = b.Ends[i]
		}
		n++
	}
	return b.Slice(0, n)
}

// isInTime reports whether a call is long enough as a whole, and has a part in the window.
func (s *sieve) isInTime(start, end uint64) bool {
	return end-start >= s.minTime && (end > s.from || start >= s.from) && (start < s.to || end <= s.to)
}

func (s *sieve) cutEnd(e *file.Event) {
	e.Flags |= file.Cut
	if e.Time > s.to {
		e.Time, e.Kind = s.to, file.Open
	}
}

func (s *sieve) enter(rule siteRule, isInTime bool) bool {
	if rule.opens {
		s.within++
	}
	kept := rule.wanted && isInTime && s.within > 0 && s.depth < s.maxDepth
	if kept {
		s.depth++
	}
	s.open = append(s.open, openCall{opens: rule.opens, kept: kept})
	return kept
}

func (s *sieve) exit() openCall {
	call := s.open[len(s.open)-1]
	s.open = s.open[:len(s.open)-1]
	if call.opens {
		s.within--
	}
	if call.kept {
		s.depth--
	}
	return call
}
