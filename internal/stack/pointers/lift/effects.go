package lift

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// effects is what a pass finds, in SSA names.
type effects struct {
	at   uint64 // of the current instruction
	inst *insn.Inst

	stores    []store
	copies    []blockCopy
	calls     []call
	arguments []argument
	returned  [ResultCount][]value
	sightings []sighting
	distances [][2]value // from constants
	displaced []Displacement

	fallThroughs []fallThrough
	// mayBeDead says that the last instruction other than padding was a call, and lastCall is its index.
	mayBeDead bool
	lastCall  int64

	// isExposed says that the address of a slot is used for more than an access to it.
	isExposed bool
	// returnsTwice says that a callee may, and then finds in the slots what later code put there.
	returnsTwice bool
	deepest      int64
	bases        [insn.RegCount]value
}

type store struct {
	at             uint64
	address, value value
	size           uint8
	isPush, isNull bool
}

type blockCopy struct {
	at             uint64
	to, from, size value
}

type call struct {
	Call
	pointer    value
	first, end int // of effects.arguments
}

type argument struct {
	value
	place              Place
	isDoubtful, isNull bool
}

func (e *effects) reset() {
	*e = effects{
		stores: e.stores[:0], copies: e.copies[:0], calls: e.calls[:0], arguments: e.arguments[:0], sightings: e.sightings[:0],
		displaced: e.displaced[:0], returned: e.returned, fallThroughs: e.fallThroughs[:0],
	}
	for i := range e.returned {
		e.returned[i] = e.returned[i][:0]
	}
}

func (e *effects) expose(v value) { e.isExposed = e.isExposed || v.id == frameBase }

// noteDepth keeps the frame pointers as they last were at the deepest point.
func (l *Lifter) noteDepth(sp int64) {
	if sp > l.deepest {
		return
	}
	l.deepest, l.bases[l.SP] = sp, l.regs[l.SP]
	for r := range l.FramePointers.All() {
		if l.regs[r].id == frameBase && l.bases[r].id != frameBase {
			l.bases[r] = l.regs[r]
		}
	}
}

func (l *Lifter) store(to, v value, size uint8) {
	l.expose(v)
	if size == 0 || int64(size) > l.word { // the bytes are only numbers
		size = uint8(l.word)
	}
	if to.id == frameBase {
		if old := l.cellAt(to.offset); old != nil && old.size > size {
			l.merge(cell{offset: to.offset, value: l.either(old.value, l.mix(v, value{}, 0)), size: old.size, isUnread: true})
		} else {
			l.put(cell{offset: to.offset, value: v, size: size, isUnread: true})
		}
		l.sightSlot(to.offset, v, size)
	} else if to.id != dynamic {
		to, v = used(to), used(v)
	}
	if v.id != saved && !l.holdsGOT(v) && v != (value{}) {
		l.stores = append(l.stores, store{l.at, to, v, size, to.id == frameBase && l.inst.Writes(l.SP), l.isNull(v)})
	}
}

// constant reads memory that does not change, or a literal of code that runs from writable memory.
func (l *Lifter) constant(step *frame.Step, at uint64, size uint8) (uint64, bool) {
	if n, isKnown := l.program.Constant(at, int(size), false); isKnown {
		return n, true
	}
	n, isLiteral := step.Literal(&l.Convention, at, size)
	return n, isLiteral && !l.program.IsStoredTo(at)
}

