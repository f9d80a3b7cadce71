package riscv

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// mover says where the words of one instruction go. Register fn has the lanes of vector n.
// The vector registers are all insn.Bulk, since an earlier instruction says how many of them an operand spans.
type mover struct {
	decoder
	*insn.Mover
	plain []insn.Op // what Decode gave
}

func (set isa) moves(out []insn.Op, in *insn.Inst, code []byte, _ uint64, _ insn.Mode) []insn.Op {
	if in.Trap || in.Flow != insn.Next || (len(in.Ops) > 0 && in.IsExact()) {
		return append(out, in.Ops...)
	}
	builder := insn.NewMover(out, set.wordSize)
	m := mover{decoder{isa: set, word: word(binary.LittleEndian.Uint16(code))}, &builder, in.Ops}
	if in.Len == 2 {
		m.compressedMoves()
	} else {
		m.word = word(binary.LittleEndian.Uint32(code))
		m.standardMoves()
	}
	return builder.Ops
}

func (m *mover) compressedMoves() {
	size, isFloat := m.transferForm()
	isFloat = isFloat && m.bit(13)
	switch quadrant := m.bits(1, 0); {
	case m.is(0xfc63, 0x8c21): // c.xor
		m.Derive(m.plain, m.shortRegAt(7), m.shortRegAt(2), 0)
	case quadrant == 0 && isFloat:
		m.floatTransfer(m.bit(15), 8+m.bits(4, 2), m.shortRegAt(7), int64(m.compressedOffset(size)), size)
	case quadrant == 2 && isFloat:
		low := uint(7 - 5*m.bits(15, 15))
		m.floatTransfer(m.bit(15), m.bits(low+4, low), sp, int64(m.stackOffset(size)), size)
	default:
		m.Keep(m.plain)
	}
}

func (m *mover) standardMoves() {
	switch opcode, width := m.bits(6, 0), m.funct3(); {
	case m.countsOrCompares():
		m.Keep(m.plain)
	case opcode == opImmediate && width == 4: // xori
		m.Derive(m.plain, m.rs1(), insn.None, m.immI())
	case opcode == opImmediate, opcode == opImmediate32:
		m.Derive(m.plain, m.rs1(), insn.None, 0)
	case opcode == opRegister, opcode == opRegister32:
		m.Derive(m.plain, m.rs1(), m.rs2(), 0)
	case (opcode == opLoadFloat || opcode == opStoreFloat) && (width == 0 || width > 4):
		m.vectorTransfer(opcode == opStoreFloat)
	case opcode == opLoadFloat:
		m.floatTransfer(false, m.bits(11, 7), m.rs1(), m.immI(), 1<<width)
	case opcode == opStoreFloat:
		m.floatTransfer(true, m.bits(24, 20), m.rs1(), m.immS(), 1<<width)
	case opcode >= opFmadd && opcode <= opFloat:
		m.floatMoves()
	case opcode == opVector:
		m.vectorMoves()
	case opcode == opAtomic && len(m.plain) > 0:
		m.atomicMoves()
	case opcode == opSystem && width == 4:
		m.guestMoves()
	case opcode == opSystem && width != 0 && mayHoldAddress(m.bits(31, 20)):
		m.controlMoves()
	default:
		m.Keep(m.plain)
	}
}

// countsOrCompares matches slt and its like, and clz, ctz and cpop.
func (m *mover) countsOrCompares() bool {
	return m.is(0x607f, 0x2000|opImmediate) || m.is(0xfe00_607f, 0x2000|opRegister) || m.is(0xffc0_7077, 0x6000_1000|opImmediate)
}

// floatLanes returns the lanes that some bytes of a floating-point register take, and those of a double at least.
func (m *mover) floatLanes(room *[insn.LaneCount]insn.Reg, number uint32, size uint8) []insn.Reg {
	return insn.AppendLanes(room[:0], insn.Lane(int(number), 0), int(max(size, 8)/m.wordSize))
}

func (m *mover) floatTransfer(stores bool, number uint32, base insn.Reg, offset int64, size uint8) {
	var room [insn.LaneCount]insn.Reg
	lanes, at := m.floatLanes(&room, number, size), insn.Op{A: base, Imm: offset, Size: size}
	if stores {
		m.Spread(insn.Store, at, lanes)
		return
	}
	m.Spread(insn.Load, at, lanes)
	m.Clobber(lanes[m.Words(at):]...)
}

