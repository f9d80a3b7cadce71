package elffile

import (
	"debug/elf"
	"slices"
)

// PlacedAt returns an object file whose loaded sections are laid out from an address. It shares f's memory.
func (f *File) PlacedAt(address uint64) *File {
	return &File{Name: f.Name, Data: f.Data, Headers: f.Headers, Sections: f.Sections, SectionNames: f.SectionNames, start: address}
}

// AsLoaded returns a linked file whose sections and segments are those of f, moved up by a bias. Its symbols and its
// relocations are still f's. It shares f's memory until SetContents.
func (f *File) AsLoaded(bias uint64) *File {
	loaded := &File{Name: f.Name, Data: f.Data, Headers: f.Headers, Sections: slices.Clone(f.Sections), SectionNames: f.SectionNames}
	for i := range loaded.Sections {
		switch s := &loaded.Sections[i]; {
		case s.Loaded():
			s.Address = f.Base(i) + bias
		case s.PlainName() == ".debug_frame" && (bias != 0 || f.Type == elf.ET_REL): // its addresses are absolute
			s.Type = elf.SHT_NULL
		}
	}
	loaded.Segments = slices.Clone(f.Segments)
	for i := range loaded.Segments {
		loaded.Segments[i].Address += bias
		loaded.Segments[i].LoadAddress += bias
	}
	if f.Type == elf.ET_REL {
		loaded.Type = elf.ET_EXEC
	}
	return loaded
}

// SetContents gives a section of a file from AsLoaded other bytes than the file has for it.
func (s *Section) SetContents(data []byte) { s.contents, s.Size = data, uint64(len(data)) }

// Append adds the loaded sections and segments of another file to one from AsLoaded.
func (f *File) Append(other *File) {
	for i := range other.Sections {
		if s := other.Sections[i]; s.Loaded() {
			s.contents = other.Raw(&s)
			f.AppendSection(s)
		}
	}
	for s := range other.SegmentsOfType(elf.PT_LOAD) {
		f.Segments = append(f.Segments, *s)
	}
}

// AppendSection adds a section that has its contents set to a file from AsLoaded.
func (f *File) AppendSection(s Section) {
	s.Index, s.Link, s.Info = len(f.Sections), 0, 0
	f.Sections = append(f.Sections, s)
}
