package powerpc

import "github.com/innards-dev/innards/internal/arch/insn"

// mover says where the words of one instruction go. Register fn has the first two lanes of vector n, the upper word
// first. AltiVec's registers are all insn.Bulk. The condition register carries no address.
type mover struct {
	word
	*insn.Mover
	plain []insn.Op // what Decode gave
}

const vor = opVector<<26 | 1156

func moves(out []insn.Op, in *insn.Inst, code []byte, address uint64, _ insn.Mode) []insn.Op {
	builder := insn.NewMover(out, wordSize)
	m := mover{wordOf(code), &builder, in.Ops}
	switch opcode := m.opcode(); {
	case in.Flow == insn.Call && in.Via == insn.None && in.Target == address+wordSize: // it only asks where it is
		m.Keep(in.Ops)
		m.Do(insn.Add, lr, insn.None, insn.None, int64(in.Target), 0).Address = true
	case m.is(0xfc00_07ff, vor) && m.ra() == m.rb(): // a move within insn.Bulk
	case opcode == opVector:
		m.Stir(insn.None, insn.Bulk)
	case opcode == opSingle, opcode == opDouble:
		m.floatMoves()
	case opcode == opExtended:
		m.extendedMoves()
	case opcode > opExtended:
		t, _ := transferOf(opcode)
		m.transferMoves(t)
	case opcode == 20 && m.bits(15, 11) == 0: // by which clang adds a small offset to an aligned address
		inserted := m.Do(insn.And, m.Temporary(), m.rt(), insn.None, int64(int32(m.mask())), 0).Dst
		kept := m.Do(insn.And, m.Temporary(), m.ra(), insn.None, int64(int32(^m.mask())), 0).Dst
		m.Set(insn.Or, m.ra(), inserted, kept)
		m.Keep(m.plain[1:])
	case opcode == 20: // rlwimi
		m.Derive(m.plain, m.ra(), m.rt(), 0)
	case opcode == 21, opcode == 23: // rlwinm, rlwnm
		m.Derive(m.plain, m.rt(), m.amount(), 0)
	case opcode == 26, opcode == 27: // xori, xoris
		m.Derive(m.plain, m.rt(), insn.None, m.bitwiseOperand())
	default:
		m.Keep(m.plain)
	}
	return builder.Ops
}

// amount returns the register by which rlwnm rotates, or None for rlwinm.
func (m *mover) amount() insn.Reg {
	if m.opcode() == 23 {
		return m.rb()
	}
	return insn.None
}

// float returns the lanes of the floating-point register that a field names.
func float(field insn.Reg) []insn.Reg {
	return []insn.Reg{insn.Lane(int(field-r0), 0), insn.Lane(int(field-r0), 1)}
}

func (m *mover) transferMoves(t transfer) {
	if !t.isFloat {
		m.Keep(m.plain)
		return
	}
	last, lanes := len(m.plain)-1, float(m.rt())
	m.Keep(m.plain[:last])
	if at := m.plain[last]; at.Size > wordSize {
		m.Spread(t.kind, at, lanes)
	} else {
		m.convert(at, lanes...)
	}
}

// convert is for an access that changes the form of what it moves.
func (m *mover) convert(at insn.Op, regs ...insn.Reg) {
	if at.Kind == insn.Store {
		m.Access(insn.Store, m.Blend(regs...), at)
		return
	}
	loaded := m.Load(at)
	for _, r := range regs {
		m.Set(insn.Mix, r, loaded, insn.None)
	}
}

func (m *mover) extendedMoves() {
	if t, isTransfer := indexedTransfer(m.extended()); isTransfer {
		m.transferMoves(t)
		return
	}
	switch operation := m.extended(); operation {
	case stwcx:
		m.MayStore(m.rt(), m.plain[0])
		m.Keep(m.plain[1:])
	case lwbrx, lhbrx, stwbrx, sthbrx:
		m.convert(m.plain[0], m.rt())
	case lswi, stswi:
		m.stringMoves()
	case lfiwax, lfiwzx:
		lanes := float(m.rt())
		m.Access(insn.Load, lanes[1], m.plain[0])
		m.Clobber(lanes[0])
	case stfiwx:
		m.Access(insn.Store, float(m.rt())[1], m.plain[0])
	case lvebx, lvehx, lvewx, lvx, lvxl, stvebx, stvehx, stvewx, stvx, stvxl:
		m.vectorTransfer(m.plain[0].Kind)
	case mfspr, mtspr:
		m.specialMoves()
	case 24, 536, 792, 124, 284, 316, 412, 476: // the shifts and bitwise operations that have no Kind
		m.Derive(m.plain, m.rt(), m.rb(), 0)
	default:
		m.arithmeticMoves()
	}
}

func (m *mover) arithmeticMoves() {
	const divwu = 459
	switch operation := m.bits(9, 1); operation {
	case 11, 75, 395, 427, divwu, 491:
		first := len(m.Ops)
		m.Derive(m.plain, m.ra(), m.rb(), 0)
		if operation == divwu {
			m.Ops[first].Formula = insn.Quotient
		}
	default:
		m.Keep(m.plain)
	}
}

func (m *mover) stringMoves() {
	whole := m.stringBytes() / wordSize
	m.Keep(m.plain[:whole])
	if whole < len(m.plain) {
		m.convert(m.plain[whole], m.nthRegister(whole))
	}
}

func (m *mover) vectorTransfer(kind insn.Kind) {
	size := m.vectorSize()
	address := m.Value(insn.Add, m.base(), m.rb())
	m.Do(insn.And, address, address, insn.None, -int64(size), 0)
	at := insn.At(address, size)
	for i := range m.Words(at) {
		if kind == insn.Store {
			m.Access(insn.Store, insn.Bulk, m.Word(at, i))
		} else {
			m.Set(insn.Select, insn.Bulk, insn.Bulk, m.Load(m.Word(at, i)))
		}
	}
}

func (m *mover) specialMoves() {
	const xer, decrementer, vrsave, timeLow, timeHigh, version = 1, 22, 256, 268, 269, 287
	switch number := m.special(); {
	case m.branchRegister() != insn.None, number == xer, number == decrementer, number == vrsave,
		number == timeLow, number == timeHigh, number == version:
		m.Keep(m.plain)
	case m.extended() == mfspr: // some have one number for reading and another for writing
		m.Do(insn.Fetch, m.rt(), insn.None, insn.None, 0, 0)
	default:
		m.Do(insn.Deposit, insn.None, m.rt(), insn.None, 0, 0)
	}
}

func (m *mover) floatMoves() {
	dst, src := float(m.rt()), float(m.rb())
	switch operation := m.extended(); {
	case m.hasThreeOperands() && m.bits(5, 1) == fsel:
		other := float(r0 + insn.Reg(m.bits(10, 6)))
		m.Set(insn.Select, dst[0], src[0], other[0])
		m.Set(insn.Select, dst[1], src[1], other[1])
	case operation == fmr:
		m.Assign(dst, src)
	case operation == fneg, operation == fnabs, operation == fabs, operation == fcpsgn:
		m.Set(insn.Mix, dst[0], src[0], m.Number())
		m.Move(dst[1], src[1])
	case m.setsFloat():
		m.Clobber(dst...)
	}
	m.Keep(m.plain)
}
