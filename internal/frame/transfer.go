package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// transfer is the transfer function: what the operations of one instruction do to a state.
type transfer struct {
	*context
	domain *domain
	body   *body
	out    *recorder
	refs   *references
	use    *stackUse
	saved  savedRegisters

	lastNumber uint32     // given to a value
	local      comparison // that serves only the current instruction's branch
	shifted    shiftedLeft
	scratch    state
	subtracted []int64 // see noteSubtracted

	// immediates are the registers that have had a value with isImmediate anywhere in the walk.
	immediates insn.RegSet

	hasReloadedIndex bool // what a comparison showed of memory was taken to hold for a second load
	forgotPointer    bool // to constant memory, or the limit of an index, since it was kept in the frame
}

// shiftedLeft is a register whose upper half the last instruction shifted out. RISC-V shifts it back to extend it with zeros.
type shiftedLeft struct {
	operand value
	next    uint64 // the address of the instruction after it
	in      insn.Reg
}

const halfWord = 32

func (t *transfer) reset() {
	t.lastNumber, t.shifted, t.hasReloadedIndex, t.forgotPointer = uint32(insn.T0), shiftedLeft{}, false, false
	t.subtracted, t.immediates = t.subtracted[:0], 0
}

// execute applies an instruction's operations to s.
func (t *transfer) execute(s *state, in *insn.Inst) {
	if t.refs.pendingIn != insn.None {
		t.refs.settle(in)
	}
	if in.Uses != 0 {
		for r := range in.Uses.All() {
			t.escape(s.regs[r])
		}
		t.refs.addIfCode(constant(uint64(in.Unmodelled), 0))
	}
	for i := range in.Ops {
		switch op := &in.Ops[i]; op.Kind {
		case insn.Store:
			t.refs.noteSecondHalf(s, op)
			t.store(s, op)
			t.noteAccess(s, op)
		case insn.Load:
			t.refs.noteSecondHalf(s, op)
			v := t.load(s, op)
			t.noteAccess(s, op)
			t.write(s, op, v)
			if in.Uses.Has(op.Dst) {
				t.refs.addIfCode(v)
			}
		case insn.Compare:
			t.compare(s, op)
		case insn.ClobberFlags:
			s.turnTo(op.Field.Number)
			s.clobberFlags()
		case insn.SwitchStack:
			if v := s.read(op.A); !t.isInitialSP(v) && (!op.IsStatus || v.kind() != status) {
				t.switchStack(s, op)
			}
		case insn.SwitchThreadStack:
			t.out.listProblem(s, ThreadStackSwitch, "")
		default:
			t.write(s, op, t.derive(s, op))
		}
	}
	switch {
	case in.Trap || in.Intercepted:
		t.afterTrap(s)
	case in.Flow == insn.Next && !in.Padding && (len(in.Ops) == 0 || in.Ops[0].Kind == insn.Clobber):
		t.doubtImmediates(s) // it may use a system register or a coprocessor
	}
}

func (t *transfer) switchStack(s *state, op *insn.Op) {
	detail := ""
	if op.IsStatus {
		t.out.result.ChangesMode, detail = true, "it may change the processor's mode"
	}
	t.out.addProblem(s, StackSwitch, detail)
}

// escape notes a value that goes where it is not followed, and from where it may come back as any other.
func (t *transfer) escape(v value) {
	switch v.kind() {
	case stackAddress:
		t.use.hasEscaped = true
	case returnAddress:
		t.out.result.ReturnEscapes = true
	}
}

// derive is compute, with what any result inherits from its operands.
func (t *transfer) derive(s *state, op *insn.Op) value {
	a, b := s.read(op.A), s.read(op.B)
	isCopy := op.Kind == insn.Add && op.B == insn.None && op.Imm == 0 && op.Dst != t.inst.Via
	if (op.Kind == insn.Add && !isCopy) || op.Kind == insn.Insert {
		t.refs.noteSecondHalf(s, op)
	}
	if op.B != insn.None && op.Kind != insn.Select && len(t.Watched) == 0 {
		t.refs.markHalf(s, op.A, usedHalf)
		t.refs.markHalf(s, op.B, usedHalf)
	}
	v := t.compute(s, op)
	if t.Placement != nil {
		v = t.withPlacement(s, op, a, b, v)
	}
	if v.isConstant() {
		if !v.has(isPlaced) && a.isImmediateConstant() && b.isImmediateConstant() && !op.Address && op.Kind != insn.Insert {
			return v.with(isImmediate)
		}
		return v
	}
	t.refs.noteOperands(op, a, b)
	t.noteSubtracted(op, b, v)
	if op.Kind == insn.Add && !isCopy && op.B == insn.None && op.Dst != op.A {
		t.noteStep(a, &v, uint64(op.Imm))
	}
	switch {
	case v.kind() >= stackAddress && v.kind() <= shiftedStack:
	case a.kind() == stackAddress || b.kind() == stackAddress:
		isDistance := op.Kind == insn.Sub && a.kind() == b.kind() // which leads to neither address
		t.use.hasEscaped = t.use.hasEscaped || !isDistance
	case v.kind() <= interval && op.Kind != insn.Mul && op.Kind != insn.ShiftRight:
		v = v.with(a.flags() & isForeign)
		if op.Shift == 0 { // else it is an index
			v = v.with(b.flags() & isForeign)
		}
	}
	return v
}

