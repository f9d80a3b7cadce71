package thumb

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// controlAccess is insn.Set.Control, for the M profile.
func controlAccess(code []byte) (access insn.Control, ok bool) {
	if len(code) < 4 {
		return access, false
	}
	first, second := binary.LittleEndian.Uint16(code), binary.LittleEndian.Uint16(code[2:])
	switch {
	case second&0xf000 != 0x8000:
		return access, false
	case first == 0xf3ef: // mrs
		access.Dst = r0 + insn.Reg(second>>8&0xf)
	case first&0xfff0 == 0xf380: // msr
		access.Change, access.Src = insn.Writes, r0+insn.Reg(first&0xf)
	default:
		return access, false
	}
	switch second & 0xff {
	case msp:
		access.Register = insn.MainStack
	case psp:
		access.Register = insn.ProcessStack
	case controlRegister:
		access.Register = insn.StackChoice
	}
	return access, true
}
