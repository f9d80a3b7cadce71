package llvm

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/format/binio"
)

// indirectCalls returns the addresses of a function's instructions that call, or tail-call, through a pointer.
func (m *image) indirectCalls(entry, size uint64) []uint64 {
	code := m.bytesAt(entry, size)
	switch m.Machine {
	case elf.EM_AARCH64:
		return scanWords(entry, code, binio.Little, arm64CallsPointer)
	case elf.EM_ARM:
		const littleEndianCode = 0x00800000 // BE8
		if m.Flags&littleEndianCode != 0 {
			return scanWords(entry, code, binio.Little, a32CallsPointer)
		}
		return scanWords(entry, code, m.Order, a32CallsPointer)
	}
	return nil
}

func scanWords(entry uint64, code []byte, order binio.Order, callsPointer func(previous, word uint32) bool) (calls []uint64) {
	var previous uint32
	for at := 0; at+4 <= len(code); at += 4 {
		word := order.Uint32(code[at:])
		if callsPointer(previous, word) {
			calls = append(calls, entry+uint64(at))
		}
		previous = word
	}
	return calls
}

func arm64CallsPointer(previous, word uint32) bool {
	const (
		branchMask, branch, link = 0xfedff000, 0xd61f0000, 1 << 21 // br and blr, with or without authentication
		addMask, add             = 0xff000000, 0x8b000000
	)
	endsSwitch := word&link == 0 && previous&addMask == add && previous&31 == word>>5&31
	return word&branchMask == branch && !endsSwitch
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
