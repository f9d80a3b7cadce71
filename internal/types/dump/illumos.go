package dump

import (
	"fmt"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/status"
)

// illumosFunctions numbers only the entries that it shows.
func (t textWriter) illumosFunctions() {
	count := 0
	for i := range t.Functions {
		if t.Functions[i].Kind != ctype.Function {
			continue
		}
		t.printf("  [%d] ", count)
		if i < len(t.functions) {
			t.printf("%s (%d) ", shown(t.functions[i].Name), t.functions[i].Index)
		}
		t.signature(&t.Functions[i])
		count++
	}
}

func (t textWriter) illumosTypes() {
	for id, typ := range t.Types.All() {
		t.typeID(id, typ)
		switch name := status.Printable(illumosName(t.Types, id)); typ.Kind {
		case ctype.Unknown:
			t.printf("\n")
		case ctype.Array:
			t.printf("%s contents: %d, index: %d\n", name, t.id(typ.Ref), t.id(typ.Index))
		case ctype.Struct, ctype.Union:
			t.printf("%s (%d bytes)\n", name, typ.Size)
			for _, m := range typ.Members {
				t.printf("\t%s type=%d off=%d bits (%d.%d bytes)\n", status.Printable(m.Name), t.id(m.Type), m.Offset, m.Offset/8, m.Offset%8)
			}
			t.printf("\n")
		case ctype.Enum:
			t.printf("%s (%d bytes)", name, typ.Size)
			t.typeDetails(typ)
		case ctype.Forward:
			t.printf("forward %s\n\n", name)
		case ctype.Typedef:
			t.printf("typedef %s", name)
			t.typeDetails(typ)
		default:
			t.printf("%s", name)
			t.typeDetails(typ)
		}
	}
}

// illumosName is a C type name as that system's library spells it: "int (*)()",
// with no parameters, and "struct " for an anonymous one.
func illumosName(g *ctype.Graph, id ctype.ID) string {
	const maxDepth = 200
	var qualifiers, declarator string
	bind := func(suffix string) {
		if strings.HasPrefix(declarator, "*") {
			declarator = "(" + declarator + ")"
		}
		declarator += suffix
	}
	base := "(unknown)"
	for depth, t := 0, g.Type(id); t != nil && depth < maxDepth; depth, t = depth+1, g.Type(t.Ref) {
		switch {
		case t.Kind.IsQualifier():
			qualifiers += t.Kind.String() + " "
			continue
		case t.Kind == ctype.Pointer:
			declarator, qualifiers = strings.TrimSuffix("*"+qualifiers+declarator, " "), ""
			continue
		case t.Kind == ctype.Array:
			bind(fmt.Sprintf("[%d]", t.Count))
			continue
		case t.Kind == ctype.Function:
			bind("()")
			continue
		case t.Kind == ctype.Forward:
			base = t.Tag.String() + " " + t.Name
		case t.Kind.IsTagged():
			base = t.Kind.String() + " " + t.Name
		case t.Kind != ctype.Unknown:
			base = t.Name
		}
		break
	}
	if declarator != "" {
		declarator = " " + declarator
	}
	return qualifiers + base + declarator
}
