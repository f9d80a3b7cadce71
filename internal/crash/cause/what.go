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
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/target"
)

// emptyStack is an address below which only what is stored can be read.
const emptyStack = 1 << 12

// comparison is the two sides of a Compare, shifted so that their signs are in the top bit.
type comparison struct {
	left, right uint64
	isKnown     bool
}

func (f comparison) holds(when insn.Cond) (holds, isKnown bool) {
	if when == insn.Always {
		return true, true
	}
	switch when &^ 1 { // of each pair of opposites, the first
	case insn.Equal:
		holds = f.left == f.right
	case insn.Below:
		holds = f.left < f.right
	case insn.Above:
		holds = f.left > f.right
	case insn.Less:
		holds = int64(f.left) < int64(f.right)
	case insn.Greater:
		holds = int64(f.left) > int64(f.right)
	case insn.Negative:
		holds = int64(f.left-f.right) < 0
	default:
		return false, false
	}
	return holds != (when&1 != 0), f.isKnown
}

// run is a call that is being worked out.
type run struct {
	*emulate.State
	flags comparison
}

// step does the operations of an instruction, and says whether its flow is taken.
func (r *run) step(in *insn.Inst, spelling arch.Spelling) (isTaken, isKnown bool) {
	if spelling.Mask != 0 {
		return r.testBits(in, spelling)
	}
	var local *comparison
	for _, op := range in.Ops {
		a, hasA := r.Get(op.A)
		b, hasB := r.Get(op.B)
		x := b<<op.Shift + uint64(op.Imm)
		switch op.Kind {
		case insn.Compare:
			unused := unusedBits(op)
			if sides := (comparison{a << unused, x << unused, hasA && hasB}); op.Local {
				local = &sides
			} else {
				r.flags = sides
			}
			continue
		case insn.ClobberFlags:
			r.flags = comparison{}
		case insn.Store:
			if !hasA || !hasB || a+x >= emptyStack {
				return false, false
			}
		case insn.Select:
			if takesA, isDecided := r.flags.holds(op.When); isDecided && op.When != insn.Always {
				if !takesA {
					op.A = op.B
				}
				op = insn.Op{Kind: insn.Add, Dst: op.Dst, A: op.A, Size: op.Size}
			}
		}
		r.Apply(&insn.Inst{Ops: []insn.Op{op}})
	}
	if local != nil {
		return local.holds(in.When)
	}
	return r.flags.holds(in.When)
}

// testBits is step for a test of some bits, which the decoders leave vague. libc++ tells a short string by one.
func (r *run) testBits(in *insn.Inst, test arch.Spelling) (isTaken, isKnown bool) {
	if test.Masked != insn.None { // it jumps, and sets no flags
		value, hasValue := r.Get(test.Masked)
		return (value&test.Mask == 0) == (in.When == insn.Sometimes), hasValue
	}
	r.flags = comparison{}
	for _, op := range in.Ops {
		if op.Kind == insn.Load {
			op.Dst = insn.T0
			r.Apply(&insn.Inst{Ops: []insn.Op{op}})
			value, hasValue := r.Get(insn.T0)
			r.flags = comparison{left: (value & test.Mask) << unusedBits(op), isKnown: hasValue}
		} else {
			r.Apply(&insn.Inst{Ops: []insn.Op{op}})
		}
	}
	return true, true
}

func unusedBits(op insn.Op) uint { return (64 - 8*uint(op.Size)) % 64 }

// resultOfCall returns what a function of one argument would return.
func (c *crash) resultOfCall(entry, argument uint64) (uint64, bool) {
	const mostSteps = 400
	m, r := c.Processor.Machine, run{State: c.newEvaluator(&target.Registers{})}
	r.Registers[m.Arguments[0]], r.Registers[m.SP] = argument, emptyStack
	var in insn.Inst
	var returns []uint64
	pc := entry
	for range mostSteps {
		if !m.Decode(&in, c.codeAt(pc), pc, 0) || in.Guard != insn.Always || in.Trap {
			break
		}
		var spelling arch.Spelling
		if c.Processor.Spell != nil {
			spelling = c.Processor.Spell(c.codeAt(pc), pc)
		}
		isTaken, isDecided := r.step(&in, spelling)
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
