package tasks

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// deferrers are given the body of an OpenMP task.
var deferrers = map[string]registrar{
	"GOMP_task": {argument: 1}, "GOMP_taskloop": {argument: 1}, "GOMP_taskloop_ull": {argument: 1}, "GOMP_target_ext": {argument: 2},
	"__kmpc_omp_task_alloc": {argument: 6}, "__kmpc_omp_target_task_alloc": {argument: 6},
}

// addDeferred charges each thread of a team for every such body. A shared run-time library runs one after the region's
// function, or on top of that wherever it waits. A body that calls the library itself may have another on top of it.
func (ts *threads) addDeferred(all []*graph.Task) {
	g := ts.Graph
	var bodies, library []graph.ID
	ts.eachRegistered(deferrers, func(passed, _ []graph.ID) { bodies = append(bodies, passed...) })
	for id := range graph.ID(len(ts.direct)) {
		if f := &g.Functions[id]; f.Source == graph.External && mayRunBodies(f.Name) {
			library = append(library, id)
		}
	}
	if bodies == nil || library == nil {
		return
	}
	known := slices.Compact(slices.Sorted(slices.Values(bodies)))
	known = slices.DeleteFunc(known, func(id graph.ID) bool { return id == graph.NoFunction })
	for _, t := range all {
		if !mayRunBodies(t.Creator) && !ts.mayReach([]graph.ID{t.Entry}, library) {
			continue
		}
		addDestructors([]*graph.Task{t}, bodies)
		if ts.mayReach([]graph.ID{t.Entry}, library) && len(known) > 0 {
			t.Trap = g.AddSet(known)
		}
		if ts.mayReach(known, library) {
			t.OverheadReasons = append(t.OverheadReasons, graph.Reason{Kind: graph.MissingContext, At: t.At,
				Detail: "an OpenMP task creates or waits for others, which may run on top of it to any depth"})
		}
	}
}

// mayRunBodies is true of all of OpenMP's library but its locks.
func mayRunBodies(name string) bool {
	return (strings.HasPrefix(name, "GOMP_") || strings.HasPrefix(name, "__kmpc_")) &&
		!strings.Contains(name, "critical") && !strings.Contains(name, "atomic")
}

// mayReach reports whether calls, be they guessed, lead from some functions to any of some others.
func (f *finder) mayReach(from, to []graph.ID) bool {
	seen := map[graph.ID]bool{}
	for work := slices.Clone(from); len(work) > 0; work = work[1:] {
		if slices.Contains(to, work[0]) {
			return true
		}
		if seen[work[0]] {
			continue
		}
		seen[work[0]] = true
		for _, call := range f.Graph.Functions[work[0]].Calls {
			work = append(work, call.To)
		}
		for _, s := range f.Graph.Functions[work[0]].Sites {
			work = append(work, f.Graph.Set(s.Targets)...)
		}
	}
	return false
}
