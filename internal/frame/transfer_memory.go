package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// addressOf returns the address of a load or store.
func (t *transfer) addressOf(s *state, op *insn.Op) value {
	// Most are through a pointer of which nothing is known.
	if base := &s.regs[op.A]; op.A != insn.None && op.B == insn.None && base.kind() == unknown && !op.Address {
		t.giveNumber(base)
		return value{}
	}
	return t.sum(s, op, 0)
}

func (t *transfer) accessStack(s *state, at value, isStore bool) {
	if t.use.noteAccess(s, at, isStore) {
		t.out.addProblem(s, DynamicSize, "it probes below the stack pointer in a loop")
	}
}

func (t *transfer) load(s *state, op *insn.Op) value {
	at, size := t.addressOf(s, op), t.sizeOf(op)
	if at.kind() == stackAddress {
		t.accessStack(s, at, false)
	} else if t.CountsFromGOT && !at.isConstant() {
		t.refs.noteSlotOfGOT(op)
	}
	switch {
	case op.Dst == insn.None || size > t.word:
		t.body.markLiteral(at, size)
		t.refs.noteWideLoad(at, size)
		return value{}
	case t.IsBackChain(op) && at.has(isInexact): // code that grows its frame moves the chain along
		return stackAt(0, 0)
	case at.isSlot():
		return t.domain.extend(t.loadSlot(s, at.offset(), size), size, op.Signed)
	case at.isFromReturn() && t.Link != insn.None && t.Link <= insn.MostGeneral && size < t.word:
		// PowerPC has no such helpers, and there a register that the return address passed through may stand for an unset variable.
		t.out.addProblem(s, Unbalanced, "it reads a table that follows the call to it")
	case at.isConstant():
		t.out.reads = append(t.out.reads, at.lo)
	}
	var v value
	if at.isSequence() || at.kind() == choice || (at.kind() == hint && at.lo != at.hi) {
		known, ok := t.loadConstant(at, size, op.Signed, t.backOf(s, op, at))
		// A short entry of a table may be an index, which the code compares and then loads again.
		if ok && (known.kind() != choice || size == t.word) {
			return known
		}
		if ok {
			v = known
		}
	}
	v = t.domain.extend(t.loadVariable(s, op, at, v), size, op.Signed)
	if v.kind() <= interval && t.readsForeign(s, op, at) {
		return v.with(isForeign)
	}
	return v
}

// backOf returns how far a load's own offset goes back from the address that the code formed.
func (t *transfer) backOf(s *state, op *insn.Op, at value) uint64 {
	back := uint64(max(-op.Imm, 0))
	if t.CountsFromGOT && (t.holdsGOT(s.regs[op.A]) || t.holdsGOT(s.regs[op.B]) || t.IsGOT(at.lo+back)) {
		return 0
	}
	return back
}

// loadVariable makes a load the state's lastLoad. It returns v with a number, or what a branch showed of the load before.
func (t *transfer) loadVariable(s *state, op *insn.Op, at, v value) value {
	from := location{base: s.regs[op.A].identity(), index: s.regs[op.B].identity(), shift: op.Shift, offset: uint64(op.Imm)}
	if at.isConstant() {
		from = location{offset: at.lo}
	}
	last, size := &s.lastLoad, t.sizeOf(op)
	isLimited := last.value.kind() == lowBytes || last.value.has(isChecked)
	if last.hasBranched && last.from == from && last.size == size && isLimited {
		v, t.hasReloadedIndex = last.value.anonymous(), true
	}
	*last = lastLoad{value: v, from: from, size: size}
	if at.kind() == stackAddress { // which has no number to tell it by
		last.size = 0
	}
	t.giveNumber(&last.value)
	return last.value
}

// readsForeign reports whether a load is from memory that is not the file's, or through a pointer that was.
func (t *transfer) readsForeign(s *state, op *insn.Op, at value) bool {
	base := &s.regs[op.A]
	switch {
	case base.has(isForeign) && !at.has(isAddress):
		return true
	case op.A != insn.None && base.isConstant() && base.lo == 0 && t.sizeOf(op) == t.word:
		return false // a member of what a null pointer points at, on a path that is not taken
	case at.isConstant():
		return t.program.GivesForeign(at.lo, false)
	case at.has(isMerged) && at.has(isAddress) && t.program.GivesForeign(at.hi, true):
		return true
	}
	// With an index that is not scaled, it may be the index that is the pointer.
	isTable := at.isSequence() && at.stride >= uint64(t.word)
	return isTable && at.lo != 0 && t.program.GivesForeign(at.lo, true)
}

