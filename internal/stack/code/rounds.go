package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/parallel"
)

// maxRounds limits how often what callers are told may change. Real programs settle in a few.
const maxRounds = 24

// walkAll walks every routine, and those that it leads to, until each walk agrees with what is known of its callees.
func (p *program) walkAll() {
	p.addNamedByData()
	eachRoutine(p.routines, func(r *routine) {
		d := p.unwind.Find(r.entry)
		isDescribed := d != nil && !d.Doubtful && d.Start == r.entry
		r.callee.Fresh = isDescribed && !p.startsInsideFrame(r)
		isColdPart := isDescribed && !r.callee.Fresh && len(r.names) == 0
		r.callee.Irregular = isColdPart || isHelper(r.name())
	})
	pool := newWalkerPool(p)
	// Until it is known which calls return, a regular function may look irregular.
	trustBehaviour := false
	for round := 0; ; round++ {
		for more := true; more; {
			walked := p.walkPending(pool)
			more = p.learnOfStores(walked)
			more = p.discover(walked) || more || p.learnOfTables()
		}
		if round == maxRounds {
			p.giveUp()
			return
		}
		p.findReturning()
		if p.learn(trustBehaviour) {
			continue
		}
		trustBehaviour = true
		if !p.learn(trustBehaviour) {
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

func newWalkerPool(p *program) walkerPool {
	pool := make(walkerPool, parallel.Workers(len(p.routines)+1))
	for range cap(pool) {
		pool <- &walker{Walker: frame.NewWalker(p.convention, p)}
	}
	return pool
}

// walkPending returns the routines that it walked.
func (p *program) walkPending(pool walkerPool) []*routine {
	pending := slices.DeleteFunc(slices.Clone(p.routines), func(r *routine) bool { return r.walked || r.parent != nil })
	inBatches(pending, 16, func(batch []*routine) {
		w := <-pool
		defer func() { pool <- w }()
		for _, r := range batch {
			p.describe(&w.function, r)
			r.result, r.cfiFrame, r.walked = w.Walk(&w.function), p.cfiFrame(r, &w.rows), true
			r.callees = make([]*routine, len(r.result.Calls))
			for i, call := range r.result.Calls {
				r.callees[i] = p.routineCalledAt(call.Target)
			}
			r.callsFromFrame, r.callsWithoutFrame = p.judgeFirstCall(r)
		}
	})
	return pending
}

func (p *program) judgeFirstCall(r *routine) (hasFrame, hasNone bool) {
	var pushed int64
	if p.convention.Link == insn.None {
		pushed = int64(p.word)
	}
	for _, call := range r.result.Calls {
		if !call.Tail && call.At >= r.entry {
			return call.Depth > pushed && p.isInCodeSection(call.Target), call.Depth <= pushed
		}
	}
	return false, false
}

func (p *program) routineCalledAt(address uint64) *routine {
	if r := p.byEntry[address]; r != nil {
		return r
	}
	return p.byEntry[p.throughStub(address)]
}

// giveUp flags the routines whose last walk may rest on something that has since been corrected.
func (p *program) giveUp() {
	p.findReturning()
	p.learn(true)
	for _, r := range p.routines {
		if !r.walked && r.parent == nil {
			r.result.Troubles = append(r.result.Troubles, frame.Trouble{Kind: frame.Unbalanced, At: r.entry, Detail: "it is not clear how its callees return"})
		}
	}
}
