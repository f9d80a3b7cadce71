package observed

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// jumpers lists, for a function, those without hooks that end by jumping to it.
// In a trace, a call of one of them looks like a call of that function.
type jumpers map[graph.ID][]graph.ID

func findJumpers(g *graph.Graph, run *Run) jumpers {
	j := jumpers{}
	for i := range g.Functions {
		for _, call := range g.Functions[i].Calls {
			if id := graph.ID(i); call.Tail && !run.Seen(id).IsWatched {
				j[call.To] = append(j[call.To], id)
			}
		}
	}
	return j
}

// widen adds to the targets that a caller was seen to reach those of its candidates that may have led there unseen.
func (j jumpers) widen(g *graph.Graph, caller *graph.Function, seen []graph.ID) []graph.ID {
	leads := map[graph.ID]bool{}
	for pending := slices.Clone(seen); len(pending) > 0; pending = pending[1:] {
		for _, id := range j[pending[0]] {
			if !leads[id] {
				leads[id], pending = true, append(pending, id)
			}
		}
	}
	for _, site := range caller.Sites {
		for _, id := range g.Set(site.Targets) {
			if leads[id] && site.Rule.IsOpen() && !slices.Contains(seen, id) {
				seen = append(seen, id)
			}
		}
	}
	return seen
}
