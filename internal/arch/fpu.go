package arch

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
)

// The DWARF numbers of Arm's s0 and d0, and of RISC-V's f0.
const (
	FirstSingle = 64
	FirstDouble = 256
	FirstF      = 32
)

// FloatCount is how many registers each of those starts.
const FloatCount = 32

// FloatNumber returns the DWARF number of the floating-point register that has a name in lower case.
func (b *Board) FloatNumber(name string) (number uint32, isFloat bool) {
	for first, names := range b.Floats {
		if i := slices.Index(names, name); i >= 0 {
			return first + uint32(i), true
		}
	}
	digits, isPlain := strings.CutPrefix(name, "f")
	n, err := strconv.ParseUint(digits, 10, 5)
	return FirstF + uint32(n), isPlain && err == nil && b.Floats[FirstF] != nil
}

// FloatName returns "" for a DWARF number that is not that of a floating-point register.
func (b *Board) FloatName(number uint32) string {
	for first, names := range b.Floats {
		if number-first < FloatCount {
			return names[number-first]
		}
	}
	return ""
}

// Singles returns the lower of the two registers that make up one of Arm's d0 to d15.
func Singles(double uint32) (lower uint32, isPair bool) {
	return FirstSingle + 2*(double-FirstDouble), double-FirstDouble < FloatCount/2
}

func (b *Board) addARMFloats() {
	b.Floats = map[uint32][]string{FirstSingle: numbered("s", FloatCount), FirstDouble: numbered("d", FloatCount)}
	b.PreservedFloatBytes, b.FloatTransfer = 4, floatTransferOfARM
	for n := range uint32(FloatCount / 2) {
		b.PreservedFloats = append(b.PreservedFloats, FirstSingle+FloatCount/2+n)
	}
}

// addRISCVFloats takes the ELF header's flags, whose ABI says how much of fs0 to fs11 a call preserves.
func (b *Board) addRISCVFloats(flags uint32) {
	names := slices.Concat(numbered("ft", 8), numbered("fs", 2), numbered("fa", 8), numbered("fs", 12)[2:], numbered("ft", 12)[8:])
	b.Floats, b.FloatTransfer = map[uint32][]string{FirstF: names}, floatTransferOfRISCV
	b.PreservedFloatBytes = [...]int{0, 4, 8, 8}[flags>>1&3]
	for i, name := range names {
		if strings.HasPrefix(name, "fs") && b.PreservedFloatBytes > 0 {
			b.PreservedFloats = append(b.PreservedFloats, FirstF+uint32(i))
		}
	}
}

// FloatTransfer is a load or store of floating-point registers that follow one another. All have their DWARF numbers.
type FloatTransfer struct {
	First, Count uint32
	Size         int // of each, in bytes
	Base         uint32
	Offset       int64 // of the first, from what Base holds before the instruction
	IsLoad       bool
}

// floatTransferOfARM decodes vldr, vstr, vldm and vstm.
func floatTransferOfARM(code []byte, isPlain bool) (t FloatTransfer) {
	if len(code) < 4 {
		return t
	}
	w := binary.LittleEndian.Uint32(code)
	if !isPlain {
		w = w<<16 | w>>16
	}
	isBefore, isUp, writesBack := w>>24&1 != 0, w>>23&1 != 0, w>>21&1 != 0
	isOne := isBefore && !writesBack
	if w&0x0e00_0e00 != 0x0c00_0a00 || w>>28 == 0xf || (!isPlain && w>>28 != 0xe) || (!isOne && isBefore == isUp) {
		return t
	}
	words, high, low := w&0xff, w>>12&15, w>>22&1
	t = FloatTransfer{First: FirstSingle + (high<<1 | low), Count: words, Size: 4, Base: w >> 16 & 15, IsLoad: w>>20&1 != 0}
	if w>>8&1 != 0 {
		t.First, t.Count, t.Size = FirstDouble+(low<<4|high), words/2, 8
	}
	if isOne {
		t.Count, t.Offset = 1, 4*int64(words)
	}
	if !isUp {
		t.Offset = -4 * int64(words)
	}
	return t
}

// floatTransferOfRISCV decodes RV32's flw, fld, fsw and fsd, and their compressed forms.
func floatTransferOfRISCV(code []byte, _ bool) (t FloatTransfer) {
	const load, store, sp = 0x07, 0x27, 2
	var padded [4]byte
	copy(padded[:], code)
	w := binary.LittleEndian.Uint32(padded[:])
	if opcode, width := w&0x7f, w>>12&7; (opcode == load || opcode == store) && width>>1 == 1 {
		t = FloatTransfer{First: FirstF + w>>7&31, Count: 1, Size: 1 << width, Base: w >> 15 & 31, Offset: int64(int32(w) >> 20), IsLoad: opcode == load}
		if !t.IsLoad {
			t.First, t.Offset = FirstF+w>>20&31, t.Offset&^31|int64(w>>7&31)
		}
		return t
	}
	if w&1 != 0 || w>>13&1 == 0 {
		return t
	}
	t = FloatTransfer{First: FirstF + 8 + w>>2&7, Count: 1, Size: 8 >> (w >> 14 & 1), Base: 8 + w>>7&7, IsLoad: w>>15&1 == 0}
	// The bits of an offset that its alignment leaves free hold those from 6 up.
	field := w>>10&7<<3 | w>>6&1<<2 | w>>5&1
	switch isFromSP := w&2 != 0; {
	case isFromSP && t.IsLoad:
		t.First, t.Base, field = FirstF+w>>7&31, sp, w>>12&1<<5|w>>2&31
	case isFromSP:
		t.First, t.Base, field = FirstF+w>>2&31, sp, w>>7&63
	case t.Size == 8:
		field = w>>10&7<<3 | w>>5&3
	}
	free := uint32(t.Size - 1)
	t.Offset = int64(field&^free | field&free<<6)
	return t
}
