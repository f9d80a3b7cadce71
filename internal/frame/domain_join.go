package frame

// A value that changes after its block has been walked is in a loop, and is widened so that the walk ends.
// A pointer that steps through a table of five words at 0x100, up to a limit of 0x128, goes through these values:
//
//	visit 0   0x100                           a constant
//	visit 1   0x100..0x108 by 8               a second turn shows that it is not just moving to another table
//	visit 2   0x100..0x120 by 8               widened to the threshold, which the loop's test then keeps it below
//
// With no such limit, the third value is the progression 0x100, 0x108, ...

// maxVisits is how often a block may be walked before its intervals and choices stop growing.
const maxVisits = 32

// join returns a value that holds whenever either does. Visits counts how often a's block has been walked.
func (d *domain) join(a, b value, visits int) value {
	if (a.kind() == stackAddress) != (b.kind() == stackAddress) {
		d.hasJoinedStackAddress = true
	}
	foreignFlag := (a.flags() | b.flags()) & isForeign
	if a.kind() == unknown && a.number() != b.number() { // the most common case
		return unknownWith(a.flags()&(mayBeNegative|wasClobbered) | b.sign() | foreignFlag)
	}
	joined := d.joinAnonymous(a.anonymous(), b.anonymous(), visits)
	if joined.kind() <= interval {
		joined = joined.with(foreignFlag)
	}
	if a.has(isPlaced) || b.has(isPlaced) {
		joined = joined.placed()
	}
	if a.identity() == b.identity() && joined.isData() {
		return joined.identified(a.identity())
	}
	return joined
}

func (d *domain) joinAnonymous(a, b value, visits int) value {
	lesser, greater := min(a.kind(), b.kind()), max(a.kind(), b.kind())
	switch {
	case a == b:
		return a
	case lesser == stackAddress && greater == stackAddress:
		return joinStackAddresses(a, b, visits)
	case lesser == returnAddress && greater == exceptionReturn:
		return ofKind(exceptionReturn)
	case lesser >= returnAddress:
		return ofKind(derivedReturn)
	case greater == hint && (lesser == hint || lesser == interval) && a.lo == b.lo:
		if a.hi == b.hi && a.stride == b.stride {
			return a.withKind(hint)
		}
	case a.kind() == returnAddress && b.isConstant() && b.has(isInlinedReturn):
		return someLabel(b.lo)
	case b.kind() == returnAddress && a.isConstant() && a.has(isInlinedReturn):
		return someLabel(a.lo)
	case a.kind() == choice || b.kind() == choice || d.isCodeAddress(a) || d.isCodeAddress(b):
		if both, ok := d.union(a, b); ok && (visits < maxVisits || both.lo == a.lo) {
			return both.with(a.flags() & b.flags() & isInlinedReturn)
		}
	case lesser == interval && greater == interval:
		return d.widen(a, b, visits)
	case lesser == lowBytes && greater == lowBytes && a.stride == b.stride && visits < maxVisits:
		return lowBytesBetween(min(a.lo, b.lo), max(a.hi, b.hi), uint8(a.stride), 0)
	case a.kind() == progression && stepsFrom(a, b):
		if b.kind() == progression && !b.has(isInduction) {
			a = a.without(isInduction)
		}
		return a.with(b.sign())
	case a.kind() == interval && b.kind() == progression && stepsFrom(b, a):
		return b
	}
	return unknownWith(a.sign() | b.sign() | (a.flags()|b.flags())&wasClobbered)
}

// isCodeAddress reports whether v is one address of code. Such values are kept apart, as an interval would take in the code between.
func (d *domain) isCodeAddress(v value) bool {
	if !v.isConstant() {
		return false
	}
	return v.has(isInlinedReturn) || (d.fitsCode(v.lo) && d.mayBeAddress(v) && d.calleeOf(v.lo).IsEntry)
}

func joinStackAddresses(a, b value, visits int) value {
	f := a.flags() | b.flags()
	if a.lo != b.lo {
		f |= isInexact
	}
	if b.offset() < a.offset() && visits > 0 { // a loop moves it down
		return stackAt(a.offset(), f|mayBeLower)
	}
	return stackAt(min(a.offset(), b.offset()), f)
}

