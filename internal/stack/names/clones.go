package names

import (
	"regexp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// cloneIndex finds clones by the names of what they were made from.
type cloneIndex struct {
	*Index
	ids []graph.ID // in the whole graph
}

func (x *Index) clones() *cloneIndex {
	if x.cloneIndex != nil {
		return x.cloneIndex
	}
	origins := &graph.Graph{Locate: x.graph.Locate}
	x.cloneIndex = &cloneIndex{Index: New(origins)}
	x.cloneIndex.IgnoreCase = x.IgnoreCase
	for i := range x.graph.Functions {
		f := &x.graph.Functions[i]
		from := symname.AppendAncestors(nil, f.Name)
		for _, alias := range f.Aliases {
			from = symname.AppendAncestors(from, alias)
		}
		if from != nil {
			origins.Add(graph.Function{Name: from[0], Aliases: from[1:], Unit: f.Unit, Place: f.Place, Ada: f.Ada})
			x.cloneIndex.ids = append(x.cloneIndex.ids, graph.ID(i))
		}
	}
	return x.cloneIndex
}

func (c *cloneIndex) inWhole(found []graph.ID) (ids []graph.ID) {
	for _, id := range found {
		ids = append(ids, c.ids[id])
	}
	return ids
}

// WithClones returns the functions that a name fits, and apart from them, the clones of what it stands for.
// Either may be empty: a compiler drops a static whose calls all go to its clones.
func (x *Index) WithClones(name string) (own, clones []graph.ID) {
	own = x.All(name)
	c := x.clones()
	isNumbered := strings.Contains(name, "#") || symname.Unrenamed(name) != name
	if len(own) == 1 && isNumbered {
		f := &x.graph.Functions[own[0]]
		clones = c.inWhole(c.keep(c.linked(symname.Unrenamed(f.Name)), func(clone *graph.Function) bool { return x.mayShareFile(f, clone) }))
	} else {
		clones = c.inWhole(c.All(name))
	}
	return without(own, clones), clones
}

// GlobWithClones is WithClones for a pattern. A clone whose own name fits is among the first.
func (x *Index) GlobWithClones(pattern string) (own, clones []graph.ID) {
	own = x.Glob(pattern)
	return own, without(x.clones().inWhole(x.clones().Glob(pattern)), own)
}

// MatchWithClones returns what Match does, and the clones of what the expression matches.
func (x *Index) MatchWithClones(expression *regexp.Regexp) []graph.ID {
	ids := slices.Concat(x.Match(expression), x.clones().inWhole(x.clones().Match(expression)))
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (x *Index) mayShareFile(a, b *graph.Function) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return !differ(a.Unit, b.Unit) && !differ(x.graph.Resolve(a.Place).File, x.graph.Resolve(b.Place).File)
}

func without(ids, sorted []graph.ID) (kept []graph.ID) {
	for _, id := range ids {
		if _, found := slices.BinarySearch(sorted, id); !found {
			kept = append(kept, id)
		}
	}
	return kept
}
