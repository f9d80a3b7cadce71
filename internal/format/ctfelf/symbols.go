package ctfelf

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Symbol is an ELF symbol that takes an entry in the CTF.
type Symbol struct {
	elffile.Symbol
	File int // index in Symbols.Files; 0 for a symbol that is not local
	// IsOfFile says that File is known to be its source, and not just the last one before it.
	IsOfFile bool
}

// Local reports whether the symbol is private to one source file, or was made so by a linker.
func (s *Symbol) Local() bool { return s.Bind() == elf.STB_LOCAL }

// Symbols is the symbols that take entries, in the order of those entries.
type Symbols struct {
	Table              *elffile.Section // nil if the file has none
	IsFull             bool             // the table is .symtab, which has the locals too
	Objects, Functions []Symbol
	// Unlisted is the thread-local variables, the IFUNCs and the global labels of assembly, which take no entries.
	Unlisted []Symbol
	// Files has a name for each STT_FILE symbol, after an empty one for the
	// locals that come before any. The names need not differ.
	Files []string
}

// SourceOf returns the source file of a static, or "" if the table does not tell.
func (s *Symbols) SourceOf(symbol *Symbol) string {
	if !symbol.IsOfFile {
		return ""
	}
	return s.Files[symbol.File]
}

// DefaultTable returns .symtab, or failing that .dynsym, or nil.
func DefaultTable(f *elffile.File) *elffile.Section {
	if table := f.SectionOfType(elf.SHT_SYMTAB); table != nil {
		return table
	}
	return f.SectionOfType(elf.SHT_DYNSYM)
}

// ReadSymbols picks the symbols that take entries out of a table, which may be nil.
func ReadSymbols(f *elffile.File, section *elffile.Section) (*Symbols, error) {
	symbols := &Symbols{Table: section, Files: []string{""}}
	if section == nil {
		return symbols, nil
	}
	symbols.IsFull = section.Type == elf.SHT_SYMTAB
	table, err := f.SymbolTable(section)
	if err != nil {
		return nil, err
	}
	symbols.Objects, symbols.Functions = make([]Symbol, 0, table.Len()/2), make([]Symbol, 0, table.Len()/2)
	runs := f.SourceRuns(table)
	for i := range table.Len() {
		var s Symbol
		s.Symbol, err = table.At(i)
		if err != nil {
			return nil, err
		}
		s.IsOfFile = runs.Next(&s.Symbol)
		if s.Local() {
			s.File = len(symbols.Files) - 1
		}
		switch {
		case s.Type() == elf.STT_FILE:
			symbols.Files = append(symbols.Files, s.Name)
		case s.Section == elffile.SectionUndefined, s.Name == "", s.Name == "_START_", s.Name == "_END_":
		case s.Type() == elf.STT_TLS, s.Type() == elf.STT_GNU_IFUNC, s.Type() == elf.STT_NOTYPE && !s.Local():
			symbols.Unlisted = append(symbols.Unlisted, s)
		case s.Type() == elf.STT_FUNC:
			symbols.Functions = append(symbols.Functions, s)
		case s.Type() == elf.STT_OBJECT && (s.Section != elffile.SectionAbsolute || s.Value != 0):
			symbols.Objects = append(symbols.Objects, s)
		}
	}
	return symbols, nil
}

// hash covers what an entry relies on: the order, names and sizes of the
// symbols. It is part of the stored format; see docs/formats.md.
func (s *Symbols) hash() uint64 {
	w := binio.Writer{Data: make([]byte, 0, 32*(len(s.Objects)+len(s.Functions)))}
	for _, list := range [][]Symbol{s.Objects, s.Functions} {
		w.Uint64(uint64(len(list)))
		for i := range list {
			w.CString(list[i].Name)
			w.Uint64(list[i].Size)
		}
	}
	return hashOf(w.Data)
}
