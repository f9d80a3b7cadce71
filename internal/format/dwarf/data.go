// Package dwarf reads DWARF 2 to 5 through a cursor that does not allocate.
//
// A reader names the attributes it cares for once, and each abbreviation is
// then compiled into steps that load those and skip the rest:
//
//	const name, size dwarf.Field = 0, 1
//	c := dwarf.NewCursor(dwarf.AttrName, dwarf.AttrByteSize)
//	for c.Start(unit); c.Next(); {
//		if c.Tag == dwarf.TagStructureType {
//			c.Decode()
//			bytes, _ := c.Const(size)
//			fmt.Println(c.String(name), bytes)
//		}
//	}
//	return c.Err()
package dwarf

import (
	"errors"
	"sort"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/parallel"
)

// ErrNoDebugInfo is the cause given for a file that has no DWARF.
var ErrNoDebugInfo = errors.New("no debug information")

// Sections holds the contents of one file's debug sections, ready to read.
type Sections struct {
	Order                    binio.Order
	Info, Types, Abbrev      []byte
	Str, StrOffsets, LineStr []byte
	Addr, Ranges, RngLists   []byte

	// Supplement is the file into which dwz moved what this one shares with others.
	Supplement *Sections
	// LacksSupplement makes what is in a missing one read as absent, where it would be an error.
	LacksSupplement bool
	// File is named in errors. It is empty where the caller will name the file itself.
	File string

	Lists
	split bool // the names end in ".dwo"
}

// label returns how errors refer to one of the sections.
func (s *Sections) label(name string) string {
	if s.split {
		name += splitSuffix
	}
	if s.File != "" {
		return s.File + ": " + name
	}
	return name
}

// Present reports whether f has debug entries of its own.
func Present(f *elffile.File) bool {
	s := f.Section(".debug_info")
	return s != nil && s.Size > 0
}

// ReadSections inflates and relocates the debug sections of f.
func ReadSections(f *elffile.File) (*Sections, error) {
	s := &Sections{Order: f.Order}
	return s, s.read(f, "")
}

func (s *Sections) read(f *elffile.File, suffix string) error {
	s.Lists = listsOf(f, suffix)
	wanted := []struct {
		name string
		into *[]byte
	}{
		{".debug_info", &s.Info}, {".debug_str", &s.Str}, {".debug_abbrev", &s.Abbrev},
		{".debug_types", &s.Types}, {".debug_str_offsets", &s.StrOffsets}, {".debug_line_str", &s.LineStr},
		{".debug_addr", &s.Addr}, {".debug_ranges", &s.Ranges}, {".debug_rnglists", &s.RngLists},
	}
	return parallel.EachIfLarge(len(f.Data), len(wanted), func(i int) (err error) {
		*wanted[i].into, err = f.DebugSection(wanted[i].name + suffix)
		return err
	})
}

// Offset is the position of an entry among all the units of a Data: first those
// of .debug_info, where it is the section offset, then those of .debug_types,
// then those of the supplement.
type Offset uint64

// Data is the units of one file and of its supplement. It is immutable, and so
// safe for concurrent use.
type Data struct {
	Units []*Unit // in order of Offset

	sections   *Sections
	end        Offset
	supplement Offset            // where its units start
	signatures map[uint64]Offset // the type that each type unit defines
}

// New reads the unit headers. A unit whose header cannot be read, but for its length, fails in [Cursor.Start].
func New(sections *Sections) (*Data, error) {
	d := &Data{sections: sections}
	if err := d.addUnits(sections, infoSection, sections.Info); err != nil {
		return nil, err
	}
	if err := d.addUnits(sections, typesSection, sections.Types); err != nil {
		return nil, err
	}
	d.supplement = d.end
	if sections.Supplement != nil {
		if err := d.addUnits(sections.Supplement, infoSection, sections.Supplement.Info); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// UnitAt returns the unit that contains offset, or nil.
func (d *Data) UnitAt(offset Offset) *Unit {
	i := sort.Search(len(d.Units), func(i int) bool { return d.Units[i].End() > offset })
	if i == len(d.Units) || d.Units[i].Offset > offset {
		return nil
	}
	return d.Units[i]
}

// Between returns the bytes of .debug_info from one offset up to another, or nil.
func (d *Data) Between(start, end Offset) []byte {
	part, _ := binio.Slice(d.sections.Info, uint64(start), uint64(end-start))
	return part
}

// StringKeys returns a number above every key that Cursor.StringKey gives.
// The supplement's strings are numbered after the file's own.
func (d *Data) StringKeys() uint64 {
	keys := uint64(len(d.sections.Str))
	if supplement := d.sections.Supplement; supplement != nil {
		keys += uint64(len(supplement.Str))
	}
	return keys
}

// String returns the string of a key that Cursor.StringKey gave in one of d's units.
func (d *Data) String(key uint64) string {
	table := d.sections.Str
	if own := uint64(len(table)); key >= own && d.sections.Supplement != nil {
		table, key = d.sections.Supplement.Str, key-own
	}
	s, _ := binio.StringAt(table, key)
	return s
}
