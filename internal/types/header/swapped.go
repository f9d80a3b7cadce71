package header

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// settleOrder reports whether a struct can have the other byte order as a whole.
// If only some of its numbers have that order, those become bytes.
func (w *writer) settleOrder(fields []field) (reversed bool) {
	isReversed := func(f field) bool { return f.form == plain && cdecl.IsReversed(w.g, f.typ) }
	if !slices.ContainsFunc(fields, isReversed) {
		return false
	}
	mixed := slices.ContainsFunc(fields, func(f field) bool {
		t := cdecl.Element(w.g, f.typ)
		isNumber := f.form == plain && t != nil && (t.Kind == ctype.Integer || t.Kind == ctype.Float || t.Kind == ctype.Enum)
		return isNumber && t.Size > 1 && !t.Reversed
	})
	for i, f := range fields {
		if mixed && isReversed(f) && !f.BitField {
			fields[i].form = opaque
		}
	}
	return !mixed
}
