package header

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// site is where a declaration stands within one definition.
type site struct {
	top    *ctype.Type
	depth  int
	budget *int // of nested members

	// For assertions: the type that offsetof can reach it from, or "", and the way from there.
	owner, path string
	offset      uint64
}

func newSite(top *ctype.Type, owner string) site {
	return site{top: top, owner: owner, budget: new(cdecl.MaxParts)}
}

func (s site) indent() string { return strings.Repeat("\t", s.depth) }

func (w *writer) fail(t *ctype.Type, err error) {
	if w.err == nil {
		w.err = fmt.Errorf("%s %w", cdecl.Declaration(w.g, t, ""), err)
	}
}

// spell gives cdecl the header's names, and stand-ins for what C cannot say.
func (w *writer) spell(t *ctype.Type, isParameter bool) string {
	switch {
	case !w.declarable(t), t.Kind == ctype.Function && !w.isPassedAlike(t):
		return "void"
	case w.voided[t]:
		return "__typeof__(void *)"
	case w.target.isBlob(t):
		if w.blobs[t.Size] == "" {
			w.blobs[t.Size] = w.tags.unique(fmt.Sprintf("bytes___%d", t.Size))
		}
		return "struct " + w.blobs[t.Size]
	case t.Kind == ctype.Integer, t.Kind == ctype.Float:
		return w.target.scalarName(t)
	case t.Kind == ctype.Pointer && isParameter:
		// Where va_list is an array, this is what a parameter of that type decays to.
		if to := w.resolved(t.Ref); to != nil && to.Kind == ctype.Struct && strings.HasSuffix(to.Name, "__va_list_tag") {
			return vaList
		}
	case t.Convention != 0:
		name, _, _ := strings.Cut(t.Convention.Attribute(), "(")
		w.attributes[name] = true
	case t.Kind == ctype.Typedef:
		return w.node(t).name
	case t.Kind == ctype.Forward, t.Kind.IsTagged():
		return strings.TrimSuffix(cdecl.Keyword(t)+" "+w.node(t).name, " ")
	}
	return ""
}

// declare returns a declaration, with the body of an anonymous type in its place.
func (w *writer) declare(t *ctype.Type, name string, at site) string {
	parts, err := cdecl.Printer{Types: w.g, Compilable: true, Spell: w.spell}.Split(t, name)
	if err != nil {
		w.fail(at.top, err)
		return ""
	}
	if base := parts.Base; base != nil && base.Kind.IsTagged() && !w.target.isBlob(base) && w.node(base).name == "" {
		for ; t != base && at.owner != ""; t = w.g.Type(t.Ref) {
			switch {
			case t.Kind == ctype.Array && at.path != "":
				at.path += "[0]"
			case !t.Kind.IsQualifier():
				at.owner = ""
			}
		}
		if at.path != "" {
			at.path += "."
		}
		parts.Specifier += " " + w.body(w.node(base), newScope(), at)
	}
	return parts.String()
}

// body returns the braces of a struct, union or enum, with its attributes.
func (w *writer) body(n *node, members *scope, at site) string {
	if at.depth > 0 {
		*at.budget -= len(n.fields) + 1
	}
	if *at.budget < 0 || at.depth > cdecl.MaxDepth {
		w.fail(at.top, cdecl.ErrTooComplex)
	}
	if w.err != nil {
		return ""
	}
	if n.Kind == ctype.Enum {
		return w.enumBody(n, at.indent())
	}
	// A class's own members choose their names before those that they hide.
	turns := make([]int, len(n.fields))
	for i := range turns {
		turns[i] = i
	}
	slices.SortStableFunc(turns, func(i, j int) int { return n.fields[i].inherited - n.fields[j].inherited })
	lines, inside := make([]string, len(n.fields)), at
	inside.depth++
	for _, i := range turns {
		lines[i] = w.member(n, i, members, inside)
	}
	text := "{\n" + strings.Join(lines, "") + at.indent() + "}"
	if n.packed {
		text += " __attribute__((__packed__))"
	}
	if n.aligned {
		text += fmt.Sprintf(" __attribute__((__aligned__(%d)))", n.Align)
	}
	if n.reversed {
		text += ` __attribute__((scalar_storage_order("` + w.otherOrder + `")))`
		w.attributes["scalar_storage_order"] = true
	}
	return text
}

// member returns the lines of a field, and of the padding before it.
func (w *writer) member(n *node, i int, members *scope, at site) string {
	f, indent := &n.fields[i], at.indent()
	padding := pad(f.Offset-f.padding, f.Offset, members, indent)
	if f.form == filler {
		return pad(f.Offset, f.Offset+f.Bits, members, indent)
	}
	var name, text string
	switch {
	case f.name != "":
		name = members.unique(f.name)
	case f.form != inline && !f.BitField:
		name = members.numbered("anon")
	case f.BitField: // without a name it would count towards alignment on only some targets
		name = members.numbered("pad")
	}
	at.path, at.offset = at.path+name, at.offset+f.Offset
	flexible := f.form == plain && f.typ.Kind == ctype.Array && f.typ.Count == 0 && n.mayEndFlexibly(i, at)
	switch {
	case f.form == inline:
		text = f.typ.Kind.String() + " " + w.body(w.node(f.typ), members, at)
	case f.form == opaque:
		text = fmt.Sprintf("unsigned char %s[%d]", name, f.Bits/8)
	case f.form == emptied:
		text = w.declare(f.typ, name+"[0]", site{top: at.top, depth: at.depth, budget: at.budget})
	case f.BitField:
		text = fmt.Sprintf("%s:%d", w.declare(f.typ, name, at), f.Bits)
	case flexible:
		element := at
		element.path += "[0]"
		text = w.declare(w.g.Type(f.typ.Ref), name+"[]", element)
	default:
		text = w.declare(f.typ, name, at)
	}
	if name != "" && !f.BitField && at.owner != "" && w.assert {
		w.assertEqual(fmt.Sprintf("__builtin_offsetof(%s, %s)", at.owner, at.path), at.offset/8)
		if !flexible {
			w.assertEqual(fmt.Sprintf("sizeof(((%s *)0)->%s)", at.owner, at.path), f.Bits/8)
		}
	}
	if n.Kind == ctype.Union && padding != "" { // every member of a union starts at 0
		return indent + "struct {\n" + padding + indent + text + ";\n" + indent + "} __attribute__((__packed__));\n"
	}
	return padding + indent + text + ";\n"
}

