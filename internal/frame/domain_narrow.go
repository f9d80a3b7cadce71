package frame

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
)

// comparison is what the flags were set from. A size of 0 means something unknown.
type comparison struct {
	left, right value
	size        uint8
	field       insn.Field
}

// decide evaluates a comparison of two immediates, of an address with itself, or of two stack addresses.
// The stack pointer may be held against an aligned limit, which is then taken to be as low as it can be.
func (c *comparison) decide(when insn.Cond, sp *value) (holds, isDecided bool) {
	switch {
	case c.size == 0 || when >= insn.Sometimes:
		return false, false
	case c.left.isImmediateConstant() && c.right.isImmediateConstant(), c.left.isSameAddress(c.right):
		return evaluate(when, c.left.lo, c.right.lo, c.size), true
	case !c.left.isSlot() || !c.right.isSlot():
		return false, false
	}
	isAgainstLimit := when > insn.NotEqual && c.left == *sp && !sp.has(isRealigned)
	if c.left.flags() != c.right.flags() && !isAgainstLimit {
		return false, false
	}
	const someSP = 1 << 62 // so that offsets of either sign compare as addresses do
	return evaluate(when, c.left.lo+someSP, c.right.lo+someSP, 8), true
}

func evaluate(when insn.Cond, a, b uint64, size uint8) bool {
	a, b = a&ones(size), b&ones(size)
	var holds bool
	switch when &^ 1 { // each condition is next to its opposite
	case insn.Equal:
		holds = a == b
	case insn.Below:
		holds = a < b
	case insn.Above:
		holds = a > b
	case insn.Less:
		holds = binio.SignExtend(a, 8*size) < binio.SignExtend(b, 8*size)
	case insn.Greater:
		holds = binio.SignExtend(a, 8*size) > binio.SignExtend(b, 8*size)
	case insn.Negative:
		holds = binio.SignExtend(a-b, 8*size) < 0
	}
	return holds != (when&1 != 0)
}

// mirrored gives the condition that holds of the two sides swapped.
var mirrored = [insn.OtherTimes + 1]insn.Cond{
	insn.Equal: insn.Equal, insn.NotEqual: insn.NotEqual,
	insn.Below: insn.Above, insn.Above: insn.Below, insn.BelowOrEqual: insn.AboveOrEqual, insn.AboveOrEqual: insn.BelowOrEqual,
	insn.Less: insn.Greater, insn.Greater: insn.Less, insn.LessOrEqual: insn.GreaterOrEqual, insn.GreaterOrEqual: insn.LessOrEqual,
	insn.Negative: insn.Sometimes, insn.NotNegative: insn.Sometimes, insn.Sometimes: insn.Sometimes, insn.OtherTimes: insn.Sometimes,
}

// narrows reports whether the two outcomes of a condition may show different things of the values.
func (c *comparison) narrows(when insn.Cond) bool {
	if c.size == 0 || when >= insn.Sometimes {
		return false
	}
	if c.left.isConstant() == c.right.isConstant() {
		return c.left.isConstant()
	}
	return when > insn.NotEqual || c.left.isCounter() || c.right.isCounter()
}

// assume narrows the copies of a compared value, on a path where a condition holds.
func (d *domain) assume(s *state, c *comparison, when insn.Cond) {
	s.lastLoad.passBranch()
	if c.size == 0 || when >= insn.Sometimes {
		return
	}
	// These are pointers, since c may be a part of s, and narrowing leaves it alone.
	v, limit := &c.left, &c.right
	if v.isConstant() && limit.isConstant() {
		if !evaluate(when, v.lo, limit.lo, c.size) {
			d.forgetRefuted(s, v, when)
			d.forgetRefuted(s, limit, when)
		}
		return
	}
	if v.isConstant() {
		v, limit, when = limit, v, mirrored[when]
	}
	if limit.isConstant() && v.number() != 0 && v.multiple() == 1 {
		d.narrow(s, v, when, limit.lo&ones(c.size), c.size)
	}
}

// narrow applies the fact that the low size bytes of v stand in some relation to a limit.
func (d *domain) narrow(s *state, v *value, when insn.Cond, limit uint64, size uint8) {
	if v.isCounter() && v.hi <= ones(size) && (when == insn.NotEqual || limit >= manyMembers) {
		if step := &d.lastStep; *v == step.to && when == insn.NotEqual && limit == v.hi {
			trimCounter(s, step.from, when, step.from.hi)
		}
		trimCounter(s, *v, when, limit)
		return
	}
	switch when {
	case insn.Above, insn.Greater:
		s.eachCopy(v.number(), func(other *value) { raiseLeast(other, v, size, limit+1) })
	case insn.AboveOrEqual, insn.GreaterOrEqual:
		s.eachCopy(v.number(), func(other *value) { raiseLeast(other, v, size, limit) })
	case insn.Below:
		d.limitCopies(s, v, limit-1, size)
	case insn.BelowOrEqual:
		d.limitCopies(s, v, limit, size)
	case insn.Less, insn.LessOrEqual:
		most, mostPositive := limit, ones(size)>>1
		if when == insn.Less {
			most--
		}
		// A signed limit bounds an index only if that is known not to be negative.
		if v.kind() == interval && v.hi <= mostPositive && most <= mostPositive {
			d.limitCopies(s, v, most, size)
		}
	}
}

