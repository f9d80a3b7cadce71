package code

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// relocated is what the dynamic linker, or a static program's start-up code, writes into the image.
type relocated struct {
	relocations []relocation // by address
	// packed says that there are relocations that only add the load address, and are not in the list.
	packed bool
	// bindsLazily says that the dynamic linker fills each slot of the PLT at its first call.
	bindsLazily bool
	// unmodelled are the addresses that relocations of other kinds name, such as those for FDPIC's descriptors.
	unmodelled []uint64
	// links are functions that have no address in the file, so each is given one, linkSpacing apart.
	links     []link
	firstLink uint64
	linkIndex map[link]int
}

const linkSpacing = 16

// The externals that stand for the dynamic linker's code.
const (
	lazyResolver = "_dl_runtime_resolve"
	tlsResolver  = "_dl_tlsdesc" // what a TLS descriptor calls
)

// The section types of relocations that are packed.
const (
	sectionRELR        elf.SectionType = 19
	sectionAndroidREL  elf.SectionType = 0x60000001
	sectionAndroidRELA elf.SectionType = 0x60000002
	sectionAndroidRELR elf.SectionType = 0x6fffff00
)

type relocation struct {
	address, size, value uint64
	known                bool
	forCalls             bool // the slot serves a PLT stub, and the program cannot take it for a pointer
	imported             bool // it is, or points at, a variable of another file
}

// link is a function of another file, or the one that an IFUNC's resolver will choose.
type link struct {
	name     string
	resolver uint64
}

// relocationTypes are the numbers of the kinds of relocation that leave an address.
type relocationTypes struct{ absolute, global, slot, relative, indirect, copy, descriptor uint32 }

func relocationTypesOf(f *elffile.File) relocationTypes {
	switch f.Machine {
	case elf.EM_X86_64:
		return relocationTypes{1, 6, 7, 8, 37, 5, 36}
	case elf.EM_AARCH64:
		return relocationTypes{257, 1025, 1026, 1027, 1032, 1024, 1031}
	case elf.EM_ARM:
		return relocationTypes{2, 21, 22, 23, 160, 20, 13}
	}
	word := uint32(f.WordSize / 4)
	return relocationTypes{word, word, 5, 3, 58, 4, 12}
}

func (m *image) relocate(f *elffile.File) error {
	m.linkIndex = map[link]int{}
	m.firstLink = 1 << 62
	if m.word == 4 {
		m.firstLink = 0xff000000
	}
	for i := range m.sections {
		switch s := &m.sections[i]; s.Type {
		case elf.SHT_REL, elf.SHT_RELA:
			if err := m.readRelocations(f, s); err != nil {
				return err
			}
		case elf.SHT_DYNAMIC:
			m.bindsLazily = !m.bindsNow(s.data)
		case sectionRELR, sectionAndroidRELR:
			m.packed = true
		case sectionAndroidREL, sectionAndroidRELA:
			return f.Errorf("%s has Android's packed relocations, which are not read (link with --pack-dyn-relocs=relr or none)", s.Name)
		}
	}
	slices.SortFunc(m.relocations, func(a, b relocation) int { return cmp.Compare(a.address, b.address) })
	return nil
}

// bindsNow reads the dynamic section for the three ways to say -z now.
func (m *image) bindsNow(dynamic []byte) bool {
	for ; len(dynamic) >= 2*m.word; dynamic = dynamic[2*m.word:] {
		tag, value := elf.DynTag(m.order.Uint(dynamic[:m.word])), m.order.Uint(dynamic[m.word:2*m.word])
		switch {
		case tag == elf.DT_BIND_NOW,
			tag == elf.DT_FLAGS && elf.DynFlag(value)&elf.DF_BIND_NOW != 0,
			tag == elf.DT_FLAGS_1 && elf.DynFlag1(value)&elf.DF_1_NOW != 0:
			return true
		}
	}
	return false
}

