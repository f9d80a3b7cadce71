// Package powerpc decodes big-endian 32-bit PowerPC code: the classic and Book E instructions, floating point and
// AltiVec. Vector arithmetic is recognised by its group. SPE, VSX, the 64-bit instructions and vendors' own are refused.
// VLE is another encoding altogether, which must not be given to this decoder.
//
// The link and count registers are operands like the general ones. The eight fields of the condition register are flags.
// Constants have their sign extended; addresses do not.
package powerpc

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
)

// A general register's insn.Reg is its number plus one.
const (
	r0  insn.Reg = 1 + 0
	sp  insn.Reg = 1 + 1
	r2  insn.Reg = 1 + 2
	r3  insn.Reg = 1 + 3
	r11 insn.Reg = 1 + 11
	r13 insn.Reg = 1 + 13
	r30 insn.Reg = 1 + 30
	r31 insn.Reg = 1 + 31
	lr           = insn.Special0
	ctr          = insn.Special1
)

// The registers from which code counts the addresses of small variables, and in the embedded ABI those of small constants.
const (
	SmallData      = r13
	SmallConstants = r2
)

const wordSize = 4

// Machine returns the processor with the System V or embedded ABI. SPE and other extensions reuse AltiVec's encodings
// for work on the general registers, so those are refused unless hasAltiVec says otherwise. It is asked only if one is met.
func Machine(hasAltiVec func() bool) *insn.Machine {
	set, preserved := isa{hasAltiVec}, insn.Regs(sp, r2)
	for r := r13; r <= r31; r++ {
		preserved |= insn.Regs(r)
	}
	return &insn.Machine{
		Set:           &insn.Set{Name: "PowerPC", Decode: set.decode, Moves: moves, Alignment: wordSize, CallLengths: []int{wordSize}},
		WordSize:      wordSize,
		Registers:     int(ctr),
		Order:         binio.Big,
		Header:        2 * wordSize,
		LowHalf:       1 << 16,
		PICBase:       r30,
		SP:            sp,
		Link:          lr,
		Result:        r3,
		SecondResult:  r3 + 1,
		Arguments:     []insn.Reg{r3, r3 + 1, r3 + 2, r3 + 3, r3 + 4, r3 + 5, r3 + 6, r3 + 7},
		FramePointers: insn.Regs(r31),
		Preserved:     preserved,
	}
}

// isa is what must be known of a processor to tell what an encoding means.
type isa struct{ hasAltiVec func() bool }

// word is an encoding. Its bits are counted from the lowest, and not from the highest as in the manuals.
type word uint32

func wordOf(code []byte) word { return word(binary.BigEndian.Uint32(code)) }

func (w word) bits(high, low uint) uint32 { return uint32(w) >> low & (1<<(high-low+1) - 1) }
func (w word) bit(n uint) bool            { return w>>n&1 != 0 }
func (w word) is(mask, value word) bool   { return w&mask == value }

func (w word) opcode() uint32   { return w.bits(31, 26) }
func (w word) extended() uint32 { return w.bits(10, 1) }

// rt is the first register field: the result of a load or of arithmetic, but the source of a store or of a logical operation.
func (w word) rt() insn.Reg { return r0 + insn.Reg(w.bits(25, 21)) }
func (w word) ra() insn.Reg { return r0 + insn.Reg(w.bits(20, 16)) }
func (w word) rb() insn.Reg { return r0 + insn.Reg(w.bits(15, 11)) }

// base is ra where r0 stands for the number 0, as in an address.
func (w word) base() insn.Reg {
	if w.ra() == r0 {
		return insn.None
	}
	return w.ra()
}

func (w word) signed() int64   { return int64(int16(w)) }
func (w word) unsigned() int64 { return int64(uint16(w)) }

// field is the condition field that a comparison or a move sets.
func (w word) field() uint8 { return uint8(w.bits(25, 23)) }

// The primary opcodes that stand for a group.
const (
	opVector    = 4
	opCondition = 19
	opExtended  = 31
	opSingle    = 59
	opDouble    = 63
)

// decoder holds one instruction while it is taken apart.
type decoder struct {
	word
	in      *insn.Inst
	address uint64
	refused bool
}

func (set isa) decode(in *insn.Inst, code []byte, address uint64, _ insn.Mode) bool {
	if len(code) < wordSize {
		return false
	}
	in.Reset(wordSize)
	d := decoder{word: wordOf(code), in: in, address: address}
	switch opcode := d.opcode(); {
	case d.word == 0: // illegal for good, so libraries abort with it
		in.Flow, in.Padding = insn.Stop, true
	case opcode == opVector:
		d.require(set.hasAltiVec())
		d.vector()
	case opcode >= 16 && opcode <= opCondition:
		d.control()
	case opcode == opExtended:
		d.extendedGroup()
	case opcode < opExtended:
		d.withImmediate()
	case opcode == opSingle, opcode == opDouble:
		d.float()
	default:
		d.displaced()
	}
	return !d.refused
}

func (d *decoder) extendedGroup() {
	if t, isTransfer := indexedTransfer(d.extended()); isTransfer {
		d.require(!d.bit(0))
		d.transfer(t, d.rb(), 0)
	} else if !d.arithmetic() && !d.logical() && !d.unusualAccess() {
		d.system()
	}
}

func (d *decoder) refuse() { d.refused = true }

// require refuses the instruction unless ok.
func (d *decoder) require(ok bool) { d.refused = d.refused || !ok }

func (d *decoder) set(kind insn.Kind, dst, a, b insn.Reg, imm int64) *insn.Op {
	return d.in.Do(kind, dst, a, b, imm, 0)
}

func (d *decoder) move(dst, src insn.Reg) { d.set(insn.Add, dst, src, insn.None, 0) }

// clobber gives a register a value that is made, in a way that is not modelled, from some others.
func (d *decoder) clobber(dst insn.Reg, sources ...insn.Reg) {
	d.set(insn.Clobber, dst, insn.None, insn.None, 0)
	d.in.Uses |= insn.Regs(sources...)
}

func (d *decoder) clobberField(field uint8) {
	d.set(insn.ClobberFlags, insn.None, insn.None, insn.None, 0).Field.Number = field
}
