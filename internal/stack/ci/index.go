package ci

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
	"github.com/innards-dev/innards/internal/symname"
)

// index finds functions by the titles in annotations, which are often copied from an earlier build's graph.
type index struct {
	graph *graph.Graph
	names *symname.Index[graph.ID]
}

func newIndex(g *graph.Graph) index {
	return index{g, symname.NewIndex[graph.ID](stemList{names.List{Graph: g}})}
}

// stemList has each function answer to its stem too, so that an annotation covers all the code made from a function.
type stemList struct{ names.List }

func (l stemList) Entry(id graph.ID) symname.Entry {
	e := l.List.Entry(id)
	if stem := symname.Stem(e.Name); stem != e.Name {
		e.Aliases = append(slices.Clip(e.Aliases), stem)
	}
	return e
}

// find takes a name or a pattern, and also the forms that a title may have in a graph.
func (x index) find(title string) []graph.ID {
	if ids := x.names.All(title); ids != nil {
		return ids
	}
	unit, name, _ := symname.CutFile(title)
	name = strings.TrimPrefix(name, "*") // GCC's mark on a name that was given with asm("name")
	if ids := x.inUnit(unit, name); ids != nil {
		return ids
	}
	// The ".N" of a nested Ada subprogram changes from build to build.
	nested := slices.Clone(x.inUnit(unit, symname.Stem(name)))
	nested = slices.DeleteFunc(nested, func(id graph.ID) bool { return !x.graph.Functions[id].Ada })
	if len(nested) > 0 {
		return nested
	}
	return x.names.Find(title)
}

// inUnit falls back on the unit's base name, as the build may have moved. With no unit, it looks in all.
func (x index) inUnit(unit, name string) []graph.ID {
	if unit == "" {
		return x.names.All(name)
	}
	if ids := x.names.All(unit + ":" + name); ids != nil {
		return ids
	}
	return x.names.All(baseName(unit) + ":" + name)
}

func (x index) titles(ids []graph.ID) (titles []string) {
	for _, id := range ids {
		f := &x.graph.Functions[id]
		titles = append(titles, strings.TrimPrefix(f.Unit+":"+f.Name, ":"))
	}
	return titles
}
