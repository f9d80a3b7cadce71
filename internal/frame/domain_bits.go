package frame

import "github.com/innards-dev/innards/internal/binio"

func (d *domain) and(a, b value) value {
	if a.isConstant() {
		a, b = b, a
	}
	if !b.isConstant() {
		return value{}
	}
	mask := b.lo
	unit := -mask & d.mask // that the mask rounds down to, if it is one of that kind
	switch {
	case a.isConstant():
		return constant(a.lo&mask, (a.flags()|b.flags())&isAddress)
	case a.kind() == stackAddress && isPowerOfTwo(unit) && d.signed(mask) < 0:
		return d.align(a, unit)
	case a.kind() == stackAddress && d.Header != 0 && mask > 0 && isPowerOfTwo(mask+1):
		return remainderOf(a, mask+1)
	case d.staysExceptionReturn(a, ^mask):
		return ofKind(exceptionReturn)
	case a.isFromReturn() && d.signed(mask) < 0:
		return ofKind(derivedReturn)
	case a.kind() == status && mask&modeBits == modeBits:
		return ofKind(status)
	case a.kind() == choice && unit == 2 && d.CodeBit != 0: // it clears the CodeBit
		return a
	case mask == 0xff:
		return d.extend(a, 1, false)
	case mask == 0xffff:
		return d.extend(a, 2, false)
	case mask == 0xffffffff:
		return d.extend(a, 4, false)
	case a.kind() == interval && isPowerOfTwo(mask+1) && a.hi <= mask:
		return a
	case d.signed(mask) >= 0:
		return between(0, mask, lowestBit(mask), 0)
	case unit == 1<<8 && a.isData(): // x86 clears the low byte before it sets that
		return lowBytesBetween(0, 0, 1, 0)
	}
	return unknownWith(a.sign())
}

// staysExceptionReturn reports whether v may be a handler's EXC_RETURN, and still is one with some bits changed.
func (d *domain) staysExceptionReturn(v value, changed uint64) bool {
	mayBeOne := v.kind() == returnAddress || v.kind() == exceptionReturn
	return mayBeOne && d.ExceptionReturn != 0 && changed&d.ExceptionReturn == 0
}

// align rounds a stack address down. The stack pointer is taken to be aligned to a word, and no better.
func (d *domain) align(v value, unit uint64) value {
	word := int64(d.word)
	if int64(unit) <= word {
		return stackAt(v.offset()&-int64(unit), v.flags())
	}
	return stackAt(v.offset()&-word-(int64(unit)-word), v.flags()|isRealigned)
}

// modeBits are those of a status that choose the stack pointer.
const modeBits = 0x1f

func sparesMode(v value) bool { return v.kind() == interval && (v.lo|v.stride)&modeBits == 0 }

func (d *domain) or(a, b value) value {
	switch {
	case a.isConstant() && b.isConstant():
		return constant(a.lo|b.lo, (a.flags()|b.flags())&isAddress)
	case b.isConstant() && b.lo == 0:
		return a
	case a.kind() == choice && b.isConstant() && b.lo == d.CodeBit:
		return a
	case a.isConstant() && a.lo == 0:
		return b
	case b.isConstant() && d.staysExceptionReturn(a, b.lo):
		return ofKind(exceptionReturn)
	case a.kind() == status && sparesMode(b), b.kind() == status && sparesMode(a):
		return ofKind(status)
	case a.kind() == lowBytes && a.hi == 0 && b.kind() == interval && b.hi <= ones(uint8(a.stride)):
		return lowBytesBetween(b.lo, b.hi, uint8(a.stride), 0)
	case a.kind() == stackAddress:
		return stackAt(a.offset(), a.flags()|isInexact)
	case a.kind() == interval && b.kind() == interval && a.hi < manyMembers && b.hi < manyMembers:
		stride := lowestBit(a.lo | a.stride | b.lo | b.stride)
		return between(0, (a.hi+b.hi)&-stride, stride, 0)
	}
	return value{}
}

// shiftRight shifts the low size bytes of v.
func (d *domain) shiftRight(v value, by, size uint8, isSigned bool) value {
	v = d.asInterval(d.extend(v, size, isSigned))
	switch {
	case by == 0:
		return v
	case v.isConstant() && isSigned:
		return constant(uint64(d.signed(v.lo)>>by)&d.mask, 0)
	case v.kind() == interval && (!isSigned || d.signed(v.hi) >= 0):
		stride := uint64(1)
		if v.stride&(1<<by-1) == 0 {
			stride = v.stride >> by
		}
		return between(v.lo>>by, v.hi>>by, stride, v.flags()&isChecked)
	case v.kind() == stackAddress:
		return value{tag: tagOf(shiftedStack, v.flags()), lo: v.lo, stride: uint64(by)}
	case v.isFromReturn():
		return ofKind(derivedReturn)
	case !isSigned:
		return between(0, ones(size)>>by, 1, 0)
	}
	return unknownWith(v.sign())
}

// extend keeps the low bytes of v, and fills the rest with zeros or with their sign. A size of 0 is the whole word.
func (d *domain) extend(v value, size uint8, isSigned bool) value {
	if size == 0 || size >= d.word {
		return v
	}
	return d.truncate(v, size, isSigned)
}

func (d *domain) truncate(v value, size uint8, isSigned bool) value {
	most := ones(size)
	if isSigned {
		most >>= 1
	}
	switch {
	case v.has(isPlaced) && size < 4:
		v = value{}
	case v.kind() == interval && v.hi <= most:
		return v
	case v.kind() == progression && size == 4 && v.lo <= most: // an index stays inside its array
		return v
	case v.isConstant() && isSigned:
		return constant(uint64(binio.SignExtend(v.lo, 8*size))&d.mask, v.flags()&(isAddress|isPlaced))
	case v.isConstant():
		return constant(v.lo&most, v.flags()&(isAddress|isPlaced))
	case v.kind() == lowBytes && uint64(size) <= v.stride && v.hi <= most:
		return between(v.lo, v.hi, 1, isChecked).asLowBytesOf(v, size, isSigned)
	case v.kind() == choice:
		extended, ok := d.extendChoice(v, size, isSigned)
		if ok && extended.lo == v.lo {
			return v
		}
		if ok {
			return extended
		}
	}
	var low value
	switch stride := lowestBit(v.lo | v.stride); {
	case size == 4 && v.sign() != 0:
		low = unknownWith(mayBeNegative)
	case isSigned:
	case v.kind() == interval && stride <= most:
		low = between(0, most&-stride, stride, 0)
	default:
		low = between(0, most, 1, 0)
	}
	return low.asLowBytesOf(v, size, isSigned)
}
