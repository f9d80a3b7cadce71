package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// maxGrowth is how often a block may be walked before its ranges and choices stop growing.
const maxGrowth = 32

// merge makes into hold for the paths of from too, and reports whether it changed.
// Walks counts how often the block has been walked: a change after that means a loop.
func (w *Walker) merge(into, from *state, walks int) (changed bool) {
	for r := range w.registers {
		a, b := &into.regs[r], &from.regs[r]
		if (!a.isBlank() || b.has(foreign) || b.kind() == stack) && *a != *b {
			joined := w.join(*a, *b, walks)
			changed = changed || joined != *a
			*a = joined
		}
	}
	kept := into.slots[:0]
	for _, mine := range into.slots {
		theirs := from.slotAt(mine.offset)
		if theirs == nil || theirs.size != mine.size {
			changed = changed || mine.value.kind() != unknown || mine.value.name() != 0
			continue
		}
		if mine.value != theirs.value {
			joined := w.join(mine.value, theirs.value, walks)
			changed = changed || joined != mine.value
			mine.value = joined
		}
		kept = append(kept, mine)
	}
	into.slots = kept
	if into.compared != from.compared && into.compared.size != 0 {
		into.compared, changed = comparison{}, true
	}
	if into.lastLoad.size != 0 {
		into.lastLoad, changed = loaded{}, true
	}
	if into.holds != from.holds && into.holds != insn.Always {
		into.holds, changed = insn.Always, true
	}
	if into.guessed && !from.guessed {
		into.guessed, changed = false, true
	}
	return changed
}

// join returns a value that holds whenever either does.
func (w *Walker) join(a, b value, walks int) value {
	if (a.kind() == stack) != (b.kind() == stack) {
		w.mergesFrameAddress = true
	}
	isForeign := (a.tag | b.tag) & foreign
	if a.kind() == unknown && a.name() != b.name() {
		return value{tag: a.tag&(backward|dropped) | b.vague().flags() | isForeign}
	}
	joined := w.joinNameless(a.nameless(), b.nameless(), walks)
	if joined.kind() <= number {
		joined.tag |= isForeign
	}
	if a.identity() == b.identity() && joined.kind() < stack {
		return joined.namedAs(a)
	}
	return joined
}

func (w *Walker) joinNameless(a, b value, walks int) value {
	switch {
	case a == b:
		return a
	case a.kind() == stack && b.kind() == stack:
		return joinStack(a, b, walks)
	case max(a.kind(), b.kind()) == excReturn && min(a.kind(), b.kind()) == returnAddr:
		return value{tag: excReturn}
	case a.kind() >= returnAddr && b.kind() >= returnAddr:
		return value{tag: nearReturn}
	case (a.kind() == hint || b.kind() == hint) && a.lo == b.lo && (a.kind() == number || a.kind() == hint) && (b.kind() == number || b.kind() == hint):
		if a.hi == b.hi && a.stride == b.stride {
			return a.withKind(hint)
		}
	case a.kind() == returnAddr && b.isConstant() && b.has(resumption):
		return someLabel(b.lo)
	case b.kind() == returnAddr && a.isConstant() && a.has(resumption):
		return someLabel(a.lo)
	case a.kind() == choice || b.kind() == choice || w.isCode(a) || w.isCode(b):
		if joined, ok := w.either(a, b); ok && (walks < maxGrowth || joined.lo == a.lo) {
			joined.tag |= a.flags() & b.tag & resumption
			return joined
		}
	case a.kind() == number && b.kind() == number:
		return w.joinNumbers(a, b, walks)
	case a.kind() == narrow && b.kind() == narrow && a.stride == b.stride && walks < maxGrowth:
		return value{tag: narrow, lo: min(a.lo, b.lo), hi: max(a.hi, b.hi), stride: a.stride}
	case a.kind() == indexed && stepsFrom(a, b):
		a.tag |= b.vague().flags()
		if b.kind() == indexed && !b.has(stepped) {
			a.tag &^= stepped
		}
		return a
	case a.kind() == number && b.kind() == indexed && stepsFrom(b, a):
		return b
	}
	return value{tag: a.vague().flags() | b.vague().flags() | (a.flags()|b.flags())&dropped}
}

// isCode reports whether v is one address of code. Such values are kept apart, as a range would take in the code between.
func (w *Walker) isCode(v value) bool {
	return v.isConstant() && (v.has(resumption) || (v.lo&w.CodeBit == w.CodeBit && w.program.Holds(v.lo, !v.has(address)) && w.program.Callee(v.lo&^w.CodeBit).Entry))
}

func joinStack(a, b value, walks int) value {
	f := a.flags() | b.flags()
	if a.lo != b.lo {
		f |= inexact
	}
	if b.offset() < a.offset() && walks > 0 {
		return stackAt(a.offset(), f|falling)
	}
	return stackAt(min(a.offset(), b.offset()), f)
}

// joinNumbers does not let a range grow with each turn of a loop. A counter that climbs keeps its start and its step.
// So does a pointer into a constant table, once a second turn has shown that it does not just move to another table.
// If the loop compares that pointer with a limit, the range first grows to the limit, and stays there if the loop keeps to it.
func (w *Walker) joinNumbers(a, b value, walks int) value {
	const maxStep = 4096
	all := span(a, b)
	isPointer := walks > 0 && a.lo != 0 && w.program.Holds(a.lo, !a.has(address))
	switch {
	case a.isConstant() && w.signed(a.lo) <= 0 && w.signed(b.lo) < w.signed(a.lo) && walks > 0:
		return value{tag: backward}
	case walks == 0:
		return all
	case all.lo == a.lo && all.hi == a.hi && all.stride == a.stride:
		all.tag |= a.tag & stepped
		return all
	case all.lo != a.lo || all.stride > maxStep:
		return value{}
	case a.isConstant() && isPointer:
		all.tag |= stepped
		return all
	case a.isConstant() && b.isConstant(), all.stride == a.stride && all.hi == a.hi+a.stride && isOneRun(a):
		if isPointer && walks < maxGrowth && a.has(stepped) {
			if limited, ok := w.growToLimit(all); ok {
				return limited
			}
		}
		return value{tag: indexed | stepped | all.tag&address, lo: a.lo, stride: all.stride}
	}
	return value{}
}

// growToLimit ends a range at its last member below the limit of the last comparison, or failing that, at the limit.
func (w *Walker) growToLimit(v value) (value, bool) {
	if w.lastLimit < v.hi || (w.lastLimit-v.lo)/v.stride >= wide {
		return v, false
	}
	v.hi = max(v.hi, v.lo+(w.lastLimit-1-v.lo)/v.stride*v.stride)
	v.tag |= stepped
	return v, true
}

// span returns the least range that holds two ranges.
func span(a, b value) value {
	lo, hi := min(a.lo, b.lo), max(a.hi, b.hi)
	stride := gcd(gcd(a.stride, b.stride), max(a.lo, b.lo)-lo)
	return between(lo, hi, stride, (a.flags()|b.flags())&address|a.flags()&b.tag&checked)
}

// stepsFrom reports whether v is the indexed value start, or a step on from it, and so not in some other table.
func stepsFrom(start, v value) bool {
	if v.kind() != indexed && v.kind() != number {
		return false
	}
	return v.stride%start.stride == 0 && (v.lo == start.lo || v.lo == start.lo+start.stride) &&
		(v.kind() == indexed || (v.stride <= start.stride && isOneRun(v)))
}

// isOneRun tells a range that an index makes in one table from one that only takes in the addresses of several.
func isOneRun(v value) bool { return v.has(checked|stepped) || v.count() <= 3 || v.count() > wide }
