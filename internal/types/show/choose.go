package show

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/symname"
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
	threadLocal bool
	unlisted    bool   // its type was looked for in CTF, which has no entry for it
	stored      uint64 // the symbol's size, for a type that is or ends in an array with no bound
}

func (e entry) size(g *ctype.Graph) (uint64, bool) {
	if e.stored > 0 {
		return e.stored, true
	}
	return sizeOf(g, e.Type)
}

// bound fills in, from the symbol's size, an array bound that the compiler left out.
// An array that has no elements may have a symbol of some bytes all the same.
func (e *entry) bound(g *ctype.Graph, size uint64, isSanitized bool) {
	array := e.Type
	if array != nil && (array.Kind == ctype.Typedef || array.Kind.IsQualifier()) {
		array = g.Type(g.Resolve(array.Ref))
	}
	if cdecl.IsAggregate(array) && cdecl.IsOpenEnded(g, array) && size > array.Size && !isSanitized {
		e.stored = size
	}
	if array == nil || array.Kind != ctype.Array || array.Count > 0 {
		return
	}
	const tagGranule, redZone = 16, 32
	if (size == 1 && e.local) || (isSanitized && (size == tagGranule || size == redZone)) { // what clang makes of no bytes
		return
	}
	e.stored = size
	if each, err := g.Size(array.Ref); array == e.Type && err == nil && each > 0 && size%each == 0 {
		bounded := *array
		bounded.Count = size / each
		e.Type = &bounded
	}
}

// isOfSanitizer recognises what clang defines where it pads the symbols of variables. Those of gcc keep their sizes.
func isOfSanitizer(s ctfelf.Symbol) bool {
	return strings.HasPrefix(strings.TrimPrefix(s.Name, "hw"), "asan.module_ctor") || strings.HasPrefix(s.Name, "__odr_asan_gen_")
}

// entries lists the types that can be defined and then the symbols.
func entries(info *typeinfo.Info, from origin) (all []entry) {
	for _, t := range info.Types.All() {
		if t.Kind == ctype.Enum || (t.Name != "" && (t.Kind == ctype.Typedef || t.Kind == ctype.Forward || t.Kind.IsTagged())) {
			all = append(all, entry{Type: t})
		}
	}
	isSanitized := slices.ContainsFunc(info.Symbols.Functions, isOfSanitizer) || slices.ContainsFunc(info.Symbols.Objects, isOfSanitizer)
	add := func(s *ctfelf.Symbol, t *ctype.Type, function bool) {
		if t != nil && t.Kind == ctype.Unknown {
			t = nil
		}
		e := entry{Type: t, symbol: from.nameOf(info.Symbols, s), local: s.Local(), static: s.Local() && from.object, function: function}
		e.file, e.threadLocal = from.fileOf(info.Symbols, s), s.Type() == elf.STT_TLS
		e.bound(info.Types, s.Size, isSanitized)
		all = append(all, e)
	}
	for i, id := range info.Objects {
		add(&info.Symbols.Objects[i], info.Types.Type(id), false)
	}
	for i := range info.Functions {
		add(&info.Symbols.Functions[i], &info.Functions[i], true)
	}
	for i := range info.Symbols.Unlisted {
		add(&info.Symbols.Unlisted[i], nil, false)
		all[len(all)-1].unlisted = info.UsesCTF
	}
	return all
}

// choose returns what the names stand for, each thing once.
func choose(info *typeinfo.Info, all []entry, names []string) ([]entry, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return e.Type == nil }), nil
	}
	names = tidy(names)
	bases, index := baseTypes(info.Types), symname.NewIndex[int](entryList(all))
	var chosen []entry
	seen := map[entry]bool{}
	for _, name := range names {
		found := slices.Clone(bases[name])
		for _, i := range index.Find(name) {
			found = append(found, all[i])
		}
		if len(found) == 0 {
			return nil, notFound(name, all)
		}
		unlisted := found[0].unlisted
		found = slices.DeleteFunc(found, func(e entry) bool { return e.Type == nil })
		switch {
		case len(found) > 0:
		case unlisted:
			return nil, fmt.Errorf("the symbol %q is thread-local or an IFUNC, which CTF gives no type (try --from dwarf)", name)
		case info.UsesCTF:
			return nil, fmt.Errorf("the symbol %q has no type in the CTF (its source was compiled without -g, its object was not merged or not told from another, or the optimiser changed how it is called or stored)", name)
		default:
			return nil, fmt.Errorf("the symbol %q has no type (its source was compiled without -g, or the optimiser changed how it is called or stored)", name)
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

// baseTypes returns the integers and floating-point types by name. They are shown only if they are asked for.
func baseTypes(g *ctype.Graph) map[string][]entry {
	bases := map[string][]entry{}
	for _, t := range g.All() {
		if t.Kind == ctype.Float || (t.Kind == ctype.Integer && cdecl.BitField(g, t) == 0) {
			bases[t.Name] = append(bases[t.Name], entry{Type: t})
		}
	}
	return bases
}

// withoutRepeats drops the anonymous enums that a typedef or a member spells out.
func withoutRepeats(g *ctype.Graph, all []entry) []entry {
	spelt := map[*ctype.Type]bool{}
	for _, t := range g.All() {
		if t.Kind == ctype.Typedef || cdecl.IsAggregate(t) || cdecl.IsEnumBitField(t) {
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
