package pointers

import "slices"

// callTrampolines is for the calls that go to a place in a frame. The parent of a nested function of GNU C writes code
// there, which passes the frame on to that function. Such code is not read, so it counts as outside the file, and has the frame.
func (s *solver) callTrampolines() {
	for _, c := range s.sites {
		for e := range slices.Clone(c.pointer.has.from(s.firstLocation)).all() {
			if o := s.locationOf(e).object; e == e.plain() && o.direct != nil && (c.exact.holds(e) || len(o.owner.Nested) > 0) {
				s.put(s.escaped, e)
				s.put(c.pointer, outside)
			}
		}
	}
}
