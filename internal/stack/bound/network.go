package bound

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// node is a vertex of a network. In the whole network the functions come first,
// under their IDs. Then each set of targets has a hub, so that m sites with n
// targets need m+n arcs. Each function that is never called has a sink, which
// takes the calls to it and carries that assumption. Last are the node that
// takes excluded calls, and the copies of functions and hubs that contexts and exclusions make.
type node int32

// exit is how a path leaves a function: an index into its Calls, or the complement of one into its Sites.
type exit int32

const noExit exit = 1<<31 - 1

type arc struct {
	from, to node
	exit     exit
	depth    int64
}

// network is a directed graph in flat arrays.
type network struct {
	first []int32 // by node, and one more: where its arcs start
	arcs  []arc
	outer []node // in a part: each node's number in the whole network

	scratch []node // for part; all zero between calls

	// In the whole network:
	sinks   []graph.ID // the function that each stands for
	nowhere node
	origins []node          // by copy
	copies  map[node][]node // by origin
}

func (n *network) size() int        { return len(n.first) - 1 }
func (n *network) out(v node) []arc { return n.arcs[n.first[v]:n.first[v+1]] }
func (n *network) endNode()         { n.first = append(n.first, int32(len(n.arcs))) }
func (n *network) firstSink() node  { return n.nowhere - node(len(n.sinks)) }

// origin returns what a node of the whole network is a copy of, or else the node.
func (n *network) origin(v node) node {
	if v > n.nowhere {
		return n.origins[v-n.nowhere-1]
	}
	return v
}

func (n *network) whole(v node) node {
	if n.outer == nil {
		return v
	}
	return n.outer[v]
}

func (r *Result) isFunction(v node) bool { return int(r.net.origin(v)) < len(r.Graph.Functions) }

// function returns that of a node of the whole network. For any other node it is no ID of the graph.
func (r *Result) function(v node) graph.ID { return graph.ID(r.net.origin(v)) }

func (r *Result) buildNetwork() {
	g := r.Graph
	hubs, arcs := len(g.Functions), 0
	for i := range g.Functions {
		arcs += len(g.Functions[i].Calls) + len(g.Functions[i].Sites)
	}
	for _, set := range g.Sets {
		arcs += len(set)
	}
	n := &network{first: make([]int32, 1, hubs+len(g.Sets)+1), arcs: make([]arc, 0, arcs)}
	n.sinks = slices.Sorted(maps.Keys(r.options.NeverCalled))
	target := func(f graph.ID) node {
		if i, never := slices.BinarySearch(n.sinks, f); never {
			return node(hubs + len(g.Sets) + i)
		}
		return node(f)
	}
	r.net, r.frames = n, make([]int64, len(g.Functions))
	for id := range g.Functions {
		f, frame := &g.Functions[id], g.Functions[id].Frame
		for i, call := range f.Calls {
			frame = max(frame, call.Depth)
			n.arcs = append(n.arcs, arc{node(id), target(call.To), exit(i), r.paths.checked(call.Depth)})
		}
		for i, site := range f.Sites {
			frame = max(frame, site.Depth)
			if site.Targets != 0 && (!r.options.dropsGuesses || !site.Rule.IsGuess()) {
				n.arcs = append(n.arcs, arc{node(id), node(hubs + int(site.Targets) - 1), ^exit(i), r.paths.checked(site.Depth)})
			}
		}
		n.endNode()
		r.frames[id] = r.paths.checked(frame)
		if bytes, assumed := r.assumedFrame(f); assumed {
			r.raiseFrame(graph.ID(id), bytes)
		}
	}
	for i, set := range g.Sets {
		for _, f := range set {
			n.arcs = append(n.arcs, arc{from: node(hubs + i), to: target(f), exit: noExit})
		}
		n.endNode()
	}
	for range n.sinks {
		n.endNode()
	}
	n.nowhere, n.copies = node(n.size()), map[node][]node{}
	n.endNode()
}

