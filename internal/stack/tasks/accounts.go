package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// Each reference to a creator, or to a wrapper whose callers say what it creates, must be accounted for. A call or a jump
// is a goal of the search. An address, be it a literal, two halves or a word of a table, must end in such calls alone:
//
//	ldr r4, =xTaskCreate
//	blx r4                    a goal
//	bl  helper                which has "bx r4": a goal if the pointer is followed there, and otherwise a task with no entry
//
// That the address is seen to reach some calls says nothing of the others. So it is not enough that no run sees it leave:
// no call whose targets are unknown may be able to reach it.

// hasUnseenCalls reports whether some reference to a function may lead to a call that is not among its callers.
func (f *finder) hasUnseenCalls(id graph.ID) bool {
	if f.isEnteredUnseen(id) {
		return true
	}
	if !f.IsAtLarge(id) {
		return false
	}
	takers, _ := f.Takers(id)
	return f.isReachedByGuess(id) || slices.ContainsFunc(takers, func(taker graph.ID) bool { return f.handsOut(taker, id) })
}

// isReachedByGuess reports whether a call whose targets are not known may go to a function.
func (f *finder) isReachedByGuess(id graph.ID) bool {
	for caller := range graph.ID(len(f.Graph.Functions)) {
		mayReach := func(s graph.Site) bool {
			return s.Rule == graph.Unresolved || (s.Rule.IsGuess() && slices.Contains(f.inSets[id], s.Targets))
		}
		if slices.ContainsFunc(f.Graph.Functions[caller].Sites, mayReach) && !f.isUnused(caller, map[graph.ID]bool{}) {
			return true
		}
	}
	return false
}

// handsOut reports whether a function passes the address of another to code that is not in the file.
func (f *finder) handsOut(taker, id graph.ID) (does bool) {
	m := f.machine(exact.Watcher{}, surveySteps)
	isAddress := func(v exact.Value) bool {
		pointer, isKnown := m.Uint(v)
		to, isFunction := f.FunctionAt(pointer)
		return isKnown && isFunction && to == id
	}
	m.Call = func(c *exact.Call) {
		does = does || (c.Callee != graph.NoFunction && c.Callee != id && f.Code(c.Callee) == nil && isHanded(c, isAddress))
		c.Skip()
	}
	m.Run(taker)
	return does
}
