package amd64

import "github.com/innards-dev/innards/internal/arch/insn"

// With words of four bytes, 128 bits fill the lanes of a register, and the further parts of a longer vector share them.
// An instruction that treats each 128 bits alike is thus described by what it does to the first.

// narrowTransfers covers the moves that differ from those of x86-64, and reports whether the instruction is one.
func (m *mover) narrowTransfers() bool {
	reg, imm := m.lanes(m.regNumber()), int(uint8(m.imm))
	switch key := m.key(); {
	case (key == 0x110 || key == 0x111) && m.prefix >= prefixF3 && !m.inMemory: // movss, movsd
		dst, src := m.reg, m.rm
		if key == 0x111 {
			dst, src = src, dst
		}
		w, low := m.lanes(dst), m.lanes(src)
		if m.encoding != legacy {
			w = m.first()
		}
		copy(w[:1+m.prefix-prefixF3], low[:])
		m.write(dst, w, insn.LaneCount)
	case key == 0x17e && m.prefix == prefixF3: // movq
		b := m.second()
		m.result(words{b[0], b[1]})
	case key == 0x1d6 && m.prefix == prefixF3: // movq2dq
		m.result(words{insn.Bulk, insn.Bulk})
	case key == 0x1d6 && m.prefix == prefixF2:
		b := m.second()
		m.Absorb(insn.Bulk, b[:2]...)
	case key == 0x113, key == 0x1d6:
		m.writeRM(words{reg[0], reg[1]}, insn.LaneCount)
	case key == 0x117:
		m.writeRM(words{reg[2], reg[3]}, insn.LaneCount)
	case key == 0x316, key == 0x317: // pextrd, extractps
		m.writeRM(words{reg[imm&3]}, 1)
	case key == 0x322: // pinsrd
		w := m.first()
		w[imm&3] = m.second()[0]
		m.result(w)
	case key == 0x319, key == 0x339, key == 0x31b, key == 0x33b: // vextracti128 and its like
		m.writeRM(reg, insn.LaneCount)
	case key == 0x318, key == 0x338, key == 0x31a, key == 0x33a: // vinserti128 and its like
		a, b := m.first(), m.second()
		m.result(m.each(func(i int) insn.Reg { return m.Value(insn.Select, a[i], b[i]) }))
	case key == 0x218, key == 0x258, key == 0x27c: // broadcasts
		m.result(repeated(m.second(), 1))
	case key == 0x219, key == 0x259:
		m.result(repeated(m.second(), 2))
	case key == 0x21a, key == 0x25a, key == 0x21b, key == 0x25b:
		m.result(m.second())
	case key == 0x177: // vzeroupper, vzeroall, emms
		for i := 0; i < 8*insn.LaneCount && m.vectorLength == 1; i++ {
			m.Move(insn.FirstLane+insn.Reg(i), insn.None)
		}
	default:
		return false
	}
	return true
}

// narrowShuffles covers those that move whole words, and reports whether the instruction is one.
func (m *mover) narrowShuffles() bool {
	key, a, imm := m.key(), m.first(), int(uint8(m.imm))
	// The words of the first source are 0 to 3, and those of the second 4 to 7.
	var order [insn.LaneCount]int
	switch isDouble, isShort := m.prefix == prefix66, m.vectorLength == 0; {
	case m.isBulk():
		return false
	case key == 0x112 && m.prefix == prefixF2: // movddup
		order = [...]int{4, 5, 4, 5}
	case key == 0x112 && m.prefix != prefixF3 && m.inMemory: // movlps
		order = [...]int{4, 5, 2, 3}
	case key == 0x112 && m.prefix != prefixF3: // movhlps
		order = [...]int{6, 7, 2, 3}
	case key == 0x116 && m.prefix != prefixF3, key == 0x16c, key == 0x114 && isDouble: // movhps, movlhps, unpacking
		order = [...]int{0, 1, 4, 5}
	case key == 0x16d, key == 0x115 && isDouble:
		order = [...]int{2, 3, 6, 7}
	case key == 0x162, key == 0x114:
		order = [...]int{0, 4, 1, 5}
	case key == 0x16a, key == 0x115:
		order = [...]int{2, 6, 3, 7}
	case key == 0x1c6 && isDouble && isShort: // shufpd
		low, high := imm&1*2, 4+imm&2
		order = [...]int{low, low + 1, high, high + 1}
	case key == 0x1c6 && !isDouble: // shufps
		order = [...]int{imm & 3, imm >> 2 & 3, 4 + imm>>4&3, 4 + imm>>6}
	case key == 0x170 && isDouble, key == 0x304: // pshufd, vpermilps
		order = [...]int{4 + imm&3, 4 + imm>>2&3, 4 + imm>>4&3, 4 + imm>>6}
	default:
		return false
	}
	sources := [2]words{a, m.second()}
	m.result(m.each(func(i int) insn.Reg { return sources[order[i]/4][order[i]%4] }))
	return true
}

// floatMoves covers the loads and stores of x87 that keep the bits of one word or two, and reports whether the instruction is one.
func (m *mover) floatMoves() bool {
	const flds, fsts, fstps, fldl, fstl, fstpl, fildll, fistpll = 0xd90, 0xd92, 0xd93, 0xdd0, 0xdd2, 0xdd3, 0xdf5, 0xdf7
	if !m.inMemory {
		return false
	}
	size := x87Forms[m.opcode&7].sizes[m.selector()]
	switch int(m.opcode)<<4 | int(m.selector()) {
	case flds, fldl, fildll:
		m.Scramble(insn.Load, m.operand(size), []insn.Reg{insn.Bulk})
	case fsts, fstps, fstl, fstpl, fistpll:
		m.Scramble(insn.Store, m.operand(size), []insn.Reg{insn.Bulk, m.Number()})
	default:
		return false
	}
	return true
}
