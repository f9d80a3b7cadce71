package value

import (
	"math"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/target"
)

// Capture is what a hook saw at one call.
type Capture struct {
	Bias      uint64 // of the module
	Registers target.Registers
	Vectors   target.Vectors
	Memory    []Copied
}

// Copied is the result of a Copy.
type Copied struct {
	Address   uint64
	Data      []byte
	IsFaulted bool // the byte after it could not be read
}

// Read is for [target.Fragments].
func (c *Capture) Read(b []byte, address uint64) int {
	for _, part := range c.Memory {
		if offset := address - part.Address; offset < uint64(len(part.Data)) {
			return copy(b, part.Data[offset:])
		}
	}
	return 0
}

// Absence is for [target.Fragments].
func (c *Capture) Absence(address uint64) error {
	for _, part := range c.Memory {
		if end := part.Address + uint64(len(part.Data)); part.IsFaulted && address-end < restOfPage(end) {
			return lostError{errBadAddress}
		}
	}
	return lostError{target.ErrNotCopied}
}

// Argument is the value of a Parameter as one line of text, or else an Error.
type Argument struct {
	Value, Error string
	Target       string // the struct that it points to, if any
	IsUncertain  bool   // see hookproof.go
}

// Read returns an argument for each of the Parameters.
func (h *Hook) Read(c *Capture) []Argument {
	arguments := make([]Argument, len(h.variables))
	h.each(c, c, func(i int, x operand, err error) {
		read := &arguments[i]
		if err == nil {
			read.Value, err = h.show(x)
		}
		if err != nil {
			read.Error = err.Error()
			return
		}
		read.IsUncertain = h.isUncertain(c, i, x)
		if pointee := h.pointee(i, x); pointee.graph != nil {
			read.Target, err = h.show(pointee)
			if err != nil {
				read.Value += " <" + err.Error() + ">"
			}
		}
	})
	return arguments
}

// pointee returns the struct that a parameter points to, or no operand. A method's own object is left alone:
// it is seldom what tells one call from the next, and in a constructor it is not there yet.
func (h *Hook) pointee(i int, x operand) operand {
	if x.resolved().Kind != ctype.Pointer || x.isReference() || h.variables[i].IsArtificial || x.inner().resolved().Kind != ctype.Struct {
		return operand{}
	}
	process := h.scope.memory()
	address, _ := x.number(process) // which is a constant
	address = x.place(process, address).get(field{object: x.object})
	if address == 0 {
		return operand{}
	}
	return stored(x.inner(), constant(address))
}

func (h *Hook) show(x operand) (string, error) {
	v, err := evaluate(x, h.scope.memory(), Limits{Depth: hookDepth - 1, Length: hookLength, Values: hookValues})
	if err != nil {
		return "", err
	}
	h.scope.symbolize(v)
	v.abridge()
	shown := v.inTermsOfC(symname.Spelling(false))
	return shown.line(math.MaxInt), nil
}

// abridge leaves out the addresses of what is itself shown, and the names of options that a recording does not have.
func (v *Value) abridge() {
	for _, parts := range [][]Value{v.Members, v.Elements} {
		for i := range parts {
			parts[i].abridge()
		}
	}
	if v.Cut != "" {
		v.Cut = "more"
	}
	if v.Target != nil {
		v.Target.abridge()
	}
	switch {
	case v.isReference && v.Target != nil && v.Target.Error == "":
		name, repeats := v.Name, v.Repeats
		*v = *v.Target
		v.Name, v.Repeats = name, repeats
	case v.Kind == Pointer && v.String != nil && !v.isReference:
		v.Number, v.Label = "", ""
	}
}
