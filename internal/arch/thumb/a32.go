package thumb

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// A32 returns Arm's 32-bit instruction set, from ARMv4 to ARMv8. It has the registers and the calling convention of Machine.
func A32() *insn.Set {
	return &insn.Set{Name: "A32", Decode: decodeA32, Moves: movesA32, Control: controlAccessA32, Bank: bankAccessA32, Alignment: 4, CallLengths: []int{4}, IsPredicated: true}
}

// The values of the condition field that are no test of the flags.
const (
	always        = 0b1110
	unconditional = 0b1111 // marks instructions that have no such field
)

func decodeA32(in *insn.Inst, code []byte, address uint64, mode insn.Mode) bool {
	if len(code) < 4 || address%4 != 0 {
		return false
	}
	d := decoderOfA32(in, code, address)
	in.Reset(4)
	in.Guard = condition(d.bits(31, 28))
	if shared, isShared := d.asThumb(); isShared {
		d.word = shared
		d.wide()
		return !d.refused
	}
	d.integer()
	d.joinLink(mode)
	if in.Flow == insn.Jump && in.Via == insn.None {
		in.When, in.Guard = in.Guard, insn.Always
	}
	return !d.refused
}

func decoderOfA32(in *insn.Inst, code []byte, address uint64) decoder {
	return decoder{word: word(binary.LittleEndian.Uint32(code)), in: in, pc: uint32(address) + 8, isA32: true}
}

// asThumb returns the Thumb encoding of an instruction for a coprocessor, the FPU or NEON. The two differ only in their top byte.
func (w word) asThumb() (word, bool) {
	rest := w & 0x00ff_ffff
	switch {
	case w.is(0xfe00_0000, 0xf200_0000): // NEON's arithmetic
		return 0xef00_0000 | w&0x0100_0000<<4 | rest, true
	case w.is(0xff10_0000, 0xf400_0000): // its elements and structures
		return 0xf900_0000 | rest, true
	case w.bits(27, 26) != 0b11 || w.bits(25, 24) == 0b11:
		return 0, false
	case w.bits(31, 28) == unconditional:
		return w, true
	}
	return always<<28 | w&0x0fff_ffff, true
}

func (d *decoder) integer() {
	switch group := d.bits(27, 25); {
	case d.bits(31, 28) == unconditional:
		d.withoutCondition()
	case d.word == 0: // what linkers fill gaps with, and which does nothing
		d.in.Guard, d.in.Padding = insn.Always, true
	case d.is(0x0f00_00f0, 0x0000_0090):
		d.multiplyA32()
	case d.is(0x0f00_00f0, 0x0100_0090):
		d.synchronization()
	case d.is(0x0e00_0090, 0x0000_0090):
		d.halfwordOrDual()
	case d.is(0x0f90_0080, 0x0100_0080):
		d.multiplyHalves()
	case d.is(0x0f90_0000, 0x0100_0000):
		d.miscellaneous()
	case d.is(0x0fb0_0000, 0x0320_0000):
		d.hintOrStatus()
	case d.is(0x0fb0_0000, 0x0300_0000):
		d.moveHalf()
	case group <= 0b001:
		d.dataProcessing()
	case group == 0b011 && d.bit(4):
		d.media()
	case group <= 0b011:
		d.wordOrByte()
	case group == 0b100:
		d.block()
	case group == 0b101 && d.bit(24):
		d.branch(insn.Call, d.branchOffset())
	case group == 0b101:
		d.branch(insn.Jump, d.branchOffset())
	default: // svc
		const semihosting = 0x12_3456
		d.in.Trap, d.in.Debugger = true, d.bits(23, 0) == semihosting
		d.clobber(r0)
	}
}

func (d *decoder) branchOffset() int32 { return signExtend(d.bits(23, 0)<<2, 26) }

