package cause

// Three questions are answered by working out what instructions do to known registers, with nothing run or written:
//
//	mov 0x10(%rdi),%rax                    which address did this touch?
//	mov 0x8(%rdi),%rax; ret                what would this what() return?
//	lea 0xe92(%rip),%rdi; call assert      what was passed here?
//
// Whatever is not modelled makes a register unknown.

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/target"
)

// evaluator holds the registers that are known, and the words that were stored.
type evaluator struct {
	*crash
	registers map[insn.Reg]uint64
	stored    map[uint64]maybe
	accesses  []access
}

type maybe struct {
	value   uint64
	isKnown bool
}

// access is a load or a store.
type access struct {
	address, size uint64
	isWrite       bool
	fromNull      bool // its base register holds 0
}

func (c *crash) newEvaluator(known *target.Registers) *evaluator {
	e := &evaluator{crash: c, registers: map[insn.Reg]uint64{}, stored: map[uint64]maybe{}}
	for r := insn.Reg(1); r <= insn.MostGeneral; r++ {
		if value, isKnown := known.Get(r.DWARF()); isKnown {
			e.registers[r] = value
		}
	}
	return e
}

func (e *evaluator) get(r insn.Reg) (uint64, bool) {
	value, isKnown := e.registers[r]
	return value, isKnown || r == insn.None
}

// apply does the operations of an instruction, but not its flow.
func (e *evaluator) apply(in *insn.Inst) {
	for _, op := range in.Ops {
		result := e.resultOf(op)
		if op.Dst == insn.None || op.Kind == insn.Store {
			continue
		}
		if !result.isKnown || in.Guard != insn.Always {
			delete(e.registers, op.Dst)
			continue
		}
		unused := 64 - 8*e.sizeOf(op)
		if op.Signed {
			e.registers[op.Dst] = uint64(int64(result.value<<unused) >> unused)
		} else {
			e.registers[op.Dst] = result.value << unused >> unused
		}
	}
}

func (e *evaluator) sizeOf(op insn.Op) uint64 {
	if op.Size == 0 {
		return e.wordSize()
	}
	return min(uint64(op.Size), e.wordSize())
}

func (e *evaluator) resultOf(op insn.Op) maybe {
	a, hasA := e.get(op.A)
	b, hasB := e.get(op.B)
	x := b<<op.Shift + uint64(op.Imm)
	if !hasA || !hasB {
		return maybe{}
	}
	switch op.Kind {
	case insn.Add:
		return maybe{a + x, true}
	case insn.Sub:
		return maybe{a - x, true}
	case insn.And:
		return maybe{a & x, true}
	case insn.Or:
		return maybe{a | x, true}
	case insn.Load, insn.Store:
		e.accesses = append(e.accesses, access{e.StripTag(a + x), max(uint64(op.Size), 1), op.Kind == insn.Store, op.A != insn.None && a == 0})
		return e.transfer(op, a+x)
	}
	return maybe{}
}

// transfer does a load or a store. Of what is stored, only whole words are known.
func (e *evaluator) transfer(op insn.Op, address uint64) maybe {
	slot, size := address&^(e.wordSize()-1), e.sizeOf(op)
	isWord := slot == address && size == e.wordSize()
	if op.Kind == insn.Store {
		for at := slot; at-slot < address-slot+uint64(op.Size); at += e.wordSize() {
			e.stored[at] = maybe{}
		}
		value, isKnown := e.registers[op.Dst]
		e.stored[slot] = maybe{value, isKnown && isWord}
		return maybe{}
	}
	if word, wasStored := e.stored[slot]; wasStored {
		return maybe{word.value, word.isKnown && isWord}
	}
	b := make([]byte, size)
	err := e.ReadMemory(b, address)
	return maybe{e.Processor.Order.Uint(b), err == nil}
}

// destination returns where a jump, call or return goes, once it was applied.
func (e *evaluator) destination(in *insn.Inst) (uint64, bool) {
	if in.Via == insn.None {
		return in.Target, true
	}
	return e.get(in.Via)
}

// resultOfCall returns what a function of one argument would return, if it takes no conditional branch.
func (c *crash) resultOfCall(entry, argument uint64) (uint64, bool) {
	const mostSteps, emptyStack = 200, 1 << 12 // an address at which only what is stored can be read
	m, e := c.Processor.Machine, c.newEvaluator(&target.Registers{})
	e.registers[m.Arguments[0]], e.registers[m.SP] = argument, emptyStack
	var in insn.Inst
	var returns []uint64
	pc := entry
	for range mostSteps {
		if !m.Decode(&in, c.codeAt(pc), pc, 0) || in.When != insn.Always || in.Trap {
			break
		}
		e.apply(&in)
		pc += uint64(in.Len)
		to, isKnown := e.destination(&in)
		switch {
		case in.Flow == insn.Next:
		case in.Flow == insn.Return && len(returns) == 0:
			return e.get(m.Result)
		case in.Flow == insn.Return:
			pc, returns = returns[len(returns)-1], returns[:len(returns)-1]
		case in.Flow == insn.Jump && isKnown:
			pc = to
		case in.Flow == insn.Call && isKnown:
			e.registers[m.SP] -= uint64(m.Pushed())
			pc, returns = to, append(returns, pc)
		default:
			return 0, false
		}
	}
	return 0, false
}

// constantArguments returns the arguments of the call that a frame is at, as far as the
// straight run of code before the call sets them to constants. The others are 0.
func (c *crash) constantArguments(depth int) []uint64 {
	m, e := c.Processor.Machine, c.newEvaluator(&target.Registers{})
	arguments := make([]uint64, len(m.Arguments))
	if depth >= len(c.frames) {
		return arguments
	}
	f, isLabel := c.functionOf(depth), map[uint64]bool{}
	for _, in := range c.instructions(f) {
		if in.Flow == insn.Jump {
			isLabel[in.Target] = true
		}
	}
	for address, in := range c.instructions(f) {
		if isLabel[address] {
			clear(e.registers)
		}
		if in.Flow == insn.Call && address+uint64(in.Len) == c.frames[depth].PC {
			for i, r := range m.Arguments {
				arguments[i] = e.registers[r]
			}
			break
		}
		e.apply(in)
		for _, op := range in.Ops {
			if op.Kind == insn.Load { // memory may have changed since
				delete(e.registers, op.Dst)
			}
		}
		if in.Flow != insn.Next && in.When == insn.Always {
			clear(e.registers)
		}
	}
	return arguments
}
