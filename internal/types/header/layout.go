package header

import (
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// layOut decides on the padding and packing of a struct or union whose members
// have been laid out.
func (w *writer) layOut(n *node) {
	n.align = alignment{1, 1}
	aligns := make([]alignment, len(n.fields))
	for i, f := range n.fields {
		aligns[i] = w.alignOf(f)
		n.align = alignment{max(n.align.least, aligns[i].least), max(n.align.most, aligns[i].most)}
		// Padding can push a member on, but only packing can pull it back.
		n.packed = n.packed || f.next(f.Offset, aligns[i].most) != f.Offset
		n.packed = n.packed || (n.Kind == ctype.Union && f.Offset != 0)
	}
	n.packed = n.packed || n.Size%n.align.most != 0
	if n.packed {
		n.align = alignment{1, 1}
	}
	if asked := uint64(n.Align); asked > n.align.least {
		n.aligned, n.align = true, alignment{asked, max(asked, n.align.most)}
	}
	var end uint64
	for i := range n.fields {
		f := &n.fields[i]
		from := end
		if n.Kind == ctype.Union {
			from = 0
		}
		if n.packed || f.next(from, aligns[i].least) != f.Offset {
			f.padding = f.Offset - from
		}
		end = max(end, f.Offset+f.Bits)
	}
	if binio.RoundUp(end, 8*n.align.least) != 8*n.Size {
		end = binio.RoundUp(end, 8)
		if n.Kind == ctype.Union {
			end = 0
		}
		last := field{form: filler}
		last.Offset, last.Bits = end, 8*n.Size-end
		n.fields = append(n.fields, last)
	}
}

// next returns where the compiler puts a member when the bits before from are taken.
func (f *field) next(from, align uint64) uint64 {
	if f.BitField && from%(8*align)+f.Bits <= 8*f.typ.Size {
		return from
	}
	return binio.RoundUp(from, 8*align)
}

// alignOf also notes which structs are held by value.
func (w *writer) alignOf(f field) alignment {
	t := cdecl.Element(w.g, f.typ)
	switch {
	case f.form == opaque, w.target.isBlob(t):
		return alignment{1, 1}
	case t.Kind == ctype.Pointer:
		return w.target.scalar(w.target.pointerSize)
	case t.Kind == ctype.Struct, t.Kind == ctype.Union:
		if n := w.nodes[t]; n != nil && n.align.least > 0 {
			n.embedded = true
			return n.align
		}
		return alignment{1, 1} // beyond a limit, which printing will report
	case t.Kind == ctype.Float && isComplex(t):
		return w.target.scalar(t.Size / 2)
	}
	return w.target.scalar(t.Size)
}
