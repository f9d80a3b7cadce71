package cause

// Three questions are answered by working out what instructions do to known registers, with nothing run or written:
//
//	mov 0x10(%rdi),%rax                    which address did this touch?
//	mov 0x8(%rdi),%rax; ret                what would this what() return?
//	lea 0xe92(%rip),%rdi; call assert      what was passed here?

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/target"
)

// access is a load or a store.
type access = emulate.Access

func (c *crash) newEvaluator(known *target.Registers) *emulate.State {
	return emulate.New(c, c.Processor, known)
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
			clear(e.Registers)
		}
		if in.Flow == insn.Call && address+uint64(in.Len) == c.frames[depth].PC {
			for i, r := range m.Arguments {
				arguments[i] = e.Registers[r]
			}
			break
		}
		e.Apply(in)
		for _, op := range in.Ops {
			isLiteral := c.Board != nil && op.A == insn.None && op.B == insn.None && c.IsCode(uint64(op.Imm))
			if op.Kind == insn.Load && !isLiteral { // memory may have changed since
				delete(e.Registers, op.Dst)
			}
		}
		if in.Flow != insn.Next && in.When == insn.Always {
			clear(e.Registers)
		}
	}
	return arguments
}
