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
}

func (f *finder) findCallers() {
	g := f.Graph
	f.callers = callers{make([][]site, len(g.Functions)), make([][]graph.SetID, len(g.Functions)), map[graph.SetID][]site{}, map[graph.SetID]bool{}}
	for id := range graph.ID(len(g.Functions)) {
		for _, call := range g.Functions[id].Calls {
			f.direct[call.To] = append(f.direct[call.To], site{id, call.At.Address})
		}
		for _, s := range g.Functions[id].Sites {
			if f.sitesOf[s.Targets] == nil && !f.isGuessed[s.Targets] {
				for _, to := range g.Set(s.Targets) {
					f.inSets[to] = append(f.inSets[to], s.Targets)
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

// isEnteredUnseen reports whether a function may be called in some way that is not among its callers.
func (f *finder) isEnteredUnseen(id graph.ID) bool {
	function := &f.Graph.Functions[id]
	isHandler := f.Graph.Vectors != nil && slices.ContainsFunc(f.Graph.Vectors.Vectors, func(v graph.Vector) bool { return v.Handler == id })
	if isHandler || function.Name == "main" || (function.Place.InCode && function.Place.Address == f.Program.Entry()&^f.Convention.CodeBit) {
		return true
	}
	if takers, isShared := f.Takers(id); len(takers) == 0 && !isShared {
		return false
	}
	return !f.isCalledIndirectly(id) || slices.ContainsFunc(f.inSets[id], func(set graph.SetID) bool { return f.isGuessed[set] })
}
