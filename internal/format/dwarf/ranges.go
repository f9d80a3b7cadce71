package dwarf

import "github.com/innards-dev/innards/internal/binio"

// Range is the code addresses from Low up to, but not including, High.
type Range struct{ Low, High uint64 }

// AppendRanges appends the code that the current entry covers, in the
// producer's order: a function's first range holds its entry point.
func (c *Cursor) AppendRanges(ranges []Range) []Range {
	if !c.hasAddresses() {
		return ranges
	}
	if list := c.get(c.rangesField); list.class != classUnknown {
		if c.unit.Version < 5 {
			r := c.oldRangesAt(list.raw)
			ranges, _ = c.appendOldRanges(ranges, &r, c.baseAddress)
			c.fail(r.Err)
			return ranges
		}
		offset := list.raw
		if list.class == classListIndex {
			offset = c.rngListsBase + c.indexed(".debug_rnglists", c.unit.sections.RngLists, c.rngListsBase, list.raw, c.unit.OffsetSize)
		}
		return c.appendRangeList(ranges, offset)
	}
	low, ok := c.Address(c.lowField)
	if !ok {
		return ranges
	}
	high, ok := c.Address(c.highField)
	if !ok {
		length, _ := c.Const(c.highField)
		high = low + length
	}
	return append(ranges, Range{low, high})
}

// RangesPastEnd returns the first list that is not empty after the current entry's, in .debug_ranges.
// It is another entry's, unless a linker wrote what looks like the end of a list in place of discarded code.
func (c *Cursor) RangesPastEnd() (ranges []Range) {
	list := c.get(c.rangesField)
	if !c.hasAddresses() || list.class == classUnknown || c.unit.Version >= 5 {
		return nil
	}
	const mostDiscarded = 1 << 16 // in a row
	r := c.oldRangesAt(list.raw)
	ranges, base := c.appendOldRanges(nil, &r, c.baseAddress)
	ranges = ranges[:0]
	for i := 0; i < mostDiscarded && len(ranges) == 0 && r.Len() > 0 && r.Err == nil; i++ {
		ranges, base = c.appendOldRanges(ranges, &r, base)
	}
	return ranges
}

func (c *Cursor) oldRangesAt(offset uint64) binio.Reader {
	r := binio.Reader{Data: c.unit.sections.Ranges, Order: c.r.Order, Section: ".debug_ranges"}
	r.Seek(c.rangesBase + offset)
	return r
}

// appendOldRanges reads one list. It also returns the base address that holds at its end.
func (c *Cursor) appendOldRanges(ranges []Range, r *binio.Reader, base uint64) ([]Range, uint64) {
	width := int(c.unit.AddressSize)
	selectsBase := uint64(1)<<(8*width) - 1
	for {
		switch low, high := r.Uint(width), r.Uint(width); {
		case r.Err != nil || (low == 0 && high == 0):
			return ranges, base
		case low == selectsBase:
			base = high
		default:
			ranges = append(ranges, Range{base + low, base + high})
		}
	}
}

// The DW_RLE_ codes.
const (
	rangeEndOfList = iota
	rangeBaseAddressx
	rangeStartxEndx
	rangeStartxLength
	rangeOffsetPair
	rangeBaseAddress
	rangeStartEnd
	rangeStartLength
)

func (c *Cursor) appendRangeList(ranges []Range, offset uint64) []Range {
	r := binio.Reader{Data: c.unit.sections.RngLists, Order: c.r.Order, Section: ".debug_rnglists"}
	r.Seek(offset)
	width := int(c.unit.AddressSize)
	for base := c.baseAddress; ; {
		switch kind := r.Uint8(); kind {
		case rangeEndOfList:
			c.fail(r.Err)
			return ranges
		case rangeBaseAddressx:
			base = c.addressAt(r.ULEB())
		case rangeBaseAddress:
			base = r.Uint(width)
		case rangeOffsetPair:
			ranges = append(ranges, Range{base + r.ULEB(), base + r.ULEB()})
		case rangeStartxEndx:
			ranges = append(ranges, Range{c.addressAt(r.ULEB()), c.addressAt(r.ULEB())})
		case rangeStartEnd:
			ranges = append(ranges, Range{r.Uint(width), r.Uint(width)})
		case rangeStartxLength:
			low := c.addressAt(r.ULEB())
			ranges = append(ranges, Range{low, low + r.ULEB()})
		case rangeStartLength:
			low := r.Uint(width)
			ranges = append(ranges, Range{low, low + r.ULEB()})
		default:
			r.Failf("unknown range list entry %#x", kind)
		}
	}
}
