// Package ctype is a graph of C types as the machine sees them: every size and
// member offset is the one that the compiler chose for its target.
//
// Types refer to one another by [ID], so that a kernel's worth of them is one
// slice. Package ctf reads and writes a [Graph].
package ctype

import (
	"slices"
	"strconv"
)

// ID names a type within a [Graph]. The first type has ID 1, or, in a child
// graph, ChildBase+1.
type ID uint32

const (
	// None is the ID of no type at all. It is not void, which is an [Integer] of no bits.
	None ID = 0
	// ChildBase is the bit that sets the IDs of a child graph apart from its parent's.
	ChildBase ID = 1 << 31
)

// Kind says what sort of type a [Type] is, and so which of its fields count.
type Kind uint8

// The kinds of type.
const (
	Unknown Kind = iota // a type that could not be described
	Integer
	Float
	Pointer
	Array
	Function
	Struct
	Union
	Enum
	Forward // a struct, union or enum that is declared but not defined
	Typedef
	Volatile
	Const
	Restrict
)

// String returns the kind's name in lower case, which for most is the C keyword.
func (k Kind) String() string {
	names := [...]string{
		"unknown", "integer", "float", "pointer", "array", "function", "struct",
		"union", "enum", "forward", "typedef", "volatile", "const", "restrict",
	}
	if int(k) < len(names) {
		return names[k]
	}
	return "kind " + strconv.Itoa(int(k))
}

// IsQualifier reports whether k is Const, Volatile or Restrict.
func (k Kind) IsQualifier() bool { return k == Const || k == Volatile || k == Restrict }

// IsTagged reports whether k is Struct, Union or Enum.
func (k Kind) IsTagged() bool { return k == Struct || k == Union || k == Enum }

// IntFlags say how the bits of an [Integer] are read.
type IntFlags uint8

// The flags of an integer.
const (
	Signed IntFlags = 1 << iota
	Char
	Bool
)

// FloatFormat says how the bits of a [Float] are read.
type FloatFormat uint8

// The formats of a floating-point number, as CTF numbers them.
const (
	Single FloatFormat = 1 + iota
	Double
	Complex
	DoubleComplex
	LongDoubleComplex
	LongDouble
	Interval
	DoubleInterval
	LongDoubleInterval
	Imaginary
	DoubleImaginary
	LongDoubleImaginary
)

// Sign says how an enum is extended to a wider integer, as it is when it is passed in a register.
type Sign uint8

// The signs. An enum whose definitions differ only in this has EitherSign.
const (
	SignedEnum Sign = 1 << iota
	UnsignedEnum
	EitherSign = SignedEnum | UnsignedEnum
)

