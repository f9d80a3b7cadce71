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
	// RoundBytes is what each further activation costs, if there is only one of the Breakers.
	RoundBytes int64

	node node // in its component
}

// The caps of Options.AllCycles. A dense component has more cycles than could ever be listed.
const (
	mostCycles       = 1000
	cycleSearchSteps = 1 << 22
)

// cycleLister fills Result.Cycles.
type cycleLister struct {
	*Result
	steps        int // left for the search for all cycles
	breakerSteps int // and for that for few breakers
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
		cycle := l.growingCycle(part)
		cycle.Breakers, cycle.RoundBytes = l.breakers(part)
		l.Cycles = append(l.Cycles, cycle)
		for _, id := range cycle.Breakers {
			broken[id] = true
		}
	}
	// What would go round in spite of limits on those can do so only by a guess.
	rest := component.filter(func(a arc) bool { return !broken[l.function(component.whole(a.to))] })
	for _, part := range rest.growingComponents() {
		cycle := l.growingCycle(part)
		cycle.Guessers = l.guessers(part)
		l.Cycles = append(l.Cycles, cycle)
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

func (r *Result) isGuess(n *network, a arc) bool {
	return a.exit < 0 && r.Graph.Functions[r.function(n.whole(a.from))].Sites[^a.exit].Rule == graph.ByAddressTaken
}

func (l *cycleLister) guessers(component *network) (functions []graph.ID) {
	listed := map[graph.ID]bool{}
	for _, a := range component.arcs {
		if id := l.function(component.whole(a.from)); l.isGuess(component, a) && !listed[id] {
			functions, listed[id] = append(functions, id), true
		}
	}
	return functions
}

// growingCycle returns a shortest cycle through the first arc of a component that takes stack.
func (l *cycleLister) growingCycle(n *network) Cycle {
	start := n.arcs[slices.IndexFunc(n.arcs, func(a arc) bool { return a.depth > 0 })]
	next := make([]node, n.size())
	for _, a := range n.routesTo(start.from) {
		next[a.from] = a.to
	}
	nodes := []node{start.from}
	for v := start.to; v != start.from; v = next[v] {
		nodes = append(nodes, v)
	}
	return Cycle{Functions: l.functionsOf(n, nodes), node: n.whole(start.from)}
}

// functionsOf leaves out the hubs.
func (l *cycleLister) functionsOf(n *network, nodes []node) (functions []graph.ID) {
	for _, v := range nodes {
		if v := n.whole(v); l.isFunction(v) {
			functions = append(functions, l.function(v))
		}
	}
	return functions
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
	l.Cycles = append(l.Cycles, Cycle{Functions: functions, node: l.Cycles[first].node})
}