// widen joins two intervals. One that a loop makes climb keeps its start and its stride.
func (d *domain) widen(a, b value, visits int) value {
	const maxStride = 4096
	all := hull(a, b)
	if visits == 0 {
		return all
	}
	isPointer := a.lo != 0 && d.mayBeAddress(a)
	// A loop that assigns the addresses of several tables of one size is not stepping through one.
	isAssigned := isPointer && (b.isConstant() || (a.has(isInduction) && !b.isCounter()))
	takesOneStep := all.stride == a.stride && all.hi == a.hi+a.stride && isOneRun(a) && !isAssigned
	switch {
	case a.isConstant() && d.signed(a.lo) <= 0 && d.signed(b.lo) < d.signed(a.lo):
		return unknownWith(mayBeNegative)
	case all.lo == a.lo && all.hi == a.hi && all.stride == a.stride:
		return all.with(a.flags() & isInduction)
	case all.lo != a.lo || all.stride > maxStride:
		return value{}
	case a.isConstant() && isPointer:
		return all.with(isInduction)
	case !takesOneStep && (!a.isConstant() || !b.isConstant()):
		return value{}
	case isPointer && visits < maxVisits && a.has(isInduction) && d.threshold >= all.hi && (d.threshold-all.lo)/all.stride < manyMembers:
		// The last member below the threshold, or failing that, the threshold itself.
		all.hi = max(all.hi, all.lo+(d.threshold-1-all.lo)/all.stride*all.stride)
		return all.with(isInduction).without(isMerged)
	}
	return progressionFrom(a.lo, all.stride, isInduction|all.flags()&isAddress)
}

// hull returns the least interval that holds two intervals.
func hull(a, b value) value {
	lo, hi := min(a.lo, b.lo), max(a.hi, b.hi)
	stride := GCD(GCD(a.stride, b.stride), max(a.lo, b.lo)-lo)
	f := (a.flags()|b.flags())&(isAddress|isMerged) | a.flags()&b.flags()&isChecked
	isIndexRange := (a.lo == 0 && a.hi == hi) || (b.lo == 0 && b.hi == hi) // which the other adds nothing to
	if a.lo != b.lo && !isIndexRange {
		f |= isMerged
	}
	return between(lo, hi, stride, f)
}

// stepsFrom reports whether v is a progression's start, or a step on from it, and so not in some other table.
func stepsFrom(start, v value) bool {
	if !v.isSequence() || v.stride%start.stride != 0 || (v.lo != start.lo && v.lo != start.lo+start.stride) {
		return false
	}
	return v.kind() == progression || (v.stride <= start.stride && isOneRun(v))
}

// isOneRun tells an interval that an index makes in one table from one that only takes in the addresses of several.
func isOneRun(v value) bool {
	return v.count() <= 3 || (!v.has(isMerged) && (v.has(isChecked|isInduction) || v.count() > manyMembers))
}

// joinStates makes into hold for the paths of from too, and reports whether it changed.
func (d *domain) joinStates(into, from *state, visits int) (changed bool) {
	for r := range d.registers {
		a, b := &into.regs[r], &from.regs[r]
		// A blank value takes in any other, but a flag may spread to it, and a stack address is lost in it.
		staysBlank := a.isBlank() && !b.has(isForeign) && b.kind() != stackAddress
		if !staysBlank && *a != *b {
			joined := d.join(*a, *b, visits)
			changed = changed || joined != *a
			*a = joined
		}
	}
	changed = d.joinSlots(into, from, visits) || changed
	changed = (len(into.parked) > 0 && into.joinParked(from)) || changed
	return into.joinFacts(&from.pathFacts) || changed
}

func (d *domain) joinSlots(into, from *state, visits int) (changed bool) {
	kept := into.slots[:0]
	for _, mine := range into.slots {
		theirs := from.slotAt(mine.offset)
		if theirs == nil || theirs.size != mine.size {
			changed = changed || mine.value.kind() != unknown || mine.value.number() != 0
			continue
		}
		if mine.value != theirs.value {
			joined := d.join(mine.value, theirs.value, visits)
			changed = changed || joined != mine.value
			mine.value, mine.isGOT, mine.isStatus = joined, mine.isGOT && theirs.isGOT, mine.isStatus && theirs.isStatus
		}
		kept = append(kept, mine)
	}
	into.slots = kept
	return changed
}
