package body

import (
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
)

// Call is a call site. Its expressions hold in the caller's frame, while the call lasts.
type Call struct {
	Target    []byte // gives where an indirect call went, or is nil
	arguments []Argument
}

// Argument is something that a call passes.
type Argument struct {
	// It is in a register, unless it is a parameter that the optimizer removed.
	register  uint32
	parameter Entry
	// Value gives it, and Target what it pointed to. Either may be nil.
	Value, Target []byte
}

// TailCall is a jump to another function. GCC gives the address After it, and clang that At it.
type TailCall struct {
	At, After uint64
	// IsToItself says that it names the function that it is in.
	IsToItself bool

	offset dwarf.Offset
}

// noteCall lists the current entry. Before DWARF 5, GNU's call sites use other attributes for the same things.
func (f *Function) noteCall() {
	c := f.Unit.cursor
	c.Decode()
	returnField, calleeField := fieldReturnPC, fieldCallOrigin
	if c.Tag == dwarf.TagGNUCallSite {
		returnField, calleeField = fieldLowPC, fieldOrigin
	}
	after, hasReturn := c.Address(returnField)
	if c.Flag(fieldTailCall) {
		at, _ := c.Address(fieldCallPC)
		callee := f.Unit.ref(calleeField)
		isToItself := callee == f.entry || (callee.Unit != nil && callee == f.root.origin)
		f.TailCalls = append(f.TailCalls, TailCall{at, after, isToItself, c.Offset()})
	} else if hasReturn {
		f.calls[after] = c.Offset()
	}
}

// CallBefore returns the call that returns to an address, or nil if none is described.
func (f *Function) CallBefore(address uint64) *Call {
	if offset, isListed := f.calls[address]; isListed {
		return f.readCall(offset)
	}
	return nil
}

// Jump returns the tail call whose instruction is from one address up to another, or nil.
func (f *Function) Jump(at, after uint64) *Call {
	for _, t := range f.TailCalls {
		if t.At == at || t.After == after {
			return f.readCall(t.offset)
		}
	}
	return nil
}

func (f *Function) readCall(offset dwarf.Offset) *Call {
	c, err := Entry{f.Unit, offset}.seek()
	if err != nil {
		return nil
	}
	call := &Call{}
	call.Target, _ = c.Block(fieldCallTarget)
	for top := c.Depth; c.Next() && c.Depth > top; {
		if c.Tag != dwarf.TagCallSiteParameter && c.Tag != dwarf.TagGNUCallSiteParameter {
			continue
		}
		c.Decode()
		var a Argument
		a.Value, _ = c.Block(fieldCallValue)
		a.Target, _ = c.Block(fieldCallDataValue)
		location, isPlaced := c.Block(fieldLocation)
		var isKnown bool
		switch {
		case isPlaced:
			a.register, isKnown = expr.RegisterOf(location)
		case c.Has(fieldCallParameter):
			a.parameter = f.Unit.ref(fieldCallParameter)
		default:
			a.parameter = f.Unit.ref(fieldOrigin)
		}
		if isKnown || a.parameter.Unit != nil {
			call.arguments = append(call.arguments, a)
		}
	}
	return call
}

// InRegister returns what a call passes in a register, or the zero Argument.
func (c *Call) InRegister(number uint32) Argument {
	for _, a := range c.arguments {
		if a.parameter.Unit == nil && a.register == number {
			return a
		}
	}
	return Argument{}
}

// InPlaceOf returns what a call would pass for a parameter that the optimizer removed, or the zero Argument.
func (c *Call) InPlaceOf(parameter Entry) Argument {
	wanted, _ := parameter.Variable()
	for _, a := range c.arguments {
		if a.parameter.Unit == nil || wanted == nil {
			continue
		}
		if v, _ := a.parameter.Variable(); v != nil && v.root == wanted.root {
			return a
		}
	}
	return Argument{}
}
