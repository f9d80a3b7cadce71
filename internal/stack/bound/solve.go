package bound

import (
	"slices"

	"github.com/innards-dev/innards/internal/parallel"
)

func (r *Result) solveComponents() {
	size := r.net.size()
	r.paths.links = make([]link, 1, 2*size+1) // the first is the emptyPath
	r.worst, r.verdicts = slices.Repeat([]path{noPath}, size), make([]Verdict, size)
	lister := cycleLister{Result: r, steps: cycleSearchSteps, breakerSteps: breakerSteps}
	for _, members := range r.components {
		verdict := Bound
		if !r.net.isCyclic(members) {
			r.worst[members[0]] = r.exitPath(members[0])
		} else if !r.solveCyclic(members, &lister) {
			verdict = Unknown
		}
		r.judge(members, verdict)
	}
}

// exitPath returns the deepest path that ends in v, or goes straight to a solved component.
func (r *Result) exitPath(v node) path {
	own := emptyPath
	if r.isFunction(v) {
		own = r.paths.add(link{bytes: r.frames[r.function(v)], node: v, exit: noExit})
	}
	return r.paths.extend(r.net, v, own, r.worst)
}

func (r *Result) exitPaths(members []node) []path {
	worst := make([]path, len(members))
	for i, v := range members {
		worst[i] = r.exitPath(v)
	}
	return worst
}

// judge gives a component the worst verdict that it holds or calls.
func (r *Result) judge(members []node, verdict Verdict) {
	for _, v := range members {
		for _, a := range r.net.out(v) {
			verdict = max(verdict, r.verdicts[a.to])
		}
		r.eachFinding(v, func(f Finding) {
			verdict = max(verdict, Assumed)
			if f.Kind.IsGap() {
				verdict = Unknown
			}
		})
	}
	for _, v := range members {
		r.verdicts[v] = verdict
	}
}

// solveCyclic solves a component that holds a cycle, and reports whether it has a bound.
func (r *Result) solveCyclic(members []node, lister *cycleLister) (bounded bool) {
	component := r.net.part(members)
	var worst []path
	if !component.grows() {
		worst, bounded = r.deepest(component, r.exitPaths(members)), true
	} else {
		// With the calls to limited functions cut, what still goes round and grows has no bound.
		open := component.filter(func(a arc) bool { return r.limit(component, a.to) == 0 })
		unbounded := []*network{component}
		if open != component {
			unbounded = open.growingComponents()
		}
		bounded = len(unbounded) == 0
		if bounded {
			worst = r.limitRecursion(component, open, r.exitPaths(members))
		} else {
			worst = r.solveUnbounded(component, unbounded, lister)
		}
	}
	for i, v := range members {
		r.worst[v] = worst[i]
	}
	return bounded
}

// solveUnbounded lists the cycles in the unbounded parts of a component, and returns its known paths.
func (r *Result) solveUnbounded(component *network, unbounded []*network, lister *cycleLister) (worst []path) {
	const manyArcs = 10_000
	list := func() {
		for _, part := range unbounded {
			lister.list(part)
		}
	}
	search := func() { worst = r.knownPart(component, r.exitPaths(component.outer)) }
	switch {
	case r.options.CycleWeight > 0: // listing weighs the heads, and so changes depths
		list()
		component = r.net.part(component.outer)
		search()
	case r.options.listsNothing:
		search()
	case len(component.arcs) < manyArcs:
		list()
		search()
	default:
		parallel.Do(list, search)
	}
	return worst
}

// growingComponents returns the strongly connected components in which some cycle takes stack.
func (n *network) growingComponents() (growing []*network) {
	for _, members := range n.components(nil) {
		if n.isCyclic(members) {
			if part := n.part(members); part.grows() {
				growing = append(growing, part)
			}
		}
	}
	return growing
}

// limit returns the recursion limit of a node of n, or 0.
func (r *Result) limit(n *network, v node) int64 { return r.options.Recursion[r.function(n.whole(v))] }

// deepest returns each node's deepest path through n that finishes with one of
// the ends. No cycle of n may grow, so all its members get the same depth.
func (r *Result) deepest(n *network, ends []path) []path {
	best := slices.Repeat([]path{noPath}, n.size())
	var own []path
	for _, members := range n.components(nil) {
		own = own[:0]
		top := 0
		for i, v := range members {
			own = append(own, r.paths.extend(n, v, ends[v], best))
			if r.paths.deeper(own[top], own[i]) != own[top] {
				top = i
			}
		}
		best[members[top]] = own[top]
		if len(members) == 1 || own[top] == noPath {
			continue
		}
		loop := n.part(members)
		for _, a := range loop.routesTo(node(top)) {
			best[members[a.from]] = r.paths.follow(loop, a, best[members[a.to]])
		}
	}
	return best
}

// limitRecursion solves a component whose growing cycles all pass a limited function.
//
// Cut a path wherever it enters such a function. Each piece but the last is a
// round, from one limited function to the next, and the last is an exit path. No
// more pieces start at f than its limit allows, so the worst rounds of them all,
// with one swapped for an exit path, are a bound. With one limited function, that is a real path.
func (r *Result) limitRecursion(component, open *network, exitPaths []path) []path {
	entries := slices.Repeat([]path{noPath}, component.size())
	for _, a := range component.arcs {
		if r.limit(component, a.to) > 0 {
			entries[a.from] = r.paths.deeper(entries[a.from], r.paths.follow(component, a, emptyPath))
		}
	}
	exits, rounds := r.deepest(open, exitPaths), r.deepest(open, entries)
	var limited []node
	for v := range node(component.size()) {
		if r.limit(component, v) > 0 {
			limited, r.limited[r.function(component.whole(v))] = append(limited, v), true
		}
	}
	gain := func(v node) int64 { return r.paths.bytes(exits[v]) - r.paths.bytes(rounds[v]) }
	last := limited[0]
	for _, v := range limited {
		if gain(v) > gain(last) {
			last = v
		}
	}
	whole := r.paths.repeat(rounds[last], r.limit(component, last)-1, exits[last])
	for _, v := range slices.Backward(limited) {
		if v != last {
			whole = r.paths.repeat(rounds[v], r.limit(component, v), whole)
		}
	}
	for v := range node(component.size()) {
		if r.limit(component, v) > 0 {
			exits[v] = whole
		} else {
			exits[v] = r.paths.deeper(exits[v], r.paths.repeat(rounds[v], 1, whole))
		}
	}
	return exits
}

// knownPart returns deep paths through an unbounded component that pass no function
// twice. Finding the deepest is NP-hard, so it takes the best of a few searches,
// each of which leaves out the arcs that lead back.
func (r *Result) knownPart(component *network, exitPaths []path) []path {
	const searches = 6
	best, size := slices.Clone(exitPaths), component.size()
	r.paths.links = slices.Grow(r.paths.links, searches*size)
	for i := range min(searches, size) {
		found := slices.Repeat([]path{noPath}, size)
		component.newSearch().from(node(i*size/min(searches, size)), func(v node) {
			found[v] = r.paths.extend(component, v, exitPaths[v], found)
			best[v] = r.paths.deeper(best[v], found[v])
		})
	}
	return best
}
