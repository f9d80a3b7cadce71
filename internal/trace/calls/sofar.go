package calls

import (
	"maps"
	"math"
	"slices"
)

// DoubtSoFar marks the calls that closing the running threads, and their processes, would show to be inferred.
func (b *Builder) DoubtSoFar(running []*Thread) {
	for _, t := range running {
		own := t.span
		own.low, own.to = math.MaxUint64, math.MaxUint64
		for i := 0; i < len(t.own.calls) && t.own.calls[i].key&unplaced == 0; i++ {
			own.low = min(own.low, t.own.calls[i].lowest)
		}
		t.process.doubtBorrowedStacks([]span{own})
	}
	b.Settle(0)
}

// Settle forgets the threads that ended before a time. All events from before it must have been taken.
func (b *Builder) Settle(time uint64) {
	for _, id := range slices.Sorted(maps.Keys(b.processes)) {
		p := b.processes[id]
		p.doubtBorrowedStacks(p.spans)
		p.spans = slices.DeleteFunc(p.spans, func(s span) bool { return s.to < time })
	}
}
