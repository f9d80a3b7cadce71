package bound

import (
	"iter"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// Call is a call as it was solved, after Options.
type Call struct {
	To    graph.ID    // of a direct call
	Site  *graph.Site // of an indirect one; Targets gives its callees
	Tail  bool
	Depth int64
}

// Calls yields a function's calls, less the unresolved ones and those to functions that are never called.
func (r *Result) Calls(f graph.ID) iter.Seq[Call] {
	return func(yield func(Call) bool) {
		for _, a := range r.net.out(node(f)) {
			step := r.step(f, a.exit)
			if r.net.origin(a.to) < r.net.firstSink() && !yield(Call{r.function(a.to), step.Site, step.Tail, a.depth}) {
				return
			}
		}
	}
}

// Targets returns the members of a set, less those that are never called.
func (r *Result) Targets(set graph.SetID) []graph.ID {
	return slices.DeleteFunc(slices.Clone(r.Graph.Set(set)), func(f graph.ID) bool { return r.options.NeverCalled[f] })
}

// Recursive returns the functions that call, and are called by, one of the Cycles.
func (r *Result) Recursive() (functions []graph.ID) {
	heads := map[node]bool{}
	for _, cycle := range r.Cycles {
		heads[cycle.node] = true
	}
	for _, members := range r.components {
		if !slices.ContainsFunc(members, func(v node) bool { return heads[v] }) {
			continue
		}
		for _, v := range members {
			if r.isFunction(v) {
				functions = append(functions, r.function(v))
			}
		}
	}
	return functions
}
