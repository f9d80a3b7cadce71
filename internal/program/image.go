package program

import (
	"debug/elf"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Image is the program's memory as it starts, once it is loaded at the address of its link and relocated.
type Image struct {
	// Sections are those that are loaded and have bytes in the file, by address. No two overlap.
	Sections []Section
	// Extent is around all of those, and Allocated also has the sections with no bytes.
	Extent    Range
	Allocated Ranges
	// IsMovable says that it may be loaded anywhere, so that an address is never a plain number in it.
	IsMovable bool
	// IsHosted says that an operating system loads it, so that nothing is near address 0, and its variables start as the file says.
	IsHosted bool
	Linkage

	processor *arch.Processor
	stubs     func() map[uint64]uint64
	gotAt     func(address uint64) uint64
	emptyPLT  Ranges    // see isEmptyPLT
	blank     []Section // the sections with no bytes, by address
}

// Section is a part of the Image.
type Section struct {
	Range
	Name   string
	Type   elf.SectionType
	Data   []byte
	IsCode bool
	Flags  elf.SectionFlag
	// IsOpaque says that it is of a kernel that is a further file, and is not to be searched for pointers.
	IsOpaque   bool
	Mutability Mutability
	// Layers are the sections of the file that an overlay stands for.
	Layers []Section
}

// Mutability is when a section can change.
type Mutability uint8

// The kinds.
const (
	Writable Mutability = iota
	RELRO               // only until the program has started
	ReadOnly
)

// IsPLT reports whether the section holds the stubs through which other files are called.
func (s *Section) IsPLT() bool {
	return s.IsCode && (s.Name == ".iplt" || s.Name == ".plt" || strings.HasPrefix(s.Name, ".plt."))
}

// IsGOT reports whether the section holds the addresses that the loader fills in.
func (s *Section) IsGOT() bool {
	return strings.HasPrefix(s.Name, ".got") || strings.HasPrefix(s.Name, ".igot") || s.isTableOfPLT()
}

// IsFunctionArray reports whether the section is one table of constructors or destructors, which needs no symbol.
func (s *Section) IsFunctionArray() bool {
	return s.Type == elf.SHT_INIT_ARRAY || s.Type == elf.SHT_FINI_ARRAY || s.Type == elf.SHT_PREINIT_ARRAY
}

// From returns the section's bytes from an address in it.
func (s *Section) From(address uint64) []byte { return s.Data[address-s.Start:] }

func (p *Program) readImage() (*Image, error) {
	f := p.File
	m := &Image{processor: p.Processor, IsMovable: f.Type == elf.ET_DYN}
	m.IsHosted = isHosted(f)
	m.stubs = sync.OnceValue(m.findStubs)
	m.gotAt = p.GOTAt
	var allocated []Range
	for i := range f.Sections {
		s := &f.Sections[i]
		if !takesMemory(s) {
			continue
		}
		place := Range{f.Base(i), f.Base(i) + s.Size}
		allocated = append(allocated, place)
		if isEmptyPLT(s) {
			m.emptyPLT = Merge(append(m.emptyPLT, place))
		}
		if !s.InFile() || s.Flags&elf.SHF_COMPRESSED != 0 {
			if place.Start < place.End {
				m.blank = append(m.blank, Section{Range: place, Name: s.Name})
			}
			continue
		}
		if place.End < place.Start {
			return nil, f.Errorf("section %s runs past the end of memory", s.Name)
		}
		m.Sections = append(m.Sections, newSection(f, s, place))
	}
	m.sortSections()
	slices.SortStableFunc(m.blank, ByStart)
	if err := p.joinOverlays(m); err != nil {
		return nil, err
	}
	m.Allocated = Merge(allocated)
	if p.Members != nil { // Link relocates each
		return m, nil
	}
	return m, m.relocate(f)
}

func isHosted(f *elffile.File) bool {
	return f.SectionOfType(elf.SHT_DYNAMIC) != nil || f.Section(".note.ABI-tag") != nil
}

// sortSections also sets the Extent.
func (m *Image) sortSections() {
	slices.SortStableFunc(m.Sections, ByStart)
	for i := range m.Sections {
		m.Extent = Range{m.Sections[0].Start, max(m.Extent.End, m.Sections[i].End)}
	}
}

func newSection(f *elffile.File, from *elffile.Section, place Range) Section {
	s := describeSection(f, from, place)
	s.Data = f.Raw(from)
	return s
}

// describeSection gives all but the Data.
func describeSection(f *elffile.File, from *elffile.Section, place Range) Section {
	s := Section{Range: place, Name: from.Name, Type: from.Type, Flags: from.Flags, IsCode: from.Flags&elf.SHF_EXECINSTR != 0}
	switch {
	case !f.IsWritable(from), s.Name == ".flash.rodata": // ESP-IDF marks that writable, but it is mapped from flash
		s.Mutability = ReadOnly
	case s.IsRELRO():
		s.Mutability = RELRO
	default:
		s.Flags |= elf.SHF_WRITE
	}
	return s
}

// IsRELRO reports whether a section is of a kind that only the loader writes to.
func (s *Section) IsRELRO() bool {
	return s.IsGOT() || s.IsFunctionArray() || strings.HasPrefix(s.Name, ".data.rel.ro") || s.Name == ".bss.rel.ro"
}

// SectionAt returns the section that holds an address, or nil.
func (m *Image) SectionAt(address uint64) *Section {
	if address < m.Extent.Start || address >= m.Extent.End {
		return nil
	}
	i := sort.Search(len(m.Sections), func(i int) bool { return m.Sections[i].Start > address }) - 1
	if s := &m.Sections[i]; address < s.End {
		return s
	}
	return nil
}

// ReadOnlyFrom returns the bytes from an address to the end of its section, if they can never change.
func (m *Image) ReadOnlyFrom(address uint64) []byte {
	if s := m.SectionAt(address); s != nil && s.Mutability == ReadOnly {
		return s.From(address)
	}
	return nil
}

// Initial returns the number at an address in a section when the program starts. It fails if only the loader knows that,
// and in an overlay.
func (m *Image) Initial(s *Section, address uint64, size int) (uint64, bool) {
	if uint64(size) > s.End-address || s.IsOverlay() {
		return 0, false
	}
	r := m.RelocationAt(address, size)
	switch {
	case r == nil:
		return m.processor.Order.Uint(s.From(address)[:size]), true
	case r.IsKnown && r.Address == address && size == m.processor.WordSize:
		return r.Value, true
	}
	return 0, false
}
