// Package thumb decodes the code of 32-bit Arm. That is Thumb, from ARMv4T to ARMv8.1-M with its extensions, and
// A32 (the files a32*.go), which shares all but its integer encodings. Floating-point and vector arithmetic that touches neither
// a general register nor memory is recognised by its group, not one by one.
//
// Constants have their sign extended from 32 bits; addresses do not.
package thumb

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
)

// Register numbers, as instructions encode them.
const (
	ipNumber = 12
	spNumber = 13
	lrNumber = 14
	pcNumber = 15
)

const (
	r0 insn.Reg = 1
	sp          = r0 + spNumber
	lr          = r0 + lrNumber
)

// Machine returns Thumb with the AAPCS calling convention.
func Machine() *insn.Machine {
	return &insn.Machine{
		Set:           &insn.Set{Name: "Thumb", Decode: decode, Moves: moves, Control: controlAccess, BitTest: bitTest, Bank: bankAccess, Alignment: 2, CodeBit: 1, CallLengths: []int{4, 2}},
		WordSize:      4,
		Registers:     15,
		SP:            sp,
		Link:          lr,
		Result:        r0,
		SecondResult:  r0 + 1,
		Arguments:     []insn.Reg{r0, r0 + 1, r0 + 2, r0 + 3},
		FramePointers: insn.Regs(r0+7, r0+11),
		Preserved:     insn.Regs(r0+4, r0+5, r0+6, r0+7, r0+8, r0+9, r0+10, r0+11, sp),
	}
}

// word is an encoding. A wide one has its first halfword in the upper bits, as the manual draws it.
type word uint32

func (w word) bits(high, low uint) uint32 { return uint32(w) >> low & (1<<(high-low+1) - 1) }
func (w word) bit(n uint) bool            { return w>>n&1 != 0 }
func (w word) is(mask, value word) bool   { return w&mask == value }

func (w word) isElements() bool { return w.is(0xff10_0000, 0xf900_0000) }

// decoder holds one instruction while it is taken apart.
type decoder struct {
	word
	in      *insn.Inst
	pc      uint32 // what reading the program counter gives: the address plus 4, or 8 in A32
	inBlock bool   // of an IT instruction
	isA32   bool
	refused bool
}

func decode(in *insn.Inst, code []byte, address uint64, mode insn.Mode) bool {
	if len(code) < 2 {
		return false
	}
	d := decoder{word: word(binary.LittleEndian.Uint16(code)), in: in, pc: uint32(address) + 4}
	switch {
	case d.bits(15, 11) < 0b11101:
		d.begin(2, mode)
		d.narrow()
		if in.Clobbers() {
			in.Uses |= insn.Regs(d.lowRegAt(0), d.lowRegAt(3))
		}
	case len(code) >= 4:
		d.word = d.word<<16 | word(binary.LittleEndian.Uint16(code[2:]))
		d.begin(4, mode)
		d.wide()
		if in.Clobbers() {
			d.use(0, 8, 12, 16)
		}
	default:
		return false
	}
	// Only the last instruction of an IT block may branch, and not on a condition of its own.
	if d.inBlock && (in.When != insn.Always || (in.NextMode != 0 && in.Flow != insn.Next && in.Flow != insn.Stop)) {
		return false
	}
	return !d.refused
}

// begin applies the mode, which is the processor's ITSTATE: a condition above a shrinking mask.
func (d *decoder) begin(length int, mode insn.Mode) {
	d.in.Reset(length)
	if mode&0xf == 0 {
		return
	}
	d.inBlock, d.in.Mainline = true, true
	d.in.Guard = condition(uint32(mode >> 4))
	if mode&0x7 != 0 {
		d.in.NextMode = mode&0xe0 | mode<<1&0x1f
	}
}

func (d *decoder) wide() {
	switch {
	case d.is(0xec00_0000, 0xec00_0000):
		d.coprocessor()
	case d.is(0xfe40_0000, 0xe800_0000):
		d.in.Mainline = true
		d.multiple()
	case d.is(0xfe40_0000, 0xe840_0000):
		d.dualOrExclusive()
	case d.is(0xfe00_0000, 0xea00_0000):
		d.in.Mainline = true
		d.shiftedRegister()
	case d.is(0xf800_8000, 0xf000_8000):
		d.control()
	case d.is(0xfa00_0000, 0xf000_0000):
		d.in.Mainline = true
		d.wideALU(constant(d.expandedImmediate()))
	case d.is(0xfa00_0000, 0xf200_0000):
		d.plainImmediate()
	case d.isElements():
		d.neonElements()
	case d.is(0xfe00_0000, 0xf800_0000):
		d.in.Mainline = true
		d.single()
	case d.is(0xff00_0000, 0xfa00_0000):
		d.registers()
	case d.is(0xff80_0000, 0xfb00_0000):
		d.multiply()
	default:
		d.longMultiply()
	}
}

var conditions = [16]insn.Cond{
	insn.Equal, insn.NotEqual, insn.AboveOrEqual, insn.Below,
	insn.Negative, insn.NotNegative, insn.Sometimes, insn.OtherTimes,
	insn.Above, insn.BelowOrEqual, insn.GreaterOrEqual, insn.Less,
	insn.Greater, insn.LessOrEqual, insn.Always, insn.Always,
}

func condition(field uint32) insn.Cond { return conditions[field] }

// use notes the registers in some fields as read in a way that is not modelled.
func (d *decoder) use(fields ...uint) {
	for _, low := range fields {
		d.in.Uses |= 1 << d.regOrNoneAt(low)
	}
}

func (d *decoder) refuse() { d.refused = true }

// require refuses the instruction unless ok.
func (d *decoder) require(ok bool) { d.refused = d.refused || !ok }

// reg returns the register with a number. Callers deal with the program counter first
// wherever it has a meaning, so here it makes the instruction unpredictable.
func (d *decoder) reg(number uint32) insn.Reg {
	d.require(number < pcNumber)
	return r0 + insn.Reg(number)
}

// regAt returns the register named by the four bits from low up.
func (d *decoder) regAt(low uint) insn.Reg { return d.reg(d.bits(low+3, low)) }

// lowRegAt returns the register named by the three bits from low up.
func (d *decoder) lowRegAt(low uint) insn.Reg { return d.reg(d.bits(low+2, low)) }

// regOrNoneAt is regAt for the fields in which 15 means zero, or no register.
func (d *decoder) regOrNoneAt(low uint) insn.Reg {
	if d.isPC(low) {
		return insn.None
	}
	return d.regAt(low)
}

func (d *decoder) isPC(low uint) bool { return d.bits(low+3, low) == pcNumber }

func signExtend(v uint32, width uint) int32 { return int32(binio.SignExtend(v, width)) }
