package cause

// The text of an exception is what its what() would return. That is worked out from the object, a step at a time:
//
//	cmpl   $1,0x28(%rdi)      the member is 1, so the two sides are equal
//	lea    first,%rax
//	lea    second,%rdx
//	cmovne %rdx,%rax          not taken
//	ret                       first
//
// There is no answer if a step depends on anything unknown, or writes outside the stack, where the text may be.

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/target"
)

// emptyStack is an address below which only what is stored can be read.
const emptyStack = 1 << 12

// step does the operations of an instruction, and says whether its flow is taken.
func (c *crash) step(e *emulate.State, in *insn.Inst, pc uint64) (isTaken, isKnown bool) {
	code := c.codeAt(pc)
	if c.Processor.Spell != nil {
		if spelling := c.Processor.Spell(code, pc); spelling.Mask != 0 { // as by which libc++ tells a short string
			return e.TestBits(in, spelling)
		}
	}
	flags, strays := e.Execute(c.Processor.Set, in, code), 0
	for _, op := range in.Ops {
		if op.Kind == insn.Store {
			strays++
		}
	}
	for _, a := range e.Accesses {
		if a.IsWrite && a.Address < emptyStack {
			strays--
		}
	}
	isTaken, isKnown = flags.Hold(in.When)
	return isTaken, isKnown && strays == 0
}

// resultOfCall returns what a function of one argument would return.
func (c *crash) resultOfCall(entry, argument uint64) (uint64, bool) {
	const mostSteps = 400
	m, r := c.Processor.Machine, c.newEvaluator(&target.Registers{})
	r.Registers[m.Arguments[0]], r.Registers[m.SP] = argument, emptyStack
	var in insn.Inst
	var returns []uint64
	pc := entry
	for range mostSteps {
		if !m.Decode(&in, c.codeAt(pc), pc, 0) || in.Guard != insn.Always || in.Trap {
			break
		}
		isTaken, isDecided := c.step(r, &in, pc)
		pc += uint64(in.Len)
		to, isKnown := r.Destination(&in)
		switch {
		case !isDecided:
			return 0, false
		case in.Flow == insn.Next || !isTaken:
		case in.Flow == insn.Return && len(returns) == 0:
			return r.Get(m.Result)
		case in.Flow == insn.Return:
			pc, returns = returns[len(returns)-1], returns[:len(returns)-1]
		case in.Flow == insn.Jump && isKnown:
			pc = to
		case in.Flow == insn.Call && isKnown:
			r.Registers[m.SP] -= uint64(m.Pushed())
			pc, returns = to, append(returns, pc)
		default:
			return 0, false
		}
	}
	return 0, false
}
