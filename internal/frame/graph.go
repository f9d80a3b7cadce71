package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// Graph is a function's control-flow graph, with the stack pointer at each step. Code that is reached at several depths has
// a block for each, and so has an inlined routine for each of its calls. The first block is the entry.
type Graph struct {
	Blocks []Block
	// LandsAnywhere says that an unresolved jump may also lead to the middle of a block.
	LandsAnywhere bool
	// GOT is that of the function's own file.
	GOT uint64
}

// Block is an extended basic block: it is entered at the top, and left by any of its Branch steps.
type Block struct {
	Steps []Step
	// IsGuessed says that control may also come here from any Loose step.
	IsGuessed bool
}

// StepKind is what happens at a Step.
type StepKind uint8

// The kinds. Those after Execute belong to the instruction before them.
const (
	Execute  StepKind = iota // the operations of Inst run
	Branch                   // control may go to the block To
	Throw                    // an exception may lead to the block To
	Loose                    // control may go on in a way that is not known
	Calls                    // a function is called, and control comes back unless the block ends
	TailCall                 // a function is jumped to
	Returns
	Unread // the bytes at At are no known instruction
)

// Step is an instruction, or one of its effects on control.
type Step struct {
	Kind StepKind
	// Via holds the target of an indirect call.
	Via insn.Reg
	// IsIndirect says that a call has no Target.
	IsIndirect bool
	// IsExact is false if the stack may be deeper than SP says. A realigned stack pointer is exact, and as low as it can be.
	IsExact bool
	mode    insn.Mode
	To      int32
	// SP is the stack pointer before the step, counted from that before the call to the function.
	SP int64
	// At is the instruction. For a call it is the address that Result has.
	At, Target uint64
	Inst       *insn.Inst
	part       *part
	set        *insn.Set
}

// Literal reads a number that lies among the code of an Execute step.
func (s *Step) Literal(c *Convention, at uint64, size uint8) (uint64, bool) {
	return s.part.literal(c, at, size)
}

// Moves appends the operations of an Execute step, as insn.Set.Moves gives them.
func (s *Step) Moves(out []insn.Op) []insn.Op {
	return s.set.Moves(out, s.Inst, s.part.codeFrom(s.At), s.At, s.mode)
}

// GraphOf is Walk, with the function's Graph, which is valid until the next walk.
func (w *Walker) GraphOf(f *Function) (*Graph, Result) {
	o := &w.graph
	o.context, o.undecoded = &w.context, &w.control.undecoded
	result := w.observe(f, o)
	o.LandsAnywhere, o.GOT = w.loose.landsMidway, w.context.GOT
	return &o.Graph, result
}

// graphObserver keeps the steps of the last visit to each of the solver's blocks.
type graphObserver struct {
	*context
	Graph
	undecoded *insn.Inst // which the walk reuses
	mode      insn.Mode  // of the current instruction
	isThrow   bool       // the next edge is an exception's
}

func (o *graphObserver) start(*state) { o.Blocks = o.Blocks[:0] }

func (o *graphObserver) enter(b *block) {
	steps := &o.Blocks[b.index-1].Steps
	*steps = (*steps)[:0]
}

func (o *graphObserver) visit(s *state) { o.mode, o.isThrow = s.mode, false }

func (o *graphObserver) reach(b *block) {
	to := int(b.index) - 1
	if to == len(o.Blocks) {
		var room []Step
		if to < cap(o.Blocks) {
			room = o.Blocks[:to+1][to].Steps[:0]
		}
		o.Blocks = append(o.Blocks, Block{Steps: room})
		if to == 0 {
			return
		}
	}
	step := Step{Kind: Branch, To: int32(to)}
	if o.isThrow {
		step.Kind, o.isThrow = Throw, false
	}
	if o.block == nil {
		o.Blocks[to].IsGuessed = true
	} else {
		o.add(step)
	}
}

func (o *graphObserver) step(s *state, step Step) {
	sp := s.regs[o.SP]
	step.SP, step.IsExact = sp.offset(), !sp.has(isInexact)
	switch step.Kind {
	case Throw:
		o.isThrow = true
		return
	case Execute:
		step.At, step.Inst, step.part, step.mode = o.at, o.inst, o.part, o.mode
		step.set = o.setAt(o.part, o.at)
		if o.inst == o.undecoded {
			step.Inst = new(*o.inst)
			step.Inst.Ops = append([]insn.Op(nil), o.inst.Ops...)
		}
	default:
		step.At, step.Via = o.position(s), o.inst.Via
	}
	o.add(step)
}

func (o *graphObserver) add(step Step) {
	steps := &o.Blocks[o.block.index-1].Steps
	*steps = append(*steps, step)
}

// tell passes a step to the observer, if there is one.
func (c *context) tell(s *state, kind StepKind) {
	if c.observer != nil {
		c.observer.step(s, Step{Kind: kind})
	}
}

func (c *context) tellOfCall(s *state, step Step, isTail bool) {
	step.Kind = Calls
	if isTail {
		step.Kind = TailCall
	}
	c.observer.step(s, step)
}
