package gnuctf

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/typeinfo/canon"
)

type decoder struct {
	binio.Reader
	body   []byte
	names  ctfwire.Names
	slices []slice
}

// slice is GNU's bit-field: some bits of an integer or an enum.
type slice struct {
	index        int // among the dictionary's own types
	offset, bits uint16
}

const kindSlice = 14

func (r *decoder) enter(start, end uint32) {
	if r.Err == nil {
		r.Data, r.Pos = r.body[:end], int(start)
	}
}

func (r *decoder) nameAt(ref uint32) string { return r.names.At(&r.Reader, ref) }
func (r *decoder) name() string             { return r.nameAt(r.Uint32()) }
func (r *decoder) id() ctype.ID             { return ctype.ID(r.Uint32()) }

// typeRecord differs from Sun's version 3 in members, in the padding of
// functions, and in slices. A slice is a typedef until sizeSlices has run.
func (r *decoder) typeRecord(index int) ctype.Type {
	widths := ctfwire.WidthsOf(3)
	name, info, third := r.name(), widths.Info(r.Uint32()), r.Uint32()
	t := ctype.Type{Name: name, Kind: ctype.Kind(info.Kind), Hidden: !info.Root}
	size := uint64(third)
	if third == widths.Sentinel {
		size = uint64(r.Uint32())<<32 | uint64(r.Uint32())
	}
	items := func(yield func(uint32) bool) {
		for i := uint32(0); i < info.Vlen && r.Err == nil && yield(i); i++ {
		}
	}
	switch t.Kind {
	case ctype.Unknown:
	case ctype.Integer:
		encoding := ctfwire.EncodingOf(r.Uint32())
		t.Size, t.Flags, t.BitOffset, t.Bits = size, ctype.IntFlags(encoding.Format), encoding.Offset, encoding.Bits
	case ctype.Float:
		encoding := ctfwire.EncodingOf(r.Uint32())
		t.Size, t.Format, t.BitOffset, t.Bits = size, ctype.FloatFormat(encoding.Format), encoding.Offset, encoding.Bits
	case ctype.Pointer, ctype.Typedef, ctype.Volatile, ctype.Const, ctype.Restrict:
		t.Ref = ctype.ID(third)
	case ctype.Array:
		t.Ref, t.Index, t.Count = r.id(), r.id(), uint64(r.Uint32())
	case ctype.Function:
		t.Ref = ctype.ID(third)
		for i := range items {
			if id := r.id(); id == ctype.None && i == info.Vlen-1 {
				t.Variadic = true
			} else {
				t.Params = append(t.Params, id)
			}
		}
		r.Bytes(uint64(info.Vlen % 2 * 4))
	case ctype.Struct, ctype.Union:
		t.Size = size
		for range items {
			m := ctype.Member{Name: r.name(), Offset: uint64(r.Uint32()), Type: r.id()}
			if size >= widths.LongStruct {
				m.Offset = m.Offset<<32 | uint64(r.Uint32())
			}
			t.Members = append(t.Members, m)
		}
	case ctype.Enum:
		t.Size = size
		for range items {
			t.Enumerators = append(t.Enumerators, ctype.Enumerator{Name: r.name(), Value: int64(int32(r.Uint32()))})
		}
	case ctype.Forward:
		t.Tag = ctype.Struct
		if third == uint32(ctype.Union) || third == uint32(ctype.Enum) {
			t.Tag = ctype.Kind(third)
		}
	case kindSlice:
		t.Kind, t.Ref = ctype.Typedef, r.id()
		r.slices = append(r.slices, slice{index, r.Uint16(), r.Uint16()})
	default:
		r.Failf("unknown kind of type %d", info.Kind)
	}
	return t
}

// sizeSlices makes each slice an integer, as canon does with a bit-field from DWARF.
func sizeSlices(g *ctype.Graph, all []slice) {
	for _, s := range all {
		t := g.Type(g.Last() - ctype.ID(g.Len()-1-s.index))
		integer := ctype.Type{Kind: ctype.Integer, Hidden: true, BitOffset: s.offset, Bits: s.bits}
		switch base := g.Type(g.Resolve(t.Ref)); {
		case base != nil && base.Kind == ctype.Integer:
			integer.Name, integer.Size, integer.Flags = base.Name, base.Size, base.Flags
		case base != nil && base.Kind == ctype.Enum:
			if slices.ContainsFunc(base.Enumerators, func(e ctype.Enumerator) bool { return e.Value < 0 }) {
				integer.Flags = ctype.Signed
			}
			integer.Name, integer.Size = canon.IntegerName(base.Size, integer.Flags != 0), base.Size
		default:
			integer = ctype.Type{}
		}
		*t = integer
	}
}
