package code

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/format/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// maxIrregular is the size of the largest routine that is walked as a part of its callers for the way it behaves.
const maxIrregular = 512

// news is how what callers are told of a routine has just changed.
type news uint8

const (
	corrected news = 1 << iota // a walk that relied on the old facts is wrong
	stopsReturning
	keepsMore
)

// learn updates what callers are told, marks those that must be walked again, and reports whether there are any.
func (p *program) learn(trustBehaviour bool) (again bool) {
	eachRoutine(p.routines, func(r *routine) {
		old, now := r.callee, r.callee
		now.NoReturn = !r.returns
		now.Keeps = ^(r.writes(0)&^p.convention.Preserved | r.result.Spoils)
		now.Irregular = old.Irregular || trustBehaviour && r.behavesIrregularly()
		if r.news = 0; r.parent == nil {
			r.callee, r.news = now, compareFacts(old, now)
		}
	})
	if !slices.ContainsFunc(p.routines, func(r *routine) bool { return r.news != 0 }) {
		return false
	}
	for _, r := range p.routines {
		matters := corrected
		if r.result.Doubtful {
			matters |= stopsReturning
		}
		if r.result.ReliesOnCallees {
			matters |= keepsMore
		}
		isStale := func(callee *routine) bool { return callee != nil && callee.news&matters != 0 }
		if slices.ContainsFunc(r.callees, isStale) || slices.ContainsFunc(r.result.Neighbours, func(at uint64) bool { return isStale(p.byEntry[at]) }) {
			r.walked, again = false, true
		}
	}
	return again
}

func compareFacts(old, now frame.Callee) (n news) {
	if now.Irregular != old.Irregular || old.NoReturn && !now.NoReturn || old.Keeps&^now.Keeps != 0 {
		n |= corrected
	}
	if now.NoReturn && !old.NoReturn {
		n |= stopsReturning
	}
	if now.Keeps&^old.Keeps != 0 {
		n |= keepsMore
	}
	return n
}

func (r *routine) behavesIrregularly() bool {
	isSmall := r.end-r.entry <= maxIrregular || !r.sized
	isOdd := r.result.Has(frame.Unbalanced) || r.result.Spoils != 0 && r.result.Returns && len(r.result.Troubles) == 0
	return isSmall && isOdd && !slices.ContainsFunc(r.result.Calls, func(c frame.Call) bool { return !c.Tail }) &&
		!slices.ContainsFunc(r.result.Sites, func(s frame.Site) bool { return !s.Tail })
}

// findReturning marks the routines that may return, by themselves or through tail calls.
func (p *program) findReturning() {
	tailCallers := map[*routine][]*routine{}
	for _, r := range p.routines {
		isDeclared := len(r.result.Troubles) > 0 && slices.ContainsFunc(r.names, func(s symbol) bool { return neverReturns(s.name) })
		r.returns = r.result.Returns && !isDeclared
		for i := 0; i < len(r.callees) && !r.returns; i++ {
			switch call, target := &r.result.Calls[i], r.callees[i]; {
			case !call.Tail:
			case target != nil:
				tailCallers[target] = append(tailCallers[target], r)
			default:
				r.returns = !p.Callee(call.Target).NoReturn
			}
		}
	}
	work := slices.DeleteFunc(slices.Collect(maps.Keys(tailCallers)), func(r *routine) bool { return !r.returns })
	for len(work) > 0 {
		r := work[len(work)-1]
		work = work[:len(work)-1]
		for _, caller := range tailCallers[r] {
			if !caller.returns {
				caller.returns, work = true, append(work, caller)
			}
		}
	}
}

// writes returns the registers that a call may change. Gcc's callers keep values in the others, whatever the convention says.
func (r *routine) writes(depth int) insn.RegSet {
	const maxDepth, maxCalls, all = 3, 8, ^insn.RegSet(0)
	if r == nil || depth > maxDepth || len(r.callees) > maxCalls || len(r.result.Sites)+len(r.result.Troubles) > 0 {
		return all
	}
	set := r.result.Writes
	for _, callee := range r.callees {
		if set != all && (callee == nil || callee.returns) {
			set |= callee.writes(depth + 1)
		}
	}
	return set
}
