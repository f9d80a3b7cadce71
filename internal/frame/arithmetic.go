package frame

import "math/bits"

// offsetBy adds a constant, whose flags say whether it is an address.
func (w *Walker) offsetBy(v value, n uint64, f tag) value {
	if v.kind() == number && f&certain == 0 {
		v.tag &^= certain
	}
	if n == 0 {
		return v
	}
	f &= address
	switch v.kind() {
	case number:
		if lo, hi := (v.lo+n)&w.mask, (v.hi+n)&w.mask; lo <= hi {
			return between(lo, hi, v.stride, v.tag&(address|checked|certain|stepped)|f)
		}
	case indexed:
		return value{tag: indexed | v.tag&(address|backward|stepped) | f, lo: (v.lo + n) & w.mask, stride: v.stride}
	case choice:
		return w.mapChoice(v, 0, n)
	case hint:
		return asHint(w.offsetBy(v.withKind(number), n, f))
	case stack:
		return stackAt(v.offset()+w.signed(n), v.flags())
	case returnAddr, nearReturn, excReturn:
		return value{tag: nearReturn}
	case unknown, narrow:
		if f != 0 {
			return value{tag: indexed | address | v.tag&backward, lo: n & w.mask, stride: 1}
		}
	}
	return v.vague()
}

func (w *Walker) add(a, b value) value {
	switch {
	case b.isConstant():
		return w.offsetBy(a, b.lo, b.flags())
	case a.isConstant():
		return w.offsetBy(b, a.lo, a.flags())
	case a.kind() == stack:
		return w.indexStack(a, b)
	case b.kind() == stack:
		return w.indexStack(b, a)
	case a.kind() >= returnAddr || b.kind() >= returnAddr:
		return value{tag: nearReturn}
	case a.kind() == hint:
		return w.addToHint(a, b)
	case b.kind() == hint:
		return w.addToHint(b, a)
	case areMultiples(a, b):
		return w.remultiply(a, uint64(a.times())+uint64(b.times()))
	}
	if target, ok := w.addPlace(b, a); ok {
		return target
	}
	if target, ok := w.addPlace(a, b); ok {
		return target
	}
	a, b = w.asNumber(a), w.asNumber(b)
	if b.kind() == indexed {
		a, b = b, a
	}
	switch {
	case a.kind() == number && b.kind() == number:
		if hi, carry := bits.Add64(a.hi, b.hi, 0); carry == 0 && hi <= w.mask {
			return between(a.lo+b.lo, hi, gcd(a.stride, b.stride), (a.flags()|b.flags())&address|a.flags()&b.tag&checked)
		}
	case a.kind() == indexed && (b.kind() == indexed || (b.kind() == number && ((b.lo == 0 && !b.has(address)) || b.has(checked)))):
		flags := a.vague().flags() | b.vague().flags() | (a.tag|b.tag)&address
		return value{tag: indexed | flags, lo: (a.lo + b.lo) & w.mask, stride: gcd(a.stride, b.stride)}
	}
	return value{tag: a.vague().flags() | b.vague().flags()}
}

// addToHint indexes a jump table, or adds its base to an entry.
func (w *Walker) addToHint(base, v value) value {
	switch {
	case v.kind() == number:
		return asHint(w.add(base.withKind(number), v))
	case v.kind() == choice && base.lo == base.hi:
		return w.doubt(w.mapChoice(v, 0, base.lo))
	}
	return value{}
}

func asHint(v value) value {
	if v.kind() != number {
		return value{}
	}
	return v.withKind(hint)
}

// indexStack adds an index to a stack address. A compiler folds the 12 of a[12 + i] into the address,
// so an index that is not known to be positive may lead below it.
func (w *Walker) indexStack(base, index value) value {
	base = base.nameless()
	base.tag |= inexact
	index = w.asNumber(index)
	isRange := index.kind() == number && w.signed(index.lo) <= w.signed(index.hi)
	if isRange || (index.kind() == indexed && index.has(stepped)) {
		base.lo += uint64(min(w.signed(index.lo), 0))
	} else {
		base.tag |= falling
	}
	return base
}

