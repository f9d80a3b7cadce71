package typeinfo

import (
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Arrival has the DWARF numbers of the registers that hold parts of a parameter at a function's entry, by each part's offset.
type Arrival map[uint64]uint32

// Arrivals returns what DWARF says of the parameters of the functions at some addresses.
// It passes over faults, which reading the types reports.
func Arrivals(path string, debugDirs []string, entries map[uint64]bool) map[uint64][]Arrival {
	mapping, err := elffile.Map(path)
	if err != nil {
		return nil
	}
	defer mapping.Close()
	f, err := elffile.Parse(path, mapping.Data)
	if err != nil {
		return nil
	}
	const location, sibling = dwarf.Field(0), dwarf.Field(1)
	found := map[uint64][]Arrival{}
	c := dwarf.NewCursor(dwarf.AttrLocation, dwarf.AttrSibling)
	_ = eachUnit(f, debugDirs, func(unit *dwarf.Cursor) {
		var entry uint64
		depth := 0 // of the wanted function that the cursor is in, or 0
		for c.Start(unit.Unit()); c.Next(); {
			if c.Depth <= depth {
				depth = 0
			}
			switch {
			case c.Depth == 0:
				c.Decode()
			case c.Tag == dwarf.TagSubprogram:
				c.Decode()
				if ranges := c.AppendRanges(nil); len(ranges) > 0 && entries[ranges[0].Low] {
					entry, depth = ranges[0].Low, c.Depth
				} else {
					c.SkipChildren(sibling)
				}
			case c.Tag == dwarf.TagFormalParameter && depth > 0 && c.Depth == depth+1:
				c.Decode()
				found[entry] = append(found[entry], arrivalOf(dwarf.LocationAtEntry(c.AppendLocations(nil, location), entry).Expr))
			}
		}
	})
	return found
}

// arrivalOf reads a location as far as it is made of whole registers and missing pieces.
func arrivalOf(code []byte) Arrival {
	const regx, piece = 0x90, 0x93 // DW_OP_
	arrival := Arrival{}
	r := binio.Reader{Data: code}
	for offset := uint64(0); r.Len() > 0 && r.Err == nil; {
		start := len(code) - r.Len()
		switch r.Uint8() {
		case piece:
			offset += r.ULEB()
			continue
		case regx:
			r.ULEB()
		}
		end := len(code) - r.Len()
		register, isRegister := expr.RegisterOf(code[start:end])
		if !isRegister || (end < len(code) && code[end] != piece) {
			break
		}
		arrival[offset] = register
	}
	return arrival
}
