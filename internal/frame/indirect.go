package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// maxJumpTable is the most entries that are read of a jump table whose index has no limit. The rest are left to the sweep.
const maxJumpTable = wide

// dispatchKey is a jump table, at one depth.
type dispatchKey struct {
	to      uint64 // the choice
	sp      value
	inlined int32
}

// dispatch is the jumps through one table. A threaded interpreter has one after each of its N labels.
// All but the first meet in one block, which goes on to the labels, so that there are 2N edges and not N squared.
type dispatch struct {
	first uint64
	block int32
}

// jumpIndirectly follows a jump to a computed address: a switch, a computed goto or a tail call.
func (w *Walker) jumpIndirectly(s *state, to value) {
	w.distrustMemory(s)
	w.jumpsByValue = true
	switch {
	case to.kind() == choice:
		if !w.joinDispatch(s, to) {
			w.jumpAmong(s, to)
		}
	case to.kind() == number && to.count() <= maxComputedJump && w.isLabel(to.lo):
		for at := to.lo; at <= to.hi; at += to.stride {
			if w.isLabel(at) {
				w.branch(s, at, true)
			}
		}
		w.jumpAnywhere(s)
	case (to.kind() == indexed || to.kind() == number) && w.isLabel(to.lo):
		w.jumpAnywhere(s)
		w.result.LosesJump = true
	case s.inlined != 0 && w.returnsIntoWalk(s):
		w.tailSite(s, to) // a thunk for an indirect call
	default:
		w.lostJump = true
		w.jumpSomewhere(s)
		if !w.hasLabels || w.isBalanced(s) {
			w.tailSite(s, to)
		} else {
			w.result.LosesJump = true
		}
	}
}

// maxComputedJump is the most places that are followed one by one, of a jump to an address plus a limited offset.
const maxComputedJump = 4096

// joinDispatch hands the state to the block of a table that another jump has followed, if there is one.
func (w *Walker) joinDispatch(s *state, to value) bool {
	key := dispatchKey{to.lo, s.regs[w.SP], s.inlined}
	d, known := w.dispatches[key]
	switch {
	case !known || d.first == w.edge.at:
		return false
	case d.block == 0:
		d.block = w.newBlock(s, w.part, w.edge.at)
		w.blocks[d.block].jumpsTo, w.dispatches[key] = to, d
		w.enqueue(d.block)
	default:
		w.rejoin(d.block, s)
	}
	return true
}

func (w *Walker) resumeDispatch(s *state, b *block) {
	w.edge.at, w.edge.afterCall, w.edge.taken = b.start, false, false
	w.fresh.Reset(0)
	w.fresh.Flow = insn.Jump
	w.inst = &w.fresh
	w.jumpAmong(s, b.jumpsTo)
}

// jumpAmong follows a jump to the members of a choice. Those that are not in the code being walked are tail calls.
func (w *Walker) jumpAmong(s *state, to value) {
	key := dispatchKey{to.lo, s.regs[w.SP], s.inlined}
	var elsewhere []Table
	for _, t := range w.choices[to.lo] {
		if !w.jumpThrough(s, &t) {
			elsewhere = append(elsewhere, t)
		}
	}
	if elsewhere == nil {
		if _, known := w.dispatches[key]; !known {
			w.dispatches[key] = dispatch{first: w.edge.at}
		}
		return
	}
	isVague := func(t Table) bool { return (!t.isConstant() && !t.Checked) || t.doubtful }
	if slices.ContainsFunc(elsewhere, isVague) && (s.inlined == 0 || !w.returnsIntoWalk(s)) {
		w.jumpSomewhere(s)
	}
	w.tailSite(s, w.chooseAmong(elsewhere))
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
	if t.Checked && w.runsPastItsEnd(t) {
		t.Checked = false
	}
	if t.Checked {
		first = 0
	}
	// A table among the code ends where the first of its targets after it starts.
	read, end := Range{t.Start + first*t.Stride, 0}, ^uint64(0)
	isWhole := first == 0 && t.Count != 0
	for i := first; i < count; i++ {
		at := t.Start + i*t.Stride
		to, ok := w.entry(t, i)
		isPastEnd := at >= end || (at > read.Start && w.startsSomething(at))
		if !ok || (!t.Checked && (isPastEnd || (!w.mayBeCase(s, to) && !w.mayBeColdCase(read.Start, at, to)))) {
			isWhole = false
			break
		}
		read.End = at + 1
		if to > at {
			end = min(end, to)
		}
		if p := partAmong(w.parts, at); p != nil {
			p.mark(Range{at, at + uint64(t.size)}, literal)
		}
		if !w.part.Sized && w.part.holds(to) && !w.isBalanced(s) && t.Checked {
			w.result.Cases = append(w.result.Cases, to)
		}
		if !w.isEnd(to) {
			w.branch(s, to, !t.Checked)
		}
	}
	if !t.Checked {
		w.uncheckedTables = append(w.uncheckedTables, read)
	}
	if !isWhole || t.doubtful {
		w.jumpAnywhere(s)
	}
	w.jumpedBy[t.Start] = true
	return true
}

