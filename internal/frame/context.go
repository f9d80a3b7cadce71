package frame

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
)

// context is what all the parts of a Walker share: the machine, the program, and where the walk stands.
type context struct {
	Convention
	program   Program
	word      uint8
	mask      uint64 // of a word
	pushed    int64  // by a call instruction
	registers int    // that outlast an instruction, None included

	startsTask   bool  // see Function
	goesBothWays bool  // likewise
	ownPops      int64 // what the function must take off its caller's stack, if it PopsLink

	earlier  earlierPass
	inlined  inlinedCalls
	observer observer // nil in an ordinary walk

	part *part      // that holds the current instruction
	inst *insn.Inst // the current instruction
	// crosses says that its jump or call is being taken, and leads into the other instruction set.
	crosses bool
	edge
}

// edge is the instruction that control comes from, and the way that it leaves.
type edge struct {
	block       *block // whose walk this is; nil on the way to the first, or to one that is guessed
	at          uint64
	isTaken     bool
	followsCall bool // it is a call, and control goes on as that returns
}

// observer watches a walk, to answer a question that the Result does not.
type observer interface {
	// start is told of each pass, and may change the state on entry.
	start(s *state)
	// enter is told of a block before it is walked.
	enter(b *block)
	// visit is given the state just before the current instruction.
	visit(s *state)
	// reach is told that control goes from the current instruction to a block.
	reach(b *block)
	// step is given the state before a step of the Graph, which has only its kind and its target.
	step(s *state, step Step)
}

// ignoring is the methods that an observer has no use for.
type ignoring struct{}

func (ignoring) start(*state)      {}
func (ignoring) enter(*block)      {}
func (ignoring) visit(*state)      {}
func (ignoring) reach(*block)      {}
func (ignoring) step(*state, Step) {}

// mayBeAddress reports whether the least member of a value may be the address of something.
func (c *context) mayBeAddress(v value) bool { return c.program.MayBeAddress(v.lo, !v.has(isAddress)) }

// calleeOf is Program.Callee for a pointer, which may have the CodeBit.
func (c *context) calleeOf(pointer uint64) Callee { return c.program.Callee(pointer &^ c.CodeBit) }

func (c *context) holdsGOT(v value) bool { return c.CountsFromGOT && v.isConstant() && c.IsGOT(v.lo) }

func (c *context) hasCodeBit(pointer uint64) bool { return pointer&c.CodeBit == c.CodeBit }

// signed reads a word as a number with a sign.
func (c *context) signed(n uint64) int64 { return binio.SignExtend(n, 8*c.word) }

func (c *context) sizeOf(op *insn.Op) uint8 {
	if op.Size == 0 {
		return c.word
	}
	return op.Size
}

// depth returns the known part of the stack's depth.
func (c *context) depth(s *state) int64 { return max(-s.regs[c.SP].offset(), 0) }

// isBalanced reports whether the stack is as it was on entry.
func (c *context) isBalanced(s *state) bool { return s.regs[c.SP] == stackAt(-c.pushed, 0) }

func (c *context) hasFramePointer(s *state) bool {
	for r := range insn.T0 {
		if c.FramePointers.Has(r) && s.regs[r].kind() == stackAddress {
			return true
		}
	}
	return false
}
