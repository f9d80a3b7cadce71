package diff

import (
	"cmp"
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// symbol is a file-scope variable or function of either side.
type symbol struct {
	name, file string // a global has no file
	side       int
	typ        *ctype.Type // nil if it is not known
	elf        *elffile.Symbol
	version    elffile.Version
	isExport   bool
}

func (s symbol) noun() string {
	switch s.elf.Type() {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC:
		return "function"
	case elf.STT_NOTYPE:
		return "symbol"
	}
	return "variable"
}

func (s symbol) String() string {
	if s.file == "" {
		return s.noun() + " " + s.name
	}
	return s.noun() + " " + s.file + ":" + s.name
}

// subjectOf leaves out the file if only one of a pair has one.
func subjectOf(a, b symbol) string {
	if a.file != b.file {
		a.file = ""
	}
	return a.String()
}

// isFileScope rules out the names that compilers make up for the statics of a
// function (x.0, f.x, _ZZ1fvE1x) and for clones (f.isra.0).
func isFileScope(name string) bool {
	name = symname.Unversioned(name)
	return !strings.Contains(name, ".") && !strings.HasPrefix(name, "_ZZ")
}

// symbols returns the exports, and the others that a source declares at file scope.
func (s *side) symbols() (symbols []symbol) {
	add := func(e *ctfelf.Symbol, t *ctype.Type) {
		if t != nil && t.Kind == ctype.Unknown {
			t = nil
		}
		file := s.Symbols.SourceOf(e)
		if file == dwarf.LTOUnitName || path.Ext(file) == ".o" { // what LTO compiled, from any source
			file = ""
		} else if file != "" {
			file = path.Base(file)
		}
		isExport := s.form == object && !e.Local() && !isToolchains(e.Name)
		symbols = append(symbols, symbol{name: e.Name, file: file, side: s.index, typ: t, elf: &e.Symbol, isExport: isExport})
	}
	for i, id := range s.Objects {
		add(&s.Symbols.Objects[i], s.Types.Type(id))
	}
	for i := range s.Functions {
		add(&s.Symbols.Functions[i], &s.Functions[i])
	}
	for i := range s.Symbols.Unlisted {
		add(&s.Symbols.Unlisted[i], nil)
	}
	if s.form == library {
		symbols = s.markExports(symbols)
	}
	restoreNames(symbols)
	return slices.DeleteFunc(symbols, func(sym symbol) bool { return !sym.isExport && !isFileScope(sym.name) })
}

// restoreNames drops the suffixes by which LTO keeps statics apart. clang's may be a bare number, like that
// of a function's static under gcc, so it counts only beside a namesake.
func restoreNames(symbols []symbol) {
	isPresent := map[string]bool{}
	for _, s := range symbols {
		isPresent[s.name] = true
	}
	for i, s := range symbols {
		plain := symname.Unrenamed(s.name)
		if !s.isExport && (!symname.IsNumbered(s.name) || (s.file == "" && isPresent[plain])) {
			symbols[i].name = plain
		}
	}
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
	var ignored [2][]*ctype.Type
	symbols := slices.DeleteFunc(slices.Concat(c.sides[0].symbols(), c.sides[1].symbols()), func(s symbol) bool {
		isIgnored := c.isIgnored(s.name+s.version.String(), s.file)
		if isIgnored {
			ignored[s.side] = append(ignored[s.side], s.typ)
		}
		return isIgnored
	})
	slices.SortStableFunc(symbols, func(a, b symbol) int {
		if order := strings.Compare(a.name, b.name); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(a.noun(), b.noun()), strings.Compare(a.file, b.file), a.side-b.side)
	})
	runs(symbols, func(a, b *symbol) bool { return a.name == b.name && a.noun() == b.noun() }, c.compareNamesakeSymbols)
	c.followsExports = c.sides[0].form != otherForm && c.sides[1].form != otherForm
	c.drain()
	c.followsExports = false
	c.skipUnseenClasses()
	c.skipUndescribedClasses()
	for i, s := range c.sides {
		s.forget(ignored[i])
	}
}

func (c *comparer) compareNamesakeSymbols(namesakes []symbol) {
	if c.sides[0].form == library && c.sides[1].form == library {
		namesakes = c.pairVersions(namesakes)
		slices.SortStableFunc(namesakes, func(a, b symbol) int { return strings.Compare(a.file, b.file) })
	}
	var single []symbol
	runs(namesakes, func(a, b *symbol) bool { return a.file == b.file }, func(group []symbol) {
		single = append(single, c.pairSymbols(group)...)
	})
	// Linkers differ on which file, if any, a hidden symbol comes under, and LTO names none.
	if slices.ContainsFunc(single, func(s symbol) bool { return s.file == "" }) {
		single = c.pairSymbols(single)
	}
	for _, s := range single {
		c.reportOneSidedSymbol(s)
	}
}

// pairSymbols compares symbols that go by one name, of which there are several
// if source files share a name. It returns those that are left over.
func (c *comparer) pairSymbols(group []symbol) (single []symbol) {
	if len(group) == 1 {
		return group
	}
	var types [2][]*ctype.Type
	owners := [2]map[*ctype.Type][]symbol{{}, {}}
	for _, s := range group {
		types[s.side], owners[s.side][s.typ] = append(types[s.side], s.typ), append(owners[s.side][s.typ], s)
	}
	take := func(side int, t *ctype.Type) symbol {
		s := owners[side][t][0]
		owners[side][t] = owners[side][t][1:]
		return s
	}
	pairs, rest := c.match(types)
	for _, p := range pairs {
		a, b := take(0, p[0]), take(1, p[1])
		if len(group) == 2 {
			c.compareLinkage(a, b)
		}
		c.comparePair(a, b)
	}
	for side, types := range rest {
		for _, t := range types {
			single = append(single, take(side, t))
		}
	}
	return single
}

