package amd64

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// words says which register holds each word of a vector. None is zero.
// MMX, mask and tile registers are all insn.Bulk.
type words [8]insn.Reg

func (m *mover) isVector() bool {
	switch key := m.key(); {
	case m.encoding == 0 || m.form&actionMask != 0:
		return false
	case key == 0x178 || key == 0x179:
		return m.form.has(vectorRM)
	default:
		return key != 0x1c3 && key != 0x1ae && key != 0x3f0 && key != 0x901 && key != 0x902 && key != 0xa10 &&
			(key < 0x2f0 || key > 0x2ff) && (key < 0x280 || key > 0x282)
	}
}

// count returns how many words the instruction's vectors have.
func (m *mover) count() int {
	if m.isNarrow() {
		return insn.LaneCount
	}
	if m.broadcast && !m.inMemory { // a rounding mode takes the place of the length
		return len(words{})
	}
	return min(2<<m.vectorLength, len(words{}))
}

// shortCount returns how many words 128 bits have.
func (m *mover) shortCount() int { return 16 / int(m.word) }

// isBulk reports whether the vector operands are MMX, mask or tile registers.
func (m *mover) isBulk() bool {
	switch key := m.key(); {
	case m.encoding == legacy && m.prefix == noPrefix:
		return (key >= 0x160 && key <= 0x17f) || key == 0x1c4 || key == 0x1c5 || (key >= 0x1d0 && key <= 0x21e && key != 0x210) || key == 0x30f
	case m.encoding == vex:
		return (key >= 0x141 && key <= 0x14b) || (key >= 0x190 && key <= 0x199) || (key >= 0x330 && key <= 0x333) ||
			key == 0x249 || key == 0x24b || key == 0x25c || key == 0x25e
	}
	return false
}

func (m *mover) lanes(number uint8) (w words) {
	isBulk := m.isBulk()
	for i := range w {
		w[i] = insn.Lane(int(number), i)
		if isBulk {
			w[i] = insn.Bulk
		}
	}
	return w
}

func (m *mover) regNumber() uint8 { return m.reg | m.highReg }

// first returns the first source, which without a VEX prefix is the destination.
func (m *mover) first() words {
	if m.encoding == legacy {
		return m.lanes(m.reg)
	}
	return m.lanes(m.extra | m.highExtra)
}

// second returns the r/m operand. One that is shorter than a vector is followed by zeros.
func (m *mover) second() (w words) {
	switch {
	case m.inMemory:
		at := m.operand(m.memorySize())
		count := m.Words(at)
		for i := range count {
			if v := m.Load(m.Word(at, i)); m.isNarrow() && i >= insn.LaneCount {
				m.Set(insn.Select, w[i%insn.LaneCount], w[i%insn.LaneCount], v)
			} else {
				w[i] = v
			}
		}
		if m.broadcast && at.Size < m.word {
			w[0] = m.Blend(w[0])
		}
		if m.broadcast {
			return repeated(w, max(count, 1))
		}
	case m.form.has(vectorRM):
		return m.lanes(m.rm | m.highRM)
	default:
		w[0] = m.add(m.Temporary(), registers[m.rm&15], 0, 4<<m.wide()).Dst
	}
	return w
}

// repeated fills a vector with its first words.
func repeated(w words, period int) words {
	for i := range w {
		w[i] = w[i%period]
	}
	return w
}

// write gives a register its first words. A VEX prefix clears the rest.
func (m *mover) write(number uint8, w words, count int) {
	dst := m.lanes(number)
	if dst[0] == insn.Bulk {
		m.Absorb(insn.Bulk, w[:m.shortCount()/2]...)
		return
	}
	for i := range min(count, insn.LaneCount) {
		if count > insn.LaneCount && w[i] != w[i+insn.LaneCount] {
			w[i] = m.Value(insn.Select, w[i], w[i+insn.LaneCount])
		}
		if m.masked {
			w[i] = m.Value(insn.Mix, w[i], dst[i])
		}
	}
	if m.encoding != legacy {
		clear(w[count:])
		count = insn.LaneCount
	}
	m.Assign(dst[:count], w[:])
}

func (m *mover) result(w words) { m.write(m.regNumber(), w, m.count()) }

