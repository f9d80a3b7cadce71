package pointers

import "slices"

// callTrampolines is for the calls that go to a place in the frame of a function that has Nested ones. It writes code
// there, which passes the frame on to them. Such code is not read, so it counts as outside the file, and has the frame.
func (s *solver) callTrampolines() {
	for _, c := range s.sites {
		for e := range slices.Clone(c.pointer.has.from(s.firstLocation)).all() {
			if o := s.locationOf(e).object; o.direct != nil && e == e.plain() && len(o.owner.Nested) > 0 {
				s.put(s.escaped, e)
				s.put(c.pointer, outside)
			}
		}
	}
}
