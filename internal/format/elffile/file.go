// Package elffile reads ELF files of either class and byte order straight from
// their mapping. Unlike debug/elf it copies nothing that is not asked for, and
// it applies every relocation of a debug section or fails.
//
// Errors begin with the file's name. Names and contents share the file's
// memory and must not be used after Close.
package elffile

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/mapfile"
)

// ErrNotELF is the cause given for a file without the ELF magic number.
var ErrNotELF = errors.New("not an ELF file")

// ErrUnknownFormat is the ErrNotELF of a file that is not empty, an archive or bitcode either.
var ErrUnknownFormat = fmt.Errorf("%w", ErrNotELF)

// Target is what two files must share for their types to mean the same.
type Target struct {
	WordSize int // bytes in an address: 4 or 8
	Order    binio.Order
}

func (t Target) String() string { return fmt.Sprintf("%d-bit %s", 8*t.WordSize, t.Order) }

// HeaderSize returns the size of the ELF header.
func (t Target) HeaderSize() int { return 40 + 3*t.WordSize }

// SectionHeaderSize returns the size of one entry of the section table.
func (t Target) SectionHeaderSize() int { return 16 + 6*t.WordSize }

// SymbolSize returns the size of one entry of a symbol table.
func (t Target) SymbolSize() int { return 8 + 2*t.WordSize }

func (t Target) segmentHeaderSize() int { return 8 + 6*t.WordSize }

// File is a parsed ELF file. It is safe for concurrent use.
type File struct {
	Name string // the path, or "archive(member)"
	Data []byte
	Target
	Type     elf.Type
	Machine  elf.Machine
	Flags    uint32
	Sections []Section
	Segments []Segment

	SectionNames int   // index of the section that holds the sections' names
	SegmentTable Range // of the file
	SectionTable Range

	mapping  *mapfile.File
	inflated atomic.Uint64 // bytes so far, held against one limit for the file
	placed   sync.Once
	bases    []uint64 // by section index; see Base
}

// Range is a run of bytes in the file.
type Range struct{ Offset, Size uint64 }

// End returns the offset just past the range.
func (r Range) End() uint64 { return r.Offset + r.Size }

// Segment is an entry of the program header table.
type Segment struct {
	Type elf.ProgType
	Range
	Address uint64
	// LoadAddress is where the bytes are kept. It differs for what start-up code copies from flash to RAM.
	LoadAddress uint64
}

// IsELF reports whether data starts with the ELF magic number.
func IsELF(data []byte) bool { return bytes.HasPrefix(data, []byte(elf.ELFMAG)) }

// Open maps and parses the file at path.
func Open(path string) (*File, error) {
	mapping, err := mapfile.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := Parse(path, mapping.Data)
	if err != nil {
		mapping.Close()
		return nil, err
	}
	f.mapping = mapping
	return f, nil
}

// Parse reads the headers of the ELF image in data, and checks that every
// section lies inside it.
func Parse(name string, data []byte) (*File, error) {
	f := &File{Name: name, Data: data}
	if err := f.parse(); err != nil {
		return nil, f.Errorf("%w", err)
	}
	return f, nil
}

// Close unmaps a file that came from Open.
func (f *File) Close() { f.mapping.Close() }

// Release hints that part of a section will not be read again soon.
func (f *File) Release(part []byte) { f.mapping.Release(part) }

// Errorf returns an error that begins with the file's name.
func (f *File) Errorf(format string, args ...any) error {
	return mapfile.Errorf(f.Name, format, args...)
}

// Reader returns a reader of data in the file's byte order.
func (f *File) Reader(section string, data []byte) binio.Reader {
	return binio.Reader{Data: data, Order: f.Order, Section: section}
}

