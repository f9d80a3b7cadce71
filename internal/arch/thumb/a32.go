package thumb

import (
	"encoding/binary"
	"math/bits"
)

// SlotOfA32Stub reads a PLT entry of 32-bit ARM, which is A32 code even in a Thumb program:
// any "bx pc" for Thumb callers, additions to ip from pc, and a load of pc.
func SlotOfA32Stub(code []byte, address uint64) (slot uint64, ok bool) {
	const bxPC, addToPC, addToIP, loadPC = 0x4778, 0xe28fc, 0xe28cc, 0xe5bcf
	if len(code) >= 4 && binary.LittleEndian.Uint16(code) == bxPC {
		code, address = code[4:], address+4
	}
	sum := uint32(address) + 8
	for want := uint32(addToPC); len(code) >= 4; code, want = code[4:], addToIP {
		switch word := binary.LittleEndian.Uint32(code); {
		case word>>12 == want:
			sum += bits.RotateLeft32(word&0xff, -2*int(word>>8&0xf))
		case word>>12 == loadPC && want == addToIP:
			return uint64(sum + word&0xfff), true
		default:
			return 0, false
		}
	}
	return 0, false
}
