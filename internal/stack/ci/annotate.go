package ci

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

// Annotate applies the files' annotations to a graph. One about a function that the graph
// lacks is only a warning, since a file of annotations often serves several programs.
func Annotate(g *graph.Graph, files []*File, log status.Log) error {
	files = slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return len(f.nodes)+len(f.edges) == 0 })
	if len(files) == 0 {
		return nil
	}
	a := annotator{index: newIndex(g), log: log, given: map[graph.ID]bool{}, named: map[siteID][]graph.ID{}}
	a.addTargets(files)
	for _, f := range files {
		for i := range f.nodes {
			if err := a.node(f, &f.nodes[i]); err != nil {
				return err
			}
		}
	}
	for _, f := range files {
		for i := range f.edges {
			if err := a.edge(f, &f.edges[i]); err != nil {
				return err
			}
		}
	}
	for _, id := range a.order {
		site := &g.Functions[id.function].Sites[id.index]
		site.Rule, site.Targets = graph.ByUser, g.AddSet(distinct(a.named[id]))
	}
	return nil
}

type annotator struct {
	index
	log   status.Log
	given map[graph.ID]bool // the functions that have had a size
	named map[siteID][]graph.ID
	order []siteID // the keys of named
}

type siteID struct {
	function graph.ID
	index    int
}

// addTargets makes an external of each function that only an edge names.
func (a *annotator) addTargets(files []*File) {
	sized := map[string]bool{}
	for _, f := range files {
		for _, n := range f.nodes {
			sized[n.title] = true
		}
	}
	for _, f := range files {
		for _, e := range f.edges {
			if e.target == placeholder || len(a.find(e.target)) > 0 {
				continue
			}
			if !sized[e.target] {
				a.log.Warnf(f.position(e.offset), "no function is named %q, so it counts as an external", e.target)
			}
			a.add(e.target)
		}
	}
}

func (a *annotator) node(file *File, n *node) error {
	ids := a.find(n.title)
	if n.nodeExtras != nil {
		for _, alias := range n.aliases {
			ids = append(slices.Clip(ids), a.find(alias)...)
		}
	}
	if len(ids) == 0 {
		a.log.Warnf(file.position(n.offset), "no function is named %q", n.title)
		return nil
	}
	if !n.sized {
		a.joinAliases(ids)
		return nil
	}
	if len(ids) > 1 {
		// A size must not replace the true one of a namesake.
		open := slices.DeleteFunc(slices.Clone(ids), func(id graph.ID) bool { return !a.given[id] && hasSize(&a.graph.Functions[id]) })
		if len(open) > 0 {
			ids = open
		}
	}
	if err := a.checkOneUnit(file, n.offset, n.title, ids); err != nil {
		return err
	}
	for _, id := range ids {
		a.setSize(id, n)
	}
	return nil
}

// checkOneUnit refuses to let what the user says of one static pass for its namesakes.
func (a *annotator) checkOneUnit(file *File, offset int, title string, ids []graph.ID) error {
	units := map[string]string{} // by name, since the clones of a global are statics
	for _, id := range ids {
		f := &a.graph.Functions[id]
		if unit, seen := units[f.Name]; seen && unit != f.Unit {
			return file.errorf(offset, "%q names several functions (write one of %s)", title, status.Examples(distinct(a.titles(ids))))
		}
		units[f.Name] = f.Unit
	}
	return nil
}

func hasSize(f *graph.Function) bool {
	return f.Source != graph.External && !slices.ContainsFunc(f.Reasons, func(r graph.Reason) bool {
		return r.Kind.IsGap() && r.Kind != graph.MissingCalls && r.Kind != graph.AmbiguousName
	})
}

// setSize takes the largest, if several annotations give one.
func (a *annotator) setSize(id graph.ID, n *node) {
	f := &a.graph.Functions[id]
	if !a.given[id] || n.frame > f.Frame {
		f.SetFrame(n.frame)
	}
	a.given[id] = true
	if f.Place == (graph.Place{}) {
		f.Place = n.place
	}
	if n.nodeExtras != nil {
		f.Reasons = append(f.Reasons, n.reasons...)
	}
}

// joinAliases has the externals among the names of some code pass their calls on to its body.
func (a *annotator) joinAliases(ids []graph.ID) {
	var bodies []graph.Call
	for _, id := range ids {
		if a.graph.Functions[id].Source != graph.External {
			bodies = append(bodies, graph.Call{To: id, Tail: true})
		}
	}
	for _, id := range ids {
		if f := &a.graph.Functions[id]; f.Source == graph.External && len(bodies) > 0 {
			f.Source, f.Calls = graph.FromUser, slices.Clone(bodies)
		}
	}
}

func (a *annotator) edge(file *File, e *edge) error {
	callers, targets := a.find(e.source), a.find(e.target)
	if len(callers) == 0 {
		a.log.Warnf(file.position(e.offset), "no function is named %q", e.source)
		return nil
	}
	if e.target == placeholder {
		a.addSites(callers, e.at)
		return nil
	}
	sites, known := a.sitesAt(callers, e.at)
	if len(sites) == 0 {
		if !known && e.at.Line > 0 && !a.given[callers[0]] {
			a.log.Warnf(file.position(e.offset), "%q has no indirect call at %s, so this counts as one more call", e.source, e.at)
		}
		sites = a.addSites(callers, e.at)
	}
	var changed []graph.ID
	for _, id := range sites {
		if a.named[id] == nil {
			a.order = append(a.order, id)
		}
		a.named[id], changed = append(a.named[id], targets...), append(changed, id.function)
	}
	if e.at.Line > 0 { // a static from a header has the same call in every unit
		return nil
	}
	return a.checkOneUnit(file, e.offset, e.source, changed)
}

// addSites records a call that the graph's source could not see, as in assembly.
func (a *annotator) addSites(callers []graph.ID, at graph.Place) (sites []siteID) {
	for _, id := range callers {
		f := &a.graph.Functions[id]
		sites = append(sites, siteID{id, len(f.Sites)})
		f.Sites = append(f.Sites, graph.Site{Depth: f.Frame, At: at})
	}
	return sites
}

// sitesAt returns the indirect calls at a place whose targets are open to the user's word.
// It also reports whether there are others.
func (a *annotator) sitesAt(callers []graph.ID, at graph.Place) (open []siteID, others bool) {
	for _, id := range callers {
		for i, s := range a.graph.Functions[id].Sites {
			switch {
			case !covers(at, a.graph.Resolve(s.At)):
			case s.Rule == graph.Unresolved || s.Rule == graph.ByPrototype || s.Rule == graph.ByAddressTaken:
				open = append(open, siteID{id, i})
			default:
				others = true
			}
		}
	}
	return open, others
}

// covers reports whether a place agrees with as much as the user typed.
func covers(typed, p graph.Place) bool {
	if typed.InCode {
		return p.InCode && p.Address == typed.Address
	}
	return (typed.File == "" || baseName(typed.File) == baseName(p.File)) &&
		(typed.Line == 0 || typed.Line == p.Line) && (typed.Column == 0 || p.Column == 0 || typed.Column == p.Column)
}
