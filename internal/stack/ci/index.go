package ci

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// index finds functions by the names that people type.
type index struct {
	graph         *graph.Graph
	names, clones map[string][]graph.ID    // clones by their stem
	statics       map[[2]string][]graph.ID // by unit, and by name or stem
}

func newIndex(g *graph.Graph) index {
	x := index{g, make(map[string][]graph.ID, len(g.Functions)), map[string][]graph.ID{}, map[[2]string][]graph.ID{}}
	for i := range g.Functions {
		f, id := &g.Functions[i], graph.ID(i)
		x.names[f.Name] = append(x.names[f.Name], id)
		for _, alias := range f.Aliases {
			x.names[alias] = append(x.names[alias], id)
		}
		original := stem(f.Name)
		if original != f.Name {
			x.clones[original] = append(x.clones[original], id)
		}
		if f.Unit != "" {
			for _, name := range slices.Compact([]string{f.Name, original}) {
				x.statics[[2]string{f.Unit, name}] = append(x.statics[[2]string{f.Unit, name}], id)
			}
		}
	}
	return x
}

func (x index) add(title string) {
	x.names[title] = []graph.ID{x.graph.Add(graph.Function{Name: title})}
}

// find takes "name" or "unit:name". A function's name stands for its clones too. Ada's names
// may lack their ".N", or have one from an earlier build.
func (x index) find(title string) []graph.ID {
	colon := strings.LastIndexByte(title, ':')
	if ids := x.names[title]; colon >= 0 && len(ids) > 0 {
		return ids
	}
	unit, name := title[:max(colon, 0)], strings.TrimPrefix(title[colon+1:], "*")
	if ids := x.statics[[2]string{unit, name}]; len(ids) > 0 {
		return ids
	}
	ids := slices.Concat(x.names[name], x.clones[name])
	if len(ids) == 0 {
		ids = slices.DeleteFunc(slices.Clone(x.clones[stem(name)]), func(id graph.ID) bool { return !x.graph.Functions[id].Ada })
	}
	if unit == "" {
		return ids
	}
	exact := slices.DeleteFunc(slices.Clone(ids), func(id graph.ID) bool { return x.graph.Functions[id].Unit != unit })
	if len(exact) > 0 {
		return exact
	}
	return slices.DeleteFunc(ids, func(id graph.ID) bool {
		f := &x.graph.Functions[id]
		return baseName(f.Unit) != baseName(unit) && baseName(x.graph.Resolve(f.Place).File) != baseName(unit)
	})
}

func (x index) titles(ids []graph.ID) (titles []string) {
	for _, id := range ids {
		f := &x.graph.Functions[id]
		titles = append(titles, strings.TrimPrefix(f.Unit+":"+f.Name, ":"))
	}
	return titles
}
