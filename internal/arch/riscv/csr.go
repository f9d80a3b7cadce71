package riscv

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// controlAccess is insn.Set.Control.
func controlAccess(code []byte) (access insn.Control, ok bool) {
	const system = 0x73
	const sstatus, stvec, mstatus, mtvec = 0x100, 0x105, 0x300, 0x305
	const sepc, scause, mepc, mcause = 0x141, 0x142, 0x341, 0x342
	if len(code) < 4 || code[0]&0x7f != system {
		return access, false
	}
	w := word(binary.LittleEndian.Uint32(code))
	access.Dst, access.Change = w.rd(), [...]insn.Change{1: insn.Writes, 2: insn.SetsBits, 3: insn.ClearsBits}[w.bits(13, 12)]
	if access.Change == insn.Leaves {
		return access, false
	}
	if isConstant := w.bit(14); isConstant {
		access.Imm = int64(w.bits(19, 15))
	} else {
		access.Src = w.rs1()
	}
	if access.Change != insn.Writes && w.bits(19, 15) == 0 {
		access.Change = insn.Leaves
	}
	switch w.bits(31, 20) {
	case mtvec, stvec:
		access.Register = insn.TrapVector
	case mstatus, sstatus:
		access.Register = insn.TrapStatus
	case mepc, sepc:
		access.Register = insn.TrapPC
	case mcause, scause:
		access.Register = insn.TrapCause
	}
	return access, true
}
