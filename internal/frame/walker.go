package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/format/insn"
)

// Walker walks functions, one at a time, and keeps its memory between them.
type Walker struct {
	Convention
	program   Program
	word      uint8
	mask      uint64 // of a word
	pushed    int64  // by a call instruction
	registers int

	function  *Function
	hindsight hindsight
	probe     probe
	parts     []*part  // the function's own, and then those borrowed from others
	blocks    []*block // 0 is none
	queue     []int32
	decoded   []decoded
	ops       []insn.Op // of those, with room for more

	inlinings   []inlining // 0 is the function itself
	choices     [][]Table  // 0 is the empty list
	choiceIndex map[choiceStep]uint32

	// Where the walk stands.
	part                      *part
	edge                      edge
	inst                      *insn.Inst
	fresh, peeked             insn.Inst
	local                     comparison
	current, forked, branched state

	findings
}

// NewWalker returns a Walker for the functions of one program.
func NewWalker(c Convention, p Program) *Walker {
	w := &Walker{Convention: c, program: p, word: uint8(c.WordSize), mask: ones(uint8(c.WordSize)), registers: c.Registers + 1}
	if c.Link == insn.None {
		w.pushed = int64(c.WordSize)
	}
	w.inst, w.choiceIndex = &w.fresh, map[choiceStep]uint32{}
	return w
}

// Walk follows every path from a function's entry.
func (w *Walker) Walk(f *Function) Result {
	w.function, w.hindsight = f, hindsight{}
	result := w.walk()
	if w.gainHindsight(&result) {
		result = w.walk()
	}
	if !w.mayBeNoReturn {
		return result
	}
	// A call that never returns, to a function that sometimes does, seems to fall into unrelated code.
	if w.hindsight.cuts = append(w.suspects(), w.deadEnds...); len(w.hindsight.cuts) > 0 {
		if cut := w.walk(); !w.mayBeNoReturn {
			cut.Doubtful = true
			return cut
		}
	}
	return result
}

func (w *Walker) walk() Result {
	w.reset()
	for _, code := range w.function.Parts {
		w.adopt(code)
	}
	w.part = w.ownPart(w.function.Entry)
	w.reach(w.entryState(), w.part, w.function.Entry)
	w.drain()
	w.sweep()
	return w.conclude()
}

func (w *Walker) reset() {
	w.parts, w.blocks, w.decoded, w.edge = w.parts[:0], w.blocks[:0], w.decoded[:0], edge{}
	w.ops = w.ops[:0]
	grow(&w.blocks)
	w.inlinings = append(w.inlinings[:0], inlining{})
	w.choices = append(w.choices[:0], nil)
	if len(w.choiceIndex) > 0 {
		clear(w.choiceIndex)
	}
	w.findings.reset(-w.pushed)
}

func (w *Walker) entryState() *state {
	s := &w.current
	*s = state{count: w.registers, slots: slices.Delete(s.slots, 0, len(s.slots))}
	s.regs[w.SP] = stackAt(-w.pushed, 0)
	if w.Link == insn.None {
		s.remember(slot{value: value{tag: returnAddr}, offset: -w.pushed, size: w.word})
	} else {
		s.regs[w.Link] = value{tag: returnAddr}
	}
	if w.GlobalPointer != insn.None {
		s.regs[w.GlobalPointer] = constant(w.GlobalBase, address)
	}
	w.startProbe(s)
	return s
}
