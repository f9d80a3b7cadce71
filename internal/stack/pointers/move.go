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
			if p, isInside := s.movedBack(s.locationOf(e).position, by); isInside {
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

// distance is a subtraction of one pointer from another.
type distance struct {
	to, from *node
	isFixed  bool // both are constants, so a compiler would have known the length of one object
}

// measureDistances finds the relative pointers, which lead from one object to another. Both escape, so that
// whatever is done through a pointer to the first may be done to the second.
func (s *solver) measureDistances() {
	for _, d := range s.distances {
		from := map[*object]bool{}
		for e := range d.from.has.from(s.firstLocation).all() {
			if e == e.plain() {
				from[s.locationOf(e).object] = true
			}
		}
		isFromCode := len(d.from.has.between(firstFunction, s.firstLocation)) > 0
		if len(from) == 0 && !isFromCode && !d.from.has.holds(outside) {
			continue
		}
		isRelative := false
		for e := range d.to.has.from(firstFunction).all() {
			if e < s.firstLocation && e == e.plain() {
				s.put(s.distant, e)
				s.put(s.escaped, e)
			} else if e >= s.firstLocation && e == e.plain() {
				p := s.locationOf(e).position
				if before := s.endingAt(p); !from[p.object] && (d.isFixed || !from[before]) {
					isRelative = true
					s.put(s.escaped, e)
				}
			}
		}
		if isRelative || (d.to.has.holds(outside) && len(from) > 0) {
			for _, c := range d.from.has.from(s.firstLocation) {
				s.add(s.escaped, chunk{c.index, c.bits & plainBits})
			}
			for e := range d.from.has.from(s.firstLocation).all() {
				if o := s.locationOf(e).object; isRelative && o.isReadOnly && e == e.plain() {
					s.put(s.cell(o, s.whole(o), false), outside)
				}
			}
		}
	}
}
