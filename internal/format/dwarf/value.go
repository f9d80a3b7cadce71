package dwarf

import (
	"unsafe"

	"github.com/innards-dev/innards/internal/binio"
)

// Has reports whether the current entry has the attribute.
func (c *Cursor) Has(f Field) bool { return c.present&(1<<(f&unwanted)) != 0 }

// get returns a value of unknown class if the attribute is absent.
func (c *Cursor) get(f Field) value {
	if !c.Has(f) {
		return value{}
	}
	return c.values[f&unwanted]
}

// Flag reports whether a flag attribute is present and set.
func (c *Cursor) Flag(f Field) bool { return c.get(f).raw != 0 }

// Const returns a constant. Only the forms that say they are signed are
// sign-extended, which is how gcc and clang mean them.
func (c *Cursor) Const(f Field) (uint64, bool) {
	if v := c.get(f); v.class == classData || v.class == classSigned {
		return v.raw, true
	}
	return 0, false
}

// IsSigned reports whether a constant is in a form that says it is signed.
func (c *Cursor) IsSigned(f Field) bool { return c.get(f).class == classSigned }

// Signed returns a constant that may be negative. Producers write a small
// negative number in a signed form, or as a full word of four or eight bytes.
func (c *Cursor) Signed(f Field) (int64, bool) {
	n, ok := c.Const(f)
	if ok && c.get(f).width == 4 {
		return int64(int32(n)), true
	}
	return int64(n), ok
}

// SectionOffset returns an offset into another section. Before DWARF 4 those are constants.
func (c *Cursor) SectionOffset(f Field) (uint64, bool) {
	if v := c.get(f); v.class == classSectionOffset || v.class == classData {
		return v.raw, true
	}
	return 0, false
}

// Block returns a block or an expression.
func (c *Cursor) Block(f Field) ([]byte, bool) {
	if v := c.get(f); v.class == classBlock {
		return c.spanned(v.raw), true
	}
	return nil, false
}

// Ref returns the entry that a reference names, which may be in another unit.
func (c *Cursor) Ref(f Field) (Offset, bool) {
	v := c.get(f)
	if v.class == classUnitRef && v.raw < uint64(len(c.r.Data)) {
		return c.unit.Offset + Offset(v.raw), true
	}
	return c.farRef(v)
}

func (c *Cursor) farRef(v value) (Offset, bool) {
	switch v.class {
	case classUnknown:
	case classUnitRef:
		c.Failf("a reference points outside its unit")
	case classInfoRef:
		if v.raw < uint64(len(c.unit.sections.Info)) {
			return c.unit.infoStart + Offset(v.raw), true
		}
		c.Failf("a reference points outside .debug_info")
	case classSignature:
		if offset, ok := c.unit.data.signatures[v.raw]; ok {
			return offset, true
		}
		c.Failf("the type unit with signature %#016x is missing", v.raw)
	case classSupRef:
		if c.unit.sections.LacksSupplement {
			break
		}
		if v.raw < uint64(len(c.supplement().Info)) {
			return c.unit.data.supplement + Offset(v.raw), true
		}
		c.Failf("a reference points outside the supplementary file's .debug_info")
	default:
		c.Failf("an attribute that should be a reference is not one")
	}
	return 0, false
}

// supplement fails, and returns empty sections, if there is none.
func (c *Cursor) supplement() *Sections {
	if s := c.unit.sections.Supplement; s != nil {
		return s
	}
	c.Failf("refers to a supplementary debug file, which is missing")
	return &Sections{}
}

// StringKey returns a number that stands for a string in a shared table, so that
// a reader can remember what it made of that string without looking at it again.
// The unit's Data gives the string.
func (c *Cursor) StringKey(f Field) (uint64, bool) {
	v, table, first := c.get(f), c.unit.sections.Str, c.unit.firstKey
	switch v.class {
	case classStrOffset:
	case classStrIndex:
		v.raw = c.strOffset(v.raw)
	case classSupStrOffset:
		table, first = c.supplement().Str, uint64(len(table))
	default:
		return 0, false
	}
	// In a table that ends in NUL, any offset is the start of a string.
	return first + v.raw, v.raw < uint64(len(table)) && table[len(table)-1] == 0
}

// String returns a string, or "" if the attribute is absent. It shares the section's memory.
func (c *Cursor) String(f Field) string {
	sections := c.unit.sections
	switch v := c.get(f); v.class {
	case classString:
		b := c.spanned(v.raw)
		return unsafe.String(unsafe.SliceData(b), len(b))
	case classStrOffset:
		return c.stringIn(".debug_str", sections.Str, v.raw)
	case classStrIndex:
		return c.stringIn(".debug_str", sections.Str, c.strOffset(v.raw))
	case classLineStrOffset:
		return c.stringIn(".debug_line_str", sections.LineStr, v.raw)
	case classSupStrOffset:
		if sections.LacksSupplement {
			break
		}
		return c.stringIn("the supplementary file's .debug_str", c.supplement().Str, v.raw)
	}
	return ""
}

func (c *Cursor) stringIn(section string, table []byte, offset uint64) string {
	s, ok := binio.StringAt(table, offset)
	if !ok {
		c.Failf("there is no string at offset %#x of %s", offset, section)
	}
	return s
}

func (c *Cursor) strOffset(index uint64) uint64 {
	return c.indexed(".debug_str_offsets", c.unit.sections.StrOffsets, c.strOffsetsBase, index, c.unit.OffsetSize)
}

// Address returns an address.
func (c *Cursor) Address(f Field) (uint64, bool) {
	switch v := c.get(f); v.class {
	case classAddress:
		return v.raw, true
	case classAddressPast:
		if c.hasAddresses() {
			return c.addressAt(v.raw>>32) + uint64(uint32(v.raw)), true
		}
	case classAddressIndex:
		if c.hasAddresses() {
			return c.addressAt(v.raw), true
		}
	}
	return 0, false
}

// hasAddresses is false in a split unit that was reached other than through its skeleton.
func (c *Cursor) hasAddresses() bool { return !c.unit.sections.split || c.unit.skeleton != nil }

func (c *Cursor) addressAt(index uint64) uint64 {
	return c.indexed(".debug_addr", c.unit.sections.Addr, c.addrBase, index, c.unit.AddressSize)
}

// indexed reads one entry of a table that starts at base.
func (c *Cursor) indexed(section string, table []byte, base, index uint64, width uint8) uint64 {
	size := uint64(len(table))
	entry, ok := binio.Slice(table, base+index*uint64(width), uint64(width))
	if !ok || base > size || index > size {
		c.Failf("there is no entry %d in the table at offset %#x of %s", index, base, section)
		return 0
	}
	return c.r.Order.Uint(entry)
}
