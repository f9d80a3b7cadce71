package arm64

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// halves are the two words of a vector register. The further words of an SVE register are mixed into both.
type halves [2]insn.Reg

// v returns the lanes of the register that is n after the one in a field.
func (m *mover) v(field uint, n int) halves {
	number := (int(m.d.word>>field) + n) & 31
	return halves{insn.Lane(number, 0), insn.Lane(number, 1)}
}

// list appends the lanes of count registers from the one in a field.
func (m *mover) list(lanes []insn.Reg, field uint, count int) []insn.Reg {
	for n := range count {
		v := m.v(field, n)
		lanes = append(lanes, v[:]...)
	}
	return lanes
}

// write gives the destination its two words. None is zero.
func (m *mover) write(low, high insn.Reg) {
	dst := m.v(rd, 0)
	m.Assign(dst[:], []insn.Reg{low, high})
}

// writeSized is write where the Q bit says whether there is an upper half.
func (m *mover) writeSized(low, high insn.Reg) {
	if !m.d.bit(30) || m.d.bit(28) {
		high = insn.None
	}
	m.write(low, high)
}

func (m *mover) vectorTransfer() {
	d := m.d
	switch {
	case d.bits(29, 28) == 0b00:
		m.structures()
		return
	case d.matches(0xfb200c00, 0x19000400):
		m.copyOrSet()
		return
	}
	fields := [2]uint{rd, ra}
	if d.bits(29, 28) == 0b10 && d.reg(rd) == d.regOrSP(rn) { // as pair orders them
		fields = [2]uint{ra, rd}
	}
	for _, op := range m.plain {
		if op.Kind != insn.Load && op.Kind != insn.Store {
			m.Emit(op)
			continue
		}
		lanes := m.v(fields[0], 0)
		m.Spread(op.Kind, op, lanes[:])
		if op.Kind == insn.Load && op.Size <= 8 {
			m.Move(lanes[1], insn.None)
		}
		fields[0] = fields[1]
	}
}

// structures covers ld1 to ld4 and st1 to st4.
func (m *mover) structures() {
	d, at := m.d, m.plain[0]
	isSingle, hasUpper := d.bit(24), d.bit(30)
	count, interleaves := int(at.Size)/8>>d.bits(30, 30), !d.bit(13)
	if isSingle {
		count = int(d.bits(13, 13)<<1|d.bits(21, 21)) + 1
	}
	var room, order [8]insn.Reg
	lanes := m.list(room[:0], rd, count)
	for i := range m.Words(at) {
		switch {
		case isSingle && d.bit(14), !hasUpper: // ld1r, or lower halves
			order[i] = lanes[2*i]
		case isSingle:
			order[i] = lanes[2*i+1]
		case interleaves:
			order[i] = lanes[2*(i%count)+i/count]
		default:
			order[i] = lanes[i]
		}
	}
	if (isSingle && int(at.Size) != 8*count) || (!isSingle && interleaves && d.bits(11, 10) != 3) {
		m.Scramble(at.Kind, at, lanes)
	} else {
		m.Spread(at.Kind, at, order[:])
		for i := 0; i < len(lanes) && at.Kind == insn.Load && (!isSingle || d.bit(14)); i += 2 {
			if !hasUpper {
				m.Move(lanes[i+1], insn.None)
			} else if isSingle {
				m.Move(lanes[i+1], lanes[i])
			}
		}
	}
	m.Keep(m.plain[1:])
}

