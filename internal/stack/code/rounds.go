package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// The walk of a routine depends on the summaries of its callees (frame.Callee): whether they return, which
// registers they preserve, and whether they must be walked inline. The summaries come from the callees' walks, and
// calls may be recursive, so the two are computed in rounds, up to a fixed point. A routine starts with the summary
// of an ordinary function, which returns and keeps to the calling convention.
//
//	f:  push {r4, lr}      die:  push {r4, lr}      halt:  b halt
//	    ...                      bl halt
//	    bl die                   (bytes that return)
//	    (bytes that unbalance the stack)
//
//	round 0  All three are walked, and f and die go on past their calls. halt is seen never to return.
//	round 1  The callers whose results depend on that (frame.Result.DependsOn) are walked again. If die
//	         is one, it now ends at its call, and so never returns either.
//	round 2  f is walked again, and loses its false problem. No summary changes, so this is the fixed point.
//
// The walks of a round run in parallel, and summaries change only between them, so the result does not depend on
// the number of workers. Summaries are not monotonic, as a later walk may correct one. Hence the limit on rounds.

// maxRounds limits how often the summaries may change. Real programs converge in a few.
const maxRounds = 24

// walkAll walks every routine, and those that it leads to, until each walk agrees with what is known of its callees.
func (a *analysis) walkAll() {
	a.addNamedByData()
	eachRoutine(a.routines, func(r *routine) {
		d := a.unwind.Find(r.entry)
		hasOwnFDE := d != nil && !d.Doubtful && d.Start == r.entry
		r.callee.StartsWithoutFrame = hasOwnFDE && !a.startsInsideFrame(r)
		isColdPart := hasOwnFDE && !r.callee.StartsWithoutFrame && len(r.names) == 0
		r.callee.ReturnsByTrap = frame.ReturnsByTrap(r.name())
		r.callee.MustInline = isColdPart || frame.IsHelper(r.name()) || a.startsAsHelper(r)
	})
	a.walkers = newWalkerPool(a)
	// Until it is known which calls return, an ordinary function may seem to break the calling convention.
	// So nothing is concluded from that before the summaries have converged once.
	trustBehaviour := false
	for round := 0; ; round++ {
		a.walkUntilNonePending()
		if round == maxRounds {
			a.flagUnconverged()
			return
		}
		a.findReturning()
		if a.updateSummaries(trustBehaviour) {
			continue
		}
		trustBehaviour = true
		if !a.updateSummaries(trustBehaviour) {
			return
		}
	}
}

func (a *analysis) startsAsHelper(r *routine) bool {
	knows := a.program.Processor.IsHelper
	return knows != nil && knows(a.SectionAt(r.entry).From(r.entry))
}

// walkUntilNonePending is one round. Walks find new routines, and stores to what other walks took for constant, which call for further walks.
func (a *analysis) walkUntilNonePending() {
	for {
		walked := a.walkPending()
		invalidated := a.recordStores(walked)
		discovered := a.discover(slices.Clone(walked))
		if woken := a.wakeUsed(walked); invalidated || discovered || woken {
			continue
		}
		// A table ends at the next address that is referred to, so this waits until no new routine turns up.
		if !a.publishTableEnds() {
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
	lifter   *lift.Lifter // nil until pointers are followed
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

// each spreads routines over the walkers.
func (pool walkerPool) each(routines []*routine, do func(*walker, *routine)) {
	inBatches(routines, 16, func(batch []*routine) {
		w := <-pool
		defer func() { pool <- w }()
		for _, r := range batch {
			do(w, r)
		}
	})
}

func (r *routine) isPending() bool { return !r.walked && r.parent == nil && !r.isDormant }

// walkPending returns the routines that it walked.
func (a *analysis) walkPending() []*routine {
	pending := slices.DeleteFunc(slices.Clone(a.routines), func(r *routine) bool { return !r.isPending() })
	a.walkers.each(pending, func(w *walker, r *routine) {
		a.describe(&w.function, r)
		r.result = w.Walk(&w.function)
		a.flagUnapplied(r, w.function.Parts)
		r.cfiFrame = a.cfiFrame(r, &w.rows)
		r.walked = true
		r.callees = make([]*routine, len(r.result.Calls))
		for i, call := range r.result.Calls {
			r.callees[i] = a.routineCalledAt(call.Target)
		}
		r.callsFromFrame, r.callsWithoutFrame = a.judgeFirstCall(r)
	})
	return pending
}

// judgeFirstCall reports whether a routine makes its first call with a frame set up, or with none.
// Neither holds if it makes no call, or has a frame but calls something that is not code.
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

// flagUnconverged flags the routines whose last walk may rest on something that has since been corrected.
func (a *analysis) flagUnconverged() {
	a.findReturning()
	a.updateSummaries(true)
	for _, r := range a.routines {
		if r.isPending() {
			r.result.Problems = append(r.result.Problems, frame.Problem{Kind: frame.Unbalanced, At: r.entry, Detail: "it is not clear how its callees return"})
		}
	}
}