// comparePair takes a symbol of the first side and the same one of the second.
func (c *comparer) comparePair(a, b symbol) {
	subject, p := subjectOf(a, b), pair{a.typ, b.typ}
	if before, after := storageOf(a), storageOf(b); before != after {
		c.report(subject, "storage-changed", "", before, after, "changed from %s to %s", before, after)
	}
	if machine := c.sides[0].Machine; machine == c.sides[1].Machine && a.isExport && b.isExport {
		if before, after := arch.CallingConvention(machine, a.elf), arch.CallingConvention(machine, b.elf); before != after {
			c.report(subject, "abi-changed", "", before, after, "calling convention changed from %s to %s", before, after)
		}
	}
	switch {
	case a.typ != nil && b.typ != nil:
		c.symbols++
		if a.isExport && b.isExport {
			c.exports[0], c.exports[1] = append(c.exports[0], a), append(c.exports[1], b)
		}
	case a.typ != nil && c.sides[1].couldType(b, c.usesCTF()):
		c.reportSymbol(a, "lost its type", "symbol-untyped")
		return
	case b.typ != nil && c.sides[0].couldType(a, c.usesCTF()):
		c.reportSymbol(b, "gained a type", "symbol-typed")
		return
	default:
		isNeeded := (a.isExport && b.isExport) || a.name == "main" // a program has no exports, but that much is its own
		if isNeeded && storageOf(a) == storageOf(b) {
			c.compareUntyped(a, b)
		}
		return
	}
	switch {
	case c.same(p, subject, subject):
		if cdecl.IsOpenEnded(c.sides[0].Types, a.typ) && c.sides[0].extraBytes(a) != c.sides[1].extraBytes(b) {
			c.resized(subject, a.elf.Size, b.elf.Size)
		}
	case a.noun() == "function":
		before, after := c.spellBoth(p)
		c.report(subject, "prototype-changed", "", before, after, "prototype changed from %s to %s", before, after)
	default:
		before, after := c.spellBoth(p)
		c.report(subject, "type-changed", "", before, after, "changed type from %s to %s", before, after)
	}
}

// extraBytes returns how much larger a variable is than its type.
func (s *side) extraBytes(variable symbol) uint64 {
	t := variable.typ
	if t.Kind == ctype.Typedef || t.Kind.IsQualifier() {
		t = s.Types.Type(s.Types.Resolve(t.Ref))
	}
	if t == nil {
		return 0
	}
	return max(variable.elf.Size, t.Size) - t.Size
}

func storageOf(s symbol) string {
	if s.elf.Type() == elf.STT_TLS {
		return "thread-local"
	}
	return "ordinary"
}

// couldType reports whether a symbol's lack of a type says something of its source, and not only of how the file keeps types.
func (s *side) couldType(sym symbol, asCTF bool) bool {
	kind := sym.elf.Type()
	return !s.Unbound && s.LostUnits == 0 && !isDerived(sym.name) && !s.isBorrowedDestructor(sym) &&
		kind != elf.STT_GNU_IFUNC && kind != elf.STT_NOTYPE && (!asCTF || kind != elf.STT_TLS) &&
		sym.elf.Bind() != elf.STB_LOCAL && // the optimiser may change how a static is called or stored, which takes its type away
		((sym.isExport && !strings.HasPrefix(sym.name, "_Z")) || !s.isFolded(sym.elf))
}

// place is where a symbol is, and its size.
type place struct{ section, value, size uint64 }

// isFolded reports whether a symbol shares its place with another, so that DWARF may not tell which is which.
func (s *side) isFolded(sym *elffile.Symbol) bool {
	placeOf := func(e *elffile.Symbol) place { return place{uint64(e.Section), e.Value, e.Size} }
	if s.occupants == nil {
		s.occupants = map[place]int{}
		for _, e := range slices.Concat(s.Symbols.Objects, s.Symbols.Functions) {
			s.occupants[placeOf(&e.Symbol)]++
		}
	}
	return s.form != object && s.occupants[placeOf(sym)] > 1
}

// reportOneSidedSymbol passes over one that may be the toolchain's, or that the other file may have lost to strip.
func (c *comparer) reportOneSidedSymbol(s symbol) {
	if (s.isExport && c.haveOneForm()) || (s.typ != nil && isFileScope(s.name) && c.sides[1-s.side].hasAllSymbols()) {
		event := [2]string{"removed", "added"}[s.side]
		c.reportSymbol(s, event, "symbol-"+event)
	}
}

func (c *comparer) reportSymbol(s symbol, event, kind string) {
	var texts [2]string
	if s.typ != nil {
		texts[s.side] = c.sides[s.side].loosen(s.typ)
		event += ": " + cdecl.Declaration(c.sides[s.side].Types, s.typ, symname.Unversioned(s.name))
	}
	c.report(s.String(), kind, "", texts[0], texts[1], "%s", event)
}
