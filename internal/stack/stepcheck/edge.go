package stepcheck

import (
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// edge is what the graph says of one call that ran.
type edge struct {
	exists     bool
	depth      int64
	isGap      bool // the site is unresolved, or may lead out of the file
	isIndirect bool // the graph has a Site there
	isGuess    bool
	partCall   uint64          // the direct call of a part, if the Site is inside that
	context    graph.ContextID // that the callee runs in
	others     string          // what the graph has at the site, for a message; "" if nothing
}

// findEdge looks for a callee among the calls that a function makes at some places.
func (c *checker) findEdge(caller owner, callee graph.ID, isHere func(graph.Place) bool) edge {
	var e edge
	f := &c.graph.Functions[caller.id]
	context := graph.Context{Calls: f.InContexts}
	if caller.context != 0 {
		context = c.graph.Contexts[caller.context-1]
	}
	for _, call := range context.Calls {
		if call.To != callee || !isHere(graph.At(call.At)) {
			continue
		}
		e.context = call.Context
		if call.Context == graph.SameContext {
			e.context = caller.context
		}
	}
	for _, call := range f.Calls {
		if isHere(call.At) {
			e.others = "a call to " + c.graph.Functions[call.To].Name
			c.addTarget(&e, call.To, callee, call.Depth)
		}
	}
	for _, site := range f.Sites {
		if isHere(site.At) {
			if i := slices.IndexFunc(context.Sites, func(s graph.ContextSite) bool { return s.At == site.At.Address }); i >= 0 && site.Rule.IsOpen() {
				site.Rule, site.Targets = graph.ByFlow, context.Sites[i].Targets
			}
			e.isIndirect, e.isGuess = true, site.Rule.IsGuess()
			if site.IsInPart {
				e.partCall = site.At.Address
			}
			e.others = fmt.Sprintf("%d targets by the rule %s", len(c.graph.Set(site.Targets)), site.Rule)
			c.addSite(&e, site, callee)
		}
	}
	return e
}

func (c *checker) addSite(e *edge, site graph.Site, callee graph.ID) {
	e.isGap = e.isGap || site.Rule == graph.Unresolved
	for _, target := range c.graph.Set(site.Targets) {
		c.addTarget(e, target, callee, site.Depth)
	}
}

func (c *checker) addTarget(e *edge, target, callee graph.ID, depth int64) {
	f := &c.graph.Functions[target]
	reaches := target == callee
	switch {
	case f.Source == graph.External:
		e.isGap = true
	case c.functionAt(f.Place.Address) != target: // an IFUNC, which never runs itself
		for _, choice := range f.Sites {
			e.isGap = e.isGap || choice.Rule == graph.Unresolved
			reaches = reaches || slices.Contains(c.graph.Set(choice.Targets), callee)
		}
	}
	if reaches {
		e.exists, e.depth = true, max(e.depth, depth)
	}
}
