package codemap

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// spans finds the items whose addresses hold a given one. They may overlap.
type spans struct {
	all []span
}

type span struct {
	low, high uint64
	maxHigh   uint64 // of this span and those before it, at which a search backwards can stop
	item      int
}

func (s *spans) add(low, high uint64, item int) {
	s.all = append(s.all, span{low: low, high: high, item: item})
}

// sort must come between add and holding.
func (s *spans) sort() {
	slices.SortFunc(s.all, func(a, b span) int {
		if a.low != b.low {
			return cmp.Compare(a.low, b.low)
		}
		return b.item - a.item
	})
	var maxHigh uint64
	for i := range s.all {
		maxHigh = max(maxHigh, s.all[i].high)
		s.all[i].maxHigh = maxHigh
	}
}

// holding yields the span that starts nearest first, and among equals the lowest item.
func (s *spans) holding(address uint64) iter.Seq[*span] {
	return func(yield func(*span) bool) {
		i := sort.Search(len(s.all), func(i int) bool { return s.all[i].low > address })
		for i--; i >= 0 && s.all[i].maxHigh > address; i-- {
			if s.all[i].high > address && !yield(&s.all[i]) {
				return
			}
		}
	}
}

// first returns the first span that holding would yield, or nil.
func (s *spans) first(address uint64) *span {
	for found := range s.holding(address) {
		return found
	}
	return nil
}
