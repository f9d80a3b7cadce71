package symname

import (
	"regexp"
	"slices"
	"strings"
)

// cloneList lists the clones of another list, each under the names of what it was made from.
type cloneList[I ID] struct {
	whole   List[I]
	entries []Entry
	ids     []I // in whole
}

func (c *cloneList[I]) Len() int         { return len(c.entries) }
func (c *cloneList[I]) Entry(id I) Entry { return c.entries[id] }
func (c *cloneList[I]) File(id I) string { return c.whole.File(c.ids[id]) }

// cloneIndex is the index of a cloneList.
type cloneIndex[I ID] struct {
	*Index[I]
	ids []I // in the whole list
}

func (x *Index[I]) clones() *cloneIndex[I] {
	if x.cloneIndex != nil {
		return x.cloneIndex
	}
	list := &cloneList[I]{whole: x.list}
	for i := range x.list.Len() {
		e := x.list.Entry(I(i))
		if origins, isClone := e.origins(); isClone {
			list.entries = append(list.entries, origins)
			list.ids = append(list.ids, I(i))
		}
	}
	x.cloneIndex = &cloneIndex[I]{&Index[I]{list: list, IgnoreCase: x.IgnoreCase}, list.ids}
	return x.cloneIndex
}

func (c *cloneIndex[I]) inWhole(found []I) (ids []I) {
	for _, id := range found {
		ids = append(ids, c.ids[id])
	}
	return ids
}

// WithClones returns the functions that a name fits, and apart from them, the clones of what it stands for.
// Either may be empty: a compiler drops a static whose calls all go to its clones.
func (x *Index[I]) WithClones(name string) (own, clones []I) {
	own = x.All(name)
	c := x.clones()
	// A clone's name does not say which of "run#2" and "run.lto_priv.1" it was made from, so its file must.
	isNumbered := strings.Contains(name, "#") || Unrenamed(name) != name
	if len(own) == 1 && isNumbered {
		origin := Unrenamed(x.list.Entry(own[0]).Name)
		clones = filter(c.inWhole(c.linked(origin)), func(clone I) bool { return x.mayShareFile(own[0], clone) })
	} else {
		clones = c.inWhole(c.All(name))
	}
	return without(own, clones), clones
}

// GlobWithClones is WithClones for a pattern. A clone whose own name fits is among the first.
func (x *Index[I]) GlobWithClones(pattern string) (own, clones []I) {
	own = x.Glob(pattern)
	c := x.clones()
	return own, without(c.inWhole(c.Glob(pattern)), own)
}

// MatchWithClones returns what Match does, and the clones of what the expression matches.
func (x *Index[I]) MatchWithClones(expression *regexp.Regexp) []I {
	c := x.clones()
	ids := slices.Concat(x.Match(expression), c.inWhole(c.Match(expression)))
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (x *Index[I]) mayShareFile(a, b I) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return !differ(x.list.Entry(a).Unit, x.list.Entry(b).Unit) && !differ(x.list.File(a), x.list.File(b))
}

func without[I ID](ids, sorted []I) []I {
	return filter(ids, func(id I) bool { return !contains(sorted, id) })
}
