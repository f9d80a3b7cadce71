package lift

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

func (l *Lifter) run(b *block, steps []frame.Step) {
	for i := range steps {
		switch step := &steps[i]; step.Kind {
		case frame.Execute:
			l.execute(step)
		case frame.Calls, frame.TailCall, frame.Unread:
			l.call(step)
		case frame.Returns:
			l.returnWith(0, used(l.regs[l.Result]))
			for i, r := range l.results[1:] {
				l.returnWith(1+i, l.regs[r])
			}
			l.depositUnrestored()
		case frame.Throw:
			first, second := l.regs[l.caught[0]], l.regs[l.caught[1]]
			l.regs[l.caught[0]], l.regs[l.caught[1]] = value{id: hardware}, value{id: anyNumber}
			l.leave(b, step.To)
			l.regs[l.caught[0]], l.regs[l.caught[1]] = first, second
		default:
			if to, isEdge := l.edgeOf(step); isEdge {
				l.branch(b, step, to)
			}
		}
	}
}

func (l *Lifter) execute(step *frame.Step) {
	l.at, l.inst, l.null = step.At, step.Inst, l.nullAt(step.At)
	l.regs[l.SP] = value{id: dynamic}
	if step.IsExact {
		l.regs[l.SP] = value{frameBase, step.SP}
		l.noteDepth(step.SP)
	}
	l.mayBeDead = l.mayBeDead && step.Inst.Padding
	if !l.mayBeDead {
		l.probeStarts()
	}
	callsHandler := step.Inst.Trap && !step.Inst.Debugger
	if callsHandler { // before the operations, which clobber the registers that the handler answers in
		l.addCall(Call{Kind: Trap, At: step.At}, value{}, step)
	}
	l.ops = step.Moves(l.ops[:0])
	tested := l.zeroTest.inFlags
	for i := range l.ops {
		switch op := &l.ops[i]; op.Kind {
		case insn.Compare, insn.ClobberFlags:
			tested = l.noteFlags(op)
		case insn.Store:
			l.probeBase(op.A)
			l.executeStore(op)
		case insn.Load:
			l.probeBase(op.A)
			l.write(op.Dst, l.executeLoad(step, op))
		case insn.Copy:
			l.copyBlock(op)
		case insn.Deposit, insn.SwitchStack, insn.SwitchThreadStack:
			l.store(value{id: hardware}, l.read(op.A), uint8(l.word))
		default:
			l.write(op.Dst, l.extend(l.compute(op), op))
		}
	}
	l.noteBranch(tested)
	if callsHandler {
		l.takeResults(0)
	}
}

// executeStore keeps the back chain apart from what the program can reach, so that it exposes nothing.
func (l *Lifter) executeStore(op *insn.Op) {
	to, v := l.operand(op, 1), l.stored(op)
	switch {
	case !l.IsBackChain(op) || v.id != frameBase:
		l.store(to, v, op.Size)
	case to.id == frameBase:
		l.put(cell{offset: to.offset, value: v, size: op.Size})
	}
}

func (l *Lifter) executeLoad(step *frame.Step, op *insn.Op) value {
	from := l.operand(op, 1)
	if !l.IsBackChain(op) {
		return l.load(step, from, op)
	}
	if from.id != frameBase { // code that grows its frame moves the chain along
		return value{id: frameBase}
	}
	if c := l.cellAt(from.offset); c != nil && c.id == frameBase {
		return c.value
	}
	return l.load(step, from, op)
}

func (l *Lifter) read(r insn.Reg) value {
	if r < insn.FirstLane {
		return l.temporaries[r]
	}
	if c := l.cellAt(laneOffset(r)); c != nil {
		return c.value
	}
	return value{id: anyNumber}
}

// used is for a value that the function does more with than to keep it. If that is what the caller had in a
// preserved register, it is a global register variable, of which as little is known as of a special register.
func used(v value) value {
	if v.id == saved {
		v.id = hardware
	}
	return v
}

func (l *Lifter) write(r insn.Reg, v value) {
	switch {
	case r == insn.None:
	case r < insn.FirstLane:
		l.temporaries[r], l.stale = v, l.stale&^(1<<r)
	case l.cellAt(laneOffset(r)) != nil || (v.id != saved && v.id != anyNumber):
		l.put(cell{offset: laneOffset(r), value: v, size: uint8(l.word)})
	}
}

func (l *Lifter) stored(op *insn.Op) value {
	if op.Dst == insn.None {
		return value{id: anyNumber}
	}
	return l.read(op.Dst)
}

func immediate(op *insn.Op) value {
	if op.Address {
		return value{address, op.Imm}
	}
	return value{number, op.Imm}
}

