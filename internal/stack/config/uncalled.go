package config

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// addCallsOfUncalled is for the functions whose lists were relied on for calls of unknown origin. They take
// the targets of all that may have been inlined: what was so elsewhere, what nothing leads to, and what is in the same source file.
func (a *applier) addCallsOfUncalled() error {
	undescribed := slices.DeleteFunc(slices.Clone(a.inlined.settled), func(id graph.ID) bool { return a.isDescribed(id) })
	if len(undescribed) == 0 || len(a.inlined.settled)+len(a.inlined.lists) < 2 {
		return nil
	}
	isReached := a.findReached()
	isNear := map[string]bool{}
	for _, id := range undescribed {
		isNear[a.fileOf(id)] = true
	}
	var lists, nearLists []setting
	for _, id := range a.inlined.settled {
		given, _ := a.lookUp("calls", a.owners.Names(id))
		if file := a.fileOf(id); !isReached[id] {
			lists = append(lists, given...)
		} else if file != "" && isNear[file] {
			nearLists = append(nearLists, given...)
		}
	}
	sets, err := a.targets(slices.Concat(lists, nearLists, a.allInlinedLists()))
	var targets []graph.ID
	for _, set := range sets {
		targets = append(targets, a.graph.Set(set)...)
	}
	if err != nil || targets == nil {
		return err
	}
	all := a.addSet(targets)
	for _, id := range undescribed {
		a.graph.Functions[id].AddTargets(all)
	}
	for _, list := range slices.Compact(lists) {
		a.note(list.value, "calls counts too for the indirect calls that have no source line: nothing calls %s, so it may "+
			"have been inlined there", list.name)
	}
	return nil
}

// isDescribed reports whether it is known where a function's indirect calls were written. Clang gives no line to one that it merged.
func (a *applier) isDescribed(id graph.ID) bool {
	return a.fileOf(id) != "" && !slices.ContainsFunc(a.graph.Functions[id].Sites, func(site graph.Site) bool {
		return site.Rule == graph.ByUser && site.At.InCode && a.graph.Resolve(site.At).Line == 0
	})
}

func (a *applier) allInlinedLists() (lists []setting) {
	for id := range graph.ID(len(a.inlined.ids)) {
		if list, found := a.inlined.lists[id]; found {
			lists = append(lists, list)
		}
	}
	return lists
}

// findReached returns, by function, whether a call or a pointer leads to it, or it is a root.
func (a *applier) findReached() []bool {
	isReached := a.owners.FindCalled()
	for _, entry := range a.roots {
		for _, owner := range a.withoutClones(entry.name()).own {
			if id := a.owners.Function(owner); id != graph.NoFunction {
				isReached[id] = true
			}
		}
	}
	return isReached
}
