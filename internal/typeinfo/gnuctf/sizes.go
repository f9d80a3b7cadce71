package gnuctf

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// GNU ld rewrites every enum as 4 bytes, though a packed one, or any under -fshort-enums,
// is only as large as its values need. It rounds a long double of 12 bytes up to 16, and
// it grows each struct to hold what it has made of the members. Offsets and symbols stay true:
//
//	struct lamp { char level; enum mode m; } lamp;     ld says 5 bytes, and the symbol 2
//
// So room is passed down, from variables and offsets to what they hold: m has 1 byte.
// Then sizes are passed up. An enum that has room for 4 bytes stays at 4.
//
// A 64-bit ld also takes each pointer for 8 bytes, whatever the target.
//
// To ld a bit-field takes a power of two of bytes, from the byte that it starts in:
//
//	struct pair { unsigned a:12, b:20; };              ld says 1 + 4 bytes
//
// A struct that ends just there gets the size of its members, rounded up to its alignment.

const (
	linkedEnumSize    = 4
	linkedPointerSize = 8
)

// sizing is what is known of the size of one type.
type sizing struct {
	*ctype.Type
	stored uint64
	room   uint64 // the least that it is given anywhere
	exact  uint64 // from a variable, or 0
	align  uint64 // its natural alignment
}

type sizer struct {
	g     *ctype.Graph
	of    map[*ctype.Type]*sizing
	order []*sizing // each after its members
}

// mendSizes names in Doubtful the enums that may be short, if others prove to be.
func (f *Flat) mendSizes(variables []ctfelf.Symbol, maxAlign uint64) {
	s := sizer{g: f.Types, of: map[*ctype.Type]*sizing{}}
	for id := range f.Types.All() {
		s.element(id)
	}
	namesakes := map[string]int{}
	for i := range variables {
		namesakes[variables[i].Name]++
	}
	for i := range variables {
		v := &variables[i]
		if ids := f.objects[v.Name]; len(ids) == 1 && namesakes[v.Name] == 1 && v.Size > 0 {
			if e, count := s.element(ids[0]); count > 0 && v.Size%count == 0 {
				e.exact, e.room = v.Size/count, min(e.room, v.Size/count)
			}
		}
	}
	for _, e := range slices.Backward(s.order) {
		s.shareRoom(e)
	}
	anyShort := false
	var unproven []string
	for _, e := range s.order {
		switch {
		case e.Kind == ctype.Float && e.Bits > 0 && e.Bits%8 == 0:
			e.Size = uint64(e.Bits / 8)
		case cdecl.IsAggregate(e.Type):
			if s.shrink(e) {
				f.MaybePacked = append(f.MaybePacked, cmp.Or(e.Name, "(anonymous)"))
			}
		case e.Kind != ctype.Enum || e.Size != linkedEnumSize:
		case e.exact == 1, e.exact == 2, e.exact == 4, e.exact == 8:
			e.Size = e.exact
		case e.room < linkedEnumSize:
			e.Size = bytesForValues(e.Type)
		case bytesForValues(e.Type) < linkedEnumSize:
			unproven = append(unproven, cmp.Or(e.Name, "(anonymous)"))
		}
		if e.Kind == ctype.Pointer {
			e.align = max(uint64(s.g.PointerSize()), 1)
		} else if !cdecl.IsAggregate(e.Type) {
			size := e.Size
			if e.Format == ctype.Complex || e.Format == ctype.DoubleComplex || e.Format == ctype.LongDoubleComplex {
				size /= 2
			}
			e.align = max(min(size&-size, cmp.Or(maxAlign, size)), 1)
		}
		anyShort = anyShort || (e.Kind == ctype.Enum && e.Size < e.stored)
	}
	if anyShort {
		f.Doubtful = unproven
	}
}

// element returns what a type is, or is an array of, and how many it holds. It is 0 of nothing for a missing type.
func (s *sizer) element(id ctype.ID) (*sizing, uint64) {
	t, count := s.g.Type(s.g.Resolve(id)), uint64(1)
	for ; t != nil && t.Kind == ctype.Array; t = s.g.Type(s.g.Resolve(t.Ref)) {
		count *= t.Count
	}
	if t == nil {
		return nil, 0
	}
	if s.of[t] == nil {
		s.of[t] = &sizing{Type: t, stored: t.Size, room: math.MaxUint64, align: 1}
		for _, m := range t.Members {
			s.element(m.Type)
		}
		s.order = append(s.order, s.of[t])
	}
	return s.of[t], count
}

func (s *sizer) shareRoom(outer *sizing) {
	for i, m := range outer.Members {
		end := 8 * min(outer.Size, outer.room)
		if outer.Kind == ctype.Struct && i+1 < len(outer.Members) {
			end = outer.Members[i+1].Offset
		}
		if e, count := s.element(m.Type); count > 0 && end > m.Offset {
			e.room = min(e.room, (end-m.Offset)/8/count)
		}
	}
}

// shrink takes back what a struct or union grew by, for a bit-field or for a member that has now shrunk.
// It reports whether it had to assume that the bit-fields are not packed.
func (s *sizer) shrink(outer *sizing) (assumed bool) {
	var end uint64
	var forBits, forShrunk bool
	packing := uint64(math.MaxUint64) // the most that the offsets let it be aligned
	for _, m := range outer.Members {
		place := cdecl.PlaceOf(s.g, m)
		end = max(end, (place.Offset+place.Bits+7)/8)
		e, count := s.element(m.Type)
		if e == nil {
			continue
		}
		align, start := e.align, place.Offset/8
		switch {
		case place.BitField:
			forBits = forBits || m.Offset/8+1<<bits.Len64((place.Bits+7)/8-1) == outer.Size
			if place.Offset%(8*align)+place.Bits > 8*e.Size {
				packing = 1
			}
		case start%align == 0:
		case cdecl.IsAggregate(e.Type): // it may be the one that is packed
			align = start & -start
		default:
			packing = min(packing, start&-start)
		}
		outer.align = max(outer.align, align)
		size, stored := e.Size, e.stored
		if e.Kind == ctype.Pointer {
			size, stored = uint64(s.g.PointerSize()), linkedPointerSize
		}
		forShrunk = forShrunk || (size < stored && m.Offset/8+count*stored == outer.Size)
	}
	outer.align = min(outer.align, packing)
	if !forBits && !forShrunk {
		return false
	}
	natural := func() uint64 { return (end + outer.align - 1) / outer.align * outer.align }
	most := min(outer.room, outer.Size)
	if natural() > most {
		outer.align = 1
	}
	outer.Size = max(end, min(cmp.Or(outer.exact, natural()), most))
	return forBits && outer.exact == 0 && end < outer.Size && outer.Size < outer.stored
}

func bytesForValues(enum *ctype.Type) uint64 {
	values := make([]int64, len(enum.Enumerators))
	for i, e := range enum.Enumerators {
		values[i] = e.Value
	}
	return cdecl.BytesFor(values)
}
