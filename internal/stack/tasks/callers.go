package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// callers is the graph turned round. It takes in the indirect calls whose targets are no guess.
type callers struct {
	direct    [][]site        // by function
	inSets    [][]graph.SetID // by function
	sitesOf   map[graph.SetID][]site
	isGuessed map[graph.SetID]bool
	origins   map[graph.ID][]graph.ID // a cache of originsOf
}

func (f *finder) findCallers() {
	g := f.Graph
	f.callers = callers{
		direct: make([][]site, len(g.Functions)), inSets: make([][]graph.SetID, len(g.Functions)),
		sitesOf: map[graph.SetID][]site{}, isGuessed: map[graph.SetID]bool{}, origins: map[graph.ID][]graph.ID{},
	}
	for id := range graph.ID(len(g.Functions)) {
		for _, call := range g.Functions[id].Calls {
			f.direct[call.To] = append(f.direct[call.To], site{id, call.At.Address})
		}
		for _, s := range g.Functions[id].Sites {
			if f.sitesOf[s.Targets] == nil && !f.isGuessed[s.Targets] {
				for _, to := range g.Set(s.Targets) {
					if !g.Functions[to].IsMissing {
						f.inSets[to] = append(f.inSets[to], s.Targets)
					}
				}
			}
			if s.Rule.IsGuess() {
				f.isGuessed[s.Targets] = true
			} else {
				f.sitesOf[s.Targets] = append(f.sitesOf[s.Targets], site{id, s.At.Address})
			}
		}
	}
}

func (f *finder) callersOf(id graph.ID) []site {
	all := slices.Clip(f.direct[id])
	for _, set := range f.inSets[id] {
		all = append(all, f.sitesOf[set]...)
	}
	return all
}

func (f *finder) isCalledIndirectly(id graph.ID) bool {
	return slices.ContainsFunc(f.inSets[id], func(set graph.SetID) bool { return f.sitesOf[set] != nil })
}

func (f *finder) isTailCall(s site) bool {
	return slices.ContainsFunc(f.Graph.Functions[s.function].Calls, func(c graph.Call) bool { return c.At.Address == s.at && c.Tail })
}

// targetsAt returns what the call at a site may reach, unless that is a guess.
func (f *finder) targetsAt(s site) (targets []graph.ID) {
	function := &f.Graph.Functions[s.function]
	for _, call := range function.Calls {
		if call.At.Address == s.at {
			targets = append(targets, call.To)
		}
	}
	for _, other := range function.Sites {
		if other.At.Address == s.at && !other.Rule.IsGuess() {
			targets = append(targets, f.Graph.Set(other.Targets)...)
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

// isStart reports whether a function is main or the program's entry.
func (f *finder) isStart(id graph.ID) bool {
	return f.Graph.Functions[id].Name == "main" || f.isEntry(id)
}

func (f *finder) isEntry(id graph.ID) bool {
	place := &f.Graph.Functions[id].Place
	return place.InCode && place.Address == f.Program.Entry()&^f.Convention.CodeBit
}

// originsOf returns the tasks, handlers and callbacks from which calls lead to a function.
func (f *finder) originsOf(id graph.ID) []graph.ID {
	origins, isKnown := f.origins[id]
	if isKnown {
		return origins
	}
	seen := map[graph.ID]bool{id: true}
	for pending := []graph.ID{id}; len(pending) > 0; pending = pending[1:] {
		if f.isStart(pending[0]) {
			continue
		}
		if f.isEnteredUnseen(pending[0]) {
			origins = append(origins, pending[0])
		}
		for _, s := range f.callersOf(pending[0]) {
			if !seen[s.function] {
				seen[s.function], pending = true, append(pending, s.function)
			}
		}
	}
	f.origins[id] = origins
	return origins
}

// mayInterrupt reports whether a function may run in the middle of another. In firmware, main ends before the tasks begin.
func (f *finder) mayInterrupt(id, other graph.ID) bool {
	origins := f.originsOf(id)
	if len(origins) == 0 {
		return f.isHosted() && len(f.originsOf(other)) > 0
	}
	return len(origins) > 1 || !slices.Equal(origins, f.originsOf(other))
}

// isEnteredUnseen reports whether a function may be called in some way that is not among its callers.
func (f *finder) isEnteredUnseen(id graph.ID) bool {
	isHandler := f.Graph.Vectors != nil && slices.ContainsFunc(f.Graph.Vectors.Vectors, func(v graph.Vector) bool { return v.Handler == id })
	if isHandler || f.isStart(id) {
		return true
	}
	if takers, isShared := f.Takers(id); len(takers) == 0 && !isShared {
		return false
	}
	return !f.isCalledIndirectly(id) || slices.ContainsFunc(f.inSets[id], func(set graph.SetID) bool { return f.isGuessed[set] })
}