// operand returns A plus or minus X.
func (l *Lifter) operand(op *insn.Op, sign int64) value {
	v := l.read(op.A)
	if sign == 1 && op.B == insn.None && op.Imm != 0 && v.isConstant() && v.offset != 0 {
		l.noteDisplacement(op, v)
	}
	if op.B != insn.None && l.CountsFromGOT && sign == 1 {
		// The offset from the GOT is a part of the address, and not of the index.
		switch index := l.read(op.B); {
		case l.holdsGOT(v):
			return l.indexFromGOT(l.add(v, immediate(op), 1), index, 1<<op.Shift)
		case l.holdsGOT(index) && op.Shift == 0:
			return l.indexFromGOT(l.add(index, immediate(op), 1), v, 1)
		}
	}
	if op.B != insn.None {
		v = l.add(v, l.read(op.B), sign<<op.Shift)
	}
	return l.add(v, immediate(op), sign)
}

// noteDisplacement allows for the addresses that only bound a loop: one before an array, and its end.
func (l *Lifter) noteDisplacement(op *insn.Op, base value) {
	to := base.offset + op.Imm
	if op.Kind == insn.Add {
		to = max(to-1, base.offset)
	}
	l.displaced = append(l.displaced, Displacement{l.Unsigned(base.offset), l.Unsigned(to)})
}

func (l *Lifter) indexFromGOT(base, index value, scale int64) value {
	first := name(len(l.nodes))
	v := l.add(base, index, scale)
	if v.id >= first {
		l.nodes[v.id].isFromGOT = true
	}
	return v
}

func (l *Lifter) holdsGOT(v value) bool { return v.id == address && l.IsGOT(l.Unsigned(v.offset)) }

// second returns X.
func (l *Lifter) second(op *insn.Op) value {
	return l.add(immediate(op), l.read(op.B), 1<<op.Shift)
}

// add returns a + scale*b.
func (l *Lifter) add(a, b value, scale int64) value {
	offset := l.Signed(a.offset + scale*b.offset)
	if scale == -1 && l.isBaseValue(b) && (l.isBaseValue(a) || !a.isConstant()) {
		l.distances = append(l.distances, [2]value{a, b})
	}
	isTag := func(v value) bool { return v.isConstant() && v.offset>>48 != 0 && v.offset>>48 != -1 }
	switch {
	case (isTag(a) && l.isBaseValue(b)) || (isTag(b) && l.isBaseValue(a)):
		return l.mix(a, b, 0)
	case a == (value{}) && l.undoesShift(b, scale):
		return l.and(l.nodes[b.id].a, value{number, -scale})
	case a.id == b.id && scale == -1:
		return value{number, offset}
	case a.isConstant() && b.isConstant():
		return l.fold(a, b, scale, offset)
	case scale == 1 && a.id >= firstName && b.id == number && l.isBaseValue(b), scale == 1 && b.id >= firstName && a.id == number && l.isBaseValue(a):
		// The address is kept apart from any offset that follows.
	case b.id == number, b.id == address && a.id == frameBase:
		return value{a.id, offset}
	case scale == 1 && (a.id == number || (a.id == address && b.id == frameBase)):
		return value{b.id, offset}
	case a.id == b.id: // as in lea (%rax,%rax,2)
		return l.add(value{number, offset}, value{id: a.id}, scale+1)
	}
	l.expose(a)
	l.expose(b)
	return l.define(node{kind: sum, a: used(a), b: used(b), n: scale})
}

// fold returns n, which was computed from the constants a and scale*b. Code that may not read its own bytes, and has
// no wide immediates, builds an address so: movs r0, #0x80; lsls r0, #8; adds r0, #1.
func (l *Lifter) fold(a, b value, scale, n int64) value {
	id, isMove := max(a.id, b.id), scale == 1 && (a.offset == 0 || b.offset == 0)
	if id == number && !isMove && l.program.IsLowAddress(l.Unsigned(n), scale == 1<<8) {
		id = address
	}
	return value{id, n}
}

// undoesShift reports whether scaling a value ends x>>n<<n, by which GCC aligns a variable more strictly than the stack.
func (l *Lifter) undoesShift(v value, scale int64) bool {
	const largestAlignment = 1 << 16
	return v.id >= firstName && v.offset == 0 && scale > 2*l.word && scale <= largestAlignment && scale == 1<<l.nodes[v.id].shift
}

func (l *Lifter) isBaseValue(v value) bool {
	const small = 1 << 16 // where flash starts at 0, only the way that it was formed tells an address
	return (v.id == address && l.Unsigned(v.offset) < small) || (v.isConstant() && l.program.IsBase(l.Unsigned(v.offset), v.id == address))
}

