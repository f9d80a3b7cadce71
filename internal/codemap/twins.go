package codemap

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
)

// Twin is one of the functions of the source that some code stands for.
type Twin struct {
	Link string // or its bare name, if neither a symbol nor DWARF has more
	File string // may be empty
	// HasLines says that the line tables show it, and so that another of its name is no mere copy.
	HasLines bool
}

// Twins returns the functions of the source that were folded into the code at an address, or nil if
// there is just one. It reads only the units that have lines there, unlike [program.Program.Build].
func (m *Map) Twins(address uint64) (twins []Twin) {
	symbol, found := m.SymbolAt(address)
	if !found {
		return nil
	}
	for _, b := range m.hiddenBodiesAt(symbol) {
		twins = append(twins, Twin{Link: b.name, File: b.file, HasLines: true})
	}
	withLines := twins
	for _, twin := range m.namedTwins(symbol, withLines == nil) {
		if !slices.ContainsFunc(withLines, func(t Twin) bool { return IsNameOf(t.Link, twin.Link) }) {
			twins = append(twins, twin)
		}
	}
	merged := m.mergedInGSYM(address)
	if merged != nil && twins == nil {
		twins = []Twin{{Link: symbol.Name, File: symbol.File}}
	}
	return append(twins, merged...)
}

// mergedInGSYM stands in for the line tables of a file that has lost its DWARF.
func (m *Map) mergedInGSYM(address uint64) (twins []Twin) {
	if m.dwarf != nil || m.Program.GSYM() == nil {
		return nil
	}
	for _, name := range m.Program.GSYM().MergedAt(address) {
		twins = append(twins, Twin{Link: name, HasLines: true})
	}
	return twins
}

// DroppedTwins returns those of the Twins whose symbols the linker dropped. It decodes nothing unless lines overlap there.
func (m *Map) DroppedTwins(address uint64) (twins []Twin) {
	symbol, found := m.SymbolAt(address)
	if !found {
		return nil
	}
	for _, b := range m.hiddenBodiesAt(symbol) {
		if !b.hasSymbol {
			twins = append(twins, Twin{Link: b.name, File: b.file, HasLines: true})
		}
	}
	return append(twins, m.mergedInGSYM(address)...)
}

// namedTwins returns those that the symbols show, or, if asked, the entries of the symbol's own unit.
func (m *Map) namedTwins(symbol program.Symbol, orEntries bool) (twins []Twin) {
	t, inside := m.tableOf(symbol)
	if dropped := t.twins[symbol.Address]; dropped != nil && orEntries {
		for _, link := range append(slices.Clip(dropped), t.scopes[t.functions.first(symbol.Address).item].name) {
			twins = append(twins, Twin{Link: link})
		}
		return twins
	}
	symbols := m.symbols().Functions().At(symbol.Address)
	if len(symbols) < 2 || t.assembly {
		return nil
	}
	var code program.SharedCode
	build := program.Build{LinkerMayFold: m.Program.HasFoldingLinker(), Definitions: map[string]program.Definition{}}
	for i := range symbols {
		link := symbols[i].Name
		if symname.Unversioned(link) != link { // .symver needs an alias to work on
			return nil
		}
		if original, isAlias := symname.CutLocalAlias(link); isAlias && slices.ContainsFunc(symbols, func(s program.Symbol) bool { return s.Name == original }) {
			continue
		}
		if slices.ContainsFunc(code.Names, func(n program.Name) bool {
			return strings.HasPrefix(link, "_Z") && n.Link != link && isRespelling(n.Link, link)
		}) {
			continue
		}
		code.Names = append(code.Names, symbols[i].AsName())
		if stem := symname.Stem(link); t.defines(stem, inside) {
			build.Definitions[stem] = program.Definition{}
		}
	}
	if len(code.Names) < 2 {
		return nil
	}
	if t.isLTO {
		build.Definitions = m.Program.Build().Definitions
	}
	owners, isFolded := build.Classify(code)
	for _, o := range owners {
		if isFolded && !o.IsAlias {
			twins = append(twins, Twin{Link: o.Names[0].Link, File: o.Names[0].Unit})
		}
	}
	return twins
}

// tableOf returns the unit of a function, and an address that it describes. With -fpatchable-function-entry,
// as in Linux on AArch64, DWARF's function starts some instructions after the symbol.
func (m *Map) tableOf(symbol program.Symbol) (t *unitTable, inside uint64) {
	t = &unitTable{}
	if m.dwarf == nil {
		return t, symbol.Address
	}
	for _, inside = range [...]uint64{symbol.Address, symbol.Address + max(symbol.Size, 1) - 1} {
		for t = range m.dwarf.tablesAt(inside, withScopes) {
			break
		}
		if t.functions.first(inside) != nil {
			return t, inside
		}
	}
	return t, symbol.Address
}

// defines reports whether the unit has a function of that name, either at the address or with no code of its own.
func (t *unitTable) defines(name string, address uint64) bool {
	function := t.functions.first(address)
	return slices.ContainsFunc(t.bodiless, func(s scope) bool { return s.name == name }) || (function != nil && t.scopes[function.item].name == name)
}

// dropTwins keeps, of the functions that gold left at one address, the one whose lines the unit has there:
//
//	3  void first(void) {     the rows start at line 3, so this is kept
//	7  void second(void) {
func (t *unitTable) dropTwins() {
	all := t.functions.all
	kept := all[:0]
	for _, s := range all {
		n := len(kept) - 1
		if n < 0 || kept[n].low != s.low || kept[n].high != s.high || t.assembly {
			kept = append(kept, s)
			continue
		}
		line := t.firstLineAt(s.low)
		distance := func(s span) uint32 { return line - t.scopes[s.item].call.line } // huge for one that starts later
		if distance(s) <= distance(kept[n]) {
			kept[n], s = s, kept[n]
		}
		if t.twins == nil {
			t.twins = map[uint64][]string{}
		}
		t.twins[s.low] = append(t.twins[s.low], t.scopes[s.item].name)
	}
	t.functions.all = kept
}

// firstLineAt returns the line of the first row at an address.
func (t *unitTable) firstLineAt(address uint64) (line uint32) {
	for i := t.rowIndex(address); i >= 0 && t.rows[i].Address == address && t.rows[i].Line != 0; i-- {
		if t.rows[i].File != dwarf.EndOfSequence {
			line = t.rows[i].Line
		}
	}
	return line
}
