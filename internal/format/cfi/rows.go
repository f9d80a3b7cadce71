package cfi

import "slices"

// Row is how to find the caller's registers while the code from Start to End runs.
type Row struct {
	Start, End uint64
	ArgsSize   uint64 // bytes of arguments pushed for a call, which are dropped before a landing pad runs
	State
}

// State is the part of a Row that the instructions can remember and restore.
type State struct {
	CFA CFA
	// Rules has an entry for each register that is described, in no order. The ABI decides about the rest.
	Rules        []Rule
	Signed       bool // AArch64: the return address carries an authentication code
	SignedWithPC bool // and the address of the signing instruction went into that code
}

// CFA is the canonical frame address: on most targets, the stack pointer just before the call.
// It is the value of Expression if that is not nil, and else Register plus Offset.
type CFA struct {
	Register   uint32
	Offset     int64
	Expression []byte
}

// NoRegister is the Register of a CFA that nothing has defined.
const NoRegister = ^uint32(0)

// Rule says where the caller's value of a register is.
type Rule struct {
	Register   uint32
	Kind       RuleKind
	Other      uint32 // for InRegister
	Offset     int64  // bytes, for AtOffset and IsOffset
	Expression []byte // for AtExpression and IsExpression
}

// RuleKind is a way to recover a register.
type RuleKind uint8

// The kinds of rule.
const (
	Unspecified  RuleKind = iota
	Undefined             // lost; for the return address, there is no caller
	SameValue             // not changed
	AtOffset              // saved at CFA+Offset
	IsOffset              // equal to CFA+Offset
	InRegister            // held in Other
	AtExpression          // saved at the address that Expression gives
	IsExpression          // equal to what Expression gives
)

// Rule returns the rule for a register.
func (s *State) Rule(register uint32) Rule {
	if i := s.find(register); i >= 0 {
		return s.Rules[i]
	}
	return Rule{Register: register}
}

func (s *State) find(register uint32) int {
	for i := range s.Rules {
		if s.Rules[i].Register == register {
			return i
		}
	}
	return -1
}

func (s *State) set(rule Rule) {
	switch i := s.find(rule.Register); {
	case rule.Kind != Unspecified && i >= 0:
		s.Rules[i] = rule
	case rule.Kind != Unspecified:
		s.Rules = append(s.Rules, rule)
	case i >= 0:
		s.Rules = slices.Delete(s.Rules, i, i+1)
	}
}

// assign copies other into the memory that s has already.
func (s *State) assign(other *State) {
	room := s.Rules[:0]
	*s = *other
	s.Rules = room
	s.Rules = append(s.Rules, other.Rules...)
}

// Rows steps through the rows of an FDE, which cover it with no gap. It keeps
// its memory from one FDE to the next, so that a whole program costs no allocation:
//
//	var rows cfi.Rows
//	for rows.Reset(fde); rows.Next(); {
//		use(rows.Start, rows.End, rows.CFA)
//	}
//	err := rows.Err()
type Rows struct {
	Row // valid until the next call of Next or Reset

	cie        *CIE
	code       pointerReader
	function   Region
	remembered []State
}

// Reset moves to before the first row of an FDE.
func (r *Rows) Reset(d *FDE) {
	r.cie, r.function, r.remembered = d.CIE, d.Region, r.remembered[:0]
	r.code = d.section.reader(d.from, d.to, d.addressSize)
	r.code.Err = d.initialErr
	r.Start, r.End, r.ArgsSize = d.Start, d.Start, 0
	r.assign(&d.initial)
}

// Next moves to the next row. It reports false after the last one, and after an error.
func (r *Rows) Next() bool {
	if r.End >= r.function.End {
		return false
	}
	r.Start = r.End
	for r.End == r.Start && r.code.Err == nil {
		if r.code.Len() == 0 {
			r.End = r.function.End
		} else {
			r.step()
		}
	}
	r.End = min(r.End, r.function.End)
	return r.code.Err == nil
}

// Err returns what made Next stop early, if anything did.
func (r *Rows) Err() error {
	if r.code.Err == nil {
		return nil
	}
	return r.code.image.Errorf("%w", r.code.Err)
}

// RowAt returns the row for an address that the FDE covers.
func (d *FDE) RowAt(pc uint64) (Row, error) {
	var rows Rows
	for rows.Reset(d); rows.Next(); {
		if rows.Start <= pc && pc < rows.End {
			return rows.Row, nil
		}
	}
	if err := rows.Err(); err != nil {
		return Row{}, err
	}
	return Row{}, d.section.image.Errorf("%#x is outside the FDE for %#x", pc, d.Start)
}

// runInitial returns the state in which a CIE's instructions leave each of its FDEs.
func (c *CIE) runInitial(from, to int) (State, error) {
	r := Rows{cie: c, code: c.section.reader(from, to, c.addressSize)}
	r.CFA.Register = NoRegister
	for r.code.Len() > 0 {
		r.step()
	}
	return r.State, r.code.Err
}
