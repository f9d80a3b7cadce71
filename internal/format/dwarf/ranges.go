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
			return c.appendOldRanges(ranges, c.rangesBase+list.raw)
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

func (c *Cursor) appendOldRanges(ranges []Range, offset uint64) []Range {
	r := binio.Reader{Data: c.unit.sections.Ranges, Order: c.r.Order, Section: ".debug_ranges"}
	r.Seek(offset)
	width := int(c.unit.AddressSize)
	selectsBase := uint64(1)<<(8*width) - 1
	for base := c.baseAddress; ; {
		switch low, high := r.Uint(width), r.Uint(width); {
		case r.Err != nil || (low == 0 && high == 0):
			c.fail(r.Err)
			return ranges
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
