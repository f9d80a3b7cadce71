package lift

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// Program is the file around a function.
type Program interface {
	// Constant reads memory that does not change while the program runs.
	Constant(address uint64, size int, isIndexed bool) (uint64, bool)
	// IsStoredTo reports whether the program is seen to write at an address that should be constant.
	IsStoredTo(address uint64) bool
	// Callee says what is known of a function that is called.
	Callee(address uint64) frame.Callee
	// IsBase reports whether a constant is so surely an address that what is added to it must be an index.
	IsBase(n uint64, isAddress bool) bool
	// IsLowAddress reports whether the result of arithmetic is an address that is small enough to pass for a number.
	// One that lacks its last byte need only be near something.
	IsLowAddress(n uint64, lacksByte bool) bool
}

// The limits of one function. Compiled code stays far below them.
const (
	maxPasses = 24
	maxNames  = 1 << 19
)

// Lifter lifts functions, one at a time, and keeps its memory between them.
type Lifter struct {
	frame.Convention
	// HasOwnHandlers says that a trap runs code in the file, and not a kernel with a known convention.
	HasOwnHandlers bool

	program         Program
	word            int64
	results, caught []insn.Reg

	graph  *frame.Graph
	blocks []block // the graph's, and then the hub through which Loose steps lead to guessed blocks
	order  []int32 // reverse postorder
	probes probes

	// These are made anew by each pass.
	nodes      []node
	parameters map[Place]name
	effects
	values []value // room for the registers of states, and the inputs of phis

	state
	zeroTest    zeroTest
	temporaries [insn.FirstLane]value
	ops         []insn.Op
	evaluator   evaluator
}

// block is what the passes know of a block.
type block struct {
	rank       int32 // its place in the order, plus one
	successors []int32
	forward    []state // on the edges from earlier blocks
	backward   []state
	entry      state
	fallenInto int // how many fallThroughs there were after the last to this block, or 0
	// A loop changes these registers and cells, so they have a phi at this block. Each pass may add more.
	changedRegs  insn.RegSet
	changedCells []cell
}

// New returns a Lifter for the functions of one program.
func New(convention frame.Convention, p Program) *Lifter {
	l := &Lifter{Convention: convention, program: p, word: int64(convention.WordSize), parameters: map[Place]name{}}
	l.results, l.caught = l.Results(), l.Caught
	if l.caught == nil {
		l.caught = l.results[:2]
	}
	l.regs = l.temporaries[:l.Registers+1]
	l.evaluator.Lifter, l.room = l, &cellRoom{}
	return l
}

// Lift returns what a function does with addresses, or nil if it is too tangled to follow.
// If probes is not nil, the result has Sightings.
func (l *Lifter) Lift(g *frame.Graph, probes []Probe) *Function {
	l.graph, l.GOT = g, g.GOT
	l.probes.reset(probes)
	l.room.cells = l.room.cells[:0]
	l.orderBlocks()
	for range maxPasses {
		l.pass()
		if len(l.nodes) > maxNames {
			return nil
		}
		if l.closeLoops() {
			return l.evaluator.emit()
		}
	}
	return nil
}

func (l *Lifter) hub() int32 { return int32(len(l.graph.Blocks)) }

// orderBlocks leaves out the blocks that no edge leads to any more.
func (l *Lifter) orderBlocks() {
	l.blocks = slices.Grow(l.blocks[:0], int(l.hub())+1)[:l.hub()+1]
	for i := range l.blocks {
		b := &l.blocks[i]
		*b = block{successors: b.successors[:0], forward: b.forward, backward: b.backward}
	}
	hub := &l.blocks[l.hub()]
	for i := range l.graph.Blocks {
		if l.graph.Blocks[i].IsGuessed {
			hub.successors = append(hub.successors, int32(i))
		}
	}
	for i := range l.graph.Blocks {
		for j := range l.graph.Blocks[i].Steps {
			if to, isEdge := l.edgeOf(&l.graph.Blocks[i].Steps[j]); isEdge {
				l.blocks[i].successors = append(l.blocks[i].successors, to)
			}
		}
	}
	type visit struct{ block, next int32 }
	l.order, l.blocks[0].rank = l.order[:0], 1
	for path := []visit{{}}; len(path) > 0; {
		top := &path[len(path)-1]
		successors := l.blocks[top.block].successors
		if int(top.next) == len(successors) {
			l.order, path = append(l.order, top.block), path[:len(path)-1]
			continue
		}
		to := successors[top.next]
		top.next++
		if l.blocks[to].rank == 0 {
			l.blocks[to].rank = 1
			path = append(path, visit{block: to})
		}
	}
	slices.Reverse(l.order)
	for rank, i := range l.order {
		l.blocks[i].rank = int32(rank + 1)
	}
}

