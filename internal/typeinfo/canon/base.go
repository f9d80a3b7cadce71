package canon

import (
	"math"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Void returns the node that CTF uses for void.
func Void(names *dedup.Set) dedup.Node {
	return dedup.Node{Kind: ctype.Integer, Name: names.Name("void"), Detail: uint8(ctype.Signed)}
}

// ArrayIndex returns the type that every array is indexed by.
func ArrayIndex(names *dedup.Set, pointerSize int) dedup.Node {
	n, _ := Integer(names, "long", uint64(max(pointerSize, 4)), ctype.Signed)
	return n
}

// Integer returns an integer under the usual spelling of its name. It reports
// false if it is too wide for CTF.
func Integer(names *dedup.Set, name string, size uint64, flags ctype.IntFlags) (dedup.Node, bool) {
	n := dedup.Node{Kind: ctype.Integer, Name: names.Name(usualSpelling(name)), Size: size, Bits: uint16(8 * size), Detail: uint8(flags)}
	return n, size <= math.MaxUint16/8
}

// usualSpelling turns gcc's names into those that people write.
func usualSpelling(name string) string {
	switch name {
	case "short int":
		return "short"
	case "short unsigned int":
		return "unsigned short"
	case "long int":
		return "long"
	case "long unsigned int":
		return "unsigned long"
	case "long long int":
		return "long long"
	case "long long unsigned int":
		return "unsigned long long"
	case "__int128 unsigned":
		return "unsigned __int128"
	}
	return name
}

// IntegerName returns the C type that has the given size on any 32-bit or 64-bit target.
func IntegerName(size uint64, signed bool) string {
	name := "__int128"
	switch {
	case size <= 1 && signed:
		return "signed char"
	case size <= 1:
		name = "char"
	case size == 2:
		name = "short"
	case size <= 4:
		name = "int"
	case size <= 8:
		name = "long long"
	}
	if signed {
		return name
	}
	return "unsigned " + name
}

// FloatSort says which family of formats a floating-point type is in.
type FloatSort uint8

// The families.
const (
	Real FloatSort = iota
	Complex
	Imaginary
)

// Float returns a floating-point type. It reports false if CTF has no format
// for it, as for _Float16 and __float128.
func Float(names *dedup.Set, name string, size uint64, sort FloatSort) (dedup.Node, bool) {
	part := size
	if sort == Complex {
		part /= 2
	}
	var precision int
	switch {
	case isQuadName(name):
		return dedup.Node{}, false
	case strings.Contains(name, "long double") && part <= 16, part > 8 && part <= 16:
		precision = 2
	case part == 8:
		precision = 1
	case part != 4:
		return dedup.Node{}, false
	}
	if name == "complex" { // clang gives all three this name
		name += [...]string{" float", " double", " long double"}[precision]
	}
	format := [...][3]ctype.FloatFormat{
		Real:      {ctype.Single, ctype.Double, ctype.LongDouble},
		Complex:   {ctype.Complex, ctype.DoubleComplex, ctype.LongDoubleComplex},
		Imaginary: {ctype.Imaginary, ctype.DoubleImaginary, ctype.LongDoubleImaginary},
	}[sort][precision]
	return dedup.Node{Kind: ctype.Float, Name: names.Name(name), Size: size, Bits: uint16(8 * size), Detail: uint8(format)}, true
}

// isQuadName tells the 128-bit formats from a long double of the same size.
func isQuadName(name string) bool { return strings.Contains(name, "128") }

// Opaque returns the stand-in for a type that CTF cannot express: an array of
// as many bytes, under a typedef of its name if it has one. It adds the parts
// of that to u.
func Opaque(names *dedup.Set, u *dedup.Unit, name string, size uint64, pointerSize int) dedup.Node {
	byteType, _ := Integer(names, "unsigned char", 1, ctype.Char)
	bytes := dedup.Node{Kind: ctype.Array, Size: size, Ref: u.Add(byteType), Index: u.Add(ArrayIndex(names, pointerSize))}
	if name == "" {
		return bytes
	}
	return dedup.Node{Kind: ctype.Typedef, Name: names.Name(name), Ref: u.Add(bytes)}
}
