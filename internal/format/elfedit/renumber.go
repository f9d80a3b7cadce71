package elfedit

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// sectionAddressSignificance is LLVM's list of symbols whose address is taken.
const sectionAddressSignificance elf.SectionType = 0x6fff4c03

// renumber gives out the new section indexes, and mends all that holds an old one.
func (e *editor) renumber() error {
	// .dynsym is loaded and cannot change, so the sections that it names keep
	// their indexes: a removed section before them leaves a null entry.
	pinned := 0
	if e.file.SectionOfType(elf.SHT_DYNSYM) != nil {
		for i := range e.file.Sections {
			if e.file.Sections[i].Loaded() {
				pinned = i
			}
		}
	}
	next := uint32(0)
	for i := range e.sections {
		if s := &e.sections[i]; !s.removed || i < pinned {
			s.newIndex = next
			next++
		}
	}
	if !e.removing {
		return nil
	}
	for i := range e.file.Sections {
		if s := &e.sections[i]; s.Type == elf.SHT_SYMTAB && !s.Loaded() {
			if err := e.rewriteSymbols(i); err != nil {
				return err
			}
		}
	}
	for i := 1; i < len(e.sections); i++ {
		s := &e.sections[i]
		s.Link = e.newIndexOf(s.Link)
		if s.HoldsRelocations() || s.Flags&elf.SHF_INFO_LINK != 0 {
			s.Info = e.newIndexOf(s.Info)
		}
		if s.Type == elf.SHT_GROUP && len(s.data) >= 4 && !s.Loaded() {
			w := binio.Writer{Order: e.file.Order, Data: slices.Clone(s.data[:4])}
			for _, member := range e.groupMembers(s) {
				if !e.isRemoved(member) {
					w.Uint32(e.newIndexOf(member))
				}
			}
			s.setData(w.Data)
		}
	}
	return nil
}

// newIndexOf passes through a value that is not an index, as Solaris has in sh_link.
func (e *editor) newIndexOf(old uint32) uint32 {
	switch {
	case uint64(old) >= uint64(len(e.file.Sections)):
		return old
	case e.sections[old].removed:
		return 0
	}
	return e.sections[old].newIndex
}

// gone is the new index of a symbol that was defined in a removed section.
const gone = ^uint32(0)

// rewriteSymbols drops the symbols of removed sections. If some section counts
// on their positions in a way that is unknown or cannot change, it blanks them instead.
func (e *editor) rewriteSymbols(tableIndex int) error {
	f, symtab := e.file, &e.sections[tableIndex]
	table, err := f.SymbolTable(&f.Sections[tableIndex])
	if err != nil {
		return err
	}
	var users []*section
	compact := true
	for i := 1; i < len(e.sections); i++ {
		if s := &e.sections[i]; int(s.Link) == tableIndex && !s.removed && !s.changed {
			users = append(users, s)
			compact = compact && canRenumber(s)
		}
	}
	entries, extended := make([]byte, 0, len(symtab.data)), binio.Writer{Order: f.Order}
	newIndex, locals := make([]uint32, table.Len()), uint32(0)
	for i := range newIndex {
		s, err := table.At(i)
		if err != nil {
			return err
		}
		newIndex[i] = uint32(len(entries) / f.SymbolSize())
		entries = append(entries, symtab.data[i*f.SymbolSize():][:f.SymbolSize()]...)
		entry := entries[len(entries)-f.SymbolSize():]
		if s.InSection() && e.isRemoved(s.Section) {
			newIndex[i] = gone
			if compact {
				entries = entries[:len(entries)-f.SymbolSize()]
				continue
			}
			s.Section = e.blank(entry, &s)
		}
		extended.Uint32(e.setSection(entry, &s))
		if uint32(i) < symtab.Info { // sh_info is the index of the first symbol that is not local
			locals++
		}
	}
	symtab.setData(entries)
	symtab.Info = locals
	for _, user := range users {
		if user.Type == elf.SHT_SYMTAB_SHNDX {
			user.setData(extended.Data)
		} else if err := e.renumberSymbolsIn(user, newIndex, compact); err != nil {
			return err
		}
	}
	return nil
}

func canRenumber(s *section) bool {
	switch s.Type {
	case elf.SHT_REL, elf.SHT_RELA, elf.SHT_GROUP, elf.SHT_SYMTAB_SHNDX, sectionAddressSignificance:
		return !s.Loaded() && s.Flags&elf.SHF_COMPRESSED == 0
	}
	return s.Type == elf.SHT_PROGBITS || s.Name == ".SUNW_ctf" // CTF names the table, but no symbol in it
}

// symbolFields returns the offsets of st_info and st_shndx.
func (e *editor) symbolFields() (info, section int) {
	if e.file.WordSize == 8 {
		return 4, 6
	}
	return 12, 14
}

// blank leaves an absolute symbol with no type or value, and no name if it is local.
func (e *editor) blank(entry []byte, s *elffile.Symbol) uint32 {
	if s.Bind() == elf.STB_LOCAL {
		clear(entry)
	} else {
		clear(entry[4:]) // all but st_name
	}
	info, _ := e.symbolFields()
	entry[info] = elf.ST_INFO(s.Bind(), elf.STT_NOTYPE)
	return elffile.SectionAbsolute
}

// setSection writes a symbol's new section, and returns its entry in SHT_SYMTAB_SHNDX.
func (e *editor) setSection(entry []byte, s *elffile.Symbol) (extended uint32) {
	index := s.Section
	if s.InSection() {
		index = e.newIndexOf(s.Section)
		if index >= uint32(elf.SHN_LORESERVE) {
			index, extended = uint32(elf.SHN_XINDEX), index
		}
	}
	_, at := e.symbolFields()
	e.file.Order.Put(entry[at:at+2], uint64(index))
	return extended
}

// renumberSymbolsIn checks that a section needs no symbol that is gone, and
// gives it the new indexes if they have moved.
func (e *editor) renumberSymbolsIn(s *section, newIndex []uint32, moved bool) (err error) {
	if !canRenumber(s) {
		return nil
	}
	renumbered := func(old uint64) uint64 {
		if old >= uint64(len(newIndex)) {
			err = e.file.Errorf("%s: symbol %d does not exist", s.Name, old)
			return 0
		}
		if newIndex[old] == gone {
			err = e.file.Errorf("%s refers to a section that would be removed", s.Name)
		}
		return uint64(newIndex[old])
	}
	data := s.data
	switch s.Type {
	case elf.SHT_GROUP:
		s.Info = uint32(renumbered(uint64(s.Info)))
		return err
	case elf.SHT_REL, elf.SHT_RELA:
		layout := e.file.RelocationLayout(&s.Section)
		data = slices.Clone(data)
		for rest := data; len(rest) >= layout.EntrySize; rest = rest[layout.EntrySize:] {
			field := layout.Symbol(rest)
			e.file.Order.Put(field, renumbered(e.file.Order.Uint(field)))
		}
	case sectionAddressSignificance:
		var w binio.Writer
		for r := e.file.Reader(s.Name, data); r.Len() > 0; {
			if old := r.ULEB(); old < uint64(len(newIndex)) && newIndex[old] != gone {
				w.ULEB(uint64(newIndex[old]))
			}
		}
		data = w.Data
	default:
		return nil
	}
	if moved {
		s.setData(data)
	}
	return err
}
