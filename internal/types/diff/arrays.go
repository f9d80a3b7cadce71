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

// qualifierSet has a bit for each kind of qualifier.
type qualifierSet uint32

// spellOutArrays leaves the typedefs themselves, which are still compared by name.
func (in *input) spellOutArrays() {
	a := arraySpeller{in.Types, map[qualified]ctype.ID{}}
	spell := func(id ctype.ID) ctype.ID { return a.spell(qualified{id, 0}, 0) }
	var ids []ctype.ID
	for id := range in.Types.All() {
		ids = append(ids, id)
	}
	for _, id := range ids {
		t := typeinfo.Relinked(*in.Types.Type(id), spell)
		*in.Types.Type(id) = t
	}
	in.Info = in.Renumbered(in.Types, spell)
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
		if depth == 0 {
			return q.id
		}
		return a.qualify(a.strip(q, false))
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
