package elfedit

import (
	"bufio"
	"cmp"
	"debug/elf"
	"io"
	"math"
	"slices"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Image is a file that has been laid out but not written.
type Image struct {
	source *elffile.File
	pieces []piece // in order, with zeros between them
}

type piece struct {
	offset uint64
	data   []byte
}

// Size returns the length of the file.
func (m *Image) Size() uint64 {
	last := m.pieces[len(m.pieces)-1]
	return last.offset + uint64(len(last.data))
}

func (m *Image) add(offset uint64, data []byte) { m.pieces = append(m.pieces, piece{offset, data}) }

// Write writes the file.
func (m *Image) Write(to io.Writer) error {
	const bufferSize, stride = 256 << 10, 16 << 20
	w := bufio.NewWriterSize(to, int(min(m.Size(), bufferSize)))
	var zeros [512]byte
	at := uint64(0)
	// A failed write makes the later ones do nothing, and Flush reports it.
	for _, p := range m.pieces {
		for ; at < p.offset; at += min(p.offset-at, uint64(len(zeros))) {
			_, _ = w.Write(zeros[:min(p.offset-at, uint64(len(zeros)))])
		}
		for part := range slices.Chunk(p.data, stride) {
			_, _ = w.Write(part)
			if len(part) >= bufferSize {
				m.source.Release(part)
			}
		}
		at += uint64(len(p.data))
	}
	return w.Flush()
}

// maxAlign is enough for a file offset, which need not be as aligned as an address.
const maxAlign = 4096

// layOut keeps the front of the file, up to the last byte that is loaded, and
// packs the other sections and a new section table behind it.
func (e *editor) layOut() (*Image, error) {
	f := e.file
	byOffset, err := e.sectionsByOffset()
	if err != nil {
		return nil, err
	}
	front := e.frontSize(byOffset)
	header := slices.Clone(f.Data[:f.HeaderSize()])
	image := &Image{source: f, pieces: []piece{{0, header}}}
	e.keepFront(image, front, byOffset)

	end := front
	place := func(s *section) {
		s.Offset = binio.AlignUp(end, min(s.Align, maxAlign))
		if s.InFile() {
			image.add(s.Offset, s.data)
			end = s.Offset + uint64(len(s.data))
		}
	}
	for _, old := range byOffset {
		if s := &e.sections[old.Index]; !s.removed && !e.stays(old, front) {
			place(s)
		}
	}
	for i := len(f.Sections); i < len(e.sections); i++ {
		place(&e.sections[i])
	}
	// LLVM's tools refuse a file that ends before the offset of an empty segment.
	for _, segment := range f.Segments {
		if segment.Size == 0 && segment.Offset <= uint64(len(f.Data)) {
			end = max(end, segment.Offset)
		}
	}
	tableOffset := binio.AlignUp(end, uint64(f.WordSize))
	image.add(tableOffset, e.sectionTable(header, tableOffset))
	if trailer := e.trailer(front); len(trailer) > 0 {
		image.add(image.Size(), trailer)
	}
	if f.WordSize == 4 && image.Size() > math.MaxUint32 {
		return nil, f.Errorf("the result would be too large for a 32-bit ELF file")
	}
	return image, nil
}

// isPinned reports whether a section must keep its offset, since a segment maps it.
func (e *editor) isPinned(s *elffile.Section) bool { return s.Loaded() && e.file.Type != elf.ET_REL }

// stays reports whether a section keeps its place in the front of the file.
func (e *editor) stays(old *elffile.Section, front uint64) bool {
	s := &e.sections[old.Index]
	return e.isPinned(old) || (old.Offset < front && !s.changed && !s.removed)
}

func (e *editor) sectionsByOffset() ([]*elffile.Section, error) {
	f := e.file
	sorted := make([]*elffile.Section, 0, len(f.Sections))
	for i := 1; i < len(f.Sections); i++ {
		sorted = append(sorted, &f.Sections[i])
	}
	slices.SortStableFunc(sorted, func(a, b *elffile.Section) int { return cmp.Compare(a.Offset, b.Offset) })
	end := uint64(f.HeaderSize())
	for _, s := range sorted {
		if !s.InFile() || s.Size == 0 || e.isPinned(s) {
			continue
		}
		if s.Offset < end {
			return nil, f.Errorf("it is damaged: section %d (%s) overlaps what comes before it", s.Index, s.Name)
		}
		end = s.End()
	}
	return sorted, nil
}

func (e *editor) frontSize(byOffset []*elffile.Section) uint64 {
	f := e.file
	front := max(uint64(f.HeaderSize()), f.SegmentTable.End())
	for _, segment := range f.Segments {
		if segment.Size > 0 && segment.Offset < uint64(len(f.Data)) { // in a separate debug file they overshoot
			front = max(front, segment.Offset+min(segment.Size, uint64(len(f.Data))-segment.Offset))
		}
	}
	for _, s := range byOffset {
		if s.InFile() && e.isPinned(s) {
			front = max(front, s.End())
		}
	}
	for _, s := range byOffset {
		if s.InFile() && e.stays(s, front) {
			front = max(front, s.End())
		}
	}
	return front
}

// keepFront copies the front, less the sections that leave it. Such sections
// are there when a tool like patchelf has added a segment at the end.
func (e *editor) keepFront(image *Image, front uint64, byOffset []*elffile.Section) {
	f := e.file
	at := uint64(f.HeaderSize())
	for _, s := range byOffset {
		if !s.InFile() || s.Size == 0 || s.End() > front || e.stays(s, front) {
			continue
		}
		overlaps := func(r elffile.Range) bool { return s.Offset < r.End() && r.Offset < s.End() }
		if !overlaps(f.SegmentTable) && !slices.ContainsFunc(f.Segments, func(g elffile.Segment) bool { return overlaps(g.Range) }) {
			image.add(at, f.Data[at:s.Offset])
			at = s.End()
		}
	}
	image.add(at, f.Data[at:front])
}

// trailer returns what was appended to the file, such as the payload of an
// installer. It goes last again, where its reader looks for it.
func (e *editor) trailer(front uint64) []byte {
	f := e.file
	if isSigned(f) {
		return nil
	}
	end := max(front, f.SectionTable.End())
	for i := range f.Sections {
		if s := &f.Sections[i]; s.InFile() {
			end = max(end, s.End())
		}
	}
	return f.Data[end:]
}

// sectionTable returns the table, and makes the ELF header point at it.
func (e *editor) sectionTable(header []byte, offset uint64) []byte {
	f := e.file
	table := []elffile.Section{{Info: f.Sections[0].Info}}
	for _, s := range e.sections[1:] {
		if !s.removed {
			table = append(table, s.Section)
		} else if s.newIndex != 0 {
			table = append(table, elffile.Section{})
		}
	}
	count, names := uint64(len(table)), e.sections[f.SectionNames].newIndex
	// Extended numbering: what does not fit into the header's 16 bits goes into section 0.
	if count >= uint64(elf.SHN_LORESERVE) {
		table[0].Size, count = count, 0
	}
	if names >= uint32(elf.SHN_LORESERVE) {
		table[0].Link, names = names, uint32(elf.SHN_XINDEX)
	}
	f.Order.Put(header[24+2*f.WordSize:][:f.WordSize], offset) // e_shoff
	f.Order.Put(header[len(header)-4:][:2], count)             // e_shnum
	f.Order.Put(header[len(header)-2:], uint64(names))         // e_shstrndx

	w := binio.Writer{Order: f.Order, Data: make([]byte, 0, (len(table)+1)*f.SectionHeaderSize())}
	for _, s := range table {
		w.Uint32(s.NameOffset)
		w.Uint32(uint32(s.Type))
		for _, word := range [...]uint64{uint64(s.Flags), s.Address, s.Offset, s.Size} {
			w.Uint(f.WordSize, word)
		}
		w.Uint32(s.Link)
		w.Uint32(s.Info)
		w.Uint(f.WordSize, s.Align)
		w.Uint(f.WordSize, s.EntrySize)
	}
	return w.Data
}
