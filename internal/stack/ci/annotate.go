package ci

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/owners"
	"github.com/innards-dev/innards/internal/status"
)

// Annotate applies the files' annotations to a graph. One about a function that the graph
// lacks is only a warning, unless checkNames takes it for a mistake.
func Annotate(g *graph.Graph, files []*File, log status.Log) error {
	files = slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return len(f.nodes)+len(f.edges) == 0 })
	if len(files) == 0 {
		return nil
	}
	if err := checkNames(g, files); err != nil {
		return err
	}
	addTargets(g, files, log)
	table := owners.New(g)
	a := annotator{graph: g, owners: table, index: newIndex(table.Unfolded), log: log, sizes: map[graph.ID]size{}, stated: map[graph.ID][]graph.Reason{}}
	for _, f := range files {
		for i := range f.nodes {
			if err := a.node(f, &f.nodes[i]); err != nil {
				return err
			}
		}
	}
	a.applySizes()
	return a.applyEdges(files)
}

// annotator finds owners by name, since what is said of one of them need not hold for its folded twin.
type annotator struct {
	graph  *graph.Graph
	owners *owners.Table
	index  index
	log    status.Log
	sizes  map[graph.ID]size           // by the source of each owner: the largest
	stated map[graph.ID][]graph.Reason // by function: the gaps that its nodes have, which a size does not close
	sized  []graph.ID                  // the owners, in the order of the files
}

// size is a node of an annotation, in its file.
type size struct {
	*node
	file *File
}

// addTargets makes an external of each function that only an edge names.
func addTargets(g *graph.Graph, files []*File, log status.Log) {
	x, sized := newIndex(g), map[string]bool{}
	for _, f := range files {
		for _, n := range f.nodes {
			sized[n.title] = true
		}
	}
	var missing []string // added only at the end, as the index must not change
	isMissing := map[string]bool{}
	for _, f := range files {
		for _, e := range f.edges {
			if e.target == placeholder || isMissing[e.target] || len(x.find(e.target)) > 0 {
				continue
			}
			if !sized[e.target] && !f.optional[e.offset] {
				log.Warnf(f.position(e.offset), "no function is named %q, so it counts as an external", e.target)
			}
			missing = append(missing, e.target)
			isMissing[e.target] = true
		}
	}
	for _, title := range missing {
		g.Add(graph.Function{Name: title})
	}
}

// functions returns those at the addresses of some owners.
func (a *annotator) functions(of []graph.ID) (ids []graph.ID) {
	for _, owner := range of {
		if id := a.owners.Function(owner); id != graph.NoFunction {
			ids = append(ids, id)
		}
	}
	return distinct(ids)
}

func (a *annotator) node(file *File, n *node) error {
	found := a.index.find(n.title)
	if n.nodeExtras != nil {
		for _, alias := range n.aliases {
			found = append(slices.Clip(found), a.index.find(alias)...)
		}
	}
	if len(found) == 0 {
		a.warnMissing(file, n.offset, n.title)
		return nil
	}
	if !n.sized {
		a.joinAliases(a.functions(found))
		return nil
	}
	// A size must not replace the true one of a namesake.
	open := slices.DeleteFunc(slices.Clone(found), func(owner graph.ID) bool {
		id := a.owners.Function(owner)
		return id != graph.NoFunction && hasSize(&a.graph.Functions[id])
	})
	if len(open) > 0 {
		found = open
	}
	if err := a.checkOneUnit(file, n.offset, n.title, found); err != nil {
		return err
	}
	for _, owner := range found {
		source := a.owners.Source(owner)
		if earlier := a.sizes[source]; earlier.node == nil || n.frame > earlier.frame {
			a.sizes[source] = size{n, file}
		}
		a.sized = append(a.sized, owner)
	}
	if n.nodeExtras != nil {
		for _, id := range a.functions(found) {
			a.stated[id] = append(a.stated[id], n.reasons...)
		}
	}
	return nil
}

func (a *annotator) warnMissing(file *File, offset int, name string) {
	if !file.optional[offset] {
		a.log.Warnf(file.position(offset), "no function is named %q", name)
	}
}

// checkOneUnit refuses to let what the user says of one static pass for its namesakes.
func (a *annotator) checkOneUnit(file *File, offset int, title string, found []graph.ID) error {
	first := map[string]graph.ID{} // by name, since the clones of a global are statics
	for _, owner := range found {
		o := &a.owners.Unfolded.Functions[owner]
		other, seen := first[o.Name]
		if seen && a.owners.Unfolded.Functions[other].Unit != o.Unit && a.owners.Function(other) != a.owners.Function(owner) {
			return file.errorf(offset, "%q names several functions (write one of %s)", title, status.Examples(distinct(a.index.titles(found))))
		}
		first[o.Name] = owner
	}
	return nil
}

func hasSize(f *graph.Function) bool {
	return f.Source != graph.External && !slices.ContainsFunc(f.Reasons, func(r graph.Reason) bool { return r.Kind.IsFrameGap() })
}

func (a *annotator) applySizes() {
	for _, id := range a.functions(a.sized) {
		var largest size
		for _, owner := range slices.Concat(a.owners.Names(id), a.owners.Redirected(id)) {
			if s := a.sizes[owner]; s.node != nil && (largest.node == nil || s.frame > largest.frame) {
				largest = s
			}
		}
		a.applySize(id, largest)
	}
}

func (a *annotator) applySize(id graph.ID, s size) {
	f := &a.graph.Functions[id]
	if s.frame < f.Frame {
		a.log.Warnf(s.file.position(s.offset), "%s is known to use %d bytes, so that is taken", f.Name, f.Frame)
	}
	silent := slices.DeleteFunc(a.owners.Sharers(id), func(owner graph.ID) bool { return a.sizes[owner].node != nil })
	if len(silent) == 0 || hasSize(f) {
		f.SetFrame(max(s.frame, f.Frame))
	} else {
		f.RaiseFrame(s.frame)
		a.warnShared(s.file, s.offset, s.title, silent)
	}
	if f.Place == (graph.Place{}) {
		f.Place = s.place
	}
	f.Reasons = append(f.Reasons, a.stated[id]...)
}

func (a *annotator) warnShared(file *File, offset int, title string, silent []graph.ID) {
	a.log.Warnf(file.position(offset), "this closes no gap: the code of %s may also be that of %s (annotate both)", title, a.owners.List(silent))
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
