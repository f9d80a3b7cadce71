package members

import "github.com/innards-dev/innards/ctype"

// IsOpenEnded reports whether a struct ends in an array of one element or none, which leads to code. An object may have more:
//
//	struct table { struct state *target; action act[1]; };      act[2] is 8 bytes past the end, with words of 8
func (x *Index) IsOpenEnded(id ctype.ID) bool {
	for depth := range deepest {
		switch _, t := x.Bare(id); {
		case t == nil:
			return false
		case t.Kind == ctype.Array:
			return depth > 0 && t.Count <= 1 && x.LeadsToCode(t.Ref)
		case t.Kind != ctype.Struct || len(t.Members) == 0:
			return false
		default:
			id = t.Members[len(t.Members)-1].Type
		}
	}
	return false
}

// Overlap returns how many bytes from two places lie in both their types. An open-ended one goes as far as the other.
func (x *Index) Overlap(a, b Place) int64 {
	first, second := x.SizeOf(a.Type)-a.Offset, x.SizeOf(b.Type)-b.Offset
	switch isFirstOpen, isSecondOpen := x.IsOpenEnded(a.Type), x.IsOpenEnded(b.Type); {
	case isFirstOpen && isSecondOpen:
		const longestElement = 32 // words
		return max(first, second, 0) + longestElement*x.word
	case isFirstOpen:
		return second
	case isSecondOpen:
		return first
	}
	return min(first, second)
}
