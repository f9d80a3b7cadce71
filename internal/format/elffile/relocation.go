package elffile

import "debug/elf"

// Relocation is an entry of a SHT_REL or SHT_RELA section.
type Relocation struct {
	Offset uint64
	Type   uint32
	Addend uint64 // 0 in SHT_REL, where it stands at the Offset
	Symbol Symbol // the zero Symbol if it names none
}

// EachRelocation visits the entries of a SHT_REL or SHT_RELA section. The visitor must not keep its argument.
func (f *File) EachRelocation(s *Section, visit func(*Relocation)) (err error) {
	var symbols *SymbolTable
	if linked := f.Linked(s); linked != nil && (linked.Type == elf.SHT_DYNSYM || linked.Type == elf.SHT_SYMTAB) {
		symbols, err = f.SymbolTable(linked)
		if err != nil {
			return err
		}
	}
	layout := f.RelocationLayout(s)
	var r Relocation
	for entries := f.Raw(s); len(entries) >= layout.EntrySize; entries = entries[layout.EntrySize:] {
		r = Relocation{Offset: f.Order.Uint(entries[:f.WordSize]), Type: uint32(f.Order.Uint(entries[layout.typeAt:layout.typeTo]))}
		if s.Type == elf.SHT_RELA {
			r.Addend = f.Order.Uint(entries[2*f.WordSize:][:f.WordSize])
		}
		// A stripped static program keeps its relocations, and has no symbols for them.
		if index := f.Order.Uint(layout.Symbol(entries)); index != 0 && symbols != nil {
			if index >= uint64(symbols.Len()) {
				return f.Errorf("%s: a relocation names symbol %d of %d", s.Name, index, symbols.Len())
			}
			r.Symbol, err = symbols.At(int(index))
			if err != nil {
				return err
			}
		}
		visit(&r)
	}
	return nil
}

// EachRelocationOf visits the relocations of a section, in an object or after --emit-relocs. It looks through all sections for them.
func (f *File) EachRelocationOf(target *Section, visit func(*Relocation)) error {
	for i := range f.Sections {
		s := &f.Sections[i]
		if (s.Type != elf.SHT_REL && s.Type != elf.SHT_RELA) || int(s.Info) != target.Index {
			continue
		}
		if err := f.EachRelocation(s, visit); err != nil {
			return err
		}
	}
	return nil
}
