package dedup

import "slices"

// Refinement is Hopcroft's method for minimising an automaton. States start in
// one block per shape. A block is a splitter if the others are not yet known to
// agree on it: those of their states whose nth reference leads into it are
// split from those whose nth does not. Only the smaller half of a split becomes
// a new splitter, so a state is looked at O(log n) times, and the method ends
// because blocks only shrink.
//
// A forward rides with the block of its name's definitions, and counts as one
// of them, until that block splits. Then it stands alone for good.

// transition is one reference, seen from its target. It sorts by slot.
type transition uint64

func newTransition(source uint32, slot int) transition {
	return transition(slot)<<32 | transition(source)
}

func (t transition) source() uint32 { return uint32(t) }
func (t transition) slot() uint32   { return uint32(t >> 32) }

// block is the run states[first:end], with the marked states at its front.
type block struct {
	first, end, marked uint32
	rider              uint32 // the state of a forward, or 0
}

type partition struct {
	blocks    []block  // the first ones have the numbers of their shapes
	blockOf   []uint32 // by state
	states    []uint32 // grouped by block
	position  []uint32 // by state: its index in states
	splitters []uint32
	touched   []uint32 // the blocks that have marked states
}

// refine returns the class of each state. A class is a number below the count of states.
func (m *merger) refine() []uint32 {
	p := m.partitionByShape()
	if len(m.nodeShapes) > 0 {
		p.stabilise(groupBy(m.stateCount(), m.eachTransition))
	}
	for number, b := range p.blocks {
		if b.rider != 0 {
			p.blockOf[b.rider] = uint32(number)
		}
	}
	return p.blockOf
}

func (m *merger) partitionByShape() *partition {
	count := uint32(m.stateCount())
	byShape := groupBy(int(m.shapeCount), func(add func(shape, state uint32)) {
		for state := range count {
			if state >= m.shapeCount || !m.facts[state].doubtful || m.facts[state].isForward {
				add(m.shapeOf(state), state)
			}
		}
	})
	p := &partition{
		blocks: make([]block, m.shapeCount), states: byShape.items,
		blockOf: make([]uint32, count), position: make([]uint32, count),
	}
	for i, state := range p.states {
		p.blockOf[state], p.position[state] = m.shapeOf(state), uint32(i)
	}
	for number, facts := range m.facts {
		p.blocks[number] = block{first: byShape.starts[number], end: byShape.starts[number+1]}
		definitions := m.facts[facts.forward].definitions
		if definitions == 1 {
			p.blocks[number].rider = facts.forward
		}
		// Shapes already agree on every block but these.
		if definitions > 1 || facts.onCycle {
			p.splitters = append(p.splitters, uint32(number))
		}
	}
	return p
}

func (p *partition) stabilise(incoming grouped[transition]) {
	var into []transition
	for len(p.splitters) > 0 {
		splitter := p.blocks[p.splitters[len(p.splitters)-1]]
		p.splitters = p.splitters[:len(p.splitters)-1]
		into = append(into[:0], incoming.of(splitter.rider)...)
		for _, state := range p.states[splitter.first:splitter.end] {
			into = append(into, incoming.of(state)...)
		}
		slices.Sort(into)
		for i, t := range into {
			p.mark(t.source())
			if i+1 == len(into) || into[i+1].slot() != t.slot() {
				p.splitMarked()
			}
		}
	}
}

// mark moves a state to the front of its block. A state has one reference in
// each slot, so it is never marked twice.
func (p *partition) mark(state uint32) {
	b := &p.blocks[p.blockOf[state]]
	if b.marked == 0 {
		p.touched = append(p.touched, p.blockOf[state])
	}
	from, to := p.position[state], b.first+b.marked
	other := p.states[to]
	p.states[from], p.position[other] = other, from
	p.states[to], p.position[state] = state, to
	b.marked++
}

func (p *partition) splitMarked() {
	for _, number := range p.touched {
		b := &p.blocks[number]
		middle := b.first + b.marked
		b.marked = 0
		if middle == b.end {
			continue
		}
		smaller := block{first: b.first, end: middle}
		if middle-b.first <= b.end-middle {
			b.first = middle
		} else {
			smaller, b.end = block{first: middle, end: b.end}, middle
		}
		if b.rider != 0 {
			p.splitters, b.rider = append(p.splitters, p.blockOf[b.rider]), 0
		}
		added := uint32(len(p.blocks))
		for _, state := range p.states[smaller.first:smaller.end] {
			p.blockOf[state] = added
		}
		p.blocks, p.splitters = append(p.blocks, smaller), append(p.splitters, added)
	}
	p.touched = p.touched[:0]
}
