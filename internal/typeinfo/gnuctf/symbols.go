package gnuctf

import (
	"debug/elf"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Entries that have no index follow the symbol table. The format passes over the absolute
// symbols that name a library's versions, but GNU ld 2.40 gives each an empty entry:
//
//	symbols   a   LIB_1   b        entries   1   0   2
//
// Nothing says which way a file was written, so the way that fits the symbols' sizes is taken.

// symbolTable is the symbols that may have entries, and the strings of their table.
type symbolTable struct {
	names              []byte
	objects, functions []ctfelf.Symbol
	withVersions       []ctfelf.Symbol // the objects, and the names of versions among them
}

func readSymbolTable(f *elffile.File, section *elffile.Section) (symbolTable, error) {
	symbols, err := ctfelf.ReadSymbols(f, section)
	if err != nil {
		return symbolTable{}, err
	}
	all, err := f.SymbolTable(section)
	if err != nil {
		return symbolTable{}, err
	}
	table := symbolTable{names: f.Raw(f.Linked(section)), objects: symbols.Objects, functions: symbols.Functions}
	for i := range all.Len() {
		s, _ := all.At(i) // they have all been read once
		if s.Type() == elf.STT_OBJECT && s.Section != elffile.SectionUndefined && s.Name != "" && s.Name != "_START_" && s.Name != "_END_" {
			table.withVersions = append(table.withVersions, ctfelf.Symbol{Symbol: s})
		}
	}
	return table, nil
}

// nameObjects leaves without a name each entry that two ways of counting, which fit alike, give to different symbols.
func (d *Dict) nameObjects(table *symbolTable) {
	best, other := table.withVersions, table.objects
	bestMisfits, otherMisfits := d.misfits(best), d.misfits(other)
	switch {
	case bestMisfits < otherMisfits:
		other = best
	case otherMisfits < bestMisfits:
		best = other
	}
	for i := range min(len(d.Objects), len(best), len(other)) {
		if best[i].Name == other[i].Name {
			d.Objects[i].Name = strings.Clone(best[i].Name)
		}
	}
}

// misfits counts what speaks against the entries being those of the symbols in turn.
func (d *Dict) misfits(symbols []ctfelf.Symbol) (count int) {
	typed := 0
	for i, e := range d.Objects {
		if e.Type == ctype.None {
			continue
		}
		typed++
		size, err := d.Types.Size(e.Type)
		if i >= len(symbols) || (err == nil && size > 0 && size != symbols[i].Size) {
			count++
		}
	}
	if len(d.Objects) > len(symbols) {
		count += 1 + typed
	}
	return count
}

func nameInTurn(entries []Entry, symbols []ctfelf.Symbol) {
	for i := range min(len(entries), len(symbols)) {
		entries[i].Name = strings.Clone(symbols[i].Name)
	}
}
