package bound

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// addContexts gives each context of the graph a copy of its function's node.
func (r *Result) addContexts() {
	g, n := r.Graph, r.net
	for i, context := range g.Contexts {
		v, origin := n.contextNode(graph.ContextID(i+1)), node(context.Function)
		n.origins, n.copies[origin] = append(n.origins, origin), append(n.copies[origin], v)
		n.arcs = append(n.arcs, n.out(origin)...)
		n.endNode()
		r.narrow(v, &context)
	}
	for id := range g.Functions {
		if calls := g.Functions[id].InContexts; len(calls) > 0 {
			r.narrow(node(id), &graph.Context{Function: graph.ID(id), Calls: calls})
		}
	}
}

func (n *network) contextNode(id graph.ContextID) node { return n.nowhere + node(id) }

// narrow leads the arcs of a node to where they go in a context.
func (r *Result) narrow(v node, context *graph.Context) {
	f, arcs := &r.Graph.Functions[context.Function], r.net.out(v)
	for i := range arcs {
		a := &arcs[i]
		a.from = v
		if a.exit < 0 {
			site := &f.Sites[^a.exit]
			j := slices.IndexFunc(context.Sites, func(s graph.ContextSite) bool { return s.At == site.At.Address })
			switch {
			case j < 0 || !site.Rule.IsOpen():
			case context.Sites[j].Into != 0:
				a.to = r.net.contextNode(context.Sites[j].Into)
			case context.Sites[j].IsExact || len(r.Graph.Set(context.Sites[j].Targets)) < len(r.Graph.Set(site.Targets)):
				a.to = node(len(r.Graph.Functions) + int(context.Sites[j].Targets) - 1)
			}
			continue
		}
		at := f.Calls[a.exit].At.Address
		switch j := slices.IndexFunc(context.Calls, func(c graph.ContextCall) bool { return c.At == at && node(c.To) == a.to }); {
		case j < 0:
		case context.Calls[j].Context == graph.SameContext:
			a.to = v
		default:
			a.to = r.net.contextNode(context.Calls[j].Context)
		}
	}
}
