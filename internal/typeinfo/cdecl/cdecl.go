// Package cdecl writes types as C text.
//
// Names are written as the graph has them, so text that is bound for a terminal
// must still go through status.Printable.
package cdecl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
)

// A few types that share their parts can take more text than there is memory,
// so one declaration has limits. C promises only 63 levels.
const (
	// MaxDepth is how deeply parameter lists, or anonymous structs, may nest.
	MaxDepth = 200
	// MaxParts is how many types, or nested members, one declaration may spell out.
	MaxParts = 1 << 16
)

// ErrTooComplex is the fault of a declaration that passes a limit.
var ErrTooComplex = fmt.Errorf("is too complex to write as C (over %d levels or %d parts)", MaxDepth, MaxParts)

// Declaration declares name as a t on one line, with no semicolon: "int
// (*name)[3]". Without a name it gives the type as a cast would. An anonymous
// struct is "struct {...}", a missing type is "?", and one that passes a limit
// is "<too complex>". The type need not be in g, but what it refers to must.
func Declaration(g *ctype.Graph, t *ctype.Type, name string) string {
	parts, err := Printer{Types: g}.Split(t, name)
	if err != nil {
		parts = Parts{Specifier: "<too complex>", Declarator: name}
	}
	return parts.String()
}

// Parts is a declaration, cut where the body of a struct would go.
type Parts struct {
	Qualifiers string      // "const ", with its space, after any calling convention
	Specifier  string      // "struct node"
	Declarator string      // "*next[2]"
	Base       *ctype.Type // what Specifier stands for; nil if that is missing
}

// String joins the parts.
func (p Parts) String() string {
	if p.Declarator == "" || p.Declarator[0] == ':' {
		return p.Qualifiers + p.Specifier + p.Declarator
	}
	return p.Qualifiers + p.Specifier + " " + p.Declarator
}

// Printer writes declarations over one graph.
type Printer struct {
	Types *ctype.Graph
	// Compilable asks for what a compiler takes in any position: "[0]" for
	// "[]", "()" for "(...)", and no widths, which are then the caller's to add.
	Compilable bool
	// Complete asks for "[0]" if the type itself is such an array, as a member
	// must be unless it ends a struct. An element of an array always gets it.
	Complete bool
	// Spell, if set, is offered each type from the outside in, a missing one as
	// nil. An answer other than "" is the specifier, and ends the descent.
	Spell func(t *ctype.Type, isParameter bool) string
}

// Split is [Declaration] in parts. It fails with [ErrTooComplex].
func (p Printer) Split(t *ctype.Type, name string) (Parts, error) {
	budget := MaxParts
	parts, err := p.split(t, name, 0, &budget)
	if bits := BitField(p.Types, t); bits > 0 && !p.Compilable {
		parts.Declarator += ":" + strconv.Itoa(bits)
	}
	return parts, err
}

// split grows the declarator outwards from the name. It calls itself only for parameters.
func (p Printer) split(t *ctype.Type, name string, depth int, budget *int) (Parts, error) {
	var before []string // nearest the name first
	var after strings.Builder
	var pending qualifiers
	var leading, space string
	afterPointer, isParameter, complete := false, depth > 0, p.Complete && depth == 0
	for ; ; t = p.Types.Type(t.Ref) {
		*budget--
		if *budget < 0 || depth > MaxDepth {
			return Parts{}, ErrTooComplex
		}
		if specifier := p.specifier(t, isParameter); specifier != "" {
			slices.Reverse(before)
			left := strings.Join(before, "")
			if name == "" {
				left = strings.TrimSuffix(left, " ")
			}
			if p.Compilable && !p.isPointer(t) {
				pending &^= 1 << ctype.Restrict
			}
			return Parts{leading + pending.String() + space, specifier, left + name + after.String(), t}, nil
		}
		if t.Kind.IsQualifier() {
			pending |= 1 << t.Kind
			continue
		}
		if IsEnumBitField(t) {
			continue
		}
		attribute := conventionOf(t)
		if attribute != "" && afterPointer { // inside the brackets it belongs to the function that is pointed to
			before, attribute = append(before, attribute), ""
		}
		if t.Kind != ctype.Pointer && afterPointer {
			before = append(before, "(")
			after.WriteByte(')')
		}
		afterPointer, isParameter = t.Kind == ctype.Pointer, false
		switch {
		case t.Kind == ctype.Pointer:
			before, pending = append(before, cmp.Or(t.Source, "*")+pending.String()+space), 0
			space = strings.TrimLeft(t.Space+" ", " ") // it qualifies what is pointed to
		case t.Kind == ctype.Function:
			pending, space, leading = 0, "", leading+attribute
			if err := p.parameters(&after, t, depth, budget); err != nil {
				return Parts{}, err
			}
		case t.Count == 0 && !p.Compilable && !complete: // an array's qualifiers pass to its elements
			after.WriteString("[]")
		default:
			after.WriteString("[" + strconv.FormatUint(t.Count, 10) + "]")
		}
		complete = t.Kind == ctype.Array
	}
}

func conventionOf(t *ctype.Type) string {
	if t.Convention == 0 {
		return ""
	}
	return "__attribute__((" + t.Convention.String() + ")) "
}

func (p Printer) parameters(out *strings.Builder, function *ctype.Type, depth int, budget *int) error {
	out.WriteByte('(')
	for i, id := range function.Params {
		parts, err := p.split(p.Types.Type(id), "", depth+1, budget)
		if err != nil {
			return err
		}
		if i > 0 {
			out.WriteString(", ")
		}
		out.WriteString(parts.String())
	}
	switch some := len(function.Params) > 0; {
	case some && function.Variadic:
		out.WriteString(", ...")
	case function.Variadic && !p.Compilable:
		out.WriteString("...")
	case !some && !function.Variadic && !function.Unprototyped:
		out.WriteString("void")
	}
	out.WriteByte(')')
	return nil
}

func (p Printer) isPointer(t *ctype.Type) bool {
	if t != nil && t.Kind == ctype.Typedef {
		t = p.Types.Type(p.Types.Resolve(t.Ref))
	}
	return t != nil && t.Kind == ctype.Pointer
}

// specifier returns "" for a type that belongs in the declarator.
func (p Printer) specifier(t *ctype.Type, isParameter bool) string {
	if p.Spell != nil {
		if text := p.Spell(t, isParameter); text != "" {
			return text
		}
	}
	switch {
	case t == nil:
		return "?"
	case t.Kind == ctype.Pointer, t.Kind == ctype.Array, t.Kind == ctype.Function, t.Kind.IsQualifier():
		return ""
	case IsEnumBitField(t) && !p.Compilable: // to a compiler the enum might have another size or sign
		return ""
	case t.Kind == ctype.Forward, t.Kind.IsTagged():
		return Keyword(t) + " " + cmp.Or(t.Name, "{...}")
	case t.Kind == ctype.Integer:
		return cmp.Or(IntegerName(t), "?")
	}
	return cmp.Or(t.Name, "?")
}

// Keyword returns "struct", "union" or "enum" for one of those or a forward to
// it, and otherwise the name of the kind.
func Keyword(t *ctype.Type) string {
	if t.Kind == ctype.Forward {
		return t.Tag.String()
	}
	return t.Kind.String()
}

// qualifiers has a bit for each kind.
type qualifiers uint16

func (q qualifiers) String() (text string) {
	for _, kind := range [...]ctype.Kind{ctype.Const, ctype.Volatile, ctype.Restrict} {
		if q&(1<<kind) != 0 {
			text += kind.String() + " "
		}
	}
	return text
}
