package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Walker walks functions, one at a time, and keeps its memory between them.
type Walker struct {
	Convention
	program   Program
	word      uint8
	mask      uint64 // of a word
	pushed    int64  // by a call instruction
	registers int

	function      *Function
	hindsight     hindsight
	probe         probe
	watchedCallee watchedCallee
	parts         []*part  // the function's own, and then those borrowed from others
	blocks        []*block // 0 is none
	queue         queue
	decoded       []decoded
	ops           []insn.Op // of those, with room for more

	inlinings   []inlining // 0 is the function itself
	choices     [][]Table  // 0 is the empty list
	choiceIndex map[choiceStep]uint32
	// inliningIndex finds an inlining, and inlinedHeads is part.heads for the blocks inside one.
	inliningIndex map[inlining]int32
	inlinedHeads  map[inlinedPlace]int32
	dispatches    map[dispatchKey]dispatch
	jumpedBy      map[uint64]bool // the starts of jump tables

	// Where the walk stands.
	part                               *part
	edge                               edge
	inst                               *insn.Inst
	fresh, peeked                      insn.Inst
	local                              comparison
	current, forked, branched, resumed state

	findings
}

// NewWalker returns a Walker for the functions of one program.
func NewWalker(c Convention, p Program) *Walker {
	w := &Walker{Convention: c, program: p, word: uint8(c.WordSize), mask: ones(uint8(c.WordSize)), registers: c.Registers + 1}
	if c.Link == insn.None {
		w.pushed = int64(c.WordSize)
	}
	w.inst, w.choiceIndex = &w.fresh, map[choiceStep]uint32{}
	w.inliningIndex, w.inlinedHeads, w.dispatches = map[inlining]int32{}, map[inlinedPlace]int32{}, map[dispatchKey]dispatch{}
	w.jumpedBy = map[uint64]bool{}
	return w
}

// Walk follows every path from a function's entry.
func (w *Walker) Walk(f *Function) Result {
	w.function, w.hindsight = f, hindsight{isPrivate: f.IsOptimistic}
	result := w.walk()
	if w.gainHindsight(&result) {
		result = w.walk()
	}
	if !w.mayBeNoReturn {
		return result
	}
	// A call that never returns, to a function that sometimes does, seems to fall into unrelated code.
	w.hindsight.cuts = append(w.suspects(), w.deadEnds...)
	if len(w.hindsight.cuts) > 0 {
		endsInCall := w.mayEndInCall
		if cut := w.walk(); !w.mayBeNoReturn {
			cut.Doubtful, cut.IsCut, cut.Neighbours = true, endsInCall, append(cut.Neighbours, result.Neighbours...)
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
	w.hasLabels = slices.ContainsFunc(w.function.Labels, w.isLabel)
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
	clear(w.choiceIndex)
	clear(w.inliningIndex)
	clear(w.inlinedHeads)
	clear(w.dispatches)
	clear(w.jumpedBy)
	w.findings.reset(-w.pushed)
	w.watchedCallee.passed = nil
}

func (w *Walker) entryState() *state {
	s := &w.current
	*s = state{count: w.registers, slots: slices.Delete(s.slots, 0, len(s.slots))}
	s.regs[w.SP] = stackAt(-w.pushed, 0)
	if passed := w.function.Arguments; passed != nil {
		s.regs = *passed
		s.regs[w.SP] = stackAt(-w.pushed, 0)
	}
	if w.Link == insn.None {
		s.remember(slot{value: value{tag: returnAddr}, offset: -w.pushed, size: w.word})
	} else {
		s.regs[w.Link] = value{tag: returnAddr}
	}
	if w.GlobalPointer != insn.None {
		s.regs[w.GlobalPointer] = constant(w.GlobalBase, address)
	}
	w.startProbe(s)
	w.nameEntryValues(s)
	return s
}
