package show

import (
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// A virtual base lies after a class's own data, at a place that only the vtable gives.
// So those bytes are not padding, and a class takes fewer bytes as a base than alone.

// classes remembers what is known of the virtual bases of structs.
type classes struct {
	g     *ctype.Graph
	known map[*ctype.Type]classFacts
}

func newClasses(g *ctype.Graph) *classes { return &classes{g, map[*ctype.Type]classFacts{}} }

type classFacts struct {
	// mayHaveVirtualBase is true of those that inherit one, and where the types do not say.
	mayHaveVirtualBase bool
	hasVirtualBase     bool
	dataBits           uint64 // up to the end of its last member
}

// base returns the class that a member is the base of, or nil.
func (c *classes) base(m ctype.Member) *ctype.Type {
	if t := c.g.Type(c.g.Resolve(m.Type)); m.Name == "" && t != nil && (t.Kind == ctype.Struct || t.Kind == ctype.Forward) {
		return t
	}
	return nil
}

func (c *classes) factsOf(t *ctype.Type, depth int) classFacts {
	facts, ok := c.known[t]
	if ok {
		return facts
	}
	if t.Kind == ctype.Forward || depth > cdecl.MaxDepth {
		return classFacts{mayHaveVirtualBase: true}
	}
	facts.hasVirtualBase = t.Virtuals != nil && len(t.Virtuals.Bases) > 0
	for _, m := range t.Members {
		place := cdecl.PlaceOf(c.g, m)
		if base := c.base(m); base != nil {
			inherited := c.factsOf(base, depth+1)
			facts.hasVirtualBase = facts.hasVirtualBase || inherited.hasVirtualBase
			facts.mayHaveVirtualBase = facts.mayHaveVirtualBase || inherited.mayHaveVirtualBase
			place.Bits = inherited.bitsAsBase(place.Bits)
		}
		if t.Virtuals == nil && cdecl.IsVtablePointer(m.Name) { // CTF does not say what it is for
			facts.mayHaveVirtualBase = true
		}
		facts.dataBits = max(facts.dataBits, place.Offset+place.Bits)
	}
	facts.mayHaveVirtualBase = facts.mayHaveVirtualBase || facts.hasVirtualBase
	if depth > 0 {
		c.known[t] = facts
	}
	return facts
}

func (f classFacts) bitsAsBase(whole uint64) uint64 {
	if f.hasVirtualBase {
		return f.dataBits
	}
	return whole
}
