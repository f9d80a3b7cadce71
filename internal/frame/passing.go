package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// Passing is how a function takes its arguments, as far as its code shows.
// It matters where they are usually all on the stack, since compilers give static functions other conventions.
type Passing struct {
	// Registers are those of the first arguments.
	Registers []insn.Reg
	// StackWords counts the words on the stack up to the last one that it reads, or takes the address of.
	StackWords int
	// PassesOn says that further ones may be read by the callee of a tail call, or through a pointer.
	PassesOn bool
}

// Passing looks for the registers that the function reads before it sets them.
func (g *Graph) Passing(m *insn.Machine) Passing {
	if m.OtherArguments == nil || len(g.Blocks) == 0 {
		return Passing{Registers: m.Arguments}
	}
	p := passingFinder{Machine: m, unset: make([]insn.RegSet, len(g.Blocks)), isSeen: make([]bool, len(g.Blocks))}
	p.reach(0, m.ArgumentSet())
	for len(p.pending) > 0 {
		last := len(p.pending) - 1
		b := p.pending[last]
		p.pending = p.pending[:last]
		p.follow(g.Blocks[b].Steps, p.unset[b])
	}
	// Compilers push any register just to move the stack pointer, so that is the weakest sign.
	if p.read == 0 && p.StackWords == 0 && !p.PassesOn {
		p.read = p.pushed
	}
	for _, list := range m.OtherArguments {
		if isCovered := p.read != 0 && p.read&^insn.Regs(list...) == 0; isCovered && (p.Passing.Registers == nil || p.read.Has(list[0])) {
			p.Passing.Registers = list
		}
	}
	return p.Passing
}

type passingFinder struct {
	*insn.Machine
	Passing
	read, pushed insn.RegSet

	unset   []insn.RegSet // by block: the registers that may still be as they were on entry
	isSeen  []bool
	pending []int32
	// bases are the offsets in the frame that the stack and frame pointers have; 0 if one is not known.
	bases [insn.RegCount]int64
}

func (p *passingFinder) reach(block int32, unset insn.RegSet) {
	if !p.isSeen[block] || unset&^p.unset[block] != 0 {
		p.isSeen[block], p.unset[block], p.pending = true, p.unset[block]|unset, append(p.pending, block)
	}
}

func (p *passingFinder) follow(steps []Step, unset insn.RegSet) {
	for i := range steps {
		switch step := &steps[i]; step.Kind {
		case Execute:
			unset = p.execute(step, unset)
		case Branch, Throw:
			p.reach(step.To, unset)
		case Calls:
			unset = 0
		case TailCall:
			p.PassesOn = true
		default:
		}
	}
}

func (p *passingFinder) execute(step *Step, unset insn.RegSet) insn.RegSet {
	in, word := step.Inst, int64(p.WordSize)
	p.bases[p.SP] = step.SP
	for _, op := range in.Ops {
		if offset := p.bases[op.A] + op.Imm; p.bases[op.A] != 0 && offset >= 0 && op.Dst != p.SP && (op.Kind == insn.Load || op.Kind == insn.Add) {
			p.StackWords = max(p.StackWords, int((offset+max(int64(op.Size)-1, 0))/word)+1)
			p.PassesOn = p.PassesOn || op.Kind == insn.Add || op.B != insn.None
		}
		if op.Kind == insn.Add && op.A == p.SP && op.B == insn.None && p.FramePointers.Has(op.Dst) && op.Imm == 0 {
			p.bases[op.Dst] = step.SP
		}
		switch isMasking := (op.Kind == insn.And || op.Kind == insn.Or) && op.B == insn.None; {
		case op.Kind == insn.Store && op.A == p.SP && in.Writes(p.SP):
			p.pushed |= unset & insn.Regs(op.Dst)
		case op.Kind == insn.Store:
			p.read |= unset & insn.Regs(op.Dst, op.A, op.B)
		case isMasking: // which may only set a part of the register
			unset &^= insn.Regs(op.Dst)
		default:
			p.read |= unset & insn.Regs(op.A, op.B)
			unset &^= insn.Regs(op.Dst)
		}
	}
	p.read |= unset & insn.Regs(in.Via)
	return unset
}
