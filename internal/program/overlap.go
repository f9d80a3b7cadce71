package program

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// The sections of a file may share addresses. Those of an Image never do:
//
//	.ext_ram.dummy  0000000000000000   has no bytes and no variables, and only keeps room
//	.rodata             rrrr
//	.bank0                    aaaa     these take turns in memory
//	.bank1                    bb
//	Sections            rrrr  ????     the second is an overlay, and has the banks as its Layers
//	Blank           0000    00    00
//
// A section that variables with no bytes lie over is an overlay too, with one layer.

// IsOverlay reports whether different things take turns at the section's addresses, so that its bytes say nothing.
func (s *Section) IsOverlay() bool { return s.Layers != nil }

// Contents returns the Sections with the layers of each overlay in its place. It is for finding all that memory may hold.
func (m *Image) Contents() (all []*Section) {
	for i := range m.Sections {
		s := &m.Sections[i]
		if !s.IsOverlay() {
			all = append(all, s)
		}
		for k := range s.Layers {
			all = append(all, &s.Layers[k])
		}
	}
	return all
}

// Blank returns the memory that the file has no bytes for, by address. Each part has only a Range and a Name.
func (m *Image) Blank() (parts []Section) {
	filled := m.filled()
	for run := range overlapping(m.blank) {
		whole := spanOf(run)
		for _, r := range append(slices.Clone(filled.Overlapping(whole.Start, whole.End)), Range{whole.End, whole.End}) {
			if whole.Start < r.Start {
				parts = append(parts, Section{Range: Range{whole.Start, r.Start}, Name: whole.Name})
			}
			whole.Start = r.End
		}
	}
	return parts
}

func (m *Image) filled() Ranges {
	all := make([]Range, len(m.Sections))
	for i := range m.Sections {
		all[i] = m.Sections[i].Range
	}
	return Merge(all)
}

// ByStart orders sections by address.
func ByStart(a, b Section) int { return cmp.Compare(a.Start, b.Start) }

// overlapping divides sorted sections into runs, of which no two share an address.
func overlapping(sections []Section) func(yield func([]Section) bool) {
	return func(yield func([]Section) bool) {
		for rest := sections; len(rest) > 0; {
			n, end := 1, rest[0].End
			for ; n < len(rest) && rest[n].Start < end; n++ {
				end = max(end, rest[n].End)
			}
			if !yield(rest[:n:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// spanOf returns a writable section with no bytes, which has the addresses and the names of a run.
func spanOf(run []Section) Section {
	whole := Section{Range: run[0].Range, Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC | elf.SHF_WRITE}
	names := make([]string, len(run))
	for i := range run {
		whole.End, whole.IsCode, names[i] = max(whole.End, run[i].End), whole.IsCode || run[i].IsCode, run[i].Name
	}
	whole.Name = strings.Join(names, " and ")
	return whole
}

// joinOverlays makes one section of those that share addresses. They must be sorted.
func (p *Program) joinOverlays(m *Image) error {
	var joined []Section
	over, room := p.variablesOver(m.filled()), uint64(len(p.File.Data))
	for _, member := range p.Members {
		room += uint64(len(member.File.Data))
	}
	for run := range overlapping(m.Sections) {
		whole := spanOf(run)
		isUnder := len(over.Overlapping(whole.Start, whole.End)) > 0
		if len(run) == 1 && !isUnder {
			joined = append(joined, run[0])
			continue
		}
		size := whole.End - whole.Start
		if size > room {
			return p.File.Errorf("the sections that share addresses with %s are larger than the file", run[0].Name)
		}
		if isUnder {
			whole.Name += " and variables with no bytes"
		}
		whole.Layers, whole.Data, room = run, make([]byte, size), room-size
		for i := range run {
			copy(whole.From(run[i].Start), run[i].Data)
		}
		joined = append(joined, whole)
	}
	m.Sections = joined
	return nil
}

// variablesOver returns the variables of those sections that have no bytes, and lie over some that others have.
func (p *Program) variablesOver(filled Ranges) Ranges {
	var found []Range
	members := p.Members
	if members == nil {
		members = []*Member{{Program: p}}
	}
	for _, m := range members {
		if m.isObject() {
			continue
		}
		over := map[uint32]bool{}
		symbols := m.File.SectionOfType(elf.SHT_SYMTAB)
		for i := range m.File.Sections {
			s := &m.File.Sections[i]
			place := Range{s.Address + m.Bias, s.Address + m.Bias + s.Size}
			if s.InFile() || !takesMemory(s) || len(filled.Overlapping(place.Start, place.End)) == 0 {
				continue
			}
			if symbols != nil {
				over[uint32(i)] = true
			} else if strings.Contains(s.Name, "bss") || strings.Contains(s.Name, "noinit") {
				found = append(found, place)
			}
		}
		if len(over) > 0 {
			found = append(found, m.objectsIn(symbols, over)...)
		}
	}
	return Merge(found)
}

// objectsIn returns the places of the variables of some sections. Whoever needs the symbols reports any damage.
func (m *Member) objectsIn(symbols *elffile.Section, sections map[uint32]bool) (places []Range) {
	table, err := m.File.SymbolTable(symbols)
	if err != nil {
		return nil
	}
	for i := range table.Len() {
		if s, err := table.At(i); err == nil && sections[s.Section] && s.Type() == elf.STT_OBJECT && s.Size > 0 {
			places = append(places, Range{s.Value + m.Bias, s.Value + m.Bias + s.Size})
		}
	}
	return places
}
