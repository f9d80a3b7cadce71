package program

import (
	"cmp"
	"slices"
	"sort"
)

// Range is a run of addresses, less its End.
type Range struct{ Start, End uint64 }

// Ranges are sorted, and do not overlap.
type Ranges []Range

// Merge sorts some ranges in place, and returns them with those that overlap or touch joined.
func Merge(ranges []Range) (merged Ranges) {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	for _, r := range ranges {
		if last := len(merged) - 1; last >= 0 && r.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, r.End)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// Overlapping returns those that have an address from start to end.
func (l Ranges) Overlapping(start, end uint64) Ranges {
	l = l[sort.Search(len(l), func(i int) bool { return l[i].End > start }):]
	return l[:sort.Search(len(l), func(i int) bool { return l[i].Start >= end })]
}

// Holds reports whether an address is in one of them.
func (l Ranges) Holds(address uint64) bool { return len(l.Overlapping(address, address+1)) > 0 }
