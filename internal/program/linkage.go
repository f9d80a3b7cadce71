package program

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// Linkage is what the dynamic linker, or a static program's start-up code, writes into the Image.
type Linkage struct {
	Relocations []Relocation // by address
	// HasRELR says that there are further relocations, which only add the load address.
	HasRELR bool
	// UnreadRelocations, if not "", names a section of Android's packed relocations, which are left out.
	UnreadRelocations string
	// BindsLazily says that the dynamic linker fills each slot of the PLT at its first call.
	BindsLazily bool
	// Unmodelled are the addresses that relocations of other kinds name, such as those for FDPIC's descriptors.
	Unmodelled []uint64

	// Only Link fills these. Exported are the addresses that code outside all its files can come by.
	Exported []uint64
	// AddressedByStub are the slots of the functions to which a pointer leads by way of the PLT.
	AddressedByStub []Relocation
	// Veneers has the target of each address that an object branches to in place of one that is out of reach.
	Veneers map[uint64]uint64
	// Unapplied are sorted by address.
	Unapplied []Unapplied
	// HasUndefined says that an object uses a name which no file defines.
	HasUndefined bool
	// ObjectsGOT is the address of the GOT that was made for the objects, or 0.
	ObjectsGOT uint64
	// patched are the fields of objects that were given an address, other than in branches, and weak the replaceable addresses among those.
	patched Ranges
	weak    []uint64

	// Externals are the functions that have no address in the file. Each is given one that nothing else has.
	Externals     []External
	firstExternal uint64
	externalIndex map[External]int
	codeBit       uint64
}

// Relocation is a run of bytes that the loader writes.
type Relocation struct {
	Address, Size uint64
	Value         uint64 // if IsKnown
	IsKnown       bool
	// IsForCalls says that the slot serves a PLT stub, and the program cannot take it for a pointer.
	IsForCalls bool
	// IsImported says that it is, or points at, a variable of another file. With IsCopy it is one.
	IsImported, IsCopy bool
	Symbol             string // the name that the loader looks up, or ""
}

// External is a function of another file, or, with no Name, the one that an IFUNC's Resolver will choose.
type External struct {
	Name     string
	Resolver uint64
}

// The names of the Externals that stand for the dynamic linker's code.
const (
	LazyResolver = "_dl_runtime_resolve"
	TLSResolver  = "_dl_tlsdesc" // what a TLS descriptor calls
)

// ExternalSpacing is how far apart the addresses of Externals are.
const ExternalSpacing = 16

// The section types of relocations that are packed.
const (
	sectionRELR        elf.SectionType = 19
	sectionAndroidREL  elf.SectionType = 0x60000001
	sectionAndroidRELA elf.SectionType = 0x60000002
	sectionAndroidRELR elf.SectionType = 0x6fffff00
)

// IsRELR reports whether the section holds the relocations that Linkage.HasRELR speaks of.
func (s *Section) IsRELR() bool { return s.Type == sectionRELR || s.Type == sectionAndroidRELR }

// firstExternal32 is the address of the first External in a 32-bit file.
const firstExternal32 = 0xff00_0000

// prepare makes the Linkage ready for Externals.
func (m *Image) prepare() {
	m.externalIndex, m.codeBit, m.firstExternal = map[External]int{}, m.processor.CodeBit(), 1<<62
	if m.processor.WordSize == 4 {
		m.firstExternal = firstExternal32
	}
}

func (l *Linkage) sortRelocations() {
	slices.SortFunc(l.Relocations, func(a, b Relocation) int { return cmp.Compare(a.Address, b.Address) })
}

func (m *Image) relocate(f *elffile.File) error {
	m.prepare()
	for i := range f.Sections {
		s := &f.Sections[i]
		if !s.Loaded() || !s.InFile() {
			continue
		}
		switch s.Type {
		case elf.SHT_REL, elf.SHT_RELA:
			m.Relocations = slices.Grow(m.Relocations, int(s.Size)/f.RelocationLayout(s).EntrySize)
			if err := f.EachRelocation(s, func(r *elffile.Relocation) { m.addRelocation(r, s.Type == elf.SHT_RELA) }); err != nil {
				return err
			}
		case elf.SHT_DYNAMIC:
			m.BindsLazily = !bindsNow(f, f.Raw(s))
		case sectionRELR, sectionAndroidRELR:
			m.HasRELR = true
		case sectionAndroidREL, sectionAndroidRELA:
			m.UnreadRelocations = s.Name
		}
	}
	m.sortRelocations()
	return nil
}

