package lift

import "slices"

// A call of code that is not seen may never return. What follows it is then another part of the function, and the edge is false:
//
//	      mov   rbx, [g]
//	      call  fail          never returns, but only its declaration says so
//	next: call  [rbx]         reached by a jump from elsewhere, with h in rbx
//
// The edge is kept, so rbx is g or h at next. But the type that the code there has for rbx is not evidence of the type of g.

// fallThrough is an edge from such a call, with nothing but padding in between.
type fallThrough struct {
	state
	to int32
}

// findStrays lists the Vars that meet other values at the end of a fallThrough.
func (e *evaluator) findStrays(count Var) {
	f := e.out
	add := func(v value) {
		for _, t := range e.termsOf(v) {
			if t.From >= FirstVar && t.From < count {
				f.Strays = append(f.Strays, t.From)
			}
		}
	}
	for _, edge := range e.fallThroughs {
		joined := &e.blocks[edge.to].entry
		for r := range e.Preserved.All() {
			if int(r) < len(edge.regs) && r != e.SP && edge.regs[r] != joined.regs[r] {
				add(edge.regs[r])
			}
		}
		for _, c := range edge.cells {
			if other := joined.cellAt(c.offset); other != nil && other.value != c.value {
				add(c.value)
			}
		}
	}
	slices.Sort(f.Strays)
	f.Strays = slices.Compact(f.Strays)
}

// IsStray reports whether a Var is one of the Strays.
func (f *Function) IsStray(v Var) bool {
	_, isFound := slices.BinarySearch(f.Strays, v)
	return isFound
}