// joinLink makes a call of the two instructions that ARMv4 has in place of blx. The first hands its condition on as the mode.
//
//	mov lr, pc     lr is the address after the next instruction
//	bx  r3         so this is a call
func (d *decoder) joinLink(mode insn.Mode) {
	in, linked := d.in, func(field uint32) insn.Mode { return insn.Mode(field+1) << 4 }
	switch own := linked(d.bits(31, 28)); {
	case d.is(0x0fff_ffff, 0x01a0_e00f), d.is(0x0fff_ffff, 0x028f_e000): // or add lr, pc, #0
		in.NextMode = own
	case mode == 0 || (mode != own && mode != linked(always)) || in.Writes(lr) || in.Via == lr:
	case in.Flow == insn.Jump, in.Flow == insn.Return:
		in.Flow, in.Link = insn.Call, lr
	}
}

// miscellaneous decodes what has the place of a comparison that sets no flags.
func (d *decoder) miscellaneous() {
	switch {
	case d.is(0x0fff_fff0, 0x012f_ff10) && d.isPC(0):
		d.branch(insn.Jump, 0)
	case d.is(0x0fff_fff0, 0x012f_ff10): // bx
		d.exchangeVia(d.regAt(0))
	case d.is(0x0fff_fff0, 0x012f_ff30): // blx
		d.callVia(d.regAt(0))
	case d.is(0x0fff_0ff0, 0x016f_0f10): // clz
		d.compute(12, 0)
	case d.is(0x0f90_0ff0, 0x0100_0050), d.is(0x0f90_0df0, 0x0100_0040) && d.bits(22, 21) != 0b11: // qadd and its like; crc32
		d.compute(12, 0, 16)
	case d.is(0x0fff_0fff, 0x010f_0000): // mrs
		d.readStatus(d.regAt(12))
	case d.is(0x0fff_0fff, 0x014f_0000), d.is(0x0fb0_0eff, 0x0100_0200): // of the saved status, or a register of another mode
		d.clobber(d.regAt(12))
	case d.is(0x0fb0_fff0, 0x0120_f000): // msr
		d.writeStatus(d.regAt(0))
	case d.is(0x0fb0_fef0, 0x0120_f200): // to a register of another mode
		d.useAll(0)
	case d.is(0x0fff_ffff, 0x0160_006e): // eret
		d.in.Flow = insn.Leave
	case d.is(0xffd0_00f0, 0xe100_0070): // bkpt, hlt
		d.breakpoint()
	case d.is(0xfff0_00f0, 0xe140_0070), d.is(0x0fff_fff0, 0x0160_0070): // hvc, smc
		d.callMonitor()
	default:
		d.refuse()
	}
}

func (d *decoder) hintOrStatus() {
	d.require(d.isPC(12))
	if d.bits(22, 16) == 0b010_0000 { // nop and other hints
		d.require(d.bits(11, 8) == 0)
		d.in.Padding = d.word == 0xe320_f000
		return
	}
	d.writeStatus(insn.None)
}

// writeStatus decodes msr, whose source is None if it is an immediate.
func (d *decoder) writeStatus(src insn.Reg) {
	d.require(d.bits(19, 16) != 0)
	d.in.Uses |= insn.Regs(src) &^ insn.Regs(insn.None)
	if isSaved := d.bit(22); isSaved {
		return
	}
	if d.bit(16) {
		d.changeMode(src)
	}
	d.clobberFlagsIf(d.bit(19))
}

func (d *decoder) withoutCondition() {
	switch {
	case d.is(0x0e00_0000, 0x0a00_0000): // blx
		d.branch(insn.Call, d.branchOffset()|int32(d.bits(24, 24))<<1)
		d.in.Foreign = true
	case d.is(0x0ff1_fe20, 0x0100_0000): // cps
		if d.bit(17) {
			d.changeMode(insn.None)
		}
	case d.is(0x0e5f_ffe0, 0x084d_0500): // srs
		d.changeMode(insn.None)
	case d.is(0x0e50_ffff, 0x0810_0a00):
		d.returnFromException(d.bit(23))
	case d.is(0x0fff_ff80, 0x057f_f000): // clrex and the barriers
		d.require(d.bits(6, 4) == 1 || d.bit(6))
	case d.is(0x0c30_f000, 0x0410_f000): // pld, pldw, pli
		d.require(!d.bit(25) || !d.bit(4))
	case d.is(0x0fff_fdff, 0x0110_0000): // setpan
	default:
		d.refuse()
	}
}
