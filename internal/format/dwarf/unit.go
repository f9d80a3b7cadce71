package dwarf

import (
	"math"

	"github.com/innards-dev/innards/internal/binio"
)

// UnitType is a DW_UT_ code. Units older than DWARF 5 get the nearest one.
type UnitType uint8

// The unit types.
const (
	UnitCompile UnitType = 1 + iota
	UnitTypeDef
	UnitPartial
	UnitSkeleton
	UnitSplitCompile
	UnitSplitType
)

const infoSection, typesSection = ".debug_info", ".debug_types"

// Unit is the header of a compilation, partial or type unit.
type Unit struct {
	Index  int    // in Data.Units
	Offset Offset // of the header
	Bytes  []byte // header included
	Type   UnitType
	Encoding

	data         *Data
	sections     *Sections
	section      string
	sectionStart Offset
	infoStart    Offset    // what references to other units count from
	firstKey     uint64    // of the strings in sections.Str
	skeleton     *Skeleton // of a split unit that has been paired with one
	firstEntry   int       // bytes from the start of the header
	abbrevOffset uint64
	signature    uint64 // of a type unit, or the ID that pairs a skeleton with its split unit
	err          error  // what is wrong with the header, which a Cursor reports
}

// Encoding is what decides the size of a unit's attribute values.
type Encoding struct {
	Version     uint8
	AddressSize uint8
	OffsetSize  uint8 // 4, or 8 in DWARF64
}

// End returns the offset just past the unit.
func (u *Unit) End() Offset { return u.Offset + Offset(len(u.Bytes)) }

// Data returns the Data in which the unit's references and string keys are looked up.
func (u *Unit) Data() *Data { return u.data }

// InSupplement reports whether the unit is in the supplementary file, where it
// may serve other programs only.
func (u *Unit) InSupplement() bool { return u.Offset >= u.data.supplement }

// DefinesType reports whether it is a type unit.
func (u *Unit) DefinesType() bool { return u.Type == UnitTypeDef || u.Type == UnitSplitType }

// Errorf returns an error that gives the section and position of the entry at offset.
func (u *Unit) Errorf(offset Offset, format string, args ...any) error {
	return binio.Errorf(u.sections.label(u.section), uint64(offset-u.sectionStart), format, args...)
}

func (d *Data) addUnits(sections *Sections, name string, contents []byte) error {
	r := binio.Reader{Data: contents, Order: sections.Order, Section: sections.label(name)}
	start := d.end
	d.end += Offset(len(contents))
	for r.Len() > 0 {
		header := r.Pos
		length, offsetSize := readInitialLength(&r)
		switch {
		case r.Err != nil:
			return r.Err
		case length == 0: // padding from a linker
			continue
		case length > uint64(r.Len()):
			return binio.Errorf(r.Section, uint64(header), "a unit of %d bytes runs past the end of the section", length)
		case length > math.MaxInt32:
			return binio.Errorf(r.Section, uint64(header), "a unit of %d bytes is above the limit of 2 GiB", length)
		}
		end := r.Pos + int(length)
		u := &Unit{
			Index: len(d.Units), Offset: start + Offset(header), Bytes: contents[header:end:end],
			data: d, sections: sections, section: name, sectionStart: start,
		}
		u.OffsetSize = offsetSize
		if sections != d.sections {
			u.infoStart, u.firstKey = start, uint64(len(d.sections.Str))
		}
		fields := r
		fields.Data = contents[:end]
		u.err = d.readHeader(u, &fields)
		u.firstEntry = fields.Pos - header
		if u.err != nil { // its length is known, so the other units can still be read
			u.Type, u.Version, u.AddressSize, u.firstEntry = UnitCompile, 5, 8, len(u.Bytes)
		}
		d.Units = append(d.Units, u)
		r.Pos = end
	}
	return nil
}

func readInitialLength(r *binio.Reader) (length uint64, offsetSize uint8) {
	length = uint64(r.Uint32())
	if length == math.MaxUint32 {
		return r.Uint64(), 8
	}
	return length, 4
}

func (d *Data) readHeader(u *Unit, r *binio.Reader) error {
	version := r.Uint16()
	if r.Err == nil && (version < 2 || version > 5) {
		return u.Errorf(u.Offset, "DWARF version %d is not one of 2 to 5", version)
	}
	u.Version = uint8(version)
	if version == 5 {
		u.Type, u.AddressSize = UnitType(r.Uint8()), r.Uint8()
		u.abbrevOffset = r.Uint(int(u.OffsetSize))
	} else {
		u.abbrevOffset = r.Uint(int(u.OffsetSize))
		u.Type, u.AddressSize = UnitCompile, r.Uint8()
		if u.section == typesSection {
			u.Type = UnitTypeDef
		}
	}
	switch u.Type {
	case UnitCompile, UnitPartial:
	case UnitSkeleton, UnitSplitCompile:
		u.signature = r.Uint64()
	case UnitTypeDef, UnitSplitType:
		u.signature = r.Uint64()
		typeOffset := r.Uint(int(u.OffsetSize))
		if typeOffset >= uint64(len(u.Bytes)) {
			return u.Errorf(u.Offset, "the unit's type lies outside it")
		}
		d.addSignature(u.signature, u.Offset+Offset(typeOffset))
	default:
		r.Failf("unknown unit type %#x", u.Type)
	}
	if r.Err == nil && (u.AddressSize < 1 || u.AddressSize > 8) {
		return u.Errorf(u.Offset, "addresses of %d bytes", u.AddressSize)
	}
	return r.Err
}

func (d *Data) addSignature(signature uint64, offset Offset) {
	if d.signatures == nil {
		d.signatures = map[uint64]Offset{}
	}
	if _, seen := d.signatures[signature]; !seen {
		d.signatures[signature] = offset
	}
}
