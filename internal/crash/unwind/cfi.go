package unwind

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
)

// rules is the call frame information for one instruction.
type rules struct {
	cfi.Row
	*cfi.CIE
}

// rulesAt returns nil if there are none, or they cannot be read.
func (u *Unwinder) rulesAt(address uint64) *rules {
	p, bias, err := u.process.ProgramAt(address)
	if err != nil {
		u.warnOnce(err)
	}
	if p == nil {
		return nil
	}
	fde, err := p.FDEAt(address - bias)
	if err != nil { // what comes before the damage is still of use
		u.warnOnce(err)
	}
	if fde == nil {
		return u.goRulesAt(p, address-bias)
	}
	row, err := fde.RowAt(address - bias)
	if err != nil {
		u.warnOnce(err)
		return nil
	}
	return &rules{row, fde.CIE}
}

// stepByRules finds the caller by call frame information.
func (u *Unwinder) stepByRules(here *Frame, r *rules) (Frame, error) {
	returnRule := r.Rule(r.ReturnRegister)
	if returnRule.Kind == cfi.Undefined {
		return Frame{}, errOutermost
	}
	cfa, err := u.findCFA(here, r.CFA)
	if err != nil {
		return Frame{}, err
	}
	pc, err := u.applyRule(here, returnRule, cfa)
	if err != nil {
		return Frame{}, err
	}
	if pc == 0 && u.machine.Link != insn.None { // as the kernel and makecontext leave the link register
		return Frame{}, errOutermost
	}

	caller := Frame{Position: Position{PC: u.process.StripSignature(pc), Interrupted: r.Signal}, spLimit: cfa}
	// A preserved register with no rule has not been touched.
	caller.Registers = here.Registers
	caller.Registers.Keep(u.machine.Preserved)
	caller.Registers.Set(u.linux.SP, cfa)
	for _, rule := range r.Rules {
		if value, err := u.applyRule(here, rule, cfa); err == nil {
			caller.Registers.Set(rule.Register, value)
		} else {
			caller.Registers.Forget(rule.Register)
		}
	}
	return caller, nil
}

func (u *Unwinder) findCFA(here *Frame, cfa cfi.CFA) (uint64, error) {
	if cfa.Expression != nil {
		return u.evaluate(*here, cfa.Expression)
	}
	base, err := here.register(cfa.Register)
	return base + uint64(cfa.Offset), err
}

// applyRule returns the value that a register had in the caller.
func (u *Unwinder) applyRule(here *Frame, rule cfi.Rule, cfa uint64) (uint64, error) {
	switch rule.Kind {
	case cfi.Unspecified, cfi.SameValue:
		return here.register(rule.Register)
	case cfi.InRegister:
		return here.register(rule.Other)
	case cfi.AtOffset:
		return u.readWord(cfa + uint64(rule.Offset))
	case cfi.IsOffset:
		return cfa + uint64(rule.Offset), nil
	case cfi.IsExpression:
		return u.evaluate(*here, rule.Expression, cfa)
	case cfi.AtExpression:
		address, err := u.evaluate(*here, rule.Expression, cfa)
		if err != nil {
			return 0, err
		}
		return u.readWord(address)
	}
	return 0, errUnknownRegister
}

// evaluate runs a DWARF expression on a frame's registers.
func (u *Unwinder) evaluate(f Frame, code []byte, initial ...uint64) (uint64, error) {
	context := expr.Context{
		What:     "call frame expression",
		WordSize: u.processor.WordSize, Order: u.processor.Order,
		ReadMemory: u.process.ReadMemory,
		Register: func(number uint32) (uint64, error) {
			if number == u.linux.PC { // as the rules for a PLT use it
				return f.PC, nil
			}
			return f.register(number)
		},
	}
	return context.Evaluate(code, initial...)
}
