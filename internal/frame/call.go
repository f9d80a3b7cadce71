package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// inlining is a call whose target is being walked as a part of the function.
type inlining struct {
	outer      int32
	depth      int
	at, resume uint64
}

func (w *Walker) call(s *state, to value, next uint64) (goesOn bool) {
	depth := max(-s.regs[w.SP].offset(), 0)
	callee := Callee{Keeps: w.Preserved}
	switch target := to.lo &^ w.CodeBit; {
	case !to.isConstant():
		w.addSite(s, to, depth, false)
	case w.isUndefined(to):
		return true
	default:
		callee = w.program.Callee(target)
		if (!callee.Entry || callee.Irregular || w.inst.Link != w.Link) && w.inline(s, target, next) {
			return false
		}
		w.addCall(s, target, depth, false)
	}
	w.afterCall(s, callee)
	w.land(s, w.edge.at)
	w.edge.afterCall = true
	if w.neverResumes(callee) {
		w.deadStarts = append(w.deadStarts, next)
	}
	return !callee.NoReturn && !w.isCut(w.edge.at)
}

// neverResumes reports whether the code shows that the current call does not return.
// Of a function in another file only the name says so, and a namesake might.
func (w *Walker) neverResumes(callee Callee) bool {
	return (callee.NoReturn && callee.Listed) || w.isCut(w.edge.at)
}

// isUndefined knows a weak function that the link left at 0. Code tests for that before it goes there.
func (w *Walker) isUndefined(to value) bool {
	return to.lo == 0 && ((w.CodeBit != 0 && w.inst.Via != insn.None) || (!w.part.holds(0) && !w.program.Callee(0).Entry))
}

// inline runs a call as the processor does, and reports whether it could.
func (w *Walker) inline(s *state, target, next uint64) bool {
	p, outer := w.partAt(target), s.inlined
	if p == nil || w.inlinings[outer].depth == maxInlining {
		return false
	}
	back := constant(next|w.CodeBit, address|resumption)
	if link := w.inst.Link; link != insn.None {
		s.regs[link] = back
		w.result.Writes |= 1 << link
	} else {
		w.moveStack(s, w.offsetBy(s.regs[w.SP], uint64(-w.pushed), 0))
		s.overwrite(s.regs[w.SP].offset(), w.pushed)
		s.remember(slot{value: back, offset: s.regs[w.SP].offset(), size: w.word})
	}
	// Within one part a call may be only a long jump, which never comes back.
	if p != w.part {
		call := inlining{outer: outer, depth: w.inlinings[outer].depth + 1, at: w.edge.at, resume: next}
		if w.inliningIndex[call] == 0 {
			w.inliningIndex[call] = int32(len(w.inlinings))
			w.inlinings = append(w.inlinings, call)
		}
		s.inlined = w.inliningIndex[call]
	}
	w.reach(s, p, target)
	return true
}

// afterCall forgets what a callee may have changed.
func (w *Walker) afterCall(s *state, callee Callee) {
	w.lastCaller, w.isLeaf = w.edge.block, false
	keeps := (callee.Keeps | 1<<w.SP | 1<<w.GlobalPointer) &^ (1 << w.Link)
	for r := range insn.Reg(w.registers) {
		v := &s.regs[r]
		if v.isSlot() && !w.Preserved.Has(r) {
			w.forgetSaved(v.offset(), 1) // it is a variable, whose address the callee may be given
		}
		switch {
		case keeps.Has(r) && v.kind() == number:
			v.tag &^= certain // so that no branch is left out on the word of the calling convention
		case keeps.Has(r), v.kind() == stack && w.Preserved.Has(r):
		case (v.kind() != unknown || v.has(dropped)) && r != w.Result:
			*v = value{tag: dropped}
		default:
			*v = value{}
		}
	}
	if callee.GivesForeign {
		s.regs[w.Result].tag |= foreign
	}
	s.compared.size, s.holds = 0, insn.Always
	w.distrustMemory(s)
	if callee.ReturnsTwice && w.hindsight.isPrivate {
		w.distrustSlots(s) // the second time, they hold what later code put there
	}
	sp := s.regs[w.SP].offset()
	s.slots = slices.DeleteFunc(s.slots, func(old slot) bool { return old.offset < sp })
	if w.Link != insn.None {
		w.result.Writes |= 1 << w.Link
	}
	w.pause(s)
}

// afterTrap forgets what a handler may have changed. It may answer in any register, or in memory,
// but leaves the way back alone: the stack and frame pointers, and the return address.
func (w *Walker) afterTrap(s *state) {
	for r := range insn.Reg(w.registers) {
		v := &s.regs[r]
		isWayBack := v.kind() >= returnAddr || v.enteredIn() != insn.None || v.has(resumption) || (v.kind() == stack && w.Preserved.Has(r))
		if !isWayBack && r != w.GlobalPointer && v.kind() != hint && !w.demote(v) {
			*v = value{}
		}
	}
	w.result.Writes |= (1<<w.registers - 1) &^ w.Preserved &^ (1 << w.Link)
	s.compared.size, s.holds = 0, insn.Always
	w.exposesFrame = true
	w.distrustMemory(s)
}

// land follows an exception from an address to its landing pad.
func (w *Walker) land(s *state, from uint64) {
	if len(w.part.Pads) == 0 {
		return
	}
	if pad := w.part.padAt(from); pad != nil {
		if p := w.partAt(pad.Landing); p != nil {
			sp, mode, taken := s.regs[w.SP], s.mode, w.edge.taken
			s.regs[w.SP].lo += uint64(w.program.PushedArguments(from))
			s.mode, w.edge.taken = 0, !taken
			w.reach(s, p, pad.Landing)
			s.regs[w.SP], s.mode, w.edge.taken = sp, mode, taken
		}
	}
}

// mayResume reports whether a call can return to an address. Compilers put nothing after one that cannot.
// Routines in assembly may call and then fall into the next, with no frame or with one that the next takes down.
func (w *Walker) mayResume(s *state, at uint64) bool {
	p := w.part
	if p.holds(at) {
		if w.inst.MayStop || (!p.Sized && w.program.Callee(at).Listed) {
			w.deadEnds, w.result.Neighbours = append(w.deadEnds, w.edge.at), append(w.result.Neighbours, at)
			w.mayEndInCall = w.mayEndInCall || !w.inst.MayStop
		}
		return !p.has(at, data|literal)
	}
	next := w.program.Callee(at)
	if w.inst.MayStop && p.Sized && !next.IsLoose {
		return false
	}
	w.result.Doubtful = true
	// Code that is no function's follows where a stated size is too short.
	if next.Entry && (w.isBalanced(s) || !p.Sized || next.Irregular || (p.AllCode && next.IsLoose)) {
		return true
	}
	w.result.Neighbours = append(w.result.Neighbours, at)
	return false
}
