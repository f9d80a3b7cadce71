package pointers

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// A target is in a set because its element went from node to node, starting at an origin. The solvers keep no record of
// that, but their edges are still there. A breadth-first search along those whose ends both have the element finds a
// shortest route again, and the nodes that stand for something in the source become its hops (hops.go):
//
//	{parse}  ->  parameter of on_byte  ->  word 4 of uart  ->  a load in poll  ->  the call
//	taken        passed                    stored              loaded

// routeBudget is how many edges are looked at for all routes together.
const routeBudget = 1 << 25

// routeFinder searches the edges of both solvers.
type routeFinder struct {
	*solver
	typed  *typedSolver // or nil
	routes *graph.Routes
	labels map[*node]label
	// unlisted are the edges that watchers stand for.
	unlisted map[*node][]edge
	// own are the edges that only one function takes, from the pointer of a call to its own parameter.
	own    map[ownEdges][]edge
	looked int

	// These are of one search.
	target graph.ID
	visits map[*node]*visit
}

// selfPass is a call that gives its callee the pointer that it calls. See passesItself.
type selfPass struct {
	caller    *function
	index     int
	callee    graph.ID
	parameter *node
}

type ownEdges struct {
	target graph.ID
	from   *node
}

// visit is how a search came to a node.
type visit struct {
	*node
	from   *visit // nil at an origin
	origin origin

	// The rest is filled in if the visit is on a route.
	isDescribed bool
	last        graph.HopID
	holder      label // the last node on the way that has one
}

// wanted is a call that a target has to be traced to.
type wanted struct {
	*call
	isTyped bool
}

// take puts a function in the node of an origin.
func (t *typedSolver) take(id graph.ID, o origin) {
	e := t.flow.functionElement(id)
	t.put(o.node, e)
	if t.FindsRoutes {
		t.origins[e] = append(t.origins[e], o)
	}
}

// noteEdge says that functions get from one node to another, though no edge joins them.
func (t *typedSolver) noteEdge(from, to *node) {
	if t.FindsRoutes {
		t.unlisted = append(t.unlisted, [2]*node{from, to})
	}
}

// findRoutes gives the graph its Routes, once its sites have their targets.
func (s *solver) findRoutes(typed *typedSolver) {
	r := routeFinder{
		solver: s, typed: typed, routes: &graph.Routes{Ends: map[graph.Arrival]graph.HopID{}},
		labels: map[*node]label{}, unlisted: map[*node][]edge{}, own: map[ownEdges][]edge{},
	}
	s.Graph.Routes = r.routes
	r.labelFlow()
	r.addOwnEdges(s.selfPasses)
	if typed != nil {
		r.labelTyped()
		r.addOwnEdges(typed.selfPasses)
	}
	for id, calls := range r.callsByTarget() {
		if r.looked > routeBudget {
			s.Graph.Notes = append(s.Graph.Notes, "tracing how targets reach their calls took more than its budget of work, so some have no route")
			return
		}
		if calls != nil {
			r.trace(graph.ID(id), calls)
		}
	}
}

func (r *routeFinder) addOwnEdges(passes []selfPass) {
	for _, p := range passes {
		add := func(pointer *node) {
			key := ownEdges{p.callee, pointer}
			r.own[key] = append(r.own[key], edge{to: p.parameter})
		}
		if r.typed != nil {
			add(r.typed.bodies[p.caller.id].callPointers[p.index])
		}
		for _, in := range p.caller.instances {
			add(in.calls[p.index].pointer)
		}
	}
}

func (r *routeFinder) callsByTarget() [][]wanted {
	calls := make([][]wanted, len(r.functions))
	for _, c := range r.sites {
		for _, site := range r.Graph.Functions[c.caller.id].Sites {
			if site.At.Address != c.At || !site.Rule.IsFollowed() {
				continue
			}
			for _, id := range r.Graph.Set(site.Targets) {
				calls[id] = append(calls[id], wanted{c, site.Rule >= graph.ByVTable})
			}
		}
	}
	return calls
}

