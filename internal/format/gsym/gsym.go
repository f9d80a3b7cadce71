// Package gsym reads and writes version 1 of LLVM's GSYM format, which keeps of
// DWARF only what turns an address into functions, files and lines.
//
// A file is a header, the sorted start addresses of the functions, the offset of
// each function's record, a table of files, the strings, and the records.
package gsym

import (
	"bytes"
	"errors"
	"sort"
	"sync"

	"github.com/innards-dev/innards/internal/binio"
)

// SectionName is where an ELF file carries its GSYM.
const SectionName = ".gsym"

const (
	magic      = 0x4753594d
	version    = 1
	headerSize = 48
	// MaxUUID is how much of a build ID the header has room for.
	MaxUUID = 20
)

// The kinds of part in a function's record.
const (
	partEnd = iota
	partLines
	partInlines
	partMerged
)

// The instructions of a line table. Those from opSpecial up advance the address and the line at once.
const (
	opEnd = iota
	opSetFile
	opAdvanceAddress
	opAdvanceLine
	opSpecial
)

// File is a GSYM file in memory. It is safe for concurrent use.
type File struct {
	UUID []byte

	data               []byte
	order              binio.Order
	base               uint64
	width              int // of an address, as an offset from base
	addresses, records []byte
	files, strings     []byte

	joinPaths sync.Once
	paths     []string
}

// Is reports whether data starts like a GSYM file.
func Is(data []byte) bool {
	return len(data) >= 4 && (binio.Little.Uint32(data) == magic || binio.Big.Uint32(data) == magic)
}

// IsFor reports whether nothing shows the file to be from another build than that of the ID, which may be nil.
func (f *File) IsFor(buildID []byte) bool { return buildID == nil || bytes.HasPrefix(buildID, f.UUID) }

// Parse checks the header and the tables. Records are checked as they are used.
func Parse(data []byte) (*File, error) {
	if !Is(data) {
		return nil, errors.New("not GSYM data")
	}
	f := &File{data: data}
	if binio.Big.Uint32(data) == magic {
		f.order = binio.Big
	}
	r := f.reader(4)
	if v := r.Uint16(); v != version {
		r.Failf("version %d is %w", v, binio.ErrUnsupported)
	}
	f.width = int(r.Uint8())
	uuidSize := r.Uint8()
	f.base = r.Uint64()
	count, stringsAt, stringsSize := uint64(r.Uint32()), uint64(r.Uint32()), uint64(r.Uint32())
	uuid := r.Bytes(MaxUUID)
	var ok bool
	f.strings, ok = binio.Slice(data, stringsAt, stringsSize)
	if !ok || uuidSize > MaxUUID || f.width&(f.width-1) != 0 || f.width < 1 || f.width > 8 {
		r.Failf("a damaged header")
	}
	f.addresses = r.Bytes(count * uint64(f.width))
	r.Seek(binio.AlignUp(uint64(r.Pos), 4))
	f.records = r.Bytes(4 * count)
	f.files = r.Bytes(8 * uint64(r.Uint32()))
	if r.Err != nil {
		return nil, r.Err
	}
	f.UUID = uuid[:uuidSize]
	return f, nil
}

func (f *File) reader(offset uint64) binio.Reader {
	r := binio.Reader{Data: f.data, Order: f.order, Section: "GSYM"}
	r.Seek(offset)
	return r
}

// Len returns the number of functions.
func (f *File) Len() int { return len(f.records) / 4 }

func (f *File) start(index int) uint64 {
	return f.base + f.order.Uint(f.addresses[index*f.width:][:f.width])
}

// Function returns the code and the name of a function, by its index.
func (f *File) Function(index int) (code Range, name string, err error) {
	r, code, name := f.heading(index)
	return code, name, r.Err
}

// heading also returns a reader of what follows it.
func (f *File) heading(index int) (r binio.Reader, code Range, name string) {
	r = f.reader(uint64(f.order.Uint32(f.records[4*index:])))
	code.Low = f.start(index)
	code.High = code.Low + uint64(r.Uint32())
	name = f.stringAt(&r, r.Uint32())
	return r, code, name
}

func (f *File) indexOf(address uint64) int {
	return sort.Search(f.Len(), func(i int) bool { return f.start(i) > address }) - 1
}

func (f *File) stringAt(r *binio.Reader, offset uint32) string {
	s, ok := binio.StringAt(f.strings, uint64(offset))
	if !ok {
		r.Failf("a name lies outside the string table")
	}
	return s
}

func (f *File) path(r *binio.Reader, index uint64) string {
	f.joinPaths.Do(func() {
		f.paths = make([]string, len(f.files)/8)
		for i := range f.paths {
			folder, name := f.pathPart(f.files[8*i:]), f.pathPart(f.files[8*i+4:])
			f.paths[i] = name
			if folder != "" {
				f.paths[i] = folder + "/" + name
			}
		}
	})
	if index >= uint64(len(f.paths)) {
		r.Failf("file %d does not exist", index)
		return ""
	}
	return f.paths[index]
}

// pathPart gives up on a string longer than any path, or many files in one such folder would fill memory.
func (f *File) pathPart(field []byte) string {
	const longestPath = 4096
	offset := uint64(f.order.Uint32(field))
	s, _ := binio.StringAt(f.strings[:min(uint64(len(f.strings)), offset+longestPath)], offset)
	return s
}
