package dwarf

// Unit returns the unit that the cursor is in.
func (c *Cursor) Unit() *Unit { return c.unit }

// Seek moves to an entry of the current unit, and decodes it. Depth then means nothing.
func (c *Cursor) Seek(offset Offset) bool {
	position := offset - c.unit.Offset
	switch {
	case c.Err() != nil:
		return false
	case position >= Offset(len(c.r.Data)) || int(position) < c.unit.firstEntry || c.r.Data[position] == 0:
		c.Failf("a reference to %#x leads to no entry", offset)
		return false
	}
	c.r.Pos, c.undecoded = int(position), nil
	found := c.Next()
	c.Decode()
	return found && c.Err() == nil
}

// SkipChildren jumps over all that is below the current entry, if the entry
// says where its sibling is. Otherwise Next walks through it as usual.
func (c *Cursor) SkipChildren(sibling Field) {
	if !c.HasChildren || !c.Has(sibling) {
		return
	}
	c.Decode()
	if v := c.get(sibling); v.class == classUnitRef && v.raw >= uint64(c.r.Pos) && v.raw <= uint64(len(c.r.Data)) {
		c.r.Pos, c.nextDepth = int(v.raw), c.Depth
	}
}
