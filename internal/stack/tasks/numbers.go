package tasks

import (
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/dwarf"
)

func (f *finder) newCounter(result arch.Shape) *arch.WordCounter {
	return arch.NewWordCounter(f.Program.File, f.Convention.WordSize, len(f.Convention.Arguments), result)
}

// numbersOf returns what WordCounter.Next does for each parameter of a function.
func (f *finder) numbersOf(types *ctype.Graph, result ctype.ID, parameters []ctype.ID) []int {
	c, numbers := f.newCounter(shapeOf(types, result, 0)), make([]int, len(parameters))
	for i, id := range parameters {
		numbers[i] = c.Next(shapeOf(types, id, 0))
	}
	return numbers
}

// deepestType limits how far a type is followed, since a damaged one may hold itself.
const deepestType = 16

func shapeOf(types *ctype.Graph, id ctype.ID, depth int) arch.Shape {
	t := types.Type(types.Resolve(id))
	if t == nil || (t.Kind == ctype.Integer && t.Bits == 0) { // void
		return arch.Shape{Kind: ctype.Integer}
	}
	size, err := types.Size(id)
	if err != nil || size > largestStack || depth > deepestType || t.Vector {
		return arch.Shape{}
	}
	s := arch.Shape{Kind: t.Kind, Size: int(size), Align: int(size)}
	switch t.Kind {
	case ctype.Integer, ctype.Enum, ctype.Pointer:
		s.Kind, s.IsPlain = ctype.Integer, true
	case ctype.Float:
		if t.Format > ctype.Double {
			s.Kind = ctype.Struct
		}
	case ctype.Array:
		return shapeOf(types, t.Ref, depth+1)
	case ctype.Struct, ctype.Union:
		s.Kind, s.Align, s.IsPlain = ctype.Struct, 1, !t.NonTrivial && !t.InDoubt && t.Virtuals == nil && t.Align == 0
		for i := 0; i < len(t.Members) && s.IsPlain; i++ {
			inner := shapeOf(types, t.Members[i].Type, depth+1)
			s.Align, s.IsPlain = max(s.Align, inner.Align), inner.IsPlain && t.Members[i].Offset/8%uint64(max(inner.Align, 1)) == 0
		}
	default:
		return arch.Shape{}
	}
	return s
}

// declaredShape is shapeOf for the type of the current entry. It serves for a function of which only clones and inlined
// copies are left, and does not look into an aggregate.
func (r *instanceReader) declaredShape() arch.Shape {
	const refers, bytes, encoding, complexFloat, float = 0, 1, 2, 3, 4
	c := dwarf.NewCursor(dwarf.AttrType, dwarf.AttrByteSize, dwarf.AttrEncoding)
	offset, hasType := r.cursor.Ref(typeField)
	for range deepestType {
		if !hasType {
			return arch.Shape{Kind: ctype.Integer}
		}
		unit := r.cursor.Unit().Data().UnitAt(offset)
		if unit == nil {
			break
		}
		c.Start(unit)
		if !c.Seek(offset) {
			break
		}
		c.Decode()
		size, hasSize := c.Const(bytes)
		how, _ := c.Const(encoding)
		s := arch.Shape{Kind: ctype.Integer, Size: int(min(size, largestStack)), Align: int(min(size, largestStack))}
		switch {
		case c.Tag == dwarf.TagPointerType || c.Tag == dwarf.TagReferenceType:
			s.Size, s.Align = r.Convention.WordSize, r.Convention.WordSize
		case !hasSize && c.Tag != dwarf.TagTypedef && !c.Has(refers):
			return arch.Shape{}
		case !hasSize:
			offset, hasType = c.Ref(refers)
			continue
		case how == float:
			s.Kind = ctype.Float
		case how == complexFloat || (c.Tag != dwarf.TagBaseType && c.Tag != dwarf.TagEnumerationType):
			s.Kind = ctype.Struct
		}
		return s
	}
	return arch.Shape{}
}
