package calls

import (
	"slices"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/trace/file"
)

// verdict is how a new call stands to its parent, which has been made the innermost call of the current stack.
type verdict struct {
	isInlined  bool
	isIndirect bool // code that has no open call lies between them
	isInferred bool
}

// nest finds the parent of an entry, and ends the calls that stand in the way.
// If the call is on a new segment of its stack, it also returns the distance to that.
func (t *Thread) nest(s *Site, time, sp uint64) (_ *entryMemo, skipped uint64) {
	if !s.isDescribed {
		t.b.describe(s)
	}
	t.leaveFinishedHandler(time)
	before, depth := t.current, len(t.current.calls)
	v := t.findParent(s, time, sp)
	on := t.current
	if v.isIndirect {
		on.noteMisfit()
	}
	if on.isEmpty() {
		on.calls[0].sp = sp + s.hook.offset
		if on.outer == nil {
			on.origin = on.base()
		}
		if on == t.own {
			t.span.from, t.span.high = min(t.span.from, time), max(t.span.high, on.base())
		}
	}
	t.b.followParent(s, on.top(), v)
	t.decided = on.memoFor(s, sp, v)
	parent := on.top()
	if gap := parent.sp - (sp + s.hook.offset); parent.site != nil && !v.isInlined && s.caller.leadsToNewSegment(gap) {
		t.decided.key |= unplaced
		return &t.decided, gap
	}
	on.measure(s, sp, v, t.decided.flags)
	if s.wasSuspended {
		if on.root().suspended[stop{s.hook, sp}] {
			on.root().doubt()
		}
		return &t.decided, 0
	}
	// An inlined call takes its parent's CFA and call site, of which the key says too little in these cases.
	if on == before && on.rivals == nil && len(on.calls) == depth && (!v.isInlined || (parent.site.hook.exact && parent.key&interrupted == 0)) {
		s.entry = t.decided
	}
	return &t.decided, 0
}

func (s *stack) memoFor(site *Site, sp uint64, v verdict) entryMemo {
	parent := s.top()
	memo := entryMemo{
		distance: parent.sp - sp, offset: site.hook.offset,
		parent: parent.key, key: key(site.hook.id)<<keyFlags | s.flagsOfCallee(), isInlined: v.isInlined,
	}
	if v.isInlined {
		memo.offset = parent.cfa - sp
	}
	if v.isIndirect && parent.site != nil {
		memo.key |= calledBack
	}
	if v.isIndirect && site.caller.mayHideCatcher() {
		memo.key |= guarded
		v.isInferred = v.isInferred || parent.key&calledBack != 0 // a jump to this module may have left a callback from another
	}
	if v.isInferred || parent.key&uncertain != 0 || (v.isIndirect && parent.mayBeOver()) {
		memo.flags, memo.key = file.Inferred, memo.key|unplaced
		if site.id == 0 {
			memo.key |= uncertain
		}
	}
	if site.caller.kind == afterSignal && !v.isInlined && memo.distance > signalReach {
		memo.key |= unplaced
	}
	return memo
}

func (t *Thread) findParent(s *Site, time, sp uint64) verdict {
	if !s.isOutermost {
		if v, ok := t.joinFrame(s, time, sp); ok {
			return v
		}
	}
	cfa := sp + s.hook.offset
	switch s.caller.kind {
	case afterSignal:
		return t.interrupt(cfa, time)
	case afterContext:
		t.startCoroutine(cfa, time).isContext = s.isOutermost
		return verdict{isInferred: !s.isOutermost && t.process.lacksCoroutines} // it may be inlined into a call that was missed
	}
	if s.caller.growsStack && !t.current.isEmpty() { // to a segment that may be anywhere
		return verdict{isIndirect: true}
	}
	q := query{at: s.caller, sp: cfa, exact: s.hook.exact && s.caller.exact}
	if sub := q.at.subprogram; sub != nil && (sub.isEntered || (sub.isFragment && q.at.module.code != nil)) {
		if on, index := t.find(&q); on != nil {
			t.resume(on, index, time)
			isSure := on.isSureOf(&q)
			isSure = on.leaveScopes(s.caller, 0, time) && isSure
			return verdict{isIndirect: !s.isOutermost && on.top().key&interrupted != 0, isInferred: !isSure}
		}
	}
	if sub := q.at.subprogram; sub != nil && sub.isFrameless && t.isUnderInnermost(&q) {
		return verdict{}
	}
	return t.callBack(&q, time)
}