// Type is one type. Each field names the kinds that use it, and is zero in the others.
// CTF does not hold Convention, NonTrivial, InDoubt, FromCXX, Unprototyped, Vector, Align, Sign, Source, Target, Space, Virtuals or Wide.
type Type struct {
	Kind Kind
	// Hidden marks a type that yields to its namesakes in a look-up, such as
	// the three-bit "int" of a bit-field.
	Hidden bool
	// Reversed marks an Integer, Float or Enum that is stored in the byte order
	// that the target does not use. The offset of such a bit-field counts in that order too.
	Reversed bool
	// Convention is how a Function is called.
	Convention Convention
	// NonTrivial marks a Struct or Union that C++ may pass by address, as it then does whatever
	// holds one. Such a class has its own destructor, or copy or move constructor, or has only deleted ones.
	NonTrivial bool
	// InDoubt marks a Struct or Union whose methods, as DWARF gives them, do not tell whether it is NonTrivial.
	InDoubt bool
	// FromCXX marks a Forward from C++, whose compilers often leave out the definition of a class that they use.
	FromCXX bool
	// Unprototyped marks a Function that says nothing of its parameters, as C's "int ()" does.
	Unprototyped bool
	// Vector marks an Array that is a vector, which other registers pass.
	Vector bool
	// Align is the alignment in bytes that the source asks for a Struct, a Union or one of
	// their members, or 0. The types of the members may need more.
	Align uint32
	// Sign is that of the integer which stores an Enum, or 0 if that is not known.
	Sign Sign
	// Name is empty for an anonymous type. A tag has no keyword before it.
	Name string
	// Function names a function that a Typedef, Struct, Union or Enum is declared inside, where DWARF shows one.
	Function string
	// Source is what C++ says and C cannot. For an Integer or Array that stands for a pointer to a member it is
	// that type, as in "int X::*". For the Function of a Method it is the parameters, as in "(Node &&) const".
	// For a Pointer that is known to be a reference it is "&" or "&&".
	Source string
	// Target is the type of the member, in an Integer or Array that stands for a pointer to one, or None if that was not read.
	Target ID
	// Space is the qualifier for the address space that a Pointer leads into, as in "__seg_gs", or empty for the usual one.
	Space string

	// Size is in bytes: Integer, Float, Struct, Union and Enum. For any kind, ask [Graph.Size].
	Size uint64
	// Ref is the target of a Pointer, Typedef or qualifier, the element of an
	// Array, or the result of a Function. In an Integer that holds the bits of an enum's
	// bit-field it is the type that the field was declared with, which CTF does not hold.
	Ref ID

	Index ID     // Array: the type of its index
	Count uint64 // Array: 0 if flexible or of variable length

	Bits      uint16      // Integer, Float: the width, which in a bit-field may be below 8*Size
	BitOffset uint16      // Integer, Float: added to the offset of a member of this type
	Flags     IntFlags    // Integer
	Format    FloatFormat // Float

	Tag      Kind // Forward: Struct, Union or Enum
	Variadic bool // Function

	Params      []ID         // Function
	Members     []Member     // Struct, Union
	Enumerators []Enumerator // Enum
	Virtuals    *Virtuals    // Struct: nil unless it declares a virtual base or method
	// Wide has, in decimal and by name, the enumerators of an Enum that an int64 cannot hold.
	Wide map[string]string
}

// Member is a member of a struct or union.
type Member struct {
	Name   string // empty for an anonymous struct or union, and for a C++ base class
	Type   ID
	Offset uint64 // bits from the start of the struct
}

// Enumerator is a named constant of an enum.
type Enumerator struct {
	Name string
	// Value holds the constant in its low bytes, as many as the enum has.
	// CTF does not record an enum's sign, so 0x80000000 reads as negative.
	Value int64
}

// Constant returns the whole value, in decimal, of one of t's enumerators.
func (t *Type) Constant(e Enumerator) string {
	if wide, ok := t.Wide[e.Name]; ok {
		return wide
	}
	return strconv.FormatInt(e.Value, 10)
}

// IsBitField reports whether t is an integer of fewer bits than its bytes hold.
func (t *Type) IsBitField() bool { return t.Kind == Integer && uint64(t.Bits) < 8*t.Size }

// Clone returns a copy of t whose references can be changed without changing those of t.
func (t *Type) Clone() Type {
	c := *t
	c.Params, c.Members = slices.Clone(t.Params), slices.Clone(t.Members)
	if v := t.Virtuals; v != nil {
		c.Virtuals = &Virtuals{Bases: slices.Clone(v.Bases), Methods: slices.Clone(v.Methods)}
	}
	return c
}

// Refs calls visit with the address of every reference in t, in a fixed order.
func (t *Type) Refs(visit func(*ID)) {
	if t.Target != None {
		visit(&t.Target)
	}
	switch t.Kind {
	case Pointer, Typedef, Volatile, Const, Restrict:
		visit(&t.Ref)
	case Integer:
		if t.Ref != None {
			visit(&t.Ref)
		}
	case Array:
		visit(&t.Ref)
		visit(&t.Index)
	case Function:
		visit(&t.Ref)
		for i := range t.Params {
			visit(&t.Params[i])
		}
	case Struct, Union:
		for i := range t.Members {
			visit(&t.Members[i].Type)
		}
		if v := t.Virtuals; v != nil {
			for i := range v.Bases {
				visit(&v.Bases[i].Type)
			}
			for i := range v.Methods {
				visit(&v.Methods[i].Type)
			}
		}
	}
}
