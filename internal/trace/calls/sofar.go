package calls

import (
	"math"

	"github.com/innards-dev/innards/internal/trace/file"
)

// DoubtSoFar marks the calls that closing the running threads, and their processes, would show to be inferred.
func (b *Builder) DoubtSoFar(running []*Thread) {
	closed := map[*process]int{}
	for _, p := range b.processes {
		closed[p] = len(p.spans)
	}
	for _, t := range running {
		if span := t.span; span.high != 0 {
			span.low, span.to = math.MaxUint64, math.MaxUint64
			for i := range t.own.calls {
				call := &t.own.calls[i]
				if call.key&unplaced != 0 {
					break
				}
				span.low = min(span.low, call.lowest)
			}
			t.process.spans = append(t.process.spans, span)
		}
	}
	for id := range file.ProcessID(len(b.out.Names.Processes)) {
		if p := b.processes[id]; p != nil {
			p.doubtBorrowedStacks()
			p.spans = p.spans[:closed[p]]
		}
	}
}
