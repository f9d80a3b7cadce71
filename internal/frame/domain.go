package frame

import "math/bits"

// domain is the arithmetic of values. Each operation returns a value that holds for all the members of its operands.
type domain struct {
	*context
	body    *body
	choices choiceLists

	// threshold is the constant that an interval was last compared with. Widening stops there first.
	threshold uint64
	lastStep  counterStep
	// hasJoinedStackAddress says that a stack address met something else, and so is no longer followed.
	hasJoinedStackAddress bool
}

func (d *domain) reset() {
	d.choices.reset()
	d.threshold, d.lastStep, d.hasJoinedStackAddress = 0, counterStep{}, false
}

// offsetBy adds a constant, whose flags say whether it is an address.
func (d *domain) offsetBy(v value, n uint64, f flags) value {
	if v.kind() == interval && f&isImmediate == 0 {
		v = v.without(isImmediate)
	}
	if n == 0 {
		return v
	}
	f &= isAddress
	switch v.kind() {
	case interval:
		if lo, hi := (v.lo+n)&d.mask, (v.hi+n)&d.mask; lo <= hi {
			return between(lo, hi, v.stride, v.flags()&(isAddress|isChecked|isImmediate|isInduction|isMerged|isPlaced)|f)
		}
	case progression:
		return progressionFrom((v.lo+n)&d.mask, v.stride, v.flags()&(isAddress|mayBeNegative|isInduction)|f)
	case choice:
		return d.mapChoice(v, 0, n)
	case hint:
		return asHint(d.offsetBy(v.withKind(interval), n, f))
	case stackAddress:
		return stackAt(v.offset()+d.signed(n), v.flags())
	case returnAddress, derivedReturn, exceptionReturn:
		return ofKind(derivedReturn)
	case unknown, lowBytes:
		if f != 0 { // an address plus an index of which nothing is known
			return progressionFrom(n&d.mask, 1, isAddress|v.flags()&mayBeNegative)
		}
	}
	return unknownWith(v.sign())
}

func (d *domain) add(a, b value) value {
	switch {
	case b.isConstant():
		return d.offsetBy(a, b.lo, b.flags())
	case a.isConstant():
		return d.offsetBy(b, a.lo, a.flags())
	case a.kind() == stackAddress:
		return d.indexStack(a, b)
	case b.kind() == stackAddress:
		return d.indexStack(b, a)
	case a.isFromReturn() || b.isFromReturn():
		return ofKind(derivedReturn)
	case a.kind() == hint:
		return d.addToHint(a, b)
	case b.kind() == hint:
		return d.addToHint(b, a)
	case areMultiples(a, b):
		return d.otherMultiple(a, uint64(a.multiple())+uint64(b.multiple()))
	}
	if target, ok := d.addOwnAddress(b, a); ok {
		return target
	}
	if target, ok := d.addOwnAddress(a, b); ok {
		return target
	}
	return d.addSequences(d.asInterval(a), d.asInterval(b))
}

func (d *domain) addSequences(a, b value) value {
	if b.kind() == progression {
		a, b = b, a
	}
	stride, addressFlag := GCD(a.stride, b.stride), (a.flags()|b.flags())&isAddress
	// An interval that only takes in the addresses of several tables would give a false start.
	isIndex := b.kind() == interval && ((b.lo == 0 && !b.has(isAddress)) || (b.has(isChecked) && !b.has(isMerged)))
	switch {
	case a.kind() == interval && b.kind() == interval:
		if hi, carry := bits.Add64(a.hi, b.hi, 0); carry == 0 && hi <= d.mask {
			return between(a.lo+b.lo, hi, stride, addressFlag|a.flags()&b.flags()&isChecked|(a.flags()|b.flags())&isMerged)
		}
	case a.kind() == progression && (b.kind() == progression || isIndex):
		return progressionFrom((a.lo+b.lo)&d.mask, stride, addressFlag|a.sign()|b.sign())
	}
	return unknownWith(a.sign() | b.sign())
}

// addToHint indexes a jump table, or adds its base to an entry.
func (d *domain) addToHint(base, v value) value {
	switch {
	case v.kind() == interval:
		return asHint(d.add(base.withKind(interval), v))
	case v.kind() == choice && base.lo == base.hi:
		return d.markGuessed(d.mapChoice(v, 0, base.lo))
	}
	return value{}
}

func asHint(v value) value {
	if v.kind() != interval {
		return value{}
	}
	return v.withKind(hint)
}

