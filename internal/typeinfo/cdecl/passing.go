package cdecl

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
)

// IsPassedByAddress reports whether C++ may pass a class, and whatever holds one, as C passes no struct.
func IsPassedByAddress(class *ctype.Type) bool {
	hasVtable := slices.ContainsFunc(class.Members, func(m ctype.Member) bool { return IsVtablePointer(m.Name) })
	return class.NonTrivial || class.Virtuals != nil || hasVtable
}

// Holders returns the types that pass a test, and all that hold one by value, or stand for one.
func Holders(g *ctype.Graph, test func(*ctype.Type) bool) map[*ctype.Type]bool {
	var queue []*ctype.Type
	holders := map[*ctype.Type][]*ctype.Type{}
	for _, t := range g.All() {
		if test(t) {
			queue = append(queue, t)
		}
		if t.Kind == ctype.Array || t.Kind == ctype.Typedef || t.Kind.IsQualifier() {
			holders[g.Type(t.Ref)] = append(holders[g.Type(t.Ref)], t)
		}
		for _, m := range t.Members {
			holders[g.Type(m.Type)] = append(holders[g.Type(m.Type)], t)
		}
	}
	found := map[*ctype.Type]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if t := queue[0]; !found[t] {
			found[t], queue = true, append(queue, holders[t]...)
		}
	}
	return found
}