// vector covers floating point and Advanced SIMD, other than loads and stores.
func (m *mover) vector() {
	d, dst, a, b := m.d, m.v(rd, 0), m.v(rn, 0), m.v(rm, 0)
	switch {
	case d.matches(0x5e000000, 0x1e000000):
		m.float()
	case d.matches(0x9fe08400, 0x0e000400), d.matches(0xffe0fc00, 0x5e000400):
		m.copyElement()
	case d.matches(0xbfe0fc00, 0x0ea01c00) && a == b: // mov
		m.writeSized(a[0], a[1])
	case d.matches(0xbfe0fc00, 0x2e201c00) && a == b, d.matches(0xbfff1fe0, 0x0f000400), d.matches(0xbfffffe0, 0x2f00e400): // zeros
		m.write(insn.None, insn.None)
	case d.matches(0x9ff80c00, 0x0f000400) && d.bit(12) && d.bits(15, 14) != 3: // orr and bic with a constant
		m.Stir(insn.None, dst[:]...)
	case d.matches(0x9ff80400, 0x0f000400), d.matches(0x8f20c400, 0x0e20c400): // constants; floating-point arithmetic
		m.Clobber(dst[:]...)
	case d.matches(0x8f20f400, 0x0e203400), d.matches(0x8f20fc00, 0x0e208c00), // comparisons
		d.matches(0x8f3fec00, 0x0e208800), d.matches(0xbf3ffc00, 0x0e205800): // with zero; cnt
		m.Clobber(dst[:]...)
	case d.matches(0xbf20fc00, 0x2e201c00) && d.bits(23, 22) != 0: // bsl, bit, bif
		m.writeSized(m.Blend(dst[0], a[0], b[0]), m.Blend(dst[1], a[1], b[1]))
	case d.matches(0x9f20fc00, 0x0e201c00): // logic
		m.writeSized(m.Blend(a[0], b[0]), m.Blend(a[1], b[1]))
	case d.matches(0xcfe0fc00, 0x4ee08400): // add and sub of words
		kind := insn.Add + insn.Kind(d.bits(29, 29))
		m.writeSized(m.Value(kind, a[0], b[0]), m.Value(kind, a[1], b[1]))
	case d.matches(0xffe0fc00, 0x6e004000): // ext by a word
		m.write(a[1], b[0])
	case d.matches(0xffe08c00, 0x4ec00800): // zip, uzp and trn of words
		m.write(a[d.bits(14, 14)], b[d.bits(14, 14)])
	default:
		m.coarse()
	}
}

func (m *mover) coarse() {
	d := m.d
	var room [12]insn.Reg
	lanes := m.list(m.list(room[:0], rd, 1), rn, 1)
	switch {
	case d.bits(31, 24) == 0xce: // cryptography
		lanes = m.list(m.list(lanes, rm, 1), ra, 1)
	case d.matches(0x0f200c00, 0x0e200800), d.matches(0x0f000400, 0x0f000400): // one source; shifts by a constant
	case d.bit(24): // by an element, whose index may take a bit of the register's number
		lanes = insn.AppendLanes(m.list(lanes, rm, 1), insn.Lane(int(d.bits(19, 16)), 0), 2)
	case d.matches(0xbf208c00, 0x0e000000): // tbl, tbx
		lanes = m.list(m.list(lanes[:2], rn, int(d.bits(14, 13))+1), rm, 1)
	default:
		lanes = m.list(lanes, rm, 1)
	}
	all := m.Blend(lanes...)
	m.write(all, all)
}

// float covers the scalar floating-point instructions.
func (m *mover) float() {
	d, dst, a, b := m.d, m.v(rd, 0), m.v(rn, 0), m.v(rm, 0)
	size := [4]uint8{4, 8, 8, 2}[d.bits(23, 22)]
	switch isConversion := d.matches(0x01200000, 0) || d.matches(0x0120fc00, 0x00200000); {
	case d.matches(0x0137fc00, 0x00260000): // fmov to a general register
		m.Do(insn.Add, d.reg(rd), a[d.bits(19, 19)], insn.None, 0, size)
		return
	case d.matches(0x013ffc00, 0x002f0000):
		m.Move(dst[1], d.reg(rn))
		return
	case d.matches(0x013ffc00, 0x00270000):
		m.Do(insn.Add, dst[0], d.reg(rn), insn.None, 0, size)
	case len(m.plain) > 0, isConversion && d.bits(18, 17) != 1: // comparisons, and conversions to integers
		m.Keep(m.plain)
		return
	case d.matches(0x013ffc00, 0x00204000): // fmov
		m.Do(insn.Add, dst[0], a[0], insn.None, 0, size)
	case d.matches(0x01200c00, 0x00200c00): // fcsel
		m.Do(insn.Select, dst[0], a[0], b[0], 0, size).When = conditions[d.bits(15, 12)]
	default:
		m.Clobber(dst[0])
	}
	m.Move(dst[1], insn.None)
}

