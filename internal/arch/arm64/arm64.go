// Package arm64 decodes AArch64 instructions.
//
// Signing or tagging a pointer does not change where it points, so both count as keeping its value.
// Vector arithmetic is known by class: a gap inside a class that cannot touch general registers,
// flags or memory is accepted along with its neighbours.
package arm64

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
)

const (
	x0 insn.Reg = 1
	fp          = x0 + 29
	lr          = x0 + 30
	sp          = x0 + 31
)

// Machine returns AArch64 with its standard calling convention.
func Machine() *insn.Machine {
	const x19ToFP = insn.RegSet(1<<(fp+1) - 1<<(x0+19))
	return &insn.Machine{
		Set:           &insn.Set{Name: "A64", Decode: decode, Moves: moves, Alignment: 4, CallLengths: []int{4}},
		WordSize:      8,
		Registers:     32,
		SP:            sp,
		Link:          lr,
		Result:        x0,
		SecondResult:  x0 + 1,
		Arguments:     []insn.Reg{x0, x0 + 1, x0 + 2, x0 + 3, x0 + 4, x0 + 5, x0 + 6, x0 + 7},
		FramePointers: insn.Regs(fp),
		Preserved:     x19ToFP | insn.Regs(sp),
	}
}

// decoder is one instruction. Its methods that return a bool report whether the encoding is known.
type decoder struct {
	*insn.Inst
	word    uint32
	address uint64
}

func decode(in *insn.Inst, code []byte, address uint64, _ insn.Mode) bool {
	if len(code) < 4 {
		return false
	}
	in.Reset(4)
	d := decoder{in, binary.LittleEndian.Uint32(code), address}
	known := d.byClass()
	if in.Clobbers() {
		d.use(rd, rn, ra, rm)
	}
	return known
}

// use notes the registers in some fields as read in a way that is not modelled.
func (d decoder) use(fields ...uint) {
	for _, field := range fields {
		d.Uses |= 1 << d.reg(field)
	}
}

func (d decoder) byClass() bool {
	switch d.bits(28, 25) {
	case 0b0000:
		if d.word>>16 == 0 { // udf
			d.Flow, d.Padding = insn.Stop, d.word == 0
			return true
		}
		return d.matrix()
	case 0b0010:
		return d.scalable()
	case 0b1000, 0b1001:
		return d.withImmediate()
	case 0b1010, 0b1011:
		return d.branchOrSystem()
	case 0b0100, 0b0110, 0b1100, 0b1110:
		return d.loadOrStore()
	case 0b0101, 0b1101:
		return d.withRegisters()
	case 0b0111, 0b1111:
		return d.vector()
	}
	return false
}

func (d decoder) bits(high, low uint) uint32 { return d.word >> low & (1<<(high-low+1) - 1) }

func (d decoder) signedBits(high, low uint) int64 {
	return int64(int32(d.word<<(31-high)) >> (31 - high + low))
}

func (d decoder) bit(n uint) bool { return d.word>>n&1 != 0 }

func (d decoder) matches(mask, value uint32) bool { return d.word&mask == value }

// The positions of register fields.
const (
	rd = 0 // also the register that is loaded or stored
	rn = 5
	ra = 10 // also the second of a pair
	rm = 16 // also the status or operand of an atomic access
)

// regOrSP returns the register in a field where 31 is the stack pointer.
func (d decoder) regOrSP(field uint) insn.Reg { return x0 + insn.Reg(d.word>>field&31) }

// reg returns the register in a field where 31 is the zero register.
func (d decoder) reg(field uint) insn.Reg {
	if r := d.regOrSP(field); r != sp {
		return r
	}
	return insn.None
}

// size returns the bytes of a data-processing instruction's result.
func (d decoder) size() uint8 { return 4 << (d.word >> 31) }

func (d decoder) clobber(r insn.Reg) {
	if r != insn.None {
		d.Do(insn.Clobber, r, insn.None, insn.None, 0, 0)
	}
}

func (d decoder) clobberFlags() { d.Do(insn.ClobberFlags, insn.None, insn.None, insn.None, 0, 0) }

// add emits dst = src + imm.
func (d decoder) add(dst, src insn.Reg, imm int64, size uint8) *insn.Op {
	return d.Do(insn.Add, dst, src, insn.None, imm, size)
}

// trim clears the high half of a 32-bit result that was extended with its sign.
func (d decoder) trim(r insn.Reg, size uint8) {
	if size == 4 {
		d.add(r, r, 0, 4)
	}
}

// extended returns a register that holds rm, widened as the option field says.
func (d decoder) extended() insn.Reg {
	from := uint8(1) << d.bits(14, 13)
	if from == 8 {
		return d.reg(rm)
	}
	d.add(insn.T0, d.reg(rm), 0, from).Signed = d.bit(15)
	return insn.T0
}
