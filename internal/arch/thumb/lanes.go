package thumb

import "github.com/innards-dev/innards/internal/arch/insn"

// laneCount is how many words the extension registers have. Lane n is sn, or a half of a d register.
const laneCount = 64

// next returns the lane that is n after another. A list that runs off the end is unpredictable.
func next(lane insn.Reg, n int) insn.Reg {
	return insn.FirstLane + (lane-insn.FirstLane+insn.Reg(n))%laneCount
}

func appendLanes(regs []insn.Reg, first insn.Reg, count int) []insn.Reg {
	for i := range count {
		regs = append(regs, next(first, i))
	}
	return regs
}

// extension returns the first lane of the s or d register that four bits and one more name.
func (m *mover) extension(low, extra uint, double bool) insn.Reg {
	if double {
		return insn.FirstLane + insn.Reg(m.bits(extra, extra)<<5|m.bits(low+3, low)<<1)
	}
	return insn.FirstLane + insn.Reg(m.bits(low+3, low)<<1|m.bits(extra, extra))
}

// exchangeWith moves a word in the direction that the L bit gives.
func (m *mover) exchangeWith(lane, general insn.Reg) {
	if m.bit(20) {
		m.Move(general, lane)
	} else {
		m.Move(lane, general)
	}
}

// oneRegisterMoves covers vmov, vdup, vmrs and vmsr.
func (m *mover) oneRegisterMoves() {
	general, isScalar := m.regOrNoneAt(12), m.bits(9, 8) == 0b11
	lane, isWord := m.extension(16, 7, isScalar), !m.bit(8)
	if isScalar {
		isWord = !m.bit(22) && m.bits(6, 5) == 0
	}
	switch {
	case !isScalar && m.bits(23, 21) != 0:
		m.Keep(m.plain)
		return
	case isScalar && m.bit(23) && !m.bit(20): // vdup
		if !isWord {
			general = m.Blend(general)
		}
		m.writeVector(lane, 2<<m.bits(21, 21), [4]insn.Reg{general, general, general, general})
		return
	}
	lane += insn.Reg(m.bits(21, 21))
	switch {
	case isWord:
		m.exchangeWith(lane, general)
	case m.bit(20):
		m.Set(insn.Mix, general, lane, insn.None)
	default:
		m.Stir(general, lane)
	}
}

// floatMoves covers the scalar operations.
func (m *mover) floatMoves() {
	double := m.bits(9, 8) == 0b11
	dst, a, b := m.extension(12, 22, double), m.extension(16, 7, double), m.extension(0, 5, double)
	isUnary := m.is(0x00b0_0040, 0x00b0_0040)
	kind := insn.Clobber
	switch operation := m.bits(19, 16); {
	case m.bit(28) && !m.bit(23): // vsel
		kind = insn.Select
	case m.bit(28) && isUnary && operation == 0: // vins, vmovx
		m.Stir(b, dst)
		return
	case m.is(0x10bf_02c0, 0x00b0_0240): // vmov
		kind, a, b = insn.Add, b, insn.None
	case !isUnary:
	case !m.bit(28) && operation>>1 == 0b010: // vcmp
		return
	case operation>>1 == 0b001: // to or from a half, which may leave the other half of the word
		if !double || m.bit(16) {
			m.Stir(insn.None, m.extension(12, 22, false))
			return
		}
	case operation >= 0b1100 && (m.bit(28) || operation <= 0b1101), !m.bit(28) && operation == 0b1001: // to an integer
		dst, double = m.extension(12, 22, false), false
	case operation == 0b0111 && m.bit(7): // between the precisions
		dst, double = m.extension(12, 22, !double), !double
	}
	if kind == insn.Clobber {
		a, b = insn.None, insn.None
	}
	m.Set(kind, dst, a, b)
	if double {
		m.Set(kind, dst+1, upperHalf(a), upperHalf(b))
	}
}

func upperHalf(lane insn.Reg) insn.Reg {
	if lane == insn.None {
		return insn.None
	}
	return lane + 1
}

