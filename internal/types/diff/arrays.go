package diff

import (
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// gcc drops the typedef of an array that is qualified, and clang keeps it:
//
//	typedef char id[16];   const id none;   // gcc: const char [16]; clang: const id
//
// So between the two, every use of such a typedef is written out, with its qualifiers on the elements.
// gcc also drops a qualifier that a typedef already has, so those go from both.

// qualifierSet has a bit for each kind of qualifier.
type qualifierSet uint32

// noStorage marks an array that a pointer or a typedef leads to. gcc may record none of its qualifiers.
const noStorage qualifierSet = 1 << ctype.Pointer

// spellOutArrays leaves the typedefs themselves, which are still compared by name.
func (in *input) spellOutArrays() {
	a := arraySpeller{in.Types, map[qualified]ctype.ID{}}
	spell := func(id ctype.ID) ctype.ID { return a.spell(qualified{id, 0}, 0) }
	var ids []ctype.ID
	for id := range in.Types.All() {
		ids = append(ids, id)
	}
	spelled := make([]ctype.Type, len(ids))
	for i, id := range ids {
		t := *in.Types.Type(id)
		spelled[i] = typeinfo.Relinked(t, spell)
		if t.Kind == ctype.Pointer || t.Kind == ctype.Typedef {
			spelled[i].Ref = a.spell(qualified{t.Ref, noStorage}, 0)
		}
	}
	in.Info = in.Renumbered(in.Types, spell)
	for i, id := range ids {
		*in.Types.Type(id) = spelled[i]
	}
}

type qualified struct {
	id         ctype.ID
	qualifiers qualifierSet
}

type arraySpeller struct {
	types *ctype.Graph
	done  map[qualified]ctype.ID
}

// strip takes the qualifiers off a type, and its typedefs too if asked.
func (a *arraySpeller) strip(q qualified, typedefs bool) qualified {
	for range cdecl.MaxDepth {
		switch t := a.types.Type(q.id); {
		case t != nil && t.Kind.IsQualifier():
			q = qualified{t.Ref, q.qualifiers | 1<<t.Kind}
		case t != nil && t.Kind == ctype.Typedef && typedefs:
			q.id = t.Ref
		default:
			return q
		}
	}
	return q
}

// spell takes a type that is the element of depth arrays.
func (a *arraySpeller) spell(q qualified, depth int) ctype.ID {
	bare := a.strip(q, true)
	t := a.types.Type(bare.id)
	if t == nil || t.Kind != ctype.Array || t.Vector || t.Source != "" || depth > cdecl.MaxDepth {
		outer := a.strip(q, false)
		repeated := outer.qualifiers & a.strip(qualified{outer.id, 0}, true).qualifiers
		if depth == 0 && repeated == 0 {
			return q.id
		}
		if depth > 0 && q.qualifiers&noStorage != 0 {
			return outer.id
		}
		return a.qualify(qualified{outer.id, outer.qualifiers &^ repeated})
	}
	if _, ok := a.done[bare]; !ok {
		array := *t
		array.Ref = a.spell(qualified{array.Ref, bare.qualifiers}, depth+1)
		a.done[bare] = a.types.Add(array)
	}
	return a.done[bare]
}

func (a *arraySpeller) qualify(q qualified) ctype.ID {
	for _, kind := range []ctype.Kind{ctype.Restrict, ctype.Volatile, ctype.Const} {
		if q.qualifiers&(1<<kind) != 0 {
			q.id = a.types.Add(ctype.Type{Kind: kind, Ref: q.id})
		}
	}
	return q.id
}
