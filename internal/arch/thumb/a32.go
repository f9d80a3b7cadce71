package thumb

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/innards-dev/innards/internal/binio"
)

// SlotOfA32Stub reads a PLT entry of 32-bit ARM, which is A32 code even in a Thumb program:
// any "bx pc" for Thumb callers, additions to ip from pc, and a load of pc.
func SlotOfA32Stub(code []byte, address uint64) (slot uint64, ok bool) {
	const bxPC, addToPC, addToIP, loadPC = 0x4778, 0xe28fc, 0xe28cc, 0xe5bcf
	if len(code) >= 4 && binary.LittleEndian.Uint16(code) == bxPC {
		code, address = code[4:], address+4
	}
	if slot, ok := slotOfLongStub(code, address); ok {
		return slot, true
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

// slotOfLongStub reads the form that mold always uses, and lld for a distant GOT:
//
//	ldr ip, [pc, #4]
//	add ip, ip, pc
//	ldr pc, [ip]
//	.word the distance to the slot from here
func slotOfLongStub(code []byte, address uint64) (slot uint64, ok bool) {
	const instructions = "\x04\xc0\x9f\xe5\x0f\xc0\x8c\xe0\x00\xf0\x9c\xe5"
	distance, isLong := bytes.CutPrefix(code, []byte(instructions))
	if !isLong || len(distance) < 4 {
		return 0, false
	}
	return uint64(uint32(address) + uint32(len(instructions)) + binary.LittleEndian.Uint32(distance)), true
}

// PointerCallsInA32 returns the instructions in some A32 code that call, or tail-call, through a register.
func PointerCallsInA32(code []byte, address uint64, order binio.Order) (calls []uint64) {
	var previous uint32
	for at := 0; at+4 <= len(code); at += 4 {
		word := order.Uint32(code[at:])
		if a32CallsPointer(previous, word) {
			calls = append(calls, address+uint64(at))
		}
		previous = word
	}
	return calls
}

func a32CallsPointer(previous, word uint32) bool {
	const (
		branchMask, branch = 0x0fffffd0, 0x012fff10 // bx and blx
		linkRegister, link = 14, 1 << 5
		moveMask, setLink  = 0x0fffffff, 0x01a0e00f // mov lr, pc
	)
	if word&branchMask == branch {
		return word&link != 0 || word&15 != linkRegister
	}
	return previous&moveMask == setLink && word>>25&7 != 5 // anything but a direct branch
}
