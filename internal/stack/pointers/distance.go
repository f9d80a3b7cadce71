package pointers

import "github.com/innards-dev/innards/internal/stack/pointers/lift"

// The difference of two pointers is mostly a length, within one object. Otherwise it is a relative pointer:
//
//	link->next = (char *)other - (char *)link;      and later      (char *)link + link->next
//
// The sum seems to stay in link. So both objects escape, and whatever is done through a pointer to one may be done to the other.

// distance is a subtraction of one pointer from another.
type distance struct {
	to, from *node
	// isFromConstant says that even a mangled address is meant as one, since nothing else is measured from a constant address.
	isFromConstant bool
}

// addDistance leaves out one from the end of a whole kind of memory, which start-up code takes.
func (s *solver) addDistance(in *instance, d lift.Distance) {
	n := s.Unsigned(d.To.Offset)
	if _, isFunction := s.FunctionAt(n); d.To.From != lift.Constant || isFunction || !s.isMarked(n) {
		s.distances = append(s.distances, distance{s.nodeOf(in, d.To), s.nodeOf(in, d.From), d.From.From == lift.Constant && d.From.Stride == 0})
	}
}

func (s *solver) measureDistances() {
	for _, d := range s.distances {
		s.measure(d)
	}
}

func (s *solver) measure(d distance) {
	from := s.locationsIn(d.from, false)
	if from == nil && len(d.from.has.between(firstFunction, s.firstLocation)) == 0 && !d.from.has.holds(outside) {
		return
	}
	for e := range d.to.has.between(firstFunction, s.firstLocation).all() {
		// A mangled one may have been made whole. In a coarse run, nearly every number has some.
		if e == e.plain() || s.mostLocations > 0 {
			s.put(s.distant, e.plain())
		}
		if e == e.plain() {
			s.put(s.escaped, e)
		}
	}
	isFrom, hasCursor := map[*object]bool{}, map[*object]bool{}
	for _, e := range from {
		p := s.locationOf(e)
		isFrom[p.object], hasCursor[p.object] = true, hasCursor[p.object] || p.stride != 0
	}
	isRelative := d.to.has.tokens()&(1<<outside) != 0
	for _, e := range s.locationsIn(d.to, d.isFromConstant) {
		if p := s.locationOf(e).position; !isFrom[p.object] && !hasCursor[s.endingAt(p)] {
			isRelative = true
			s.put(s.escaped, e)
		}
	}
	if !isRelative {
		return
	}
	for _, e := range from {
		s.put(s.escaped, e)
		if o := s.locationOf(e).object; o.isReadOnly {
			s.put(s.cell(o, s.whole(o), false), outside)
		}
	}
}

func (s *solver) locationsIn(n *node, mayBeMangled bool) (locations []element) {
	for e := range n.has.from(s.firstLocation).all() {
		if e == e.plain() || mayBeMangled {
			locations = append(locations, e)
		}
	}
	return locations
}
