package frame

import "slices"

// maxJumpTable is the most entries that are read of a jump table whose index has no limit.
const maxJumpTable = 4096

// jumpIndirectly follows a jump to a computed address: a switch, a computed goto or a tail call.
func (w *Walker) jumpIndirectly(s *state, to *value) {
	w.distrustMemory(s)
	switch {
	case to.kind == choice:
		var elsewhere []Table
		for _, t := range w.choices[to.lo] {
			if !w.jumpThrough(s, &t) {
				elsewhere = append(elsewhere, t)
			}
		}
		if elsewhere != nil {
			if slices.ContainsFunc(elsewhere, func(t Table) bool { return !t.isConstant() && !t.checked || t.doubtful }) {
				w.jumpSomewhere(s)
			}
			rest := w.chooseAmong(elsewhere)
			w.tailSite(s, &rest)
		}
	case to.kind == number && to.count() <= maxJumpTable && w.isLabel(to.lo&^w.CodeBit):
		for at := to.lo; at <= to.hi; at += to.stride {
			if w.isLabel(at &^ w.CodeBit) {
				w.branch(s, at)
			}
		}
		w.jumpSomewhere(s)
	case (to.kind == indexed || to.kind == number) && w.isLabel(to.lo&^w.CodeBit):
		w.jumpSomewhere(s)
	default:
		w.jumpSomewhere(s)
		if !w.jumpToLabels(s) || w.isBalanced(s) {
			w.tailSite(s, to)
		}
	}
}

// jumpThrough follows a table that leads into the code being walked, and reports whether it is one.
func (w *Walker) jumpThrough(s *state, t *Table) bool {
	if t.isConstant() {
		inside := w.isLabel(t.add &^ w.CodeBit)
		if inside {
			w.branch(s, t.add)
		}
		return inside
	}
	count := t.Count
	if count == 0 {
		count = maxJumpTable
	}
	first, inside := w.firstInside(t, count)
	if !inside {
		return false
	}
	if t.checked {
		first = 0
	}
	// A table among the code ends where the first of its targets after it starts.
	end := ^uint64(0)
	for i := first; i < count; i++ {
		at := t.Start + i*t.Stride
		to, ok := w.entry(t, i)
		if !t.checked && (at >= end || i > first && w.startsOtherTable(at) || !w.isLabel(to) && !w.isEnd(to)) || !ok {
			break
		}
		if to > at {
			end = min(end, to)
		}
		if p := partAmong(w.parts, at); p != nil {
			p.mark(Range{at, at + uint64(t.size)}, literal)
		}
		if !w.isEnd(to) {
			w.branch(s, to)
		}
	}
	if !t.checked || t.doubtful {
		w.jumpSomewhere(s)
	}
	return true
}

func (w *Walker) entry(t *Table, i uint64) (uint64, bool) {
	n, ok := w.tableEntry(t.Start+i*t.Stride, t.size)
	return t.address(i, n, w.word) &^ w.CodeBit, ok
}

// firstInside tells a jump table from a table of functions. It may start with entries that are never used.
func (w *Walker) firstInside(t *Table, count uint64) (uint64, bool) {
	const maxUnused = 2
	for i := range count {
		to, ok := w.entry(t, i)
		if ok && to != w.function.Entry && partAmong(w.parts, to) != nil {
			return i, true
		}
		if !ok || !t.checked && !w.isEnd(to) && (i >= maxUnused || w.program.Callee(to).Entry) {
			break
		}
	}
	return 0, false
}

// isEnd reports whether an address is just past the function, where clang sends the cases that cannot happen.
func (w *Walker) isEnd(address uint64) bool {
	return w.ownPart(address) == nil && w.ownPart(address-1) != nil
}

func (w *Walker) startsOtherTable(address uint64) bool {
	return slices.ContainsFunc(w.choices, func(list []Table) bool { return len(list) > 0 && list[len(list)-1].Start == address })
}

// branch is transfer for one of several targets.
func (w *Walker) branch(s *state, to uint64) {
	w.branched.copyFrom(s)
	w.transfer(&w.branched, to&^w.CodeBit)
}

// jumpToLabels follows a computed goto to the labels that are reached at this depth, and reports whether there are any.
// Those that nothing reaches are left to the sweep.
func (w *Walker) jumpToLabels(s *state) (found bool) {
	for _, list := range [][]uint64{w.function.Labels, w.references} {
		for _, label := range list {
			if label &^= w.CodeBit; !w.isLabel(label) {
				continue
			}
			found = true
			if p := partAmong(w.parts, label); !w.isBalanced(s) || w.startsBlockAt(p, label, &s.regs[w.SP]) {
				w.reach(s, p, label)
			}
		}
	}
	return found
}

func (w *Walker) startsBlockAt(p *part, at uint64, sp *value) bool {
	head := p.heads[at-p.Start]
	return head != 0 && w.blocks[head].regs[w.SP] == *sp
}

func (w *Walker) tailSite(s *state, to *value) {
	w.result.Returns, w.returnsUnknown = true, true
	w.handOver(s, Callee{Keeps: w.Preserved}, func(depth int64, tail bool) { w.addSite(s, to, depth, tail) })
}