func (r *Result) assumedFrame(f *graph.Function) (bytes int64, assumed bool) {
	switch o := r.options; {
	case o.External != nil && f.Source == graph.External:
		return *o.External, true
	case o.FreeHooks && f.Source == graph.External && f.IsTracingHook():
		return 0, true
	case o.DynamicFrame != nil && f.Has(graph.DynamicFrame):
		return *o.DynamicFrame, true
	}
	return 0, false
}

// raiseFrame makes a frame at least that large, with all but its tail calls made at its full depth.
func (r *Result) raiseFrame(f graph.ID, bytes int64) {
	r.frames[f] = max(r.frames[f], r.paths.checked(bytes))
	for _, v := range append([]node{node(f)}, r.net.copies[node(f)]...) {
		arcs := r.net.out(v)
		for i := range arcs {
			if !r.step(f, arcs[i].exit).Tail {
				arcs[i].depth = r.frames[f]
			}
		}
	}
}

// part returns the network of some members, numbered in their order, with the
// arcs between them. Of the direct calls from one to another, only the deepest is kept.
func (n *network) part(members []node) *network {
	if n.scratch == nil {
		n.scratch = make([]node, n.size())
	}
	for i, v := range members {
		n.scratch[v] = node(i + 1)
	}
	most := 0
	for _, v := range members {
		most += len(n.out(v))
	}
	p := &network{first: make([]int32, 1, len(members)+1), arcs: make([]arc, 0, most), outer: make([]node, len(members))}
	lastCall := make([]int32, len(members)) // to each member: an index into p.arcs, plus one
	for i, v := range members {
		p.outer[i] = n.whole(v)
		for _, a := range n.out(v) {
			a.from, a.to = node(i), n.scratch[a.to]-1
			if a.to < 0 {
				continue
			}
			if last := lastCall[a.to]; a.exit < 0 || last <= p.first[i] {
				p.arcs = append(p.arcs, a)
				if a.exit >= 0 {
					lastCall[a.to] = int32(len(p.arcs))
				}
			} else if a.depth > p.arcs[last-1].depth {
				p.arcs[last-1] = a
			}
		}
		p.endNode()
	}
	for _, v := range members {
		n.scratch[v] = 0
	}
	return p
}

// filter returns the same nodes with fewer arcs, or n itself if all are kept.
func (n *network) filter(keep func(arc) bool) *network {
	if !slices.ContainsFunc(n.arcs, func(a arc) bool { return !keep(a) }) {
		return n
	}
	p := &network{first: make([]int32, 1, len(n.first)), arcs: make([]arc, 0, len(n.arcs)), outer: n.outer}
	for v := range node(n.size()) {
		for _, a := range n.out(v) {
			if keep(a) {
				p.arcs = append(p.arcs, a)
			}
		}
		p.endNode()
	}
	return p
}

// grows reports whether any arc takes stack. In a strongly connected network, a cycle then does.
func (n *network) grows() bool {
	return slices.ContainsFunc(n.arcs, func(a arc) bool { return a.depth > 0 })
}

// isCyclic reports whether a component holds a cycle.
func (n *network) isCyclic(component []node) bool {
	return len(component) > 1 || slices.ContainsFunc(n.out(component[0]), func(a arc) bool { return a.to == a.from })
}

// routesTo returns, for each other node that can reach the goal, the first arc of
// a shortest way there. Nodes nearer to the goal come first.
func (n *network) routesTo(goal node) (routes []arc) {
	// Each node's incoming arcs, as lists of indexes plus one.
	last, previous := make([]int32, n.size()), make([]int32, len(n.arcs))
	for i, a := range n.arcs {
		previous[i], last[a.to] = last[a.to], int32(i+1)
	}
	seen := make([]bool, n.size())
	seen[goal] = true
	expand := func(v node) {
		for i := last[v]; i != 0; i = previous[i-1] {
			if a := n.arcs[i-1]; !seen[a.from] {
				seen[a.from], routes = true, append(routes, a)
			}
		}
	}
	expand(goal)
	for i := 0; i < len(routes); i++ {
		expand(routes[i].from)
	}
	return routes
}
