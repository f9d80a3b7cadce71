// Package ctfelf is how CTF sits in an ELF file: its section, the symbols that
// its entries stand for, and a seal that shows whether they still do.
//
// Entries are positional, so removing one symbol gives every later one the
// wrong type. The seal, a section of its own, holds a hash of the CTF and one
// of the symbols that it was written for.
package ctfelf

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// The names of the sections.
const (
	SectionName = ".SUNW_ctf"
	SealName    = ".innards.symhash"
)

// SolarisSectionType is SHT_SUNW_CTF. Only Solaris 11.4 knows it, so it is not the default.
const SolarisSectionType elf.SectionType = 0x6fffffeb

// The faults that callers tell apart.
var (
	ErrNoCTF     = errors.New("no CTF")
	ErrNoSymbols = errors.New("symbols have no types")
)

// Section is a file's CTF, not yet decoded.
type Section struct {
	Data []byte

	file   *elffile.File
	header *elffile.Section
}

// Find returns the CTF section, whatever its type, or ErrNoCTF.
func Find(f *elffile.File) (*Section, error) {
	header := f.Section(SectionName)
	if header == nil {
		return nil, f.Errorf("%w (add it with `innards ctf convert`)", ErrNoCTF)
	}
	data, err := f.Contents(header)
	return &Section{Data: data, file: f, header: header}, err
}

func (s *Section) table() (table *elffile.Section, linked bool) {
	if t := s.file.Linked(s.header); t != nil && (t.Type == elf.SHT_SYMTAB || t.Type == elf.SHT_DYNSYM) {
		return t, true
	}
	// GNU objcopy and strip clear the link.
	table = DefaultTable(s.file)
	if dynamic := s.file.SectionOfType(elf.SHT_DYNSYM); dynamic != nil && dynamic != table {
		if symbols, err := ReadSymbols(s.file, dynamic); err == nil && s.IsSealedFor(symbols) {
			return dynamic, true
		}
	}
	return table, false
}

// IsSealedFor reports whether the CTF is known to have been written for these symbols.
func (s *Section) IsSealedFor(symbols *Symbols) bool {
	sealed, isSealed := s.sealed(symbolsMagic)
	return isSealed && sealed == symbols.hash()
}

// Table returns the symbol table that the entries follow, or nil.
func (s *Section) Table() *elffile.Section {
	table, _ := s.table()
	return table
}

// SymbolNames returns the string table that external name references point into.
func (s *Section) SymbolNames() []byte {
	if table := s.Table(); table != nil {
		if names := s.file.Linked(table); names != nil {
			return s.file.Raw(names)
		}
	}
	return nil
}

// Symbols returns the symbols that the entries stand for, given how many
// entries there are up to the last known one. If they cannot be trusted, it
// fails with ErrNoSymbols and says why.
func (s *Section) Symbols(objects, functions int) (*Symbols, error) {
	table, linked := s.table()
	symbols, err := ReadSymbols(s.file, table)
	if err != nil {
		return nil, err
	}
	sealed, isSealed := s.sealed(symbolsMagic)
	var reason string
	switch {
	case isSealed && sealed == symbols.hash(), objects+functions == 0:
		return symbols, nil
	case table == nil, table.Type == elf.SHT_DYNSYM && !linked:
		reason = "the symbol table that the CTF was written for has been stripped"
	case isSealed:
		reason = "the symbol table has changed since the CTF was written, as by strip -x or a link (convert or merge again)"
	case objects > len(symbols.Objects) || functions > len(symbols.Functions):
		reason = "the CTF has more entries than there are symbols, so some were stripped (convert or merge again)"
	default:
		return symbols, nil
	}
	return nil, s.file.Errorf("%w: %s", ErrNoSymbols, reason)
}

// Errorf returns an error that names the file and the section.
func (s *Section) Errorf(format string, args ...any) error {
	return s.file.Errorf("%s: %w", s.header.Name, fmt.Errorf(format, args...))
}