func (m *mover) floatMoves() {
	const signInjection, fromPair, compare, convertToInteger, toInteger, fromInteger = 0b00100, 0b10110, 0b10100, 0b11000, 0b11100, 0b11110
	size := [4]uint8{4, 8, 2, 16}[m.bits(26, 25)]
	var dstRoom, srcRoom [insn.LaneCount]insn.Reg
	dst, src := m.floatLanes(&dstRoom, m.bits(11, 7), size), m.floatLanes(&srcRoom, m.bits(19, 15), size)
	operation, second := m.bits(31, 27), m.bits(24, 20)
	if m.bits(6, 0) != opFloat {
		operation = 0
	}
	isMove := operation == signInjection && m.funct3() == 0 && m.rs1() == m.rs2()
	switch {
	case m.zfinx && isMove && size > m.wordSize && m.rs1() != insn.None:
		m.Derive(m.plain, m.rs1(), min(m.rs1()+1, insn.T0-1), 0)
	case m.zfinx && isMove:
		m.Derive(m.plain, m.rs1(), insn.None, 0)
	case operation == toInteger && m.funct3() == 0: // fmv.x.d, and fmvh.x.d for the upper half
		m.Do(insn.Add, m.rd(), src[min(int(second), len(src)-1)], insn.None, 0, min(size, m.wordSize)).Signed = size < m.wordSize
	case m.zfinx, operation == toInteger, operation == compare, operation == convertToInteger:
		m.Keep(m.plain)
	case isMove:
		m.Assign(dst, src)
	case operation == fromPair && len(dst) == 2:
		m.Assign(dst, []insn.Reg{m.rs1(), m.rs2()})
	case operation == fromInteger && second == 0:
		m.Do(insn.Add, dst[0], m.rs1(), insn.None, 0, min(size, m.wordSize))
		m.Clobber(dst[1:]...)
	default:
		m.Clobber(dst...)
	}
}

func (m *mover) vectorTransfer(stores bool) {
	at := m.Around(m.rs1())
	if isIndexed := m.bit(26); isIndexed { // whose offsets may be whole addresses
		m.Absorb(at.B, insn.Bulk)
	}
	if stores {
		m.Access(insn.Store, insn.Bulk, at)
	} else {
		m.Set(insn.Select, insn.Bulk, insn.Bulk, m.Load(at))
	}
}

func (m *mover) vectorMoves() {
	var room [insn.LaneCount]insn.Reg
	switch form, toScalar := m.funct3(), m.bits(31, 26) == 0b010000; {
	case form == 0b010 && toScalar && m.rs1() == insn.None: // vmv.x.s
		m.Derive(m.plain, insn.Bulk, insn.None, 0)
	case form == 0b111, form == 0b010 && toScalar:
		m.Keep(m.plain)
	case form == 0b001 && toScalar: // vfmv.f.s
		for _, lane := range m.floatLanes(&room, m.bits(11, 7), 8) {
			m.Set(insn.Mix, lane, insn.Bulk, insn.None)
		}
	case form == 0b101:
		m.Absorb(insn.Bulk, m.floatLanes(&room, m.bits(19, 15), 8)...)
	case form >= 0b100:
		m.Stir(m.rs1(), insn.Bulk)
	default:
		m.Stir(insn.None, insn.Bulk)
	}
}

func (m *mover) atomicMoves() {
	const add, swap, loadReserved, storeConditional, xor, or, and = 0, 1, 2, 3, 4, 8, 12
	at, operand, kind := insn.At(m.rs1(), 1<<m.funct3()), m.rs2(), insn.Select // min, max, compare and swap
	switch m.bits(31, 27) {
	case loadReserved:
		m.Keep(m.plain)
		return
	case storeConditional:
		m.MayStore(operand, at)
		m.Clobber(m.rd())
		return
	case add:
		kind = insn.Add
	case xor:
		kind = insn.Mix
	case or:
		kind = insn.Or
	case and:
		kind = insn.And
	}
	signed := at
	signed.Signed = at.Size < m.wordSize
	old := m.Load(signed)
	if m.bits(31, 27) != swap {
		operand = m.Value(kind, old, operand)
	}
	m.Access(insn.Store, operand, at)
	m.Move(m.rd(), old)
}

// guestMoves covers hlv and hsv.
func (m *mover) guestMoves() {
	at := insn.At(m.rs1(), min(1<<m.bits(27, 26), m.wordSize))
	if m.bit(25) {
		m.Access(insn.Store, m.rs2(), at)
		return
	}
	at.Signed = !m.bit(20) && at.Size < m.wordSize
	m.Access(insn.Load, m.rd(), at)
}

// mayHoldAddress reports whether a control and status register is not one of the standard ones for flags and counts.
func mayHoldAddress(number uint32) bool {
	const status, isa, exceptions, interrupts, enabled, cause, pending = 0x00, 0x01, 0x02, 0x03, 0x04, 0x42, 0x44
	switch number & 0xff {
	case status, isa, exceptions, interrupts, enabled, cause, pending:
		if number < 0x400 {
			return false
		}
	}
	isCounter := number>>8 == 0xb || number>>8 == 0xc
	return (!isCounter || number&0xff >= 0xa0) && number>>4 != 0xf1
}

func (m *mover) controlMoves() {
	number, old := int64(m.bits(31, 20)), insn.None
	if m.rd() != insn.None {
		old = m.Do(insn.Fetch, m.Temporary(), insn.None, insn.None, number, 0).Dst
	}
	if isConstant := m.bit(14); !isConstant && m.rs1() != insn.None {
		m.Do(insn.Deposit, insn.None, m.rs1(), insn.None, number, 0)
	}
	m.Move(m.rd(), old)
}
