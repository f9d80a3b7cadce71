package dwarf

import "github.com/innards-dev/innards/internal/binio"

// A .dwp package joins the sections of many .dwo files without relocating them.
// Its two indexes say which part of each section belongs to which unit.
const compileIndexSection, typeIndexSection = ".debug_cu_index", ".debug_tu_index"

// The DW_SECT_ codes that are read.
const (
	partInfo       = 1
	partTypes      = 2 // in version 2 only
	partAbbrev     = 3
	partLocations  = 5
	partStrOffsets = 6
	partRngLists   = 8 // in version 5 only
)

// contribution is a unit's part of a section.
type contribution struct{ offset, size uint32 }

// indexEntry is a row of an index.
type indexEntry struct {
	id    uint64                         // DWO ID or type signature
	parts [partRngLists + 1]contribution // by DW_SECT_ code
}

// readIndex reads the GNU index of DWARF 4, which is version 2, or that of DWARF 5.
func readIndex(r binio.Reader) ([]indexEntry, error) {
	if r.Len() == 0 {
		return nil, nil
	}
	// Version 5 is two bytes and two of padding.
	short := r
	version := r.Uint32()
	if short.Uint16() == 5 {
		version = 5
	}
	columns, rows, slots := uint64(r.Uint32()), uint64(r.Uint32()), uint64(r.Uint32())
	const maxColumns = 64
	switch {
	case r.Err != nil:
		return nil, r.Err
	case version != 2 && version != 5:
		return nil, binio.Errorf(r.Section, 0, "index version %d is not 2 or 5", version)
	case rows == 0:
		return nil, nil
	case rows > slots || columns == 0 || columns > maxColumns:
		return nil, binio.Errorf(r.Section, 0, "an index of %d units has %d slots and %d columns", rows, slots, columns)
	}
	ids, rowNumbers, codes := r.Bytes(8*slots), r.Bytes(4*slots), r.Bytes(4*columns)
	offsets, sizes := r.Bytes(4*columns*rows), r.Bytes(4*columns*rows)
	if r.Err != nil {
		return nil, r.Err
	}
	word := func(table []byte, i uint64) uint32 { return r.Order.Uint32(table[4*i:]) }
	entries := make([]indexEntry, 0, rows)
	for slot := range slots {
		row := uint64(word(rowNumbers, slot))
		if row == 0 {
			continue
		}
		if row > rows || uint64(len(entries)) == rows {
			return nil, binio.Errorf(r.Section, 0, "slot %d names a row beyond the %d that there are", slot, rows)
		}
		e := indexEntry{id: r.Order.Uint64(ids[8*slot:])}
		for column := range columns {
			code, cell := word(codes, column), (row-1)*columns+column
			if code < partRngLists || (code == partRngLists && version == 5) {
				e.parts[code] = contribution{word(offsets, cell), word(sizes, cell)}
			}
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// unpack narrows the sections of each unit to its own parts.
func (s *SplitFile) unpack(d *Data, compileIndex, typeIndex []byte) error {
	for _, index := range []binio.Reader{
		{Data: compileIndex, Section: compileIndexSection}, {Data: typeIndex, Section: typeIndexSection},
	} {
		index.Order, index.Section = d.sections.Order, d.sections.File+": "+index.Section
		entries, err := readIndex(index)
		if err != nil {
			return err
		}
		for i := range entries {
			e := &entries[i]
			u := d.narrow(e)
			if u == nil || (u.Version >= 5 && u.signature != e.id) {
				return binio.Errorf(index.Section, 0, "the entry for unit %#016x does not fit the sections", e.id)
			}
			if !u.DefinesType() {
				s.byID[e.id] = u
			}
		}
	}
	for _, u := range d.Units {
		if u.sections == d.sections {
			return u.Errorf(u.Offset, "the package's index leaves this unit out")
		}
	}
	return nil
}

// narrow returns the unit of an entry, or nil if the entry is wrong.
func (d *Data) narrow(e *indexEntry) *Unit {
	own, fits := *d.sections, true
	cut := func(section *[]byte, part contribution) {
		var ok bool
		*section, ok = binio.Slice(*section, uint64(part.offset), uint64(part.size))
		fits = fits && ok
	}
	cut(&own.Info, e.parts[partInfo])
	cut(&own.Abbrev, e.parts[partAbbrev])
	cut(&own.StrOffsets, e.parts[partStrOffsets])
	cut(&own.RngLists, e.parts[partRngLists])
	own.loc, own.locLists = own.loc.narrowed(e.parts[partLocations]), own.locLists.narrowed(e.parts[partLocations])
	start := Offset(e.parts[partInfo].offset)
	if types := e.parts[partTypes]; types.size > 0 {
		start = Offset(len(d.sections.Info)) + Offset(types.offset)
	}
	u := d.UnitAt(start)
	if !fits || u == nil || u.Offset != start {
		return nil
	}
	u.sections, u.infoStart = &own, Offset(e.parts[partInfo].offset)
	return u
}
