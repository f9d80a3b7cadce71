package cfi

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// encoding is a DW_EH_PE value: how a pointer is stored, and what it counts from.
type encoding uint8

const (
	formMask   encoding = 0x07
	formWord   encoding = 0x00
	formLEB    encoding = 0x01
	form2      encoding = 0x02
	form4      encoding = 0x03
	form8      encoding = 0x04
	formSigned encoding = 0x08

	baseMask     encoding = 0x70
	baseNone     encoding = 0x00
	basePC       encoding = 0x10
	baseText     encoding = 0x20
	baseData     encoding = 0x30
	baseFunction encoding = 0x40
	baseAligned  encoding = 0x50

	indirect encoding = 0x80
	omitted  encoding = 0xff
)

// image is a file's loaded sections, by address.
type image struct {
	*elffile.File
	loaded             []placed // sorted by start
	textBase, dataBase uint64
}

type placed struct {
	*elffile.Section
	start uint64
}

func newImage(f *elffile.File) *image {
	m := &image{File: f}
	for i := range f.Sections {
		// .tbss takes no room, and so shares its addresses with what follows.
		if s := &f.Sections[i]; s.Loaded() && s.Size > 0 && s.Flags&elf.SHF_TLS == 0 {
			m.loaded = append(m.loaded, placed{s, f.Base(i)})
		}
	}
	if len(f.Sections) == 0 {
		m.loaded = segmentsAsSections(f)
	}
	slices.SortStableFunc(m.loaded, func(a, b placed) int { return cmp.Compare(a.start, b.start) })
	m.textBase, m.dataBase = m.baseOf(".text"), cmp.Or(m.baseOf(".got.plt"), m.baseOf(".got"))
	return m
}

func (m *image) baseOf(name string) uint64 {
	if s := m.Section(name); s != nil {
		return m.Base(s.Index)
	}
	return 0
}

// sectionAt returns the section that holds an address, or nil.
func (m *image) sectionAt(address uint64) *placed {
	i := sort.Search(len(m.loaded), func(i int) bool { return m.loaded[i].start > address })
	if i == 0 || address-m.loaded[i-1].start >= m.loaded[i-1].Size {
		return nil
	}
	return &m.loaded[i-1]
}

func (m *image) isCode(address uint64) bool {
	s := m.sectionAt(address)
	return s != nil && s.Flags&elf.SHF_EXECINSTR != 0
}

// wrap cuts the result of address arithmetic to the target's width.
func (m *image) wrap(address uint64) uint64 {
	if m.WordSize == 4 {
		return uint64(uint32(address))
	}
	return address
}

// pointerReader reads a section that holds encoded pointers.
type pointerReader struct {
	binio.Reader
	image       *image
	base        uint64 // address of Data[0]
	addressSize int
}

// readerAt returns a reader placed at an address, if the file has bytes for it.
func (m *image) readerAt(address uint64) (pointerReader, bool) {
	s := m.sectionAt(address)
	if s == nil || !s.InFile() {
		return pointerReader{}, false
	}
	r := pointerReader{m.Reader(s.Name, m.Raw(s.Section)), m, s.start, m.WordSize}
	r.Seek(address - s.start)
	return r, true
}

// here returns the address of the next byte.
func (r *pointerReader) here() uint64 { return r.base + uint64(r.Pos) }

// number reads a value as it is stored.
func (r *pointerReader) number(e encoding) uint64 {
	width := r.addressSize
	if e&baseMask == baseAligned {
		r.Bytes(binio.AlignUp(r.here(), uint64(width)) - r.here())
	}
	switch form := e & formMask; form {
	case formWord:
	case formLEB:
		if e&formSigned != 0 {
			return uint64(r.SLEB())
		}
		return r.ULEB()
	case form2, form4, form8:
		width = 2 << (form - form2)
	default:
		r.Failf("unknown pointer encoding %#x", uint8(e))
	}
	value := r.Uint(width)
	if unused := 64 - 8*width; e&formSigned != 0 {
		value = uint64(int64(value) << unused >> unused)
	}
	return value
}

// pointer reads an address. A stored zero is a null pointer, whatever it counts from.
func (r *pointerReader) pointer(e encoding, function uint64) (address uint64, null bool) {
	place := r.here()
	address = r.number(e)
	if address == 0 {
		return 0, true
	}
	switch e & baseMask {
	case baseNone, baseAligned:
	case basePC:
		address += place
	case baseText:
		address += r.image.textBase
	case baseData:
		address += r.image.dataBase
	case baseFunction:
		address += function
	default:
		r.Failf("unknown pointer encoding %#x", uint8(e))
	}
	address = r.image.wrap(address)
	if e&indirect != 0 {
		address = r.follow(address)
	}
	return address, false
}

func (r *pointerReader) follow(address uint64) uint64 {
	slot, ok := r.image.readerAt(address)
	if !ok || slot.Len() < slot.addressSize {
		r.Failf("an indirect pointer leads to %#x, which is not in the file", address)
		return 0
	}
	return slot.Uint(slot.addressSize)
}