// indexStack adds an index to a stack address. A compiler folds the 12 of a[12 + i] into the address,
// so an index that is not known to be positive may lead below it.
func (d *domain) indexStack(base, index value) value {
	if index.kind() == stackPadding {
		return d.pad(base, index)
	}
	index = d.asInterval(index)
	hasLeast := (index.kind() == interval && d.signed(index.lo) <= d.signed(index.hi)) || (index.kind() == progression && index.has(isInduction))
	if !hasLeast {
		return stackAt(base.offset(), base.flags()|isInexact|mayBeLower)
	}
	return stackAt(base.offset()+min(d.signed(index.lo), 0), base.flags()|isInexact)
}

func (d *domain) subtract(a, b value) value {
	switch {
	case a.isSameAddress(b):
		return constant(0, isImmediate)
	case b.isConstant():
		return d.offsetBy(a, -b.lo, b.flags()&isImmediate)
	case a.isSlot() && b.isSlot() && !a.has(isRealigned) && !b.has(isRealigned):
		return constant((a.lo-b.lo)&d.mask, 0)
	case a.isConstant() && b.kind() == stackRemainder:
		return paddingOf(a.lo, b)
	case a.kind() == stackAddress && b.kind() == stackPadding:
		return d.unpad(a, b)
	case a.kind() == stackAddress && b.kind() == stackRemainder:
		return d.pad(a, paddingOf(0, b))
	case a.kind() == stackAddress && b.kind() != stackAddress:
		return stackAt(a.offset(), a.flags()|isInexact|mayBeLower)
	case areMultiples(a, b) && a.multiple() > b.multiple():
		return d.otherMultiple(a, uint64(a.multiple()-b.multiple()))
	case a.isConstant() && b.kind() == interval && a.lo >= b.hi:
		return between(a.lo-b.hi, a.lo-b.lo, b.stride, a.flags()&isAddress|b.flags()&(isChecked|isMerged))
	case a.isConstant() && (a.has(isAddress) || d.mayBeAddress(a)):
		return progressionFrom(a.lo, 1, isAddress|mayBeNegative)
	case a.isConstant() && d.signed(a.lo) <= 0:
		return unknownWith(mayBeNegative)
	case a.kind() == interval && a.stride >= manyMembers: // x<<30 - x is how Thumb negates an index
		return unknownWith(mayBeNegative)
	}
	return value{}
}

// otherMultiple returns another multiple of the value that v is a multiple of.
func (d *domain) otherMultiple(v value, multiple uint64) value {
	switch old := uint64(v.multiple()); v.kind() {
	case interval:
		v.lo, v.hi, v.stride = v.lo/old, v.hi/old, max(v.stride/old, 1)
	case progression:
		v = v.withKind(unknown)
		v.stride = 0
	}
	v.tag = v.withMultiple(1)
	return d.multiply(v, multiple)
}

func (d *domain) multiply(v value, by uint64) value {
	switch {
	case by == 1:
		return v
	case v.isConstant():
		return constant(v.lo*by&d.mask, isAddress) // execute-only Thumb-1 builds addresses by shifts
	case by == 0:
		return constant(0, 0)
	case v.kind() == shiftedStack && by == 1<<v.stride:
		return d.align(stackAt(v.offset(), v.flags()), by)
	case v.isFromReturn():
		return ofKind(derivedReturn)
	case !v.isData():
		return value{}
	case v.kind() == choice && isPowerOfTwo(by):
		return d.mapChoice(v, uint8(bits.TrailingZeros64(by)), 0)
	case v.kind() == choice:
		return d.multiply(d.asInterval(v), by)
	}
	product, isRelated := d.scale(v, by)
	if multiple := uint64(v.multiple()) * by; isRelated && by < 256 && multiple < 256 {
		return product.identified(v.withMultiple(uint8(multiple)).identity())
	}
	return product
}

// scale is multiply for a value that has several members. It reports whether the product may keep the value's number.
func (d *domain) scale(v value, by uint64) (product value, isRelated bool) {
	switch {
	case v.kind() == interval && v.hi <= d.mask/by: // what is scaled is an index into one array, merged or not
		return between(v.lo*by, v.hi*by, v.stride*by, v.flags()&isChecked), true
	case v.kind() == lowBytes && by == 1<<(8*(uint64(d.word)-v.stride)): // the unknown bytes are shifted out
		return between(v.lo*by, v.hi*by, by, v.flags()&isChecked), true
	case d.signed(by) < 0 && d.signed(by) > -manyMembers:
		return unknownWith(mayBeNegative), false
	case by >= manyMembers && isPowerOfTwo(by): // on its way to being shifted right again
		return between(0, d.mask&-by, by, 0), false
	case by >= manyMembers, v.kind() == progression && v.stride >= manyMembers:
		return value{}, false
	case v.kind() == progression:
		return progressionFrom(v.lo*by&d.mask, v.stride*by, v.flags()&(mayBeNegative|isInduction)), true
	}
	return progressionFrom(0, by, v.sign()), true
}
