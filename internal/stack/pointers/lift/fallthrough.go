package lift

import "github.com/innards-dev/innards/internal/arch/insn"

// Any call may never return: a declaration may say so, or __builtin_unreachable, whatever the callee's code shows.
// What follows it is then another part of the function, and the edge is false:
//
//	      mov   rbx, [g]
//	      call  fail          never returns
//	next: call  [rbx]         reached by a jump from elsewhere, with h in rbx
//
// The edge is kept, so rbx is g or h at next. But the type that the code there has for rbx is not evidence of the type of g.

// fallThrough is an edge from a call, with nothing but padding in between.
type fallThrough struct {
	state
	to   int32
	call int64 // its index
}

// findStrays lists what meets other values at the end of a fallThrough, where the result is used or sighted.
// The call's own results are no strays, since they are there only if the edge is true.
func (e *evaluator) findStrays() {
	var strays []value
	for _, edge := range e.fallThroughs {
		add := func(v, joined value) {
			isResult := v.hasName() && e.nodes[v.id].kind == result && e.nodes[v.id].n == edge.call
			if v != joined && v.id != saved && !isResult && e.progress[joined.id] != unseen {
				strays = append(strays, v)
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
