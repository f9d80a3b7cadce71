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
	"hash/fnv"

	"github.com/innards-dev/innards/internal/format/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// The names of the sections.
const (
	SectionName = ".SUNW_ctf"
	SealName    = ".innards.symhash"
)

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
	return DefaultTable(s.file), false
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
	sealed, isSealed := s.sealedHash()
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

// A seal is a magic number and two little-endian hashes.
const (
	sealMagic = "SYH1"
	sealSize  = 20
)

// Seal returns the contents of the seal section for this CTF and these symbols.
func Seal(ctf []byte, symbols *Symbols) []byte {
	w := binio.Writer{Data: []byte(sealMagic)}
	w.Uint64(hashOf(ctf))
	w.Uint64(symbols.hash())
	return w.Data
}

// hashOf is FNV-1a. Faster hashes probe the processor at start-up, which costs
// more than hashing an object's CTF does.
func hashOf(data []byte) uint64 {
	h := fnv.New64a()
	_, _ = h.Write(data)
	return h.Sum64()
}

// sealedHash finds the seal of this very CTF. A linker may have joined several,
// and another tool may have replaced the CTF and left them behind.
func (s *Section) sealedHash() (uint64, bool) {
	section := s.file.Section(SealName)
	if section == nil {
		return 0, false
	}
	ctfHash := hashOf(s.Data)
	for seals := s.file.Raw(section); len(seals) >= sealSize; seals = seals[sealSize:] {
		if string(seals[:4]) == sealMagic && binio.Little.Uint64(seals[4:]) == ctfHash {
			return binio.Little.Uint64(seals[12:]), true
		}
	}
	return 0, false
}

// Errorf returns an error that names the file and the section.
func (s *Section) Errorf(format string, args ...any) error {
	return s.file.Errorf("%s: %w", s.header.Name, fmt.Errorf(format, args...))
}
