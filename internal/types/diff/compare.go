package diff

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// pair is a type of each side.
type pair [2]*ctype.Type

// visit is a pair of definitions. An anonymous pair is compared once for each
// named thing that holds it, since that is all it can be reported as.
type visit struct {
	pair
	owner string
}

// job is a visit that is waiting, with what to call it.
type job struct {
	visit
	subject string
}

type comparer struct {
	result
	sides  [2]*side
	ignore []*symname.Pattern
	queue  []job
	seen   map[visit]bool
	alike  map[pair]bool // function types that were found the same
	prints *fingerprints // made when first needed

	exports   [2][]symbol // those that were compared
	typeinfos []string    // the exports that are a type's run-time information

	followsExports bool // what is being compared was reached from the symbols of a library or an object
}

func (c *comparer) report(subject, kind, item, before, after, format string, args ...any) {
	c.changes = append(c.changes, Change{subject, kind, item, before, after, fmt.Sprintf(format, args...)})
}

func (c *comparer) skip(name, reason string) {
	if !c.isIgnored(name, "") {
		c.skipped = append(c.skipped, Skip{name, reason})
	}
}

func (c *comparer) follow(a, b ctype.ID) pair {
	return pair{c.sides[0].Types.Type(a), c.sides[1].Types.Type(b)}
}

// same reports whether two declarations are the same, and if so queues the
// definitions that they name. An anonymous one is called subject.
func (c *comparer) same(top pair, owner, subject string) bool {
	var definitions []pair
	var functions []pair
	for stack := []pair{top}; len(stack) > 0; {
		p := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		a, b := p[0], p[1]
		switch {
		case !spelledAlike(a, b) && !c.areOfOneTemplate(p) && !c.pointIntoOneTemplate(p), a != nil && b != nil && c.isOtherTypedef(p):
			// They were marked before their parameters had been compared.
			for _, f := range functions {
				delete(c.alike, f)
			}
			c.sides[0].loose = append(c.sides[0].loose, top[0])
			c.sides[1].loose = append(c.sides[1].loose, top[1])
			return false
		case a == nil, b == nil, a.Kind == ctype.Forward, b.Kind == ctype.Forward, c.alike[p]:
		case a.Target != ctype.None && b.Target != ctype.None:
			stack = append(stack, c.follow(a.Target, b.Target))
		case a.Kind == ctype.Typedef, a.Kind.IsTagged():
			definitions = append(definitions, p)
		case a.Kind == ctype.Function:
			c.alike[p] = true
			functions = append(functions, p)
			for i := range a.Params {
				stack = append(stack, c.follow(a.Params[i], b.Params[i]))
			}
			fallthrough
		case a.Kind == ctype.Pointer, a.Kind == ctype.Array, a.Kind.IsQualifier(), cdecl.IsEnumBitField(a):
			stack = append(stack, c.follow(a.Ref, b.Ref))
		}
	}
	for _, p := range definitions {
		c.enqueue(p, owner, subject)
	}
	for _, p := range functions {
		c.comparePassing(p)
		if p[0].Convention.IsAmbiguous() {
			_, name, _ := strings.Cut(cmp.Or(owner, subject), " ") // without its kind
			c.skip(name, "the compiler records several calling conventions as this one")
		}
	}
	return true
}

// spelledAlike compares two types, but nothing that they refer to or hold.
func spelledAlike(a, b *ctype.Type) bool {
	if a == nil || b == nil || a.Kind == ctype.Unknown || b.Kind == ctype.Unknown {
		return (a == nil || a.Kind == ctype.Unknown) && (b == nil || b.Kind == ctype.Unknown)
	}
	switch {
	case a.Kind == ctype.Forward || b.Kind == ctype.Forward:
		x, _ := nameOf(a)
		y, _ := nameOf(b)
		return x == y
	case a.Kind != b.Kind, a.Reversed != b.Reversed, a.Space != b.Space:
		return false
	case a.Kind != ctype.Function && a.Source != b.Source:
		return false
	case a.Kind == ctype.Integer:
		return sameInteger(a, b) && cdecl.IsEnumBitField(a) == cdecl.IsEnumBitField(b)
	case a.Kind == ctype.Float:
		return a.Name == b.Name && a.Size == b.Size
	case a.Kind == ctype.Array:
		return a.Count == b.Count && a.Vector == b.Vector
	case a.Kind == ctype.Function:
		return len(a.Params) == len(b.Params) && a.Variadic == b.Variadic && a.Convention == b.Convention
	}
	if a.Kind == ctype.Typedef { // clang puts that of a class which it only declares at file scope
		return a.Name == b.Name || a.Name == symname.Unqualified(b.Name) || symname.Unqualified(a.Name) == b.Name
	}
	return a.Name == b.Name || !a.Kind.IsTagged()
}

