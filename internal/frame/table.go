package frame

import "github.com/innards-dev/innards/internal/binio"

// Table is a run of constant entries, each of which gives an address. Entry i is at Start + i*Stride, and gives
//
//	(entry << shift) + add
//
// So a table of functions has neither a shift nor an add, and a Thumb switch has a shift of 1 and adds its own address.
type Table struct {
	Start  uint64
	Stride uint64
	Count  uint64 // 0 if nothing limits the index
	// IsChecked says that Count comes from a comparison, not from the width of the index.
	IsChecked bool
	// IsReloaded says that the index may have been loaded again after that comparison, and may since have changed.
	IsReloaded bool
	// IsStepped says that a loop reads the entries from Start on. Otherwise Start may lie
	// outside the table, where a compiler folded a part of the index into it.
	IsStepped bool
	// IsMerged says that paths with different starts meet in it, so that it may run through several arrays and all between them.
	IsMerged bool
	// Back is how far Start is before the address that the code formed, which may then be the table that is meant.
	Back uint64

	size       uint8 // of an entry; 0 if there is no table, and the address is add alone
	isSigned   bool
	isGuessed  bool // Start comes from a hint, or the index counts back from it
	isRelative bool // an entry counts from its own address
	isIndirect bool // an entry points at a structure, whose word at field is what counts
	field      uint64
	shift      uint8
	add        uint64
}

// Entry returns the address that entry i gives, with any CodeBit. If it fails, that is the address of what is not constant.
func (t *Table) Entry(p Program, i uint64, wordSize int) (uint64, bool) {
	at := t.placeOf(i)
	entry, ok := p.Constant(at, int(t.size), true)
	if ok && t.isIndirect && entry != 0 {
		at = entry + t.field
		entry, ok = p.Constant(at, wordSize, true)
	}
	if !ok {
		return at, false
	}
	return t.addressFrom(i, entry, uint8(wordSize)), true
}

// IsPlain reports whether each entry is itself the address.
func (t *Table) IsPlain(wordSize int) bool {
	return int(t.size) == wordSize && !t.isIndirect && !t.isRelative && t.shift == 0 && t.add == 0
}

// Structure returns the address of the structure that entry i points at. It fails if the entries are of another kind.
func (t *Table) Structure(p Program, i uint64) (uint64, bool) {
	entry, ok := p.Constant(t.placeOf(i), int(t.size), true)
	return entry, ok && t.isIndirect
}

func (t *Table) placeOf(i uint64) uint64 { return t.Start + i*t.Stride }

func (t *Table) addressFrom(i, entry uint64, wordSize uint8) uint64 {
	if t.isSigned {
		entry = uint64(binio.SignExtend(entry, 8*t.size))
	}
	entry <<= t.shift
	if t.isRelative {
		entry += t.placeOf(i)
	}
	return (entry + t.add) & ones(wordSize)
}

// isConstant reports whether this is one known address, which a choice keeps in the form of a table.
func (t *Table) isConstant() bool { return t.size == 0 }
