package frame

import "slices"

// jumpTables finds where the tables of switches end.
//
// If a comparison limits the index, the table has that many entries. Otherwise it is read for as long as each entry leads
// to an instruction of the function, and nothing else is known to start there. The sweeper allows for the entries that this may miss.
type jumpTables struct {
	*context
	body   *body
	solver *solver
	out    *recorder

	starts    map[uint64]bool // of all that were jumped through
	unchecked []Range         // as far as they were read
}

func (j *jumpTables) reset() { j.starts, j.unchecked = Emptied(j.starts), j.unchecked[:0] }

// eachCase visits the targets of a table, if they are in the code being walked. It reports whether they are, and whether
// it saw them all. It clears the table's IsChecked if that turns out not to hold.
func (j *jumpTables) eachCase(s *state, t *Table, visit func(to uint64)) (isJumpTable, isWhole bool) {
	count := t.Count
	if count == 0 {
		count = manyMembers
	}
	first, isJumpTable := j.firstCase(t, count)
	if !isJumpTable {
		return false, false
	}
	if t.IsChecked && j.runsPastItsEnd(t) {
		t.IsChecked = false
	}
	if t.IsChecked {
		first = 0
	}
	read := Range{Start: t.placeOf(first)}
	nextCode := ^uint64(0) // a table among the code ends where the first of its targets after it starts
	isWhole = first == 0 && t.Count != 0
	for i := first; i < count; i++ {
		at := t.placeOf(i)
		to, ok := j.target(t, i)
		if !ok || (!t.IsChecked && (at >= nextCode || !j.mayBeEntry(s, max(read.Start, t.Start+t.Back), at, to))) {
			isWhole = false
			break
		}
		read.End = at + 1
		if to > at {
			nextCode = min(nextCode, to)
		}
		j.noteEntry(s, t, at, to)
		if !j.body.isJustPastEnd(to) {
			visit(to)
		}
	}
	if !t.IsChecked {
		j.unchecked = append(j.unchecked, read)
	}
	j.starts[t.Start] = true
	return true, isWhole
}

func (j *jumpTables) noteEntry(s *state, t *Table, at, to uint64) {
	if p := j.body.partAt(at); p != nil {
		p.markRange(at, at+uint64(t.size), literal)
	}
	if !j.part.IsSized && j.part.holds(to) && !j.isBalanced(s) && t.IsChecked {
		j.out.result.Cases = append(j.out.result.Cases, to)
	}
}

// target returns the address that an entry gives.
func (j *jumpTables) target(t *Table, i uint64) (uint64, bool) {
	if t.isIndirect {
		pointer, ok := t.Entry(j.program, i, j.WordSize)
		return pointer &^ j.CodeBit, ok && !j.body.leadsIntoOtherSet(pointer)
	}
	entry, ok := j.body.constant(t.placeOf(i), t.size, true)
	pointer := t.addressFrom(i, entry, j.word)
	return pointer &^ j.CodeBit, ok && !j.body.leadsIntoOtherSet(pointer)
}

// firstCase tells a jump table from a table of functions. It may start with entries that are never used.
func (j *jumpTables) firstCase(t *Table, count uint64) (index uint64, isJumpTable bool) {
	const maxUnused = 2
	firstCold, parts := count, j.body.parts // the search may add parts, which do not count
	for i := range count {
		to, ok := j.target(t, i)
		switch {
		case !ok:
			return 0, false
		case to != j.body.function.Entry && partAmong(parts, to) != nil:
			return min(firstCold, i), true
		case t.IsChecked || j.body.isJustPastEnd(to):
			continue
		}
		callee := j.program.Callee(to)
		if (callee.IsNameless || !callee.IsEntry) && j.mayBeColdCase(t.Start, t.placeOf(i), to) {
			firstCold = min(firstCold, i)
		} else if i >= maxUnused || callee.IsEntry {
			break
		}
	}
	return 0, false
}

// runsPastItsEnd reports whether the limit that was seen of an index is wider than its table,
// so that some entry leads into the middle of an instruction.
func (j *jumpTables) runsPastItsEnd(t *Table) bool {
	if j.Alignment != 1 || j.FillsWithZeros || j.body.partAt(t.Start) != nil {
		return false // data among the code hides where the instructions start
	}
	for i := range t.Count {
		to, ok := j.target(t, i)
		if !ok || j.body.isJustPastEnd(to) || (j.body.ownPartAt(to) == nil && j.program.Callee(to).IsEntry) {
			continue
		}
		if p := j.body.borrowPartAt(to); p == nil || (p.IsSized && !p.has(to, boundary)) {
			return true
		}
	}
	return false
}

// mayBeEntry tells an entry of a table with no limit from the bytes that follow its end.
func (j *jumpTables) mayBeEntry(s *state, start, at, to uint64) bool {
	if _, startsSomething := slices.BinarySearch(j.earlier.references, at); startsSomething && at > start {
		return false
	}
	return j.mayBeCase(s, to) || j.mayBeColdCase(start, at, to)
}

func (j *jumpTables) mayBeCase(s *state, to uint64) bool {
	if !j.body.isLabel(to) {
		callee := j.program.Callee(to)
		return j.body.isJustPastEnd(to) || (callee.IsKnown && callee.IsNameless && !callee.StartsWithoutFrame)
	}
	p := j.body.partAt(to)
	return j.solver.head(p, to, s.inlining) == 0 || j.solver.isReachedAtDepthOf(s, p, to)
}

// mayBeColdCase allows for an entry that leads to a part of the function which has no name to show that it is one.
// Only the start of whatever follows the table tells such an entry from that.
func (j *jumpTables) mayBeColdCase(start, at, to uint64) bool {
	if j.body.partAt(at) != nil || j.body.ownPartAt(to) != nil || !j.program.MayBeAddress(to, false) {
		return false
	}
	end, isKnown := j.program.TableEnd(start)
	if isKnown {
		return at < end && j.body.borrowPartAt(to) != nil && j.body.isLabel(to)
	}
	if _, isCode := j.program.Part(to); isCode {
		j.out.dependOn(TableEnds)
	}
	return false
}

// overran reports whether a table with no limit was read on into something that the function refers to.
func (j *jumpTables) overran(references []uint64) bool {
	return slices.ContainsFunc(j.unchecked, func(read Range) bool {
		next, _ := slices.BinarySearch(references, read.Start+1)
		return next < len(references) && references[next] < read.End
	})
}

// offsetTables returns those tables of some choices whose entries were added to an address, less those that were jumped through.
func (j *jumpTables) offsetTables(choices [][]Table) (tables []Table) {
	const leastAddress = 64 // tells an address from a small correction, where flash starts at 0
	for _, list := range choices[1:] {
		t := list[len(list)-1]
		isOffset := t.isRelative || (t.add >= leastAddress && j.program.MayBeAddress(t.add, false))
		if !isOffset || t.isConstant() || j.starts[t.Start] {
			continue
		}
		// Short or scaled entries that are added to the address of data are an index into that.
		isDistance := t.size >= 4 && t.shift == 0
		if _, isCode := j.program.Part(t.add &^ j.CodeBit); isDistance || isCode {
			tables = append(tables, t)
		}
	}
	return tables
}
