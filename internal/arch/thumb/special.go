package thumb

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// vectorBaseAccess describes an mcr or mrc of VBAR, whose low 28 bits are the same in both sets.
func vectorBaseAccess(w word) (access insn.Control, ok bool) {
	if !w.is(0x0fef_0fff, 0x0e0c_0f10) || w.bits(31, 28) == unconditional || w.bits(15, 12) == pcNumber {
		return access, false
	}
	register := r0 + insn.Reg(w.bits(15, 12))
	if w.bit(20) {
		return insn.Control{Register: insn.TrapVector, Dst: register}, true
	}
	return insn.Control{Register: insn.TrapVector, Change: insn.Writes, Src: register}, true
}

// controlAccessA32 is insn.Set.Control.
func controlAccessA32(code []byte) (access insn.Control, ok bool) {
	if len(code) < 4 {
		return access, false
	}
	return vectorBaseAccess(word(binary.LittleEndian.Uint32(code)))
}

// controlAccess is the same for Thumb, where it also has the M profile's registers.
func controlAccess(code []byte) (access insn.Control, ok bool) {
	if len(code) < 4 {
		return access, false
	}
	first, second := binary.LittleEndian.Uint16(code), binary.LittleEndian.Uint16(code[2:])
	switch {
	case first>>8 == 0xee:
		return vectorBaseAccess(word(first)<<16 | word(second))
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

// bitTest is insn.Set.BitTest, for tst with a low register or with a constant of one byte.
func bitTest(code []byte) (test insn.Op, ok bool) {
	if len(code) < 4 {
		return test, false
	}
	switch first, second := binary.LittleEndian.Uint16(code), binary.LittleEndian.Uint16(code[2:]); {
	case first&0xffc0 == 0x4200:
		return insn.Op{Kind: insn.And, A: r0 + insn.Reg(first&7), B: r0 + insn.Reg(first>>3&7)}, true
	case first&0xfff0 == 0xf010 && second&0xff00 == 0x0f00:
		return insn.Op{Kind: insn.And, A: r0 + insn.Reg(first&0xf), Imm: int64(second & 0xff)}, true
	}
	return test, false
}

// The bits of the A and R profiles' CPSR that an instruction may write.
const (
	modeBits    = 0x1f
	controlByte = 0xff
)

// bankAccessA32 is insn.Set.Bank.
func bankAccessA32(code []byte) (access insn.BankAccess, ok bool) {
	if len(code) < 4 {
		return access, false
	}
	w := word(binary.LittleEndian.Uint32(code))
	switch isConditional := w.bits(31, 28) != unconditional; {
	case w.is(0xfff1_fe20, 0xf100_0000):
		return changeState(w.bits(19, 18), w.bits(7, 6), w.bit(17), w.bits(4, 0)), true
	case w.is(0xfe5f_ffe0, 0xf84d_0500):
		return saveReturn(w.bits(24, 23) == 0b10, w.bit(21), w.bits(4, 0)), true
	case !isConditional:
		return access, false
	case w.is(0x0fff_0fff, 0x010f_0000):
		return insn.BankAccess{Kind: insn.ReadsStatus, Register: r0 + insn.Reg(w.bits(15, 12))}, true
	case w.is(0x0ff1_fff0, 0x0121_f000):
		return insn.BankAccess{Kind: insn.WritesStatus, Register: r0 + insn.Reg(w.bits(3, 0)), Mask: controlByte}, true
	case w.is(0x0ff1_f000, 0x0321_f000):
		return insn.BankAccess{Kind: insn.WritesStatus, Bits: uint8(w.rotatedImmediate()), Mask: controlByte}, true
	}
	isBanked := w.is(0x0ff0_0eff, 0x0100_0200) || w.is(0x0ff0_fef0, 0x0120_f200) // mrs, msr
	listsUserSP := w.is(0x0e40_2000, 0x0840_2000) && (!w.bit(20) || !w.bit(pcNumber))
	switch {
	case listsUserSP && w.bit(20):
		return insn.BankAccess{Kind: insn.LoadsUserRegisters}, true
	case listsUserSP:
		return insn.BankAccess{Kind: insn.StoresUserRegisters}, true
	}
	return insn.BankAccess{Kind: insn.UsesOtherMode}, isBanked
}

// bankAccess is the same for Thumb.
func bankAccess(code []byte) (access insn.BankAccess, ok bool) {
	if len(code) < 2 {
		return access, false
	}
	w := word(binary.LittleEndian.Uint16(code))
	if w.is(0xffe8, 0xb660) {
		return changeState(0b10|w.bits(4, 4), w.bits(1, 0), false, 0), true
	}
	if len(code) < 4 {
		return access, false
	}
	w = w<<16 | word(binary.LittleEndian.Uint16(code[2:]))
	switch {
	case w.is(0xffff_f800, 0xf3af_8000) && w.bits(10, 8) != 0:
		return changeState(w.bits(10, 9), w.bits(6, 5), w.bit(8), w.bits(4, 0)), true
	case w.is(0xfe5f_ffe0, 0xe80d_c000) && w.bit(24) == w.bit(23):
		return saveReturn(!w.bit(24), w.bit(21), w.bits(4, 0)), true
	case w.is(0xffff_f0ff, 0xf3ef_8000):
		return insn.BankAccess{Kind: insn.ReadsStatus, Register: r0 + insn.Reg(w.bits(11, 8))}, true
	case w.is(0xfff0_f1ff, 0xf380_8100):
		return insn.BankAccess{Kind: insn.WritesStatus, Register: r0 + insn.Reg(w.bits(19, 16)), Mask: controlByte}, true
	}
	return insn.BankAccess{Kind: insn.UsesOtherMode}, w.is(0xfff0_f020, 0xf3e0_8020) || w.is(0xfff0_f020, 0xf380_8020)
}

// changeState describes cps. The masks are those of IRQ and FIQ.
func changeState(effect, masks uint32, setsMode bool, mode uint32) insn.BankAccess {
	const enable, disable = 0b10, 0b11
	access := insn.BankAccess{Kind: insn.WritesStatus}
	if effect >= enable {
		access.Mask = uint8(masks << 6)
	}
	if effect == disable {
		access.Bits = access.Mask
	}
	if setsMode {
		access.Mask, access.Bits = access.Mask|modeBits, access.Bits|uint8(mode)
	}
	return access
}

// saveReturn describes srs.
func saveReturn(decrementsBefore, writeBack bool, mode uint32) insn.BankAccess {
	if !decrementsBefore || !writeBack {
		return insn.BankAccess{Kind: insn.UsesOtherMode}
	}
	return insn.BankAccess{Kind: insn.PushesToMode, Bits: uint8(mode)}
}