// writeRM gives the r/m operand a vector's first words.
func (m *mover) writeRM(w words, count int) {
	switch {
	case m.inMemory:
		at := m.operand(m.memorySize())
		for i := range m.Words(at) {
			v := w[i%len(w)]
			if m.isNarrow() {
				v = w[i%insn.LaneCount]
			}
			if m.masked {
				v = m.Absorb(m.Load(m.Word(at, i)), v)
			}
			m.Access(insn.Store, v, m.Word(at, i))
		}
	case m.form.has(vectorRM):
		m.write(m.rm|m.highRM, w, count)
	default:
		m.add(registers[m.rm&15], w[0], 0, 4<<m.wide())
	}
}

// each returns the vector whose word i is pick(i).
func (m *mover) each(pick func(i int) insn.Reg) (w words) {
	for i := range m.count() {
		w[i] = pick(i)
	}
	return w
}

func (m *mover) vectorMoves() {
	switch {
	case m.isNarrow() && (m.narrowTransfers() || m.narrowShuffles()):
	case m.transfers(), !m.isNarrow() && m.shuffles(), m.computes():
	default:
		m.coarse()
	}
	if m.form.has(flags) {
		m.clobberFlags()
	}
}

// transfers covers the moves of whole vectors and of single words, and reports whether the instruction is one.
func (m *mover) transfers() bool {
	reg, isScalar := m.lanes(m.regNumber()), m.prefix >= prefixF3
	switch key := m.key(); {
	case (key == 0x110 || key == 0x111) && isScalar && !m.inMemory: // movss, movsd
		dst, src := m.regNumber(), m.rm|m.highRM
		if key == 0x111 {
			dst, src = src, dst
		}
		w := m.lanes(dst)
		if m.encoding != legacy {
			w = m.first()
		}
		if low := m.lanes(src)[0]; m.prefix == prefixF2 {
			w[0] = low
		} else {
			w[0] = m.Blend(w[0], low)
		}
		m.write(dst, w, 2)
	case key == 0x110, key == 0x128, key == 0x16e, key == 0x16f, key == 0x1f0, key == 0x22a && m.prefix == prefix66:
		m.result(m.second())
	case key == 0x17e && isScalar: // movq
		m.result(words{m.second()[0]})
	case key == 0x1d6 && m.prefix == prefixF3: // movq2dq
		m.result(words{insn.Bulk})
	case key == 0x1d6 && m.prefix == prefixF2:
		m.Absorb(insn.Bulk, m.second()[0])
	case key == 0x111, key == 0x129, key == 0x12b, key == 0x17f, key == 0x1e7:
		m.writeRM(reg, m.count())
	case key == 0x22e, key == 0x22f, key == 0x28e: // vmaskmov
		mask := m.first()
		if m.isNarrow() { // one word of the mask may govern two
			mask = repeated(words{m.Blend(mask[:insn.LaneCount]...)}, 1)
		}
		m.masked = true
		m.writeRM(m.each(func(i int) insn.Reg { return m.Blend(reg[i], mask[i]) }), m.count())
	case key == 0x113, key == 0x17e, key == 0x1d6:
		m.writeRM(words{reg[0]}, 2)
	case key == 0x117:
		m.writeRM(words{reg[1]}, 2)
	case key == 0x1c5 && uint8(m.imm) == 0 && !m.isBulk(): // pextrw of the lowest bytes, which is how a _Float16 is stored
		m.add(registers[m.reg], m.second()[0], 0, 2)
	case key == 0x315 && uint8(m.imm) == 0 && m.inMemory:
		m.writeRM(words{reg[0]}, 2)
	case key == 0x316 && m.wide() == 1: // pextrq
		m.writeRM(words{reg[m.imm&1]}, 2)
	case key == 0x319, key == 0x339, key == 0x31b, key == 0x33b: // vextracti128 and its like
		count := 2 + int(key&2)
		copy(reg[:], reg[int(m.imm&3)*count%m.count():])
		m.writeRM(reg, count)
	case key == 0x322 && m.wide() == 1: // pinsrq
		w := m.first()
		w[m.imm&1] = m.second()[0]
		m.result(w)
	case key == 0x318, key == 0x338, key == 0x31a, key == 0x33a: // vinserti128 and its like
		w, part, count := m.first(), m.second(), 2+int(key&2)
		copy(w[int(m.imm&3)*count%m.count():], part[:count])
		m.result(w)
	case key == 0x219, key == 0x259, key == 0x27c && m.wide() == 1: // broadcasts
		m.result(repeated(m.second(), 1))
	case key == 0x21a, key == 0x25a, key == 0x21b, key == 0x25b:
		m.result(repeated(m.second(), 2<<(key&1)))
	case key == 0x177: // vzeroupper, vzeroall, emms
		for v := 0; v < 16 && m.encoding == vex; v++ {
			for i := 2 - 2*int(m.vectorLength); i < insn.LaneCount; i++ {
				m.Move(insn.Lane(v, i), insn.None)
			}
		}
	default:
		return false
	}
	return true
}

