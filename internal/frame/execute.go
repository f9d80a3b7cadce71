package frame

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// execute applies an instruction's operations to s.
func (w *Walker) execute(s *state, in *insn.Inst) {
	w.settleReference(in)
	if in.Uses != 0 {
		w.useUnmodelled(s, in)
	}
	for i := range in.Ops {
		switch op := &in.Ops[i]; op.Kind {
		case insn.Store:
			w.useHalves(s, op)
			w.store(s, op)
		case insn.Compare:
			w.compare(s, op)
		case insn.ClobberFlags:
			s.compared.size, s.holds = 0, insn.Always
		case insn.SwitchStack:
			if v := w.read(s, op.A); !w.isInitialSP(v) {
				w.trouble(s, Switch, "")
			}
		case insn.SwitchThreadStack:
			w.note(s, ThreadSwitch, "")
		case insn.Load:
			w.useHalves(s, op)
			v := w.load(s, op)
			w.write(s, op, v)
			if in.Uses.Has(op.Dst) {
				w.referIfCode(v)
			}
		default:
			w.write(s, op, w.derive(s, op))
		}
	}
	if in.Trap {
		w.afterTrap(s)
	}
}

// useUnmodelled allows for the values that an instruction takes where they are not followed.
func (w *Walker) useUnmodelled(s *state, in *insn.Inst) {
	for set := uint64(in.Uses); set != 0; set &= set - 1 {
		w.lose(s.regs[bits.TrailingZeros64(set)])
	}
	w.referIfCode(constant(uint64(in.Unmodelled), 0))
}

// lose notes a value that goes where it is not followed, and from where it may come back as any other.
func (w *Walker) lose(v value) {
	switch v.kind() {
	case stack:
		w.losesFrameAddress = true
	case returnAddr:
		w.result.KeepsReturn = true
	}
}

// derive is compute, with what any result inherits from its operands.
func (w *Walker) derive(s *state, op *insn.Op) value {
	a, b := w.read(s, op.A), w.read(s, op.B)
	isCopy := op.Kind == insn.Add && op.B == insn.None && op.Imm == 0
	if (op.Kind == insn.Add && (!isCopy || op.Dst == w.inst.Via)) || op.Kind == insn.Insert {
		w.useHalves(s, op)
	}
	if op.B != insn.None && op.Kind != insn.Select && len(w.Watched) == 0 {
		w.markHalf(s, op.A, usedHalf)
		w.markHalf(s, op.B, usedHalf)
	}
	v := w.compute(s, op)
	if !v.isConstant() {
		w.referToOperands(op, a, b)
	}
	switch kind := v.kind(); {
	case v.isConstant():
		if a.isCertain() && b.isCertain() && !op.Address && op.Kind != insn.Insert {
			v.tag |= certain
		}
	case kind == stack || kind == stackPage:
	case a.kind() == stack || b.kind() == stack:
		// The distance between two stack addresses leads to neither.
		w.losesFrameAddress = w.losesFrameAddress || op.Kind != insn.Sub || a.kind() != b.kind()
	case kind <= number && op.Kind != insn.Mul && op.Kind != insn.ShiftRight:
		v.tag |= a.tag & foreign
		if op.Shift == 0 { // else it is an index
			v.tag |= b.tag & foreign
		}
	}
	return v
}

func (w *Walker) compute(s *state, op *insn.Op) value {
	var v value
	switch op.Kind {
	case insn.Add:
		if op.B == insn.None && op.Imm == 0 && op.A != insn.None && !op.Address {
			v = w.named(s, op.A)
		} else {
			v = w.sum(s, op, op.Size)
			w.noteShiftLeft(s, op)
		}
	case insn.Sub:
		v = w.subtract(w.operand(s, op.A, op.Size), w.second(s, op, op.Size))
	case insn.And:
		v = w.and(w.named(s, op.A), w.second(s, op, op.Size))
	case insn.Or:
		v = w.or(w.read(s, op.A), w.second(s, op, op.Size))
	case insn.Mul:
		if a, b := w.operand(s, op.A, op.Size), w.second(s, op, op.Size); b.isConstant() {
			v = w.multiply(a, b.lo)
		} else if a.isConstant() {
			v = w.multiply(b, a.lo)
		}
	case insn.ShiftRight:
		v = w.shiftRight(w.read(s, op.A), uint8(op.Imm), w.sizeOf(op), op.Signed)
		if last := &w.shifted; last.next == w.edge.at && last.in == op.A && int64(last.by) == op.Imm && !w.part.has(w.edge.at, leader) && !op.Signed && w.sizeOf(op) == w.word {
			v = w.extend(last.operand, w.word-last.by/8, false)
		}
	case insn.Insert:
		if old := &s.regs[op.Dst]; old.isConstant() {
			v = constant(old.lo&^(0xffff<<op.Shift)|uint64(op.Imm)&0xffff<<op.Shift, address)
		}
	case insn.Select:
		v = w.join(w.selected(s, op, op.A, op.When), w.selected(s, op, op.B, op.When.Not()), 0)
	}
	return w.extend(v, op.Size, op.Signed)
}

// selected returns an operand of a Select as it is when it is chosen, so that min(i, 3) has a limit.
func (w *Walker) selected(s *state, op *insn.Op, r insn.Reg, when insn.Cond) value {
	v, c := w.read(s, r), &s.compared
	if op.When == insn.Always || v.name() == 0 || (v.name() != c.left.name() && v.name() != c.right.name()) || !c.narrows(when) || v.isConstant() {
		return v
	}
	w.branched.copyFrom(s)
	w.assume(&w.branched, c, when)
	return w.operand(&w.branched, r, op.Size)
}

