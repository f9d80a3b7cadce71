package dwarf

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/binio"
)

// Cursor walks the entries of one unit at a time, in order. After a fault Next
// returns false and Err gives the cause.
type Cursor struct {
	Tag         Tag
	HasChildren bool
	Depth       int // 0 for the unit's own entry

	unit      *Unit
	r         binio.Reader // over the unit
	err       error
	entry     int // position of the current entry in the unit
	nextDepth int
	undecoded *abbrev // the current entry's, while its attributes are still ahead of r
	present   uint64
	values    [unwanted + 1]value

	fields fieldMap
	table  abbrevTable
	ownFields
	bases
}

// value is an attribute as it is stored; value.go gives it a meaning.
type value struct {
	raw   uint64
	class class
	width uint8
}

// bases is what the unit's own entry says about reading the others.
type bases struct {
	strOffsetsBase, addrBase, rngListsBase, locListsBase, rangesBase, baseAddress uint64
}

// ownFields is the attributes that every cursor reads for itself.
type ownFields struct {
	strOffsetsField, addrField, rngListsField, lowField, highField, rangesField Field
	dwoNameField, dwoIDField, compDirField, rangesBaseField, locListsField      Field
}

// NewCursor returns a cursor that can read the given attributes, at most 50.
// Each is then known by its position in the list.
func NewCursor(attrs ...Attr) *Cursor {
	c := &Cursor{}
	for _, a := range attrs {
		c.fields.add(a)
	}
	c.strOffsetsField, c.addrField = c.fields.add(attrStrOffsetsBase), c.fields.add(attrAddrBase)
	c.rngListsField, c.rangesField = c.fields.add(attrRngListsBase), c.fields.add(AttrRanges)
	c.lowField, c.highField = c.fields.add(AttrLowPC), c.fields.add(AttrHighPC)
	c.dwoNameField, c.dwoIDField = c.fields.add(AttrDwoName), c.fields.add(attrGNUDwoID)
	c.compDirField, c.rangesBaseField = c.fields.add(AttrCompDir), c.fields.add(attrGNURangesBase)
	c.locListsField = c.fields.add(attrLocListsBase)
	return c
}

// Start puts the cursor before the unit's own entry.
func (c *Cursor) Start(u *Unit) {
	c.unit = u
	c.r = binio.Reader{Data: u.Bytes, Order: u.sections.Order}
	c.bases = bases{}
	c.err = u.err
	if c.err == nil {
		c.err = c.table.load(u, &c.fields)
	}
	if c.err != nil {
		c.stop()
		return
	}
	c.rewind()
	if u.sections.split {
		c.bases = splitBases(u)
	} else if c.Next() {
		c.Decode()
		c.strOffsetsBase, _ = c.SectionOffset(c.strOffsetsField)
		c.addrBase, _ = c.SectionOffset(c.addrField)
		c.rngListsBase, _ = c.SectionOffset(c.rngListsField)
		c.locListsBase, _ = c.SectionOffset(c.locListsField)
		c.baseAddress, _ = c.Address(c.lowField)
	}
	if c.Err() == nil {
		c.rewind()
	}
}

func (c *Cursor) rewind() {
	c.r.Pos, c.nextDepth, c.undecoded = c.unit.firstEntry, 0, nil
}

func (c *Cursor) stop() { c.r.Pos, c.undecoded = len(c.r.Data), nil }

// Offset returns the position of the current entry.
func (c *Cursor) Offset() Offset { return c.unit.Offset + Offset(c.entry) }

// Failf ends the walk with an error at the current entry, unless it has failed already.
func (c *Cursor) Failf(format string, args ...any) {
	if c.Err() == nil {
		c.err = c.unit.Errorf(c.Offset(), format, args...)
	}
	c.stop()
}

func (c *Cursor) fail(err error) {
	if err != nil && c.Err() == nil {
		c.err = err
		c.stop()
	}
}

