package elffile

import (
	"debug/elf"
	"fmt"
	"iter"

	"github.com/innards-dev/innards/internal/binio"
)

// Segment is an entry of the program header table.
type Segment struct {
	Type  elf.ProgType
	Flags elf.ProgFlag
	Range
	Address uint64
	// LoadAddress is where the bytes are kept. It differs for what start-up code copies from flash to RAM.
	LoadAddress uint64
	MemorySize  uint64 // which may be more than the Size in the file
	Align       uint64
}

// Holds reports whether an address is in the segment's memory.
func (s *Segment) Holds(address uint64) bool { return address-s.Address < s.MemorySize }

// SegmentsOfType yields the segments of that type.
func (h *Headers) SegmentsOfType(kind elf.ProgType) iter.Seq[*Segment] {
	return func(yield func(*Segment) bool) {
		for i := range h.Segments {
			if s := &h.Segments[i]; s.Type == kind && !yield(s) {
				return
			}
		}
	}
}

// SegmentOfType returns the first segment of that type, or nil.
func (h *Headers) SegmentOfType(kind elf.ProgType) *Segment {
	for s := range h.SegmentsOfType(kind) {
		return s
	}
	return nil
}

// SegmentAt returns the loaded segment that holds a link-time address, or nil. Of several, one with bytes there comes first.
func (h *Headers) SegmentAt(address uint64) (found *Segment) {
	for s := range h.SegmentsOfType(elf.PT_LOAD) {
		switch {
		case !s.Holds(address):
		case address-s.Address < s.Size:
			return s
		case found == nil:
			found = s
		}
	}
	return found
}

// Extent returns the link-time addresses of the ELF header and of the end of the last loaded segment.
func (h *Headers) Extent() (start, end uint64) {
	if first := h.SegmentOfType(elf.PT_LOAD); first != nil {
		start = first.Address - first.Offset
	}
	for s := range h.SegmentsOfType(elf.PT_LOAD) {
		end = max(end, s.Address+s.MemorySize)
	}
	return start, end
}

// SegmentsEnd returns how long the file must be to hold every segment.
func (h *Headers) SegmentsEnd() (end uint64) {
	for _, s := range h.Segments {
		if s.Size > 0 {
			end = max(end, s.End())
		}
	}
	return end
}

// ReadOnlyFrom returns the bytes from a link-time address to the end of its segment, or none if that is writable.
func (f *File) ReadOnlyFrom(address uint64) []byte {
	s := f.SegmentAt(address)
	if s == nil || s.Flags&elf.PF_W != 0 {
		return nil
	}
	start := s.Offset + (address - s.Address)
	end := min(s.End(), uint64(len(f.Data)))
	return f.Data[min(start, end):end]
}

func (h *Headers) parseSegments(data []byte, shapes tableShapes) error {
	if shapes.segmentCount == 0 {
		h.SegmentTable = Range{}
		return nil
	}
	if shapes.segmentSize != h.segmentHeaderSize() {
		return fmt.Errorf("damaged ELF header: program headers of %d bytes", shapes.segmentSize)
	}
	r, err := h.table(data, "program header table", &h.SegmentTable, shapes.segmentCount, shapes.segmentSize)
	if err != nil {
		return err
	}
	h.Segments = make([]Segment, shapes.segmentCount)
	for i := range h.Segments {
		h.Segments[i] = h.parseSegment(&r)
	}
	return r.Err
}

func (h *Headers) parseSegment(r *binio.Reader) Segment {
	s := Segment{Type: elf.ProgType(r.Uint32())}
	// The 64-bit format moves the flags to the front, which aligns the words.
	if h.WordSize == 8 {
		s.Flags = elf.ProgFlag(r.Uint32())
	}
	s.Offset = r.Uint(h.WordSize)
	s.Address, s.LoadAddress = r.Uint(h.WordSize), r.Uint(h.WordSize)
	s.Size, s.MemorySize = r.Uint(h.WordSize), r.Uint(h.WordSize)
	if h.WordSize == 4 {
		s.Flags = elf.ProgFlag(r.Uint32())
	}
	s.Align = r.Uint(h.WordSize)
	return s
}

// countSegments does without section 0, which is at the end of the file and may be lost:
// the table runs up to the first contents of any segment. An entry that is cut short counts too.
func (h *Headers) countSegments(data []byte) (count uint64) {
	r := h.Reader("program header table", data)
	r.Seek(h.SegmentTable.Offset)
	firstContents := ^uint64(0)
	for r.Err == nil && uint64(r.Pos+h.segmentHeaderSize()) <= firstContents {
		if s := h.parseSegment(&r); s.Size > 0 {
			firstContents = min(firstContents, s.Offset)
		}
		count++
	}
	return max(count, 1)
}

// IsPIE tells a position-independent program from a shared library. It does not go by
// the interpreter alone: a static PIE has none, and the C library has one.
func (f *File) IsPIE() bool {
	dynamic := f.SegmentOfType(elf.PT_DYNAMIC)
	if f.Type != elf.ET_DYN || dynamic == nil {
		return false
	}
	hasSoname := false
	entries, _ := binio.Slice(f.Data, dynamic.Offset, dynamic.Size)
	for r := f.Reader(".dynamic", entries); r.Len() > 0; {
		tag, value := elf.DynTag(r.Uint(f.WordSize)), r.Uint(f.WordSize)
		if tag == elf.DT_FLAGS_1 && elf.DynFlag1(value)&elf.DF_1_PIE != 0 {
			return true
		}
		hasSoname = hasSoname || tag == elf.DT_SONAME
	}
	return f.SegmentOfType(elf.PT_INTERP) != nil && !hasSoname
}
