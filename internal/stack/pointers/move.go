package pointers

import "github.com/innards-dev/innards/internal/stack/pointers/lift"

// move is an edge that changes the addresses on their way.
type move struct {
	lift.Term
	from, to *node
	// held are the mangled elements of a summand. They are an index, unless nothing else in the sum is an address.
	held                  set
	isSummand, isReleased bool
}

func (s *solver) addMove(from *node, t lift.Term, to *node) {
	m := &move{Term: t, from: from, to: to, isSummand: t.Flags&lift.Summand != 0, isReleased: t.Flags&lift.Summand == 0}
	m.From, m.Flags = 0, m.Flags&^lift.Summand
	s.moves = append(s.moves, m)
	s.put(to, anyNumber)
	if t.Stride != 0 || t.Flags&lift.Mangled != 0 {
		s.put(to, doubt)
	}
	s.watch(from, func(elements set) {
		for _, c := range elements {
			if m.Flags&lift.Mangled != 0 {
				c.bits = (c.bits | c.bits<<1) & mangledBits
			}
			isFunctions := c.index != 0 && element(c.index*64) < s.firstLocation
			if mangled := c.bits & mangledBits; mangled != 0 && !m.isReleased && !isFunctions {
				m.held.insert(chunk{c.index, mangled})
				c.bits &= plainBits
			}
			s.moveChunk(m, c)
		}
	})
}

func (s *solver) moveChunk(m *move, c chunk) {
	switch {
	case c.index == 0:
		if inertBits := c.bits & both(inert); m.Stride != 0 {
			c.bits |= inertBits >> inert << computed
		}
		s.add(m.to, chunk{0, c.bits &^ numberBits})
		s.noteDescent(c.bits, m.Term)
	case element(c.index*64) < s.firstLocation:
		if m.Align == 0 {
			c.bits = (c.bits | c.bits<<1) & mangledBits
		}
		s.add(m.to, c)
	default:
		by := m.Term
		by.Flags &^= lift.Mangled
		for e := range (set{c}).all() {
			s.work += 4
			s.put(m.to, s.movedElement(e, by)+e&1)
			if p, isInside := s.movedAcross(s.locationOf(e).position, by); isInside {
				s.put(m.to, s.intern(p)+e&1)
			}
		}
	}
}

// releaseSummands lets mangled elements into the sums that have turned out to have no other address.
func (s *solver) releaseSummands() {
	var released []*move
	hasBase := map[*node]bool{}
	for _, m := range s.moves {
		if m.isSummand && s.holdsPlainAddress(m.from.has) {
			hasBase[m.to] = true
		}
	}
	for _, m := range s.moves {
		if !m.isReleased && m.held != nil && (!hasBase[m.to] || s.holdsPlainAddress(m.from.has)) {
			released = append(released, m)
		}
	}
	for _, m := range released {
		m.isReleased = true
		for _, c := range m.held {
			s.moveChunk(m, c)
		}
		m.held = nil
	}
}

func (s *solver) holdsPlainAddress(elements set) bool {
	for _, c := range elements.from(s.firstLocation) {
		if c.bits&plainBits != 0 {
			return true
		}
	}
	return elements.tokens()&(1<<outside|1<<inert) != 0
}