// runsPastItsEnd reports whether the limit that was seen of an index is wider than its table,
// so that some entry leads into the middle of an instruction.
func (w *Walker) runsPastItsEnd(t *Table) bool {
	if w.Alignment != 1 || partAmong(w.parts, t.Start) != nil {
		return false // data among the code hides where the instructions start
	}
	for i := range t.Count {
		to, ok := w.entry(t, i)
		if !ok || w.isEnd(to) {
			continue
		}
		if w.ownPart(to) == nil && w.program.Callee(to).Entry {
			continue
		}
		if p := w.partAt(to); p == nil || (p.Sized && !p.has(to, boundary)) {
			return true
		}
	}
	return false
}

// mayBeColdCase allows for an entry that leads to a part of the function which has no name to show that it is one.
// Only the start of whatever follows the table tells such an entry from that.
func (w *Walker) mayBeColdCase(start, at, to uint64) bool {
	if partAmong(w.parts, at) != nil || w.ownPart(to) != nil || !w.program.Holds(to, false) {
		return false
	}
	end, known := w.program.TableEnd(start)
	if !known {
		_, isCode := w.program.Part(to)
		w.result.NeedsTableEnds = w.result.NeedsTableEnds || isCode
		return false
	}
	return at < end && w.partAt(to) != nil && w.isLabel(to)
}

// mayBeCase tells an entry of a table from the bytes that follow its end.
func (w *Walker) mayBeCase(s *state, to uint64) bool {
	if !w.isLabel(to) {
		callee := w.program.Callee(to)
		return w.isEnd(to) || (callee.Listed && callee.Nameless && !callee.Fresh)
	}
	p := partAmong(w.parts, to)
	return w.head(p, to, s.inlined) == 0 || w.startsBlockAt(s, p, to)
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
	first, parts := count, w.parts
	for i := range count {
		to, ok := w.entry(t, i)
		if ok && to != w.function.Entry && partAmong(parts, to) != nil {
			return min(first, i), true
		}
		if !ok {
			break
		}
		if t.Checked || w.isEnd(to) {
			continue
		}
		callee := w.program.Callee(to)
		if (callee.Nameless || !callee.Entry) && w.mayBeColdCase(t.Start, t.Start+i*t.Stride, to) {
			first = min(first, i)
		} else if i >= maxUnused || callee.Entry {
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
	w.isBranching = true
	w.transfer(&w.branched, to&^w.CodeBit)
	w.isBranching = false
}

// startsBlockAt reports whether other paths reach an address at the depth of s.
func (w *Walker) startsBlockAt(s *state, p *part, at uint64) bool {
	for i := w.head(p, at, s.inlined); i != 0; i = w.blocks[i].sibling {
		if w.blocks[i].regs[w.SP] == s.regs[w.SP] {
			return true
		}
	}
	return false
}

func (w *Walker) tailSite(s *state, to value) {
	w.result.Returns, w.returnsUnknown = true, true
	w.handOver(s, Callee{Keeps: w.Preserved}, func(depth int64, tail bool) { w.addSite(s, to, depth, tail) })
}
