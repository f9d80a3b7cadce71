package value

import (
	"debug/elf"
	"slices"
	"strings"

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
type object struct {
	cType
	bitOffset, bits uint64
}

// memberOf returns a member of t, and its distance in bytes from the start of t.
func memberOf(t cType, m ctype.Member) (object, uint64) {
	place, member := cdecl.PlaceOf(t.graph, m), object{cType: t.related(m.Type)}
	if place.BitField {
		member.bitOffset, member.bits = place.Offset%8, place.Bits
	}
	return member, place.Offset / 8
}

// machine is x86-64 or AArch64. Both are little-endian and have 64-bit pointers.
type machine elf.Machine

const pointerSize = 8

func (m machine) isX86() bool { return elf.Machine(m) == elf.EM_X86_64 }

// baseType returns the type that C's keywords spell, in any order. A program
// need not have used it.
func (m machine) baseType(words []string) (cType, bool) {
	has := func(word string) bool { return slices.Contains(words, word) }
	rest := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return w == "signed" || w == "unsigned" })
	signs := len(words) - len(rest)
	slices.Sort(rest)
	t, ok := unsignedBaseType(strings.Join(rest, " "))
	takesSign := t.Kind == ctype.Integer && t.Size > 0 && t.Flags != ctype.Bool
	switch {
	case !ok || signs > 1 || (signs == 1 && !takesSign):
		return cType{}, false
	case has("unsigned"):
		t.Name = "unsigned " + t.Name
	case has("signed") && has("char"):
		t.Name, t.Flags = "signed char", t.Flags|ctype.Signed
	case takesSign && (!has("char") || m.isX86()):
		t.Flags |= ctype.Signed
	}
	t.Bits = uint16(8 * t.Size)
	graph := ctype.New(pointerSize)
	return cType{graph, graph.Add(t)}, true
}

func unsignedBaseType(sortedWords string) (ctype.Type, bool) {
	integer := func(name string, size uint64, flags ctype.IntFlags) (ctype.Type, bool) {
		return ctype.Type{Kind: ctype.Integer, Name: name, Size: size, Flags: flags}, true
	}
	float := func(name string, size uint64, format ctype.FloatFormat) (ctype.Type, bool) {
		return ctype.Type{Kind: ctype.Float, Name: name, Size: size, Format: format}, true
	}
	switch sortedWords {
	case "void":
		return integer("void", 0, 0)
	case "_Bool", "bool":
		return integer("_Bool", 1, ctype.Bool)
	case "char":
		return integer("char", 1, ctype.Char)
	case "short", "int short":
		return integer("short", 2, 0)
	case "", "int":
		return integer("int", 4, 0)
	case "long", "int long":
		return integer("long", 8, 0)
	case "long long", "int long long":
		return integer("long long", 8, 0)
	case "__int128":
		return integer("__int128", 16, 0)
	case "float":
		return float("float", 4, ctype.Single)
	case "double":
		return float("double", 8, ctype.Double)
	case "double long":
		return float("long double", 16, ctype.LongDouble)
	}
	return ctype.Type{}, false
}

// keyword is baseType for a word that is known to be one.
func (m machine) keyword(word string) cType {
	t, _ := m.baseType([]string{word})
	return t
}