// Err returns the fault that ended the walk, if any.
func (c *Cursor) Err() error {
	if c.err == nil && c.r.Err != nil {
		c.err = c.unit.Errorf(c.Offset(), "an entry runs past the end of its unit")
	}
	return c.err
}

// Next moves to the next entry, whatever its depth.
func (c *Cursor) Next() bool {
	if a := c.undecoded; a != nil {
		if a.size >= 0 {
			c.r.Pos += int(a.size)
		} else {
			c.Decode()
		}
	}
	data, pos, depth := c.r.Data, c.r.Pos, c.nextDepth
	for ; pos < len(data) && data[pos] == 0; pos++ {
		depth--
	}
	if pos >= len(data) {
		if pos > len(data) {
			c.r.Truncated()
		}
		c.stop()
		return false
	}
	c.entry, c.r.Pos = pos, pos+1
	code := uint64(data[pos])
	if code >= 0x80 {
		c.r.Pos = pos
		code = c.r.ULEB()
	}
	var a *abbrev
	if code-1 < c.table.dense {
		a = &c.table.abbrevs[code-1]
	} else {
		a = c.table.lookupSparse(code)
	}
	if a == nil {
		c.Failf("abbreviation %d does not exist", code)
		return false
	}
	depth = max(depth, 0)
	c.undecoded, c.present = a, a.present
	c.Tag, c.HasChildren, c.Depth = a.tag, a.children, depth
	if a.children {
		depth++
	}
	c.nextDepth = depth
	return true
}

// Decode reads the current entry's attributes. Only Has works without it.
//
// Most values are of a fixed size, so those are loaded as eight bytes and
// masked, with no branch on the form; see BenchmarkCursor.
func (c *Cursor) Decode() {
	a := c.undecoded
	if a == nil {
		return
	}
	c.undecoded = nil
	data, pos := c.r.Data, c.r.Pos
	steps := c.table.steps[a.first:a.last]
	for i := range steps {
		s := &steps[i]
		pos += int(s.skip)
		if s.storage != storedFixed || pos > len(data)-8 {
			pos = c.decodeSlowly(s, pos)
			continue
		}
		raw := binary.LittleEndian.Uint64(data[pos:]) & s.operand
		if c.r.Order == binio.Big {
			raw = binary.BigEndian.Uint64(data[pos:]) >> (64 - 8*s.width)
		}
		c.values[s.field&unwanted] = value{raw, s.class, s.width}
		pos += int(s.width)
	}
	c.r.Pos = pos + int(a.tail)
}

func (c *Cursor) decodeSlowly(s *step, pos int) int {
	r := &c.r
	r.Pos = pos
	if pos > len(r.Data) {
		r.Truncated()
	}
	l, raw := s.layout, s.operand
	for l.storage == storedIndirect {
		form := r.ULEB()
		l = layoutOf(form, c.unit.Encoding)
		if l.class == classUnknown {
			c.Failf("unknown attribute form %#x", form)
		} else if form == formImplicitConst {
			l.storage = storedSLEB
		}
	}
	switch l.storage {
	case storedFixed:
		raw = r.Uint(int(l.width))
	case storedULEB:
		raw = r.ULEB()
	case storedIndexPast:
		raw = min(r.ULEB(), 1<<32-1) << 32
		raw |= uint64(r.Uint32())
	case storedSLEB:
		raw = uint64(r.SLEB())
	case storedString:
		start := r.Pos
		raw = span(start, len(r.CString()))
	case storedBlock, storedBytes:
		length := uint64(l.width)
		if l.width == 0 {
			length = r.ULEB()
		} else if l.storage == storedBlock {
			length = r.Uint(int(l.width))
		}
		start := r.Pos
		raw = span(start, len(r.Bytes(length)))
	}
	c.values[s.field&unwanted] = value{raw, l.class, l.width}
	return r.Pos
}

func span(start, length int) uint64 { return uint64(start)<<32 | uint64(length) }

func (c *Cursor) spanned(raw uint64) []byte {
	start, end := raw>>32, raw>>32+raw&0xffffffff
	return c.r.Data[start:end:end]
}