// copyElement covers dup, ins, smov and umov.
func (m *mover) copyElement() {
	const dupElement, dupGeneral, insGeneral = 0b0000, 0b0001, 0b0011
	d, dst, src := m.d, m.v(rd, 0), m.v(rn, 0)
	isWord, index := bits.TrailingZeros32(d.bits(20, 16)) == 3, d.bits(20, 20)
	operation, value := d.bits(14, 11), src[index]
	switch {
	case d.bit(29):
		operation, value = insGeneral, src[d.bits(14, 14)]
	case operation == dupGeneral, operation == insGeneral:
		value = d.reg(rn)
	}
	switch {
	case operation == insGeneral && !isWord:
		m.Stir(value, dst[index])
		return
	case d.matches(0xffeffc00, 0x0e043c00) && !d.bit(19): // the low half of a word
		m.Do(insn.Add, d.reg(rd), value, insn.None, 0, 4)
		return
	case !isWord:
		value = m.Blend(value)
	}
	switch operation {
	case insGeneral:
		m.Move(dst[index], value)
	case dupElement, dupGeneral:
		m.writeSized(value, value)
	default:
		m.Move(d.reg(rd), value)
	}
}

// scalable covers SVE. Predicates may leave any element as it is, so every write to a vector is a Mix with what it held.
func (m *mover) scalable() {
	d := m.d
	var room [8]insn.Reg
	switch dst, src := m.v(rd, 0), m.v(rn, 0); {
	case d.bit(31):
		m.scalableTransfer()
	case d.matches(0xffa0f000, 0x04205000): // addvl, addpl
		m.Set(insn.Add, d.regOrSP(rd), d.regOrSP(rm), m.Number())
	case d.matches(0xff2ee000, 0x0520a000): // lasta, clasta
		m.derive(m.Blend(src[:]...), d.reg(rd))
	case d.matches(0xff20e000, 0x0420e000) && (d.bit(20) || d.bit(12)), d.matches(0xff38f800, 0x25288800): // incb, incp and their like
		m.Set(insn.Add, d.reg(rd), d.reg(rd), m.Number())
	case d.bits(31, 29) == 0b001: // predicates, and arithmetic with a constant
		m.Keep(m.plain)
		m.Stir(insn.None, dst[:]...)
	case len(m.plain) > 0:
		m.Keep(m.plain)
	default:
		all := m.Blend(m.list(m.list(m.list(room[:0], rd, 1), rn, 2), rm, 1)...)
		if d.matches(0xfe200000, 0x04200000) { // among which are dup, cpy, insr and index
			m.Absorb(all, d.regOrSP(rn), d.reg(rm))
		}
		m.write(all, all)
	}
}

func (m *mover) scalableTransfer() {
	d, kind, count := m.d, insn.Load, 1
	form := d.bits(15, 13)
	isContiguous := d.bits(30, 29) == 0b01 || d.matches(0xffc08000, 0x85800000) || d.matches(0xfe408000, 0x84408000)
	hasList := d.bits(30, 29) == 0b01 && (form == 0b100 || form >= 0b110)
	if d.bits(30, 29) == 0b11 {
		kind, isContiguous, hasList = insn.Store, form&0b010 != 0 || form == 0, form == 0b011 || form == 0 || (form == 0b111 && d.bit(20))
	}
	if hasList {
		count = 4
	}
	var room [8]insn.Reg
	at := m.Around(d.regOrSP(rn))
	if !isContiguous { // the base or the offsets are in a vector
		at.A = m.Absorb(m.Blend(m.list(m.list(room[:0], rn, 1), rm, 1)...), at.A, d.reg(rm))
	}
	m.Scramble(kind, at, m.list(room[:0], rd, count))
}

// matrix covers SME, whose tiles are insn.Bulk and whose operands may be any group of vectors.
func (m *mover) matrix() {
	var room [64]insn.Reg
	lanes := m.list(room[:0], rd, 32)
	m.Absorb(insn.Bulk, lanes...)
	switch d := m.d; {
	case d.bit(29) && len(m.plain) > 0:
		m.Access(insn.Store, insn.Bulk, m.Around(d.regOrSP(rn)))
		return
	case d.bit(29):
		m.Absorb(insn.Bulk, m.Load(m.Around(d.regOrSP(rn))))
	case d.matches(0xffff8fe0, 0xc04e03e0): // movt
		m.Absorb(insn.Bulk, d.reg(rd))
	}
	m.derive(insn.Bulk, insn.None)
	m.Stir(insn.Bulk, lanes...)
}
