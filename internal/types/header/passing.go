package header

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// Which registers hold a struct depends on the types of its members. So one that
// has bytes in place of a member or of a gap may be passed in another way than its original.

// isPassedAlike reports whether a caller would pass and take each struct as the function does.
func (w *writer) isPassedAlike(function *ctype.Type) bool {
	alike := true
	function.Refs(func(id *ctype.ID) {
		t := w.resolved(*id)
		n := w.nodes[t]
		alike = alike && !w.passedOtherwise[t] && (n == nil || !n.hasStandIns)
	})
	return alike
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
