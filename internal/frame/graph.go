package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Graph is a function's control-flow graph, with the depth of the stack at each instruction. Code that is reached
// at several depths has a block for each, and so has an inlined routine for each of its calls. The first block is the entry.
type Graph struct{ Blocks []Block }

// Block is a basic block. Calls do not end one, unless they have a landing pad.
type Block struct {
	// Steps is empty in a block where many jumps through one table meet.
	Steps      []Step
	Successors []int
	// IsGuessed says that control may also come here by no edge: from an unresolved jump, an exception or a trap.
	IsGuessed bool
}

// Step is an instruction, and the stack just before it.
type Step struct {
	At    uint64
	Mode  insn.Mode // to decode it in
	Depth int64
	// IsExact is false if the stack may be deeper, or was realigned and may be less deep.
	IsExact bool
}

// GraphOf is Walk, with the function's Graph.
func (w *Walker) GraphOf(f *Function) (*Graph, Result) {
	o := &graphObserver{context: &w.context}
	result := w.observe(f, o)
	return o.graph(), result
}

// graphObserver makes a node of each instruction at each depth, and then joins runs of them into blocks.
type graphObserver struct {
	ignoring
	*context
	nodes   []node
	index   map[nodeKey]int
	current int  // the node that control comes from
	isFirst bool // the next instruction is that node itself
}

type nodeKey struct {
	at       uint64
	sp       value
	inlining int32
	mode     insn.Mode
	dispatch *block
}

type node struct {
	step                  Step
	isDispatch, isGuessed bool
	successors            []int
	predecessors          int
}

func (o *graphObserver) start(*state) { o.nodes, o.index = nil, map[nodeKey]int{} }

func (o *graphObserver) enter(b *block) { o.current, o.isFirst = o.nodeOf(b), true }

func (o *graphObserver) visit(s *state) {
	if !o.isFirst {
		next := o.nodeAt(s, o.at, nil)
		o.link(next)
		o.current = next
	}
	o.isFirst = false
}

func (o *graphObserver) reach(b *block) {
	isEntry := len(o.nodes) == 0
	to := o.nodeOf(b)
	if o.block != nil {
		o.link(to)
	} else if !isEntry {
		o.nodes[to].isGuessed = true
	}
}

func (o *graphObserver) nodeOf(b *block) int {
	if b.dispatches.kind() == choice {
		return o.nodeAt(&b.state, b.start, b)
	}
	return o.nodeAt(&b.state, b.start, nil)
}

func (o *graphObserver) nodeAt(s *state, at uint64, dispatch *block) int {
	sp := s.regs[o.SP]
	key := nodeKey{at, sp, s.inlining, s.mode, dispatch}
	if sp.has(isInexact) { // all such depths meet
		key.sp = stackAt(0, isInexact)
	}
	i, isKnown := o.index[key]
	if !isKnown {
		i = len(o.nodes)
		o.index[key] = i
		o.nodes = append(o.nodes, node{step: Step{at, s.mode, -sp.offset(), sp.flags() == 0}, isDispatch: dispatch != nil})
	}
	return i
}

func (o *graphObserver) link(to int) {
	if from := &o.nodes[o.current]; !slices.Contains(from.successors, to) {
		from.successors = append(from.successors, to)
		o.nodes[to].predecessors++
	}
}

func (o *graphObserver) graph() *Graph {
	// A node continues the block of the one before it, if each is the other's only neighbour.
	continues := make([]bool, len(o.nodes))
	for _, n := range o.nodes {
		if len(n.successors) == 1 && !n.isDispatch {
			i := n.successors[0]
			continues[i] = i != 0 && o.nodes[i].predecessors == 1 && !o.nodes[i].isGuessed && !o.nodes[i].isDispatch
		}
	}
	blockOf, count := make([]int, len(o.nodes)), 0
	for i := range o.nodes {
		if !continues[i] {
			blockOf[i] = count
			count++
		}
	}
	g := &Graph{Blocks: make([]Block, 0, count)}
	for i := range o.nodes {
		if !continues[i] {
			g.Blocks = append(g.Blocks, o.blockFrom(&o.nodes[i], continues, blockOf))
		}
	}
	return g
}

func (o *graphObserver) blockFrom(n *node, continues []bool, blockOf []int) Block {
	b := Block{IsGuessed: n.isGuessed}
	for !n.isDispatch {
		b.Steps = append(b.Steps, n.step)
		if len(n.successors) != 1 || !continues[n.successors[0]] {
			break
		}
		n = &o.nodes[n.successors[0]]
	}
	for _, next := range n.successors {
		b.Successors = append(b.Successors, blockOf[next])
	}
	return b
}
