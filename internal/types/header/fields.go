package header

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// field is a member as the header has it.
type field struct {
	cdecl.Place
	name      string
	typ       *ctype.Type
	form      form
	inherited int    // through how many base classes
	padding   uint64 // bits that must be written out before it
}

type form uint8

const (
	plain   form = iota
	inline       // an anonymous member
	emptied      // an empty class that takes no room, as an array of none
	opaque       // bytes, because its type has no size or reaches into the next member
	filler       // padding at the end
)

// fieldsOf returns members that do not overlap, in order of offset. Those of a
// C++ base class become the struct's own: in C a member could not be empty, nor
// lend its tail padding to the next.
func (w *writer) fieldsOf(n *node) []field {
	t := n.Type
	type part struct {
		*ctype.Type
		offset    uint64
		inherited int
	}
	fields, parts := make([]field, 0, len(t.Members)), []part{{Type: t}}
	for i := 0; i < len(parts); i++ {
		p := parts[i]
		for _, m := range p.Members {
			f := field{Place: cdecl.PlaceOf(w.g, m), name: m.Name, typ: w.g.Type(m.Type), inherited: p.inherited}
			f.Offset += p.offset
			if inner := w.resolved(m.Type); m.Name == "" && cdecl.IsAggregate(inner) {
				if t.Kind == ctype.Struct && inner.Kind == ctype.Struct && inner.Name != "" {
					parts = append(parts, part{inner, f.Offset, p.inherited + 1})
					continue
				}
				f.typ, f.form = inner, inline
			}
			fields = append(fields, f)
		}
		if len(parts)+len(fields) > len(t.Members)+cdecl.MaxParts {
			w.fail(t, cdecl.ErrTooComplex)
			return nil
		}
	}
	return w.separate(t, fields)
}

func (w *writer) separate(t *ctype.Type, fields []field) []field {
	size := 8 * t.Size
	fields = slices.DeleteFunc(fields, func(f field) bool {
		return f.Offset > size || (f.Offset%8 != 0 && !f.BitField) || (f.BitField && f.Bits == 0)
	})
	// Of two members at one offset, the one that takes no room must be first.
	room := func(f field) uint64 {
		if t.Kind == ctype.Union || f.Bits == 0 || w.isEmpty(f) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(fields, func(a, b field) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(room(a), room(b)))
	})
	kept := fields[:0]
	for i, f := range fields {
		available := size - f.Offset
		if t.Kind == ctype.Struct && i+1 < len(fields) {
			available = fields[i+1].Offset - f.Offset
		}
		if t.Kind == ctype.Struct && len(kept) > 0 && kept[len(kept)-1].Offset+kept[len(kept)-1].Bits > f.Offset {
			continue
		}
		switch {
		case f.BitField:
			f.typ = w.underlying(f.typ)
			f.Bits = min(f.Bits, available, w.widest(f.typ))
			if f.Bits == 0 {
				continue
			}
		case f.Sized && f.Bits <= available:
		case f.form == plain && w.isEmpty(f):
			f.form, f.Bits = emptied, 0
		case available < 8 && f.name == "":
			continue
		default:
			f.form, f.Bits = opaque, available&^7
		}
		kept = append(kept, f)
	}
	return kept
}

// isEmpty reports whether a member is of a C++ class that has no data.
func (w *writer) isEmpty(f field) bool {
	t := w.underlying(f.typ)
	return cdecl.IsAggregate(t) && t.Size == 1 && !slices.ContainsFunc(t.Members, func(m ctype.Member) bool { return m.Name != "" })
}

func (w *writer) underlying(t *ctype.Type) *ctype.Type {
	if t != nil && (t.Kind == ctype.Typedef || t.Kind.IsQualifier()) {
		return w.resolved(t.Ref)
	}
	return t
}

// widest returns the most bits that a bit-field of type t may have in C.
func (w *writer) widest(t *ctype.Type) uint64 {
	switch {
	case w.target.isBlob(t):
		return 0
	case t.Kind == ctype.Integer && w.target.scalarName(t) == "_Bool":
		return 1
	}
	return 8 * t.Size
}
