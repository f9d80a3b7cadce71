package unwind

// A frame whose CFA is counted from the frame pointer depends on its callees to have kept that. Assembly may not have:
//
//	main:   CFA is %rbp+16       the rules would now find some other frame's return address, or none
//	spin:   mov %rdi, %rbp       its rules say nothing of %rbp
//	        call abort
//
// So before such a step, each call that handed the register on without a rule is asked whether it took it (unsaved.go).
// That misses a function which has left no trace, so the return address must also follow a call. If the frame pointer
// fails either test it is forgotten, and the step is made by a walk from the stack pointer, or by a scan.

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/cfi"
)

// framePair is two neighbouring frames.
type framePair struct{ callee, caller Position }

// framePointer follows that register up one stack.
type framePointer struct {
	callee  Position
	rules   *rules      // the callee's, or nil if the step from it did not go by them
	through []framePair // those that the register has come through since it was last checked, or read from the stack
}

// check sees each frame in turn, and forgets its frame pointer if the next step would be misled by it.
func (p *framePointer) check(u *Unwinder, here *Frame, s *site) {
	const longestCycle = 8 // of a recursion whose calls are listed only once
	isByRules := p.rules != nil && !here.Interrupted && here.Evidence != Walked && here.Evidence != Scanned
	if !isByRules || !isLeftAlone(p.rules.Rule(u.linux.FP)) {
		p.through = p.through[:0]
	}
	if c := (framePair{p.callee, here.Position}); isByRules && !slices.Contains(p.through[max(0, len(p.through)-longestCycle):], c) {
		p.through = append(p.through, c)
	}
	p.callee, p.rules = here.Position, s.rules
	if s.rules == nil || s.isTrampoline || s.goRole != notGo {
		p.rules = nil
		return
	}
	if s.rules.CFA.Expression == nil && s.rules.CFA.Register != u.linux.FP {
		return
	}
	if slices.ContainsFunc(p.through, u.takesFramePointer) || u.isMisled(here, s.rules) {
		here.Registers.Forget(u.linux.FP)
	}
	p.through = p.through[:0]
}

func isLeftAlone(rule cfi.Rule) bool {
	return rule.Kind == cfi.Unspecified || rule.Kind == cfi.SameValue
}

// takesFramePointer reports whether the callee, or a function that jumped to it, has written the register without a rule.
func (u *Unwinder) takesFramePointer(c framePair) bool {
	takes, isKnown := u.takesFP[c]
	if isKnown {
		return takes
	}
	address, entries, fp := c.callee.Address(), u.calledAt(c.caller), u.framePointer()
	takes = u.mayTakeFramePointer(address) && u.unsavedAt(address, u.identify(&Frame{Position: c.callee}).rules).taken.Has(fp)
	takes = takes || (slices.ContainsFunc(entries, u.mayTakeFramePointer) && u.takenOnTheWay(c.callee, entries...).Has(fp))
	u.takesFP[c] = takes
	return takes
}

func (u *Unwinder) framePointer() insn.Reg { return insn.Reg(u.linux.FP + 1) } // an insn.Reg is the DWARF number plus one

// mayTakeFramePointer reports whether a function has an instruction to write it, and no rule. Unlike a walk, that needs no symbols.
func (u *Unwinder) mayTakeFramePointer(address uint64) bool {
	d := u.describedAt(address)
	switch {
	case d == nil: // mostly a stub of the PLT
		return u.writesFramePointer(address, namelessSize, true)
	case !d.isSwept && !d.saved.Has(u.framePointer()):
		d.writesFP, d.isSwept = u.writesFramePointer(d.start, d.end-d.start, false), true
	}
	return d.writesFP
}

// writesFramePointer decodes some code straight through. What it cannot decode may write anything.
func (u *Unwinder) writesFramePointer(start, size uint64, endsAtJump bool) bool {
	code := u.walker.code.from(start)
	var in insn.Inst
	for at := uint64(0); at < min(size, uint64(len(code))); at += uint64(in.Len) {
		if !u.machine.Decode(&in, code[at:], start+at, 0) || in.Writes(u.framePointer()) {
			return true
		}
		if endsAtJump && in.Flow == insn.Jump && in.When == insn.Always {
			break
		}
	}
	return false
}

// isMisled reports whether the frame pointer leads to no return address, and the stack pointer does.
func (u *Unwinder) isMisled(here *Frame, r *rules) bool {
	returnRule := r.Rule(r.ReturnRegister)
	if _, isKnown := here.Registers.Get(u.linux.FP); !isKnown || returnRule.Kind == cfi.Undefined {
		return false
	}
	if cfa, err := u.findCFA(here, r.CFA); err == nil && cfa >= u.leastSP(here) {
		if pc, err := u.applyRule(here, returnRule, cfa); err == nil && u.isReturnAddress(u.process.StripSignature(pc)) {
			return false
		}
	}
	without := *here
	without.Registers.Forget(u.linux.FP)
	caller, ok := u.stepByWalk(&without)
	return ok && u.isReturnAddress(caller.PC)
}

// isReturnAddress is mayBeReturnAddress, remembered.
func (u *Unwinder) isReturnAddress(pc uint64) bool {
	is, isKnown := u.returnsTo[pc]
	if !isKnown {
		is = u.mayBeReturnAddress(pc)
		u.returnsTo[pc] = is
	}
	return is
}
