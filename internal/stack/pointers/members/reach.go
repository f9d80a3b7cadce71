package members

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/frame"
)

// mostPointers is how many LeadsToCode follows.
const mostPointers = 2

// LeadsToCode reports whether a type has a void pointer or a pointer to a function in it, or leads to the latter by a few pointers.
func (x *Index) LeadsToCode(id ctype.ID) bool { return x.leads(id, 0, 0) }

func (x *Index) leads(id ctype.ID, pointers, depth int) bool {
	kept, does := &x.summaryOf(id).leads[pointers], false
	if kept.isKnown {
		return kept.does
	}
	switch _, t := x.Bare(id); {
	case t == nil || depth > deepest:
	case x.isFunctionPointer(t):
		does = true
	case t.Kind == ctype.Pointer && x.kindOf(t) == Code:
		does = pointers == 0
	case t.Kind == ctype.Pointer:
		does = pointers < mostPointers && x.leads(t.Ref, pointers+1, depth+1)
	case t.Kind == ctype.Array:
		does = x.leads(t.Ref, pointers, depth+1)
	default:
		does = slices.ContainsFunc(t.Members, func(m ctype.Member) bool {
			return !strings.HasPrefix(m.Name, "_vptr") && x.leads(m.Type, pointers, depth+1)
		})
	}
	kept.isKnown, kept.does = true, does
	return does
}

// Reduce takes a place in an array of a type to the first element. It fails for one that is in a buffer, or in a type that leads to no code.
func (x *Index) Reduce(p Place) (Place, bool) {
	if !x.LeadsToCode(p.Type) {
		return p, false
	}
	id, t := x.Bare(p.Type)
	for t.Kind == ctype.Array {
		id, t = x.Bare(t.Ref)
	}
	p.Type = id
	size := x.SizeOf(id)
	if size == 0 {
		return p, false
	}
	if start, element := x.arrayAround(p); start > 0 && !x.LeadsToCode(element) && prototypeless(x.Words(p)) {
		return p, false
	}
	if (p.Offset >= size || p.Stride != 0) && x.IsOpenEnded(id) {
		return Place{Type: id, Stride: 1}, true // it may be in the last array, or in another such struct
	}
	p.Offset, p.Stride = (p.Offset%size+size)%size, frame.GCD(p.Stride, uint32(size))%uint32(size)
	return p, true
}

func prototypeless(words []Word) bool {
	return !slices.ContainsFunc(words, func(w Word) bool { return w.Prototype != nil })
}

// arrayAround returns the start of the element of the innermost array that a place is in, and its type. That is ctype.None if there is none.
func (x *Index) arrayAround(p Place) (start int64, element ctype.ID) {
	id, offset := p.Type, p.Offset
	for range deepest {
		_, t := x.Bare(id)
		switch {
		case t == nil || offset < 0 || t.Kind == ctype.Union:
			return start, element
		case t.Kind == ctype.Array:
			size := x.SizeOf(t.Ref)
			if size == 0 || (t.Count > 1 && offset >= size*int64(t.Count)) {
				return start, element
			}
			id, offset = t.Ref, offset%size
			start, element = p.Offset-offset, id
			continue
		}
		last := -1
		for i := range t.Members {
			if at := int64(t.Members[i].Offset / 8); at <= offset && (last < 0 || t.Members[i].Offset >= t.Members[last].Offset) {
				last = i
			}
		}
		if last < 0 {
			break
		}
		id, offset = t.Members[last].Type, offset-int64(t.Members[last].Offset/8)
	}
	return start, element
}

// Reach is Words for an access that need not keep to the type. One with a stride may be of any pointer in the array
// that it starts in. If it starts in none, or in one that starts the type, it may be of any pointer in the type.
func (x *Index) Reach(p Place) []Word {
	if p.Stride == 0 {
		return x.Words(p)
	}
	words, isKnown := x.reached[p]
	if isKnown {
		return words
	}
	start, element := x.arrayAround(p)
	if start == 0 {
		element = p.Type
	}
	words = slices.Clone(x.Words(p))
	x.eachPointer(element, start, 0, func(offset int64) {
		for _, w := range x.Words(Place{Type: p.Type, Offset: offset}) {
			if !slices.Contains(words, w) {
				words = append(words, w)
			}
		}
	})
	x.reached[p] = words
	return words
}

// eachPointer visits the offsets of the void pointers and pointers to functions in a type, with only the first element of each array.
func (x *Index) eachPointer(id ctype.ID, offset int64, depth int, visit func(int64)) {
	switch _, t := x.Bare(id); {
	case t == nil || depth > deepest || !x.LeadsToCode(id):
	case t.Kind == ctype.Pointer && x.kindOf(t) == Code:
		visit(offset)
	case t.Kind == ctype.Array:
		x.eachPointer(t.Ref, offset, depth+1, visit)
	default:
		for _, m := range t.Members {
			x.eachPointer(m.Type, offset+int64(m.Offset/8), depth+1, visit)
		}
	}
}