func (l *Lifter) load(step *frame.Step, from value, op *insn.Op) value {
	size := op.Size
	if size == 0 {
		size = uint8(l.word)
	}
	if from.id == frameBase {
		v := l.loadSlot(from.offset, size)
		l.sightSlot(from.offset, v, size)
		return l.truncate(v, size, op.Signed)
	}
	if from.isConstant() {
		if n, isKnown := l.constant(step, l.Unsigned(from.offset), size); isKnown && int64(size) == l.word {
			return value{address, l.Signed(int64(n))}
		} else if whole, isWord := l.constant(step, l.Unsigned(from.offset)&^uint64(l.word-1), uint8(l.word)); isKnown && isWord {
			// A compiler reads a part of a literal, or of a slot of the GOT, to cut up an address.
			return l.either(l.truncate(value{number, int64(n)}, size, op.Signed), l.mix(value{address, l.Signed(int64(whole))}, value{}, 0))
		} else if isKnown {
			return l.truncate(value{number, int64(n)}, size, op.Signed)
		}
	}
	return l.truncate(l.define(node{kind: load, a: used(from), size: size, at: l.at}), size, op.Signed)
}

// loadSlot returns what the function itself put in a slot, or else a pointer.
func (l *Lifter) loadSlot(offset int64, size uint8) value {
	var room [4]value
	inputs, isCovered := room[:0], false
	for i := l.firstCellFrom(offset - l.word + 1); i < len(l.cells) && l.cells[i].offset < offset+int64(size); i++ {
		c := l.cells[i]
		switch {
		case c.offset == offset && l.HoldsLowBytes(c.size, size):
			inputs, isCovered = append(inputs, c.value), true
		case c.offset+int64(c.size) > offset:
			inputs = append(inputs, l.mix(c.value, value{}, 0))
		}
		if c.isUnread {
			l.ownCells()
			l.cells[i].isUnread = false
		}
	}
	if before, isKnown := l.unwritten(offset); isKnown && !isCovered {
		inputs = append(inputs, before)
	}
	if len(inputs) == 1 && (inputs[0].id == saved || l.holdsGOT(inputs[0])) {
		return inputs[0]
	}
	own := value{}
	if len(inputs) > 0 {
		own = l.either(inputs...)
	}
	return l.define(node{kind: slot, a: own, n: offset, size: size, at: l.at})
}

func (l *Lifter) copyBlock(op *insn.Op) {
	c := blockCopy{at: l.at, to: l.read(op.A), from: l.read(op.B), size: value{number, op.Imm}}
	if op.Imm == 0 {
		c.size = l.add(value{}, l.stored(op), int64(op.Size))
	}
	l.expose(c.to)
	l.expose(c.from)
	l.copies = append(l.copies, c)
}

func (l *Lifter) call(step *frame.Step) {
	c, callee, pointer := Call{At: step.At, Target: step.Target, IsTail: step.Kind == frame.TailCall}, frame.Callee{}, value{}
	switch {
	case step.Kind == frame.Unread:
		c.Kind, c.IsTail = Unread, true
	case step.IsIndirect:
		c.Kind, pointer = Indirect, value{id: hardware}
		if step.Via != insn.None {
			pointer = used(l.read(step.Via))
		}
	default:
		callee = l.program.Callee(step.Target)
	}
	l.addCall(c, pointer, step)
	if c.IsTail {
		for i := range l.results {
			l.returnWith(i, l.resultOfCall(i))
		}
		return
	}
	l.returnsTwice = l.returnsTwice || callee.ReturnsTwice
	l.mayBeDead, l.lastCall = true, int64(len(l.calls)-1)
	l.takeResults(callee.Preserves)
	if callee.Preserves != 0 { // its code is known, and may set a global register variable
		for r := range (l.Preserved &^ callee.Preserves &^ insn.Regs(l.SP, l.Link) &^ l.GlobalPointers).All() {
			l.write(r, l.either(used(l.regs[r]), value{id: hardware}))
		}
	}
	if step.IsExact {
		l.dropBelow(step.SP)
	}
}

func (l *Lifter) resultOfCall(index int) value {
	return l.define(node{kind: result, n: int64(len(l.calls) - 1), size: uint8(index)})
}

// takeResults leaves the other registers as they are, since code that reads one knows that the callee does too.
func (l *Lifter) takeResults(preserves insn.RegSet) {
	l.stale |= ^(preserves | l.Preserved)
	for i, r := range l.results {
		switch {
		case preserves.Has(r):
		case l.inst.When != insn.Always: // the call may not have been made
			l.write(r, l.either(l.regs[r], l.resultOfCall(i)))
		default:
			l.write(r, l.resultOfCall(i))
		}
	}
}

