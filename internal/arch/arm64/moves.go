package arm64

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// mover says where the words of one instruction go.
type mover struct {
	*insn.Mover
	d     decoder
	plain []insn.Op // what Decode gave
}

func moves(out []insn.Op, in *insn.Inst, code []byte, _ uint64, _ insn.Mode) []insn.Op {
	d := decoder{word: binary.LittleEndian.Uint32(code)}
	class := d.bits(28, 25)
	isVector := class <= 0b0010 || class&0b0110 == 0b0110
	if in.Trap || in.Flow != insn.Next || (!isVector && in.IsExact()) {
		return append(out, in.Ops...)
	}
	builder := insn.NewMover(out, 8)
	m := mover{&builder, d, in.Ops}
	switch class {
	case 0b0000:
		m.matrix()
	case 0b0010:
		m.scalable()
	case 0b1000, 0b1001:
		m.withImmediate()
	case 0b1010, 0b1011:
		m.system()
	case 0b0100, 0b1100:
		m.loadOrStore()
	case 0b0110, 0b1110:
		m.vectorTransfer()
	case 0b0101, 0b1101:
		m.withRegisters()
	default:
		m.vector()
	}
	return builder.Ops
}

func (m *mover) derive(a, b insn.Reg) { m.Derive(m.plain, a, b, 0) }

func (m *mover) withImmediate() {
	switch d := m.d; {
	case d.bits(25, 23) == 0b100: // eor
		mask, _ := d.bitmask()
		m.Derive(m.plain, d.reg(rn), insn.None, int64(mask))
	case d.bits(25, 23) == 0b111: // extr
		m.derive(d.reg(rn), d.reg(rm))
	case d.matches(0x7f800000, 0x33000000): // bfm
		m.derive(d.reg(rd), d.reg(rn))
	default:
		m.derive(d.reg(rn), insn.None)
	}
}

func (m *mover) withRegisters() {
	switch d := m.d; {
	case d.matches(0x7ffff000, 0x5ac01000), d.matches(0xffe0fc00, 0x9ac03000), d.matches(0xffe0fc00, 0x9ac01400): // clz, cls, ctz, cnt; pacga; gmi
		m.Keep(m.plain)
	case d.matches(0x7fe00000, 0x5ac00000):
		m.derive(d.reg(rn), insn.None)
	case d.matches(0xdfe0fc00, 0x9ac00000): // subp
		m.derive(d.regOrSP(rn), d.regOrSP(rm))
	default:
		m.derive(d.reg(rn), d.reg(rm))
	}
}

func (m *mover) system() {
	d := m.d
	// The registers for identification, counters and timers, the flags and random numbers hold no address.
	group := d.bits(15, 12)
	isNumber := group == 0 || group == 9 || group == 14 || (d.bits(18, 16) == 3 && (group == 4 || d.bits(15, 8) == 0x24))
	switch isRegister := d.bit(20); {
	case !isRegister || isNumber:
		m.Keep(m.plain)
	case d.bit(21):
		m.Do(insn.Fetch, d.reg(rd), insn.None, insn.None, int64(d.bits(20, 5)), 0)
	default:
		m.Keep(m.plain)
		m.Do(insn.Deposit, insn.None, d.reg(rd), insn.None, int64(d.bits(20, 5)), 0)
	}
}

func (m *mover) loadOrStore() {
	switch d := m.d; {
	case d.bits(29, 28) == 0b00:
		m.exclusive()
	case d.matches(0x3f200c00, 0x38200000) && d.bits(15, 12) <= 0b1000:
		m.atomic()
	case d.matches(0xffe00c00, 0xd9600000): // ldg changes only a tag
	case d.matches(0xfb200c00, 0x19000400):
		m.copyOrSet()
	default:
		m.Keep(m.plain)
	}
}

// successor returns the second register of a pair that starts at an even one.
func successor(r insn.Reg) insn.Reg {
	if r == lr {
		return insn.None
	}
	return r + 1
}

func (m *mover) exclusive() {
	d, first := m.d, m.plain[0]
	ordered, paired := d.bit(23), d.bit(21)
	second := first
	if paired && !ordered {
		first.Size /= 2
		second.Size, second.Imm = first.Size, int64(first.Size)
	}
	switch {
	case ordered && paired: // cas
		m.Move(d.reg(rm), m.MayStore(d.reg(rd), first))
	case paired && !d.bit(31): // casp
		low, high := m.MayStore(d.reg(rd), first), m.MayStore(successor(d.reg(rd)), second)
		m.Move(d.reg(rm), low)
		m.Move(successor(d.reg(rm)), high)
	case !ordered && !d.bit(22): // stxr, stxp
		m.MayStore(d.reg(rd), first)
		if paired {
			m.MayStore(d.reg(ra), second)
		}
		m.Clobber(d.reg(rm))
	case paired: // ldxp
		low := m.Load(first)
		m.Access(insn.Load, d.reg(ra), second)
		m.Move(d.reg(rd), low)
	default:
		m.Keep(m.plain)
	}
}

// atomicKinds is what ldadd, ldclr, ldeor, ldset, and the maxima and minima store.
var atomicKinds = [8]insn.Kind{insn.Add, insn.Mix, insn.Mix, insn.Or, insn.Select, insn.Select, insn.Select, insn.Select}

func (m *mover) atomic() {
	d, at := m.d, m.plain[0]
	old, value := m.Load(at), d.reg(rm)
	if isSwap := d.bit(15); !isSwap {
		value = m.Value(atomicKinds[d.bits(14, 12)], old, value)
	}
	m.Access(insn.Store, value, at)
	m.Move(d.reg(rd), old)
}

// copyOrSet has the first of cpy's three steps do all the copying.
func (m *mover) copyOrSet() {
	const prologue, set = 0, 3
	d := m.d
	to, from, count, step := d.reg(rd), d.reg(rm), d.reg(rn), d.bits(23, 22)
	switch step {
	case prologue:
		m.Do(insn.Copy, count, to, from, 0, 1)
	case set:
		m.Emit(m.plain[0])
		from = insn.None
	}
	distance := m.Number()
	m.Set(insn.Add, to, to, distance)
	m.Set(insn.Add, from, from, distance)
	m.Clobber(count)
	m.Do(insn.ClobberFlags, insn.None, insn.None, insn.None, 0, 0)
}