// loadSlot returns a value whose low bytes are those of a stack slot.
func (t *transfer) loadSlot(s *state, offset int64, size uint8) value {
	if r := t.saved.savedAt(offset); r != insn.None {
		t.out.result.Saves |= 1 << r
		if size == t.word {
			return entryValue(r)
		}
	}
	var v value
	switch old := s.slotAt(offset); {
	case old == nil:
		t.giveNumber(&v)
		s.remember(slot{value: v, offset: offset, size: size})
	case t.HoldsLowBytes(old.size, size):
		t.giveNumber(&old.value)
		if old.value.kind() == interval {
			old.value = old.value.without(isImmediate)
		}
		v = old.value
	}
	return v
}

// loadConstant reads from one address or from a table, if that cannot change. The load's own offset goes back by some bytes.
func (t *transfer) loadConstant(at value, size uint8, isSigned bool, back uint64) (value, bool) {
	switch {
	case at.kind() == choice:
		return t.loadThroughChoice(at, size, isSigned)
	case !at.isConstant():
		return t.loadFromTable(at, size, isSigned, back)
	}
	n, ok := t.body.constant(at.lo, size, false)
	t.body.markLiteral(at, size)
	v := constant(n, isAddress)
	if t.HasOnlyDistances && t.part.holds(at.lo) {
		v = v.without(isAddress)
	}
	if ok && t.loadsPlaced(at.lo, n, size) {
		v = v.placed()
	}
	return t.domain.extend(v, size, isSigned), ok
}

func (t *transfer) loadFromTable(at value, size uint8, isSigned bool, back uint64) (value, bool) {
	_, ok := t.body.constant(at.lo, size, true)
	// A folded index may take the address out of the constants. With no limit on the index, any entry is as good a start.
	if !ok && at.kind() == progression && back != 0 && at.stride >= uint64(size) {
		at.lo += (back + at.stride - 1) / at.stride * at.stride
		back = 0
		_, ok = t.body.constant(at.lo, size, true)
	}
	if !ok || (at.has(isMerged) && at.count() > manyMembers) {
		return value{}, false
	}
	t.refs.add(at.lo)
	table := Table{
		Start: at.lo, Stride: at.stride, Back: back % manyMembers, IsMerged: at.has(isMerged),
		size: size, isSigned: isSigned && size < t.word, isGuessed: at.kind() == hint || at.sign() != 0,
	}
	if at.kind() == progression || at.count() > manyMembers {
		table.Stride = max(at.stride, uint64(size)) // the index was scaled out of sight
		// Only a first turn that really reads at the start shows that the table is there.
		table.IsStepped = at.kind() == progression && at.has(isInduction) && t.out.hasJustRead(at.lo, table.Stride)
	} else {
		table.Count, table.IsChecked, table.IsReloaded = at.count(), at.has(isChecked|isInduction), t.hasReloadedIndex
	}
	if table.IsChecked {
		t.out.reads = append(t.out.reads, at.lo)
	}
	return t.domain.chooseAmong(table), true
}

// loadThroughChoice reads through each of a choice of addresses.
func (t *transfer) loadThroughChoice(at value, size uint8, isSigned bool) (all value, ok bool) {
	for i, table := range t.domain.tablesOf(at) {
		v, ok := t.loadThroughTable(table, size, isSigned)
		if !ok {
			return value{}, false
		}
		if i == 0 {
			all = v
		}
		all = t.domain.join(all, v, 0)
	}
	return all, true
}

func (t *transfer) loadThroughTable(table Table, size uint8, isSigned bool) (value, bool) {
	holdsPointers := table.size == t.word && table.shift == 0 && !table.isIndirect && !table.isRelative
	if holdsPointers && size == t.word {
		table.isIndirect, table.field, table.add = true, table.add, 0
		return t.domain.chooseAmong(table), true
	}
	from := t.domain.asInterval(t.domain.chooseAmong(table))
	if from.kind() != interval {
		return value{}, false
	}
	return t.loadConstant(from, size, isSigned, 0)
}

