package config

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// applyNeverCalls relies on what is said of twins only as far as it is said of them all.
func (a *applier) applyNeverCalls(id graph.ID) error {
	given, isCovered := a.ofCode(id, "never_calls")
	if !isCovered {
		return nil
	}
	callees, err := a.inEvery(given, true)
	if err != nil {
		return err
	}
	ways, without := a.lookUp("through", a.owners.Sharers(id))
	through, err := a.inEvery(ways, false)
	if without != nil {
		through = nil
	}
	a.options.Exclusions = append(a.options.Exclusions, bound.Exclusion{
		From: []graph.ID{id}, Callees: callees, Through: through, Reason: graph.Reason{Kind: graph.NeverCalls},
	})
	return err
}

// inEvery returns the functions that all the lists name.
func (a *applier) inEvery(lists []setting, notesTwins bool) (common map[graph.ID]bool, err error) {
	for i, list := range lists {
		if a.wholes[list.value] == nil {
			a.wholes[list.value], err = a.wholeFunctions(list, notesTwins)
		}
		if err != nil {
			return nil, list.errorf("%w", err)
		}
		named := a.wholes[list.value]
		if i == 0 {
			common = named
			continue
		}
		both := map[graph.ID]bool{}
		for id := range common {
			both[id] = common[id] && named[id]
		}
		common = both
	}
	return common, nil
}

// wholeFunctions returns those that a list names, with their clones, but for any whose code is also that of a function that it leaves out.
func (a *applier) wholeFunctions(list setting, notesTwins bool) (map[graph.ID]bool, error) {
	isNamed := map[graph.ID]bool{}
	var functions []graph.ID
	for _, item := range list.data.([]any) {
		found, err := a.matches(strings.TrimSpace(item.(string)))
		if err != nil {
			return nil, err
		}
		for _, owner := range slices.Concat(found.own, found.clones) {
			isNamed[a.owners.Source(owner)] = true
			if id := a.owners.Function(owner); id != graph.NoFunction {
				functions = append(functions, id)
			}
		}
	}
	slices.Sort(functions)
	whole := map[graph.ID]bool{}
	for _, id := range slices.Compact(functions) {
		others := slices.DeleteFunc(slices.Clone(a.owners.Sharers(id)), func(owner graph.ID) bool { return isNamed[owner] })
		whole[id] = len(others) == 0
		if len(others) > 0 && notesTwins {
			a.note(list.value, "%s is not relied on for code that may also be that of %s (list it too, if that is true)", list.key, a.owners.List(others))
		}
	}
	return whole, nil
}

func (a *applier) applyUnwinds(id graph.ID) {
	given, isCovered := a.ofCode(id, "unwinds")
	if isCovered && !a.graph.Functions[id].TakeAsUnwinding(graph.Reason{Kind: graph.Unwinds}) && given[0].exact {
		a.note(given[0].value, "unwinds changes nothing, as %s does not set the stack pointer", given[0].name)
	}
}
