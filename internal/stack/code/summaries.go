package code

import (
	"maps"
	"slices"
	"sync"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
)

// maxHelperSize is the size of the largest routine that is walked inline because it breaks the calling convention.
const maxHelperSize = 512

// change is how the summary of a routine has just changed.
type change struct {
	isCorrection bool        // a walk that relied on the old facts is wrong
	adds         frame.Facts // a walk that depends on these could now do better
}

// updateSummaries marks the callers that must be walked again with the new summaries, and reports whether there are any.
func (a *analysis) updateSummaries(trustBehaviour bool) (again bool) {
	a.findClobbered()
	callers := sync.OnceValue(a.callers)
	eachRoutine(a.routines, func(r *routine) {
		r.change = change{}
		if r.parent == nil && !r.isDormant {
			facts := a.summaryOf(r, trustBehaviour)
			facts.MustInline = facts.MustInline || (trustBehaviour && a.isOutlined(r) && callers()[r] != nil)
			facts.Preserves = r.steady(facts.Preserves)
			r.callee, r.change = facts, compareSummaries(r.callee, facts)
		}
		if trustBehaviour && !r.isKnownFalse && r.isFalsePointer() {
			r.isKnownFalse, r.change.isCorrection = true, true
		}
	})
	if !slices.ContainsFunc(a.routines, func(r *routine) bool { return r.change != change{} }) {
		return false
	}
	for _, r := range a.routines {
		matters := func(other *routine) bool {
			return other != nil && (other.change.isCorrection || other.change.adds&r.result.DependsOn != 0)
		}
		neighbourMatters := func(at uint64) bool { return matters(a.byEntry[at]) }
		if slices.ContainsFunc(r.callees, matters) || slices.ContainsFunc(r.result.Neighbours, neighbourMatters) {
			r.walked, again = false, true
		}
	}
	return again
}

// summaryOf returns what the walks so far tell a routine's callers.
func (a *analysis) summaryOf(r *routine, trustBehaviour bool) frame.Callee {
	facts := r.callee
	facts.NoReturn, facts.ReturnsTwice = !r.returns, r.mayReturnTwice(0, true)
	if a.convention.CalleesPop && r.returns {
		facts.Pops, facts.KnowsPops = r.pops(0)
	}
	scratchWritten := r.writes(0) &^ a.convention.Preserved
	facts.Preserves = ^(scratchWritten | r.clobbers)
	if r.returns {
		facts.Preserves &^= r.result.Clobbers
	}
	if a.isPoppingHook(r) {
		return a.asPoppingHook(facts)
	}
	facts.MustInline = facts.MustInline || a.isPatch(r) || a.isBareThunk(r) || (trustBehaviour && r.breaksConvention() && !a.isSwitcher(r))
	return facts
}

// steady keeps a register lost once it has been lost twice. Otherwise a loss could go round a cycle of calls for ever:
// each function learns of it from its callee just as that one is cleared.
func (r *routine) steady(preserves insn.RegSet) insn.RegSet {
	lost := r.callee.Preserves &^ preserves
	r.lostTwice |= lost & r.lostOnce
	r.lostOnce |= lost
	return preserves &^ r.lostTwice
}

func compareSummaries(old, now frame.Callee) (c change) {
	returnsAfterAll := old.NoReturn && !now.NoReturn
	preservesLess := old.Preserves&^now.Preserves != 0
	c.isCorrection = now.MustInline != old.MustInline || returnsAfterAll || preservesLess || now.Pops != old.Pops || now.KnowsPops != old.KnowsPops
	if now.NoReturn && !old.NoReturn {
		c.adds |= frame.NoReturn
	}
	if now.Preserves&^old.Preserves != 0 {
		c.adds |= frame.Preserves
	}
	if now.ReturnsTwice && !old.ReturnsTwice {
		c.adds |= frame.ReturnsTwice
	}
	return c
}

// breaksConvention recognises a shared prologue or a helper for switches by what it does: it is
// small, calls nothing, and leaves the stack pointer or a callee-saved register changed.
func (r *routine) breaksConvention() bool {
	isSmall := r.end-r.entry <= maxHelperSize || !r.isSized
	returnsClobbered := r.result.Clobbers != 0 && r.result.Returns && len(r.result.Problems) == 0
	leavesChanges := r.result.Has(frame.Unbalanced) || returnsClobbered
	return isSmall && leavesChanges && !r.result.ReturnEscapes && r.isLeaf()
}

