package canon

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Compilers stack qualifiers in different orders, and put those of an array on
// the array, on its elements, or on both. Here each appears once, on the
// elements, with const outermost and restrict innermost:
//
//	volatile -> array -> const -> volatile -> int    becomes
//	array -> const -> volatile -> int

// qualifiedType is a type that is not a qualifier, and a set of qualifiers.
type qualifiedType struct {
	base       dedup.Ref
	qualifiers uint16 // a bit for each kind
}

func passesThrough(k ctype.Kind) bool { return k == Alias || k.IsQualifier() }

func (r *Rewriter) requalify(ref dedup.Ref) {
	if t := r.strip(ref); r.err == nil {
		r.replacement[ref], r.replaced = r.build(t), true
	}
}

// strip follows a chain of qualifiers and aliases to its end, and collects the qualifiers.
func (r *Rewriter) strip(ref dedup.Ref) qualifiedType {
	nodes := r.unit.Nodes
	t, known := qualifiedType{}, false
	for r.path = r.path[:0]; passesThrough(nodes[ref].Kind); ref = nodes[ref].Ref {
		t, known = r.stripped[ref]
		if known {
			break
		}
		r.path = append(r.path, ref)
		if len(r.path) > len(nodes) {
			r.err = ErrCycle
			return t
		}
	}
	if !known {
		t = qualifiedType{base: ref}
	}
	for _, step := range slices.Backward(r.path) {
		if kind := nodes[step].Kind; kind != Alias {
			t.qualifiers |= 1 << kind
		}
		r.stripped[step] = t
	}
	return t
}

// build returns a node for t, going down through arrays and then copying them on the way up.
func (r *Rewriter) build(t qualifiedType) dedup.Ref {
	if t.base == 0 {
		t.base = r.unit.Add(Void(r.names))
	}
	if t.qualifiers == 0 {
		return t.base
	}
	var arrays []qualifiedType
	ref, known := r.built[t]
	for ; !known && r.unit.Nodes[t.base].Kind == ctype.Array; ref, known = r.built[t] {
		arrays = append(arrays, t)
		if len(arrays) > len(r.unit.Nodes) || r.err != nil {
			r.err = ErrCycle
			return 0
		}
		element := r.strip(r.unit.Nodes[t.base].Ref)
		t = qualifiedType{element.base, t.qualifiers | element.qualifiers}
	}
	if !known {
		ref = t.base
		for _, kind := range []ctype.Kind{ctype.Restrict, ctype.Volatile, ctype.Const} {
			if t.qualifiers&(1<<kind) != 0 {
				ref = r.unit.Add(dedup.Node{Kind: kind, Ref: ref})
			}
		}
	}
	for _, array := range slices.Backward(arrays) {
		copied := r.unit.Nodes[array.base]
		copied.Ref = ref
		ref = r.unit.Add(copied)
		r.built[array] = ref
	}
	return ref
}
