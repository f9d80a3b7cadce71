package config

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// applyRoots adds a root for each function of the source that has a table and lies at a function's address.
func (a *applier) applyRoots(id graph.ID) error {
	priority := a.priority(id)
	var roots []bound.Root
	var mostExtra int64
	for _, owner := range a.owners.Names(id) {
		table := a.settings[slot{owner, ""}]
		if table.value == nil {
			continue
		}
		root, err := a.root(owner, table)
		if err != nil {
			return err
		}
		// A pattern that fits all the aliases of a default handler makes one root of them.
		isTwin := slices.Contains(a.owners.Twins(id), owner)
		if isTwin || table.exact || !slices.ContainsFunc(roots, func(other bound.Root) bool { return sameLimits(root, other) }) {
			root.Priority, mostExtra = priority, max(mostExtra, root.Extra)
			roots = append(roots, root)
		}
	}
	if a.isHandler(id) { // a vector does not say which twin it means
		for i := range roots {
			roots[i].Extra = mostExtra
		}
	}
	a.options.Roots = append(a.options.Roots, roots...)
	return nil
}

func (a *applier) isHandler(id graph.ID) bool {
	table := a.graph.Vectors
	return table != nil && slices.ContainsFunc(table.Vectors, func(v graph.Vector) bool { return v.Handler == id })
}

func sameLimits(a, b bound.Root) bool {
	if a.Budget == nil || b.Budget == nil {
		return a.Extra == b.Extra && a.Budget == b.Budget
	}
	return a.Extra == b.Extra && *a.Budget == *b.Budget
}

func (a *applier) root(owner graph.ID, table setting) (root bound.Root, err error) {
	id := a.owners.Function(owner)
	root = bound.Root{Function: id, Named: true}
	if owner != id {
		root.Twin, root.Alias = owner, a.owners.Index.Unique(owner)
	}
	if slices.Contains(a.graph.Functions[id].Aliases, table.name) {
		root.Alias = table.name
	}
	if extra := a.settings[slot{owner, "extra"}]; extra.value != nil {
		root.Extra, root.HasExtra = extra.data.(int64), true
	}
	root.Budget, err = a.budget(a.settings[slot{owner, "budget"}].value)
	return root, err
}

// priority returns the one that holds for every vector of a handler, or nil.
func (a *applier) priority(id graph.ID) *int64 {
	given, unset := a.ofNames(id, "priority")
	if given == nil {
		return nil
	}
	first := given[0]
	vectors := bound.ConfigurableVectors(a.graph, id)
	other := slices.IndexFunc(given, func(s setting) bool { return s.data != first.data })
	switch {
	case vectors == 0:
		if first.exact {
			a.note(first.value, "priority changes nothing, as %s handles no exception whose priority can be set", first.name)
		}
	case other >= 0:
		a.note(first.value, "priority is not relied on: %s gives another to the same code, and a vector does not say which name it means",
			given[other].placeFrom(first.value))
		return nil
	case unset != nil && !a.fillsOneVector(id):
		a.noteShared(first, id, unset)
		return nil
	case vectors > 1:
		a.note(first.value, "priority is taken for all %d vectors that share the code of %s", vectors, a.owners.Index.Unique(id))
	}
	return new(first.data.(int64))
}

// fillsOneVector reports whether a priority can mean no other vector, whichever name it was given by.
func (a *applier) fillsOneVector(id graph.ID) bool {
	count := 0
	for _, vector := range a.graph.Vectors.Vectors {
		if vector.Handler == id {
			count++
		}
	}
	return count == 1
}

func (a *applier) budget(v *value) (*int64, error) {
	if v == nil {
		return nil, nil
	}
	if bytes, isNumber := v.data.(int64); isNumber {
		return &bytes, nil
	}
	bytes, err := evaluate(v.data.(string), a.graph)
	if err != nil {
		return nil, v.errorf("budget %q: %w", v.data, err)
	}
	return &bytes, nil
}

// excludeRootsFromAddressTaken holds that the address of a root or a task is taken to start it on a stack
// of its own, unless it is seen to reach the call, or is a task's and goes elsewhere too.
// That of a twin which is no root may have been taken to call it.
func (a *applier) excludeRootsFromAddressTaken() {
	if a.graph.AddressTaken == 0 {
		return
	}
	roots := map[graph.ID]bool{}
	for _, root := range a.options.Roots {
		if _, isDecided := roots[root.Function]; !isDecided {
			_, others := a.lookUp("", a.owners.Twins(root.Function))
			roots[root.Function] = others == nil && !a.settings[slot{root.Function, ""}].isInherited
		}
	}
	entries := slices.Clone(a.graph.NeverStarted)
	for _, task := range a.graph.Tasks {
		entries = append(entries, task.Entry)
	}
	for _, entry := range entries {
		if _, isDecided := roots[entry]; !isDecided && entry != graph.NoFunction {
			roots[entry] = len(a.graph.Functions[entry].Aliases) == 0 // else it may have a twin
		}
	}
	for _, entry := range a.graph.AlsoCalled {
		delete(roots, entry)
	}
	narrowed := map[[2]graph.SetID]graph.SetID{}
	for i := 0; i < len(a.graph.Functions) && len(roots) > 0; i++ {
		for j, site := range a.graph.Functions[i].Sites {
			if site.Rule != graph.ByAddressTaken {
				continue
			}
			key := [2]graph.SetID{site.Targets, site.Likely}
			if narrowed[key] == 0 {
				narrowed[key] = a.graph.AddSet(slices.DeleteFunc(slices.Clone(a.graph.Set(site.Targets)), func(id graph.ID) bool {
					return roots[id] && !slices.Contains(a.graph.Set(site.Likely), id)
				}))
			}
			a.graph.Functions[i].Sites[j].Targets = narrowed[key]
		}
	}
}
