package elffile

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/binio"
)

// The reserved section indexes are moved out of the way of real ones, which go
// past 0xff00 in a file with many sections.
const (
	SectionUndefined = 0
	SectionAbsolute  = reservedSection | uint32(elf.SHN_ABS)
	SectionCommon    = reservedSection | uint32(elf.SHN_COMMON)

	reservedSection uint32 = 0xffff0000
)

// Symbol is an entry of a symbol table.
type Symbol struct {
	Name        string
	Value, Size uint64
	Index       uint32 // in its table
	Section     uint32
	Info, Other uint8
}

// Type returns what the symbol stands for.
func (s *Symbol) Type() elf.SymType { return elf.ST_TYPE(s.Info) }

// Bind returns the symbol's binding.
func (s *Symbol) Bind() elf.SymBind { return elf.ST_BIND(s.Info) }

// IsExported reports whether the symbol is a definition that other modules can bind to.
func (s *Symbol) IsExported() bool {
	visibility := elf.ST_VISIBILITY(s.Other)
	return s.Section != SectionUndefined && s.Bind() != elf.STB_LOCAL && (visibility == elf.STV_DEFAULT || visibility == elf.STV_PROTECTED)
}

// InSection reports whether Section is the index of a real section.
func (s *Symbol) InSection() bool {
	return s.Section != SectionUndefined && s.Section < reservedSection
}

// SymbolTable decodes the entries of one symbol table on demand.
type SymbolTable struct {
	Section *Section
	Strings []byte

	file     *File
	entries  []byte
	extended []byte // the SHT_SYMTAB_SHNDX section, if any
}

// SymbolTable opens a SHT_SYMTAB or SHT_DYNSYM section.
func (f *File) SymbolTable(s *Section) (*SymbolTable, error) {
	if s.Type != elf.SHT_SYMTAB && s.Type != elf.SHT_DYNSYM {
		return nil, f.Errorf("section %d is used as a symbol table but is not one", s.Index)
	}
	names := f.Linked(s)
	if names == nil || names.Type != elf.SHT_STRTAB || s.Size%uint64(f.SymbolSize()) != 0 {
		return nil, f.Errorf("%s: damaged symbol table header", s.Name)
	}
	t := &SymbolTable{Section: s, Strings: f.Raw(names), file: f, entries: f.Raw(s)}
	if len(f.Sections) < int(elf.SHN_LORESERVE) && f.SectionOfType(elf.SHT_SYMTAB_SHNDX) == nil {
		return t, nil
	}
	for i := range f.Sections {
		if x := &f.Sections[i]; x.Type == elf.SHT_SYMTAB_SHNDX && int(x.Link) == s.Index {
			t.extended = f.Raw(x)
		}
	}
	return t, nil
}

// Len returns the number of entries, the null one included.
func (t *SymbolTable) Len() int { return len(t.entries) / t.file.SymbolSize() }

// Count returns how many entries have a type.
func (t *SymbolTable) Count(kind elf.SymType) (count int) {
	info := 12
	if t.file.WordSize == 8 {
		info = 4
	}
	for size := t.file.SymbolSize(); info < len(t.entries); info += size {
		if elf.ST_TYPE(t.entries[info]) == kind {
			count++
		}
	}
	return count
}

// nameless decodes entry i but for its name, and returns the name's offset.
func (t *SymbolTable) nameless(i int) (s Symbol, name uint32, err error) {
	f := t.file
	b := t.entries[i*f.SymbolSize():]
	if f.WordSize == 8 {
		s.Info, s.Other, s.Section = b[4], b[5], uint32(f.Order.Uint16(b[6:]))
		s.Value, s.Size = f.Order.Uint64(b[8:]), f.Order.Uint64(b[16:])
	} else {
		s.Value, s.Size = uint64(f.Order.Uint32(b[4:])), uint64(f.Order.Uint32(b[8:]))
		s.Info, s.Other, s.Section = b[12], b[13], uint32(f.Order.Uint16(b[14:]))
	}
	s.Index = uint32(i)
	switch {
	case s.Section == uint32(elf.SHN_XINDEX) && 4*i+4 <= len(t.extended):
		s.Section = f.Order.Uint32(t.extended[4*i:])
	case s.Section == uint32(elf.SHN_XINDEX):
		return s, 0, f.Errorf("%s: symbol %d has no extended section index", t.Section.Name, i)
	case s.Section >= uint32(elf.SHN_LORESERVE):
		s.Section |= reservedSection
	}
	if s.InSection() && int(s.Section) >= len(f.Sections) {
		if f.Type == elf.ET_REL {
			return s, 0, f.Errorf("%s: symbol %d is in section %d, which does not exist", t.Section.Name, i, s.Section)
		}
		// Tools that remove sections cannot renumber .dynsym, and the loader does not care.
		s.Section = SectionAbsolute
	}
	return s, f.Order.Uint32(b), nil
}

// At decodes entry i.
func (t *SymbolTable) At(i int) (Symbol, error) {
	s, name, err := t.nameless(i)
	if err != nil || name == 0 {
		return s, err
	}
	var ok bool
	s.Name, ok = binio.StringAt(t.Strings, uint64(name))
	if !ok {
		return s, t.file.Errorf("%s: the name of symbol %d is outside the string table", t.Section.Name, i)
	}
	return s, nil
}

// Address returns where a symbol lies, in the terms that the file's relocated
// debug sections use. It reports false for a symbol with no place yet.
func (f *File) Address(s *Symbol) (uint64, bool) {
	address := s.Value
	if s.Type() == elf.STT_FUNC {
		address = f.CodeAddress(address)
	}
	switch {
	case s.Section == SectionAbsolute:
		return address, true
	case !s.InSection():
		return 0, false
	case f.Type == elf.ET_REL:
		return address + f.Base(int(s.Section)), true
	}
	return address, true
}

// CodeAddress clears the bit that marks Thumb and microMIPS code.
func (f *File) CodeAddress(address uint64) uint64 {
	if f.Machine == elf.EM_ARM || f.Machine == elf.EM_MIPS {
		return address &^ 1
	}
	return address
}