// trace finds the routes of one function. A site that types have narrowed gets the route by types, if there is one.
func (r *routeFinder) trace(target graph.ID, calls []wanted) {
	r.target, r.visits = target, map[*node]*visit{}
	e := r.functionElement(target)
	if slices.ContainsFunc(calls, func(w wanted) bool { return w.isTyped }) {
		r.search(r.typed.origins[e])
		for _, w := range calls {
			if w.isTyped {
				r.arrive(w.call, r.typed.bodies[w.caller.id].callPointers[w.index])
			}
		}
	}
	if !slices.ContainsFunc(calls, func(w wanted) bool { return !r.hasArrived(w.call) }) {
		return
	}
	r.search(r.origins[e])
	for _, w := range calls {
		if w.isTyped { // by way of a load that has no type
			r.arrive(w.call, r.typed.bodies[w.caller.id].callPointers[w.index])
		}
		r.arrive(w.call, w.pointer)
	}
	for _, w := range calls { // see reachHidden
		if w.pointer.has.holds(device) {
			r.arrive(w.call, r.escaped)
		}
		if !r.hasArrived(w.call) && slices.Contains(r.Hidden, target) {
			r.routes.Ends[r.arrival(w.call)] = r.routes.Add(graph.Hop{Kind: graph.Relative, Function: graph.NoFunction})
		}
		if taker, isMissing := r.missing[target]; isMissing && !r.hasArrived(w.call) {
			r.routes.Ends[r.arrival(w.call)] = r.routes.Add(graph.Hop{Kind: graph.Taken, Function: taker})
		}
	}
}

func (r *routeFinder) arrival(c *call) graph.Arrival {
	return graph.Arrival{At: c.At, Target: r.target}
}

func (r *routeFinder) hasArrived(c *call) bool { return r.routes.Ends[r.arrival(c)] != 0 }

// arrive ends a route at a call, if the search has come to its pointer.
func (r *routeFinder) arrive(c *call, pointer *node) {
	if v := r.visits[pointer]; v != nil && !r.hasArrived(c) {
		r.routes.Ends[r.arrival(c)] = r.describe(v)
	}
}

// search visits the nodes that the target reaches from some origins, and that it has not been seen to reach yet.
func (r *routeFinder) search(origins []origin) {
	e := r.functionElement(r.target)
	var queue []*visit
	enter := func(v visit) {
		if v.has.holds(e) && r.visits[v.node] == nil {
			r.visits[v.node] = new(v)
			queue = append(queue, r.visits[v.node])
		}
	}
	for _, o := range origins {
		enter(visit{node: o.node, origin: o})
	}
	for i := 0; i < len(queue); i++ {
		from := queue[i]
		isPlain := from.has.bitsAt(uint32(e/64))>>(e%64)&1 != 0
		for _, edges := range [...][]edge{from.edges, r.unlisted[from.node], r.own[ownEdges{r.target, from.node}]} {
			r.looked += len(edges)
			for _, edge := range edges {
				if isPlain || edge.filter != plainFunctions {
					enter(visit{node: edge.to, from: from})
				}
			}
		}
	}
}

// describe adds the hops up to a visit, and returns the last.
func (r *routeFinder) describe(end *visit) graph.HopID {
	var path []*visit
	for v := end; v != nil && !v.isDescribed; v = v.from {
		path = append(path, v)
	}
	for _, v := range slices.Backward(path) {
		v.isDescribed = true
		if v.from == nil {
			var hop graph.Hop
			hop, v.holder = r.firstHop(v.origin)
			v.last = r.routes.Add(hop)
		} else {
			v.last, v.holder = v.from.last, v.from.holder
		}
		to, hasLabel := r.labels[v.node]
		if !hasLabel {
			continue
		}
		if hop := r.hopBetween(v.holder, to); hop.Kind != "" && (v.from != nil || v.origin.data == 0) {
			hop.Previous = v.last
			v.last = r.routes.Add(hop)
		}
		v.holder = to
	}
	return end.last
}
