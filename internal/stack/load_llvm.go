package stack

import (
	"reflect"
	"slices"

	"github.com/innards-dev/innards/internal/stack/ci"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// decoded is the graph in one file's LLVM sections.
type decoded struct {
	name  string
	graph *graph.Graph
}

// forLinking makes the graph ready to be linked with others. Prototypes were matched
// within the file, so each indirect call may have further targets outside it.
func (d decoded) forLinking() *ci.File {
	part := *d.graph
	part.Functions = slices.Clone(part.Functions)
	for i := range part.Functions {
		f := &part.Functions[i]
		if first := slices.IndexFunc(f.Sites, func(s graph.Site) bool { return s.Rule == graph.ByPrototype }); first >= 0 {
			f.Sites = append(slices.Clip(f.Sites), graph.Site{Depth: f.Frame, At: f.Sites[first].At, Detail: "targets outside " + d.name})
		}
	}
	return ci.FromGraph(d.name, &part)
}

// distinctGraphs takes an object once, though it may come both by itself and in an archive.
func distinctGraphs(all []decoded) (distinct []decoded) {
	type key struct{ name, unit string } // of a graph's first function
	seen := map[key][]*graph.Graph{}
	for _, d := range all {
		var k key
		if functions := d.graph.Functions; len(functions) > 0 {
			k = key{functions[0].Name, functions[0].Unit}
		}
		if !slices.ContainsFunc(seen[k], func(g *graph.Graph) bool { return reflect.DeepEqual(g, d.graph) }) {
			seen[k] = append(seen[k], d.graph)
			distinct = append(distinct, d)
		}
	}
	return distinct
}
