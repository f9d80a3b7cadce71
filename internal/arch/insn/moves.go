package insn

import "slices"

// The registers that only Set.Moves names.
const (
	// FirstTemporary up to FirstLane are like T0 and T1: they mean nothing after the instruction.
	FirstTemporary = RegCount
	// FirstLane and above are the words of vector and floating-point registers.
	FirstLane Reg = 64
	// Bulk stands for all the registers that have no lanes of their own, such as RISC-V's vectors.
	// Every write to it keeps what it held, by a Select or a Mix.
	Bulk = FirstLane + 32*LaneCount
)

// LaneCount is how many lanes a vector register has. The words of a longer one share them, in turn.
const LaneCount = 4

// Lane returns word i of vector register v, which is below 32. Thumb counts q registers, so s5 is Lane(1, 1).
func Lane(v, i int) Reg { return FirstLane + Reg(v*LaneCount+i%LaneCount) }

// IsExact reports whether Ops have no Clobber, no access whose bytes are left out, and nothing in Uses.
// Such an instruction may still work on vectors alone.
func (in *Inst) IsExact() bool {
	for i := range in.Ops {
		if op := &in.Ops[i]; op.Kind == Clobber || (op.Dst == None && (op.Kind == Load || op.Kind == Store)) {
			return false
		}
	}
	return in.Uses == 0
}

// Mover builds the result of Set.Moves. It has an Inst so that a decoder's own methods can emit into it.
type Mover struct {
	Inst
	word  uint8
	taken Reg
}

// NewMover returns a Mover that appends to out.
func NewMover(out []Op, wordSize uint8) Mover { return Mover{Inst: Inst{Ops: out}, word: wordSize} }

// Temporary returns one that the instruction has not used yet.
func (m *Mover) Temporary() Reg {
	m.taken++
	return FirstTemporary + m.taken - 1
}

// Keep appends operations as they are.
func (m *Mover) Keep(ops []Op) { m.Ops = append(m.Ops, ops...) }

// Set emits dst = a kind b on whole words, unless dst is None.
func (m *Mover) Set(kind Kind, dst, a, b Reg) {
	if dst != None {
		m.Do(kind, dst, a, b, 0, 0)
	}
}

// Value is Set into a new temporary.
func (m *Mover) Value(kind Kind, a, b Reg) Reg { return m.Do(kind, m.Temporary(), a, b, 0, 0).Dst }

// Number returns a temporary that carries no address.
func (m *Mover) Number() Reg { return m.Value(Clobber, None, None) }

// Clobber gives registers values that carry no address.
func (m *Mover) Clobber(regs ...Reg) {
	for _, r := range regs {
		m.Set(Clobber, r, None, None)
	}
}

// Move emits dst = src, which zeroes dst if src is None.
func (m *Mover) Move(dst, src Reg) {
	if dst != src {
		m.Set(Add, dst, src, None)
	}
}

// Assign moves each source to its destination, all at once. There are at most eight.
func (m *Mover) Assign(dsts, sources []Reg) {
	var from [8]Reg
	for i := range dsts {
		from[i] = sources[i]
		if slices.Contains(dsts[:i], sources[i]) {
			from[i] = m.Value(Add, sources[i], None)
		}
	}
	for i, dst := range dsts {
		m.Move(dst, from[i])
	}
}

// Blend returns a temporary that is a Mix of all the sources.
func (m *Mover) Blend(sources ...Reg) Reg {
	var first [2]Reg
	rest := sources[copy(first[:], sources):]
	return m.Absorb(m.Value(Mix, first[0], first[1]), rest...)
}

// Absorb mixes sources into a register, and returns it.
func (m *Mover) Absorb(into Reg, sources ...Reg) Reg {
	for _, r := range sources {
		if r != None {
			m.Set(Mix, into, into, r)
		}
	}
	return into
}

// Stir mixes a value into each of some registers. It suits those that may be left as they are, or in part.
func (m *Mover) Stir(value Reg, regs ...Reg) {
	for _, r := range regs {
		m.Set(Mix, r, r, value)
	}
}

// Derive appends ops, with each Clobber made a Mix of imm and of what a and b held before them all.
func (m *Mover) Derive(ops []Op, a, b Reg, imm int64) {
	changed := false
	for _, op := range ops {
		if op.Kind == Clobber && changed {
			a, b = m.Blend(a, b), None
			break
		}
		changed = changed || (op.Dst != None && (op.Dst == a || op.Dst == b))
	}
	for _, op := range ops {
		if op.Kind == Clobber {
			op = Op{Kind: Mix, Dst: op.Dst, A: a, B: b, Imm: imm}
		}
		m.Emit(op)
	}
}

// At returns an access of some bytes at a register, for the methods below. They read only its address and Size.
func At(base Reg, size uint8) Op { return Op{A: base, Size: size} }

// Around returns an access of a word at an unknown distance from a register.
func (m *Mover) Around(base Reg) Op { return Op{A: base, B: m.Number(), Size: m.word} }

// Access emits a Load or Store of one register, and returns the register.
func (m *Mover) Access(kind Kind, r Reg, at Op) Reg {
	at.Kind, at.Dst = kind, r
	m.Emit(at)
	return r
}

// Load returns a temporary with the bytes of an access of up to a word.
func (m *Mover) Load(at Op) Reg { return m.Access(Load, m.Temporary(), at) }

// MayStore emits a store that may fail, and returns a temporary with what was there.
func (m *Mover) MayStore(value Reg, at Op) Reg {
	old := m.Load(at)
	m.Access(Store, m.Value(Select, old, value), at)
	return old
}

// Words returns how many words an access has, counting a part of one.
func (m *Mover) Words(at Op) int { return (int(at.Size) + int(m.word) - 1) / int(m.word) }

// Word returns one of them.
func (m *Mover) Word(at Op, i int) Op {
	offset := uint8(i) * m.word
	at.Imm, at.Size = at.Imm+int64(offset), min(at.Size-offset, m.word)
	return at
}

// Spread loads or stores each word of an access, with the register that has its place in regs.
func (m *Mover) Spread(kind Kind, at Op, regs []Reg) {
	for i := range m.Words(at) {
		m.Access(kind, regs[i], m.Word(at, i))
	}
}

// Scramble is Spread where any word may go with any of the registers, or with a part of one.
func (m *Mover) Scramble(kind Kind, at Op, regs []Reg) {
	if kind == Store {
		all := m.Blend(regs...)
		for i := range m.Words(at) {
			m.Access(Store, all, m.Word(at, i))
		}
		return
	}
	all, next := m.Load(m.Word(at, 0)), m.Temporary()
	for i := 1; i < m.Words(at); i++ {
		m.Absorb(all, m.Access(Load, next, m.Word(at, i)))
	}
	m.Stir(all, regs...)
}

// AppendLanes appends count lanes in a row.
func AppendLanes(regs []Reg, first Reg, count int) []Reg {
	for i := range count {
		regs = append(regs, first+Reg(i))
	}
	return regs
}
