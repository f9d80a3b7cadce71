package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// heldReturn returns where a function that was jumped to would return to, if that is known.
func (w *Walker) heldReturn(s *state) (value, bool) {
	v := s.regs[w.Link]
	if w.Link == insn.None {
		if top := s.slotAt(s.regs[w.SP].offset()); top != nil {
			v = top.value
		}
	}
	return v, v.kind() == returnAddr || (v.isConstant() && v.has(address) && partAmong(w.parts, v.lo&^w.CodeBit) != nil)
}

func (w *Walker) holdsReturn(s *state) bool {
	_, held := w.heldReturn(s)
	return held
}

// isBalanced reports whether the stack is as it was on entry.
func (w *Walker) isBalanced(s *state) bool { return s.regs[w.SP] == stackAt(-w.pushed, 0) }

// canHandOver reports whether a jump from here is a call in all but name. If not, its target continues this frame.
func (w *Walker) canHandOver(s *state) bool {
	return w.isBalanced(s) || s.regs[w.SP].has(inexact) || w.returnsIntoWalk(s)
}

func (w *Walker) returnsIntoWalk(s *state) bool {
	back, held := w.heldReturn(s)
	return held && back.kind() == number
}

// handOver records a jump to a function. It is a tail call, unless the function would return into the code being walked.
func (w *Walker) handOver(s *state, callee Callee, record func(depth int64, tail bool)) {
	sp := &s.regs[w.SP]
	depth := -sp.offset() - w.pushed
	back, held := w.heldReturn(s)
	if !held || back.kind() != number {
		if depth < 0 && !sp.has(inexact) {
			w.trouble(s, Unbalanced, "it pops more than it pushed")
		}
		if depth == 0 && !callee.NoReturn {
			w.checkSaved(s)
		}
		record(max(depth, 0), true)
		return
	}
	record(max(depth, 0), false)
	sp.lo += uint64(w.pushed)
	w.afterCall(s, callee)
	resume := back.lo &^ w.CodeBit
	if w.neverResumes(callee) {
		w.deadStarts = append(w.deadStarts, resume)
	}
	if !callee.NoReturn {
		if s.inlined != 0 && w.inlinings[s.inlined].resume == resume {
			s.inlined = w.inlinings[s.inlined].outer
		}
		w.edge.afterCall = true
		if p := partAmong(w.parts, resume); !p.has(resume, data|literal) && !w.isCut(w.edge.at) {
			w.reach(s, p, resume)
		}
		w.edge.afterCall = false
	}
}
