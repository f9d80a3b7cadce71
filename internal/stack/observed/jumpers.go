package observed

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// jumpers lists, for a function, those without hooks that end by jumping to it.
// In a trace, a call of one of them looks like a call of that function.
type jumpers struct {
	*router
	to map[graph.ID][]graph.ID
}

func findJumpers(r *router) jumpers {
	j := jumpers{r, map[graph.ID][]graph.ID{}}
	for i := range r.graph.Functions {
		for _, call := range r.graph.Functions[i].Calls {
			if id := graph.ID(i); call.Tail && !r.run.Seen(id).IsWatched {
				j.to[call.To] = append(j.to[call.To], id)
			}
		}
	}
	return j
}

// widen adds to the targets that a caller was seen to reach those of its candidates that may have led there unseen.
func (j jumpers) widen(caller *graph.Function, seen []graph.ID) []graph.ID {
	var candidates []graph.SetID
	for _, site := range caller.Sites {
		if site.Rule.IsOpen() {
			candidates = append(candidates, site.Targets)
		}
	}
	slices.Sort(candidates)
	candidates = slices.Compact(candidates)
	met := map[graph.ID]bool{}
	for _, id := range seen {
		met[id] = true
	}
	for pending := slices.Clone(seen); len(pending) > 0; pending = pending[1:] {
		for _, id := range j.to[pending[0]] {
			if met[id] {
				continue
			}
			met[id] = true
			pending = append(pending, id)
			if slices.ContainsFunc(candidates, func(set graph.SetID) bool { return j.members(set).has[id] }) {
				seen = append(seen, id)
			}
		}
	}
	return seen
}
