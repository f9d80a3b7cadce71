package elfedit

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// DebugFile returns the separate debug file of f, like that of objcopy --only-keep-debug. Every
// section keeps its index and address, but of those that are loaded only the notes keep their bytes.
func DebugFile(f *elffile.File) (*Image, error) {
	if f.SectionNames == 0 {
		return nil, f.Errorf("it has no section table")
	}
	e := &editor{file: f, sections: make([]section, len(f.Sections))}
	if _, err := e.sectionsByOffset(); err != nil {
		return nil, err
	}
	header := slices.Clone(f.Data[:f.HeaderSize()])
	image := &Image{source: f, pieces: []piece{{0, header}}}
	segments := make([]byte, f.SegmentTable.Size)
	if len(f.Segments) > 0 {
		f.Order.Put(header[24+f.WordSize:][:f.WordSize], image.Size()) // e_phoff
		image.add(image.Size(), segments)
	}
	for i := 1; i < len(f.Sections); i++ {
		s := &e.sections[i]
		s.Section, s.newIndex = f.Sections[i], uint32(i)
		if s.Loaded() && s.Type != elf.SHT_NOTE {
			s.Type = elf.SHT_NOBITS
		}
		s.Offset = image.Size()
		if s.InFile() {
			s.Offset = binio.AlignUp(s.Offset, min(s.Align, maxAlign))
			image.add(s.Offset, f.Raw(&f.Sections[i]))
		}
	}
	e.emptySegments(segments)
	tableOffset := binio.AlignUp(image.Size(), uint64(f.WordSize))
	image.add(tableOffset, e.sectionTable(header, tableOffset))
	return image, nil
}

// emptySegments fills in a program header table in which only the notes have bytes in the file.
func (e *editor) emptySegments(table []byte) {
	f, word := e.file, e.file.WordSize
	copy(table, f.Data[f.SegmentTable.Offset:])
	for i, segment := range f.Segments {
		var kept elffile.Range
		for _, s := range e.sections {
			isInside := s.Type == elf.SHT_NOTE && s.Loaded() && segment.Type == elf.PT_NOTE && segment.Holds(s.Address)
			if isInside && kept.Size == 0 {
				kept = s.Range
			} else if isInside && s.Offset == kept.End() {
				kept.Size += s.Size
			}
		}
		entry := table[i*(len(table)/len(f.Segments)):]
		f.Order.Put(entry[word:][:word], kept.Offset) // p_offset
		f.Order.Put(entry[4*word:][:word], kept.Size) // p_filesz
	}
}
