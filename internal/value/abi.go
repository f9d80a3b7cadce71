package value

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
)

// abi is how a processor's compilers lay out C's own types.
type abi struct{ *arch.Processor }

// baseType returns the type that C's keywords spell, in any order. A program
// need not have used it.
func (a abi) baseType(words []string) (cType, bool) {
	has := func(word string) bool { return slices.Contains(words, word) }
	rest := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return w == "signed" || w == "unsigned" })
	signs := len(words) - len(rest)
	slices.Sort(rest)
	t, ok := a.unsignedBaseType(strings.Join(rest, " "))
	takesSign := t.Kind == ctype.Integer && t.Size > 0 && t.Flags != ctype.Bool
	switch {
	case !ok || signs > 1 || (signs == 1 && !takesSign):
		return cType{}, false
	case has("unsigned"):
		t.Name = "unsigned " + t.Name
	case has("signed") && has("char"):
		t.Name, t.Flags = "signed char", t.Flags|ctype.Signed
	case takesSign && (!has("char") || a.C.IsCharSigned):
		t.Flags |= ctype.Signed
	}
	t.Bits = uint16(8 * t.Size)
	graph := ctype.New(a.PointerSize)
	return cType{graph, graph.Add(t)}, true
}

func (a abi) unsignedBaseType(sortedWords string) (ctype.Type, bool) {
	integer := func(name string, size int, flags ctype.IntFlags) (ctype.Type, bool) {
		return ctype.Type{Kind: ctype.Integer, Name: name, Size: uint64(size), Flags: flags}, true
	}
	float := func(name string, size uint64, format ctype.FloatFormat) (ctype.Type, bool) {
		return ctype.Type{Kind: ctype.Float, Name: name, Size: size, Format: format}, size > 0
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
		return integer("int", min(a.PointerSize, 4), 0)
	case "long", "int long":
		return integer("long", a.WordSize, 0)
	case "long long", "int long long":
		return integer("long long", 8, 0)
	case "__int128":
		return integer("__int128", 16, 0)
	case "float":
		return float("float", 4, ctype.Single)
	case "double":
		return float("double", 8, ctype.Double)
	case "double long":
		return float("long double", a.C.LongDoubleSize, ctype.LongDouble)
	}
	return ctype.Type{}, false
}

// keywords is baseType for words that are known to spell one.
func (a abi) keywords(words ...string) cType {
	t, _ := a.baseType(words)
	return t
}

// typeOfNumber returns the type of a number that the user wrote: long, if it fits.
func (a abi) typeOfNumber(twosComplement uint64, isNegative bool) cType {
	words := []string{"long"}
	n := int64(twosComplement)
	isUnsigned := n < 0 && !isNegative
	if a.WordSize < 8 && (isUnsigned || n != binio.SignExtend(twosComplement, 8*a.WordSize)) {
		words = append(words, "long")
	}
	if isUnsigned {
		words = append(words, "unsigned")
	}
	return a.keywords(words...)
}
