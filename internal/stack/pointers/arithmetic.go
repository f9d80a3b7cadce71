package pointers

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// A processor with no instruction for it divides in a function, which builds the quotient from the outcomes of
// comparisons. No bit of the dividend is seen to reach the result, and yet (p + 7) / n * n is a pointer.

var dividers = strings.Fields(`__udivsi3 __divsi3 __udivdi3 __divdi3 __udivti3 __divti3 __udivmodsi4 __divmodsi4 __udivmoddi4 __divmoddi4
	__aeabi_uidiv __aeabi_idiv __aeabi_uidivmod __aeabi_idivmod __aeabi_uldivmod __aeabi_ldivmod`)

// mayDivide knows such a function by its name, or else by its working out a number with no use of memory.
func (f *function) mayDivide() bool {
	const deepest = 3 // calls
	if slices.ContainsFunc(f.Names, func(name string) bool { return slices.Contains(dividers, name) }) {
		return true
	}
	return f.usesNoMemory(deepest) && f.mayBeAnyNumber(f.Code.Results[0], deepest)
}

func (f *function) usesNoMemory(depth int) bool {
	if f == nil || f.Code == nil || f.model != nil || depth < 0 || len(f.Code.Copies) > 0 || len(f.callees) > 4 {
		return false
	}
	return !slices.ContainsFunc(f.Code.Stores, func(s lift.Store) bool { return !s.IsDirect }) &&
		!slices.ContainsFunc(f.Code.Vars, func(d lift.Definition) bool { return d.Kind == lift.Load }) &&
		!slices.ContainsFunc(f.callees, func(callee *function) bool { return !callee.usesNoMemory(depth - 1) })
}

func (f *function) mayBeAnyNumber(t lift.Term, depth int) bool {
	if t.From < lift.FirstVar || depth < 0 {
		return t.From == lift.Constant && t.Stride != 0 && t.Span == 0
	}
	return slices.ContainsFunc(f.Code.Vars[t.From].Terms, func(inner lift.Term) bool { return f.mayBeAnyNumber(inner, depth-1) })
}

// passDividend has the result of a call take its first argument, mangled.
func (s *solver) passDividend(c *call) {
	if a := c.Argument(s.registers[0]); a != nil && !a.IsDoubtful {
		s.filterInto(s.nodeOf(c.caller, a.Term), s.givenTo(c), mangle)
	}
}
