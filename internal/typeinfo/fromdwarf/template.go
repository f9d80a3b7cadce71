package fromdwarf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// With -gsimple-template-names, clang calls every instance of a template by the
// template's name, and gives the arguments only as children:
//
//	structure_type "Box"                          becomes "Box<const char *, 4U>"
//	    template_type_parameter -> pointer -> const -> char
//	    template_value_parameter -> unsigned int, 4
//
// A forward is matched to its definition by name, so the names must differ as the
// types do. They are spelt as clang would have, to match those of other units too.

// The tags that no other reader needs.
const (
	tagTypeArgument     dwarf.Tag = 0x2f
	tagValueArgument    dwarf.Tag = 0x30
	tagTemplateArgument dwarf.Tag = 0x4106
	tagArgumentPack     dwarf.Tag = 0x4107
)

// argument is one of a template's: a type, a value of that type, or the name of a template.
type argument struct {
	typ      dedup.Ref // pending
	value    uint64
	isValue  bool
	template string
}

// cxxType is what a node does not keep of a reference, a pointer to a member, or a method's type.
type cxxType struct {
	node  dedup.Ref
	class dedup.Ref // pending
	sigil string    // "&", "&&" or "::*"
}

func (b *builder) noteCxxType(node dedup.Ref, sigil string) {
	if !b.byGCC || b.detailed {
		b.cxxTypes = append(b.cxxTypes, cxxType{node, b.reference(fieldContainingType), sigil})
	}
}

func (b *builder) cxxTypeOf(node dedup.Ref) cxxType {
	i, found := slices.BinarySearchFunc(b.cxxTypes, node, func(t cxxType, node dedup.Ref) int { return int(t.node) - int(node) })
	if !found {
		return cxxType{}
	}
	return b.cxxTypes[i]
}

func (b *builder) readArgument(owner dedup.Ref) {
	name := b.set.Text(b.settled(b.types.Nodes[owner].Name))
	if name == "" || strings.HasSuffix(name, ">") {
		return
	}
	c, arguments := b.cursor, b.arguments[owner]
	c.Decode()
	if c.Tag == tagArgumentPack {
		b.openScope(scope{kind: inArgumentPack, node: owner})
	} else {
		value, _ := c.Const(fieldConstValue)
		arguments = append(arguments, argument{b.reference(fieldType), value, c.Tag == tagValueArgument, strings.Clone(c.String(fieldTemplateName))})
	}
	b.arguments[owner] = arguments
}

// speller writes the arguments of one template. After a fault it writes nothing.
type speller struct {
	*builder
	room int // in bytes
	err  error

	isForComparison bool // and not for a name, which must be spelt as the compiler does
}

// addArguments completes the name of a node, if that lacks its template's arguments.
func (b *builder) addArguments(ref dedup.Ref, depth int) error {
	arguments, isTemplate := b.arguments[ref]
	if !isTemplate {
		return nil
	}
	s := speller{builder: b, room: maxNameLength}
	texts := make([]string, len(arguments))
	for i, a := range arguments {
		texts[i] = s.argument(a, depth+1)
	}
	list := strings.Join(texts, ", ")
	if strings.HasSuffix(list, ">") {
		list += " "
	}
	n := &b.types.Nodes[ref]
	n.Name = b.set.Name(b.set.Text(n.Name) + "<" + list + ">")
	return s.err
}

func (s *speller) argument(a argument, depth int) string {
	switch {
	case a.template != "":
		return a.template
	case a.typ == 0:
		return "void"
	case !a.isValue:
		return s.declare(s.nodeAt(a.typ), "", depth)
	}
	return valueText(s.declare(s.nodeAt(a.typ), "", depth), a.value)
}

// valueText writes a constant of the named type.
func valueText(typ string, value uint64) string {
	signed, unsigned := strconv.FormatInt(int64(value), 10), strconv.FormatUint(value, 10)
	switch typ {
	case "bool":
		return strconv.FormatBool(value != 0)
	case "int":
		return signed
	case "long":
		return signed + "L"
	case "long long":
		return signed + "LL"
	case "unsigned int":
		return unsigned + "U"
	case "unsigned long":
		return unsigned + "UL"
	case "unsigned long long":
		return unsigned + "ULL"
	case "char":
		return characterText(byte(value))
	case "signed char", "unsigned char":
		return "(" + typ + ")" + characterText(byte(value))
	}
	return "(" + typ + ")" + signed
}

