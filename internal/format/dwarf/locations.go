package dwarf

import (
	"sync"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

const locSection, locListsSection = ".debug_loc", ".debug_loclists"

// Location is an expression that says where a variable is while the program is in a range of code.
// The range may be empty: gcc tells apart several views of one address, and the location holds in some.
type Location struct {
	Range
	// IsDefault says that it has no range, and holds wherever in the variable's scope no other does.
	IsDefault bool
	Expr      []byte // shares the section's memory; empty if the variable was optimized away
}

// LocationAt returns the location that holds before the instruction at pc runs. If there is none, its Expr is nil.
func LocationAt(locations []Location, pc uint64) (found Location) {
	for _, l := range locations {
		if l.IsDefault {
			found = l
		} else if l.Low <= pc && pc < l.High {
			return l
		}
	}
	return found
}

// LocationAtEntry is [LocationAt] for a function's first instruction. What holds on entry may have an empty range there,
// and the range that follows is for after some statements that needed no code.
func LocationAtEntry(locations []Location, entry uint64) Location {
	for _, l := range locations {
		if !l.IsDefault && l.Low == entry && l.High == entry && len(l.Expr) > 0 {
			return l
		}
	}
	return LocationAt(locations, entry)
}

// listSource gives a section of location lists. Those are large and few readers want them, so each is inflated when first used.
type listSource func() ([]byte, error)

// Lists is the location lists of a file.
type Lists struct{ loc, locLists listSource }

// NewLists reads nothing yet.
func NewLists(f *elffile.File) Lists { return listsOf(f, "") }

func listsOf(f *elffile.File, suffix string) Lists {
	source := func(name string) listSource {
		return sync.OnceValues(func() ([]byte, error) { return f.DebugSection(name + suffix) })
	}
	return Lists{source(locSection), source(locListsSection)}
}

// Load inflates them now. Any error is kept for whoever reads one.
func (l Lists) Load() {
	_, _ = l.loc()
	_, _ = l.locLists()
}

// narrowed gives one unit's part of a package's section.
func (whole listSource) narrowed(part contribution) listSource {
	if whole == nil {
		return nil
	}
	return func() ([]byte, error) {
		data, err := whole()
		data, _ = binio.Slice(data, uint64(part.offset), uint64(part.size))
		return data, err
	}
}

// AppendLocations appends what an attribute such as DW_AT_location or DW_AT_frame_base
// says. A lone expression gives one default location. A damaged list gives none, and ends the walk.
func (c *Cursor) AppendLocations(locations []Location, f Field) []Location {
	if expr, ok := c.Block(f); ok {
		return append(locations, Location{IsDefault: true, Expr: expr})
	}
	offset, isList := c.SectionOffset(f)
	list := c.get(f)
	if (!isList && list.class != classListIndex) || !c.hasAddresses() {
		return locations
	}
	r := c.locationLists()
	if list.class == classListIndex {
		offset = c.locListsBase + c.indexed(r.Section, r.Data, c.locListsBase, list.raw, c.unit.OffsetSize)
	}
	r.Seek(offset)
	before := len(locations)
	if c.unit.Version >= 5 || c.unit.sections.split {
		locations = c.appendLocationList(locations, &r)
	} else {
		locations = c.appendOldLocations(locations, &r)
	}
	c.fail(r.Err)
	if c.Err() != nil {
		return locations[:before]
	}
	return locations
}

func (c *Cursor) locationLists() binio.Reader {
	s := c.unit.sections
	source, name := s.locLists, locListsSection
	if c.unit.Version < 5 {
		source, name = s.loc, locSection
	}
	r := binio.Reader{Order: s.Order, Section: name}
	if source != nil {
		r.Data, r.Err = source()
	}
	return r
}

func (c *Cursor) appendOldLocations(locations []Location, r *binio.Reader) []Location {
	width := int(c.unit.AddressSize)
	selectsBase := uint64(1)<<(8*width) - 1
	for base := c.baseAddress; ; {
		switch low, high := r.Uint(width), r.Uint(width); {
		case r.Err != nil || (low == 0 && high == 0):
			return locations
		case low == selectsBase:
			base = high
		default:
			locations = append(locations, Location{Range: Range{base + low, base + high}, Expr: r.Bytes(uint64(r.Uint16()))})
		}
	}
}

// The DW_LLE_ codes.
const (
	locationEndOfList = iota
	locationBaseAddressx
	locationStartxEndx
	locationStartxLength
	locationOffsetPair
	locationDefault
	locationBaseAddress
	locationStartEnd
	locationStartLength
	locationGNUViewPair
)

// appendLocationList also reads the split units of DWARF 4, whose lengths are of a fixed width.
func (c *Cursor) appendLocationList(locations []Location, r *binio.Reader) []Location {
	width := int(c.unit.AddressSize)
	length := func(oldWidth int) uint64 {
		if c.unit.Version < 5 {
			return r.Uint(oldWidth)
		}
		return r.ULEB()
	}
	for base := c.baseAddress; ; {
		var l Location
		switch kind := r.Uint8(); kind {
		case locationEndOfList:
			return locations
		case locationBaseAddressx:
			base = c.addressAt(r.ULEB())
			continue
		case locationBaseAddress:
			base = r.Uint(width)
			continue
		case locationGNUViewPair:
			r.ULEB()
			r.ULEB()
			continue
		case locationDefault:
			l.IsDefault = true
		case locationOffsetPair:
			l.Range = Range{base + r.ULEB(), base + r.ULEB()}
		case locationStartxEndx:
			l.Range = Range{c.addressAt(r.ULEB()), c.addressAt(r.ULEB())}
		case locationStartEnd:
			l.Range = Range{r.Uint(width), r.Uint(width)}
		case locationStartxLength:
			l.Low = c.addressAt(r.ULEB())
			l.High = l.Low + length(4)
		case locationStartLength:
			l.Low = r.Uint(width)
			l.High = l.Low + r.ULEB()
		default:
			r.Failf("unknown location list entry %#x", kind)
		}
		l.Expr = r.Bytes(length(2))
		locations = append(locations, l)
	}
}
