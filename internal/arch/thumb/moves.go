package thumb

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// mover says where the words of one instruction go. Its decoder emits into its Mover.
type mover struct {
	decoder
	*insn.Mover
	plain []insn.Op // what Decode gave
}

func moves(out []insn.Op, in *insn.Inst, code []byte, address uint64, _ insn.Mode) []insn.Op {
	w := word(binary.LittleEndian.Uint16(code))
	if in.Len == 4 {
		w = w<<16 | word(binary.LittleEndian.Uint16(code[2:]))
	}
	isCoprocessor, isElements := w.is(0xec00_0000, 0xec00_0000), w.isElements()
	if in.Trap || (!isCoprocessor && !isElements && in.IsExact()) {
		return append(out, in.Ops...)
	}
	builder := insn.NewMover(out, 4)
	m := mover{decoder{word: w, in: &builder.Inst, pc: uint32(address) + 4}, &builder, in.Ops}
	switch {
	case in.Len == 2:
		m.narrowMoves()
	case isCoprocessor:
		m.coprocessorMoves()
	case isElements:
		m.elementMoves()
	default:
		m.wideMoves()
	}
	return builder.Ops
}

func (m *mover) derive(a, b insn.Reg) { m.Derive(m.plain, a, b, 0) }

// deriveBy is derive for an instruction with one result.
func (m *mover) deriveBy(formula insn.Formula, a, b insn.Reg) {
	first := len(m.Ops)
	m.derive(a, b)
	for i := first; i < len(m.Ops); i++ {
		if op := &m.Ops[i]; op.Kind == insn.Mix && op.A == a && op.B == b && op.Dst < insn.T0 {
			op.Formula = formula
		}
	}
}

func (m *mover) narrowMoves() {
	switch {
	case m.is(0xffc0, 0x4080): // lsl by a register
		m.deriveBy(insn.ShiftLeft, m.lowRegAt(0), m.lowRegAt(3))
	case m.is(0xfc00, 0x4000): // eor, adc, sbc, and shifts by a register
		m.derive(m.lowRegAt(0), m.lowRegAt(3))
	case m.is(0xff00, 0xba00): // rev
		m.derive(m.lowRegAt(3), insn.None)
	case m.is(0xf800, 0xc000): // stm that lists its base
		base, list := m.lowRegAt(8), m.bits(7, 0)
		m.transferList(base, list, listForm{})
		m.emit(insn.Add, base, base, constant(listSize(list)))
	default:
		m.Keep(m.plain)
	}
}

func (m *mover) wideMoves() {
	rm, rd, ra, rn := m.regOrNoneAt(0), m.regOrNoneAt(8), m.regOrNoneAt(12), m.regOrNoneAt(16)
	switch {
	case m.is(0xfff0_0000, 0xe840_0000) && ra != insn.None: // strex
		m.MayStore(ra, m.plain[0])
		m.Clobber(rd)
	case m.is(0xfff0_0040, 0xe8c0_0040): // strexb, strexd, stlex and their like
		for i := range m.Words(m.plain[0]) {
			m.MayStore([2]insn.Reg{ra, rd}[i], m.Word(m.plain[0], i))
		}
		m.Clobber(rm)
	case m.is(0xfff0_010d, 0xea50_010d): // MVE's long shifts
		m.derive(m.Blend(rn, rd, m.reg(m.bits(19, 16)&^1)), ra)
	case m.is(0xffe0_f0f0, 0xfa00_f000): // lsl by a register
		m.deriveBy(insn.ShiftLeft, rn, rm)
	case m.is(0xfff0_f0f0, 0xfbb0_f0f0): // udiv
		m.deriveBy(insn.Quotient, rn, rm)
	case m.is(0xfff0_f0f0, 0xfab0_f080): // clz
		m.Keep(m.plain)
	case m.is(0xfe00_0000, 0xea00_0000), m.is(0xff00_0000, 0xfa00_0000), m.is(0xff80_0000, 0xfb80_0000) && !m.bit(22):
		m.derive(rn, rm)
	case m.is(0xff80_0000, 0xfb00_0000): // multiplications that add a register
		m.derive(m.Blend(rn, rm), ra)
	case m.is(0xff80_0000, 0xfb80_0000): // and those that add a pair
		m.derive(m.Blend(rn, rm, ra), rd)
	case m.is(0xfa00_8000, 0xf000_0000):
		m.Derive(m.plain, rn, insn.None, int64(int32(m.expandedImmediate())))
	case m.is(0xfbf0_8000, 0xf360_0000): // bfi
		m.derive(rd, rn)
	case m.is(0xfa00_8000, 0xf200_0000):
		m.derive(rn, insn.None)
	case m.is(0xffe0_f000, 0xf3e0_8000) && m.namesPointer():
		m.Do(insn.Fetch, rd, insn.None, insn.None, m.specialRegister(), 0)
	case m.is(0xffe0_f000, 0xf380_8000) && m.namesPointer():
		m.Keep(m.plain)
		m.Do(insn.Deposit, insn.None, rn, insn.None, m.specialRegister(), 0)
	default:
		m.Keep(m.plain)
	}
}

