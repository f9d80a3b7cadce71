package emit

import (
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// The libctf of illumos and FreeBSD ignores the root flag. It gives a name to the
// first integer that has it, and a child's names hide its parent's. And DTrace takes
// a field of 8, 16, 32 or 64 bits for a plain integer, and loads as many bytes as its
// type has. So a whole integer is put before the bit-fields of its name, and those
// widths get a size to fit, which dedup.Unit.AddFamily undoes:
//
//	1 int, 8 bits of 4 bytes            1 int, 32 bits of 4 bytes
//	2 struct { 1 }            becomes   2 struct { 3 }
//	3 int, 32 bits of 4 bytes           3 int, 8 bits of 1 byte

// fitBitFields changes no type before the first that is new, counted from 0.
func fitBitFields(info *typeinfo.Info, firstNew int) {
	g := info.Types
	wholes := firstWholeIntegers(g)
	moved := map[ctype.ID]ctype.ID{}
	bound := map[string]bool{}
	first, last := g.Last()-ctype.ID(g.Len()-1), g.Last()
	for id := first; id <= last; id++ {
		t := *g.Type(id)
		if t.Kind != ctype.Integer || t.Reversed || bound[t.Name] {
			continue
		}
		bound[t.Name] = true
		if !t.IsBitField() || id < first+ctype.ID(firstNew) {
			continue
		}
		whole, ok := wholes[t.Name]
		if !ok {
			whole = g.Add(wholeOf(g, t))
		}
		*g.Type(id), *g.Type(whole) = *g.Type(whole), t
		moved[id], moved[whole] = whole, id
	}
	for id, t := range g.All() {
		if id >= first+ctype.ID(firstNew) && t.IsBitField() && (t.Bits == 8 || t.Bits == 16 || t.Bits == 32 || t.Bits == 64) && !t.Reversed {
			t.Size = uint64(t.Bits / 8)
		}
	}
	if len(moved) > 0 {
		relink(info, moved)
	}
}

func firstWholeIntegers(g *ctype.Graph) map[string]ctype.ID {
	wholes := map[string]ctype.ID{}
	for id, t := range g.All() {
		if t.Kind == ctype.Integer && !t.Hidden && wholes[t.Name] == ctype.None {
			wholes[t.Name] = id
		}
	}
	return wholes
}

// wholeOf returns the integer that a bit-field is a part of. It yields to the parent's, if there is one.
func wholeOf(g *ctype.Graph, field ctype.Type) ctype.Type {
	field.Bits, field.BitOffset = uint16(8*field.Size), 0
	field.Hidden = g.Parent() != nil && len(g.Parent().LookupAll(field.Name)) > 0
	return field
}

func relink(info *typeinfo.Info, moved map[ctype.ID]ctype.ID) {
	follow := func(id *ctype.ID) {
		if to, ok := moved[*id]; ok {
			*id = to
		}
	}
	for _, t := range info.Types.All() {
		t.Refs(follow)
	}
	for i := range info.Objects {
		follow(&info.Objects[i])
	}
	for i := range info.Functions {
		info.Functions[i] = typeinfo.Relinked(info.Functions[i], func(id ctype.ID) ctype.ID {
			follow(&id)
			return id
		})
	}
}
