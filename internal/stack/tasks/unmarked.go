package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// Without DWARF, nothing marks the place where a creator was inlined, and a copy may be kept for other callers. A known
// kernel gives such a place away by the function that it plants. For another, the sign is a function that stores to all the
// variables that the creator does, and puts the address of a function into memory. Where there is neither sign, it is
// an assumption that there is no such place.

// addUnmarked adds a task with no entry for each function that shows the sign, and gives the other tasks the assumption.
func (f *finder) addUnmarked(all []creation) []creation {
	isJudged := map[*rtos.Kernel]bool{}
	for _, id := range sortedKeys(f.creators) {
		c := f.creators[id]
		if !slices.Contains(f.kernels, c.kernel) || f.Code(id) == nil || f.plants(c.kernel) || f.hasDWARF(id) {
			continue
		}
		if c.kernel.Name == rtos.User {
			for _, other := range f.imitatorsOf(id) {
				function := &f.Graph.Functions[other]
				doubt := function.Name + " seems to do the work of " + c.Function + " (if that was inlined, compile with -g)"
				all = append(all, unknownCreation(c, function.Place.Address, doubt))
			}
		}
		for i := range all {
			if all[i].creator.kernel == c.kernel && !isJudged[c.kernel] {
				all[i].addReason(graph.NotInlined, "compile with -g to settle it")
			}
		}
		isJudged[c.kernel] = true
	}
	return all
}

// plants reports whether a kernel, as it was built, puts one of its Planted functions into a new task.
func (f *finder) plants(kernel *rtos.Kernel) bool {
	return slices.ContainsFunc(kernel.Planted, func(name string) bool {
		id := f.functionNamed(name)
		if id == graph.NoFunction {
			return false
		}
		takers, _ := f.Takers(id)
		return len(takers) > 0
	})
}

// imitatorsOf returns the functions that show the sign of a creator.
func (f *finder) imitatorsOf(creator graph.ID) (found []graph.ID) {
	wanted, _ := f.ownStores(creator)
	if len(wanted) == 0 {
		return nil
	}
	var takers []graph.ID
	for id := range graph.ID(len(f.Graph.Functions)) {
		more, _ := f.Takers(id)
		takers = append(takers, more...)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(takers))) {
		if f.creators[id] != nil || f.Code(id) == nil || f.isUnused(id, map[graph.ID]bool{}) {
			continue
		}
		written, keepsFunction := f.ownStores(id)
		if keepsFunction && !slices.ContainsFunc(wanted, func(start uint64) bool { return !slices.Contains(written, start) }) {
			found = append(found, id)
		}
	}
	return found
}

// ownStores returns the variables that a function's own code writes to, and whether it stores the address of a function.
func (f *finder) ownStores(id graph.ID) (variables []uint64, keepsFunction bool) {
	m := f.machine(exact.Watcher{Call: (*exact.Call).Skip}, surveySteps)
	m.Store = func(_ *exact.Path, pointer, value exact.Value, _ int) {
		if address, isVariable := m.Near(pointer); isVariable && pointer.IsKnown() {
			variables = append(variables, f.VariableAt(address).Start)
		}
		if n, isKnown := m.Uint(value); isKnown && n != 0 && !pointer.IsLocal() {
			keepsFunction = keepsFunction || f.isFunction(m, m.Number(n|f.Convention.CodeBit))
		}
	}
	m.Run(id)
	return slices.Compact(slices.Sorted(slices.Values(variables))), keepsFunction
}
