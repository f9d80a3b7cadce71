package thumb

import "github.com/innards-dev/innards/internal/arch/insn"

// BigEndian returns Thumb or A32 as it is in a BE32 image. A BE8 image has big-endian data, but its instructions are little-endian.
func BigEndian(little *insn.Set) *insn.Set {
	unit := little.Alignment
	swapped := func(code []byte) []byte {
		room := make([]byte, min(len(code), 4)/unit*unit)
		for i := range room {
			room[i] = code[i^(unit-1)]
		}
		return room
	}
	big := *little
	big.Decode = func(in *insn.Inst, code []byte, address uint64, mode insn.Mode) bool {
		return little.Decode(in, swapped(code), address, mode)
	}
	big.Moves = func(out []insn.Op, in *insn.Inst, code []byte, address uint64, mode insn.Mode) []insn.Op {
		return little.Moves(out, in, swapped(code), address, mode)
	}
	big.Bank = func(code []byte) (insn.BankAccess, bool) { return little.Bank(swapped(code)) }
	if little.Control != nil {
		big.Control = func(code []byte) (insn.Control, bool) { return little.Control(swapped(code)) }
	}
	return &big
}
