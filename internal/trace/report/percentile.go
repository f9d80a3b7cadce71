package report

import "math/bits"

// Durations are counted in buckets, 32 to each power of two: 1,024 to 1,055 ns share one, as do 2,048 to 2,111.
// A bucket remembers its longest. So a percentile is the duration of a real call, and at most 1/32 above the exact one.
const (
	bucketBits      = 5
	bucketsInOctave = 1 << bucketBits
)

type bucket struct{ calls, longest uint64 }

// histogram has a row of buckets for each power of two that has occurred.
type histogram []*[bucketsInOctave]bucket

func (h *histogram) add(took, calls uint64) {
	shift := max(bits.Len64(took)-bucketBits-1, 0)
	index := uint(shift<<bucketBits) + uint(took>>shift)
	octave := int(index >> bucketBits)
	if octave >= len(*h) || (*h)[octave] == nil {
		h.addRow(octave)
	}
	b := &(*h)[octave][index%bucketsInOctave]
	b.calls, b.longest = b.calls+calls, max(b.longest, took)
}

func (h *histogram) addRow(octave int) {
	*h = append(*h, make(histogram, max(octave+1-len(*h), 0))...)
	(*h)[octave] = new([bucketsInOctave]bucket)
}

// each yields the buckets that have calls, the shortest first.
func (h histogram) each(yield func(bucket) bool) {
	for _, row := range h {
		for i := 0; row != nil && i < len(row); i++ {
			if row[i].calls > 0 && !yield(row[i]) {
				return
			}
		}
	}
}

func (h *histogram) merge(other histogram) {
	for b := range other.each {
		h.add(b.longest, b.calls)
	}
}

// percentile returns the duration that some percent of all the calls do not exceed.
func (h histogram) percentile(percent, all uint64) uint64 {
	var seen uint64
	for b := range h.each {
		seen += b.calls
		if 100*seen >= percent*all {
			return b.longest
		}
	}
	return 0
}
