package header

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// Which registers hold a struct depends on the types of its members. So one that
// has bytes in place of a member or of a gap may be passed in another way than its original.

// isPassedAlike reports whether a caller would pass and take each struct as the function does.
func (w *writer) isPassedAlike(function *ctype.Type) bool {
	alike := true
	function.Refs(func(id *ctype.ID) {
		n := w.nodes[w.resolved(*id)]
		alike = alike && (n == nil || !n.hasStandIns)
	})
	return alike
}

// isPassedByAddress reports whether C++ may pass a class, and those derived from it, as C passes no struct.
func isPassedByAddress(class *ctype.Type) bool {
	hasVtable := slices.ContainsFunc(class.Members, func(m ctype.Member) bool { return cdecl.IsVtablePointer(m.Name) })
	return class.NonTrivial || class.Virtuals != nil || hasVtable
}

// mayPassByAddress reports whether a C++ function takes or returns a class of which too little is known.
func (w *writer) mayPassByAddress(function Symbol) bool {
	byValue := false
	function.Type.Refs(func(id *ctype.ID) { byValue = byValue || cdecl.IsAggregate(w.resolved(*id)) })
	return byValue && w.fromCTF && strings.HasPrefix(function.Name, "_Z")
}

// findStandIns needs n and its members to have been laid out.
func (w *writer) findStandIns(n *node) {
	n.hasStandIns = n.hasStandIns || slices.ContainsFunc(n.fields, func(f field) bool {
		t := cdecl.Element(w.g, f.typ)
		if f.padding > 0 || f.form == filler || f.form == opaque || t == nil || w.target.isBlob(t) {
			return true
		}
		return w.nodes[t] != nil && w.nodes[t].hasStandIns
	})
}
