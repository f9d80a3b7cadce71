package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/parallel"
)

const (
	// maxRounds limits how often what callers are told may change. Real programs settle in a few.
	maxRounds = 24
	// maxIrregular is the size of the largest routine that is walked as a part of its callers for the way it behaves.
	maxIrregular = 512
)

// walkAll walks every routine, and those that it leads to, until each walk agrees with what is known of its callees.
func (p *program) walkAll() error {
	for _, r := range p.routines {
		d := p.unwind.Find(r.entry)
		r.callee.Irregular = isHelper(r.name())
		r.callee.Fresh = d != nil && !d.Doubtful && d.Start == r.entry && !p.startsInsideFrame(r)
	}
	pool := newWalkerPool(p)
	// Until it is known which calls return, a regular function may look irregular.
	trustBehaviour := false
	for round := 0; ; round++ {
		for more := true; more; more = p.discover() {
			if err := p.walkPending(pool); err != nil {
				return err
			}
		}
		if round == maxRounds {
			p.giveUp()
			return nil
		}
		if p.learn(trustBehaviour) {
			continue
		}
		if trustBehaviour = true; !p.learn(trustBehaviour) {
			return nil
		}
	}
}

// walker is the scratch state of one worker.
type walker struct {
	*frame.Walker
	rows cfi.Rows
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

func (p *program) walkPending(pool walkerPool) error {
	const batch = 64
	pending := slices.DeleteFunc(slices.Clone(p.routines), func(r *routine) bool { return r.walked || r.parent != nil })
	return parallel.Each((len(pending)+batch-1)/batch, func(i int) error {
		w := <-pool
		defer func() { pool <- w }()
		for _, r := range pending[i*batch : min((i+1)*batch, len(pending))] {
			r.result, r.cfiFrame, r.walked = w.Walk(p.functionOf(r)), p.cfiFrame(r, &w.rows), true
		}
		return nil
	})
}

// discover adds the functions that are called or pointed at but have no symbol, and reports whether there were any.
func (p *program) discover() bool {
	var called, pointedAt []uint64
	for _, r := range p.routines {
		if r.isFalsePointer() {
			continue
		}
		for _, call := range r.result.Calls {
			if to := p.throughStub(call.Target); p.byEntry[to] == nil && p.sectionAt(to) != nil {
				called = append(called, to)
			}
		}
	}
	for _, l := range p.links {
		if l.name == "" && p.byEntry[l.resolver] == nil {
			called = append(called, l.resolver)
		}
	}
	p.eachReference(func(address uint64) {
		if to := address &^ p.codeBit; address&p.codeBit == p.codeBit && p.byEntry[to] == nil && p.mayBeEntry(to) && !p.isPastCode(to) {
			pointedAt = append(pointedAt, to)
		}
	})
	before := len(p.routines)
	for _, entry := range pointedAt {
		p.addRoutine(entry, 0).pointedAt = true
	}
	for _, entry := range called {
		if r := p.addRoutine(entry, 0); r != nil {
			r.pointedAt = false
		}
	}
	if len(p.routines) == before {
		return false
	}
	p.sortRoutines()
	return true
}

// learn updates what callers are told, marks those that must be walked again, and reports whether there are any.
func (p *program) learn(trustBehaviour bool) (again bool) {
	type news struct{ corrects, refines bool }
	returning, changed := p.returning(), map[*routine]news{}
	for _, r := range p.routines {
		old, now := r.callee, p.ordinaryCallee()
		now.NoReturn, now.Fresh = !returning[r], old.Fresh
		now.Keeps = ^(p.writes(r, 0)&^p.convention.Preserved | r.result.Spoils)
		now.Irregular = old.Irregular || trustBehaviour && r.behavesIrregularly()
		if r.parent == nil && now != old {
			r.callee = now
			corrects := now.Irregular != old.Irregular || old.NoReturn && !now.NoReturn || old.Keeps&^now.Keeps != 0
			changed[r] = news{corrects, true}
		}
	}
	for _, r := range p.routines {
		for _, call := range r.result.Calls {
			if n := changed[p.byEntry[p.throughStub(call.Target)]]; n.corrects || n.refines && r.result.Doubtful {
				r.walked, again = false, true
				break
			}
		}
		if slices.ContainsFunc(r.result.Neighbours, func(entry uint64) bool { return changed[p.byEntry[entry]].corrects }) {
			r.walked, again = false, true
		}
	}
	return again
}

func (r *routine) behavesIrregularly() bool {
	isSmall := r.end-r.entry <= maxIrregular || !r.sized
	calls := slices.ContainsFunc(r.result.Calls, func(c frame.Call) bool { return !c.Tail }) ||
		slices.ContainsFunc(r.result.Sites, func(s frame.Site) bool { return !s.Tail })
	return isSmall && !calls && (r.result.Has(frame.Unbalanced) || r.result.Spoils != 0 && r.result.Returns && len(r.result.Troubles) == 0)
}

// returning returns the routines that may return, by themselves or through tail calls.
func (p *program) returning() map[*routine]bool {
	returns, tailCallers := make(map[*routine]bool, len(p.routines)), map[*routine][]*routine{}
	var work []*routine
	for _, r := range p.routines {
		may := r.result.Returns && (len(r.result.Troubles) == 0 || !slices.ContainsFunc(r.names, func(s symbol) bool { return neverReturns(s.name) }))
		for _, call := range r.result.Calls {
			if !call.Tail {
				continue
			}
			if target := p.byEntry[p.throughStub(call.Target)]; target != nil {
				tailCallers[target] = append(tailCallers[target], r)
			} else {
				may = may || !p.Callee(call.Target).NoReturn
			}
		}
		if may {
			returns[r], work = true, append(work, r)
		}
	}
	for len(work) > 0 {
		r := work[len(work)-1]
		work = work[:len(work)-1]
		for _, caller := range tailCallers[r] {
			if !returns[caller] {
				returns[caller], work = true, append(work, caller)
			}
		}
	}
	return returns
}

// writes returns the registers that a call may change. Gcc's callers keep values in the others, whatever the convention says.
func (p *program) writes(r *routine, depth int) insn.RegSet {
	const maxDepth, maxCalls, all = 3, 8, ^insn.RegSet(0)
	if r == nil || depth > maxDepth || len(r.result.Calls) > maxCalls || len(r.result.Sites)+len(r.result.Troubles) > 0 {
		return all
	}
	set := r.result.Writes
	for _, call := range r.result.Calls {
		if target := p.byEntry[call.Target]; set != all && (target == nil || !target.callee.NoReturn) {
			set |= p.writes(target, depth+1)
		}
	}
	return set
}

// giveUp flags the routines whose last walk may rest on something that has since been corrected.
func (p *program) giveUp() {
	p.learn(true)
	for _, r := range p.routines {
		if !r.walked && r.parent == nil {
			r.result.Troubles = append(r.result.Troubles, frame.Trouble{Kind: frame.Unbalanced, At: r.entry, Detail: "it is not clear how its callees return"})
		}
	}
}
