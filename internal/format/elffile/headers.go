package elffile

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/bitcode"
)

// Headers is the ELF header and the program header table, which is all that a loader reads.
type Headers struct {
	Target
	Type     elf.Type
	Machine  elf.Machine
	Flags    uint32
	Entry    uint64 // the pointer to the first instruction
	Segments []Segment

	SegmentTable Range // of the file
	SectionTable Range
}

// tableShapes is what the ELF header says of the two tables, besides where they are.
type tableShapes struct {
	segmentSize, sectionSize   int // of an entry
	segmentCount, sectionCount uint64
	sectionNames               uint32
}

// countIsInSectionZero stands in the ELF header for a number of segments that is too large for it.
const countIsInSectionZero = 0xffff

var errTruncatedHeader = errors.New("the file is truncated: it ends inside the ELF header")

// ParseHeaders is Parse for the start of a file whose rest may be lost, such as a
// truncated core, or a library's first page in memory. Its errors name no file.
func ParseHeaders(data []byte) (*Headers, error) {
	h := new(Headers)
	shapes, err := h.parseHeader(data)
	if err != nil {
		return nil, err
	}
	if shapes.segmentCount == countIsInSectionZero {
		shapes.segmentCount = h.countSegments(data)
	}
	if err := h.parseSegments(data, shapes); err != nil {
		return nil, err
	}
	for _, s := range h.Segments {
		if s.End() < s.Offset {
			return nil, errors.New("damaged program header table: a segment ends beyond the largest offset")
		}
	}
	return h, nil
}

// Reader returns a reader of data in the file's byte order.
func (h *Headers) Reader(section string, data []byte) binio.Reader {
	return binio.Reader{Data: data, Order: h.Order, Section: section}
}

func (h *Headers) parseHeader(data []byte) (shapes tableShapes, err error) {
	if err := h.parseIdentity(data); err != nil {
		return shapes, err
	}
	r := h.Reader("ELF header", data)
	r.Seek(elf.EI_NIDENT)
	h.Type, h.Machine = elf.Type(r.Uint16()), elf.Machine(r.Uint16())
	r.Uint32() // version
	h.Entry = r.Uint(h.WordSize)
	h.SegmentTable.Offset, h.SectionTable.Offset = r.Uint(h.WordSize), r.Uint(h.WordSize)
	h.Flags = r.Uint32()
	r.Uint16() // header size
	shapes.segmentSize, shapes.segmentCount = int(r.Uint16()), uint64(r.Uint16())
	shapes.sectionSize, shapes.sectionCount = int(r.Uint16()), uint64(r.Uint16())
	shapes.sectionNames = uint32(r.Uint16())
	if r.Err != nil {
		return shapes, errTruncatedHeader
	}
	if h.SectionTable.Offset != 0 {
		h.SectionTable.Size = shapes.sectionCount * uint64(shapes.sectionSize)
	}
	return shapes, nil
}

func (h *Headers) parseIdentity(data []byte) error {
	switch {
	case len(data) == 0:
		return fmt.Errorf("%w: it is empty", ErrNotELF)
	case archive.Is(data):
		return fmt.Errorf("%w: it is an archive (name its members instead)", ErrNotELF)
	case bitcode.Is(data):
		return fmt.Errorf("%w: it is LLVM bitcode (with -flto, convert the linked file instead)", ErrNotELF)
	case !IsELF(data):
		return ErrUnknownFormat
	case len(data) < elf.EI_NIDENT:
		return errTruncatedHeader
	}
	switch class := elf.Class(data[elf.EI_CLASS]); class {
	case elf.ELFCLASS32:
		h.WordSize = 4
	case elf.ELFCLASS64:
		h.WordSize = 8
	default:
		return fmt.Errorf("damaged ELF header: unknown class %d", class)
	}
	switch order := elf.Data(data[elf.EI_DATA]); order {
	case elf.ELFDATA2LSB:
		h.Order = binio.Little
	case elf.ELFDATA2MSB:
		h.Order = binio.Big
	default:
		return fmt.Errorf("damaged ELF header: unknown byte order %d", order)
	}
	return nil
}

// table returns a reader of count entries at where.Offset, and sets where.Size.
func (h *Headers) table(data []byte, what string, where *Range, count uint64, entrySize int) (binio.Reader, error) {
	where.Size = count * uint64(entrySize)
	entries, ok := binio.Slice(data, where.Offset, where.Size)
	if !ok || count > uint64(len(data)) {
		return binio.Reader{}, pastTheEnd("the "+what, data)
	}
	return h.Reader(what, entries), nil
}

func pastTheEnd(what string, data []byte) error {
	return fmt.Errorf("the file is truncated or damaged: %s runs past its %d bytes", what, len(data))
}
