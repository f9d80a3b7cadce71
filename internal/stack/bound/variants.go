package bound

import (
	"cmp"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// Without solves the graph once more, as though some functions were never called.
func (r *Result) Without(functions []graph.ID) (*Result, error) {
	o := r.variantOptions()
	o.NeverCalled = map[graph.ID]bool{}
	maps.Copy(o.NeverCalled, r.options.NeverCalled)
	for _, id := range functions {
		o.NeverCalled[id] = true
	}
	return Solve(r.Graph, o)
}

// variantOptions are for a result of which only the figures and verdicts are read.
func (r *Result) variantOptions() Options {
	o := r.options
	o.AllCycles, o.listsNothing = false, true
	return o
}

// Guess is a function whose guessed indirect calls raise the figure of a root, or leave it unknown.
type Guess struct {
	Function graph.ID
	// Bytes is how much the deepest path through those calls exceeds what Root needs without any guess.
	Bytes int64
	Root  graph.ID
	// IsUnbounded says that some guessed target has no bound, so that Bytes is only for the known part.
	IsUnbounded bool
}

// Guesses returns the most costly first. It leaves out the functions that only a guess leads to, for which isSure is false.
func (r *Result) Guesses() (guesses []Guess, isSure func(graph.ID) bool) {
	if !slices.ContainsFunc(r.net.arcs, func(a arc) bool { return r.entry[a.from] != unreached && r.isLoose(a) }) {
		return nil, r.Reachable
	}
	o := r.variantOptions()
	o.dropsGuesses = true
	floor, _ := Solve(r.Graph, o) // whose paths are no deeper than ours, and so do not overflow
	margins := floor.findMargins()
	for id := range graph.ID(len(r.Graph.Functions)) {
		if !floor.Reachable(id) {
			continue
		}
		m := margins[id]
		for _, v := range floor.net.copies[node(id)] {
			m = m.tighter(margins[v])
		}
		guess := Guess{Function: id, Root: m.root}
		for _, v := range append([]node{node(id)}, r.net.copies[node(id)]...) {
			for _, a := range r.net.out(v) {
				if r.entry[v] != unreached && r.isLoose(a) {
					guess.Bytes = max(guess.Bytes, a.depth+r.paths.bytes(r.worst[a.to])-m.bytes)
					guess.IsUnbounded = guess.IsUnbounded || r.verdicts[a.to] == Unknown
				}
			}
		}
		if guess.Bytes > 0 || guess.IsUnbounded {
			guesses = append(guesses, guess)
		}
	}
	slices.SortStableFunc(guesses, func(a, b Guess) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return guesses, floor.Reachable
}

// isLoose reports whether an arc of the whole network is a call with guessed targets.
func (r *Result) isLoose(a arc) bool {
	return a.exit < 0 && r.Graph.Functions[r.function(a.from)].Sites[^a.exit].Rule.IsGuess()
}

// margin is how much stack a node can use before it raises the total of a root.
type margin struct {
	bytes int64
	root  graph.ID
}

func (m margin) tighter(other margin) margin {
	if other.bytes < m.bytes {
		return other
	}
	return m
}

// findMargins returns the least of each node. Depth gained inside a component is not counted.
func (r *Result) findMargins() []margin {
	margins := slices.Repeat([]margin{{tooDeep, graph.NoFunction}}, r.net.size())
	for _, root := range r.Roots {
		margins[root.First()] = margin{r.Total(root.First()), root.Function}
	}
	for _, members := range slices.Backward(r.components) {
		least := margins[members[0]]
		for _, v := range members {
			least = least.tighter(margins[v])
		}
		if least.root == graph.NoFunction {
			continue
		}
		for _, v := range members {
			for _, a := range r.net.out(v) {
				margins[a.to] = margins[a.to].tighter(margin{max(least.bytes-a.depth, 0), least.root})
			}
		}
		for _, v := range members {
			margins[v] = least
		}
	}
	return margins
}
