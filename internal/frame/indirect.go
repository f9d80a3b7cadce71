package frame

import "slices"

// maxJumpTable is the most entries that are read of a jump table whose index has no limit.
const maxJumpTable = 4096

// jumpIndirectly follows a jump to a computed address: a switch, a computed goto or a tail call.
func (w *Walker) jumpIndirectly(s *state, to value) {
	w.distrustMemory(s)
	switch {
	case to.kind() == choice:
		var elsewhere []Table
		for _, t := range w.choices[to.lo] {
			if !w.jumpThrough(s, &t) {
				elsewhere = append(elsewhere, t)
			}
		}
		if elsewhere != nil {
			isVague := func(t Table) bool { return !t.isConstant() && !t.checked || t.doubtful }
			if slices.ContainsFunc(elsewhere, isVague) && (s.inlined == 0 || !w.returnsIntoWalk(s)) {
				w.jumpSomewhere(s)
			}
			rest := w.chooseAmong(elsewhere)
			w.tailSite(s, rest)
		}
	case to.kind() == number && to.count() <= maxJumpTable && w.isLabel(to.lo&^w.CodeBit):
		for at := to.lo; at <= to.hi; at += to.stride {
			if w.isLabel(at &^ w.CodeBit) {
				w.branch(s, at, true)
			}
		}
		w.jumpSomewhere(s)
	case (to.kind() == indexed || to.kind() == number) && w.isLabel(to.lo&^w.CodeBit):
		w.jumpSomewhere(s)
	case s.inlined != 0 && w.returnsIntoWalk(s):
		w.tailSite(s, to) // a thunk for an indirect call
	default:
		w.lostJump = true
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
			w.branch(s, t.add, false)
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
	read, end := Range{t.Start + first*t.Stride, 0}, ^uint64(0)
	for i := first; i < count; i++ {
		at := t.Start + i*t.Stride
		to, ok := w.entry(t, i)
		if !ok || !t.checked && (at >= end || at > read.Start && w.startsSomething(at) || !w.mayBeCase(s, to)) {
			break
		}
		if read.End = at + 1; to > at {
			end = min(end, to)
		}
		if p := partAmong(w.parts, at); p != nil {
			p.mark(Range{at, at + uint64(t.size)}, literal)
		}
		if !w.part.Sized && w.part.holds(to) && !w.isBalanced(s) && t.checked {
			w.result.Cases = append(w.result.Cases, to)
		}
		if !w.isEnd(to) {
			w.branch(s, to, !t.checked)
		}
	}
	if !t.checked {
		w.uncheckedTables = append(w.uncheckedTables, read)
	}
	if !t.checked || t.doubtful {
		w.jumpSomewhere(s)
	}
	return true
}

// mayBeCase tells an entry of a table from the bytes that follow its end.
func (w *Walker) mayBeCase(s *state, to uint64) bool {
	if !w.isLabel(to) {
		callee := w.program.Callee(to)
		return w.isEnd(to) || callee.Listed && callee.Nameless && !callee.Fresh
	}
	p := partAmong(w.parts, to)
	return p.heads[to-p.Start] == 0 || w.startsBlockAt(p, to, &s.regs[w.SP])
}

func (w *Walker) entry(t *Table, i uint64) (uint64, bool) {
	if t.through {
		n, ok := t.Entry(w.program, i, w.WordSize)
		return n &^ w.CodeBit, ok
	}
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

func (w *Walker) startsSomething(address uint64) bool {
	_, found := slices.BinarySearch(w.hindsight.references, address)
	return found
}

// branch is transfer for one of several targets.
func (w *Walker) branch(s *state, to uint64, guessed bool) {
	w.branched.copyFrom(s)
	w.branched.guessed = s.guessed || guessed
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
	for i := p.heads[at-p.Start]; i != 0; i = w.blocks[i].sibling {
		if w.blocks[i].regs[w.SP] == *sp {
			return true
		}
	}
	return false
}

func (w *Walker) tailSite(s *state, to value) {
	w.result.Returns, w.returnsUnknown = true, true
	w.handOver(s, Callee{Keeps: w.Preserved}, func(depth int64, tail bool) { w.addSite(s, to, depth, tail) })
}
