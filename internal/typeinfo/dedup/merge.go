package dedup

import "github.com/innards-dev/innards/ctype"

// merger finds which nodes are the same type.
//
// It works on states. A shape is doubtful if its nodes may yet differ. Each node
// of a doubtful shape is a state of its own, numbered after the shapes; all the
// nodes of any other shape, and all forwards to one name, are the one state
// that has the shape's number.
type merger struct {
	*Set
	shapeCount uint32 // one more than the highest shape
	facts      []shapeFacts
	nodeShapes []uint32 // of the states from shapeCount up
}

type shapeFacts struct {
	openRefs    uint32
	forward     uint32 // of a named struct, union or enum: the shape of a forward to it
	definitions uint32 // of a forward: how many shapes define its name
	isForward   bool
	doubtful    bool
	onCycle     bool // it holds anyShape
}

// Merge returns the distinct types, in order of first appearance. It uses up the set.
func (s *Set) Merge(pointerSize int) *Result {
	m := &merger{Set: s, shapeCount: s.shapes.count + 1}
	m.studyShapes()
	m.spreadDoubt()
	m.numberStates()
	return m.result(m.refine(), pointerSize)
}

func (m *merger) studyShapes() {
	m.facts = make([]shapeFacts, m.shapeCount)
	var scratch [shapeHeadLen]Field
	for number := uint32(1); number < m.shapeCount; number++ {
		shape, facts := m.shape(number), &m.facts[number]
		for _, f := range shape {
			facts.openRefs += uint32(f.Type / open)
			facts.onCycle = facts.onCycle || f.Type == anyShape
		}
		n := nodeOf(shape)
		facts.isForward = n.Kind == ctype.Forward
		if n.isNamedTag() {
			facts.forward = m.shapes.intern(forwardShape(&n, &scratch))
			m.facts[facts.forward].definitions++
		}
	}
}

// spreadDoubt marks the shapes that can reach anyShape, or a name with several shapes.
func (m *merger) spreadDoubt() {
	var queue []uint32
	doubt := func(number uint32) {
		if !m.facts[number].doubtful {
			m.facts[number].doubtful = true
			queue = append(queue, number)
		}
	}
	for number, facts := range m.facts {
		if facts.onCycle || facts.definitions > 1 {
			doubt(uint32(number))
		}
	}
	if len(queue) == 0 {
		return
	}
	users := groupBy(int(m.shapeCount), func(add func(used, user uint32)) {
		for number := uint32(1); number < m.shapeCount; number++ {
			for _, f := range m.shape(number) {
				if f.Type&open != 0 && f.Type != anyShape {
					add(uint32(f.Type&^open), number)
				}
			}
			if forward := m.facts[number].forward; forward != 0 {
				add(number, forward)
			}
		}
	})
	for i := 0; i < len(queue); i++ {
		for _, user := range users.of(queue[i]) {
			doubt(user)
		}
	}
}

func (m *merger) numberStates() {
	separate := make([]bool, m.shapeCount) // denser than facts, for a loop over every node
	for number, facts := range m.facts {
		separate[number] = facts.doubtful && !facts.isForward
	}
	for _, u := range m.units {
		for ref, number := range u.states {
			if separate[number] {
				u.states[ref] = m.shapeCount + uint32(len(m.nodeShapes))
				m.nodeShapes = append(m.nodeShapes, number)
			}
		}
	}
}

func (m *merger) stateCount() int { return int(m.shapeCount) + len(m.nodeShapes) }

func (m *merger) shapeOf(state uint32) uint32 {
	if state < m.shapeCount {
		return state
	}
	return m.nodeShapes[state-m.shapeCount]
}

// eachTransition calls add for every reference that may tell two states of one shape apart.
func (m *merger) eachTransition(add func(target uint32, from transition)) {
	for _, u := range m.units {
		edge := uint32(0)
		for _, state := range u.states {
			if state < m.shapeCount {
				edge += m.facts[state].openRefs
				continue
			}
			for slot, f := range m.shape(m.shapeOf(state)) {
				if f.Type&open == 0 {
					continue
				}
				if f.Type == anyShape || m.facts[f.Type&^open].doubtful {
					add(u.states[u.edges[edge]], newTransition(state, slot))
				}
				edge++
			}
		}
	}
}

// grouped is a list for each of a range of keys, in two flat slices.
type grouped[T any] struct {
	starts []uint32
	items  []T
}

// groupBy runs produce twice: to count, then to fill.
func groupBy[T any](keys int, produce func(add func(key uint32, item T))) grouped[T] {
	g := grouped[T]{starts: make([]uint32, keys+2)}
	produce(func(key uint32, _ T) { g.starts[key+2]++ })
	for i := 1; i < len(g.starts); i++ {
		g.starts[i] += g.starts[i-1]
	}
	g.items = make([]T, g.starts[keys+1])
	produce(func(key uint32, item T) {
		g.items[g.starts[key+1]] = item
		g.starts[key+1]++
	})
	return g
}

func (g grouped[T]) of(key uint32) []T { return g.items[g.starts[key]:g.starts[key+1]] }
