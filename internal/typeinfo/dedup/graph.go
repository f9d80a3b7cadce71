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
	for _, member := range []*ctype.Graph{parent, g} {
		if member != nil {
			u.Nodes = slices.Grow(u.Nodes, member.Len())
			for _, t := range member.All() {
				u.AddType(names, t, refOf)
			}
		}
	}
	return refOf
}
