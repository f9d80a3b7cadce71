package bound

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// The caps of the search for few breakers: the arcs of a component, and those that it visits in one Solve.
// Without the first, it would take a fifth of the time on CPython, to shorten a list of hundreds.
const (
	breakerArcs  = 2000
	breakerSteps = 1 << 17
)

// breakers returns functions whose limits would bound every cycle of a component. Each limited
// function is charged its worst round in full, so the fewer there are, the lower the figure.
// If one is enough, roundBytes is what each further activation of it would cost.
func (l *cycleLister) breakers(component *network) (functions []graph.ID, roundBytes int64) {
	for parts := []*network{component}; len(parts) > 0; {
		part := parts[0]
		parts = parts[1:]
		if l.breakerSteps <= 0 || len(part.arcs) > breakerArcs {
			functions = append(functions, l.backArcBreakers(part)...)
		} else if id, found := l.soleBreaker(part); found {
			functions = append(functions, id)
		} else {
			id := l.busiest(part)
			functions, parts = append(functions, id), append(parts, l.without(part, id).growingComponents()...)
		}
	}
	slices.Sort(functions)
	functions = slices.Compact(functions)
	if len(functions) == 1 && l.breakerSteps > 0 {
		roundBytes = l.roundBytes(component, functions[0])
	}
	return functions, roundBytes
}

// without cuts the calls to a function.
func (l *cycleLister) without(n *network, id graph.ID) *network {
	l.breakerSteps -= len(n.arcs)
	return n.filter(func(a arc) bool { return l.function(n.whole(a.to)) != id })
}

// soleBreaker finds a function that is on every growing cycle, and so on any one of them. All such functions have the
// same worst round. It prefers the first, by which the component is entered, but not one that an exclusion speaks of:
// a limit on that would have to count the recursion that the exclusion bounds.
func (l *cycleLister) soleBreaker(n *network) (_ graph.ID, found bool) {
	candidates := l.growingCycle(n).Functions
	rank := func(id graph.ID) int { return len(l.net.copies[node(id)]) + len(l.relied[id]) }
	slices.SortStableFunc(candidates, func(a, b graph.ID) int { return cmp.Compare(rank(a), rank(b)) })
	for _, id := range candidates {
		if l.breakerSteps > 0 && l.without(n, id).growingComponents() == nil {
			return id, true
		}
	}
	return 0, false
}

// busiest returns the function with the most ways through it.
func (l *cycleLister) busiest(n *network) graph.ID {
	in := make([]int, n.size())
	for _, a := range n.arcs {
		in[a.to]++
	}
	best, most := node(0), 0
	for v := range node(n.size()) {
		if ways := in[v] * len(n.out(v)); ways > most && l.isFunction(n.whole(v)) {
			best, most = v, ways
		}
	}
	return l.function(n.whole(best))
}

// backArcBreakers returns a function on each arc that leads back in a search. Every cycle has such an arc.
func (l *cycleLister) backArcBreakers(component *network) []graph.ID {
	left := make([]bool, component.size())
	var nodes []node
	component.newSearch().from(0, func(v node) {
		for _, a := range component.out(v) {
			if !left[a.to] && l.isFunction(component.whole(a.to)) {
				nodes = append(nodes, a.to)
			} else if !left[a.to] {
				nodes = append(nodes, v)
			}
		}
		left[v] = true
	})
	return l.functionsOf(component, nodes)
}

// roundBytes returns the most stack between one call of a sole breaker and the next.
func (l *cycleLister) roundBytes(n *network, breaker graph.ID) (most int64) {
	isBreaker := func(v node) bool { return l.function(n.whole(v)) == breaker }
	rest := make([]int64, n.size()) // from each node to such a call
	for _, members := range l.without(n, breaker).components(nil) {
		var deepest int64
		for _, v := range members {
			for _, a := range n.out(v) {
				if isBreaker(a.to) {
					deepest = max(deepest, a.depth)
				} else {
					deepest = max(deepest, min(a.depth+rest[a.to], tooDeep))
				}
			}
		}
		for _, v := range members {
			rest[v] = deepest
		}
		most = max(most, deepest)
	}
	return most
}