// noteStep numbers a sum that may be a counterStep.
func (t *transfer) noteStep(from value, to *value, by uint64) {
	isChecked := from.isCounter() && from.has(isChecked) && from.number() != 0
	if isChecked && to.isCounter() && to.lo == from.lo+by && to.hi == from.hi+by && to.stride == from.stride {
		t.giveNumber(to)
		t.domain.lastStep = counterStep{from, *to}
	}
}

func (t *transfer) compute(s *state, op *insn.Op) value {
	d := t.domain
	var v value
	switch op.Kind {
	case insn.Add:
		if op.B == insn.None && op.Imm == 0 && op.A != insn.None && !op.Address {
			v = t.numbered(s, op.A)
		} else {
			v = t.sum(s, op, op.Size)
			t.noteShiftLeft(s, op)
		}
	case insn.Sub:
		v = d.subtract(t.operand(s, op.A, op.Size), t.secondOperand(s, op, op.Size))
	case insn.And:
		v = d.and(t.numbered(s, op.A), t.secondOperand(s, op, op.Size))
	case insn.Or:
		v = d.or(s.read(op.A), t.secondOperand(s, op, op.Size))
	case insn.Mul:
		a, b := t.operand(s, op.A, op.Size), t.secondOperand(s, op, op.Size)
		if b.isConstant() {
			v = d.multiply(a, b.lo)
		} else if a.isConstant() {
			v = d.multiply(b, a.lo)
		}
	case insn.ShiftRight:
		v = t.shiftRight(s, op)
	case insn.Insert:
		if old := &s.regs[op.Dst]; old.isConstant() {
			v = constant(old.lo&^(0xffff<<op.Shift)|uint64(op.Imm)&0xffff<<op.Shift, isAddress)
		}
	case insn.Clobber:
		if op.IsStatus {
			v = ofKind(status)
		} else if by := s.regs[op.B]; op.Formula == insn.ShiftLeft && by.isConstant() && by.lo < halfWord {
			v = d.multiply(t.numbered(s, op.A), 1<<by.lo)
		}
	case insn.Select:
		v = d.join(t.selected(s, op, op.A, op.When), t.selected(s, op, op.B, op.When.Not()), 0)
	}
	return d.extend(v, op.Size, op.Signed)
}

func (t *transfer) noteShiftLeft(s *state, op *insn.Op) {
	if op.Shift == halfWord && op.A == insn.None && op.Imm == 0 && t.sizeOf(op) == t.word && s.regs[op.B].kind() == unknown {
		t.shifted = shiftedLeft{s.regs[op.B], t.at + uint64(t.inst.Len), op.Dst}
	}
}

func (t *transfer) shiftRight(s *state, op *insn.Op) value {
	followsShift := t.shifted.next == t.at && t.shifted.in == op.A && !t.part.has(t.at, leader)
	if followsShift && op.Imm == halfWord && !op.Signed && t.sizeOf(op) == t.word {
		return t.domain.extend(t.shifted.operand, halfWord/8, false)
	}
	return t.domain.shiftRight(s.read(op.A), uint8(op.Imm), t.sizeOf(op), op.Signed)
}

// selected returns an operand of a Select as it is when it is chosen, so that min(i, 3) has a limit.
func (t *transfer) selected(s *state, op *insn.Op, r insn.Reg, when insn.Cond) value {
	v, c := s.read(r), &s.compared
	wasCompared := v.number() != 0 && (v.number() == c.left.number() || v.number() == c.right.number())
	if op.When == insn.Always || !wasCompared || !c.narrows(when) || v.isConstant() {
		return v
	}
	t.scratch.copyFrom(s)
	t.scratch.regs[r] = v // in case it is a temporary
	t.domain.assume(&t.scratch, c, when)
	return t.operand(&t.scratch, r, op.Size)
}

// sum is A + X, of operands that matter only in their low size bytes.
func (t *transfer) sum(s *state, op *insn.Op, size uint8) value {
	d := t.domain
	switch base := &s.regs[op.A]; {
	case op.B == insn.None && op.A == insn.None:
		return t.immediate(op)
	case op.B == insn.None && base.kind() == stackAddress:
		return stackAt(base.offset()+t.signed(uint64(op.Imm)), base.flags())
	case op.B == insn.None:
		return d.offsetBy(t.operand(s, op.A, size), uint64(op.Imm), flagsOfImmediate(op))
	}
	// The immediate comes last, so that it cannot be taken for the start of a table.
	scaled := d.multiply(t.index(s, op, size), 1<<op.Shift)
	return d.offsetBy(d.add(t.operand(s, op.A, size), scaled), uint64(op.Imm), flagsOfImmediate(op))
}

// secondOperand is the X of an operation.
func (t *transfer) secondOperand(s *state, op *insn.Op, size uint8) value {
	if op.B == insn.None {
		return t.immediate(op)
	}
	scaled := t.domain.multiply(t.operand(s, op.B, size), 1<<op.Shift)
	return t.domain.offsetBy(scaled, uint64(op.Imm), flagsOfImmediate(op))
}