// sameInteger leaves the size out, because dialects differ on that of a
// bit-field, and the width implies it otherwise.
func sameInteger(a, b *ctype.Type) bool {
	if a.Bits != b.Bits || (a.Bits > 0 && (a.Flags^b.Flags)&ctype.Signed != 0) {
		return false
	}
	// illumos names the integer of an enum's bit-field after the enum.
	isEnumBits := func(t *ctype.Type) bool {
		name := cdecl.IntegerName(t)
		switch name[strings.LastIndexByte(name, ' ')+1:] {
		case "char", "short", "int", "long", "_Bool":
			return false
		}
		return name != t.Name
	}
	return cdecl.IntegerName(a) == cdecl.IntegerName(b) || isEnumBits(a) || isEnumBits(b)
}

func (c *comparer) enqueue(p pair, owner, subject string) {
	v := visit{p, owner}
	if p[0].Name != "" {
		v.owner = ""
	}
	if c.seen[v] {
		return
	}
	c.seen[v] = true
	c.sides[0].paired[p[0]] = true
	c.sides[1].paired[p[1]] = true
	if n, named := nameOf(p[0]); named {
		subject = n.String()
		v.owner = subject
		c.types++
	}
	c.queue = append(c.queue, job{v, subject})
}

// drain compares the waiting pairs, and those that they lead to.
func (c *comparer) drain() {
	for i := 0; i < len(c.queue); i++ {
		j := c.queue[i]
		a, b := j.pair[0], j.pair[1]
		switch a.Kind {
		case ctype.Typedef:
			if targets := c.follow(a.Ref, b.Ref); !c.same(targets, j.owner, j.subject) {
				before, after := c.spellBoth(targets)
				c.report(j.subject, "type-changed", "", before, after, "changed from %s to %s", before, after)
			}
		case ctype.Enum:
			c.resized(j.subject, a.Size, b.Size)
			c.compareSigns(j)
			c.compareEnumerators(j)
		default:
			c.resized(j.subject, a.Size, b.Size)
			c.compareMembers(j)
			c.compareVirtuals(j)
		}
	}
	c.queue = c.queue[:0]
}

func (c *comparer) resized(subject string, before, after uint64) {
	if before == after {
		return
	}
	verb := "grew"
	if after < before {
		verb = "shrank"
	}
	c.report(subject, "size-changed", "", strconv.FormatUint(before, 10), strconv.FormatUint(after, 10),
		"size %s from %d to %d bytes", verb, before, after)
}

// spellBoth writes two types that differ, with more detail if C would not show it.
func (c *comparer) spellBoth(p pair) (before, after string) {
	var texts [2]string
	for _, spell := range []func(*side, *ctype.Type) string{(*side).spellMemberPointer, (*side).spellVector, (*side).spellScalar, (*side).spellTypedef} {
		if texts[0] != texts[1] {
			break
		}
		for i, s := range c.sides {
			printer := cdecl.Printer{Types: s.Types, Spell: func(t *ctype.Type, _ bool) string { return spell(s, t) }}
			texts[i] = cdecl.Declaration(s.Types, p[i], "")
			if parts, err := printer.Split(p[i], ""); err == nil {
				texts[i] = parts.String()
			}
		}
	}
	return texts[0], texts[1]
}

func (*side) spellMemberPointer(t *ctype.Type) string {
	if t == nil || t.Kind == ctype.Function {
		return ""
	}
	return t.Source
}

func (s *side) spellVector(t *ctype.Type) string {
	if t == nil || !t.Vector {
		return ""
	}
	size, _ := s.Types.Size(t.Ref)
	return fmt.Sprintf("%s __attribute__((vector_size(%d)))", cdecl.Declaration(s.Types, s.Types.Type(t.Ref), ""), size*t.Count)
}

func (s *side) spellTypedef(t *ctype.Type) string {
	if t == nil || t.Kind != ctype.Typedef {
		return ""
	}
	return fmt.Sprintf("%s /* %s */", t.Name, cdecl.Declaration(s.Types, s.Types.Type(t.Ref), ""))
}

func (*side) spellScalar(t *ctype.Type) string {
	switch {
	case t != nil && t.Reversed:
		return t.Name + " /* in reverse byte order */"
	case t == nil || t.Bits == 0:
		return ""
	case t.Kind == ctype.Float:
		return fmt.Sprintf("%s /* %d bits */", t.Name, t.Bits)
	case t.Flags&ctype.Signed != 0:
		return fmt.Sprintf("%s /* signed, %d bits */", cdecl.IntegerName(t), t.Bits)
	}
	return fmt.Sprintf("%s /* unsigned, %d bits */", cdecl.IntegerName(t), t.Bits)
}