// floatTransferMoves covers vldr, vldm, vstr, vstm and their like.
func (m *mover) floatTransferMoves() {
	load, double, words := m.bit(20), m.bits(9, 8) == 0b11, m.bits(7, 0)
	base, first, how := m.regOrNoneAt(16), m.extension(12, 22, double), m.indexingOf(4*words)
	size := uint8(4)
	switch {
	case m.is(0x01e0_ff00, 0x0020_0a00): // vlstm, vlldm, which do nothing unless the registers are in use
		var room [laneCount / 2]insn.Reg
		lanes := appendLanes(room[:0], insn.FirstLane, len(room))
		if load {
			m.Stir(m.Load(m.Around(base)), lanes...)
		} else {
			m.MayStore(m.Blend(lanes...), m.Around(base))
		}
		return
	case !how.before || how.writeBack:
		if base == insn.None { // vscclrm
			for i := range int(min(words, laneCount)) {
				m.Move(next(first, i), insn.None)
			}
			return
		}
		words &^= m.bits(8, 8) // fldmx and fstmx step over one more
	case m.bits(9, 8) == 0b01:
		how, size, words = m.indexingOf(2*words), 2, 1
	default:
		words = 1 + m.bits(8, 8)
	}
	if base == insn.None {
		how.offset = m.literal(how.offset)
	}
	var room [laneCount]access
	parts := room[:min(words, laneCount)]
	for i := range parts {
		parts[i] = access{reg: next(first, i), size: size, load: load}
	}
	m.indexed(base, how, parts...)
}

// writeVector gives a d or q register its words. One of MVE's q0 to q7 may also keep
// what it held, since an earlier instruction may have predicated this one.
func (m *mover) writeVector(first insn.Reg, count int, words [4]insn.Reg) {
	for i, value := range words[:count] {
		if lane := next(first, i); count == 4 && first < insn.FirstLane+laneCount/2 {
			m.Set(insn.Select, lane, lane, value)
		} else {
			m.Move(lane, value)
		}
	}
}

// vectorMoves covers the arithmetic of NEON, and that of MVE which is encoded alike.
func (m *mover) vectorMoves() {
	dst, a, b := m.extension(12, 22, true), m.extension(16, 7, true), m.extension(0, 5, true)
	count := 2 << m.bits(6, 6)
	var words [4]insn.Reg
	for i := range count {
		switch a, b := next(a, i), next(b, i); {
		case m.is(0x10b0_0f10, 0x0020_0110) && a == b: // vmov
			words[i] = a
		case m.is(0x10b0_0f10, 0x1000_0110) && a == b, m.is(0x10bf_093f, 0x0080_0010), m.is(0x10bf_0f1f, 0x0080_0e10): // zeros
		case m.is(0x0080_0f10, 0x0000_0110): // logic, some of which reads the destination
			words[i] = m.Blend(a, b, next(dst, i))
		case m.is(0x00b0_0f10, 0x0020_0800): // vadd.i32, vsub.i32
			words[i] = m.Value(insn.Add+insn.Kind(m.bits(28, 28)), a, b)
		case m.is(0x00b8_0090, 0x0080_0010): // with a constant
			words[i] = m.Blend(next(dst, i))
		default:
			m.coarseVector()
			return
		}
	}
	m.writeVector(dst, count, words)
}

// quad appends the lanes of the q register that holds a d register.
func (m *mover) quad(regs []insn.Reg, low, extra uint) []insn.Reg {
	return appendLanes(regs, m.extension(low, extra, true)&^3, 4)
}

func (m *mover) coarseVector() {
	var room [24]insn.Reg
	lanes := m.quad(m.quad(room[:0], 12, 22), 0, 5)
	written := lanes[:4]
	switch {
	case m.is(0x13b3_0e10, 0x13b2_0000): // vswp, vtrn, vuzp, vzip
		written = lanes
	case m.is(0x13b0_0c10, 0x13b0_0800): // vtbl
		lanes = appendLanes(lanes, m.extension(16, 7, true), 8)
	case m.is(0x0080_0050, 0x0080_0040) && m.bits(21, 20) != 0b11: // by a scalar, whose index takes bits of its register's number
		lanes = appendLanes(lanes, insn.Lane(int(m.bits(3, 1)), 0), 4)
		lanes = m.quad(appendLanes(lanes, insn.Lane(int(m.bits(2, 1)), 0), 4), 16, 7)
	default:
		lanes = m.quad(lanes, 16, 7)
	}
	m.Stir(m.Blend(lanes...), written...)
}

