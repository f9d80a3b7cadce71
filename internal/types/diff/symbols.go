package diff

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// symbol is a file-scope variable or function of either side.
type symbol struct {
	name, file string // a global has no file
	noun       string // "variable" or "function"
	side       int
	typ        *ctype.Type // nil if it is not known
	local      bool
}

func (s symbol) String() string {
	if s.file == "" {
		return s.noun + " " + s.name
	}
	return s.noun + " " + s.file + ":" + s.name
}

// isFileScope rules out the names that compilers make up for the statics of a
// function (x.0, f.x, _ZZ1fvE1x) and for clones (f.isra.0).
func isFileScope(name string) bool {
	name = symname.Unversioned(name)
	return !strings.Contains(name, ".") && !strings.HasPrefix(name, "_ZZ")
}

func (s *side) appendSymbols(symbols []symbol, index int) []symbol {
	add := func(elf *ctfelf.Symbol, noun string, t *ctype.Type) {
		if t != nil && t.Kind == ctype.Unknown {
			t = nil
		}
		file := s.Symbols.Files[elf.File]
		if file != "" {
			file = path.Base(file)
		}
		if isFileScope(elf.Name) {
			symbols = append(symbols, symbol{elf.Name, file, noun, index, t, elf.Local()})
		}
	}
	for i, id := range s.Objects {
		add(&s.Symbols.Objects[i], "variable", s.Types.Type(id))
	}
	for i := range s.Functions {
		add(&s.Symbols.Functions[i], "function", &s.Functions[i])
	}
	return symbols
}

// runs cuts a sorted list into the stretches that belong together.
func runs[T any](items []T, together func(a, b *T) bool, yield func([]T)) {
	for len(items) > 0 {
		n := 1
		for n < len(items) && together(&items[0], &items[n]) {
			n++
		}
		yield(items[:n])
		items = items[n:]
	}
}

func (c *comparer) compareSymbols() {
	symbols := c.sides[1].appendSymbols(c.sides[0].appendSymbols(nil, 0), 1)
	slices.SortFunc(symbols, func(a, b symbol) int {
		if order := strings.Compare(a.name, b.name); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(a.noun, b.noun), strings.Compare(a.file, b.file), a.side-b.side)
	})
	runs(symbols, func(a, b *symbol) bool { return a.name == b.name && a.noun == b.noun }, func(namesakes []symbol) {
		var single []symbol
		runs(namesakes, func(a, b *symbol) bool { return a.file == b.file }, func(group []symbol) {
			single = append(single, c.pairSymbols(group)...)
		})
		// Linkers differ on which file, if any, a hidden symbol comes under.
		if len(single) == 2 && single[0].side != single[1].side && (single[0].file == "" || single[1].file == "") {
			single = c.pairSymbols(single)
		}
		for _, s := range single {
			if s.typ != nil {
				c.oneSidedSymbol(s, [2]string{"removed", "added"}[s.side], [2]string{"symbol-removed", "symbol-added"}[s.side])
			}
		}
	})
	c.drain()
}

// pairSymbols compares symbols that go by one name, of which there are several
// if source files share a name. It returns those that are left over.
func (c *comparer) pairSymbols(group []symbol) (single []symbol) {
	if len(group) == 1 {
		return group
	}
	if len(group) == 2 && group[0].side != group[1].side {
		c.compareLinkage(group[0], group[1])
	}
	var types [2][]*ctype.Type
	for _, s := range group {
		types[s.side] = append(types[s.side], s.typ)
	}
	pairs, rest := c.match(types)
	for _, p := range pairs {
		s := group[0]
		switch subject := s.String(); {
		case p[0] == nil && p[1] == nil:
		case p[1] == nil:
			s.side, s.typ = 0, p[0]
			c.oneSidedSymbol(s, "lost its type", "symbol-untyped")
		case p[0] == nil:
			s.side, s.typ = 1, p[1]
			c.oneSidedSymbol(s, "gained a type", "symbol-typed")
		case c.same(p, subject, subject):
		case s.noun == "function":
			before, after := c.spellBoth(p)
			c.report(subject, "prototype-changed", "", before, after, "prototype changed from %s to %s", before, after)
		default:
			before, after := c.spellBoth(p)
			c.report(subject, "type-changed", "", before, after, "changed type from %s to %s", before, after)
		}
	}
	for side, types := range rest {
		for _, t := range types {
			single = append(single, symbol{group[0].name, group[0].file, group[0].noun, side, t, group[0].local})
		}
	}
	return single
}

func (c *comparer) oneSidedSymbol(s symbol, event, kind string) {
	var texts [2]string
	texts[s.side] = c.sides[s.side].loosen(s.typ)
	c.report(s.String(), kind, "", texts[0], texts[1], "%s: %s", event, cdecl.Declaration(c.sides[s.side].Types, s.typ, s.name))
}
