package elffile

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/inflate"
)

// Section is an entry of the section table.
type Section struct {
	Index      int
	Name       string
	NameOffset uint32
	Type       elf.SectionType
	Flags      elf.SectionFlag
	Address    uint64
	Range
	Link, Info uint32
	Align      uint64
	EntrySize  uint64

	contents []byte // see SetContents
}

// InFile reports whether the section's contents take up room in the file.
func (s *Section) InFile() bool { return s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL }

// Loaded reports whether the section is part of the running program.
func (s *Section) Loaded() bool { return s.Flags&elf.SHF_ALLOC != 0 }

// PlainName is the name without the "z" of the old compressed ".zdebug_" sections.
func (s *Section) PlainName() string {
	if rest, ok := strings.CutPrefix(s.Name, ".zdebug_"); ok {
		return ".debug_" + rest
	}
	return s.Name
}

// Section returns the first section of that name with contents, or nil.
func (f *File) Section(name string) *Section {
	for i := range f.Sections {
		if s := &f.Sections[i]; s.InFile() && s.PlainName() == name {
			return s
		}
	}
	return nil
}

// SectionOfType returns the first section of that type, or nil.
func (f *File) SectionOfType(kind elf.SectionType) *Section {
	for i := range f.Sections {
		if f.Sections[i].Type == kind {
			return &f.Sections[i]
		}
	}
	return nil
}

// Linked returns the section that s names in sh_link, or nil.
func (f *File) Linked(s *Section) *Section {
	if s.Link == 0 || uint64(s.Link) >= uint64(len(f.Sections)) {
		return nil
	}
	return &f.Sections[s.Link]
}

// parseSectionZero completes shapes with the values that are too large for the ELF header, and
// returns an entry with only those. The rest of it means nothing, and need not be zero:
// patchelf writes a new program header over it where the two tables adjoin, as in Go's programs.
func (f *File) parseSectionZero(shapes *tableShapes) (zero Section, err error) {
	r, err := f.table(f.Data, "section table", &f.SectionTable, 1, f.SectionHeaderSize())
	if err != nil {
		return zero, err
	}
	found := f.parseSection(&r)
	if shapes.sectionCount == 0 {
		zero.Size, shapes.sectionCount = found.Size, found.Size
	}
	if shapes.sectionNames == uint32(elf.SHN_XINDEX) {
		zero.Link, shapes.sectionNames = found.Link, found.Link
	}
	if shapes.segmentCount == countIsInSectionZero && shapes.sectionCount > 0 {
		zero.Info, shapes.segmentCount = found.Info, uint64(found.Info)
	}
	return zero, nil
}

func (f *File) parseSections(shapes *tableShapes) error {
	zero, err := f.parseSectionZero(shapes)
	if err != nil {
		return err
	}
	count, names := shapes.sectionCount, shapes.sectionNames
	r, err := f.table(f.Data, "section table", &f.SectionTable, count, f.SectionHeaderSize())
	if err != nil {
		return err
	}
	f.Sections = make([]Section, count)
	for i := range f.Sections {
		f.Sections[i] = f.parseSection(&r)
		s := &f.Sections[i]
		s.Index = i
		if i == 0 {
			*s = zero
		}
		if _, ok := binio.Slice(f.Data, s.Offset, s.Size); !ok && s.InFile() {
			return pastTheEnd(fmt.Sprintf("section %d", i), f.Data)
		}
	}
	if names == 0 {
		return nil
	}
	if uint64(names) >= count {
		return fmt.Errorf("damaged ELF header: section names are in section %d of %d", names, count)
	}
	f.SectionNames = int(names)
	return f.nameSections()
}

func (f *File) parseSection(r *binio.Reader) Section {
	return Section{
		NameOffset: r.Uint32(),
		Type:       elf.SectionType(r.Uint32()),
		Flags:      elf.SectionFlag(r.Uint(f.WordSize)),
		Address:    r.Uint(f.WordSize),
		Range:      Range{Offset: r.Uint(f.WordSize), Size: r.Uint(f.WordSize)},
		Link:       r.Uint32(),
		Info:       r.Uint32(),
		Align:      r.Uint(f.WordSize),
		EntrySize:  r.Uint(f.WordSize),
	}
}

func (f *File) nameSections() error {
	table := f.Raw(&f.Sections[f.SectionNames])
	for i := range f.Sections {
		s := &f.Sections[i]
		var ok bool
		s.Name, ok = binio.StringAt(table, uint64(s.NameOffset))
		if !ok {
			return fmt.Errorf("damaged section table: the name of section %d is outside the string table", i)
		}
	}
	return nil
}

// Raw returns a section's bytes as they are in the file.
func (f *File) Raw(s *Section) []byte {
	if !s.InFile() {
		return nil
	}
	if s.contents != nil {
		return s.contents
	}
	return f.Data[s.Offset:s.End():s.End()]
}

// Contents returns a section's bytes, inflated if they are compressed.
func (f *File) Contents(s *Section) ([]byte, error) {
	packed, err := f.packing(s)
	if err != nil || packed.method == 0 {
		return packed.data, err
	}
	if err := inflate.Check(len(f.Data), f.inflated.Add(packed.size)); err != nil {
		return nil, f.Errorf("%s: %w", s.Name, err)
	}
	var data []byte
	if packed.method == elf.COMPRESS_ZLIB {
		data, _, err = inflate.Zlib(packed.data, packed.size)
	} else {
		data, err = inflate.Zstd(packed.data, packed.size)
	}
	if err != nil {
		return nil, f.Errorf("%s: %w", s.Name, err)
	}
	f.Release(packed.data)
	return data, nil
}

// packing is how a section is stored.
type packing struct {
	method elf.CompressionType // 0 if not compressed
	size   uint64              // when inflated
	data   []byte              // after the compression header
}

func (f *File) packing(s *Section) (packing, error) {
	raw := f.Raw(s)
	r := f.Reader(s.Name, raw)
	var p packing
	switch {
	case s.Flags&elf.SHF_COMPRESSED != 0 && s.InFile():
		p.method = elf.CompressionType(r.Uint32())
		r.Seek(uint64(f.WordSize))
		p.size = r.Uint(f.WordSize)
		r.Uint(f.WordSize) // alignment
	case strings.HasPrefix(s.Name, ".zdebug_") && bytes.HasPrefix(raw, []byte("ZLIB")):
		r.Order = binio.Big
		r.Seek(4)
		p.method, p.size = elf.COMPRESS_ZLIB, r.Uint64()
	default:
		return packing{size: uint64(len(raw)), data: raw}, nil
	}
	p.data = raw[r.Pos:]
	err := inflate.Check(len(p.data), p.size)
	switch {
	case r.Err != nil:
		err = errors.New("the compression header is truncated")
	case p.method != elf.COMPRESS_ZLIB && p.method != elf.COMPRESS_ZSTD:
		err = fmt.Errorf("unknown compression method %d", p.method)
	}
	if err != nil {
		return packing{}, f.Errorf("%s: %w", s.Name, err)
	}
	return p, nil
}
