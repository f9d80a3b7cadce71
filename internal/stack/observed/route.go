package observed

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// route is what the graph says about how an observed call can have come about. Functions
// with no hooks may lie between its two ends: those that jump on, or a library's.
//
// If a trace has f calling h, the graph may have f calling g, which has no hooks and ends with a jump
// to h. So the search is breadth-first from f, and passes only through functions that the trace cannot see.
type route struct {
	isFound bool    // the graph has the call
	isOpen  bool    // or has a gap that it may have gone through
	doubts  []doubt // on the way
}

// doubt is a function on a route that says nothing certain about what it calls.
type doubt struct {
	function graph.ID
	rule     graph.Rule
}

// router finds routes. What it learns of a function serves all of that function's calls.
type router struct {
	graph     *graph.Graph
	run       *Run
	functions map[graph.ID]*exits
	sets      map[graph.SetID]*callees
}

func newRouter(g *graph.Graph, run *Run) *router {
	return &router{g, run, map[graph.ID]*exits{}, map[graph.SetID]*callees{}}
}

// exits is a function's calls, chosen in each way that a route needs.
type exits struct {
	all, jumps *calls
	byAddress  map[uint64]*calls // only machine code has addresses, and the user's sites have no place
	isOpaque   bool              // the graph may lack some of its calls
	isOpen     bool              // opaque, and the user has not said what it calls
}

// calls is some of the calls of one function.
type calls struct {
	direct callees
	sites  []site // each once
}

type site struct {
	rule    graph.Rule
	targets graph.SetID
}

// callees is a set of functions.
type callees struct {
	has       map[graph.ID]bool
	unwatched []graph.ID // those through which a call may have passed unseen
}

func (r *router) addCallee(c *callees, id graph.ID) {
	if c.has == nil {
		c.has = map[graph.ID]bool{}
	}
	if !c.has[id] && !r.run.Seen(id).IsWatched && !r.graph.Functions[id].IsTracingHook() {
		c.unwatched = append(c.unwatched, id)
	}
	c.has[id] = true
}

func (r *router) members(set graph.SetID) *callees {
	if r.sets[set] == nil {
		r.sets[set] = new(callees)
		for _, id := range r.graph.Set(set) {
			r.addCallee(r.sets[set], id)
		}
	}
	return r.sets[set]
}

func (r *router) exitsOf(id graph.ID) *exits {
	if r.functions[id] != nil {
		return r.functions[id]
	}
	f := &r.graph.Functions[id]
	e := &exits{all: new(calls), jumps: new(calls), byAddress: map[uint64]*calls{}, isOpaque: isOpaque(f)}
	e.isOpen = e.isOpaque && !slices.ContainsFunc(f.Sites, func(s graph.Site) bool { return s.Rule == graph.ByUser })
	for _, call := range f.Calls {
		for _, c := range e.choicesWith(call.At, call.Tail) {
			r.addCallee(&c.direct, call.To)
		}
	}
	type listing struct {
		*calls
		site
	}
	listed := map[listing]bool{}
	for _, s := range f.Sites {
		for _, c := range e.choicesWith(s.At, s.Tail) {
			if l := (listing{c, site{s.Rule, s.Targets}}); !listed[l] {
				listed[l] = true
				c.sites = append(c.sites, l.site)
			}
		}
	}
	r.functions[id] = e
	return e
}

// choicesWith returns those that a call belongs to.
func (e *exits) choicesWith(at graph.Place, isTail bool) []*calls {
	choices := []*calls{e.all}
	if isTail {
		choices = append(choices, e.jumps)
	}
	if at.InCode {
		if e.byAddress[at.Address] == nil {
			e.byAddress[at.Address] = new(calls)
		}
		choices = append(choices, e.byAddress[at.Address])
	}
	return choices
}

// search is the finding of one route.
type search struct {
	*router
	route
	call        Call
	trustsRules bool // follow the sites whose targets are only assumed
	reached     map[*callees]bool
	pending     []*callees
}

func (r *router) find(call Call, trustsRules bool) route {
	s := search{router: r, call: call, trustsRules: trustsRules, reached: map[*callees]bool{}}
	caller := r.exitsOf(call.From)
	if placed := caller.byAddress[call.At]; placed != nil && call.At != 0 && !call.ViaLibrary {
		s.leave(call.From, placed)
	} else {
		s.leave(call.From, caller.all)
	}
	visited := map[graph.ID]bool{}
	for ; len(s.pending) > 0 && !s.isFound; s.pending = s.pending[1:] {
		for _, id := range s.pending[0].unwatched {
			if !visited[id] && !s.isFound {
				visited[id] = true
				s.passThrough(id)
			}
		}
	}
	return s.route
}

// passThrough knows that only a jump keeps the return address, and that only machine code tells jumps from calls.
func (s *search) passThrough(id graph.ID) {
	if !s.call.ViaLibrary && s.graph.Functions[id].Source == graph.FromCode {
		s.leave(id, s.exitsOf(id).jumps)
	} else {
		s.leave(id, s.exitsOf(id).all)
	}
}

// leave follows some calls of a function.
func (s *search) leave(id graph.ID, chosen *calls) {
	e, first := s.exitsOf(id), len(s.doubts)
	// Of a call from a library, the program's own code can only have led there.
	mayBeCaller := !s.call.ViaLibrary || e.isOpaque
	addDoubt := func(rule graph.Rule) {
		if d := (doubt{id, rule}); mayBeCaller && !slices.Contains(s.doubts[first:], d) {
			s.doubts = append(s.doubts, d)
		}
	}
	if e.isOpen {
		s.isOpen = true
		addDoubt(graph.Unresolved)
	}
	s.reach(&chosen.direct, mayBeCaller)
	for _, site := range chosen.sites {
		s.isOpen = s.isOpen || site.rule == graph.Unresolved
		if !isProven(site.rule) {
			addDoubt(site.rule)
		}
		if s.trustsRules || isProven(site.rule) {
			s.reach(s.members(site.targets), mayBeCaller)
		}
	}
}

func (s *search) reach(c *callees, mayBeCaller bool) {
	if mayBeCaller && c.has[s.call.To] {
		s.isFound = true
	} else if !s.reached[c] {
		s.reached[c] = true
		s.pending = append(s.pending, c)
	}
}

// onlySuspect returns the function that must have made the call through a pointer, if one must have.
func (r route) onlySuspect() (_ graph.ID, found bool) {
	if r.isFound || len(r.doubts) == 0 {
		return 0, false
	}
	first := r.doubts[0].function
	return first, !slices.ContainsFunc(r.doubts, func(d doubt) bool { return d.function != first })
}

func isProven(rule graph.Rule) bool { return rule.Kind() == "" }

// isOpaque reports whether the graph may lack some of a function's calls.
func isOpaque(f *graph.Function) bool {
	return f.Source == graph.External || f.IsUnread ||
		slices.ContainsFunc([]graph.Kind{graph.Undecodable, graph.MissingCalls, graph.AmbiguousName, graph.StaleRecord}, f.Has)
}
