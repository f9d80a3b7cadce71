package arch

import "github.com/innards-dev/innards/internal/binio"

// Fixup is what a linker does for one type of relocation in an object file: it puts Target + addend - Base into a Field.
// The zero Fixup is a type that is not modelled.
type Fixup struct {
	Target FixupTarget
	Base   FixupBase
	Field
	// IsBranch says that the linker may go by way of a veneer. It must if the target's pointer does not have the CodeBit.
	IsBranch bool
	CodeBit  uint64
	// MayBeFar says that the place is the start of an instruction which insn.Set.Redirected can aim, if the value does not fit.
	MayBeFar bool
	// DropsAddend says that the addend does not move the target.
	DropsAddend bool
	// AddsField says that what is in the field counts too, even in SHT_RELA.
	AddsField bool
	// ByOpcode, if not nil, gives the real Fixup for the code at the place.
	ByOpcode func(code []byte) Fixup
}

// FixupTarget is what a relocation is about.
type FixupTarget uint8

// The targets.
const (
	NotModelled  FixupTarget = iota
	Nothing                  // it is a hint to the linker
	AsInDebug                // it is arithmetic on data, which elffile knows from the debug sections
	TheSymbol                // its address
	ItsSlot                  // the address of a slot of the GOT that holds the symbol's
	TheGOT                   // its address
	ThreadOffset             // of a thread-local variable
	ThreadSlot               // the address of the slots that describe such a variable
	UpperHalf                // the symbol is on an instruction, and this is the rest of that one's value: RISC-V's %pcrel_lo
)

// FixupBase is what a value counts from.
type FixupBase uint8

// The bases.
const (
	FromZero     FixupBase = iota
	FromPlace              // the address of the field
	FromWord               // that, rounded down to 4 bytes
	FromNextWord           // or up
	FromPage               // both addresses are rounded down to 4 KiB
	FromGOT
)

// Field is where the bits of a value lie in an instruction, or in data. For RISC-V's jal, which has bit 20 of its
// distance in bit 31, bits 1 to 10 from bit 21, and so on:
//
//	Field{Size: 4, Bits: 21, Runs: []Run{{20, 1, 31}, {1, 10, 21}, {11, 1, 20}, {12, 8, 12}}}
type Field struct {
	Size int // in bytes
	// Runs are nil if the value takes all those bytes.
	Runs []Run
	// Bits, if not 0, is the width that the value must fit, with a sign unless it IsUnsigned.
	Bits       uint8
	IsUnsigned bool
	// Round is added before the bits are taken, where another field has the lower ones with a sign.
	Round int64
	// IsPair says that a second instruction follows in the same Field, whose Runs take the value without Round.
	IsPair bool
	// IsThumb says that it is two halfwords, the high one first. In a bl or b.w, two bits are also mixed with the sign.
	IsThumb, MixesSign bool
	// Set and Clear are further bits of the instruction that are changed.
	Set, Clear uint64
	// HoldsLow says that the addend in a SHT_REL field is not shifted, though the value is: movt.
	HoldsLow bool
}

// Run is some bits of a value, and their place.
type Run struct{ From, Count, To uint8 }

func (f *Field) read(order binio.Order, b []byte) uint64 {
	if f.IsThumb {
		return order.Uint(b[:2])<<16 | order.Uint(b[2:4])
	}
	return order.Uint(b[:f.Size])
}

// mixSign converts between the J and the I bits of Thumb's long branches, in either direction.
func (f *Field) mixSign(word uint64) uint64 {
	const sign, j1, j2 = 1 << 26, 1 << 13, 1 << 11
	if f.MixesSign && word&sign == 0 {
		word ^= j1 | j2
	}
	return word
}

// Addend returns the value that is in a field, as SHT_REL keeps it.
func (f *Field) Addend(order binio.Order, b []byte) int64 {
	word := f.mixSign(f.read(order, b))
	if f.Runs == nil {
		return binio.SignExtend(word, uint8(8*f.Size))
	}
	var n uint64
	var width uint8
	for _, r := range f.Runs {
		n |= word >> r.To & (1<<r.Count - 1) << r.From
		width = max(width, r.From+r.Count)
	}
	if f.HoldsLow {
		return binio.SignExtend(n>>16, 16)
	}
	return binio.SignExtend(n, width)
}

// Put reports false, and changes nothing, if the value does not fit.
func (f *Field) Put(order binio.Order, b []byte, value int64) bool {
	rounded := value + f.Round
	switch {
	case f.Bits == 0:
	case f.IsUnsigned && uint64(rounded)>>f.Bits != 0, !f.IsUnsigned && binio.SignExtend(uint64(rounded), f.Bits) != rounded:
		return false
	}
	word := uint64(value)
	if f.Runs != nil {
		word = f.read(order, b)&^f.Clear | f.Set
	}
	for _, r := range f.Runs {
		from, mask := rounded, uint64(1)<<r.Count-1
		if f.IsPair && r.To >= 32 {
			from = value
		}
		word = word&^(mask<<r.To) | uint64(from)>>r.From&mask<<r.To
	}
	word = f.mixSign(word)
	if f.IsThumb {
		word = word&0xffff<<16 | word>>16
	}
	order.Put(b[:f.Size], word)
	return true
}

func whole(size int) Field { return Field{Size: size} }

func signed(size int) Field { return Field{Size: size, Bits: uint8(8 * size)} }

// inWord is a field of a 32-bit instruction.
func inWord(bits uint8, runs ...Run) Field { return Field{Size: 4, Bits: bits, Runs: runs} }

func absolute(f Field) Fixup { return Fixup{Target: TheSymbol, Field: f} }

func relative(f Field) Fixup { return Fixup{Target: TheSymbol, Base: FromPlace, Field: f} }

func branch(f Field) Fixup {
	return Fixup{Target: TheSymbol, Base: FromPlace, Field: f, IsBranch: true}
}
