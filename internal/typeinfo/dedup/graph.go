package dedup

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
)

// AddFamily appends the types of a parent and then those of a graph; either may
// be nil. It returns where each ID went: in an empty unit, a lone graph's IDs are its Refs.
func (u *Unit) AddFamily(names *Set, parent, g *ctype.Graph) func(ctype.ID) Ref {
	before, inherited := Ref(len(u.Nodes)-1), Ref(0)
	if parent != nil {
		inherited = Ref(parent.Len())
	}
	refOf := func(id ctype.ID) Ref {
		switch {
		case id == ctype.None:
			return 0
		case id > ctype.ChildBase:
			return before + inherited + Ref(id-ctype.ChildBase)
		}
		return before + Ref(id)
	}
	var fitted []Ref
	for _, member := range []*ctype.Graph{parent, g} {
		if member != nil {
			u.Nodes = slices.Grow(u.Nodes, member.Len())
			for _, t := range member.All() {
				ref := u.AddType(names, t, refOf)
				if t.Kind == ctype.Integer && t.Hidden && !t.IsBitField() {
					fitted = append(fitted, ref)
				}
			}
		}
	}
	u.widen(fitted, before+1)
	return refOf
}

// widen gives back the size of its whole integer to each bit-field that was written with a size to fit its width.
func (u *Unit) widen(fitted []Ref, first Ref) {
	if len(fitted) == 0 {
		return
	}
	sizes := map[Name]uint64{} // of the first of each name
	for _, n := range slices.Backward(u.Nodes[first:]) {
		if n.Kind == ctype.Integer {
			sizes[n.Name] = n.Size
		}
	}
	for _, ref := range fitted {
		if n := &u.Nodes[ref]; n.Bits > 0 {
			n.Size = max(n.Size, sizes[n.Name])
		}
	}
}
