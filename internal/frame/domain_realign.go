package frame

// Where the stack pointer must move in one step, so that the back chain is always in place, a frame is realigned thus:
//
//	clrlwi r0, r1, 26        r0 = SP mod 64             a stackRemainder
//	subfic r0, r0, -192      r0 = -192 - SP mod 64      a stackPadding
//	stwux  r1, r1, r0        SP = (SP & -64) - 192
//	subf   r30, r0, r1       r30 = the old SP, from which arguments are counted

// remainderOf returns a stack address modulo a power of two.
func remainderOf(address value, unit uint64) value {
	return value{tag: tagOf(stackRemainder, address.flags()), lo: address.lo, stride: unit}
}

// paddingOf returns a constant less a remainder.
func paddingOf(n uint64, remainder value) value {
	remainder.hi = n
	return remainder.withKind(stackPadding)
}

// pad adds a stackPadding to a stack address.
func (d *domain) pad(address, padding value) value {
	if address.lo != padding.lo || address.flags() != padding.flags() {
		return stackAt(address.offset(), address.flags()|isInexact|mayBeLower)
	}
	return d.offsetBy(d.align(address, padding.stride), padding.hi, 0)
}

// unpad takes it off again.
func (d *domain) unpad(address, padding value) value {
	if before := stackAt(padding.offset(), padding.flags()); d.pad(before, padding) == address {
		return before
	}
	return stackAt(address.offset(), address.flags()|isInexact|mayBeLower)
}
