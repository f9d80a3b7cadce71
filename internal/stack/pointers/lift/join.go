package lift

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// join makes the current state that at the top of a block.
func (l *Lifter) join(b *block) {
	first := &b.forward[0]
	copy(l.regs, first.regs)
	l.stale, l.cells, l.isShared = first.stale, first.cells, true
	if len(b.forward) > 1 {
		l.joinRegisters(b.forward)
		l.joinCells(b.forward)
	}
	l.joinNulls(b.forward)
	for r := range b.changedRegs.All() {
		l.regs[r] = l.loopPhi(l.regs[r])
	}
	for _, c := range b.changedCells {
		before, isKnown := l.unwritten(c.offset)
		if old := l.cellAt(c.offset); old != nil {
			before, isKnown, c.size = old.value, true, max(c.size, old.size)
		}
		if isKnown {
			c.value = l.loopPhi(before)
		} else {
			c.value = l.loopPhi()
		}
		l.merge(c)
	}
	b.entry = l.snapshot()
}

// merge sets a cell, and unlike put keeps those that overlap it.
func (s *state) merge(c cell) {
	s.ownCells()
	if old := s.cellAt(c.offset); old != nil {
		*old = c
	} else {
		s.cells = slices.Insert(s.cells, s.firstCellFrom(c.offset), c)
	}
}

func (l *Lifter) joinRegisters(edges []state) {
	var room [8]value
	for r := range l.regs {
		inputs := append(room[:0], edges[0].regs[r])
		for i := 1; i < len(edges); i++ {
			inputs = appendNew(inputs, edges[i].regs[r])
		}
		if insn.Reg(r) != l.SP {
			l.regs[r] = l.either(inputs...)
		}
	}
	for i := range edges {
		l.stale &= edges[i].stale
	}
}

func (l *Lifter) joinCells(edges []state) {
	isSame := func(other []cell) bool {
		return len(other) == len(edges[0].cells) && (len(other) == 0 || &other[0] == &edges[0].cells[0])
	}
	if !slices.ContainsFunc(edges, func(s state) bool { return !isSame(s.cells) }) {
		return
	}
	joined := l.room.take(len(l.cells) + 4)
	var room [8]value
	// The edges' lists are used up as they are merged.
	for {
		c, isLeft := cell{}, false
		for i := range edges {
			if rest := edges[i].cells; len(rest) > 0 && (!isLeft || rest[0].offset < c.offset) {
				c, isLeft = cell{offset: rest[0].offset}, true
			}
		}
		if !isLeft {
			break
		}
		inputs := room[:0]
		for i := range edges {
			if rest := edges[i].cells; len(rest) > 0 && rest[0].offset == c.offset {
				c.size, c.isUnread = max(c.size, rest[0].size), c.isUnread || rest[0].isUnread
				inputs, edges[i].cells = appendNew(inputs, rest[0].value), rest[1:]
			} else if before, isKnown := l.unwritten(c.offset); isKnown {
				inputs = appendNew(inputs, before)
			}
		}
		c.value = l.either(inputs...)
		joined = append(joined, c)
	}
	l.cells, l.isShared = joined, false
}

// mostArguments is how many bytes of arguments on the stack are followed.
const mostArguments = 1 << 16

// unwritten returns what a slot holds before the function writes it, if that is anything: an argument.
func (l *Lifter) unwritten(offset int64) (value, bool) {
	if offset < 0 || offset > mostArguments {
		return value{}, false
	}
	return l.parameter(OnStack + Place(offset&^(l.word-1))), true
}

// appendNew looks only at the last few values, so that a block with very many edges takes linear time.
func appendNew(values []value, v value) []value {
	if slices.Contains(values[max(len(values)-8, 0):], v) {
		return values
	}
	return append(values, v)
}

// either returns a name for any of some values.
func (l *Lifter) either(inputs ...value) value {
	if len(inputs) == 1 || (len(inputs) == 2 && inputs[0] == inputs[1]) {
		return inputs[0]
	}
	for _, v := range inputs {
		l.expose(v)
	}
	return l.define(node{kind: phi, inputs: l.keep(inputs...)})
}

func (l *Lifter) loopPhi(inputs ...value) value {
	v := l.define(node{kind: phi, n: 1})
	for _, input := range inputs {
		l.addInput(v.id, input)
	}
	return v
}

func (l *Lifter) addInput(to name, v value) {
	l.expose(v)
	l.nodes[to].inputs = appendNew(l.nodes[to].inputs, v)
}