func (l *Lifter) edgeOf(step *frame.Step) (to int32, isEdge bool) {
	if step.Kind == frame.Loose {
		return l.hub(), len(l.blocks[l.hub()].successors) > 0
	}
	return step.To, step.Kind == frame.Branch || step.Kind == frame.Throw
}

// pass runs each block once. It takes no loop to change anything but what earlier passes saw it change.
func (l *Lifter) pass() {
	l.nodes, l.values = slices.Grow(l.nodes[:0], int(firstName))[:firstName], l.values[:0]
	clear(l.parameters)
	l.reset()
	for _, i := range l.order {
		b := &l.blocks[i]
		b.forward, b.backward, b.fallenInto = b.forward[:0], b.backward[:0], 0
	}
	l.enterFunction()
	l.blocks[0].forward = append(l.blocks[0].forward, l.snapshot())
	for _, i := range l.order {
		b := &l.blocks[i]
		l.join(b)
		l.mayBeDead = len(b.forward) == 1 && b.fallenInto > 0
		if l.mayBeDead {
			l.lastCall = l.fallThroughs[b.fallenInto-1].call
		}
		if i != l.hub() {
			l.run(b, l.graph.Blocks[i].Steps)
			continue
		}
		l.catch()
		for _, to := range b.successors {
			l.leave(b, to)
		}
	}
}

func (l *Lifter) enterFunction() {
	l.stale, l.cells, l.null, l.isShared = 0, nil, value{}, false
	for r := insn.Reg(1); int(r) < len(l.regs); r++ {
		switch {
		case l.GlobalPointers.Has(r):
			l.regs[r] = value{address, int64(l.GlobalBases[r])}
		case l.Preserved.Has(r) || r == l.Link:
			l.regs[r] = value{id: saved}
		default:
			l.regs[r] = l.parameter(Place(r))
		}
	}
}

func (l *Lifter) parameter(place Place) value {
	id, isKnown := l.parameters[place]
	if !isKnown {
		id = l.define(node{kind: parameter, n: int64(place)}).id
		l.parameters[place] = id
	}
	return value{id: id}
}

func (l *Lifter) define(n node) value {
	l.nodes = append(l.nodes, n)
	return value{id: name(len(l.nodes) - 1)}
}

// keep returns a copy of some values that lasts until the next pass.
func (l *Lifter) keep(values ...value) []value {
	if cap(l.values)-len(l.values) < len(values) {
		l.values = make([]value, 0, 2*cap(l.values)+len(values)+1024) // those so far stay where they are
	}
	first := len(l.values)
	l.values = append(l.values, values...)
	return slices.Clip(l.values[first:])
}

func (l *Lifter) snapshot() state {
	l.isShared = true
	return state{regs: l.keep(l.regs...), stale: l.stale, cells: l.cells, null: l.null, isShared: true, room: l.room}
}

// leave hands the current state along an edge.
func (l *Lifter) leave(from *block, to int32) {
	if b := &l.blocks[to]; b.rank > from.rank {
		b.forward = append(b.forward, l.snapshot())
	} else {
		b.backward = append(b.backward, l.snapshot())
	}
}

// catch allows for an unwinder, which may have put an exception in some registers.
func (l *Lifter) catch() {
	for _, r := range l.caught {
		l.regs[r] = l.either(l.regs[r], value{id: hardware})
	}
}

// closeLoops gives the phis at the heads of loops their other inputs. It fails if a loop changed something that has no phi.
func (l *Lifter) closeLoops() (isStable bool) {
	isStable = true
	for _, i := range l.order {
		b := &l.blocks[i]
		for j := range b.backward {
			isStable = l.closeLoop(b, &b.backward[j]) && isStable
		}
	}
	return isStable
}

func (l *Lifter) closeLoop(b *block, back *state) (isStable bool) {
	isStable = true
	hadRegs := b.changedRegs
	for r, v := range back.regs {
		switch head := b.entry.regs[r]; {
		case v == head || insn.Reg(r) == l.SP:
		case hadRegs.Has(insn.Reg(r)) && l.isLoopPhi(head):
			l.addInput(head.id, v)
		default:
			b.changedRegs, isStable = b.changedRegs|1<<r, false
		}
	}
	for _, c := range back.cells {
		head := b.entry.cellAt(c.offset)
		switch isListed := slices.ContainsFunc(b.changedCells, func(other cell) bool { return other.offset == c.offset }); {
		case head != nil && head.value == c.value:
		case isListed && head != nil && l.isLoopPhi(head.value):
			l.addInput(head.id, c.value)
		case !isListed:
			b.changedCells, isStable = append(b.changedCells, c), false
		}
	}
	return isStable
}

func (l *Lifter) isLoopPhi(v value) bool { return l.nodes[v.id].kind == phi && l.nodes[v.id].n != 0 }
