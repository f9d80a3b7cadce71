package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Where there are several sets of flags, a compiler may make one comparison before it has tested another:
//
//	cmplwi cr7, r3, 5        compared: r3 against 5
//	cmpwi  cr0, r4, 0        compared: r4 against 0      parked: r3 against 5
//	bgt    cr7, default      compared: r3 against 5      parked: r4 against 0
//
// A state works on one at a time, and parks the others. No field is both the current one and parked.

// turnTo makes the comparison of a field the current one.
func (s *state) turnTo(field uint8) {
	if s.compared.field.Number == field {
		return
	}
	if s.compared.size != 0 {
		s.parked = append(s.parked, s.compared)
	}
	s.compared = comparison{field: insn.Field{Number: field}}
	if i := slices.IndexFunc(s.parked, func(c comparison) bool { return c.field.Number == field }); i >= 0 {
		s.compared = s.parked[i]
		s.parked = slices.Delete(s.parked, i, i+1)
	}
}

// clobberAllFlags is clobberFlags for every field.
func (s *state) clobberAllFlags() {
	s.clobberFlags()
	s.parked = s.parked[:0]
}

// joinParked keeps the parked comparisons that other paths have made too, and reports whether any went.
func (s *state) joinParked(other *state) (changed bool) {
	before := len(s.parked)
	s.parked = slices.DeleteFunc(s.parked, func(c comparison) bool { return c != other.compared && !slices.Contains(other.parked, c) })
	return len(s.parked) != before
}
