package show

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// declared is a declaration, with the inside of the type that it defines, if any.
type declared struct {
	cdecl.Parts
	defines *ctype.Type // a struct, union or enum
	members []member
	padding uint64 // bits after the last member
	// openEnded says that those bits may hold virtual bases, so that the padding is not known.
	openEnded bool
}

// member has its offset from the start of the outermost struct that holds it by value.
type member struct {
	declared
	cdecl.Place
	name     string
	typ      *ctype.Type
	hole     uint64 // unused bits before it
	reversed bool
}

// expander spells out the anonymous types in one entry.
type expander struct {
	*classes
	budget int // of nested members
	open   []*ctype.Type
}

func expand(c *classes, e entry) (d declared, err error) {
	g, x := c.g, expander{classes: c, budget: cdecl.MaxParts}
	switch {
	case e.symbol != "":
		d, err = x.declare(e.Type, e.symbol, 0, false)
	case e.Kind == ctype.Typedef:
		d, err = x.declare(g.Type(e.Ref), e.Name, 0, false)
	case e.Kind.IsTagged():
		d.Specifier = e.Kind.String()
		if e.Name != "" {
			d.Specifier += " " + e.Name
		}
		err = x.define(&d, e.Type, 0)
	default:
		d, err = x.declare(e.Type, "", 0, false)
	}
	if err != nil {
		return d, fmt.Errorf("%s %w", cmp.Or(e.symbol, cdecl.Declaration(g, e.Type, "")), err)
	}
	return d, nil
}

func (x *expander) declare(t *ctype.Type, name string, offset uint64, complete bool) (d declared, err error) {
	d.Parts, err = (cdecl.Printer{Types: x.g, Complete: complete}).Split(t, name)
	if err != nil {
		return d, err
	}
	if d.Base == nil || !d.Base.Kind.IsTagged() || d.Base.Name != "" {
		return d, nil
	}
	// What a pointer or a function leads to is not inside the struct, so its members count from 0.
	for ; t != d.Base; t = x.g.Type(t.Ref) {
		if t.Kind == ctype.Pointer || t.Kind == ctype.Function {
			offset = 0
		}
	}
	if slices.Contains(x.open, t) { // it points back to a type that is being spelt out
		return d, nil
	}
	d.Specifier = t.Kind.String()
	if len(x.open) > 0 {
		x.budget -= 1 + len(t.Members) + len(t.Enumerators)
	}
	if x.budget < 0 || len(x.open) > cdecl.MaxDepth {
		return d, cdecl.ErrTooComplex
	}
	return d, x.define(&d, t, offset)
}

func (x *expander) define(d *declared, t *ctype.Type, offset uint64) error {
	x.open = append(x.open, t)
	defer func() { x.open = x.open[:len(x.open)-1] }()
	d.defines, d.members = t, make([]member, len(t.Members))
	for i, m := range t.Members {
		d.members[i] = member{Place: cdecl.PlaceOf(x.g, m), name: m.Name, typ: x.g.Type(m.Type)}
		d.members[i].reversed = cdecl.IsReversed(x.g, x.g.Type(m.Type))
		if base := x.base(m); base != nil {
			d.members[i].Bits = x.factsOf(base, 0).bitsAsBase(d.members[i].Bits)
		}
	}
	slices.SortStableFunc(d.members, func(a, b member) int { return cmp.Compare(a.Offset, b.Offset) })
	end, known := uint64(0), true // nothing can be said of the gap after a member of unknown size
	facts := x.factsOf(t, 0)
	if facts.hasVirtualBase { // clang leaves out a vtable pointer that it shares with such a base
		end = 8 * uint64(x.g.PointerSize())
	}
	for i := range d.members {
		m := &d.members[i]
		if known && m.Offset > end {
			m.hole = m.Offset - end
		}
		startsAfterUnknown := !known && t.Kind == ctype.Struct && m.Offset > d.members[i-1].Offset
		known = m.Sized && (known || startsAfterUnknown)
		end = max(end, m.Offset+m.Bits)
		m.Offset += offset
		flexible := t.Kind == ctype.Struct && i > 0 && i == len(d.members)-1
		var err error
		m.declared, err = x.declare(m.typ, m.name, m.Offset, !flexible)
		if err != nil {
			return err
		}
	}
	if t.Kind != ctype.Enum && 8*t.Size > end {
		d.openEnded = facts.mayHaveVirtualBase
		if known && !d.openEnded {
			d.padding = 8*t.Size - end
		}
	}
	return nil
}

// virtualBases returns those that d names itself.
func (d *declared) virtualBases(g *ctype.Graph) (names []string) {
	if d.defines.Virtuals != nil {
		for _, base := range d.defines.Virtuals.Bases {
			names = append(names, cdecl.Declaration(g, g.Type(base.Type), ""))
		}
	}
	return names
}

// holes counts the gaps between d's own members.
func (d *declared) holes() (count int, bits uint64) {
	for i := range d.members {
		m := &d.members[i]
		if m.hole > 0 {
			count, bits = count+1, bits+m.hole
		}
	}
	return count, bits
}