// namesPointer reports whether mrs or msr is about a stack pointer, a limit of one, or a banked register of the A profile.
func (m *mover) namesPointer() bool { return m.bits(6, 0)&^0x13 == msp || m.bits(6, 5) == 1 }

// specialRegister returns the Imm of their Fetch or Deposit.
func (m *mover) specialRegister() int64 {
	if m.bits(6, 4) != 0 {
		return 0
	}
	return int64(m.bits(3, 0))
}

func (m *mover) coprocessorMoves() {
	switch number, isMove := m.bits(11, 8), m.movesOne() || m.movesTwo(); {
	case m.bits(25, 24) == 0b11:
		m.vectorMoves()
	case m.isA32 && (number < 8 || number >= 14):
		m.foreignMoves(!isMove)
	case number >= 14 && !isMove && m.bit(25):
		m.mveMoves()
	case number >= 14 && !isMove:
		m.mveTransferMoves()
	case number < 8 || number >= 14:
		m.foreignMoves(number < 8)
	case number == 8:
		m.coarseVector()
	case m.movesOne() && !m.bit(28):
		m.oneRegisterMoves()
	case m.movesTwo():
		first := m.extension(0, 5, m.bit(8))
		m.exchangeWith(first, m.regAt(12))
		m.exchangeWith(next(first, 1), m.regAt(16))
	case m.bit(25):
		m.floatMoves()
	default:
		m.floatTransferMoves()
	}
}

// foreignMoves takes all of a coprocessor to be one special register.
// In a vendor's, the same encodings may be the custom datapath's, which works on any general or vector registers.
func (m *mover) foreignMoves(isVendors bool) {
	const coprocessors = 0x100 // above the numbers of mrs
	number := coprocessors + int64(m.bits(11, 8))
	rt, rn := m.regOrNoneAt(12), m.regOrNoneAt(16)
	value := m.Do(insn.Fetch, m.Temporary(), insn.None, insn.None, number, 0).Dst
	switch {
	case isVendors:
		m.Absorb(value, rt, rn, m.regOrNoneAt(0))
		if !m.bit(25) && !m.movesTwo() { // ldc, stc
			m.Absorb(value, m.MayStore(value, m.Around(rn)))
			m.coarseVector()
		}
		m.Do(insn.Deposit, insn.None, value, insn.None, number, 0)
	case !m.bit(20) && m.movesTwo():
		m.Do(insn.Deposit, insn.None, m.Blend(rt, rn), insn.None, number, 0)
	case !m.bit(20):
		m.Do(insn.Deposit, insn.None, rt, insn.None, number, 0)
	}
	for _, op := range m.plain {
		switch {
		case op.Kind == insn.ClobberFlags:
			m.Emit(op)
		case op.Kind != insn.Clobber:
		case isVendors && op.Dst != insn.T0:
			m.Stir(value, op.Dst)
		default:
			m.Move(op.Dst, value)
		}
	}
}