// shuffles covers those that move whole words, and reports whether the instruction is one.
func (m *mover) shuffles() bool {
	key, a, imm := m.key(), m.first(), int(uint8(m.imm))
	switch isDouble := m.prefix == prefix66; {
	case key == 0x112 && m.prefix == prefixF2: // movddup
		b := m.second()
		m.result(m.each(func(i int) insn.Reg { return b[i&^1] }))
	case key == 0x112 && m.prefix != prefixF3 && m.inMemory: // movlps
		m.result(words{m.second()[0], a[1]})
	case key == 0x112 && m.prefix != prefixF3: // movhlps
		m.result(words{m.second()[1], a[1]})
	case key == 0x116 && m.prefix != prefixF3: // movhps, movlhps
		m.result(words{a[0], m.second()[0]})
	case isDouble && (key == 0x114 || key == 0x115 || key == 0x16c || key == 0x16d || key == 0x1c6): // unpacking, shufpd
		if key != 0x1c6 {
			imm = -int(key & 1)
		}
		sources := [2]words{a, m.second()}
		m.result(m.each(func(i int) insn.Reg { return sources[i&1][i&^1|imm>>i&1] }))
	case (key == 0x170 && isDouble) || key == 0x1c6 || key == 0x304: // pshufd, shufps and vpermilps, by halves of words
		sources := [2]words{a, m.second()}
		if key != 0x1c6 {
			sources[0] = sources[1]
		}
		m.result(m.each(func(i int) insn.Reg {
			low, high, from := imm>>(i&1*4)&3, imm>>(i&1*4+2)&3, sources[i&1][i&^1:]
			if low&1 == 0 && high == low+1 {
				return from[low/2]
			}
			return m.Blend(from[low/2], from[high/2])
		}))
	case key == 0x305: // vpermilpd
		b := m.second()
		m.result(m.each(func(i int) insn.Reg { return b[i&^1|imm>>i&1] }))
	case key == 0x300, key == 0x301: // vpermq
		b := m.second()
		m.result(m.each(func(i int) insn.Reg { return b[i&^3|imm>>(i&3*2)&3] }))
	case key == 0x30f && isDouble && imm == 8: // palignr
		sources := [2]words{m.second(), a}
		m.result(m.each(func(i int) insn.Reg { return sources[i&1][i^1] }))
	default:
		return false
	}
	return true
}

// computes covers arithmetic word by word and that which gives numbers, and reports whether the instruction is either.
func (m *mover) computes() bool {
	key, kind := m.key(), insn.Mix
	add, subtract := uint16(0x1d4), uint16(0x1fb)
	if m.isNarrow() {
		add, subtract = 0x1fe, 0x1fa
	}
	switch key {
	case add:
		kind = insn.Add
	case subtract:
		kind = insn.Sub
	case 0x154, 0x155, 0x156, 0x157, 0x1db, 0x1df, 0x1eb, 0x1ef: // logic
	case 0x12e, 0x12f, 0x20e, 0x20f, 0x217, 0x198, 0x199: // only the flags
		m.touch()
		return true
	case 0x12c, 0x12d, 0x150, 0x1d7, 0x361, 0x363: // a general register, if any, gets a number
		m.translate()
		return true
	case 0x360, 0x362: // pcmpistrm
		m.touch()
		m.write(0, repeated(words{m.Number()}, 1), m.shortCount())
		return true
	case 0x164, 0x165, 0x166, 0x174, 0x175, 0x176, 0x1c2, 0x226, 0x227, 0x229, 0x237, 0x31e, 0x31f, 0x33e, 0x33f: // comparisons, which with EVEX write a mask
		if m.encoding == evex {
			m.touch()
		} else {
			m.numbers(key == 0x1c2 && m.prefix >= prefixF3)
		}
		return true
	case 0x12a, 0x151, 0x152, 0x153, 0x158, 0x159, 0x15a, 0x15c, 0x15d, 0x15e, 0x15f: // floating point
		m.numbers(m.prefix >= prefixF3 || (key == 0x12a && m.prefix == noPrefix))
		return true
	case 0x15b, 0x1e6, 0x17c, 0x17d, 0x1d0:
		m.numbers(false)
		return true
	default:
		return false
	}
	a, b := m.first(), m.second()
	if a == b && a[0] != insn.Bulk && (key == 0x157 || key == 0x1ef || key == subtract) {
		m.result(words{})
	} else {
		m.result(m.each(func(i int) insn.Reg { return m.Value(kind, a[i], b[i]) }))
	}
	return true
}

