package show

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// entry is a type to define, or a symbol to declare.
type entry struct {
	*ctype.Type        // nil for a symbol whose type is not known
	symbol      string // empty for a type
	file        string // of a local symbol, if it is known
	local       bool
	static      bool // known only in an object file, since linkers make globals local too
	function    bool
	stored      uint64 // the symbol's size, for an array whose type has no bound
}

func (e entry) size(g *ctype.Graph) (uint64, bool) {
	if e.stored > 0 {
		return e.stored, true
	}
	return sizeOf(g, e.Type)
}

// bound fills in, from the symbol's size, an array bound that the compiler left out.
func (e *entry) bound(g *ctype.Graph, size uint64) {
	array := e.Type
	if array != nil && (array.Kind == ctype.Typedef || array.Kind.IsQualifier()) {
		array = g.Type(g.Resolve(array.Ref))
	}
	if array == nil || array.Kind != ctype.Array || array.Count > 0 {
		return
	}
	e.stored = size
	if each, err := g.Size(array.Ref); array == e.Type && err == nil && each > 0 && size%each == 0 {
		bounded := *array
		bounded.Count = size / each
		e.Type = &bounded
	}
}

// entries lists the types that can be defined and then the symbols.
func entries(info *typeinfo.Info, from origin) (all []entry) {
	for _, t := range info.Types.All() {
		if t.Kind == ctype.Enum || (t.Name != "" && (t.Kind == ctype.Typedef || t.Kind == ctype.Forward || t.Kind.IsTagged())) {
			all = append(all, entry{Type: t})
		}
	}
	add := func(s *ctfelf.Symbol, t *ctype.Type, function bool) {
		if t != nil && t.Kind == ctype.Unknown {
			t = nil
		}
		e := entry{Type: t, symbol: s.Name, local: s.Local(), static: s.Local() && from.object, function: function}
		e.file = from.fileOf(info.Symbols, s)
		e.bound(info.Types, s.Size)
		all = append(all, e)
	}
	for i, id := range info.Objects {
		add(&info.Symbols.Objects[i], info.Types.Type(id), false)
	}
	for i := range info.Functions {
		add(&info.Symbols.Functions[i], &info.Functions[i], true)
	}
	return all
}

// spellings calls yield with each name that asks for e.
func (e entry) spellings(yield func(string)) {
	if e.symbol != "" {
		name, _, versioned := strings.Cut(e.symbol, "@")
		yield(name)
		if versioned {
			yield(e.symbol)
		}
		if e.file != "" {
			yield(e.file + ":" + name)
			yield(path.Base(e.file) + ":" + name)
		}
		return
	}
	if e.Name != "" {
		yield(e.Name)
		yield(cdecl.Keyword(e.Type) + " " + e.Name)
	}
	for _, enumerator := range e.Enumerators {
		yield(enumerator.Name)
	}
}

// choose returns what the names stand for, each thing once.
func choose(info *typeinfo.Info, all []entry, names []string) ([]entry, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return e.Type == nil }), nil
	}
	names = tidy(names)
	matches := map[string][]entry{}
	for _, name := range names {
		matches[name] = nil
	}
	for _, t := range info.Types.All() {
		if t.Kind == ctype.Float || (t.Kind == ctype.Integer && cdecl.BitField(info.Types, t) == 0) {
			if found, wanted := matches[t.Name]; wanted {
				matches[t.Name] = append(found, entry{Type: t})
			}
		}
	}
	for _, e := range all {
		e.spellings(func(name string) {
			if found, wanted := matches[name]; wanted {
				matches[name] = append(found, e)
			}
		})
	}
	var chosen []entry
	seen := map[entry]bool{}
	for _, name := range names {
		found := matches[name]
		if len(found) == 0 {
			return nil, notFound(name, all)
		}
		found = slices.DeleteFunc(slices.Clone(found), func(e entry) bool { return e.Type == nil })
		if len(found) == 0 {
			return nil, fmt.Errorf("the symbol %q has no type (was its source compiled with -g?)", name)
		}
		defined := slices.ContainsFunc(found, func(e entry) bool { return e.symbol == "" && e.Kind.IsTagged() && e.Name != "" })
		for _, e := range found {
			if e.symbol == "" && e.Kind == ctype.Forward && defined {
				continue
			}
			for ; e.Type != nil && !seen[e]; e = meaning(info.Types, e) {
				seen[e] = true
				chosen = append(chosen, e)
			}
		}
	}
	return chosen, nil
}

// withoutRepeats drops the anonymous enums that a typedef or a member spells out.
func withoutRepeats(g *ctype.Graph, all []entry) []entry {
	spelt := map[*ctype.Type]bool{}
	for _, t := range g.All() {
		if t.Kind == ctype.Typedef || cdecl.IsAggregate(t) {
			t.Refs(func(id *ctype.ID) {
				if used := g.Type(*id); used != nil && used.Kind == ctype.Enum && used.Name == "" {
					spelt[used] = true
				}
			})
		}
	}
	return slices.DeleteFunc(all, func(e entry) bool { return e.symbol == "" && spelt[e.Type] })
}

// tidy evens out spaces, and joins a keyword that was not quoted to its tag.
func tidy(words []string) (names []string) {
	for i := 0; i < len(words); i++ {
		name := words[i]
		if (name == "struct" || name == "union" || name == "enum") && i+1 < len(words) {
			i++
			name += " " + words[i]
		}
		names = append(names, strings.Join(strings.Fields(name), " "))
	}
	return names
}

// meaning returns the named type that a typedef stands for, if it has more to show.
func meaning(g *ctype.Graph, e entry) entry {
	if e.symbol != "" || e.Kind != ctype.Typedef {
		return entry{}
	}
	t := g.Type(e.Ref)
	for t != nil && t.Kind.IsQualifier() {
		t = g.Type(t.Ref)
	}
	if t == nil || t.Name == "" || (t.Kind != ctype.Typedef && !t.Kind.IsTagged()) {
		return entry{}
	}
	return entry{Type: t}
}
