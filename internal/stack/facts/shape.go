package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/owners"
	"github.com/innards-dev/innards/internal/symname"
)

// shape is the conditions of a fact. They tell the library's function from a namesake, from
// another version, and from one into which the program's code was inlined. All that are given must hold.
type shape struct {
	IfCallsItself        int      `toml:"if_calls_itself"`  // in just so many places, and no clone of itself
	IfPointerCalls       int      `toml:"if_pointer_calls"` // it has at least so many
	IfPointerCallsAtMost int      `toml:"if_pointer_calls_at_most"`
	IfFrameWords         int      `toml:"if_frame_words"` // its frame has room for so many pointers
	IfCalls              []string `toml:"if_calls"`       // one of these
	IfCallsOnly          []string `toml:"if_calls_only"`  // and through no pointer, though it may jump through one
	UnlessCalls          []string `toml:"unless_calls"`
	IfCalledOnlyBy       []string `toml:"if_called_only_by"`
	IfSource             string   `toml:"if_source"` // is part of the path of its file, if that is known

	// These are about the whole program.
	UnlessLinked []string `toml:"unless_linked"`
	UnlessUsed   []string `toml:"unless_used"` // some other function calls one, or may
}

// library finds functions by the names that facts use.
type library struct {
	graph  *graph.Graph
	owners func() *owners.Table
	names  []string // in no order
	byName map[string][]graph.ID
	// matched keeps what each pattern with wildcards has found.
	matched map[string][]graph.ID
}

func newLibrary(g *graph.Graph, table func() *owners.Table) *library {
	l := &library{graph: g, owners: table, byName: make(map[string][]graph.ID, len(g.Functions)), matched: map[string][]graph.ID{}}
	add := func(link string, id graph.ID) {
		name := symname.Origin(link)
		if l.byName[name] == nil {
			l.names = append(l.names, name)
		}
		l.byName[name] = append(l.byName[name], id)
	}
	for id := range graph.ID(len(g.Functions)) {
		add(g.Functions[id].Name, id)
		for _, alias := range g.Functions[id].Aliases {
			add(alias, id)
		}
	}
	return l
}

// find returns the functions that have one of some names, with their clones, in order.
func (l *library) find(patterns []string) (ids []graph.ID) {
	for _, pattern := range patterns {
		if symname.HasWildcards(pattern) {
			ids = append(ids, l.match(pattern)...)
		} else {
			ids = append(ids, l.byName[pattern]...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// match tries a pattern only on the names that start as it does and have its longest literal part.
func (l *library) match(pattern string) []graph.ID {
	ids, isKnown := l.matched[pattern]
	if isKnown {
		return ids
	}
	prefix := pattern[:max(0, strings.IndexAny(pattern, `*?[\`))]
	literal := slices.MaxFunc(strings.FieldsFunc(pattern, isWildcard), func(a, b string) int { return len(a) - len(b) })
	for _, name := range l.names {
		if strings.HasPrefix(name, prefix) && strings.Contains(name, literal) && fits(pattern, name) {
			ids = append(ids, l.byName[name]...)
		}
	}
	l.matched[pattern] = ids
	return ids
}

func isWildcard(c rune) bool { return c == '*' || c == '?' }

func fits(pattern, name string) bool {
	matches, _ := path.Match(pattern, name)
	return matches
}

func (l *library) isClone(id graph.ID) bool { return symname.IsClone(l.graph.Functions[id].Name) }

func isNoJump(site graph.Site) bool { return !site.Tail }

func (l *library) hasShape(id graph.ID, s *shape) bool {
	f := &l.graph.Functions[id]
	count := func(callees ...graph.ID) (calls int) {
		for _, call := range f.Calls {
			if slices.Contains(callees, call.To) {
				calls++
			}
		}
		return calls
	}
	switch {
	case s.IfCallsItself > 0 && (count(id) != s.IfCallsItself || count(l.byName[symname.Origin(f.Name)]...) != count(id)),
		len(f.Sites) < s.IfPointerCalls,
		s.IfPointerCallsAtMost > 0 && len(f.Sites) > s.IfPointerCallsAtMost,
		f.Frame < int64(s.IfFrameWords*l.graph.PointerSize),
		s.IfCalls != nil && count(l.find(s.IfCalls)...) == 0,
		s.IfCallsOnly != nil && (count(l.find(s.IfCallsOnly)...) < len(f.Calls) || slices.ContainsFunc(f.Sites, isNoJump)),
		count(l.find(s.UnlessCalls)...) > 0,
		s.IfCalledOnlyBy != nil && l.isUsed([]graph.ID{id}, l.find(s.IfCalledOnlyBy)):
		return false
	case s.IfSource == "":
		return true
	}
	at := l.graph.Resolve(f.Place)
	return at.Line == 0 || strings.Contains(strings.ReplaceAll(at.File, `\`, "/"), s.IfSource)
}

// hasOtherTwin reports whether a function's code is also that of one which the patterns are not about.
func (l *library) hasOtherTwin(id graph.ID, patterns []string) bool {
	isMeant := func(link string) bool {
		link, _ = symname.CutLocalAlias(link)
		name := strings.TrimLeft(symname.Origin(link), "_") // a library spells a name with and without
		return slices.ContainsFunc(patterns, func(pattern string) bool { return fits(strings.TrimLeft(pattern, "_"), name) })
	}
	isOther := func(link string) bool { return !isMeant(link) }
	if f := &l.graph.Functions[id]; isMeant(f.Name) && !slices.ContainsFunc(f.Aliases, isOther) {
		return false
	}
	table := l.owners()
	twins := table.Twins(id)
	return len(twins) > 1 && slices.ContainsFunc(twins, func(owner graph.ID) bool {
		twin := &table.Unfolded.Functions[owner]
		return isOther(twin.Name) && !slices.ContainsFunc(twin.Aliases, isMeant)
	})
}

// isUsed reports whether one of some functions is among the targets of a pointer, or has a caller that is neither one of them nor allowed.
func (l *library) isUsed(ids, allowed []graph.ID) bool {
	if ids == nil {
		return false
	}
	isOne := func(id graph.ID) bool { return slices.Contains(ids, id) }
	for id := range graph.ID(len(l.graph.Functions)) {
		callsOne := slices.ContainsFunc(l.graph.Functions[id].Calls, func(call graph.Call) bool { return isOne(call.To) })
		if callsOne && !isOne(id) && !slices.Contains(allowed, id) {
			return true
		}
	}
	return slices.ContainsFunc(l.graph.Sets, func(set []graph.ID) bool { return slices.ContainsFunc(set, isOne) })
}
