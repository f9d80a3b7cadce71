package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// Code that seems unused is taken to run after all, since the link kept it, unless something else explains why it is there.
// One such thing is a call that constants rule out, which the graph does not have:
//
//	for (row = table_start; row < table_end; row++)      both symbols have one address
//		spawn(row);                                      so spawn has no callers, and creates nothing
//
// If spawn was inlined there and its own copy was kept too, the code that is ruled out has the address of the task's function.

// isUnused reports whether nothing leads to a function, as to those of a library that was linked whole.
func (f *finder) isUnused(id graph.ID, seen map[graph.ID]bool) bool {
	if seen[id] {
		return true
	}
	seen[id] = true
	if takers, isShared := f.Takers(id); len(takers) > 0 || isShared { // it may be a task's entry, whatever else calls it
		return false
	}
	return !f.isEnteredUnseen(id) && !slices.ContainsFunc(f.callersOf(id), func(s site) bool { return !f.isUnused(s.function, seen) })
}

// isCalledInVain is for an unused function. It reports whether every chain of calls to it starts in code that is ruled out.
func (f *finder) isCalledInVain(id graph.ID) (isNamed bool) {
	seen := map[graph.ID]bool{id: true}
	for pending := []graph.ID{id}; len(pending) > 0; pending = pending[1:] {
		callers := f.callersOf(pending[0])
		if f.IsNamedInVain(pending[0]) {
			isNamed = true
		} else if len(callers) == 0 {
			return false
		}
		for _, s := range callers {
			if !seen[s.function] {
				seen[s.function], pending = true, append(pending, s.function)
			}
		}
	}
	return isNamed
}

// isInlinedInVain reports whether all of an inlined creator is in code that is ruled out.
func (f *finder) isInlinedInVain(s site) bool {
	code := f.Code(s.function)
	return code != nil && !code.Reaches(s.at) && !code.ReachesAny(f.inlined[s].instance.holds) && f.IsRuledOut(s.function, s.at)
}

// dropUnused is for the copy of a function that was inlined into all its callers.
func dropUnused(all []creation) []creation {
	isLive := map[graph.ID]bool{}
	for _, c := range all {
		isLive[c.entry] = isLive[c.entry] || !c.isUnused
	}
	return slices.DeleteFunc(all, func(c creation) bool { return c.isUnused && isLive[c.entry] })
}
