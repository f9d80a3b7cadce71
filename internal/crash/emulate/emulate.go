// Package emulate works out what instructions do to known registers, with nothing run or written.
// Whatever is not modelled makes a register unknown.
package emulate

import (
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/target"
)

// State holds the registers that are known, and the words that were stored.
type State struct {
	Registers map[insn.Reg]uint64
	Accesses  []Access

	memory    target.Memory
	processor *arch.Processor
	stored    map[uint64]maybe
}

type maybe struct {
	value   uint64
	isKnown bool
}

// Access is a load or a store.
type Access struct {
	Address, Size uint64
	IsWrite       bool
	FromNull      bool // its base register holds 0, and no other could be the pointer
}

// New returns a State that starts with some registers.
func New(memory target.Memory, p *arch.Processor, known *target.Registers) *State {
	e := &State{memory: memory, processor: p, Registers: map[insn.Reg]uint64{}, stored: map[uint64]maybe{}}
	for r := insn.Reg(1); r <= insn.MostGeneral; r++ {
		if value, isKnown := known.Get(r.DWARF()); isKnown {
			e.Registers[r] = value
		}
	}
	return e
}

// Get returns the value of a register, if it is known.
func (e *State) Get(r insn.Reg) (uint64, bool) {
	value, isKnown := e.Registers[r]
	return value, isKnown || r == insn.None
}

// Apply does the operations of an instruction, but not its flow.
func (e *State) Apply(in *insn.Inst) {
	for _, op := range in.Ops {
		result := e.resultOf(op)
		if op.Dst == insn.None || op.Kind == insn.Store {
			continue
		}
		if !result.isKnown || in.Guard != insn.Always {
			delete(e.Registers, op.Dst)
			continue
		}
		unused := 64 - 8*e.sizeOf(op)
		if op.Signed {
			e.Registers[op.Dst] = uint64(int64(result.value<<unused) >> unused)
		} else {
			e.Registers[op.Dst] = result.value << unused >> unused
		}
	}
}

func (e *State) sizeOf(op insn.Op) uint64 {
	if op.Size == 0 {
		return e.wordSize()
	}
	return min(uint64(op.Size), e.wordSize())
}

func (e *State) resultOf(op insn.Op) maybe {
	a, hasA := e.Get(op.A)
	b, hasB := e.Get(op.B)
	x := b<<op.Shift + uint64(op.Imm)
	if !hasA || !hasB {
		return maybe{}
	}
	if op.Kind == insn.Load || op.Kind == insn.Store {
		address := e.processor.Machine.Unsigned(int64(a + x))
		isFromNull := op.A != insn.None && a == 0 && (b == 0 || op.Shift > 0)
		e.Accesses = append(e.Accesses, Access{e.untagged(address), max(uint64(op.Size), 1), op.Kind == insn.Store, isFromNull})
		return e.transfer(op, address)
	}
	n, isModelled := Arithmetic(&op, a, x, e.sizeOf(op))
	return maybe{n, isModelled}
}

// Arithmetic returns the result of an operation of some bytes on its first register, a, and its second operand, x.
func Arithmetic(op *insn.Op, a, x, size uint64) (n uint64, isModelled bool) {
	switch op.Kind {
	case insn.Add:
		return a + x, true
	case insn.Sub:
		return a - x, true
	case insn.And:
		return a & x, true
	case insn.Or:
		return a | x, true
	case insn.ShiftRight:
		if op.Signed {
			return uint64(binio.SignExtend(a, int(8*size)) >> uint64(op.Imm)), op.B == insn.None
		}
		return a << (64 - 8*size) >> (64 - 8*size) >> uint64(op.Imm), op.B == insn.None
	}
	return 0, false
}

// transfer does a load or a store. Of what is stored, only whole words are known.
func (e *State) transfer(op insn.Op, address uint64) maybe {
	slot, size := address&^(e.wordSize()-1), e.sizeOf(op)
	isWord := slot == address && size == e.wordSize()
	if op.Kind == insn.Store {
		for at := slot; at-slot < address-slot+uint64(op.Size); at += e.wordSize() {
			e.stored[at] = maybe{}
		}
		value, isKnown := e.Registers[op.Dst]
		e.stored[slot] = maybe{value, isKnown && isWord}
		return maybe{}
	}
	if word, wasStored := e.stored[slot]; wasStored {
		return maybe{word.value, word.isKnown && isWord}
	}
	b := make([]byte, size)
	err := e.memory.ReadMemory(b, address)
	return maybe{e.processor.Order.Uint(b), err == nil}
}

// Destination returns where a jump, call or return goes, once it was applied.
func (e *State) Destination(in *insn.Inst) (uint64, bool) {
	if in.Via == insn.None {
		return in.Target, true
	}
	return e.Get(in.Via)
}

// Known returns the general registers that are known.
func (e *State) Known() (known target.Registers) {
	for r, value := range e.Registers {
		known.Set(r.DWARF(), value)
	}
	return known
}

// SlotOf returns the lowest address at which a word was stored.
func (e *State) SlotOf(word uint64) (slot uint64, wasStored bool) {
	for at, stored := range e.stored {
		if stored == (maybe{word, true}) && (!wasStored || at < slot) {
			slot, wasStored = at, true
		}
	}
	return slot, wasStored
}

func (e *State) wordSize() uint64 { return uint64(e.processor.WordSize) }

func (e *State) untagged(address uint64) uint64 {
	if e.processor.Linux == nil {
		return address
	}
	return address &^ e.processor.Linux.TagBits
}
