package observed

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// route is what the graph says about how an observed call can have come about. Functions
// with no hooks may lie between its two ends: those that jump on, or a library's.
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

type routeFinder struct {
	route
	graph       *graph.Graph
	run         *Run
	call        Call
	trustsRules bool // follow the sites whose targets are only assumed
	visited     map[graph.ID]bool
	pending     []graph.ID
}

func findRoute(g *graph.Graph, run *Run, call Call, trustsRules bool) route {
	f := routeFinder{graph: g, run: run, call: call, trustsRules: trustsRules, visited: map[graph.ID]bool{}}
	caller := &g.Functions[call.From]
	// Other sources than machine code have no addresses, and the user's sites have no place.
	isPlaced := !call.ViaLibrary && call.At != 0 && hasCallAt(caller, call.At)
	f.leave(call.From, func(at graph.Place, _ bool) bool { return !isPlaced || at == graph.At(call.At) })
	for len(f.pending) > 0 && !f.isFound {
		id := f.pending[len(f.pending)-1]
		f.pending = f.pending[:len(f.pending)-1]
		// Only a jump keeps the return address, and only machine code tells jumps from calls.
		jumpsOnly := !call.ViaLibrary && g.Functions[id].Source == graph.FromCode
		f.leave(id, func(_ graph.Place, isTail bool) bool { return isTail || !jumpsOnly })
	}
	return f.route
}

func hasCallAt(f *graph.Function, address uint64) bool {
	return slices.ContainsFunc(f.Calls, func(c graph.Call) bool { return c.At == graph.At(address) }) ||
		slices.ContainsFunc(f.Sites, func(s graph.Site) bool { return s.At == graph.At(address) })
}

// leave follows the wanted calls of a function.
func (f *routeFinder) leave(id graph.ID, wanted func(at graph.Place, isTail bool) bool) {
	function := &f.graph.Functions[id]
	if isOpaque(function) && !slices.ContainsFunc(function.Sites, func(s graph.Site) bool { return s.Rule == graph.ByUser }) {
		f.isOpen = true
		f.addDoubt(doubt{id, graph.Unresolved})
	}
	for _, call := range function.Calls {
		if wanted(call.At, call.Tail) {
			f.arrive(call.To, id)
		}
	}
	for _, site := range function.Sites {
		if !wanted(site.At, site.Tail) {
			continue
		}
		if !isProven(site.Rule) {
			f.addDoubt(doubt{id, site.Rule})
		}
		if f.isOpen = f.isOpen || site.Rule == graph.Unresolved; f.trustsRules || isProven(site.Rule) {
			for _, target := range f.graph.Set(site.Targets) {
				f.arrive(target, id)
			}
		}
	}
}

func (f *routeFinder) arrive(id, from graph.ID) {
	switch {
	case id == f.call.To && (!f.call.ViaLibrary || isOpaque(&f.graph.Functions[from])):
		f.isFound = true
	case !f.visited[id] && !f.run.Seen(id).IsWatched && !f.graph.Functions[id].IsTracingHook():
		f.visited[id], f.pending = true, append(f.pending, id)
	}
}

func (f *routeFinder) addDoubt(d doubt) {
	// Of a call from a library, the program's own indirect calls can only have led there.
	if (!f.call.ViaLibrary || isOpaque(&f.graph.Functions[d.function])) && !slices.Contains(f.doubts, d) {
		f.doubts = append(f.doubts, d)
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
	return f.Source == graph.External || f.IsUnread || f.Has(graph.Undecodable) || f.Has(graph.MissingCalls) || f.Has(graph.AmbiguousName)
}
