package code

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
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
	returnsTwice
)

// learn updates what callers are told, marks those that must be walked again, and reports whether there are any.
func (p *program) learn(trustBehaviour bool) (again bool) {
	p.findSpoilt()
	eachRoutine(p.routines, func(r *routine) {
		old, now := r.callee, r.callee
		now.NoReturn = !r.returns
		now.Keeps = ^(r.writes(0)&^p.convention.Preserved | r.spoils)
		if r.returns {
			now.Keeps &^= r.result.Spoils
		}
		now.ReturnsTwice = r.mayReturnTwice(0)
		now.Irregular = old.Irregular || (trustBehaviour && r.behavesIrregularly())
		r.news = 0
		if r.parent == nil {
			r.callee, r.news = now, compareFacts(old, now)
		}
		if trustBehaviour && !r.isRefuted && r.isFalsePointer() {
			r.isRefuted, r.news = true, r.news|corrected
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
		if r.result.TrustsSlots {
			matters |= returnsTwice
		}
		isStale := func(callee *routine) bool { return callee != nil && callee.news&matters != 0 }
		if slices.ContainsFunc(r.callees, isStale) || slices.ContainsFunc(r.result.Neighbours, func(at uint64) bool { return isStale(p.byEntry[at]) }) {
			r.walked, again = false, true
		}
	}
	return again
}

func compareFacts(old, now frame.Callee) (n news) {
	if now.Irregular != old.Irregular || (old.NoReturn && !now.NoReturn) || old.Keeps&^now.Keeps != 0 {
		n |= corrected
	}
	if now.NoReturn && !old.NoReturn {
		n |= stopsReturning
	}
	if now.Keeps&^old.Keeps != 0 {
		n |= keepsMore
	}
	if now.ReturnsTwice && !old.ReturnsTwice {
		n |= returnsTwice
	}
	return n
}

func (r *routine) behavesIrregularly() bool {
	isSmall := r.end-r.entry <= maxIrregular || !r.sized
	isOdd := r.result.Has(frame.Unbalanced) || (r.result.Spoils != 0 && r.result.Returns && len(r.result.Troubles) == 0)
	return isSmall && isOdd && !r.result.KeepsReturn && !slices.ContainsFunc(r.result.Calls, func(c frame.Call) bool { return !c.Tail }) &&
		!slices.ContainsFunc(r.result.Sites, func(s frame.Site) bool { return !s.Tail })
}

// mayReturnTwice knows setjmp and its like by what they do, since they may have any name or none.
func (r *routine) mayReturnTwice(depth int) bool {
	const maxDepth, maxTailCalls = 3, 4
	if r == nil || depth > maxDepth || r.result.KeepsReturn || r.result.Has(frame.Undecodable) {
		return true
	}
	tailCalls := 0
	for i, call := range r.result.Calls {
		if call.Tail {
			tailCalls++
			if tailCalls > maxTailCalls || r.callees[i].mayReturnTwice(depth+1) {
				return true
			}
		}
	}
	return false
}

// findSpoilt follows a change to a register that should be saved, such as a global register variable,
// up to the callers that do not save it either.
func (p *program) findSpoilt() {
	var work []*routine
	for _, r := range p.routines {
		r.spoils = 0
		if r.returns && len(r.result.Troubles) == 0 && !r.pointedAt && !r.callee.Irregular && !r.behavesIrregularly() {
			r.spoils = r.result.Spoils & r.result.Assigns
		}
		if r.spoils != 0 {
			work = append(work, r)
		}
	}
	if len(work) == 0 {
		return
	}
	callers := p.callers()
	for len(work) > 0 {
		r := work[len(work)-1]
		work = work[:len(work)-1]
		for _, caller := range callers[r] {
			if more := r.spoils &^ caller.result.Saves &^ caller.spoils; more != 0 && caller.returns {
				caller.spoils, work = caller.spoils|more, append(work, caller)
			}
		}
	}
}

// callers lists the routines that call each one directly.
func (p *program) callers() map[*routine][]*routine {
	callers := map[*routine][]*routine{}
	for _, r := range p.routines {
		for _, callee := range r.callees {
			if list := callers[callee]; callee != nil && (len(list) == 0 || list[len(list)-1] != r) {
				callers[callee] = append(list, r)
			}
		}
	}
	return callers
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
