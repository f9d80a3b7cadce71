package members

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
)

// A pointer to a struct may be used for one that it is a member of, with no variable to show that:
//
//	struct base { F destroy; };  struct derived { struct base base; F on[3]; };
//	((struct derived *)b)->on[i]();       {base+8, in steps of 8} looks like b[i+1].destroy

// outerIndex is filled on its first use.
type outerIndex struct {
	// holders has the places at which each type is a member, or an element of one.
	holders map[ctype.ID][]Place
	// structs are those that lead to code.
	structs []ctype.ID
	words   map[Place][]Word
}

func (x *Index) outers() *outerIndex {
	if x.outer != nil {
		return x.outer
	}
	x.outer = &outerIndex{holders: map[ctype.ID][]Place{}, words: map[Place][]Word{}}
	for id, t := range x.All() {
		if t.Kind != ctype.Struct && t.Kind != ctype.Union {
			continue
		}
		if x.LeadsToCode(id) {
			x.outer.structs = append(x.outer.structs, id)
		}
		for _, m := range t.Members {
			inner, bare := x.Bare(m.Type)
			for bare != nil && bare.Kind == ctype.Array {
				inner, bare = x.Bare(bare.Ref)
			}
			if x.IsStruct(inner) {
				x.outer.holders[inner] = append(x.outer.holders[inner], Place{Type: id, Offset: int64(m.Offset / 8)})
			}
		}
	}
	return x.outer
}

// Around returns the pointers to functions that a place may be in the structs which have its type as a member, however deep.
// A place of the type ctype.None may be in any struct. The caller must not change the words.
func (x *Index) Around(p Place) []Word {
	o := x.outers()
	p.Type, _ = x.Bare(p.Type)
	words, isKnown := o.words[p]
	if isKnown {
		return words
	}
	o.words[p] = nil // which ends the cycles of a damaged file
	add := func(found []Word) {
		for _, w := range found {
			if w.Prototype != nil && !slices.ContainsFunc(words, func(other Word) bool { return other.Member == w.Member }) {
				words = append(words, w)
			}
		}
	}
	for i := 0; p.Type == ctype.None && i < len(o.structs); i++ {
		add(x.wordsInOne(Place{Type: o.structs[i], Offset: p.Offset, Stride: p.Stride}))
	}
	for _, holder := range o.holders[p.Type] {
		holder.Offset, holder.Stride = holder.Offset+p.Offset, p.Stride
		add(x.wordsInOne(holder))
		add(x.Around(holder))
	}
	o.words[p] = words
	return words
}
