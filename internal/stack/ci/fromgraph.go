package ci

import (
	"cmp"
	"strconv"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// FromGraph makes a graph from another source ready for Link. The name is for messages.
func FromGraph(name string, g *graph.Graph) *File {
	c := converter{graph: g, titles: uniqueTitles(g), unit: &unit{title: writtenTitle, sets: map[string][]string{}}}
	for id := range g.Functions {
		c.addFunction(&g.Functions[id], c.titles[id])
	}
	return &File{Name: name, units: []*unit{c.unit}}
}

type converter struct {
	graph  *graph.Graph
	titles []string // by function
	unit   *unit
}

func (c *converter) addFunction(f *graph.Function, title string) {
	n := node{title: title, name: cmp.Or(f.Label, f.Name), place: f.Place}
	if len(f.Aliases)+len(f.Reasons) > 0 {
		n.nodeExtras = &nodeExtras{aliases: f.Aliases, reasons: f.Reasons}
	}
	if f.Source == graph.External {
		c.unit.declared = append(c.unit.declared, n)
		return
	}
	n.frame, n.sized = f.Frame, hasFrameSize(f)
	c.unit.bodies = append(c.unit.bodies, n)
	for _, call := range f.Calls {
		e := c.addEdge(c.titles[call.To], call.At)
		if call.Depth != f.Frame || call.Tail {
			e.edgeExtras = &edgeExtras{depth: call.Depth, tail: call.Tail}
		}
	}
	for _, site := range f.Sites {
		e := c.addEdge(placeholder, site.At)
		e.edgeExtras = &edgeExtras{rule: site.Rule, detail: site.Detail, set: c.addSet(site.Targets), depth: site.Depth, tail: site.Tail}
	}
}

// addEdge adds a call to the last body.
func (c *converter) addEdge(target string, at graph.Place) *edge {
	u := c.unit
	body := len(u.bodies) - 1
	u.edges = append(u.edges, edge{source: u.bodies[body].title, target: target, at: at, body: body})
	return &u.edges[len(u.edges)-1]
}

// addSet returns the title of a set of targets, or "" for no set.
func (c *converter) addSet(set graph.SetID) string {
	if set == 0 {
		return ""
	}
	title := strconv.Itoa(int(set))
	if c.unit.sets[title] == nil {
		for _, id := range c.graph.Set(set) {
			c.unit.sets[title] = append(c.unit.sets[title], c.titles[id])
		}
	}
	return title
}
