package lift

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Any call may never return: a declaration may say so, or __builtin_unreachable, whatever the callee's code shows.
// What follows it is then another part of the function, and the edge is false:
//
//	      mov   rbx, [g]
//	      call  fail          never returns
//	next: call  [rbx]         reached by a jump from elsewhere, with h in rbx
//
// The edge is kept, so rbx is g or h at next. But the type that the code there has for rbx is not evidence of the type of g.
// A variable that has g before next, or by another way, still is.

// fallThrough is an edge from a call, with nothing but padding in between.
type fallThrough struct {
	state
	to   int32
	call int64 // its index
}

// findStrays lists what meets other values at the end of a fallThrough, where the result is used or sighted.
// The call's own results are no strays, since they are there only if the edge is true.
// It returns the phis at which they meet.
func (e *evaluator) findStrays() (joins []name) {
	var strays []value
	for _, edge := range e.fallThroughs {
		add := func(v, joined value) {
			isResult := v.hasName() && e.nodes[v.id].kind == result && e.nodes[v.id].n == edge.call
			if v != joined && v.id != saved && !isResult && e.progress[joined.id] != unseen {
				strays, joins = append(strays, v), append(joins, joined.id)
			}
		}
		joined := &e.blocks[edge.to].entry
		for r, v := range edge.regs {
			if insn.Reg(r) != e.SP {
				add(v, joined.regs[r])
			}
		}
		for _, c := range edge.cells {
			if other := joined.cellAt(c.offset); other != nil {
				add(c.value, other.value)
			}
		}
	}
	if strays != nil {
		e.out.strays = map[Term]bool{}
	}
	for _, v := range strays {
		for _, t := range e.termsOf(v) {
			if e.mayBeAddress(t) {
				e.out.strays[t.origin()] = true
			}
		}
	}
	return joins
}

// madeFrom tells, by name, whether a value is one of some others or is worked out from one. It returns nil if there are none.
func (e *evaluator) madeFrom(sources []name) []bool {
	if sources == nil {
		return nil
	}
	isMade := make([]bool, len(e.nodes))
	for _, id := range sources {
		isMade[id] = id >= firstName
	}
	uses := func(v value) bool { return isMade[v.id] }
	for hasGrown := true; hasGrown; { // only a loop's phi comes before its inputs
		hasGrown = false
		for id := int(firstName); id < len(e.nodes); id++ {
			if n := &e.nodes[id]; !isMade[id] && n.kind != load && (uses(n.a) || uses(n.b) || slices.ContainsFunc(n.inputs, uses)) {
				isMade[id], hasGrown = true, true
			}
		}
	}
	return isMade
}

// origin returns the Var of a term, or its address if that is fixed.
func (t Term) origin() Term {
	if t.From < FirstVar {
		return Term{From: t.From, Offset: t.Offset}
	}
	return Term{From: t.From}
}

// IsStray reports whether a term may be merged with others only by the return of a call that never returns.
func (f *Function) IsStray(t Term) bool { return f.strays[t.origin()] }