func (w *Walker) subtract(a, b value) value {
	switch {
	case a.isSameAddress(b):
		return constant(0, certain)
	case b.isConstant():
		return w.offsetBy(a, -b.lo, b.tag&certain)
	case a.isSlot() && b.isSlot() && !a.has(realigned) && !b.has(realigned):
		return constant((a.lo-b.lo)&w.mask, 0)
	case a.kind() == stack && b.kind() != stack:
		return stackAt(a.offset(), a.flags()|inexact|falling)
	case areMultiples(a, b) && a.times() > b.times():
		return w.remultiply(a, uint64(a.times()-b.times()))
	case a.isConstant() && b.kind() == number && a.lo >= b.hi:
		return between(a.lo-b.hi, a.lo-b.lo, b.stride, a.tag&address|b.tag&checked)
	case a.isConstant() && (a.has(address) || w.program.Holds(a.lo, true)):
		return value{tag: indexed | address | backward, lo: a.lo, stride: 1}
	case a.isConstant() && w.signed(a.lo) <= 0, a.kind() == number && a.stride >= wide: // x<<30 - x is how Thumb negates an index
		return value{tag: backward}
	}
	return value{}
}

// areMultiples reports whether both are multiples of one number, as in the x*2 + x that steps through a table.
func areMultiples(a, b value) bool {
	return a.name() != 0 && a.withTimes(1).identity() == b.withTimes(1).identity() && a.kind() != choice && b.kind() != choice
}

// remultiply returns another multiple of the number that v is a multiple of.
func (w *Walker) remultiply(v value, times uint64) value {
	if t := uint64(v.times()); v.kind() == number {
		v.lo, v.hi, v.stride = v.lo/t, v.hi/t, max(v.stride/t, 1)
	} else if v.kind() == indexed {
		v = v.withKind(unknown)
		v.stride = 0
	}
	v.tag = v.withTimes(1)
	return w.multiply(v, times)
}

func (w *Walker) multiply(v value, by uint64) value {
	var product value
	switch {
	case by == 1:
		return v
	case v.isConstant():
		return constant(v.lo*by&w.mask, address) // execute-only Thumb-1 builds addresses by shifts
	case by == 0:
		return constant(0, 0)
	case v.kind() == stackPage && by == 1<<v.stride:
		return w.align(stackAt(v.offset(), v.flags()), by)
	case v.kind() >= returnAddr:
		return value{tag: nearReturn}
	case v.kind() >= stack:
		return value{}
	case v.kind() == choice && by&(by-1) == 0:
		return w.mapChoice(v, uint8(bits.TrailingZeros64(by)), 0)
	case v.kind() == choice:
		return w.multiply(w.asNumber(v), by)
	case v.kind() == number && v.hi <= w.mask/by, v.kind() == narrow && by == 1<<(8*(uint64(w.word)-v.stride)):
		step := v.stride
		if v.kind() == narrow {
			step = 1
		}
		product = between(v.lo*by, v.hi*by, step*by, v.tag&checked)
	case w.signed(by) < 0 && w.signed(by) > -wide:
		return value{tag: backward}
	case by >= wide && by&(by-1) == 0:
		return between(0, w.mask&-by, by, 0) // on its way to being shifted right again
	case by >= wide:
		return value{}
	case v.kind() == indexed:
		if v.stride >= wide {
			return value{}
		}
		product = value{tag: indexed | v.tag&(backward|stepped), lo: v.lo * by & w.mask, stride: v.stride * by}
	default:
		product = value{tag: indexed | v.vague().flags(), stride: by}
	}
	if by < 256 && uint64(v.times())*by < 256 {
		product.tag |= v.withTimes(v.times() * uint8(by)).identity()
	}
	return product
}

func (w *Walker) signed(n uint64) int64 { return signExtend(n, w.word) }
