package symname

import (
	"reflect"
	"strings"

	itanium "github.com/ianlancetaylor/demangle"
)

// A symbol refers to its earlier parts by their numbers, so a reader must number just the parts
// that the compiler did. In a dependent name such as small<T>::value the compilers differ:
//
//	clang  sr 5smallIT_E E 5value    numbers T alone
//	gcc    sr 5smallIT_E 5value      numbers small, T and small<T>, as for any type
//
// The library does neither, so it gives later parameters the wrong types. It does number
// expressions rightly, so the code "sr" is swapped for an expression whose operands are spelt
// alike, behind a marker and a comma. Afterwards that is turned back into a name in the tree:
//
//	clang  cm2:: dt il 5smallIT_E E 5value    ::, {small<T>}.value
//	gcc    cm2:: dt st 5smallIT_E 5value      ::, sizeof(small<T>).value
const (
	marker      = "::"
	markerStart = "cm2" + marker + "dt"
)

// mostDependentNames bounds the work on one symbol, as each is found by a parse.
const mostDependentNames = 256

// A dialect has what takes the place of "sr" before a digit, and of "srN".
type dialect struct{ plain, nested string }

// A name such as T::traits::value is spelt alike in both dialects. The ABI's, which is clang's,
// comes first: it numbers fewer parts, so a symbol from gcc seldom fits it.
var dialects = [...]dialect{{markerStart + "il", markerStart + "tl"}, {markerStart + "st", markerStart + "stN"}}

// dependentNames returns the offsets of the codes that the library misreads.
func dependentNames(symbol string) (offsets []int) {
	for i, tried := 0, 0; ; i += len("sr") {
		next := strings.Index(symbol[i:], "sr")
		i += next
		if next < 0 || i+2 == len(symbol) {
			return offsets
		}
		if c := symbol[i+2]; !isDigit(c) && c != 'N' {
			continue
		}
		// Inside an identifier, as in "3isr4init", other letters do as well.
		tried++
		if tried > mostDependentNames || !parses(symbol[:i]+"??"+symbol[i+2:]) {
			offsets = append(offsets, i)
		}
	}
}

// decode reads a symbol that has dependent names at the offsets.
func (d dialect) decode(symbol string, offsets []int) (name string, ok bool) {
	var respelt strings.Builder
	copied := 0
	for _, i := range offsets {
		respelt.WriteString(symbol[copied:i])
		if symbol[i+2] == 'N' {
			respelt.WriteString(d.nested)
			copied = i + len("srN")
		} else {
			respelt.WriteString(d.plain)
			copied = i + len("sr")
		}
	}
	return guarded(func() (string, error) {
		tree, err := itanium.ToAST(respelt.String() + symbol[copied:])
		if err != nil || !restoreNames(reflect.ValueOf(tree), map[any]bool{}) {
			return "", err
		}
		return itanium.ASTToString(tree, itanium.MaxLength(longestNameBits)), nil
	})
}

// restoreNames replaces each marked expression, and reports whether all were names.
// Nodes are shared and form cycles, which the library's own Copy does not keep.
func restoreNames(v reflect.Value, seen map[any]bool) (ok bool) {
	ok = true
	switch v.Kind() {
	case reflect.Interface:
		if comma, isBinary := v.Interface().(*itanium.Binary); isBinary && isMarker(comma.Left) {
			name := asName(comma.Right.(*itanium.Binary))
			if name == nil {
				return false
			}
			v.Set(reflect.ValueOf(name))
		}
		return restoreNames(v.Elem(), seen)
	case reflect.Pointer:
		if !v.IsNil() && !seen[v.Interface()] {
			seen[v.Interface()] = true
			for _, field := range v.Elem().Fields() {
				ok = ok && (!field.CanSet() || restoreNames(field, seen))
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			ok = ok && restoreNames(v.Index(i), seen)
		}
	}
	return ok
}

func isMarker(node itanium.AST) bool {
	name, ok := node.(*itanium.Name)
	return ok && name.Name == marker
}

// asName turns "T{a, b}.c" into "T::a::b::c". It returns nil for what the ABI does not allow.
func asName(member *itanium.Binary) itanium.AST {
	list, isList := member.Left.(*itanium.InitializerList)
	if !isList {
		return &itanium.Qualified{Scope: member.Left.(*itanium.Unary).Expr, Name: member.Right}
	}
	name := list.Type
	if name != nil && !isUnresolvedType(name) {
		return nil
	}
	for _, step := range append(list.Exprs.(*itanium.ExprList).Exprs, member.Right) {
		if name != nil {
			step = &itanium.Qualified{Scope: name, Name: step}
		}
		name = step
	}
	return name
}

func isUnresolvedType(node itanium.AST) bool {
	switch node := node.(type) {
	case *itanium.Template:
		return isUnresolvedType(node.Name)
	case *itanium.TemplateParam, *itanium.LambdaAuto, *itanium.Decltype:
		return true
	}
	return false
}
