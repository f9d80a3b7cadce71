package lift

import (
	"slices"

	"github.com/innards-dev/innards/internal/frame"
)

const (
	// motion is the flags that describe the multiple of a term's stride.
	motion = Up | Down | Indexed | Signed
	// largestStride keeps strides and spans within their fields.
	largestStride = 1 << 24
)

// anyTerm is a number of which nothing is known.
var anyTerm = Term{Stride: 1, Flags: Up | Indexed}

func magnitude(n int64) uint32 {
	n = max(n, -n)
	if n > largestStride || n < 0 {
		return uint32(min(uint64(n&-n), largestStride))
	}
	return uint32(n)
}

// moved returns t with the offset and the multiple of another term added.
// What has already been moved up by an unknown amount is in an array, so a later move down does not take it lower.
func (t Term) moved(by Term) Term {
	t.Offset += by.Offset
	switch {
	case by.Stride == 0:
		return t
	case t.Stride == 0:
		t.Span = by.Span
	case t.Span == 0 || by.Span == 0 || t.Span+by.Span > largestStride:
		if t.Span == 0 && t.Flags&Up != 0 {
			by.Flags &^= Down
		}
		t.Span = 0
	default:
		t.Span += by.Span
	}
	t.Stride, t.Flags = frame.GCD(t.Stride, by.Stride), t.Flags|by.Flags&motion
	return t
}

// times returns a number multiplied by a constant.
func (t Term) times(n int64) Term {
	t.Offset *= n
	t.Flags, t.Folded, t.Late = t.Flags&^IsAddress, 0, 0
	if t.Stride == 0 || n == 0 {
		return Term{Offset: t.Offset}
	}
	span := uint64(t.Span) * uint64(magnitude(n))
	t.Stride, t.Span = magnitude(int64(t.Stride)*int64(magnitude(n))), 0
	if span <= largestStride && max(n, -n) <= largestStride {
		t.Span = uint32(span)
	}
	if n != 1 {
		t.Flags &^= Signed
	}
	switch {
	case n > 0:
	case t.Span != 0:
		t.Offset -= int64(t.Span)
	case t.Flags&(Up|Down) != Up|Down:
		t.Flags ^= Up | Down
	}
	return t
}

// hull returns a number that takes in two others.
func hull(a, b Term) Term {
	if a.Offset > b.Offset {
		a, b = b, a
	}
	gap := b.Offset - a.Offset
	both := Term{Offset: a.Offset, Stride: frame.GCD(frame.GCD(a.Stride, b.Stride), magnitude(gap)), Flags: (a.Flags | b.Flags) & motion}
	if both.Stride == 0 {
		return both
	}
	isLimited := func(t Term) bool { return t.Stride == 0 || t.Span != 0 }
	if isLimited(a) && isLimited(b) && uint64(gap) < largestStride {
		both.Span = max(a.Span, uint32(gap)+b.Span)
	}
	if gap != 0 {
		both.Flags |= Up
	}
	return both
}

// asNumber describes some terms as a number, to be added to an address.
func asNumber(terms []Term) (n Term) {
	isFirst := true
	for _, t := range terms {
		switch {
		case t.Flags&shadow != 0:
			continue
		case t.From != Constant:
			t = Term{Offset: min(t.Offset, 0), Stride: 1, Flags: Up | Indexed | t.Flags&Signed}
		}
		if isFirst {
			n, isFirst = t, false
		} else {
			n = hull(n, t)
		}
	}
	return n
}

// readingsOf is asNumber for an index into a global. With i+10 the 10 may be a part of the index, or the
// distance to the array from an address that serves several variables, so both readings are kept.
func readingsOf(terms []Term) (readings []Term) {
	isOpen := func(t Term) bool { return t.Flags&shadow == 0 && (t.From != Constant || t.Flags&Indexed != 0) }
	if !slices.ContainsFunc(terms, isOpen) {
		return []Term{asNumber(terms)}
	}
	for _, t := range terms {
		switch {
		case t.Flags&shadow != 0:
		case t.From == Constant:
			t.Flags &^= IsAddress | Summand | Mangled
			readings = addTerm(readings, t)
		default:
			index := Term{Stride: 1, Flags: Up | Indexed | t.Flags&Signed}
			readings = addTerm(addTerm(readings, index), index.moved(Term{Offset: t.Offset}))
		}
	}
	// A plain number beside an index is one of its values.
	readings = slices.DeleteFunc(readings, func(t Term) bool {
		return t.Stride == 0 && slices.ContainsFunc(terms, func(other Term) bool { return other.From != Constant && other.Flags&shadow == 0 })
	})
	if len(readings) > mostNumbers {
		return []Term{asNumber(terms)}
	}
	return readings
}

// addTerm keeps a list free of repeats.
func addTerm(terms []Term, t Term) []Term {
	if slices.Contains(terms[max(len(terms)-2*mostConstants, 0):], t) {
		return terms
	}
	return append(terms, t)
}
