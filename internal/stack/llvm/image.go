package llvm

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// image is a file, with what it takes to turn the addresses in the records into code.
type image struct {
	*elffile.File
	code        []*elffile.Section           // sorted by address
	patches     map[int][]*elffile.Section   // the relocation sections of each section, by its index
	descriptors map[uint64]uint64            // PowerPC ELFv1: the code of each entry of .opd
	tables      map[int]*elffile.SymbolTable // those opened so far, by section index
}

func newImage(f *elffile.File) (*image, error) {
	m := &image{File: f, patches: map[int][]*elffile.Section{}, tables: map[int]*elffile.SymbolTable{}}
	for i := range f.Sections {
		switch s := &f.Sections[i]; {
		case s.Loaded() && s.Flags&elf.SHF_EXECINSTR != 0 && s.Size > 0:
			m.code = append(m.code, s)
		case s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA:
			m.patches[int(s.Info)] = append(m.patches[int(s.Info)], s)
		}
	}
	slices.SortStableFunc(m.code, func(a, b *elffile.Section) int { return cmp.Compare(f.Base(a.Index), f.Base(b.Index)) })
	return m, m.readDescriptors()
}

// codeAt returns the section of code that holds an address, or nil.
func (m *image) codeAt(address uint64) *elffile.Section {
	i := sort.Search(len(m.code), func(i int) bool { return m.Base(m.code[i].Index) > address })
	if i == 0 || address-m.Base(m.code[i-1].Index) >= m.code[i-1].Size {
		return nil
	}
	return m.code[i-1]
}

// bytesAt returns up to size bytes of code.
func (m *image) bytesAt(address, size uint64) []byte {
	s := m.codeAt(address)
	if s == nil || !s.InFile() {
		return nil
	}
	rest := m.Raw(s)[address-m.Base(s.Index):]
	return rest[:min(size, uint64(len(rest)))]
}

// entryOf returns the first instruction of the function that a pointer stands for.
func (m *image) entryOf(pointer uint64) uint64 {
	if entry, ok := m.descriptors[pointer]; ok {
		return entry
	}
	return m.CodeAddress(pointer)
}

// returnAddressSize is what a call pushes, which LLVM's sizes leave out.
func (m *image) returnAddressSize() int64 {
	switch m.Machine {
	case elf.EM_X86_64:
		return 8
	case elf.EM_386, elf.EM_68K:
		return 4
	case elf.EM_MSP430:
		return 2
	case elf.EM_AVR:
		const family, avr6, xmega6, xmega7 = 0x7f, 6, 106, 107 // those three have over 128 KiB of code
		if slices.Contains([]uint32{avr6, xmega6, xmega7}, m.Flags&family) {
			return 3
		}
		return 2
	}
	return 0
}

// pointerSize is that of an address in the records, which is less than the file's on 16-bit processors.
func (m *image) pointerSize() int {
	if m.Machine == elf.EM_AVR || m.Machine == elf.EM_MSP430 {
		return 2
	}
	return m.WordSize
}

func (m *image) readDescriptors() error {
	opd := m.Section(".opd")
	if m.Machine != elf.EM_PPC64 || opd == nil {
		return nil
	}
	m.descriptors = map[uint64]uint64{}
	base := m.Base(opd.Index)
	if m.Type == elf.ET_REL {
		return m.eachRelocation(m.patches[opd.Index], func(r relocation) {
			if address, ok := m.Address(&r.symbol); ok {
				m.descriptors[base+r.offset] = address + r.addend
			}
		})
	}
	for r := m.Reader(opd.Name, m.Raw(opd)); r.Len() >= 8; {
		place := base + uint64(r.Pos)
		m.descriptors[place] = r.Uint64()
	}
	return nil
}

type relocation struct {
	offset, addend uint64
	kind           uint32
	symbol         elffile.Symbol
}

func (m *image) eachRelocation(sections []*elffile.Section, visit func(relocation)) error {
	for _, s := range sections {
		layout := m.RelocationLayout(s)
		for entries := m.Raw(s); len(entries) >= layout.EntrySize; entries = entries[layout.EntrySize:] {
			word := func(i int) uint64 { return m.Order.Uint(entries[i*m.WordSize:][:m.WordSize]) }
			r := relocation{offset: word(0), kind: uint32(word(1))}
			if s.Type == elf.SHT_RELA {
				r.addend = word(2)
			}
			if index := m.Order.Uint(layout.Symbol(entries)); index != 0 {
				var err error
				r.symbol, err = m.symbolOf(s, index)
				if err != nil {
					return err
				}
			}
			visit(r)
		}
	}
	return nil
}

func (m *image) symbolOf(relocations *elffile.Section, index uint64) (_ elffile.Symbol, err error) {
	table := m.tables[int(relocations.Link)]
	if section := m.Linked(relocations); table == nil && section != nil {
		table, err = m.SymbolTable(section)
		if err != nil {
			return elffile.Symbol{}, err
		}
		m.tables[section.Index] = table
	}
	if table == nil || index >= uint64(table.Len()) {
		return elffile.Symbol{}, m.Errorf("%s: symbol %d does not exist", relocations.Name, index)
	}
	return table.At(int(index))
}

// symbolsNamedIn returns the symbol of each relocated field, in an object or after --emit-relocs.
func (m *image) symbolsNamedIn(s *elffile.Section) (map[uint64]elffile.Symbol, error) {
	symbols := map[uint64]elffile.Symbol{}
	return symbols, m.eachRelocation(m.patches[s.Index], func(r relocation) { symbols[r.offset] = r.symbol })
}
