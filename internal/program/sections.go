package program

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// CodeSectionAt returns the section of instructions that holds an address, or nil. Unlike
// the Image, it reads no relocations, and knows the sections that a debug file has left empty.
func (p *Program) CodeSectionAt(address uint64) *elffile.Section {
	sections := p.codeSections()
	next := sort.Search(len(sections), func(i int) bool { return p.File.Base(sections[i].Index) > address })
	if next == 0 {
		return nil
	}
	s := sections[next-1]
	if address-p.File.Base(s.Index) >= s.Size {
		return nil
	}
	return s
}

// CodeFrom returns the instructions from an address to the end of their section, or nil if the file lacks them.
func (p *Program) CodeFrom(address uint64) []byte {
	s := p.CodeSectionAt(address)
	if s == nil || !s.InFile() {
		return nil
	}
	return p.File.Raw(s)[address-p.File.Base(s.Index):]
}

// CodeBefore returns the instructions of one section that end at an address, or nil if the file lacks them.
func (p *Program) CodeBefore(address uint64) []byte {
	s := p.CodeSectionAt(address - 1)
	if s == nil || !s.InFile() {
		return nil
	}
	return p.File.Raw(s)[:address-p.File.Base(s.Index)]
}

// IsInSection reports whether an address is in a section of some kind, such as Section.IsPLT. It is shown no Data.
func (p *Program) IsInSection(address uint64, is func(*Section) bool) bool {
	return slices.ContainsFunc(p.File.Sections, func(s elffile.Section) bool {
		start := p.File.Base(s.Index)
		return takesMemory(&s) && address-start < s.Size && is(new(describeSection(p.File, &s, Range{start, start + s.Size})))
	})
}

// findCodeSections returns them in order of address. One with no bytes gives way to any that has some.
func (p *Program) findCodeSections() (sections []*elffile.Section) {
	f := p.File
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Loaded() && s.Flags&elf.SHF_EXECINSTR != 0 && s.Size > 0 {
			sections = append(sections, s)
		}
	}
	var places []Range
	for _, s := range sections {
		if s.InFile() {
			places = append(places, Range{f.Base(s.Index), f.Base(s.Index) + s.Size})
		}
	}
	filled := Merge(places)
	sections = slices.DeleteFunc(sections, func(s *elffile.Section) bool {
		return !s.InFile() && len(filled.Overlapping(f.Base(s.Index), f.Base(s.Index)+s.Size)) > 0
	})
	slices.SortStableFunc(sections, func(a, b *elffile.Section) int { return cmp.Compare(f.Base(a.Index), f.Base(b.Index)) })
	return sections
}
