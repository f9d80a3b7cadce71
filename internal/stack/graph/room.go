package graph

import "cmp"

// UnknownSize is the OwnStack of a Vector whose stack nothing gives a size.
const UnknownSize = -1

// Room is what the file has below the top of a stack. Each member is 0 if it is not known.
type Room struct {
	Top  uint64
	Size int64 // of the array or the region that is named as a stack
	Most int64 // the distance to whatever else lies below
}

// Limit cuts a size down to the Most.
func (r Room) Limit(size int64) int64 { return min(size, cmp.Or(r.Most, size)) }

// Fit returns the size of the stack, given the one that a symbol states, or 0.
func (r Room) Fit(stated int64) int64 {
	return r.Limit(min(cmp.Or(stated, r.Size), cmp.Or(r.Size, stated)))
}
