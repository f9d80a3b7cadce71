// Package value shows the memory of a program by its C types.
//
// The work has four steps, so that a live process is stopped only for the third:
// parsing needs the text alone, binding needs the files and gives every part of
// the expression its type, reading needs the memory, and symbolizing needs the
// files again, to name what pointers point at.
//
// Reading takes any [target.Memory]. The byte order, the sizes of long and of
// pointers, the format of long double and the sign of char are the processor's.
package value

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/target"
)

// Value is what was read, in the shape of its JSON. Numbers are strings, since
// they may have 128 bits.
type Value struct {
	Name    string `json:"name,omitempty"` // of a member, unless it is anonymous
	Type    string `json:"type"`
	Kind    Kind   `json:"kind"`
	Address string `json:"address,omitempty"` // where it is; none for a bit-field, or for what is only computed

	Number string  `json:"value,omitempty"`
	Label  string  `json:"label,omitempty"`  // what the number means: enumerators, a truth value, a character or a symbol
	String *string `json:"string,omitempty"` // with C's escapes, and no quotes

	Members  []Value `json:"members,omitempty"`
	Elements []Value `json:"elements,omitzero"`
	Repeats  uint64  `json:"repeats,omitempty"` // how many elements in a row this one stands for

	// These are for C++.
	Size        string `json:"size,omitempty"`         // of a string or a container
	Target      *Value `json:"target,omitempty"`       // of a reference, in an optional, or the complete object that this is part of
	DynamicType string `json:"dynamic_type,omitempty"` // of the object, or of the one pointed to, if it is not the declared type
	UseCount    string `json:"use_count,omitempty"`
	WeakCount   string `json:"weak_count,omitempty"`

	Cut   string `json:"cut,omitempty"`   // why there is more than is shown
	Error string `json:"error,omitempty"` // why it, or the rest of its string, could not be read

	target uint64 // of a pointer or function, for symbolize
	class  cType  // of a complete C++ object, for the same
	vtable vtablePointer

	// These are for the text. A standard one is of the C++ library.
	isStandard, isMap, isPair, isReference bool
	before, after                          string
}

// Kind says which fields of a Value count.
type Kind string

// The kinds.
const (
	Integer  Kind = "integer"
	Bool     Kind = "bool"
	Enum     Kind = "enum"
	Float    Kind = "float"
	Pointer  Kind = "pointer"
	Function Kind = "function"
	Array    Kind = "array"
	Struct   Kind = "struct"
	Union    Kind = "union"
	Unknown  Kind = "unknown"
)

// Limits says how much of a value is read.
type Limits struct {
	Depth  int    // of structs and arrays within one another
	Length uint64 // elements of an array, a folded run counting as one, and bytes of a string
	Values int    // in all; 0 for maxValues
	Style  Style
}

// source is all that reading a value takes: some memory, and how C's types are laid out in it.
type source struct {
	target.Memory
	abi
	library *library
}

// evaluate fails only if no part of the value can be read.
func evaluate(x operand, memory source, limits Limits) (*Value, error) {
	n, err := x.number(memory)
	if err != nil {
		return nil, err
	}
	if memory.library == nil {
		memory.library = newLibrary(nil)
	}
	limits.Values = cmp.Or(limits.Values, maxValues)
	r := reader{memory: x.within.in(memory), process: memory, isReshaped: x.within != nil, limits: limits, valuesLeft: limits.Values, scanLeft: maxScan}
	var v Value
	if x.inMemory {
		v = r.readWhole(x.object, n, 0)
	} else {
		v = r.computed(x.cType, n)
	}
	if v.Error != "" && v.Number == "" && v.String == nil && (!v.isStandard || r.isReshaped) {
		return nil, errors.New(v.Error)
	}
	return &v, nil
}

func hex(n uint64) string { return fmt.Sprintf("%#x", n) }

// unreadable describes the first byte that cannot be read.
func unreadable(memory source, address uint64) error {
	err := memory.ReadMemory(make([]byte, 1), address)
	if lost, isLost := errors.AsType[lostError](err); isLost {
		return lost
	} else if errors.Is(err, errOptimizedOut) {
		return err
	}
	return fmt.Errorf("unreadable memory at %#x: %w", address, cmp.Or(errors.Unwrap(err), err))
}
