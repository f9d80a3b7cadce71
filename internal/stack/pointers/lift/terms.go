package lift

import (
	"math/bits"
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
	t.Stride, t.Flags, t.gain = frame.GCD(t.Stride, by.Stride), t.Flags|by.Flags&motion, max(t.gain, by.gain)
	return t
}

// times returns a number multiplied by a constant. Once that has been done by mostGain bits in all, the product may be
// meant to overflow, and only its low zero bits are known. Compilers divide the difference of two pointers so:
//
//	(p - keys) / 12  =  ((p - keys) >> 2) * 0xaaaaaaab      since 3 * 0xaaaaaaab is 1 in 32 bits
//
// The factor is negative, and may be spelled as shifts and sums, by 5, 17, 257, 65537 and -1. The quotient is 0, 1, 2...
func (t Term) times(n int64, mostGain uint8) Term {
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
	t.gain = min(t.gain+uint8(bits.Len64(uint64(max(n, -n))-1)), mostGain)
	if t.gain == mostGain && t.Span == 0 {
		known := t.Offset | int64(t.Stride)
		t.Stride, t.Flags = uint32(known&-known), t.Flags|Up|Indexed
		if n&(n-1) != 0 { // a shift may be scaling a quotient and the distance to its array
			t.Offset = 0
		}
	}
	switch {
	case n > 0:
	case t.Span != 0:
		t.Offset -= int64(t.Span)
	case t.Flags&Indexed != 0: // which may have been negative
		t.Flags |= Up | Down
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
	both.gain = max(a.gain, b.gain)
	isLimited := func(t Term) bool { return t.Stride == 0 || t.Span != 0 }
	if isLimited(a) && isLimited(b) && uint64(gap) < largestStride {
		both.Span = max(a.Span, uint32(gap)+b.Span)
	}
	if gap != 0 {
		both.Flags |= Up
	}
	return both
}

// asIndex returns what is known of a Var that is used as a number, without its offset.
func (t Term) asIndex() Term {
	return Term{Stride: 1, Flags: Up | Indexed | t.Flags&Signed, gain: t.gain}
}

// asNumber describes some terms as a number, to be added to an address.
func asNumber(terms []Term) (n Term) {
	isFirst := true
	for _, t := range terms {
		switch {
		case t.Flags&shadow != 0:
			continue
		case t.From != Constant:
			t = t.asIndex().moved(Term{Offset: min(t.Offset, 0)})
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
			index := t.asIndex()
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