// bindsNow reads the dynamic section for the three ways to say -z now.
func bindsNow(f *elffile.File, dynamic []byte) bool {
	for r := f.Reader(".dynamic", dynamic); r.Len() >= 2*f.WordSize; {
		tag, value := elf.DynTag(r.Uint(f.WordSize)), r.Uint(f.WordSize)
		switch {
		case tag == elf.DT_BIND_NOW,
			tag == elf.DT_FLAGS && elf.DynFlag(value)&elf.DF_BIND_NOW != 0,
			tag == elf.DT_FLAGS_1 && elf.DynFlag1(value)&elf.DF_1_NOW != 0:
			return true
		}
	}
	return false
}

func (m *Image) addRelocation(entry *elffile.Relocation, hasAddend bool) {
	types, word, symbol := &m.processor.Linking.Relocations, uint64(m.processor.WordSize), &entry.Symbol
	addend := entry.Addend
	if place := m.SectionAt(entry.Offset); !hasAddend && place != nil && place.End-entry.Offset >= word {
		addend = m.processor.Order.Uint(place.From(entry.Offset)[:word])
	}
	// A slot is the symbol alone. What stands in the addend's place leads back into the PLT.
	if entry.Type == types.Slot || (entry.Type == types.Global && types.GlobalIgnoresAddend) {
		addend = 0
	}
	r := Relocation{Address: entry.Offset, Size: word, Symbol: symbol.Name, IsForCalls: entry.Type == types.Slot}
	switch entry.Type {
	case 0:
		return
	case types.Relative:
		r.Value, r.IsKnown = addend, true
	case types.Indirect:
		r.Value, r.IsKnown = m.AddExternal(External{Resolver: addend &^ m.codeBit}), true
	case types.Absolute, types.Global, types.Slot:
		r.Value, r.IsKnown = m.valueOf(symbol, addend)
		r.IsImported = !r.IsKnown
	case types.Copy:
		r.Size, r.IsImported, r.IsCopy = max(symbol.Size, word), true, true
	case types.TLSDescriptor:
		r.Address += types.ResolverWord * word
		r.Value, r.IsKnown, r.IsForCalls = m.AddExternal(External{Name: TLSResolver}), true, true
	default:
		if symbol.Type() != elf.STT_TLS && symbol.InSection() {
			m.Unmodelled = append(m.Unmodelled, symbol.Value, symbol.Value+addend)
		}
	}
	m.Relocations = append(m.Relocations, r)
}

// valueOf fails for a variable of another file.
func (l *Linkage) valueOf(s *elffile.Symbol, addend uint64) (uint64, bool) {
	switch {
	case s.Section == elffile.SectionUndefined && s.Name != "":
		mayBeCode := s.Type() == elf.STT_FUNC || s.Type() == elf.STT_NOTYPE
		if !mayBeCode || addend != 0 {
			return 0, false
		}
		return l.AddExternal(External{Name: s.Name}), true
	case s.Type() == elf.STT_GNU_IFUNC:
		return l.AddExternal(External{Resolver: s.Value &^ l.codeBit}), true
	}
	return s.Value + addend, true
}

// AddExternal returns the pointer to an External, which it adds if it is new. Nothing else may use the Linkage meanwhile.
func (l *Linkage) AddExternal(e External) uint64 {
	i, isKnown := l.externalIndex[e]
	if !isKnown {
		i = len(l.Externals)
		l.externalIndex[e], l.Externals = i, append(l.Externals, e)
	}
	return (l.firstExternal + uint64(i)*ExternalSpacing) | l.codeBit
}

// HasExternal reports whether a function of another file is used.
func (l *Linkage) HasExternal(name string) bool {
	_, isKnown := l.externalIndex[External{Name: name}]
	return isKnown
}

// ExternalAt returns the External that an address or a pointer stands for, or nil.
func (l *Linkage) ExternalAt(address uint64) *External {
	offset := address - l.firstExternal
	if offset/ExternalSpacing < uint64(len(l.Externals)) && offset%ExternalSpacing <= 1 {
		return &l.Externals[offset/ExternalSpacing]
	}
	return nil
}

// RelocationAt returns a relocation that changes any of a run of bytes, or nil.
func (l *Linkage) RelocationAt(address uint64, size int) *Relocation {
	list, end := l.Relocations, address+uint64(size)
	if len(list) == 0 || end <= list[0].Address {
		return nil
	}
	last := &list[sort.Search(len(list), func(i int) bool { return list[i].Address >= end })-1]
	if last.Address+last.Size > address {
		return last
	}
	return nil
}