func (t *transfer) immediate(op *insn.Op) value {
	return constant(uint64(op.Imm)&t.mask, flagsOfImmediate(op))
}

func flagsOfImmediate(op *insn.Op) flags {
	if op.Address {
		return isAddress
	}
	return isImmediate
}

// numbered reads a register, and gives its value a number for the copy to share.
func (t *transfer) numbered(s *state, r insn.Reg) value {
	if r != insn.None {
		t.giveNumber(&s.regs[r])
	}
	return s.read(r)
}

func (t *transfer) giveNumber(v *value) {
	if v.number() != 0 || !v.isData() {
		return
	}
	t.lastNumber++
	v.tag |= numbered(t.lastNumber, 0)
	if v.has(wasClobbered) { // the code uses it, so the callee must have left it alone
		t.out.dependOn(Preserves)
	}
}

// operand reads a register of which only the low size bytes matter.
func (t *transfer) operand(s *state, r insn.Reg, size uint8) value {
	v := t.numbered(s, r)
	if v.kind() == lowBytes && size != 0 && uint64(size) <= v.stride {
		return t.domain.extend(v, size, false)
	}
	return v
}

func (t *transfer) compare(s *state, op *insn.Op) {
	c := &s.compared
	if op.Local {
		c = &t.local
	} else {
		s.turnTo(op.Field.Number)
		s.holds = insn.Always
	}
	for _, r := range [...]insn.Reg{op.A, op.B} {
		t.refs.markHalf(s, r, usedHalf)
		if v := &s.regs[r]; v.multiple() > 1 {
			*v = v.anonymous() // it is this multiple that is limited
		}
	}
	*c = comparison{left: t.numbered(s, op.A), right: t.secondOperand(s, op, 0), size: t.sizeOf(op), field: op.Field}
	switch {
	case t.Placement != nil && t.dependsOnPlacement(op, c):
		*c = comparison{field: op.Field}
	case c.left.kind() != interval || c.right.kind() != interval || c.left.isConstant() == c.right.isConstant():
	case c.left.isConstant():
		t.domain.threshold = c.left.lo
	default:
		t.domain.threshold = c.right.lo
	}
}

// comparisonOf returns what the condition of the current instruction tests.
func (t *transfer) comparisonOf(s *state) *comparison {
	for i := range t.inst.Ops {
		if t.inst.Ops[i].Local {
			return &t.local
		}
	}
	s.turnTo(t.inst.Field)
	return &s.compared
}

func (t *transfer) write(s *state, op *insn.Op, v value) {
	switch op.Dst {
	case insn.None:
		return
	case t.SP:
		if !t.buildsSP(s, op, v) {
			t.moveStack(s, v)
		}
		return
	}
	s.regs[op.Dst] = v
	t.out.result.Writes |= 1 << op.Dst
	if v.has(isImmediate) {
		t.immediates |= 1 << op.Dst
	}
	if op.Kind != insn.Clobber {
		t.out.result.Assigns |= 1 << op.Dst
	}
	isTemporary := op.Dst >= insn.T0
	switch {
	case v.kind() == stackAddress:
		t.use.noteAddress(s, v)
		setsFramePointer := t.FramePointers.Has(op.Dst) && (op.A == t.SP || op.A == op.Dst)
		isHeader := v.isSlot() && v.offset() >= 0 && v.offset() < t.Header // from which a frame is made or undone
		t.use.isExposed = t.use.isExposed || (!isTemporary && !setsFramePointer && !isHeader)
	case v.kind() != unknown && !isTemporary:
		t.refs.noteWrite(op, v)
	}
}

// moveStack sets the stack pointer. Where it cannot be followed, the walk goes on with the known part of the depth.
func (t *transfer) moveStack(s *state, v value) {
	sp := &s.regs[t.SP]
	s.probed = 0
	switch {
	case v.kind() == stackAddress && !v.has(isInexact):
		*sp = stackAt(v.offset(), v.flags()&isRealigned)
	case t.isInitialSP(v):
		*sp = stackAt(0, 0)
	case v.kind() == stackAddress:
		if !sp.has(isInexact) {
			t.out.addProblem(s, DynamicSize, "")
		}
		*sp = stackAt(v.offset(), isInexact)
	case !sp.has(isInexact):
		t.out.addProblem(s, t.whySPIsLost(s), "")
		*sp = stackAt(sp.offset(), isInexact)
	}
	t.use.noteSP(sp.offset())
}

// whySPIsLost tells a stack pointer that moved by an unknown amount from one that was loaded.
func (t *transfer) whySPIsLost(s *state) ProblemKind {
	if last := &t.inst.Ops[len(t.inst.Ops)-1]; last.Kind == insn.Clobber && last.Dst == t.SP && t.hasFramePointer(s) {
		return DynamicSize
	}
	return StackSwitch
}

func (t *transfer) isInitialSP(v value) bool {
	return t.InitialSP != 0 && v.isConstant() && v.lo == t.InitialSP
}
