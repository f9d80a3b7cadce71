package pointers

import (
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/symname"
)

// An access may miss every object that its address is known to be made from:
//
//	ld a0, =count;  sd a1, 24(a0)      the compiler has merged globals, so it is in the variable 24 bytes on
//	((struct timer *)_heap)->f = f     _heap looks like the end of the last variable, but nothing is there
//	((struct timer *)0x1000)->f = f    the address looks like a number
//	console = &uart                    an undefined name has no type, so its address looks like a function's
//
// The first is an access of that other variable. The others are through the token outside: what is stored escapes,
// and a load may give anything that has.

// accessMoved visits what an access reaches through a position, to which its address adds a term.
func (s *solver) accessMoved(from position, by lift.Term, visit func(position), visitTokens func(uint64)) {
	p, isInside := s.moved(from, by)
	if isInside {
		visit(p)
	}
	across, isAcross := s.movedAcross(from, by)
	if isAcross {
		visit(across)
	}
	if (isInside && p.hasBytes()) || (isAcross && across.hasBytes()) {
		return
	}
	if p.object.area != nil {
		if a := s.areaAt(uint64(p.offset)); a != nil {
			p.object = s.global(a)
			if p, isInside := p.clipped(); isInside {
				visit(p)
			}
			return
		}
		if p.object.area.isGap { // which is then the start of a heap, and other pointers to that seem to stay in it
			s.lose(p.object)
		}
	}
	visitTokens(1 << outside)
}

// hasBytes reports false for a position that is just past the end of its object.
func (p position) hasBytes() bool { return p.withBelow().offset < p.object.end }

// accessConstant is access for a constant term.
func (s *solver) accessConstant(address lift.Term, visit func(position), visitTokens func(uint64)) {
	const nullPage = 256
	n, isFound := s.Unsigned(address.Offset), false
	function, tokens := s.constant(address, func(p position) {
		isFound = true
		visit(p)
	})
	if !isFound && function == 0 && tokens&^numberBits == 0 && n >= nullPage && !s.copies.Holds(n) {
		tokens |= 1 << outside
		s.usesNumberAsAddress = true
	}
	if s.Image.ExternalAt(n&^(program.ExternalSpacing-1)) != nil {
		tokens |= 1 << outside
	}
	visitTokens(tokens)
}

// mayNameVariable reports whether one of the functions of a set may be a variable of another file.
func (s *solver) mayNameVariable(elements set) bool {
	if !s.HasOpenNames {
		return false
	}
	for e := range elements.between(firstFunction, s.firstLocation).all() {
		if s.functions[s.functionOf(e)].MayBeVariable {
			return true
		}
	}
	return false
}

// isAfterVariables reports whether an address is in the free memory that follows some variables, where a heap may be.
func (l *layout) isAfterVariables(n uint64) bool {
	const padding = 64 // between sections
	i := l.search(n)
	return i > 0 && l.areas[i-1].isWritable && (i == len(l.areas) || l.areas[i].Start > n+padding)
}

// mayBeFixedAddress reports whether a number in a file that can be moved may be the address of memory that cannot.
// Under an operating system there is such memory only if the program maps it.
func (s *solver) mayBeFixedAddress(t lift.Term) bool {
	const smallest, largest, alignment = 1 << 16, 1 << 48, 4
	n := s.Unsigned(t.Offset)
	isPlausible := n >= smallest && s.Unsigned(-t.Offset) >= smallest && n < largest && n%alignment == 0
	return isPlausible && s.Image.IsMovable && (s.mapsMemory || !s.Image.IsHosted)
}

// passJumpValue has every setjmp return what any longjmp is given. The code shows that only as a return from longjmp.
func (s *solver) passJumpValue(c *call, f *function) {
	switch {
	case f.isSetjmp:
		s.link(s.jumpValue, s.givenTo(c))
	case f.isLongjmp:
		s.flow(c.caller, s.argument(c, 2), s.jumpValue)
	}
}

func (f *function) isNamed(names ...string) bool {
	return slices.ContainsFunc(f.Names, func(name string) bool { return slices.Contains(names, symname.Unversioned(name)) })
}
