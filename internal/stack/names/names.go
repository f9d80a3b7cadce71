// Package names finds the functions of a graph by the names that people type, and spells them for people to read.
// The rules are symname's.
package names

import (
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// Source returns a function's name as the programmer wrote it.
func Source(f *graph.Function) string {
	if f.Label != "" {
		return f.Label
	}
	return symname.Source(f.Name, f.Ada)
}

// List is a graph's functions, as symname reads them.
type List struct{ Graph *graph.Graph }

// Len returns the number of functions.
func (l List) Len() int { return len(l.Graph.Functions) }

// Entry returns what a function is called.
func (l List) Entry(id graph.ID) symname.Entry {
	f := &l.Graph.Functions[id]
	return symname.Entry{Name: f.Name, Aliases: f.Aliases, Label: f.Label, Unit: f.Unit, Object: f.Object, Ada: f.Ada}
}

// File returns the file of a function's definition.
func (l List) File(id graph.ID) string { return l.Graph.Resolve(l.Graph.Functions[id].Place).File }

// Index looks names up in a graph.
type Index struct {
	*symname.Index[graph.ID]
	graph *graph.Graph
}

// New returns an index of g, whose names must not change while it is in use.
func New(g *graph.Graph) *Index { return &Index{symname.NewIndex[graph.ID](List{g}), g} }

// PreferFirst drops the functions of further files from some lists, if they have any of the first file's.
func (x *Index) PreferFirst(own, clones []graph.ID) (_, _ []graph.ID) {
	isFurther := func(id graph.ID) bool { return x.graph.Functions[id].IsFurther }
	isFirst := func(id graph.ID) bool { return !isFurther(id) && x.graph.Functions[id].Object != "" }
	if !slices.ContainsFunc(own, isFirst) && !slices.ContainsFunc(clones, isFirst) {
		return own, clones
	}
	keep := func(ids []graph.ID) []graph.ID {
		return append([]graph.ID(nil), slices.DeleteFunc(slices.Clone(ids), isFurther)...)
	}
	return keep(own), keep(clones)
}

// IsInOtherFile reports whether another of the linked files has a function of the same name.
func (x *Index) IsInOtherFile(id graph.ID) bool {
	f := &x.graph.Functions[id]
	return slices.ContainsFunc(x.All(f.Name), func(other graph.ID) bool { return x.graph.Functions[other].Object != f.Object })
}

// One returns the only function that a name fits.
func (x *Index) One(name string) (graph.ID, error) {
	return x.Only(name, x.All(name))
}

// Only returns the function that was found for a name, or an error if there are none or several.
func (x *Index) Only(name string, ids []graph.ID) (graph.ID, error) {
	if len(ids) == 0 {
		return 0, x.Missing(name)
	}
	if len(ids) == 1 {
		return ids[0], nil
	}
	choices := make([]string, len(ids))
	for i, id := range ids {
		choices[i] = x.Unique(id)
	}
	return 0, fmt.Errorf("%q fits %d functions: write one of %s", name, len(ids), status.Examples(choices))
}

// Missing returns the error for a name that fits nothing.
func (x *Index) Missing(name string) error {
	if near := x.Suggest(name); near != "" {
		return fmt.Errorf("no function is called %q; did you mean %s?", name, near)
	}
	return fmt.Errorf("no function is called %q (it may have been inlined, or dropped by the linker)", name)
}