func (f *File) parse() error {
	if err := f.parseIdentity(); err != nil {
		return err
	}
	r := f.Reader("ELF header", f.Data)
	r.Seek(elf.EI_NIDENT)
	f.Type, f.Machine = elf.Type(r.Uint16()), elf.Machine(r.Uint16())
	r.Uint32()         // version
	r.Uint(f.WordSize) // entry point
	f.SegmentTable.Offset, f.SectionTable.Offset = r.Uint(f.WordSize), r.Uint(f.WordSize)
	f.Flags = r.Uint32()
	r.Uint16() // header size
	segmentSize, segments := int(r.Uint16()), uint64(r.Uint16())
	sectionSize, sections, names := int(r.Uint16()), uint64(r.Uint16()), uint32(r.Uint16())
	if r.Err != nil {
		return errTruncatedHeader
	}
	if f.SectionTable.Offset != 0 {
		if sectionSize != f.SectionHeaderSize() {
			return fmt.Errorf("damaged ELF header: section headers of %d bytes", sectionSize)
		}
		if err := f.parseSections(sections, names); err != nil {
			return err
		}
	}
	const countIsInSectionZero = 0xffff
	if segments == countIsInSectionZero && len(f.Sections) > 0 {
		segments = uint64(f.Sections[0].Info)
	}
	if segments == 0 {
		f.SegmentTable = Range{}
		return nil
	}
	if segmentSize != f.segmentHeaderSize() {
		return fmt.Errorf("damaged ELF header: program headers of %d bytes", segmentSize)
	}
	return f.parseSegments(segments)
}

var errTruncatedHeader = errors.New("the file is truncated: it ends inside the ELF header")

func (f *File) parseIdentity() error {
	switch {
	case len(f.Data) == 0:
		return fmt.Errorf("%w: it is empty", ErrNotELF)
	case bytes.HasPrefix(f.Data, []byte("!<arch>\n")), bytes.HasPrefix(f.Data, []byte("!<thin>\n")):
		return fmt.Errorf("%w: it is an archive (name its members instead)", ErrNotELF)
	case bytes.HasPrefix(f.Data, []byte("BC\xc0\xde")):
		return fmt.Errorf("%w: it is LLVM bitcode (with -flto, convert the linked file instead)", ErrNotELF)
	case !IsELF(f.Data):
		return ErrUnknownFormat
	case len(f.Data) < elf.EI_NIDENT:
		return errTruncatedHeader
	}
	switch class := elf.Class(f.Data[elf.EI_CLASS]); class {
	case elf.ELFCLASS32:
		f.WordSize = 4
	case elf.ELFCLASS64:
		f.WordSize = 8
	default:
		return fmt.Errorf("damaged ELF header: unknown class %d", class)
	}
	switch order := elf.Data(f.Data[elf.EI_DATA]); order {
	case elf.ELFDATA2LSB:
		f.Order = binio.Little
	case elf.ELFDATA2MSB:
		f.Order = binio.Big
	default:
		return fmt.Errorf("damaged ELF header: unknown byte order %d", order)
	}
	return nil
}

// table returns a reader of count entries at where.Offset, and sets where.Size.
func (f *File) table(what string, where *Range, count uint64, entrySize int) (binio.Reader, error) {
	where.Size = count * uint64(entrySize)
	data, ok := binio.Slice(f.Data, where.Offset, where.Size)
	if !ok || count > uint64(len(f.Data)) {
		return binio.Reader{}, f.pastTheEnd("the " + what)
	}
	return f.Reader(what, data), nil
}

func (f *File) pastTheEnd(what string) error {
	return fmt.Errorf("the file is truncated or damaged: %s runs past its %d bytes", what, len(f.Data))
}

func (f *File) parseSegments(count uint64) error {
	r, err := f.table("program header table", &f.SegmentTable, count, f.segmentHeaderSize())
	if err != nil {
		return err
	}
	f.Segments = make([]Segment, count)
	for i := range f.Segments {
		r.Seek(uint64(i * f.segmentHeaderSize()))
		s := &f.Segments[i]
		s.Type = elf.ProgType(r.Uint32())
		if f.WordSize == 8 {
			r.Uint32() // flags
		}
		s.Offset, s.Address = r.Uint(f.WordSize), r.Uint(f.WordSize)
		s.LoadAddress = r.Uint(f.WordSize)
		s.Size = r.Uint(f.WordSize)
	}
	return r.Err
}