// joinFrame nests an inlined call, if its frame has an open call.
func (t *Thread) joinFrame(s *Site, time, sp uint64) (_ verdict, ok bool) {
	q := query{at: s.hook, sp: sp, exact: s.hook.exact, caller: s.caller}
	on, index := t.find(&q)
	if on == nil {
		return verdict{}, false
	}
	// No call is inlined into itself at the same place, so one that is still open was left.
	first := on.frameOf(index)
	if i := slices.IndexFunc(on.calls[first:index+1], func(c open) bool { return c.site == s && c.sp == sp }); i >= 0 {
		index = first + i - 1
	}
	t.resume(on, index, time)
	if index < first {
		return verdict{}, false
	}
	isSure := on.isSureOf(&q)
	return verdict{isInlined: true, isInferred: !on.leaveScopes(s.hook, 1, time) || !isSure}, true
}

// isSureOf reports whether the innermost call, which a query found, is the only one that could have answered it.
// Without an exact CFA, a jump may have gone to an outer call of the same function.
func (s *stack) isSureOf(q *query) bool {
	call := &s.calls[s.frameOf(len(s.calls)-1)]
	return (q.exact && call.site.hook.exact) || call.key&guarded == 0 || (!q.at.catches() && !q.at.subprogram.isFragment)
}

// leaveScopes ends the inlined calls of the innermost frame that a point is not inside, as after a
// jump to their subprogram. The last own levels at the point are the new call's. It reports whether it could tell.
func (s *stack) leaveScopes(at *point, own int, time uint64) (isSure bool) {
	for s.top().isInlined && (at.catches() || s.top().site.hook.catches()) {
		here, isKnown := at.scope()
		entered, wasKnown := s.top().site.hook.scope()
		if !isKnown || !wasKnown || len(entered) == 0 || len(here) < own {
			return false
		}
		if isWithin(here[:len(here)-own], entered) {
			break
		}
		s.pop(time, file.Unwound)
	}
	return true
}

func isWithin(inner, outer []codemap.Frame) bool {
	return len(inner) >= len(outer) && slices.EqualFunc(inner[:len(outer)], outer, func(a, b codemap.Frame) bool { return a.Name == b.Name })
}

// callBack nests a call from code that has no open call, under the innermost call that may still be running.
func (t *Thread) callBack(q *query, time uint64) verdict {
	floor := q.sp
	if q.at.exact {
		floor = q.cfa()
	}
	on, isSure := t.likeliestStack(floor)
	if on == nil && q.at.growsStack && t.own.base() == 0 { // a segment may be anywhere
		on, isSure = t.own, true
	}
	isCallerMissed := q.at.subprogram != nil && q.at.subprogram.isTraced && !q.at.subprogram.isFrameless
	if on == nil {
		on = t.startCoroutine(q.sp, time)
		if t.process.lacksCoroutines {
			on.calls[0].key |= interrupted
		}
		if isCallerMissed {
			t.noteStray(on, q.sp, time, false)
		}
		return verdict{isIndirect: true, isInferred: true}
	}
	index := on.above(floor)
	if call := &on.calls[index]; call.key&guarded != 0 && index > 0 && !call.isInlined && call.sp < floor {
		index-- // the caller's frame has overwritten it
	}
	// With no jump to explain the end of those calls, another coroutine has started here, in code that has no hooks.
	if on != t.own && on.outer == nil && index < len(on.calls)-1 && (index == 0 || !on.top().mayBeOver()) {
		on.contest()
	}
	// The stack of a coroutine may lie near the thread's own, or in one of its frames that has no hooks.
	isApart := on == t.own && !on.isEmpty() && (floor > on.base()+shortReach || (index > 0 && on.calls[index].sp > floor+shortReach))
	mayBeCoroutine := isApart && q.at.module.makesCoroutines()
	t.resume(on, index, time)
	if mayBeCoroutine && index == 0 {
		on.doubt()
	}
	if isCallerMissed {
		t.noteStray(on, q.sp, time, q.at.subprogram.wasLeft)
	}
	return verdict{isIndirect: true, isInferred: !isSure || isCallerMissed || mayBeCoroutine}
}

// interrupt nests a signal's handler under the call that it interrupted, whichever stack it runs on.
func (t *Thread) interrupt(cfa, time uint64) verdict {
	on := t.current
	if on.outer != nil && cfa == on.base() { // the last handler jumped out
		on.cut(0, time, file.Unwound)
		t.leaveFinishedHandler(time)
		t.startHandler(cfa)
		return verdict{isIndirect: true, isInferred: true}
	}
	// No hook runs at a switch, and an alternate stack does not show which one was interrupted.
	index, mayHaveSwitched := on.above(cfa), on.root() != t.own || on.top().switches()
	switch {
	case index == len(on.calls)-1 && on.top().sp < cfa+longReach && cfa < on.base()+longReach:
		return verdict{isIndirect: true, isInferred: mayHaveSwitched && on.top().sp > cfa+signalReach}
	case on.holds(cfa) && !on.mayBeInArray(cfa) && on.top().mayBeOver():
		t.resume(on, index, time)
	default:
		t.startHandler(cfa)
		return verdict{isIndirect: true, isInferred: t.held > 0 || mayHaveSwitched}
	}
	return verdict{isIndirect: true}
}
