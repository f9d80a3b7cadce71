package dedup

import (
	"github.com/innards-dev/innards/ctype"
)

// Ref is the index of a node in its Unit. Zero is no type.
type Ref uint32

// Node is a type without pointers in it, so that millions cost the collector
// nothing. Fields mean what they do in ctype.Type.
type Node struct {
	Size       uint64 // or an Array's count
	Name       Name
	Ref, Index Ref
	First, Len uint32 // its run of Unit.Fields
	// Extras counts the last fields of the run, which hold what CTF cannot. In a
	// Struct each is a virtual method (Value is its slot) or, without a name, a virtual
	// base. In an Enum each is named by a wide constant, and Value says whose that is.
	// In an Integer, Array or Function the one extra is named by its Source, and leads to its Target.
	Extras    uint32
	Bits      uint16
	BitOffset uint8
	Kind      ctype.Kind
	// Detail is an Integer's flags, a Float's format, a Forward's tag,
	// Variadic or Unprototyped for a Function, Vector for an Array, or the ampersands of a Pointer that is a reference.
	Detail     uint8
	Reversed   bool
	Convention ctype.Convention
}

// The Detail of a function with an ellipsis, and of one with no prototype.
const (
	Variadic = 1 + iota
	Unprototyped
)

// Vector is the Detail of an array that is a vector.
const Vector = 1

// Omitted is the kind of a node that is left out of the result. Nothing may refer to it.
const Omitted ctype.Kind = 0xff

// Field is a member (Value is its offset), an enumerator or a parameter.
type Field struct {
	Name  Name
	Type  Ref
	Value uint64
}

// Unit is the types of one compilation unit or one input file.
type Unit struct {
	Nodes  []Node // Nodes[0] is a placeholder
	Fields []Field
	Traits []Trait
}

// Trait is a fact about a node that does not tell types apart, since compilers differ
// in where they record it. A merged type gets the most that any of its nodes has.
type Trait struct {
	Node       Ref
	Align      uint32
	NonTrivial bool
	InDoubt    bool
	FromCXX    bool
	Sign       ctype.Sign
	Function   Name
}

// Reset empties the unit and keeps its memory. A new unit needs it too.
func (u *Unit) Reset() {
	u.Nodes, u.Fields = append(u.Nodes[:0], Node{Kind: Omitted}), u.Fields[:0]
	u.Traits = u.Traits[:0]
}

// Add appends a node.
func (u *Unit) Add(n Node) Ref {
	u.Nodes = append(u.Nodes, n)
	return Ref(len(u.Nodes) - 1)
}

// FieldsOf returns the members, enumerators or parameters of n.
func (u *Unit) FieldsOf(n *Node) []Field { return u.Fields[n.First : n.First+n.Len] }

func (n *Node) isNamedTag() bool { return n.Name != 0 && n.Kind.IsTagged() }

// AddType appends t, with ref saying where in the unit each of its references leads.
func (u *Unit) AddType(names *Set, t *ctype.Type, ref func(ctype.ID) Ref) Ref {
	n := Node{
		Kind: t.Kind, Size: t.Size, Ref: ref(t.Ref), Index: ref(t.Index),
		Bits: t.Bits, BitOffset: uint8(t.BitOffset), First: uint32(len(u.Fields)),
		Reversed: t.Reversed, Convention: t.Convention,
	}
	switch t.Kind {
	case ctype.Integer:
		n.Detail = uint8(t.Flags)
	case ctype.Float:
		n.Detail = uint8(t.Format)
	case ctype.Forward:
		n.Detail = uint8(t.Tag)
	case ctype.Array:
		n.Size = t.Count
		if t.Vector {
			n.Detail = Vector
		}
	case ctype.Function:
		if t.Variadic {
			n.Detail = Variadic
		} else if t.Unprototyped {
			n.Detail = Unprototyped
		}
	}
	n.Name = names.Name(t.Name)
	if t.Kind == ctype.Pointer { // its node is named by its address space
		n.Name = names.Name(t.Space)
	}
	for _, m := range t.Members {
		u.Fields = append(u.Fields, Field{Name: names.Name(m.Name), Type: ref(m.Type), Value: m.Offset})
	}
	for _, e := range t.Enumerators {
		u.Fields = append(u.Fields, Field{Name: names.Name(e.Name), Value: uint64(e.Value)})
	}
	for _, id := range t.Params {
		u.Fields = append(u.Fields, Field{Type: ref(id)})
	}
	own := len(u.Fields)
	u.addExtras(names, t, ref)
	n.Len, n.Extras = uint32(len(u.Fields))-n.First, uint32(len(u.Fields)-own)
	added := u.Add(n)
	if t.Align > 0 || t.NonTrivial || t.InDoubt || t.FromCXX || t.Sign != 0 || t.Function != "" {
		u.Traits = append(u.Traits, Trait{added, t.Align, t.NonTrivial, t.InDoubt, t.FromCXX, t.Sign, names.Name(t.Function)})
	}
	return added
}

func (u *Unit) addExtras(names *Set, t *ctype.Type, ref func(ctype.ID) Ref) {
	for i, e := range t.Enumerators {
		if wide, ok := t.Wide[e.Name]; ok {
			u.Fields = append(u.Fields, Field{Name: names.Name(wide), Value: uint64(i)})
		}
	}
	if t.Source != "" {
		u.Fields = append(u.Fields, Field{Name: names.Name(t.Source), Type: ref(t.Target)})
	}
	if t.Virtuals == nil {
		return
	}
	for _, base := range t.Virtuals.Bases {
		u.Fields = append(u.Fields, Field{Type: ref(base.Type), Value: base.OffsetAt})
	}
	for _, m := range t.Virtuals.Methods {
		u.Fields = append(u.Fields, Field{Name: names.Name(m.Name), Type: ref(m.Type), Value: uint64(m.Slot)})
	}
}
