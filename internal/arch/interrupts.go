package arch

import (
	"bytes"
	"encoding/binary"
)

// Interrupts describes a processor that takes an interrupt on the stack that is in use, and has no standard table in the file.
type Interrupts struct {
	// Name tells the kernels' ports apart.
	Name string
	// Pushed is what the processor itself puts on the stack.
	Pushed int64
	// Return reports whether some code starts with a return from an interrupt, and of which level.
	// A handler of one level does not mask those of the levels above.
	Return func(code []byte) (level int, isReturn bool)
	// Mask reports whether some code starts with an instruction that may change the mask of level 0, and if so whether it may lift it.
	Mask func(code []byte) (enables, changes bool)
}

// InterruptLevels is the most that any processor has.
const InterruptLevels = 4

func interruptsOfI386() *Interrupts {
	const iret, cli, sti = 0xcf, 0xfa, 0xfb
	const farReturnPastFlags = "\xca\x04\x00" // lret $4
	return &Interrupts{
		Name: "i386", Pushed: 3 * 4, // EFLAGS, CS and EIP
		Return: func(code []byte) (int, bool) {
			return 0, bytes.HasPrefix(code, []byte{iret}) || bytes.HasPrefix(code, []byte(farReturnPastFlags))
		},
		Mask: func(code []byte) (enables, changes bool) {
			return len(code) > 0 && code[0] == sti, len(code) > 0 && (code[0] == sti || code[0] == cli)
		},
	}
}

func interruptsOfPowerPC() *Interrupts {
	const rfi, rfci, rfdi, rfmci = 0x4c00_0064, 0x4c00_0066, 0x4c00_004e, 0x4c00_004c
	const opcodes, mtmsr, wrtee, wrteei, enable = 0xfc00_07fe, 0x7c00_0124, 0x7c00_0106, 0x7c00_0146, 0x8000
	levels := map[uint32]int{rfi: 0, rfci: 1, rfdi: 2, rfmci: 3}
	first := func(code []byte) uint32 {
		if len(code) < 4 {
			return 0
		}
		return binary.BigEndian.Uint32(code)
	}
	return &Interrupts{
		Name: "PowerPC",
		Return: func(code []byte) (int, bool) {
			level, isReturn := levels[first(code)]
			return level, isReturn
		},
		Mask: func(code []byte) (enables, changes bool) {
			switch word := first(code); word & opcodes {
			case mtmsr, wrtee:
				return true, true
			case wrteei:
				return word&enable != 0, true
			}
			return false, false
		},
	}
}