// asStore puts the Ops of an instruction's storing form into room, since Decode gives no address for a vector load.
func (m *mover) asStore(room []insn.Op, loadBit uint, decode func(*decoder)) ([]insn.Op, insn.Kind) {
	if !m.bit(loadBit) {
		return m.plain, insn.Store
	}
	start := len(m.Ops)
	m.word &^= 1 << loadBit
	decode(&m.decoder)
	room, m.Ops = append(room, m.Ops[start:]...), m.Ops[:start]
	return room, insn.Load
}

// transferLanes emits ops with their Store made an access of lanes, which are in the order of memory or in any.
func (m *mover) transferLanes(ops []insn.Op, kind insn.Kind, lanes []insn.Reg, inOrder bool) {
	for _, op := range ops {
		switch {
		case op.Kind != insn.Store:
			m.Emit(op)
		case inOrder:
			m.Spread(kind, op, lanes)
		default:
			m.Scramble(kind, op, lanes)
		}
	}
}

// elementMoves covers vld1 to vld4 and vst1 to vst4.
func (m *mover) elementMoves() {
	const plainLists = 1<<0b0111 | 1<<0b1010 | 1<<0b0110 | 1<<0b0010 // of vld1
	first, count := m.extension(12, 22, true), 14                    // four registers, with gaps
	inOrder := !m.bit(23) && plainLists>>m.bits(11, 8)&1 != 0
	if m.is(0x0080_0f00, 0x0080_0800) { // one word
		first, inOrder = first+insn.Reg(m.bits(7, 7)), true
	}
	var room [3]insn.Op
	var lanes [14]insn.Reg
	ops, kind := m.asStore(room[:0], 21, (*decoder).neonElements)
	m.transferLanes(ops, kind, appendLanes(lanes[:0], first, count), inOrder)
}

// mveQuad appends the lanes of one of q0 to q7.
func (m *mover) mveQuad(regs []insn.Reg, low uint) []insn.Reg {
	return appendLanes(regs, insn.Lane(int(m.bits(low+2, low)), 0), 4)
}

func (m *mover) mveMoves() {
	var room [12]insn.Reg
	lanes := m.mveQuad(m.mveQuad(m.mveQuad(room[:0], 13), 17), 1)
	all := m.Blend(lanes...)
	if m.bit(6) { // with a general register
		m.Absorb(all, m.regOrNoneAt(0))
	}
	for _, op := range m.plain {
		m.Absorb(all, op.Dst)
	}
	m.derive(all, insn.None)
	m.Stir(all, lanes[:4]...)
}

func (m *mover) mveTransferMoves() {
	var room [16]insn.Reg
	var plain [3]insn.Op
	lanes := m.mveQuad(room[:0], 13)
	switch {
	case m.is(0x11e0_1fe0, 0x0000_0f00): // vmov between two lanes and two registers, whose L bit is the other way round
		m.word ^= 1 << 20
		m.exchangeWith(lanes[2+m.bits(4, 4)], m.regAt(0))
		m.exchangeWith(lanes[m.bits(4, 4)], m.regAt(16))
	case m.is(0x1100_1000, 0x1100_1000):
		m.scatterMoves(lanes, insn.None, 17)
	case m.is(0x1180_1000, 0x1080_1000): // vld2, vld4, vst2, vst4
		ops, kind := m.asStore(plain[:0], 20, (*decoder).mveTransfer)
		lanes = appendLanes(room[:0], lanes[0], 8<<m.bits(0, 0))
		m.transferLanes(ops, kind, lanes, false)
	case !m.bit(24) && !m.bit(21):
		m.scatterMoves(lanes, m.regAt(16), 1)
	case m.bits(8, 7) == 0b11: // a status register
		m.Keep(m.plain)
	default:
		ops, kind := m.asStore(plain[:0], 20, (*decoder).mveTransfer)
		m.transferLanes(ops, kind, lanes, m.bit(12))
	}
}

// scatterMoves covers the accesses at the addresses or offsets in a vector.
func (m *mover) scatterMoves(lanes []insn.Reg, base insn.Reg, low uint) {
	var room [4]insn.Reg
	offsets := m.mveQuad(room[:0], low)
	at := insn.Op{A: base, B: m.Blend(offsets...), Size: 4}
	if m.bit(20) {
		m.Scramble(insn.Load, at, lanes)
	} else {
		m.Scramble(insn.Store, at, lanes)
	}
	if m.bit(21) {
		m.Stir(insn.None, offsets...)
	}
}
