package frame

import "github.com/innards-dev/innards/internal/format/insn"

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
		w.nameStack(s, at)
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
	if at.kind() == number || at.kind() == indexed || at.kind() == choice || at.kind() == hint && at.lo != at.hi {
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
		v = last.value.nameless()
	}
	if last.value, last.from, last.size, last.branched = v, from, size, false; at.kind() == stack {
		last.size = 0
	}
	if w.giveName(&last.value); size == w.word {
		return last.value
	}
	return w.extend(last.value, size, op.Signed)
}

// loadSlot returns a value whose low bytes are those of a stack slot.
func (w *Walker) loadSlot(s *state, offset int64, size uint8) value {
	old := s.slotAt(offset)
	if old != nil && old.size >= size {
		if w.giveName(&old.value); old.value.kind() == number {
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
	if _, ok := w.tableEntry(at.lo, size); !ok {
		return value{}, false
	}
	w.refer(at.lo)
	table := Table{Start: at.lo, Back: back % wide, Stride: at.stride, size: size, signed: signed && size < w.word, doubtful: at.kind() == hint || at.vague().flags() != 0}
	if at.kind() == indexed || at.count() > wide {
		table.Stride = max(at.stride, uint64(size)) // the index was scaled out of sight
	}
	if table.Stepped = at.kind() == indexed && at.has(stepped); at.kind() != indexed && at.count() <= wide {
		table.Count, table.checked = at.count(), at.has(checked)
	}
	return w.chooseAmong([]Table{table}), true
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
			if v, ok = w.loadConstant(from, size, signed, 0); !ok {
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
	if w.Link == insn.None || !p.holds(at) || !p.holds(at+uint64(size)-1) {
		return 0, false
	}
	var n uint64
	for i, b := range p.Code[at-p.Start:][:size] {
		n |= uint64(b) << (8 * i)
	}
	return n, true
}

func (w *Walker) store(s *state, op *insn.Op) {
	at := w.locate(s, op)
	w.copied |= 1 << op.Dst
	if v := &s.regs[op.Dst]; op.Dst >= insn.T0 && v.isConstant() && w.program.Holds(v.lo, !v.has(address)) {
		w.refer(v.lo)
	}
	switch v := &s.regs[op.Dst]; {
	case at.kind() == stack:
		w.writeStack(s, at)
	case w.Watched == 0 || !at.isConstant() || at.lo != w.Watched:
	case v.isConstant():
		w.result.Watched = append(w.result.Watched, v.lo)
	default:
		w.result.Watched = append(w.result.Watched, 1)
	}
	w.exposesFrame = w.exposesFrame || s.regs[op.Dst].kind() == stack || at.kind() == stack && (!at.isSlot() || op.Size == 0)
	if !at.isSlot() || op.Size == 0 {
		w.distrustMemory(s)
		return
	}
	s.lastLoad.size = 0
	s.overwrite(at.offset(), int64(op.Size))
	if op.Dst != insn.None && op.Size <= w.word {
		if v := w.named(s, op.Dst); v.kind() < stack || op.Size == w.word {
			s.remember(slot{value: v, offset: at.offset(), size: op.Size})
		}
	}
}

// nameStack notes an address in the red zone, where a leaf keeps its variables without moving the stack pointer.
func (w *Walker) nameStack(s *state, at value) {
	if w.RedZone != 0 {
		w.lowestNamed = min(w.lowestNamed, max(at.offset(), s.regs[w.SP].offset()-w.RedZone))
	}
}

func (w *Walker) writeStack(s *state, at value) {
	w.nameStack(s, at)
	switch {
	case at.has(falling):
		w.lowestNamed = min(w.lowestNamed, s.regs[w.SP].offset()-w.RedZone)
	case at.isSlot() && at.has(realigned) == s.regs[w.SP].has(realigned):
		w.deepest = min(w.deepest, at.offset())
	}
}
