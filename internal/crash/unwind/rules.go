package unwind

import (
	"errors"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/cfi"
)

// applyRow finds the caller by call frame information.
func (u *Unwinder) applyRow(here *state, s *site) (state, error) {
	returnRule := s.row.Rule(s.fde.ReturnRegister)
	if returnRule.Kind == cfi.Undefined {
		return state{}, errOutermost
	}
	cfa, err := u.findCFA(here, s.row.CFA)
	if err != nil {
		return state{}, err
	}
	returnRule.Register = s.fde.ReturnRegister
	pc, err := u.applyRule(here, returnRule, cfa)
	if err != nil {
		return state{}, err
	}
	if pc == 0 && u.machine.Link != insn.None { // as the kernel and makecontext leave the link register
		return state{}, errOutermost
	}
	caller := state{Frame: Frame{PC: u.target.StripSignature(pc), Interrupted: s.fde.Signal}, values: here.values, known: here.known & u.machine.preserved}
	caller.set(u.machine.sp, cfa)
	for _, rule := range s.row.Rules {
		if value, err := u.applyRule(here, rule, cfa); err == nil {
			caller.set(rule.Register, value)
		} else {
			caller.known &^= 1 << rule.Register
		}
	}
	return caller, nil
}

func (u *Unwinder) findCFA(here *state, cfa cfi.CFA) (uint64, error) {
	if cfa.Expression != nil {
		return u.evaluator(here).run(cfa.Expression)
	}
	base, err := here.get(cfa.Register)
	return base + uint64(cfa.Offset), err
}

func (u *Unwinder) applyRule(here *state, rule cfi.Rule, cfa uint64) (uint64, error) {
	switch rule.Kind {
	case cfi.Unspecified, cfi.SameValue:
		return here.get(rule.Register)
	case cfi.InRegister:
		return here.get(rule.Other)
	case cfi.AtOffset:
		return u.target.ReadWord(cfa + uint64(rule.Offset))
	case cfi.IsOffset:
		return cfa + uint64(rule.Offset), nil
	case cfi.IsExpression:
		return u.evaluator(here).run(rule.Expression, cfa)
	case cfi.AtExpression:
		address, err := u.evaluator(here).run(rule.Expression, cfa)
		if err != nil {
			return 0, err
		}
		return u.target.ReadWord(address)
	}
	return 0, errUnknownRegister
}

func (u *Unwinder) evaluator(here *state) *evaluator {
	registers := *here
	return &evaluator{read: u.target.ReadMemory, register: func(r uint32) (uint64, error) {
		if r == u.machine.pc {
			return registers.PC, nil
		}
		return registers.get(r)
	}}
}

// isTrampoline goes by the code, since musl and AArch64 kernels describe theirs badly or not at all.
func (u *Unwinder) isTrampoline(pc uint64) bool { return u.hasCodeAt(pc, u.machine.sigreturn) }

// endsContext knows the return address that glibc's makecontext plants under a coroutine on x86-64.
func (u *Unwinder) endsContext(pc uint64) bool {
	const start = "\x48\x89\xdc\x48\x8b\x3c\x24" // mov %rbx, %rsp; mov (%rsp), %rdi
	if u.machine.Link != insn.None || !u.hasCodeAt(pc, start) {
		return false
	}
	_, followsCall := u.callBefore(pc)
	return !followsCall
}

func (u *Unwinder) hasCodeAt(address uint64, want string) bool {
	code := make([]byte, len(want))
	return u.target.ReadMemory(code, address) == nil && string(code) == want
}

// leaveSignalFrame returns the frame that a signal interrupted.
func (u *Unwinder) leaveSignalFrame(here *state) (state, error) {
	sp, err := here.get(u.machine.sp)
	if err != nil {
		return state{}, errors.New("the signal's frame cannot be found")
	}
	caller := state{Frame: Frame{Interrupted: true}}
	for i, r := range u.machine.contextOrder {
		value, err := u.target.ReadWord(sp + u.machine.context + uint64(i)*wordSize)
		if err != nil {
			return state{}, err
		}
		caller.set(r, value)
		if r == u.machine.pc {
			caller.PC = value
		}
	}
	return caller, nil
}
