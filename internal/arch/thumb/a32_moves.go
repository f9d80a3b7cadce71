package thumb

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

func movesA32(out []insn.Op, in *insn.Inst, code []byte, address uint64, _ insn.Mode) []insn.Op {
	d := decoderOfA32(nil, code, address)
	shared, isShared := d.asThumb()
	if in.Trap || (!isShared && in.IsExact()) {
		return append(out, in.Ops...)
	}
	builder := insn.NewMover(out, 4)
	d.in = &builder.Inst
	m := mover{d, &builder, in.Ops}
	switch {
	case !isShared:
		m.integerMoves(in)
	case shared.isElements():
		m.word = shared
		m.elementMoves()
	default:
		m.word = shared
		m.coprocessorMoves()
	}
	return builder.Ops
}

func (m *mover) integerMoves(in *insn.Inst) {
	switch {
	case m.bits(31, 28) == unconditional, m.is(0x0fff_0ff0, 0x016f_0f10): // clz
		m.Keep(m.plain)
	case m.is(0x0f90_0ef0, 0x0180_0e90): // strex and its like
		for i := range m.Words(m.plain[0]) {
			m.MayStore(m.regAt(0)+insn.Reg(i), m.Word(m.plain[0], i))
		}
		m.Clobber(m.regAt(12))
	case m.is(0x0fb0_0eff, 0x0100_0200): // mrs of another mode's register
		m.Do(insn.Fetch, m.regAt(12), insn.None, insn.None, 0, 0)
	case m.is(0x0fb0_fef0, 0x0120_f200):
		m.Do(insn.Deposit, insn.None, m.regAt(0), insn.None, 0, 0)
	case m.bits(27, 25) == 0b100:
		m.blockMoves(in)
	case len(m.plain) > 0 && m.plain[0].Formula != 0: // lsl by a register
		shift := m.plain[0]
		shift.Kind = insn.Mix
		m.Emit(shift)
		m.Derive(m.plain[1:], m.regOrNoneAt(16), shift.Dst, 0)
	case m.is(0x0ff0_f0f0, 0x0730_f010): // udiv
		m.deriveBy(insn.Quotient, m.regAt(0), m.regAt(8))
	default:
		var room [4]insn.Reg
		sources := slices.AppendSeq(room[:0], in.Uses.All())
		if len(sources) > 2 {
			room[0] = m.Absorb(m.Blend(sources[0]), sources[2:]...)
		}
		m.Derive(m.plain, room[0], room[1], in.Unmodelled)
	}
}

// blockMoves covers the lists with a word that Decode leaves out: the program counter, the base, or a register of user mode.
func (m *mover) blockMoves(in *insn.Inst) {
	base := m.regAt(16)
	other := m.Do(insn.Fetch, m.Temporary(), insn.None, insn.None, 0, 0).Dst
	if !m.bit(22) {
		other = m.Number()
	}
	switch {
	case m.bit(20):
		m.Absorb(other, m.Load(m.Around(base)))
		m.Do(insn.Deposit, insn.None, other, insn.None, 0, 0)
	case in.Uses.Has(base):
		m.Absorb(other, base)
	}
	for _, op := range m.plain {
		switch {
		case op.Kind == insn.Store && op.Dst == insn.None:
			m.Access(insn.Store, other, op)
		case op.Kind == insn.Clobber:
			m.Stir(other, op.Dst)
		default:
			m.Emit(op)
		}
	}
}