// counterStep is a checked index, and its sum with a constant. A loop that is unrolled
// whole tests only the sums, and what one test rules out must hold for the next:
//
//	cmp  r5, #3
//	bcs  done          r5: 0..2
//	add  r0, r5, #1
//	cmp  r0, #3
//	beq  done          r0: 1..2, and so r5: 0..1
//	add  r0, r5, #2
//	cmp  r0, #3
//	beq  done          r0: 2, and not 2..4
type counterStep struct{ from, to value }

// trimCounter takes the end off a loop's counter or pointer, where an unsigned comparison with a limit rules it out.
func trimCounter(s *state, v value, when insn.Cond, limit uint64) {
	var most uint64
	switch {
	case when == insn.BelowOrEqual:
		most = limit
	case when == insn.Below, when == insn.NotEqual && limit == v.hi:
		most = limit - 1
	default:
		return
	}
	if most < v.lo || most >= v.hi {
		return
	}
	trimmed := between(v.lo, lastMember(v, most), v.stride, v.flags()|isChecked).identified(v.identity())
	s.eachCopy(v.number(), func(other *value) {
		if *other == v {
			*other = trimmed
		}
	})
}

// lastMember returns the greatest member of a sequence that is at most some number.
func lastMember(v value, most uint64) uint64 { return v.lo + (most-v.lo)/v.stride*v.stride }

// forgetRefuted forgets a constant on a path that it rules out. The path is walked all the same, and must not index
// a table with it. Addresses stay, and so does the 0 of a weak function that is not defined.
func (d *domain) forgetRefuted(s *state, v *value, when insn.Cond) {
	if v.number() == 0 || v.has(isImmediate) {
		return
	}
	isNullTest := v.lo == 0 && when <= insn.NotEqual
	if !isNullTest && (v.lo == 0 || !d.mayBeAddress(*v)) {
		s.eachCopy(v.number(), func(other *value) { *other = value{} })
	}
}

// raiseLeast starts an index that has no limit from its least value. A compiler may fold a subtraction
// of that into the address of a table, which then seems to be the table before it.
func raiseLeast(v, compared *value, size uint8, least uint64) {
	const farthest = 4096
	if least < 2 || least > farthest || v.multiple() != 1 {
		return
	}
	switch {
	case v.kind() == unknown:
		*v = v.withKind(progression)
		v.lo, v.stride = least, 1
	case v.kind() == interval && v.stride == 1 && v.lo < least && least < v.hi && v.hi <= ones(size) && v.width() == compared.width():
		v.lo = least
	}
}

func (d *domain) limitCopies(s *state, v *value, most uint64, size uint8) {
	if v.width() != 0 {
		size = min(size, v.width())
	}
	if most < manyMembers && most <= ones(size) {
		s.eachCopy(v.number(), func(other *value) { *other = d.limited(*other, size, most).identified(other.identity()) })
	}
}

// limited applies the fact that the low size bytes of the value with v's number are at most most.
func (d *domain) limited(v value, size uint8, most uint64) value {
	width, multiple := v.width(), uint64(v.multiple())
	if width == 0 {
		width = d.word
	}
	isPointer := v.kind() == progression && v.lo != 0 && d.mayBeAddress(v)
	exceedsWidth := most > ones(width) || (v.isSignExtended() && most > ones(width)>>1)
	isWhole := width <= size || (v.kind() == interval && v.hi/multiple <= ones(size))
	hi := most * multiple
	switch {
	case v.isConstant(), v.kind() == hint, isPointer, exceedsWidth:
		return v
	case v.kind() == lowBytes && v.stride == uint64(size) && v.hi <= most:
		return v
	case !isWhole && multiple == 1:
		return lowBytesBetween(0, most, size, v.sign())
	case !isWhole:
		return v
	case v.kind() == progression && v.has(isInduction) && v.lo <= hi:
		return between(v.lo, lastMember(v, hi), v.stride, isChecked)
	case v.kind() == interval && v.lo <= hi:
		return between(v.lo, lastMember(v, min(v.hi, hi)), v.stride, isChecked|v.flags()&(isAddress|isMerged))
	}
	return between(0, hi, multiple, isChecked)
}