func (m *image) readRelocations(f *elffile.File, s *section) (err error) {
	var symbols *elffile.SymbolTable
	if linked := f.Linked(s.Section); linked != nil && (linked.Type == elf.SHT_DYNSYM || linked.Type == elf.SHT_SYMTAB) {
		symbols, err = f.SymbolTable(linked)
		if err != nil {
			return err
		}
	}
	types, size := relocationTypesOf(f), f.RelocationLayout(s.Section).EntrySize
	for entries := s.data; len(entries) >= size; entries = entries[size:] {
		address, info := m.order.Uint(entries[:m.word]), m.order.Uint(entries[m.word:2*m.word])
		kind, index := uint32(info), int(info>>32)
		if m.word == 4 {
			kind, index = uint32(info&0xff), int(info>>8)
		}
		var addend uint64
		if s.Type == elf.SHT_RELA {
			addend = m.order.Uint(entries[2*m.word : size])
		} else if place := m.sectionAt(address); place != nil && place.end()-address >= uint64(m.word) {
			addend = m.order.Uint(place.data[address-place.Address:][:m.word])
		}
		// A slot is the symbol alone. What stands in the addend's place leads back into the PLT.
		if kind == types.slot || (kind == types.global && f.Machine == elf.EM_X86_64) {
			addend = 0
		}
		var symbol elffile.Symbol
		if index != 0 && symbols != nil {
			if index >= symbols.Len() {
				return f.Errorf("%s: a relocation names symbol %d of %d", s.Name, index, symbols.Len())
			}
			symbol, err = symbols.At(index)
			if err != nil {
				return err
			}
		}
		r := relocation{address: address, size: uint64(m.word), forCalls: kind == types.slot}
		switch kind {
		case 0:
			continue
		case types.relative:
			r.value, r.known = addend, true
		case types.indirect:
			r.value, r.known = m.addressOf(link{resolver: addend &^ m.codeBit}), true
		case types.absolute, types.global, types.slot:
			r.value, r.known = m.valueOf(&symbol, addend)
			r.imported = !r.known
		case types.copy:
			r.size, r.imported = max(symbol.Size, r.size), true
		case types.descriptor:
			r.value, r.known, r.forCalls = m.addressOf(link{name: tlsResolver}), true, true
			if f.Machine == elf.EM_ARM { // where the argument comes first
				r.address += uint64(m.word)
			}
		default:
			if symbol.Type() != elf.STT_TLS && symbol.InSection() {
				m.unmodelled = append(m.unmodelled, symbol.Value, symbol.Value+addend)
			}
		}
		m.relocations = append(m.relocations, r)
	}
	return nil
}

func (m *image) valueOf(s *elffile.Symbol, addend uint64) (uint64, bool) {
	switch {
	case s.Section == elffile.SectionUndefined && s.Name != "":
		if isCode := s.Type() == elf.STT_FUNC || s.Type() == elf.STT_NOTYPE; !isCode || addend != 0 {
			return 0, false
		}
		return m.addressOf(link{name: s.Name}), true
	case s.Type() == elf.STT_GNU_IFUNC:
		return m.addressOf(link{resolver: s.Value &^ m.codeBit}), true
	}
	return s.Value + addend, true
}

func (m *image) addressOf(l link) uint64 {
	i, known := m.linkIndex[l]
	if !known {
		i = len(m.links)
		m.linkIndex[l], m.links = i, append(m.links, l)
	}
	return m.firstLink + uint64(i)*linkSpacing | m.codeBit
}

func (r *relocated) linkAt(address uint64) *link {
	if i := (address - r.firstLink) / linkSpacing; i < uint64(len(r.links)) && (address-r.firstLink)%linkSpacing <= 1 {
		return &r.links[i]
	}
	return nil
}

// relocationAt returns a relocation that changes any of a run of bytes.
func (r *relocated) relocationAt(address uint64, size int) *relocation {
	list := r.relocations
	if len(list) == 0 || address+uint64(size) <= list[0].address {
		return nil
	}
	last := &list[sort.Search(len(list), func(i int) bool { return list[i].address >= address+uint64(size) })-1]
	if last.address+last.size > address {
		return last
	}
	return nil
}
