package cdecl

import (
	"strings"

	"github.com/innards-dev/innards/ctype"
)

// IntegerName returns an integer's name without the width that illumos adds to
// that of a bit-field, as in "int:3".
func IntegerName(t *ctype.Type) string {
	rest := strings.TrimRight(t.Name, "0123456789")
	if name, ok := strings.CutSuffix(rest, ":"); ok && rest != t.Name {
		return name
	}
	return t.Name
}

// BitField returns the width of a member of type t, or 0 if it is not a bit-field.
func BitField(g *ctype.Graph, t *ctype.Type) int {
	if t != nil && (t.Kind == ctype.Typedef || t.Kind.IsQualifier()) {
		t = g.Type(g.Resolve(t.Ref))
	}
	if t != nil && t.Kind == ctype.Integer && (uint64(t.Bits)/8 < t.Size || IntegerName(t) != t.Name || IsEnumBitField(t)) {
		return int(t.Bits)
	}
	return 0
}

// IsEnumBitField reports whether t is the integer of a bit-field whose enum is known. Its Ref leads there.
func IsEnumBitField(t *ctype.Type) bool {
	return t != nil && t.Kind == ctype.Integer && t.Ref != ctype.None
}

// Place is where a member lies in its struct, in bits.
type Place struct {
	Offset, Bits uint64
	BitField     bool
	Sized        bool // Bits is known, which it is not if the type is only declared
}

// PlaceOf returns the place of a member.
func PlaceOf(g *ctype.Graph, m ctype.Member) Place {
	size, err := g.Size(m.Type)
	if err != nil || size >= 1<<60 {
		return Place{Offset: m.Offset}
	}
	p := Place{Offset: m.Offset, Bits: 8 * size, Sized: true}
	if t := g.Type(g.Resolve(m.Type)); t.Kind == ctype.Integer || t.Kind == ctype.Enum {
		p.Offset += uint64(t.BitOffset)
		if bits := BitField(g, t); bits > 0 {
			p.Bits, p.BitField = uint64(bits), true
		}
		// A field as wide as its type shows only by starting inside a byte.
		p.BitField = p.BitField || p.Offset%8 != 0
	}
	return p
}

// IsAggregate reports whether t is a struct or union.
func IsAggregate(t *ctype.Type) bool {
	return t != nil && (t.Kind == ctype.Struct || t.Kind == ctype.Union)
}

// BytesFor returns the size of the smallest enum that holds the values.
func BytesFor(values []int64) uint64 {
	var low, high int64
	for _, v := range values {
		low, high = min(low, v), max(high, v)
	}
	for _, size := range []uint64{1, 2, 4} {
		if half := int64(1) << (8*size - 1); (low == 0 && high < 2*half) || (low >= -half && high < half) {
			return size
		}
	}
	return 8
}

// Element returns what is left of a type without its arrays, typedefs and qualifiers, or nil.
func Element(g *ctype.Graph, t *ctype.Type) *ctype.Type {
	for t != nil && (t.Kind == ctype.Array || t.Kind == ctype.Typedef || t.Kind.IsQualifier()) {
		t = g.Type(t.Ref)
	}
	return t
}

// IsReversed reports whether a member of type t is stored in the byte order that the target does not use.
func IsReversed(g *ctype.Graph, t *ctype.Type) bool {
	t = Element(g, t)
	return t != nil && t.Reversed
}

// IsVtablePointer reports whether a member's name is the one that gcc or clang gives to a class's pointer to its vtable.
func IsVtablePointer(member string) bool {
	return strings.HasPrefix(member, "_vptr.") || strings.HasPrefix(member, "_vptr$")
}

// IsOpenEnded reports whether a type is or ends in an array with no bound, so that an initializer decides a variable's size.
func IsOpenEnded(g *ctype.Graph, t *ctype.Type) bool {
	for range MaxDepth {
		switch {
		case t == nil:
			return false
		case t.Kind == ctype.Typedef, t.Kind.IsQualifier():
			t = g.Type(g.Resolve(t.Ref))
		case IsAggregate(t) && len(t.Members) > 0:
			t = g.Type(t.Members[len(t.Members)-1].Type)
		default:
			return t.Kind == ctype.Array && t.Count == 0
		}
	}
	return false
}
