package cfi

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// A file may lack its section table, as after sstrip. Its .eh_frame is then found as
// the program's own unwinder finds it: through .eh_frame_hdr, which has a segment.

// segmentsAsSections stands in for the loaded sections of such a file.
func segmentsAsSections(f *elffile.File) (loaded []placed) {
	for s := range f.SegmentsOfType(elf.PT_LOAD) {
		if _, isInFile := binio.Slice(f.Data, s.Offset, s.Size); !isInFile || s.Size == 0 {
			continue
		}
		section := &elffile.Section{Name: "a segment", Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC, Address: s.Address, Range: s.Range}
		if s.Flags&elf.PF_X != 0 {
			section.Flags |= elf.SHF_EXECINSTR
		}
		loaded = append(loaded, placed{section, s.Address})
	}
	return loaded
}

// frameHeader returns the segment of .eh_frame_hdr, if there are no sections to go by.
func (m *image) frameHeader() *elffile.Segment {
	if len(m.Sections) > 0 {
		return nil
	}
	return m.SegmentOfType(elf.PT_GNU_EH_FRAME)
}

// addSegment adds the entries that frameHeader leads to.
func (t *Table) addSegment() error {
	segment := t.image.frameHeader()
	if segment == nil {
		return nil
	}
	if header, ok := t.image.readerAt(segment.Address); ok && header.Uint8() == 1 { // the version
		how := encoding(header.Uint8())
		header.Uint16() // the encodings of its table
		start, _ := header.pointer(how, 0)
		if entries, ok := t.image.readerAt(start); ok && header.Err == nil {
			run := &section{t.image, ehFrame, entries.Data[entries.Pos:], start}
			run.data = run.data[:run.extent()]
			if err := t.addEntries(run); err != nil {
				return t.image.Errorf("%w", err)
			}
			return nil
		}
	}
	return t.image.Errorf("its PT_GNU_EH_FRAME segment does not lead to call frame information")
}
