// Package owners tells which functions of the source share one piece of code, so that
// what the user says of one of them is not taken for the others.
//
// Several names at one address may be aliases of one function, or twins that were folded because
// their code came out the same. program.Build.Classify tells which. That one twin is never
// called says nothing about the code.
//
// This package adds what only the call graph shows. Globals must have different addresses, so GCC
// sends the calls of log_sample to its twin log_fault, and leaves a wrapper under the old name,
// which the linker drops if nothing uses it.
package owners

import (
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
	"github.com/innards-dev/innards/internal/status"
)

// Table lists the owners of a graph's functions. An owner is a name with its other spellings.
type Table struct {
	// Unfolded has a node with no calls for each owner, whose ID is the owner's. A function's
	// first owner has the function's own ID, and all further owners come after the functions.
	Unfolded *graph.Graph
	// Index finds owners by name.
	Index *names.Index

	graph        *graph.Graph
	build        *program.Build
	function     []graph.ID // by owner
	shared       map[graph.ID]*sharing
	destinations map[graph.ID][]graph.ID // by redirected owner: where GCC may have sent its calls
}

// sharing is the owners of a function that has several.
type sharing struct {
	principals []graph.ID // at its address
	aliases    []graph.ID // at its address, and known to be only further names for a principal
	isFolded   bool       // the principals may be different functions of the source
	redirected []graph.ID // twins that lie elsewhere or nowhere, and whose calls GCC sent here
	suspects   []graph.ID // the same for all that is known, but more likely plain callers
	unused     []graph.ID // the suspects that nothing calls
}

// New returns the table of a graph, to which no function may be added while the table is in use.
func New(g *graph.Graph) *Table {
	t := &Table{Unfolded: &graph.Graph{Locate: g.Locate}, graph: g, build: new(program.Build), shared: map[graph.ID]*sharing{}, destinations: map[graph.ID][]graph.ID{}}
	if g.Build != nil {
		t.build = g.Build()
	}
	for id := range g.Functions {
		f := &g.Functions[id]
		t.add(graph.ID(id), graph.Function{Name: f.Name, Unit: f.Unit, Label: f.Label, Place: f.Place, Ada: f.Ada})
	}
	t.addNamesakes()
	t.addWrappers()
	t.addDropped()
	t.addFoldedAway()
	t.Index = names.New(t.Unfolded)
	return t
}

func (t *Table) add(function graph.ID, owner graph.Function) graph.ID {
	t.function = append(t.function, function)
	if function != graph.NoFunction {
		owner.Object, owner.IsFurther = t.graph.Functions[function].Object, t.graph.Functions[function].IsFurther
	}
	return t.Unfolded.Add(owner)
}

func (t *Table) sharingOf(function graph.ID) *sharing {
	if t.shared[function] == nil {
		t.shared[function] = &sharing{principals: []graph.ID{function}}
	}
	return t.shared[function]
}

// Function returns the function at an owner's address, or graph.NoFunction if the link dropped its symbol.
func (t *Table) Function(owner graph.ID) graph.ID { return t.function[owner] }

// Implementations returns the functions whose code may run an owner's calls: that at its address, and those that GCC may have sent them to.
func (t *Table) Implementations(owner graph.ID) []graph.ID {
	if t.function[owner] == graph.NoFunction {
		return t.destinations[owner]
	}
	return append(slices.Clip(t.destinations[owner]), t.function[owner])
}

// Names returns the owners at a function's address.
func (t *Table) Names(function graph.ID) []graph.ID {
	s := t.sharingOf(function)
	return slices.Concat(s.principals, s.aliases)
}

// Source returns the owner that stands for all the names of one function of the source.
func (t *Table) Source(owner graph.ID) graph.ID {
	function := t.function[owner]
	if function == graph.NoFunction || t.sharingOf(function).isFolded {
		return owner
	}
	return function
}

// Twins returns the Source of each function of the source that has its symbol at a function's address.
func (t *Table) Twins(function graph.ID) []graph.ID {
	if s := t.sharingOf(function); s.isFolded {
		return s.principals
	}
	return []graph.ID{function}
}

// Sharers returns the Source of each function of the source whose calls run a function's code.
// A statement about the code holds only if it is made of them all.
func (t *Table) Sharers(function graph.ID) []graph.ID {
	return slices.Concat(t.Twins(function), t.sharingOf(function).redirected)
}

// Principals returns the Names less those that are known to be only aliases.
func (t *Table) Principals(function graph.ID) []graph.ID { return t.sharingOf(function).principals }

// Redirected returns the Sharers that have no symbol at the function's address.
func (t *Table) Redirected(function graph.ID) []graph.ID { return t.sharingOf(function).redirected }

// Suspects returns the functions that do nothing but jump to one. With no debug
// information, nothing tells whether they were written so or are wrappers of twins.
func (t *Table) Suspects(function graph.ID) []graph.ID { return t.sharingOf(function).suspects }

// UnusedSuspects returns the Suspects that nothing calls, as is so of a wrapper whose calls all went to its twin.
func (t *Table) UnusedSuspects(function graph.ID) []graph.ID { return t.sharingOf(function).unused }

// List names some owners for a message.
func (t *Table) List(owners []graph.ID) string {
	unique := make([]string, len(owners))
	for i, owner := range owners {
		unique[i] = t.Index.Unique(owner)
	}
	return status.Examples(unique)
}