// sum is A + X, of operands that matter only in their low size bytes.
func (w *Walker) sum(s *state, op *insn.Op, size uint8) value {
	switch {
	case op.B == insn.None && op.A == insn.None:
		return constant(uint64(op.Imm)&w.mask, immediateFlags(op))
	case op.B == insn.None && s.regs[op.A].kind() == stack:
		base := &s.regs[op.A]
		return stackAt(base.offset()+w.signed(uint64(op.Imm)), base.flags())
	case op.B == insn.None:
		return w.offsetBy(w.operand(s, op.A, size), uint64(op.Imm), immediateFlags(op))
	}
	// The immediate comes last, so that it cannot be taken for the start of a table.
	scaled := w.multiply(w.operand(s, op.B, size), 1<<op.Shift)
	return w.offsetBy(w.add(w.operand(s, op.A, size), scaled), uint64(op.Imm), immediateFlags(op))
}

// second is the X of an operation.
func (w *Walker) second(s *state, op *insn.Op, size uint8) value {
	if op.B == insn.None {
		return constant(uint64(op.Imm)&w.mask, immediateFlags(op))
	}
	return w.offsetBy(w.multiply(w.operand(s, op.B, size), 1<<op.Shift), uint64(op.Imm), immediateFlags(op))
}

func immediateFlags(op *insn.Op) tag {
	if op.Address {
		return address
	}
	return certain
}

func (w *Walker) sizeOf(op *insn.Op) uint8 {
	if op.Size == 0 {
		return w.word
	}
	return op.Size
}

func (w *Walker) read(s *state, r insn.Reg) value {
	if r == insn.None {
		return constant(0, certain)
	}
	return s.regs[r]
}

// named reads a register, and gives its value a name for the copy to share.
func (w *Walker) named(s *state, r insn.Reg) value {
	if r != insn.None {
		w.giveName(&s.regs[r])
	}
	return w.read(s, r)
}

func (w *Walker) giveName(v *value) {
	if v.name() == 0 && v.kind() < stack {
		w.names++
		v.tag |= naming(w.names, 0)
		w.result.ReliesOnCallees = w.result.ReliesOnCallees || v.has(dropped)
	}
}

// operand reads a register of which only the low size bytes matter.
func (w *Walker) operand(s *state, r insn.Reg, size uint8) value {
	v := w.named(s, r)
	if v.kind() == narrow && size != 0 && uint64(size) <= v.stride {
		return w.extend(v, size, false)
	}
	return v
}

func (w *Walker) write(s *state, op *insn.Op, v value) {
	switch op.Dst {
	case insn.None:
		return
	case w.SP:
		w.moveStack(s, v)
		return
	}
	s.regs[op.Dst] = v
	w.result.Writes |= 1 << op.Dst
	if op.Kind != insn.Clobber {
		w.result.Assigns |= 1 << op.Dst
	}
	switch {
	case op.Dst < insn.T0 && v.isConstant() && w.formHalf(op, v):
	case v.kind() == stack:
		w.nameStack(s, v)
		w.exposesFrame = w.exposesFrame || (op.Dst < insn.T0 && (!w.FramePointers.Has(op.Dst) || (op.A != w.SP && op.A != op.Dst)))
	case op.Dst < insn.T0 && (v.kind() == number || v.kind() == hint) && v.lo == v.hi && v.name() == 0:
		w.formReference(op.Dst, v)
	case op.Dst < insn.T0 && v.kind() == indexed && v.has(address) && v.stride == 1 && w.program.Callee(v.lo&^w.CodeBit).Listed:
		w.refer(v.lo) // a function's address, with something added that may be taken off again
	}
}

// moveStack sets the stack pointer. Where it cannot be followed, the walk goes on with the known part of the depth.
func (w *Walker) moveStack(s *state, v value) {
	sp := &s.regs[w.SP]
	s.probed = 0
	switch {
	case v.kind() == stack && !v.has(inexact):
		*sp = stackAt(v.offset(), v.tag&realigned)
	case w.isInitialSP(v):
		*sp = stackAt(0, 0)
	case v.kind() == stack:
		if !sp.has(inexact) {
			w.trouble(s, Dynamic, "")
		}
		*sp = stackAt(v.offset(), inexact)
	case !sp.has(inexact):
		w.trouble(s, w.whyLost(s), "")
		*sp = stackAt(sp.offset(), inexact)
	}
	w.deepest, w.lowestSP = min(w.deepest, sp.offset()), min(w.lowestSP, sp.offset())
}

// whyLost tells a stack pointer that moved by an unknown amount from one that was loaded.
func (w *Walker) whyLost(s *state) TroubleKind {
	if last := &w.inst.Ops[len(w.inst.Ops)-1]; last.Kind == insn.Clobber && last.Dst == w.SP && w.hasFramePointer(s) {
		return Dynamic
	}
	return Switch
}

func (w *Walker) isInitialSP(v value) bool {
	return w.InitialSP != 0 && v.isConstant() && v.lo == w.InitialSP
}

func (w *Walker) hasFramePointer(s *state) bool {
	for r := range insn.T0 {
		if w.FramePointers.Has(r) && s.regs[r].kind() == stack {
			return true
		}
	}
	return false
}

// shiftedLeft is a register whose upper bytes the last instruction shifted out. RISC-V shifts it back to extend it with zeros.
type shiftedLeft struct {
	operand value
	next    uint64
	in      insn.Reg
	by      uint8
}

func (w *Walker) noteShiftLeft(s *state, op *insn.Op) {
	if op.A == insn.None && op.Imm == 0 && op.Shift == 32 && w.sizeOf(op) == w.word && s.regs[op.B].kind() == unknown {
		w.shifted = shiftedLeft{s.regs[op.B], w.edge.at + uint64(w.inst.Len), op.Dst, op.Shift}
	}
}