// touch emits a read of the memory operand, if there is one, whose bytes go nowhere.
func (m *mover) touch() {
	if m.inMemory {
		m.access(insn.Load, insn.None, m.memorySize())
	}
}

// numbers gives the destination words that carry no address, or only the first if the instruction is scalar.
func (m *mover) numbers(isScalar bool) {
	m.touch()
	if !isScalar {
		m.result(repeated(words{m.Number()}, 1))
		return
	}
	w := m.first()
	w[0] = m.Number()
	if m.isNarrow() { // the result may have either one word or two
		w[1] = m.Value(insn.Select, w[0], w[1])
	}
	m.write(m.regNumber(), w, m.shortCount())
}

// coarse makes each word that may be written a Mix of all that may be read.
func (m *mover) coarse() {
	key, count := m.key(), min(m.count(), insn.LaneCount)
	reg, first := m.lanes(m.regNumber()), m.first()
	switch {
	case m.form.has(vectorIndex):
		m.gather()
		return
	case m.form.has(writesRM):
		all := m.Blend(reg[:count]...)
		if old := m.lanes(m.rm | m.highRM); !m.inMemory && m.form.has(vectorRM) {
			m.Absorb(all, old[:count]...)
		}
		m.masked = m.masked || m.form&widthMask == packed1or2 || m.form&widthMask == packed4or8
		m.writeRM(repeated(words{all}, 1), m.count())
		return
	}
	second := m.second()
	all := m.Blend(slices.Compact(second[:m.count()])...)
	switch {
	case m.form.has(writesReg):
		m.Move(registers[m.reg&15], all)
		return
	case key >= 0x171 && key <= 0x173: // shifts by a constant, whose middle field is part of the opcode
		dst := m.extra | m.highExtra
		if m.encoding == legacy {
			dst = m.rm
		}
		m.write(dst, repeated(words{all}, 1), m.count())
		return
	case m.encoding == legacy && (key == 0x210 || key == 0x214 || key == 0x215 || key == 0x2cb): // xmm0 is implied
		implied := m.lanes(0)
		m.Absorb(all, implied[:m.shortCount()]...)
	case m.encoding == vex && (m.opcodeMap == mapXOP8 || (key >= 0x348 && key <= 0x37f)): // the immediate names a fourth register
		fourth := m.lanes(uint8(m.imm) >> 4 & (2*m.word - 1))
		m.Absorb(all, fourth[:count]...)
	case key == 0x178 && m.prefix == prefix66 && m.encoding == legacy: // extrq
		m.Stir(all, second[:m.shortCount()]...)
	}
	m.Absorb(all, first[:count]...)
	if m.encoding == evex { // the destination may be a source, or a mask that has a vector's number
		m.Stir(m.Absorb(all, reg[:count]...), reg[:insn.LaneCount]...)
		return
	}
	if m.encoding == vex && m.opcodeMap == map0F38 { // the destination may be a source
		m.Absorb(all, reg[:count]...)
	}
	m.result(repeated(words{all}, 1))
}

// gather covers the accesses whose index is a vector, or the stride of a tile.
func (m *mover) gather() {
	const noIndex = 4 // which here is a vector like the others
	number := uint8(noIndex)
	if m.index != insn.None {
		number = uint8(slices.Index(registers[:], m.index))
	}
	index, data := m.lanes(number|m.highExtra), m.lanes(m.regNumber())
	at := insn.Op{A: m.base, B: m.Blend(index[:insn.LaneCount]...), Imm: m.disp, Size: m.word}
	m.Scramble(m.direction(), at, data[:insn.LaneCount])
	if mask := m.first(); m.encoding == vex {
		m.Stir(insn.None, mask[:insn.LaneCount]...)
	}
}
