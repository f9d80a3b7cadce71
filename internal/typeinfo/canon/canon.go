// Package canon rewrites a unit's types so that one C type has one form,
// whichever compiler or debug format described it. Without that, types from
// gcc, clang and -gctf would never merge.
package canon

import (
	"errors"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Kinds of node that a reader may use, and that Rewrite does away with.
const (
	// Alias stands for its Ref.
	Alias ctype.Kind = 0x80 + iota
	// BitField is Bits bits of the integer or enum that its Ref leads to.
	BitField
)

// ErrCycle is the fault of a typedef, qualifier or array that leads back to itself.
var ErrCycle = errors.New("a type is made of itself")

// Rewriter holds the buffers for rewriting one unit after another.
//
// It takes an enum's sign from the integer that its Ref leads to, or else from
// a Detail of ctype.Signed, and then clears both.
type Rewriter struct {
	// KeepsEnums leaves the integer of an enum's bit-field with a Ref to its declared type.
	KeepsEnums bool

	names *dedup.Set
	unit  *dedup.Unit
	err   error

	replaced    bool
	replacement []dedup.Ref // by Ref; 0 for a node that stays
	path        []dedup.Ref // scratch, for the chain that is being followed
	enums       []dedup.Ref

	// These remember results, so that long chains are not followed again and again.
	underlying map[dedup.Ref]dedup.Ref
	stripped   map[dedup.Ref]qualifiedType
	built      map[qualifiedType]dedup.Ref
}

// NewRewriter returns a Rewriter for units whose names are in the given set.
func NewRewriter(names *dedup.Set) *Rewriter {
	return &Rewriter{
		names: names, underlying: map[dedup.Ref]dedup.Ref{},
		stripped: map[dedup.Ref]qualifiedType{}, built: map[qualifiedType]dedup.Ref{},
	}
}

// Start turns to a unit whose references are all in place.
func (r *Rewriter) Start(u *dedup.Unit) {
	r.unit, r.err, r.replaced, r.enums = u, nil, false, r.enums[:0]
	r.replacement = append(r.replacement[:0], make([]dedup.Ref, len(u.Nodes))...)
	clear(r.underlying)
	clear(r.stripped)
	clear(r.built)
}

// Rewrite makes the unit canonical. References held outside it must then go through Final.
func (r *Rewriter) Rewrite() error {
	for i := range dedup.Ref(len(r.replacement)) {
		switch n := &r.unit.Nodes[i]; n.Kind {
		case BitField:
			r.sizeBitField(i)
		case ctype.Enum:
			r.enums = append(r.enums, i)
		case Alias:
			r.requalify(i)
		case ctype.Const, ctype.Volatile, ctype.Restrict:
			if target := r.unit.Nodes[n.Ref].Kind; target == ctype.Array || passesThrough(target) {
				r.requalify(i)
			}
		}
		if r.err != nil {
			return r.err
		}
	}
	// This comes last, since a bit-field takes its sign from these.
	for _, i := range r.enums {
		r.unit.Nodes[i].Ref, r.unit.Nodes[i].Detail = 0, 0
	}
	if r.replaced {
		r.applyReplacements()
	}
	return nil
}

// Final returns the node that took the place of ref.
func (r *Rewriter) Final(ref dedup.Ref) dedup.Ref {
	if int(ref) < len(r.replacement) && r.replacement[ref] != 0 {
		return r.replacement[ref]
	}
	return ref
}

func (r *Rewriter) applyReplacements() {
	for i := range r.unit.Nodes {
		n := &r.unit.Nodes[i]
		n.Ref, n.Index = r.Final(n.Ref), r.Final(n.Index)
		if r.Final(dedup.Ref(i)) != dedup.Ref(i) {
			n.Kind = dedup.Omitted
		}
	}
	for i := range r.unit.Fields {
		r.unit.Fields[i].Type = r.Final(r.unit.Fields[i].Type)
	}
}

// Underlying follows typedefs, qualifiers and aliases.
func (r *Rewriter) Underlying(ref dedup.Ref) *dedup.Node {
	const worthRemembering = 8
	nodes := r.unit.Nodes
	r.path = r.path[:0]
	for nodes[ref].Kind == ctype.Typedef || passesThrough(nodes[ref].Kind) {
		if known, ok := r.underlying[ref]; ok {
			ref = known
			break
		}
		r.path = append(r.path, ref)
		if len(r.path) > len(nodes) {
			r.err = ErrCycle
			ref = 0
			break
		}
		ref = nodes[ref].Ref
	}
	if len(r.path) > worthRemembering {
		for _, step := range r.path {
			r.underlying[step] = ref
		}
	}
	return &nodes[ref]
}

// sizeBitField makes a bit-field an integer with the name and size of its base type.
func (r *Rewriter) sizeBitField(ref dedup.Ref) {
	field := &r.unit.Nodes[ref]
	base := r.Underlying(field.Ref)
	integer := dedup.Node{Kind: ctype.Integer, Name: base.Name, Size: base.Size, Detail: base.Detail, Bits: field.Bits, Reversed: base.Reversed}
	switch base.Kind {
	case ctype.Integer:
	case ctype.Enum:
		if stored := r.Underlying(base.Ref); stored.Kind == ctype.Integer {
			integer.Detail = stored.Detail & uint8(ctype.Signed)
		}
		integer.Name = r.names.Name(IntegerName(base.Size, integer.Detail != 0))
	default: // plain bits, of an enum that is only declared, say
		integer.Size, integer.Detail = (uint64(field.Bits)+63)/64*8, 0
		integer.Name = r.names.Name(IntegerName(integer.Size, false))
	}
	if r.KeepsEnums && (base.Kind == ctype.Enum || (base.Kind == ctype.Forward && ctype.Kind(base.Detail) == ctype.Enum)) {
		integer.Ref = field.Ref
	}
	*field = integer
}
