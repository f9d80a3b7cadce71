// Package riscv decodes RV32 and RV64 code: I, M, A, F, D, Q, C, V, the privileged
// instructions, and the common Z extensions, Zcmp among them. Vector arithmetic that
// touches neither a general register nor memory is recognised by its group. Zcmt's
// table jumps and vendors' instructions are refused.
//
// Constants have their sign extended; addresses do not.
package riscv

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// A register's insn.Reg is its number plus one.
const (
	ra insn.Reg = 1 + 1
	sp insn.Reg = 1 + 2
	gp insn.Reg = 1 + 3
	tp insn.Reg = 1 + 4
	t0 insn.Reg = 1 + 5
	s0 insn.Reg = 1 + 8
	a0 insn.Reg = 1 + 10
	a1 insn.Reg = 1 + 11
	s2 insn.Reg = 1 + 18
)

const savedCount = 12

// saved returns one of s0 to s11.
func saved(n uint32) insn.Reg {
	if n < 2 {
		return s0 + insn.Reg(n)
	}
	return s2 + insn.Reg(n-2)
}

// Machine returns RISC-V with a word of 4 or 8 bytes. Some extensions give the same encodings
// different meanings, and arch, the result of ArchAttribute, chooses among them.
// If it is empty, the encodings that are either c.fsdsp or one of Zcmp are refused.
func Machine(wordSize int, arch string) *insn.Machine {
	set, preserved := parseISA(wordSize, arch), insn.Regs(sp, gp, tp)
	for n := range uint32(savedCount) {
		preserved |= insn.Regs(saved(n))
	}
	return &insn.Machine{
		Set:           &insn.Set{Name: "RISC-V", Decode: set.decode, Moves: set.moves, Control: controlAccess, Alignment: 2, CallLengths: []int{4, 2}},
		WordSize:      wordSize,
		Registers:     32,
		SP:            sp,
		Link:          ra,
		Result:        a0,
		SecondResult:  a0 + 1,
		Arguments:     []insn.Reg{a0, a1, a0 + 2, a0 + 3, a0 + 4, a0 + 5, a0 + 6, a0 + 7},
		FramePointers: insn.Regs(s0),
		Preserved:     preserved,
	}
}

// GlobalPointer is the register from which linkers count the addresses that they shorten.
const GlobalPointer = gp

// word is an encoding.
type word uint32

func (w word) bits(high, low uint) uint32 { return uint32(w) >> low & (1<<(high-low+1) - 1) }
func (w word) bit(n uint) bool            { return w>>n&1 != 0 }
func (w word) is(mask, value word) bool   { return w&mask == value }

// regAt returns the register named by the five bits from low up.
func (w word) regAt(low uint) insn.Reg {
	if number := w.bits(low+4, low); number != 0 {
		return insn.Reg(number + 1)
	}
	return insn.None
}

func (w word) rd() insn.Reg   { return w.regAt(7) }
func (w word) rs1() insn.Reg  { return w.regAt(15) }
func (w word) rs2() insn.Reg  { return w.regAt(20) }
func (w word) funct3() uint32 { return w.bits(14, 12) }
func (w word) funct7() uint32 { return w.bits(31, 25) }

// decoder holds one instruction while it is taken apart.
type decoder struct {
	word
	isa
	in      *insn.Inst
	address uint64
	refused bool
}

func (set isa) decode(in *insn.Inst, code []byte, address uint64, _ insn.Mode) bool {
	d := decoder{isa: set, in: in, address: address}
	switch {
	case len(code) >= 2 && code[0]&3 != 3:
		d.word = word(binary.LittleEndian.Uint16(code))
		in.Reset(2)
		d.compressed()
	case len(code) >= 4:
		d.word = word(binary.LittleEndian.Uint32(code))
		in.Reset(4)
		d.standard()
		d.useSources()
	default:
		return false
	}
	return !d.refused
}

// useSources notes the registers that a 32-bit instruction may read in a way that is not modelled.
func (d *decoder) useSources() {
	switch opcode := d.bits(6, 0); {
	case d.in.Clobbers():
		d.in.Uses |= insn.Regs(d.rs1(), d.rs2())
	case opcode == opAtomic:
		d.in.Uses |= insn.Regs(d.rs2())
	case opcode == opSystem, opcode == opVector, opcode == opFloat && d.bits(31, 30) == 0b11: // from an integer
		d.in.Uses |= insn.Regs(d.rs1())
	}
}

func (d *decoder) refuse() { d.refused = true }

// require refuses the instruction unless ok.
func (d *decoder) require(ok bool) { d.refused = d.refused || !ok }

// relative returns the address at an offset from the instruction.
func (d *decoder) relative(offset int64) uint64 {
	if d.rv64() {
		return d.address + uint64(offset)
	}
	return uint64(uint32(d.address + uint64(offset)))
}