func characterText(c byte) string {
	if c >= 0x7f {
		return fmt.Sprintf(`'\x%02x'`, c)
	}
	return strconv.QuoteRune(rune(c))
}

// declare writes a type around a declarator, which grows from the inside out.
func (s *speller) declare(ref dedup.Ref, declarator string, depth int) string {
	s.room -= 1 + len(declarator)
	if s.err == nil && (depth > maxNesting || s.room < 0) {
		s.err = errNameTooComplex
	}
	if s.err != nil {
		return ""
	}
	n := s.types.Nodes[ref]
	switch target := s.types.Nodes[n.Ref].Kind; {
	case n.Kind == ctype.Pointer, n.Kind == memberPointer:
		declarator = s.sigil(ref, depth) + declarator
		if target == ctype.Array || target == ctype.Function {
			declarator = "(" + declarator + ")"
		}
	case n.Kind.IsQualifier() && s.qualifiesPointer(ref):
		declarator = spaced(n.Kind.String(), declarator)
	case n.Kind.IsQualifier():
		return n.Kind.String() + " " + s.declare(n.Ref, declarator, depth+1)
	case n.Kind == ctype.Array && n.Size == 0:
		declarator += "[]"
	case n.Kind == ctype.Array:
		declarator += "[" + strconv.FormatUint(n.Size, 10) + "]"
	case n.Kind == ctype.Function:
		declarator += s.parameters(ref, depth)
		n.Ref = s.unqualified(n.Ref)
	case n.Kind == ctype.Typedef && s.set.Text(n.Name) == nullPointerName:
		return spaced("std::nullptr_t", declarator)
	case n.Kind == ctype.Typedef && target != ctype.Array: // that may stand in for a scalar
	case n.Name != 0 || n.Ref == 0 || s.hasNamesake(ref):
		_, s.err = s.fullName(ref, depth+1)
		name := s.set.Text(s.types.Nodes[ref].Name)
		s.room -= len(name)
		return spaced(name, declarator)
	}
	return s.declare(n.Ref, declarator, depth+1)
}

func (s *speller) hasNamesake(ref dedup.Ref) bool {
	return int(ref) < len(s.nestings) && s.nestings[ref].namesake != 0
}

func (s *speller) qualifiesPointer(ref dedup.Ref) bool {
	n := s.types.Nodes[s.types.Nodes[ref].Ref]
	if n.Kind.IsQualifier() {
		n = s.types.Nodes[n.Ref]
	}
	return n.Kind == ctype.Pointer || n.Kind == memberPointer
}

func (s *speller) sigil(pointer dedup.Ref, depth int) string {
	switch t := s.cxxTypeOf(pointer); {
	case t.class != 0:
		return s.declare(s.nodeAt(t.class), "", depth+1) + t.sigil
	case t.sigil != "":
		return t.sigil
	}
	return "*"
}

// parameters gives a method's qualifiers in place of its "this".
func (s *speller) parameters(function dedup.Ref, depth int) string {
	n := s.types.Nodes[function]
	params, after := s.types.FieldsOf(&n), ""
	if _, isMethod := slices.BinarySearch(s.methodTypes, function); isMethod && len(params) > 0 {
		object := s.types.Nodes[s.types.Nodes[params[0].Type].Ref]
		for i := 0; i < 2 && object.Kind.IsQualifier(); i++ {
			after += " " + object.Kind.String()
			object = s.types.Nodes[object.Ref]
		}
		params = params[1:]
	}
	if sigil := s.cxxTypeOf(function).sigil; sigil != "" {
		after += " " + sigil
	}
	var texts []string
	for _, p := range params {
		texts = append(texts, s.declare(s.unqualified(p.Type), "", depth+1))
	}
	if n.Detail == dedup.Variadic {
		texts = append(texts, "...")
	}
	return "(" + strings.Join(texts, ", ") + ")" + after
}

// unqualified drops the outer qualifiers of a parameter or a result, which make no difference to a caller.
func (s *speller) unqualified(ref dedup.Ref) dedup.Ref {
	for i := 0; s.isForComparison && i < maxNesting && s.types.Nodes[ref].Kind.IsQualifier(); i++ {
		ref = s.types.Nodes[ref].Ref
	}
	return ref
}

func spaced(word, declarator string) string {
	if declarator == "" || declarator[0] == '[' {
		return word + declarator
	}
	return word + " " + declarator
}
