package frame

func (w *Walker) and(a, b value) value {
	if a.isConstant() {
		a, b = b, a
	}
	if !b.isConstant() {
		return value{}
	}
	mask := b.lo
	unit := -mask & w.mask
	switch {
	case a.isConstant():
		return constant(a.lo&mask, (a.tag|b.tag)&address)
	case a.kind() == stack && unit&(unit-1) == 0 && w.signed(mask) < 0:
		return w.align(a, unit)
	case w.changesExceptionReturn(a, ^mask):
		return value{tag: excReturn}
	case a.kind() >= returnAddr && w.signed(mask) < 0:
		return value{tag: nearReturn}
	case a.kind() == choice && unit == 2 && w.CodeBit != 0:
		return a
	case mask == 0xff:
		return w.extend(a, 1, false)
	case mask == 0xffff:
		return w.extend(a, 2, false)
	case mask == 0xffffffff:
		return w.extend(a, 4, false)
	case a.kind() == number && mask&(mask+1) == 0 && a.hi <= mask:
		return a
	case w.signed(mask) >= 0:
		return between(0, mask, mask&-mask, 0)
	case unit == 1<<8 && a.kind() < stack:
		return value{tag: narrow, stride: 1}
	}
	return a.vague()
}

// changesExceptionReturn reports whether v may be a handler's EXC_RETURN, and still is one with some bits changed.
func (w *Walker) changesExceptionReturn(v value, changed uint64) bool {
	return (v.kind() == returnAddr || v.kind() == excReturn) && w.ExceptionReturn != 0 && changed&w.ExceptionReturn == 0
}

// align rounds a stack address down. The stack pointer is taken to be aligned to a word, and no better.
func (w *Walker) align(v value, unit uint64) value {
	word := int64(w.word)
	if int64(unit) <= word {
		return stackAt(v.offset()&-int64(unit), v.flags())
	}
	return stackAt(v.offset()&-word-(int64(unit)-word), v.flags()|realigned)
}

func (w *Walker) or(a, b value) value {
	switch {
	case a.isConstant() && b.isConstant():
		return constant(a.lo|b.lo, (a.flags()|b.flags())&address)
	case b.isConstant() && b.lo == 0, a.kind() == choice && b.isConstant() && b.lo == w.CodeBit:
		return a
	case a.isConstant() && a.lo == 0:
		return b
	case b.isConstant() && w.changesExceptionReturn(a, b.lo):
		return value{tag: excReturn}
	case a.kind() == narrow && a.hi == 0 && b.kind() == number && b.hi <= ones(uint8(a.stride)):
		return value{tag: narrow, lo: b.lo, hi: b.hi, stride: a.stride}
	case a.kind() == stack:
		return stackAt(a.offset(), a.flags()|inexact)
	case a.kind() == number && b.kind() == number && a.hi < wide && b.hi < wide:
		all := a.lo | a.stride | b.lo | b.stride
		step := all & -all
		return between(0, (a.hi+b.hi)&-step, step, 0)
	}
	return value{}
}

func (w *Walker) shiftRight(v value, by uint8, size uint8, signed bool) value {
	v = w.asNumber(w.extend(v, size, signed))
	switch {
	case by == 0:
		return v
	case v.isConstant() && signed:
		return constant(uint64(w.signed(v.lo)>>by)&w.mask, 0)
	case v.kind() == number && (!signed || w.signed(v.hi) >= 0):
		step := uint64(1)
		if v.stride&(1<<by-1) == 0 {
			step = v.stride >> by
		}
		return between(v.lo>>by, v.hi>>by, step, v.tag&checked)
	case v.kind() == stack:
		return value{tag: stackPage | v.flags(), lo: v.lo, stride: uint64(by)}
	case v.kind() >= returnAddr:
		return value{tag: nearReturn}
	case !signed:
		return between(0, ones(size)>>by, 1, 0)
	}
	return v.vague()
}

// extend keeps the low bytes of v, and fills the rest with zeros or with their sign.
func (w *Walker) extend(v value, size uint8, signed bool) value {
	if size == 0 || size >= w.word {
		return v
	}
	limit := ones(size)
	if signed {
		limit >>= 1
	}
	switch {
	case v.kind() == number && v.hi <= limit, v.kind() == indexed && size == 4 && v.lo <= limit:
		return v
	case v.isConstant() && signed:
		return constant(uint64(signExtend(v.lo, size))&w.mask, v.tag&address)
	case v.isConstant():
		return constant(v.lo&limit, v.tag&address)
	case v.kind() == narrow && uint64(size) <= v.stride && v.hi <= limit:
		return between(v.lo, v.hi, 1, checked).asViewOf(v, size, signed)
	case v.kind() == choice:
		if extended, ok := w.extendChoice(v, size, signed); ok && extended.lo == v.lo {
			return v
		} else if ok {
			return extended
		}
	}
	low := anyOfSize(size, signed)
	if size == 4 && v.vague().flags() != 0 {
		low = value{tag: backward}
	} else if step := (v.lo | v.stride) & -(v.lo | v.stride); v.kind() == number && !signed && step <= limit {
		low = between(0, limit&-step, step, 0)
	}
	return low.asViewOf(v, size, signed)
}

// asViewOf names v as the low bytes of another value, if that has a name.
func (v value) asViewOf(whole value, size uint8, signed bool) value {
	if whole.times() == 1 && (whole.view() == 0 || whole.view() >= size) && whole.kind() < stack {
		v.tag |= naming(whole.name(), size)
		if signed {
			v.tag |= signedView
		}
	}
	return v
}

// anyOfSize is an unknown number of fewer bytes than a register has.
func anyOfSize(size uint8, signed bool) value {
	if signed {
		return value{}
	}
	return between(0, ones(size), 1, 0)
}
