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
	Headers
	Sections     []Section
	SectionNames int // index of the section that holds the sections' names

	mapping  *mapfile.File
	inflated atomic.Uint64 // bytes so far, held against one limit for the file
	placed   sync.Once
	bases    []uint64 // by section index; see Base
	start    uint64   // see PlacedAt
}

// Range is a run of bytes in the file.
type Range struct{ Offset, Size uint64 }

// End returns the offset just past the range.
func (r Range) End() uint64 { return r.Offset + r.Size }

// IsELF reports whether data starts with the ELF magic number.
func IsELF(data []byte) bool { return bytes.HasPrefix(data, []byte(elf.ELFMAG)) }

// Open maps and parses the file at path, which may be compressed.
func Open(path string) (*File, error) {
	mapping, err := Map(path)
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

func (f *File) parse() error {
	shapes, err := f.parseHeader(f.Data)
	if err != nil {
		return err
	}
	if f.SectionTable.Offset != 0 {
		if shapes.sectionSize != f.SectionHeaderSize() {
			return fmt.Errorf("damaged ELF header: section headers of %d bytes", shapes.sectionSize)
		}
		if err := f.parseSections(&shapes); err != nil {
			return err
		}
	}
	return f.parseSegments(f.Data, shapes)
}
