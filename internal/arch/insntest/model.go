package insntest

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
)

// flagsReg names the flags, with a number that no Op has.
const flagsReg insn.Reg = 255

// model carries out operations on a record, and notes which of its bytes they leave open.
type model struct {
	record   []byte
	vague    [wideRecordSize]bool
	address  uint64
	wordSize int
	order    binio.Order
	flagsAt  int // the word after the last register
}

func (a Arch) newModel(address uint64, record []byte) *model {
	m := &model{record: record, address: address, wordSize: a.Machine.WordSize, order: a.Machine.Order, flagsAt: len(a.Registers)}
	m.set(insn.T0, 0, false)
	m.set(insn.T1, 0, false)
	return m
}

func (m *model) offset(r insn.Reg) int {
	switch {
	case r == flagsReg:
		return m.flagsAt * m.wordSize
	case r >= insn.FirstLane:
		return LanesOffset + int(r-insn.FirstLane)*m.wordSize
	case r >= insn.FirstTemporary:
		return temporariesOffset + int(r-insn.FirstTemporary)*m.wordSize
	case r >= insn.T0: // between the flags and the memory
		return memoryOffset - int(insn.RegCount-r)*m.wordSize
	}
	return int(r-1) * m.wordSize
}

func (m *model) isTemporary(offset int) bool {
	return offset >= temporariesOffset || offset == m.offset(insn.T0) || offset == m.offset(insn.T1)
}

func (m *model) known(r insn.Reg) bool { return r == insn.None || !m.vague[m.offset(r)] }

func (m *model) get(r insn.Reg) uint64 {
	if r == insn.None {
		return 0
	}
	return m.read(m.offset(r), m.wordSize)
}

func (m *model) set(r insn.Reg, v uint64, known bool) {
	if r != insn.None {
		m.write(m.offset(r), m.wordSize, v, known)
	}
}

func (m *model) read(at, size int) uint64 { return m.order.Uint(m.record[at:][:size]) }

func (m *model) write(at, size int, v uint64, known bool) {
	for i := range size {
		place := at + i
		if m.order == binio.Big {
			place = at + size - 1 - i
		}
		m.record[place], m.vague[place] = byte(v>>(8*i)), !known
	}
}

func extend(v uint64, size int, signed bool) uint64 {
	spare := 64 - 8*size
	if signed {
		return uint64(int64(v<<spare) >> spare)
	}
	return v << spare >> spare
}

// run stops at an operation that depends on the instruction's place or strays from
// the record's memory, and returns it with the address that it used.
func (m *model) run(ops []insn.Op, flags func(a, b uint64) uint64) (stray *insn.Op, address uint64) {
	for _, op := range ops {
		if at, ok := m.step(op, flags); !ok {
			return &op, at
		}
	}
	m.set(insn.T0, 0, false)
	m.set(insn.T1, 0, false)
	return nil, 0
}

func (m *model) step(op insn.Op, flags func(a, b uint64) uint64) (address uint64, ok bool) {
	a, x := m.get(op.A), m.get(op.B)<<op.Shift+uint64(op.Imm)
	known := m.known(op.A) && m.known(op.B)
	switch {
	case op.Address:
		return 0, false
	case op.Kind == insn.Load || op.Kind == insn.Store:
		return a + x, known && m.access(op, extend(a+x, m.wordSize, false)-m.address)
	case op.Kind == insn.Compare:
		spare := 8 * (m.wordSize - m.sizeOf(op)) // narrow values set the same flags at the top of a word
		m.set(flagsReg, flags(a<<spare, x<<spare), known)
	case op.Kind == insn.ClobberFlags:
		m.set(flagsReg, 0, false)
	default:
		v, exact := m.compute(op, a, x)
		m.set(op.Dst, extend(v, m.sizeOf(op), op.Signed), known && exact)
	}
	return 0, true
}

func (m *model) sizeOf(op insn.Op) int {
	if op.Size == 0 {
		return m.wordSize
	}
	return int(op.Size)
}

func (m *model) compute(op insn.Op, a, x uint64) (v uint64, exact bool) {
	switch op.Kind {
	case insn.Add:
		return a + x, true
	case insn.Sub:
		return a - x, true
	case insn.And:
		return a & x, true
	case insn.Or:
		return a | x, true
	case insn.Mul:
		return a * x, true
	case insn.ShiftRight:
		if op.Signed {
			return uint64(int64(extend(a, m.sizeOf(op), true)) >> op.Imm), true
		}
		return extend(a, m.sizeOf(op), false) >> op.Imm, true
	case insn.Insert:
		return m.get(op.Dst)&^(0xffff<<op.Shift) | uint64(op.Imm)<<op.Shift, m.known(op.Dst)
	}
	return 0, false
}

func (m *model) access(op insn.Op, at uint64) (inside bool) {
	size := int(op.Size)
	if size == 0 || at < memoryOffset || at > uint64(recordSize-size) {
		return false
	}
	if op.Kind == insn.Store {
		m.write(int(at), size, m.get(op.Dst), op.Dst != insn.None && m.known(op.Dst))
	} else if op.Dst != insn.None {
		m.set(op.Dst, extend(m.read(int(at), size), size, op.Signed), true)
	}
	return true
}

// difference returns the offset of the first byte that is known and yet is not as in record, or -1.
func (m *model) difference(record []byte) int {
	for i, b := range record[:min(len(record), temporariesOffset)] {
		if !m.vague[i] && m.record[i] != b {
			return i
		}
	}
	return -1
}
