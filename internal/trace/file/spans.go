package file

import (
	"math"
	"sort"
)

// spans is a set of times, as stretches in order that do not overlap.
type spans []span

type span struct {
	from, to uint64
	before   uint64 // the length of all the earlier ones
}

// add takes what of a stretch lies after all the others.
func (s *spans) add(from, to uint64) {
	var last span
	if len(*s) > 0 {
		last = (*s)[len(*s)-1]
	}
	from = max(from, last.to)
	if from < to {
		*s = append(*s, span{from, to, last.before + last.to - last.from})
	}
}

// after returns the index of the first stretch that starts after a time.
func (s spans) after(time uint64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].from > time })
}

// upTo returns how much of the set lies before a time.
func (s spans) upTo(time uint64) uint64 {
	i := s.after(time)
	if i == 0 {
		return 0
	}
	return s[i-1].before + min(time, s[i-1].to) - s[i-1].from
}

// freeFrom returns how long it is from a time until the set has any.
func (s spans) freeFrom(time uint64) uint64 {
	switch i := s.after(time); {
	case i > 0 && time < s[i-1].to:
		return 0
	case i < len(s):
		return s[i].from - time
	}
	return math.MaxUint64
}

// skip returns the latest time before which so much lies outside the set.
func (s spans) skip(outside uint64) uint64 {
	i := sort.Search(len(s), func(i int) bool { return s[i].from-s[i].before > outside })
	if i == 0 {
		return outside
	}
	return outside + s[i-1].before + s[i-1].to - s[i-1].from
}