// isPatch recognises a linker's patch for an erratum that has no symbol: one instruction, and a jump back into a function.
func (a *analysis) isPatch(r *routine) bool {
	if r.isSized || len(r.names) > 0 || r.isSpeculative {
		return false
	}
	var moved, back insn.Inst
	code := a.SectionAt(r.entry).From(r.entry)
	if !a.convention.Decode(&moved, code, r.entry, 0) || moved.Flow != insn.Next || !a.convention.Decode(&back, code[moved.Len:], r.entry+uint64(moved.Len), 0) {
		return false
	}
	return back.Flow == insn.Jump && back.Via == insn.None && back.When == insn.Always && a.byEntry[back.Target] == nil && a.sizedAround(back.Target) != nil
}

// isLeaf allows tail calls.
func (r *routine) isLeaf() bool {
	return !slices.ContainsFunc(r.result.Calls, func(c frame.Call) bool { return !c.Tail }) &&
		!slices.ContainsFunc(r.result.Sites, func(s frame.Site) bool { return !s.Tail })
}

// mayReturnTwice recognises setjmp and its like by what they do, since they may have any name or none.
// It follows a few tail calls, as from setjmp to sigsetjmp. What it cannot see counts only if it isWary.
func (r *routine) mayReturnTwice(depth int, isWary bool) bool {
	const maxDepth, maxTailCalls = 3, 4
	switch {
	case r == nil || depth > maxDepth:
		return isWary
	case r.result.ReturnEscapes || (isWary && r.result.Has(frame.Undecodable)):
		return true
	}
	tailCalls := 0
	for i, call := range r.result.Calls {
		if call.Tail {
			tailCalls++
			if (isWary && tailCalls > maxTailCalls) || r.callees[i].mayReturnTwice(depth+1, isWary) {
				return true
			}
		}
	}
	return false
}

// findClobbered follows a change to a register that should be saved, such as a global register variable,
// up to the callers that do not save it either.
func (a *analysis) findClobbered() {
	var work []*routine
	for _, r := range a.routines {
		r.clobbers = 0
		if r.returns && len(r.result.Problems) == 0 && !r.isSpeculative && !r.callee.MustInline && !r.breaksConvention() {
			r.clobbers = r.result.Clobbers & r.result.Assigns
		}
		if r.clobbers != 0 {
			work = append(work, r)
		}
	}
	if len(work) == 0 {
		return
	}
	callers := a.callers()
	for len(work) > 0 {
		r := work[len(work)-1]
		work = work[:len(work)-1]
		for _, caller := range callers[r] {
			if more := r.clobbers &^ caller.result.Saves &^ caller.clobbers; more != 0 && caller.returns {
				caller.clobbers |= more
				work = append(work, caller)
			}
		}
	}
}

// callers lists the routines that call each one directly.
func (a *analysis) callers() map[*routine][]*routine {
	callers := map[*routine][]*routine{}
	for _, r := range a.routines {
		for _, callee := range r.callees {
			if list := callers[callee]; callee != nil && (len(list) == 0 || list[len(list)-1] != r) {
				callers[callee] = append(list, r)
			}
		}
	}
	return callers
}

// findReturning marks the routines that may return, by themselves or through tail calls.
func (a *analysis) findReturning() {
	tailCallers := map[*routine][]*routine{}
	for _, r := range a.routines {
		// Where the walk met a problem, as it does in longjmp, a well-known name overrules it.
		isNoReturnByName := len(r.result.Problems) > 0 && slices.ContainsFunc(r.names, func(s program.Symbol) bool { return neverReturns(s.Name) })
		r.returns = r.result.Returns && !isNoReturnByName
		for i := 0; i < len(r.callees) && !r.returns; i++ {
			switch call, target := &r.result.Calls[i], r.callees[i]; {
			case !call.Tail:
			case target != nil:
				tailCallers[target] = append(tailCallers[target], r)
			default:
				r.returns = !a.Callee(call.Target).NoReturn
			}
		}
	}
	work := slices.DeleteFunc(slices.Collect(maps.Keys(tailCallers)), func(r *routine) bool { return !r.returns })
	for len(work) > 0 {
		r := work[len(work)-1]
		work = work[:len(work)-1]
		for _, caller := range tailCallers[r] {
			if !caller.returns {
				caller.returns = true
				work = append(work, caller)
			}
		}
	}
}

// writes returns the registers that a call may change. Gcc's callers keep values in the others, whatever the convention says.
func (r *routine) writes(depth int) insn.RegSet {
	const maxDepth, maxCalls, all = 3, 8, ^insn.RegSet(0)
	if r == nil || depth > maxDepth || len(r.callees) > maxCalls || len(r.result.Sites)+len(r.result.Problems) > 0 {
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
