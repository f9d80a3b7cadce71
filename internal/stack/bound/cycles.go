package bound

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// Cycle is a way round that takes more stack each time, and that nothing limits.
type Cycle struct {
	// Functions each call the next, and the last calls the first, which is the head.
	Functions []graph.ID
	// Guessers is set if the cycle exists only by the address-taken rule. It holds
	// the functions whose sites make this cycle and the others of its component.
	Guessers []graph.ID
	// Breakers is set otherwise: a recursion limit on each would bound all cycles of the component.
	// The further cycles that Options.AllCycles lists have neither.
	Breakers []graph.ID
}

// The caps of Options.AllCycles. A dense component has more cycles than could ever be listed.
const (
	mostCycles       = 1000
	cycleSearchSteps = 1 << 22
)

// cycleLister fills Result.Cycles.
type cycleLister struct {
	*Result
	steps int // left for the search for all cycles
}

// list describes a strongly connected component that grows.
func (l *cycleLister) list(component *network) {
	if l.entry[component.whole(0)] == unreached {
		return
	}
	first := len(l.Cycles)
	certain := component.filter(func(a arc) bool { return !l.isGuess(component, a) })
	broken := map[graph.ID]bool{}
	for _, part := range certain.growingComponents() {
		cycle := Cycle{Functions: l.growingCycle(part), Breakers: l.breakers(part)}
		l.Cycles = append(l.Cycles, cycle)
		for _, id := range cycle.Breakers {
			broken[id] = true
		}
	}
	// What would go round in spite of limits on those can do so only by a guess.
	rest := component.filter(func(a arc) bool { return !broken[graph.ID(component.whole(a.to))] })
	for _, part := range rest.growingComponents() {
		l.Cycles = append(l.Cycles, Cycle{Functions: l.growingCycle(part), Guessers: l.guessers(part)})
	}
	if weight := l.options.CycleWeight; weight > 0 {
		for _, cycle := range l.Cycles[first:] {
			l.raiseFrame(cycle.Functions[0], weight)
		}
	}
	if l.options.AllCycles {
		l.listOthers(component, first)
	}
}

func (l *cycleLister) isGuess(n *network, a arc) bool {
	return a.exit < 0 && l.Graph.Functions[n.whole(a.from)].Sites[^a.exit].Rule == graph.ByAddressTaken
}

func (l *cycleLister) guessers(component *network) (functions []graph.ID) {
	for _, a := range component.arcs {
		if l.isGuess(component, a) {
			functions = append(functions, graph.ID(component.whole(a.from)))
		}
	}
	return slices.Compact(functions)
}

// growingCycle returns a shortest cycle through the first arc of a component that takes stack.
func (l *cycleLister) growingCycle(n *network) []graph.ID {
	start := n.arcs[slices.IndexFunc(n.arcs, func(a arc) bool { return a.depth > 0 })]
	next := make([]node, n.size())
	for _, a := range n.routesTo(start.from) {
		next[a.from] = a.to
	}
	nodes := []node{start.from}
	for v := start.to; v != start.from; v = next[v] {
		nodes = append(nodes, v)
	}
	return l.functionsOf(n, nodes)
}

// functionsOf leaves out the hubs.
func (l *cycleLister) functionsOf(n *network, nodes []node) (functions []graph.ID) {
	for _, v := range nodes {
		if v := n.whole(v); l.isFunction(v) {
			functions = append(functions, graph.ID(v))
		}
	}
	return functions
}

// breakers returns a function on each arc that leads back in a search. Every cycle has such an arc.
func (l *cycleLister) breakers(component *network) []graph.ID {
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
	slices.Sort(nodes)
	return l.functionsOf(component, slices.Compact(nodes))
}

// listOthers adds the growing cycles that pass no node twice, each found from its
// least node, but for those in Cycles[first:] already.
func (l *cycleLister) listOthers(component *network, first int) {
	onPath := make([]bool, component.size())
	for head := range node(component.size()) {
		nodes, next, depths := []node{head}, []int32{component.first[head]}, []int64{0}
		for len(nodes) > 0 {
			l.steps--
			if l.steps < 0 || len(l.Cycles) >= mostCycles {
				l.MoreCycles = true
				return
			}
			top := len(nodes) - 1
			if next[top] == component.first[nodes[top]+1] {
				onPath[nodes[top]] = false
				nodes, next, depths = nodes[:top], next[:top], depths[:top]
				continue
			}
			a := component.arcs[next[top]]
			next[top]++
			switch deepest := max(depths[top], a.depth); {
			case a.to == head && deepest > 0:
				l.steps -= len(nodes)
				l.addIfNew(l.functionsOf(component, nodes), first)
			case a.to > head && !onPath[a.to]:
				onPath[a.to] = true
				nodes, next, depths = append(nodes, a.to), append(next, component.first[a.to]), append(depths, deepest)
			}
		}
	}
}

func (l *cycleLister) addIfNew(functions []graph.ID, first int) {
	for _, old := range l.Cycles[first:] {
		if len(old.Functions) != len(functions) {
			continue
		}
		if i := slices.Index(functions, old.Functions[0]); i >= 0 &&
			slices.Equal(old.Functions, slices.Concat(functions[i:], functions[:i])) {
			return
		}
	}
	l.Cycles = append(l.Cycles, Cycle{Functions: functions})
}