func (l *Lifter) compute(op *insn.Op) value {
	a := l.read(op.A)
	switch op.Kind {
	case insn.Add:
		return l.operand(op, 1)
	case insn.Sub:
		return l.operand(op, -1)
	case insn.And:
		// A frame is being realigned by the stack pointer's low bits, and the steps take those to be as high as they can be.
		if l.Header != 0 && op.A == l.SP && a.id == frameBase && op.B == insn.None && op.Imm > l.word && op.Imm&(op.Imm+1) == 0 {
			return value{number, op.Imm + 1 - l.word}
		}
		return l.and(a, l.second(op))
	case insn.Or:
		return l.or(a, l.second(op))
	case insn.Mul:
		return l.multiply(a, l.second(op))
	case insn.Select:
		return l.either(a, l.read(op.B))
	case insn.Insert:
		old := l.read(op.Dst)
		if old.isConstant() {
			return value{address, l.Signed(old.offset&^(0xffff<<op.Shift) | op.Imm&0xffff<<op.Shift)}
		}
		return l.mix(old, value{}, 0)
	case insn.ShiftRight:
		v := l.mix(a, value{}, 0)
		if v.id >= firstName && (op.Size == 0 || int64(op.Size) >= l.word) {
			l.nodes[v.id].shift = uint8(op.Imm)
		}
		return v
	case insn.Mix:
		return l.combine(l.mix(a, immediate(op), 0), l.read(op.B))
	case insn.Fetch:
		return value{id: hardware}
	}
	return value{id: anyNumber}
}

func (l *Lifter) and(a, b value) value {
	if a.isConstant() {
		a, b = b, a
	}
	low := bits.TrailingZeros64(uint64(b.offset))
	isAlignment := b.offset < 0 && b.offset == -1<<low
	switch {
	case a.isConstant():
		return value{max(a.id, b.id), a.offset & b.offset}
	case l.Header != 0 && b.isConstant() && !isAlignment && b.offset < 0 && b.offset >= -64:
		// PowerPC makes room so for an offset, in bits that are mostly known to be clear.
		if a.id == frameBase && ^b.offset < 2*l.word {
			return value{a.id, a.offset & b.offset}
		}
		return l.either(a, l.add(a, value{number, ^b.offset}, -1), l.mix(a, value{}, 0))
	case !b.isConstant() || (!isAlignment && l.isBaseValue(b)):
		return l.mix(a, b, 0)
	case isAlignment && ((a.id == frameBase && 1<<low <= 2*l.word) || low == 0):
		return value{a.id, a.offset & b.offset}
	case isAlignment:
		l.expose(a)
		return l.define(node{kind: aligned, a: a, n: int64(low)})
	}
	return l.mix(a, value{}, b.offset)
}

// or takes a few low bits for a tag, or for an offset from an aligned address.
func (l *Lifter) or(a, b value) value {
	const largestTag = 63
	if a.isConstant() {
		a, b = b, a
	}
	switch {
	case a.isConstant() && b.isConstant():
		return l.fold(a, b, 1, a.offset|b.offset)
	case b.id != number || uint64(b.offset) > largestTag:
		return l.combine(a, b)
	case a.id == frameBase:
		return l.add(a, b, 1)
	}
	return l.either(a, l.add(a, b, 1))
}

func (l *Lifter) multiply(a, b value) value {
	switch {
	case b.isConstant():
		return l.add(value{}, a, b.offset)
	case a.isConstant():
		return l.add(value{}, b, a.offset)
	}
	return l.mix(a, b, 0)
}

// combine is mix for an operation that is not modelled. That may add one operand to the other, as a multiply-add
// of vectors does, so an address in either may end up anywhere in its object.
func (l *Lifter) combine(a, b value) value {
	v := l.mix(a, b, 0)
	if v.id >= firstName && !a.isConstant() && !b.isConstant() {
		l.nodes[v.id].mayMove = true
	}
	return v
}

func (l *Lifter) mix(a, b value, mask int64) value {
	isBare := func(v value) bool {
		return v.id == anyNumber || v.id == saved || (v.id == number && !l.program.IsBase(l.Unsigned(v.offset), false))
	}
	if isBare(a) && isBare(b) && mask == 0 {
		return value{id: anyNumber}
	}
	l.expose(a)
	l.expose(b)
	return l.define(node{kind: mix, a: a, b: b, n: mask})
}

func (l *Lifter) extend(v value, op *insn.Op) value {
	if op.Kind == insn.ShiftRight || op.Kind == insn.Clobber {
		return v
	}
	return l.truncate(v, op.Size, op.Signed)
}

// truncate keeps the low bytes of a value.
func (l *Lifter) truncate(v value, size uint8, isSigned bool) value {
	drop := 64 - 8*int(size)
	switch {
	case size == 0 || int64(size) >= l.word:
		return v
	case size < 4 && l.isBaseValue(v) && v.offset>>16 != 0:
		return l.mix(v, value{}, 0)
	case v.isConstant() && isSigned:
		return value{v.id, v.offset << drop >> drop}
	case v.isConstant():
		return value{v.id, int64(uint64(v.offset) << drop >> drop)}
	case size == 4:
		l.expose(v)
		return l.define(node{kind: narrow, a: v, isSigned: isSigned})
	case isSigned:
		return l.mix(v, value{}, 0)
	}
	return l.mix(v, value{}, 1<<(8*size)-1)
}