// depositUnrestored is for a function that sets a global register variable.
func (l *Lifter) depositUnrestored() {
	for r := range (l.Preserved &^ l.Windowed &^ insn.Regs(l.SP, l.Link) &^ l.GlobalPointers).All() {
		if int(r) < len(l.regs) && l.regs[r].id != saved {
			l.store(value{id: hardware}, l.regs[r], uint8(l.word))
		}
	}
}

func (l *Lifter) returnWith(index int, v value) {
	if l.holdsGOT(v) { // which is only left over
		v = value{}
	}
	l.returned[index] = appendNew(l.returned[index], v)
}

func (l *Lifter) addCall(c Call, pointer value, step *frame.Step) {
	first := len(l.arguments)
	usual := l.ArgumentSet()
	if c.Kind == Trap {
		usual |= l.TrapArguments
	}
	if c.Kind == Trap && l.HasOwnHandlers { // which may take any scratch register for an argument
		usual |= ^(l.Preserved | l.GlobalPointers | insn.Regs(l.SP, l.Link))
	}
	for r := insn.Reg(1); int(r) < len(l.regs); r++ {
		isScratch := !l.Preserved.Has(r) && r != l.Link && !l.GlobalPointers.Has(r)
		if isScratch || (usual.Has(r) && l.regs[r].id != saved) || (c.Kind == Unread && r != l.SP) {
			isDoubtful := c.Kind != Unread && (l.stale.Has(r) || !usual.Has(r) || r == step.Via)
			l.addArgument(argument{l.regs[r], Place(r), isDoubtful, l.isNull(l.regs[r])})
		}
	}
	c.SP = step.SP
	if c.IsTail && c.Kind != Unread {
		c.SP += l.Pushed()
	}
	if step.IsExact {
		l.addStackArguments(c.SP)
		if c.IsTail && c.SP == 0 && len(l.Arguments) == 0 {
			l.addOwnArguments()
		}
	} else {
		c.SP = dynamicOffset
	}
	l.calls = append(l.calls, call{c, pointer, first, len(l.arguments)})
}

// addStackArguments lists the slots above the stack pointer. Those past the first that cannot be an argument are doubtful.
func (l *Lifter) addStackArguments(sp int64) {
	const most, mostDoubtful = 512, 32
	next, isDoubtful := sp+l.Header, false
	for i, c := range l.cells[l.firstCellFrom(next):] {
		isDoubtful = isDoubtful || !c.isUnread || c.id == saved || c.offset > next+l.word // an argument may be aligned
		if i >= most || (isDoubtful && i >= mostDoubtful) || c.offset-sp > mostArguments {
			break
		}
		next = c.offset + l.word
		if c.isUnread || c.offset >= 0 || len(l.Arguments) == 0 {
			l.addArgument(argument{c.value, OnStack + Place((c.offset-sp)&^(l.word-1)), isDoubtful, l.isNull(c.value)})
		}
	}
}

// addOwnArguments lists the first words that a tail call leaves where they are, as other machines do with registers.
func (l *Lifter) addOwnArguments() {
	const most = 8
	for offset := int64(0); offset < most*l.word; offset += l.word {
		if l.cellAt(offset) == nil {
			l.addArgument(argument{value: l.parameter(OnStack + Place(offset)), place: OnStack + Place(offset)})
		}
	}
}

func (l *Lifter) addArgument(a argument) {
	if a.place < OnStack && !a.isDoubtful {
		a.value = used(a.value)
	}
	isHeader := a.id == frameBase && a.offset >= 0 && a.offset < l.Header // left over from making the frame
	if a.id != saved && !isHeader && !l.holdsGOT(a.value) {
		l.expose(a.value)
		l.arguments = append(l.arguments, a)
	}
}
