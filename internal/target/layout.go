package target

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"iter"
	"math"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

const (
	pageSize          = 0x1000 // the smallest on either machine
	headerSize        = 64
	segmentHeaderSize = 56
)

// layout is the ELF header and the program headers. Package elffile needs a
// whole file, while a truncated core or a module's first page has only these.
type layout struct {
	kind        elf.Type
	machine     elf.Machine
	entry       uint64
	tableOffset uint64 // of the program headers
	sectionsEnd uint64 // the offset just past the section headers
	segments    []segment
}

type segment struct {
	kind                 elf.ProgType
	flags                elf.ProgFlag
	offset, address      uint64
	fileSize, memorySize uint64
	align                uint64
}

func parseLayout(data []byte) (*layout, error) {
	switch {
	case !elffile.IsELF(data):
		return nil, elffile.ErrNotELF
	case len(data) < headerSize:
		return nil, errors.New("the file is truncated: it ends inside the ELF header")
	case elf.Class(data[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(data[elf.EI_DATA]) != elf.ELFDATA2LSB:
		return nil, errors.New("it is not 64-bit little-endian, and only x86-64 and AArch64 are supported")
	}
	var h elf.Header64
	if _, err := binary.Decode(data, binary.LittleEndian, &h); err != nil {
		return nil, err
	}
	l := &layout{
		kind: elf.Type(h.Type), machine: elf.Machine(h.Machine), entry: h.Entry,
		tableOffset: h.Phoff, sectionsEnd: h.Shoff + uint64(h.Shnum)*uint64(h.Shentsize),
	}
	return l, l.parseSegments(data, uint64(h.Phnum))
}

func (l *layout) parseSegments(data []byte, count uint64) error {
	// A count too large for the header is kept at the end of the file, which may be
	// lost. The table then runs up to the first contents.
	const tooMany = 0xffff
	end := l.tableOffset + count*segmentHeaderSize
	if count == tooMany {
		end = math.MaxUint64
	}
	r := binio.Reader{Data: data, Section: "program headers"}
	for r.Seek(l.tableOffset); r.Err == nil && uint64(r.Pos)+segmentHeaderSize <= end; {
		s := segment{kind: elf.ProgType(r.Uint32()), flags: elf.ProgFlag(r.Uint32()), offset: r.Uint64(), address: r.Uint64()}
		r.Uint64() // physical address
		s.fileSize, s.memorySize, s.align = r.Uint64(), r.Uint64(), r.Uint64()
		if s.offset+s.fileSize < s.offset {
			r.Failf("a segment ends beyond the largest offset")
		}
		if count == tooMany && s.fileSize > 0 {
			end = min(end, s.offset)
		}
		l.segments = append(l.segments, s)
	}
	return r.Err
}

// all yields the segments of one kind.
func (l *layout) all(kind elf.ProgType) iter.Seq[*segment] {
	return func(yield func(*segment) bool) {
		for i := range l.segments {
			if l.segments[i].kind == kind && !yield(&l.segments[i]) {
				return
			}
		}
	}
}

func (l *layout) first(kind elf.ProgType) *segment {
	for s := range l.all(kind) {
		return s
	}
	return nil
}

func (l *layout) loadAt(address uint64) *segment {
	for s := range l.all(elf.PT_LOAD) {
		if address-s.address < s.memorySize {
			return s
		}
	}
	return nil
}

// extent returns the link-time addresses of the ELF header and of the end of the last segment.
func (l *layout) extent() (start, end uint64) {
	if s := l.first(elf.PT_LOAD); s != nil {
		start = s.address - s.offset
	}
	for s := range l.all(elf.PT_LOAD) {
		end = max(end, s.address+s.memorySize)
	}
	return start, end
}

// fileSize returns how long a file must be to hold every segment.
func (l *layout) fileSize() (size uint64) {
	for _, s := range l.segments {
		if s.fileSize > 0 {
			size = max(size, s.offset+s.fileSize)
		}
	}
	return size
}

type note struct {
	owner string
	kind  uint32
	data  []byte
}

// notes yields the notes of a segment, up to any damage.
func notes(data []byte, align uint64) iter.Seq[note] {
	if align != 8 {
		align = 4
	}
	return func(yield func(note) bool) {
		for r := (binio.Reader{Data: data}); r.Len() > 0; r.Seek(binio.AlignUp(uint64(r.Pos), align)) {
			ownerSize, size, kind := r.Uint32(), r.Uint32(), r.Uint32()
			owner := r.Bytes(uint64(ownerSize))
			r.Seek(binio.AlignUp(uint64(r.Pos), align))
			if contents := r.Bytes(uint64(size)); r.Err != nil || !yield(note{cString(owner), kind, contents}) {
				return
			}
		}
	}
}
