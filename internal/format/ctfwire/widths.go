package ctfwire

// Widths is all that sets version 3 apart from version 2.
type Widths struct {
	Word       int    // bytes in a type ID, an info word and a size field
	MaxVlen    uint32 // the most members, enumerators or arguments
	ChildBit   uint32 // set in the IDs of a child's own types
	Sentinel   uint32 // a size field that says the true size follows
	LongStruct uint64 // structs of at least this many bytes use long members
}

// WidthsOf returns the widths of version 2 or 3.
func WidthsOf(version int) Widths {
	if version == 2 {
		return Widths{Word: 2, MaxVlen: 0x3ff, ChildBit: 1 << 15, Sentinel: 0xffff, LongStruct: 1 << 13}
	}
	return Widths{Word: 4, MaxVlen: 0xffffff, ChildBit: 1 << 31, Sentinel: 0xffffffff, LongStruct: 1 << 29}
}

// Info is the word that starts a type record or a function entry.
type Info struct {
	Kind uint8
	Root bool
	Vlen uint32
}

// shifts returns the positions of the kind and the root bit.
func (w Widths) shifts() (kind, root int) {
	if w.Word == 2 {
		return 11, 10
	}
	return 26, 25
}

// Info takes an info word apart.
func (w Widths) Info(word uint32) Info {
	kind, root := w.shifts()
	return Info{Kind: uint8(word >> kind), Root: word>>root&1 != 0, Vlen: word & w.MaxVlen}
}

// InfoWord puts an info word together.
func (w Widths) InfoWord(info Info) uint32 {
	kind, root := w.shifts()
	word := uint32(info.Kind)<<kind | info.Vlen
	if info.Root {
		word |= 1 << root
	}
	return word
}

const wideChildBit = 1 << 31

// Widen returns a stored ID in the form of version 3, which is also ctype's.
func (w Widths) Widen(id uint32) uint32 {
	if id&w.ChildBit != 0 {
		return id&^w.ChildBit | wideChildBit
	}
	return id
}

// Narrow undoes Widen. It reports false if the ID does not fit.
func (w Widths) Narrow(id uint32) (uint32, bool) {
	narrow := id &^ wideChildBit
	fits := narrow < w.ChildBit
	if id&wideChildBit != 0 {
		narrow |= w.ChildBit
	}
	// Readers take the sentinel for a size, whatever the kind of the record.
	return narrow, fits && narrow != w.Sentinel
}

// EnumeratorValue returns the 32 bits that CTF keeps of an enumerator. It
// reports false if they would not read back as the same bit pattern in an enum
// of that size, since readers extend the sign.
func EnumeratorValue(value int64, enumSize uint64) (int32, bool) {
	return int32(value), value == int64(int32(value)) || (enumSize <= 4 && value == int64(uint32(value)))
}

// Encoding is the word that follows an integer's or a float's record.
type Encoding struct {
	Format       uint8 // an integer's flags, or a float's format
	Offset, Bits uint16
}

// EncodingOf takes that word apart.
func EncodingOf(word uint32) Encoding {
	return Encoding{Format: uint8(word >> 24), Offset: uint16(word >> 16 & 0xff), Bits: uint16(word)}
}
