package value

import (
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// cType is a type with the graph that it is in, for an expression may pass from
// the types of one module to those of another.
type cType struct {
	graph *ctype.Graph
	id    ctype.ID
}

func (t cType) related(id ctype.ID) cType { return cType{t.graph, id} }

// resolved looks through typedefs and qualifiers. A missing type is Unknown.
func (t cType) resolved() *ctype.Type {
	if r := t.graph.Type(t.graph.Resolve(t.id)); r != nil {
		return r
	}
	return &ctype.Type{}
}

// inner returns the target of a pointer, or the element of an array.
func (t cType) inner() cType { return t.related(t.resolved().Ref) }

func (t cType) size() (uint64, error) { return t.graph.Size(t.id) }

func (t cType) String() string { return cdecl.Declaration(t.graph, t.graph.Type(t.id), "") }

func (t cType) pointer() cType {
	return t.related(t.graph.Add(ctype.Type{Kind: ctype.Pointer, Ref: t.id}))
}

func (t cType) array(count uint64) cType {
	return t.related(t.graph.Add(ctype.Type{Kind: ctype.Array, Ref: t.id, Count: count}))
}

func (t cType) isVoid() bool {
	r := t.resolved()
	return r.Kind == ctype.Integer && r.Bits == 0
}

func (t cType) isInteger() bool {
	kind := t.resolved().Kind
	return kind == ctype.Enum || (kind == ctype.Integer && !t.isVoid())
}

// isText holds for plain char alone, since uint8_t and its like are numbers.
func (t cType) isText() bool {
	r := t.resolved()
	return r.Kind == ctype.Integer && r.Name == "char" && r.Bits == 8
}

// object is a type and, for a bit-field, which bits it has from its first byte on.
// They count from the least significant bit if the type is little-endian, and from the most significant if it is big-endian.
type object struct {
	cType
	bitOffset, bits uint64
	isBase          bool // of a C++ object, which has its virtual bases
}

// memberOf returns a member of t, and its distance in bytes from the start of t.
func memberOf(t cType, m ctype.Member) (object, uint64) {
	place, member := cdecl.PlaceOf(t.graph, m), object{cType: t.related(m.Type), isBase: isBase(t, m)}
	if place.BitField {
		member.bitOffset, member.bits = place.Offset%8, place.Bits
	}
	return member, place.Offset / 8
}
