package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/parallel"
)

// maxRounds limits how often what callers are told may change. Real programs settle in a few.
const maxRounds = 24

// walkAll walks every routine, and those that it leads to, until each walk agrees with what is known of its callees.
func (a *analysis) walkAll() {
	a.addNamedByData()
	eachRoutine(a.routines, func(r *routine) {
		d := a.unwind.Find(r.entry)
		isDescribed := d != nil && !d.Doubtful && d.Start == r.entry
		r.callee.StartsWithoutFrame = isDescribed && !a.startsInsideFrame(r)
		isColdPart := isDescribed && !r.callee.StartsWithoutFrame && len(r.names) == 0
		r.callee.MustInline = isColdPart || isHelper(r.name())
	})
	pool := newWalkerPool(a)
	// Until it is known which calls return, a regular function may look irregular.
	trustBehaviour := false
	for round := 0; ; round++ {
		for more := true; more; {
			walked := a.walkPending(pool)
			more = a.learnOfStores(walked)
			more = a.discover(walked) || more || a.learnOfTables()
		}
		if round == maxRounds {
			a.giveUp()
			return
		}
		a.findReturning()
		if a.learn(trustBehaviour) {
			continue
		}
		trustBehaviour = true
		if !a.learn(trustBehaviour) {
			return
		}
	}
}

// inBatches spreads routines over the cores, that many at a time.
func inBatches(routines []*routine, size int, do func(batch []*routine)) {
	_ = parallel.Each((len(routines)+size-1)/size, func(i int) error {
		do(routines[i*size : min((i+1)*size, len(routines))])
		return nil
	})
}

// eachRoutine is inBatches for a little work on each.
func eachRoutine(routines []*routine, do func(*routine)) {
	inBatches(routines, 512, func(batch []*routine) {
		for _, r := range batch {
			do(r)
		}
	})
}

// walker is the scratch state of one worker.
type walker struct {
	*frame.Walker
	function frame.Function
	rows     cfi.Rows
}

// walkerPool keeps the walkers' memory from one round to the next.
type walkerPool chan *walker

func newWalkerPool(a *analysis) walkerPool {
	pool := make(walkerPool, parallel.Workers(len(a.routines)+1))
	for range cap(pool) {
		pool <- &walker{Walker: frame.NewWalker(a.convention, a)}
	}
	return pool
}

// walkPending returns the routines that it walked.
func (a *analysis) walkPending(pool walkerPool) []*routine {
	pending := slices.DeleteFunc(slices.Clone(a.routines), func(r *routine) bool { return r.walked || r.parent != nil })
	inBatches(pending, 16, func(batch []*routine) {
		w := <-pool
		defer func() { pool <- w }()
		for _, r := range batch {
			a.describe(&w.function, r)
			r.result, r.cfiFrame, r.walked = w.Walk(&w.function), a.cfiFrame(r, &w.rows), true
			r.callees = make([]*routine, len(r.result.Calls))
			for i, call := range r.result.Calls {
				r.callees[i] = a.routineCalledAt(call.Target)
			}
			r.callsFromFrame, r.callsWithoutFrame = a.judgeFirstCall(r)
		}
	})
	return pending
}

func (a *analysis) judgeFirstCall(r *routine) (hasFrame, hasNone bool) {
	pushed := a.convention.Pushed()
	for _, call := range r.result.Calls {
		if !call.Tail && call.At >= r.entry {
			return call.Depth > pushed && a.isInCodeSection(call.Target), call.Depth <= pushed
		}
	}
	return false, false
}

func (a *analysis) routineCalledAt(address uint64) *routine {
	if r := a.byEntry[address]; r != nil {
		return r
	}
	return a.byEntry[a.throughStub(address)]
}

// giveUp flags the routines whose last walk may rest on something that has since been corrected.
func (a *analysis) giveUp() {
	a.findReturning()
	a.learn(true)
	for _, r := range a.routines {
		if !r.walked && r.parent == nil {
			r.result.Problems = append(r.result.Problems, frame.Problem{Kind: frame.Unbalanced, At: r.entry, Detail: "it is not clear how its callees return"})
		}
	}
}
