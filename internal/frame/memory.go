package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// locate returns the address of a load or store. Most are through a pointer of which nothing is known.
func (w *Walker) locate(s *state, op *insn.Op) value {
	if base := &s.regs[op.A]; op.A != insn.None && op.B == insn.None && base.kind() == unknown && !op.Address {
		w.giveName(base)
		return value{}
	}
	return w.sum(s, op, 0)
}

func (w *Walker) load(s *state, op *insn.Op) value {
	at := w.locate(s, op)
	size := w.sizeOf(op)
	if at.kind() == stack {
		w.accessStack(s, at, false)
	}
	if op.Dst == insn.None || size > w.word {
		w.markLiteral(at, size)
		w.referThrough(at, size)
		return value{}
	}
	switch {
	case at.isSlot():
		return w.extend(w.loadSlot(s, at.offset(), size), size, op.Signed)
	case at.kind() >= returnAddr && w.Link != insn.None && size < w.word:
		w.trouble(s, Unbalanced, "it reads a table that follows the call to it")
	}
	var v value
	if at.isConstant() {
		w.reads = append(w.reads, at.lo)
	}
	if at.kind() == number || at.kind() == indexed || at.kind() == choice || (at.kind() == hint && at.lo != at.hi) {
		if known, ok := w.loadConstant(at, size, op.Signed, uint64(max(-op.Imm, 0))); ok && (known.kind() != choice || size == w.word) {
			return known
		} else if ok {
			v = known
		}
	}
	from := location{base: s.regs[op.A].identity(), index: s.regs[op.B].identity(), shift: op.Shift, offset: uint64(op.Imm)}
	if at.isConstant() {
		from = location{offset: at.lo}
	}
	last := &s.lastLoad
	if last.branched && last.from == from && last.size == size && (last.value.kind() == narrow || last.value.has(checked)) {
		v, w.rereadsIndex = last.value.nameless(), true
	}
	last.value, last.from, last.size, last.branched = v, from, size, false
	if at.kind() == stack {
		last.size = 0
	}
	w.giveName(&last.value)
	v = w.extend(last.value, size, op.Signed)
	if v.kind() <= number && w.readsForeign(s, op, at) {
		v.tag |= foreign
	}
	return v
}

// readsForeign reports whether a load is from memory that is not the file's, or through a pointer that was.
func (w *Walker) readsForeign(s *state, op *insn.Op, at value) bool {
	base := &s.regs[op.A]
	switch {
	case base.has(foreign) && !at.has(address):
		return true
	case op.A != insn.None && base.isConstant() && base.lo == 0 && w.sizeOf(op) == w.word:
		return false // a member of what a null pointer points at, on a path that is not taken
	case at.isConstant():
		return w.program.GivesForeign(at.lo, false)
	}
	// With an index that is not scaled, it may be the index that is the pointer.
	isTable := (at.kind() == number || at.kind() == indexed) && at.stride >= uint64(w.word)
	return isTable && at.lo != 0 && w.program.GivesForeign(at.lo, true)
}

// loadSlot returns a value whose low bytes are those of a stack slot.
func (w *Walker) loadSlot(s *state, offset int64, size uint8) value {
	if saved, ok := w.loadSaved(offset); ok && size == w.word {
		return saved
	}
	old := s.slotAt(offset)
	if old != nil && old.size >= size {
		w.giveName(&old.value)
		if old.value.kind() == number {
			old.value.tag &^= certain
		}
		return old.value
	}
	var v value
	if old == nil {
		w.giveName(&v)
		s.remember(slot{value: v, offset: offset, size: size})
	}
	return v
}

// loadConstant reads from one address or from a table, if that cannot change.
func (w *Walker) loadConstant(at value, size uint8, signed bool, back uint64) (value, bool) {
	if at.kind() == choice {
		return w.loadEach(at, size, signed)
	}
	if at.isConstant() {
		n, ok := w.program.Constant(at.lo, int(size))
		if !ok {
			n, ok = w.literalAt(at.lo, size)
		}
		w.markLiteral(at, size)
		return w.extend(constant(n, address), size, signed), ok
	}
	_, ok := w.tableEntry(at.lo, size)
	// A folded index may take the address out of the constants. With no limit on the index, any entry is as good a start.
	if !ok && at.kind() == indexed && back != 0 && at.stride >= uint64(size) {
		at.lo, back = at.lo+(back+at.stride-1)/at.stride*at.stride, 0
		_, ok = w.tableEntry(at.lo, size)
	}
	if !ok {
		return value{}, false
	}
	w.refer(at.lo)
	table := Table{Start: at.lo, Back: back % wide, Stride: at.stride, size: size, signed: signed && size < w.word, doubtful: at.kind() == hint || at.vague().flags() != 0}
	if at.kind() == indexed || at.count() > wide {
		table.Stride = max(at.stride, uint64(size)) // the index was scaled out of sight
	}
	if at.kind() != indexed && at.count() <= wide {
		table.Count, table.Checked, table.Reread = at.count(), at.has(checked|stepped), w.rereadsIndex
		if table.Checked {
			w.reads = append(w.reads, at.lo)
		}
	}
	// Only a first turn that really reads at the start shows that the table is there.
	table.Stepped = at.kind() == indexed && at.has(stepped) && w.hasJustRead(at.lo, table.Stride)
	return w.chooseAmong([]Table{table}), true
}

// hasJustRead reports whether one of the last loads, from a known address or a limited range, began in the element at an address.
func (w *Walker) hasJustRead(address, stride uint64) bool {
	const recent = 256
	return slices.ContainsFunc(w.reads[max(len(w.reads)-recent, 0):], func(read uint64) bool {
		return max(read, address)-min(read, address) < stride
	})
}

// loadEach reads through a choice of addresses.
func (w *Walker) loadEach(at value, size uint8, signed bool) (all value, ok bool) {
	for i, t := range w.choices[at.lo] {
		var v value
		if t.size == w.word && size == w.word && t.shift == 0 && !t.through && !t.relative {
			t.through, t.field, t.add = true, t.add, 0
			v = w.chooseAmong([]Table{t})
		} else {
			from := w.asNumber(w.chooseAmong([]Table{t}))
			if from.kind() != number {
				return value{}, false
			}
			v, ok = w.loadConstant(from, size, signed, 0)
			if !ok {
				return value{}, false
			}
		}
		if i == 0 {
			all = v
		}
		all = w.join(all, v, 0)
	}
	return all, true
}

func (w *Walker) tableEntry(at uint64, size uint8) (uint64, bool) {
	if n, ok := w.program.TableEntry(at, int(size)); ok {
		return n, true
	}
	return w.literalAt(at, size)
}

// literalAt reads the literals of code that runs from writable memory.
func (w *Walker) literalAt(at uint64, size uint8) (uint64, bool) {
	p := w.part
	if w.Link == insn.None || !p.holds(at) || !p.holds(at+uint64(size)-1) || w.program.IsStoredTo(at) {
		return 0, false
	}
	var n uint64
	for i, b := range p.Code[at-p.Start:][:size] {
		n |= uint64(b) << (8 * i)
	}
	return n, true
}
