package port

import "github.com/innards-dev/innards/internal/arch/insn"

// execute runs an instruction's operations. A constant is kept with its sign extended from the size of a word.
func (w *walk) execute(s *state, in *insn.Inst, code []byte) {
	s.usedFPU = s.usedFPU || in.FPU
	if w.entry != nil {
		w.entry.step(s, code, in.Trap && !in.Debugger)
		for r := range in.Uses.All() {
			if len(in.Ops) == 0 { // as in mtsprg
				w.entry.putAway(s, s.regs[r])
			}
		}
	} else if access, ok := w.setAt(s.at).Control(code); ok {
		old := w.watcher.control(s, access, add(s.read(access.Src), constant(uint64(access.Imm))))
		w.write(s, access.Dst, old)
		s.flags = comparison{}
		return
	}
	w.executeOps(s, in)
}

func (w *walk) executeOps(s *state, in *insn.Inst) {
	var unmodelled value
	for r := range in.Uses.All() {
		unmodelled = lost(unmodelled, s.regs[r])
	}
	for i := range in.Ops {
		op := &in.Ops[i]
		a, x := s.read(op.A), add(shiftLeft(s.read(op.B), op.Shift), constant(uint64(op.Imm)))
		switch op.Kind {
		case insn.Store:
			w.store(s, op, add(a, x))
		case insn.Load:
			w.write(s, op.Dst, w.sized(w.load(s, add(a, x), w.sizeOf(op)), op))
		case insn.Compare:
			w.compare(s, op, a, x)
		case insn.ClobberFlags:
			s.flags, s.assumed = comparison{}, insn.Always
		case insn.Clobber:
			w.write(s, op.Dst, unmodelled)
		default:
			w.write(s, op.Dst, w.sized(w.compute(s, op, a, x), op))
		}
	}
	if in.Trap {
		w.clobber(s, w.Machine.Preserved)
	}
	for r := 0; in.Intercepted && r < len(s.regs); r++ {
		if s.regs[r].origin == number {
			s.regs[r] = value{}
		}
	}
}

func (w *walk) compute(s *state, op *insn.Op, a, x value) value {
	switch op.Kind {
	case insn.Add:
		return add(a, x)
	case insn.Sub:
		return subtract(a, x)
	case insn.And:
		return and(a, w.word(x))
	case insn.Or:
		return or(a, x)
	case insn.Select:
		return join(a, s.read(op.B))
	case insn.Insert:
		return or(and(s.read(op.Dst), constant(^(uint64(0xffff)<<op.Shift))), constant(uint64(op.Imm)<<op.Shift))
	case insn.Mul:
		if a.isConstant() && x.isConstant() {
			return constant(a.bits * x.bits)
		}
	case insn.ShiftRight:
		if v := extend(a, w.sizeOf(op), op.Signed); v.isConstant() && op.Signed {
			return constant(uint64(int64(v.bits) >> op.Imm))
		} else if v.isConstant() {
			return constant(v.bits >> op.Imm)
		}
	}
	return lost(a, x)
}

func (w *walk) sizeOf(op *insn.Op) int {
	if op.Size == 0 {
		return w.Machine.WordSize
	}
	return int(op.Size)
}

// sized gives a result the width that its operation has.
func (w *walk) sized(v value, op *insn.Op) value {
	if size := w.sizeOf(op); size < w.Machine.WordSize {
		return extend(v, size, op.Signed)
	}
	return w.word(v)
}

// word cuts a number to the size of a register.
func (w *walk) word(v value) value {
	const low32 = 1<<32 - 1
	switch {
	case w.Machine.WordSize == 8 || v.origin != number:
		return v
	case v.known&low32 == low32:
		return constant(uint64(int32(v.bits)))
	}
	v.known, v.bits = v.known&low32, v.bits&low32
	v.lowBase, v.highBase = uint64(int32(v.lowBase)), uint64(int32(v.highBase))
	return v
}

// address returns a constant with no sign.
func (r *Reader) address(v value) uint64 { return v.bits & (allBits >> (64 - 8*r.Machine.WordSize)) }

func (w *walk) compare(s *state, op *insn.Op, a, x value) {
	left, right := extend(a, w.sizeOf(op), true), extend(x, w.sizeOf(op), true)
	var flags comparison
	if left.isConstant() && right.isConstant() {
		flags = comparison{int64(left.bits), int64(right.bits), true}
	}
	if op.Local {
		w.local = flags
	} else {
		s.flags, s.assumed = flags, insn.Always
	}
}

func (w *walk) write(s *state, r insn.Reg, v value) {
	if r == insn.None {
		return
	}
	if r == w.Machine.SP {
		v = w.moveStack(s, v)
	}
	s.regs[r] = v
}

// moveStack returns the new stack pointer. One that is on no known stack begins another. After a constant,
// the next instruction may be the second half of its address, or of a load from there.
func (w *walk) moveStack(s *state, v value) value {
	isSecondHalf := s.upperHalfEnds == s.at && s.at != 0
	w.noteTop(s, v, isSecondHalf)
	if v.isConstant() {
		s.upperHalfEnds = s.at + uint64(w.inst.Len)
	}
	switch old := s.regs[w.Machine.SP]; {
	case w.banks != nil:
		v = w.moveInBank(s, v)
	case isSecondHalf:
		v = old
	case v.isOnStack():
		w.lostSP = w.lostSP || v.isLost
	case w.entry != nil:
		v = w.moveInEntry(s, v)
	case old.origin == taskStack:
		v, w.movedStack = value{origin: handlerStack}, true
	default:
		v = value{origin: laterStack}
		s.forgetStack(laterStack)
	}
	w.deepest[v.origin] = min(w.deepest[v.origin], v.offset)
	return v
}

func (w *walk) load(s *state, at value, size int) value {
	switch {
	case at.isSlot():
		return s.slots[slot{at.origin, at.offset, uint8(size)}]
	case !at.isConstant():
		return value{}
	}
	if n, ok := w.Program.Constant(w.address(at), size); ok {
		return constant(n)
	}
	return readFrom(w.address(at))
}

func (w *walk) store(s *state, op *insn.Op, at value) {
	var v value
	if op.Dst != insn.None {
		v = s.regs[op.Dst]
	}
	if at.origin == taskStack {
		s.lowest = min(s.lowest, at.offset)
	}
	w.watcher.store(s, w.word(at), int(op.Size), v)
	switch {
	case at.isSlot() && op.Size != 0:
		s.remember(slot{at.origin, at.offset, op.Size}, v)
	case at.isOnStack() || (s.isExposed && !at.isConstant()):
		s.forgetNumbers()
	}
	s.isExposed = s.isExposed || (v.isOnStack() && !at.isOnStack())
}
