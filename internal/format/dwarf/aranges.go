package dwarf

import "github.com/innards-dev/innards/internal/binio"

// UnitRanges calls yield for each range in a .debug_aranges section, which says
// what unit an address is in without any unit being read.
func (d *Data) UnitRanges(aranges []byte, yield func(*Unit, Range)) error {
	r := binio.Reader{Data: aranges, Order: d.sections.Order, Section: d.sections.label(".debug_aranges")}
	for r.Len() > 0 {
		start := r.Pos
		length, offsetSize := readInitialLength(&r)
		set := r
		r.Bytes(length)
		if r.Err != nil || length == 0 {
			continue
		}
		set.Data = set.Data[:r.Pos]
		version, offset := set.Uint16(), Offset(set.Uint(int(offsetSize)))
		width, segmentSize := int(set.Uint8()), set.Uint8()
		u := d.UnitAt(offset)
		if version != 2 || width < 1 || width > 8 || segmentSize != 0 || u == nil || u.Offset != offset {
			set.Failf("a damaged header")
			return set.Err
		}
		set.Seek(uint64(start) + binio.AlignUp(uint64(set.Pos-start), uint64(2*width)))
		// A pair of zeros ends the list, but a linker also leaves one for discarded code.
		for set.Len() >= 2*width {
			if low, size := set.Uint(width), set.Uint(width); size > 0 {
				yield(u, Range{low, low + size})
			}
		}
	}
	return r.Err
}