// mayEndFlexibly reports whether field i may be written with [], and not as GNU C's [0].
func (n *node) mayEndFlexibly(i int, at site) bool {
	return n.Kind == ctype.Struct && i > 0 && i == len(n.fields)-1 && n.fields[0].form == plain && at.depth == 1 && !n.embedded
}

// pad returns members that fill the bits from one offset up to another.
func pad(from, to uint64, members *scope, indent string) (text string) {
	for from < to {
		bits := min(to-from, 8-from%8)
		if bits < 8 {
			text += fmt.Sprintf("%sunsigned char :%d;\n", indent, bits)
		} else {
			bits = (to - from) &^ 7
			text += fmt.Sprintf("%sunsigned char %s[%d];\n", indent, members.numbered("pad"), bits/8)
		}
		from += bits
	}
	return text
}

func (w *writer) assertEqual(expression string, value uint64) {
	fmt.Fprintf(&w.assertions, "_Static_assert(%s == %d, \"\");\n", expression, value)
}

func (w *writer) printDefinitions(out *strings.Builder) {
	for _, n := range w.ordered {
		var text string
		var sized bool
		name, size := n.name, n.Size
		switch {
		case n.Kind == ctype.Typedef:
			if name != vaList {
				text = "typedef " + w.declare(w.g.Type(n.Ref), name, newSite(n.Type, name))
			}
			size, _ = w.g.Size(n.Ref)
			target := w.resolved(n.Ref)
			sized = w.sized(n.Ref) && (!cdecl.IsAggregate(target) || w.node(target).defined)
		case n.Kind.IsTagged() && name != "":
			name = n.Kind.String() + " " + name
			text, sized = name+" "+w.body(n, newScope(), newSite(n.Type, name)), !w.target.isBlob(n.Type)
		case n.Kind == ctype.Enum && n.uses == 0:
			text = "enum " + w.enumBody(n, "")
		default:
			continue
		}
		if text != "" {
			out.WriteString("\n" + text + ";\n")
		}
		if sized && w.assert {
			w.assertEqual("sizeof("+name+")", size)
		}
	}
}

func (w *writer) printExterns(out *strings.Builder, externs []Symbol, omitted int) {
	if len(externs)+omitted == 0 {
		return
	}
	out.WriteString(`
/* A program may have its own idea of a function that the compiler knows. */
#pragma GCC diagnostic push
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wincompatible-library-redeclaration"
#pragma GCC diagnostic ignored "-Wbuiltin-requires-header"
#else
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"
#endif

`)
	for _, s := range externs {
		t, name := s.Type, s.Name
		if t.Kind == ctype.Function && !w.isPassedAlike(t) {
			omitted++
			continue
		}
		if t.Kind == ctype.Array && t.Count == 0 {
			t, name = w.g.Type(t.Ref), name+"[]"
		}
		storage := "extern "
		if s.ThreadLocal {
			storage += "__thread "
		}
		out.WriteString(storage + w.declare(t, name, newSite(s.Type, "")) + ";\n")
	}
	if omitted > 0 {
		fmt.Fprintf(out, "/* Left out: %s that C cannot declare. */\n", status.Count(omitted, "symbol"))
	}
	out.WriteString("\n#pragma GCC diagnostic pop\n")
}

// declarations returns what comes before the definitions, once those are printed.
func (w *writer) declarations() string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(w.attributes)) { // a compiler would only warn, and then go wrong
		fmt.Fprintf(&b, "#if !__has_attribute(%s)\n#error \"this header needs a compiler that knows the attribute %[1]s\"\n#endif\n", name)
	}
	declared := map[string]bool{"": true}
	for _, n := range w.reached {
		if (n.Kind == ctype.Forward || cdecl.IsAggregate(n.Type)) && !declared[n.name] {
			declared[n.name] = true
			fmt.Fprintf(&b, "%s %s;\n", cdecl.Keyword(n.Type), n.name)
		}
	}
	for _, size := range slices.Sorted(maps.Keys(w.blobs)) {
		fmt.Fprintf(&b, "struct %s { unsigned char bytes[%d]; };\n", w.blobs[size], size)
	}
	return b.String()
}

// guarded adds an include guard, named after the text so that two headers do not share one.
func (w *writer) guarded(declarations, definitions, assertions string) []string {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(cmp.Or(definitions, declarations)))
	opening := fmt.Sprintf("/* Written by innards types --header, for a target with %d-byte pointers. */\n"+
		"#ifndef INNARDS_%016X\n#define INNARDS_%016[2]X\n", w.target.pointerSize, hash.Sum64())
	parts := []string{opening}
	for _, part := range []string{declarations, strings.TrimPrefix(definitions, "\n"), assertions, "#endif\n"} {
		if part != "" {
			parts = append(parts, "\n", part)
		}
	}
	return parts
}