func (t *transfer) store(s *state, op *insn.Op) {
	at := t.addressOf(s, op)
	v := s.regs[op.Dst]
	if op.Dst >= insn.T0 && v.isConstant() && t.mayBeAddress(v) {
		t.refs.add(v.lo)
	}
	t.noteRedirect(op, at, v)
	if at.kind() != stackAddress {
		t.escape(v)
		t.storeOutside(s, op, at, v)
		t.clobberMemory(s)
		return
	}
	// A slot may be forgotten, and what it held then comes back as an unknown value.
	t.use.hasEscaped = t.use.hasEscaped || (v.kind() == stackAddress && !t.IsBackChain(op))
	t.use.noteStored(s, v)
	t.accessStack(s, at, true)
	if at.isSlot() && op.Size != 0 {
		t.noteTrampoline(at.offset()+int64(op.Size), v)
		t.storeSlot(s, op, at.offset())
	} else {
		t.use.isExposed = true
		t.clobberMemory(s)
	}
}

func (t *transfer) storeSlot(s *state, op *insn.Op, offset int64) {
	s.lastLoad.size = 0
	s.overwrite(offset, int64(op.Size))
	isSave := t.saved.store(s, op.Dst, offset, int64(op.Size))
	if isSave || op.Dst == insn.None || op.Size > t.word {
		return
	}
	if v := t.numbered(s, op.Dst); v.isData() || op.Size == t.word {
		added := slot{value: v, offset: offset, size: op.Size, isBackChain: t.IsBackChain(op) && v.kind() == stackAddress}
		added.isGOT, added.isStatus = t.holdsGOT(v), t.KeepsStatus && v.kind() == status
		s.remember(added)
	}
}

// noteRedirect looks for a handler that sends the interrupted code to a function. It has to clear the
// Thumb bit for that, which no pointer to a function has clear.
func (t *transfer) noteRedirect(op *insn.Op, at, v value) {
	const stackedPC = 24 // in a Cortex-M's exception frame
	if t.ExceptionReturn == 0 || !v.isConstant() || !v.has(isAddress) {
		return
	}
	isOnOwnStack := at.kind() == stackAddress && at.offset() == stackedPC
	isOnOtherStack := at.kind() == unknown && op.Imm == stackedPC && !t.hasCodeBit(v.lo)
	if !isOnOwnStack && !isOnOtherStack {
		return
	}
	if callee := t.calleeOf(v.lo); callee.IsKnown && callee.IsEntry {
		t.out.result.Redirects = append(t.out.result.Redirects, v.lo|t.CodeBit)
	}
}

// storeOutside records a store that is not known to be to the stack, if anything is known of its address.
func (t *transfer) storeOutside(s *state, op *insn.Op, at, v value) {
	const leastAddress = 4096 // an index alone may look like an address near 0
	// But Arm firmware may have its vectors in RAM there. The classic table and its literals are in the file all the same.
	const classicVectorsEnd = 0x40
	isClassic := t.InitialSP == 0 && at.lo > 0 && at.lo < classicVectorsEnd
	mayBeVector := t.ExceptionReturn != 0 && at.isConstant() && (isClassic || !t.program.MayBeAddress(at.lo, false))
	isLocated := at.has(isAddress) || at.lo >= leastAddress || mayBeVector
	if isLocated && (at.kind() == interval || (at.kind() == progression && at.stride > 1)) {
		found := Store{Range: Range{Start: at.lo}, IsKnown: v.isConstant(), IsForeign: v.has(isForeign)}
		if found.IsKnown {
			found.Value = v.lo
		}
		if at.kind() == interval && op.Size != 0 {
			found.End = at.hi + uint64(op.Size)
		}
		t.out.addStore(found)
	} else {
		t.use.storesThroughUnknown = true
	}
	if s.regs[op.A].has(isForeign) {
		t.out.addStore(Store{Range: Range{Start: uint64(op.Imm)}, Value: v.lo, IsKnown: v.isConstant(), IsAtForeign: true})
	}
}
