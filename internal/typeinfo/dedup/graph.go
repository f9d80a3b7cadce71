package dedup

import "github.com/innards-dev/innards/ctype"

// AddFamily appends the types of a graph, after those of its parent if that is
// not nil. It returns where each ID went.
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
			for _, t := range member.All() {
				u.AddType(names, t, refOf)
			}
		}
	}
	return refOf
}
