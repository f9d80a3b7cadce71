package unwind

// A trap of RISC-V pushes nothing. It leaves the interrupted address in mepc, and goes to the code that mtvec names:
//
//	halt
//	on_trap      would return to ra, which is in flush
//	put_byte     at mepc, with that ra, and the stack pointer that on_trap found
//	flush
//
// There is one mepc, so a handler that allows further traps keeps a copy, which is then the one to believe.

import (
	"errors"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/target"
)

var errOverwrittenPC = errors.New("a trap entered this function, and a later one has overwritten its mepc")

// handler is what a function's instructions show of its part in exceptions.
type handler struct {
	leaves   bool // it returns from one
	writesPC bool // it sets the address that they return to
}

func (u *Unwinder) handlerAt(address uint64) handler {
	starts := u.startsFor(address)
	if starts == nil {
		return handler{}
	}
	entry := starts[len(starts)-1]
	h, isKnown := u.handlers[entry]
	if isKnown {
		return h
	}
	part, _ := u.walker.code.Part(entry)
	if symbols, _ := symbolsAt(u.process, entry); symbols != nil && !part.IsSized {
		if next, exists := symbols.NextCode(entry); exists {
			part.Code = part.Code[:min(uint64(len(part.Code)), next-entry)]
		}
	}
	for at, in := range u.instructionsOf(part) {
		access, isAccess := controlAccess(u.SetAt(at), part.Code[at-part.Start:])
		h.leaves = h.leaves || in.Flow == insn.Leave
		h.writesPC = h.writesPC || (isAccess && access.Register == insn.TrapPC && access.Change != insn.Leaves)
	}
	u.handlers[entry] = h
	return h
}

func controlAccess(set *insn.Set, code []byte) (insn.Control, bool) {
	if set.Control == nil {
		return insn.Control{}, false
	}
	return set.Control(code)
}

// trapVector returns the cause of the latest trap, as a Position has it.
func (t *traps) trapVector() uint16 {
	const codeBits = 0xfff
	cause, isKnown := t.special("mcause")
	switch {
	case !isKnown || t.crossed > 0 || (t.isBeforeAnyTrap() && !t.isAtJump(t.Special["mepc"])):
		return UnknownVector
	case t.machine.Signed(int64(cause)) < 0:
		return InterruptBit | uint16(cause&codeBits)
	}
	return uint16(cause & codeBits)
}

// isTrapFault reports whether a Vector is known, and neither an interrupt nor an ecall.
func isTrapFault(vector uint16) bool {
	const userCall, machineCall = 8, 11
	return vector&(InterruptBit|UnknownVector) == 0 && (vector < userCall || vector > machineCall)
}

func (t *traps) isAtJump(pc uint64) bool {
	var in insn.Inst
	return t.SetAt(pc).Decode(&in, t.walker.code.from(pc), pc, 0) && in.Flow != insn.Next
}

// isBeforeAnyTrap reports whether mcause is still the 0 of a reset. As a cause that is a jump to a misaligned address, which mtval would hold.
func (t *traps) isBeforeAnyTrap() bool {
	cause, isKnown := t.special("mcause")
	return isKnown && cause == 0 && t.Special["mtval"]%4 == 0
}

// isTrapHandler reports whether a frame was entered by a trap. Its caller is as findCaller has it.
func (t *traps) isTrapHandler(here, caller *Frame, err error) bool {
	isCalled := err == nil && t.credit(here, caller.PC) == proven
	if t.handlerAt(here.Address()).leaves && !isCalled && !t.startsStack(here) && !t.isBeforeAnyTrap() && !t.isCalled(here.Address()) {
		return true
	}
	entry, isKnown := t.trapEntry(t.trapVector())
	return isKnown && !isCalled && ((here.PC == entry && here.Interrupted) || t.walker.pathTo(here.Address(), entry).layout != nil)
}

// trapEntry returns where mtvec sends a trap.
func (t *traps) trapEntry(vector uint16) (entry uint64, isKnown bool) {
	const modeBits, vectored = 3, 1
	mtvec, isKnown := t.special("mtvec")
	entry = mtvec &^ modeBits
	if mtvec&modeBits == vectored && vector&InterruptBit != 0 {
		entry += 4 * uint64(vector&^InterruptBit)
	}
	return entry, isKnown
}

// stepThroughTrap takes what the handler would return to if it were a function, or why that is not known.
func (t *traps) stepThroughTrap(here, from *Frame, err error) (Frame, error) {
	const interruptsOn = 1 << 3 // in mstatus
	if t.followsMove(here) {
		from, err = &Frame{}, errSwitchedStack
	} else if errors.Is(err, errOutermost) { // the interrupted ra is 0, or the rules say that a handler has no caller
		from = new(Frame)
		*from, err = t.callerByCode(here)
	}
	f := Frame{Position: Position{Interrupted: true, Exception: true, Vector: t.trapVector()}, Registers: from.Registers}
	if err == nil {
		f.Registers.Set(t.machine.Link.DWARF(), from.PC)
	}
	pc, isKnown := t.special("mepc")
	isKnown = isKnown && t.crossed == 0
	writesPC := t.handlerAt(here.Address()).writesPC
	isOpen := t.Special["mstatus"]&interruptsOn != 0 && t.crossed == 0
	isPlain := t.isEnteredPlainly(here, from, f.Vector)
	saved, isSaved, untouched := t.readPrologue(here, from)
	for r := range uint32(insn.MostGeneral) {
		if value, isKnown := untouched.Get(r); isKnown && r != t.linux.SP {
			f.Registers.Set(r, value)
		}
	}
	switch isFault := f.Vector&(InterruptBit|UnknownVector) == 0; {
	case isSaved && (!isKnown || ((writesPC || isOpen) && saved != pc)):
		pc, f.Evidence, f.Vector = saved, Walked, UnknownVector
	case !isKnown && t.crossed > 0:
		return Frame{}, errOverwrittenPC
	case !isKnown:
		return Frame{}, errors.New("a trap entered this function, and mepc is not known (add a line \"mepc 0x...\" with --log)")
	case !isSaved && !isFault && (isOpen || (writesPC && t.leastSP(from) != t.leastSP(here))):
		f.Evidence = Scanned // a nested trap may have come and gone
	}
	f.PC = pc
	if !isPlain && !t.isBorneOut(f) {
		f.Registers = target.Registers{}
	}
	t.crossed, t.trapped = t.crossed+1, append(t.trapped, pc)
	return f, nil
}

// readPrologue runs the straight start of a handler on marked registers, to see where it puts mepc and what was interrupted.
func (t *traps) readPrologue(here, from *Frame) (pc uint64, isSaved bool, registers target.Registers) {
	const mostSteps, mark = 128, 0x7fed_cb00
	cfa, hasCFA := from.Registers.Get(t.linux.SP)
	starts := t.startsFor(here.Address())
	if !hasCFA || starts == nil {
		return 0, false, registers
	}
	var marked target.Registers
	for r := uint32(1); r < insn.MostGeneral; r++ {
		marked.Set(r, mark+uint64(r))
	}
	marked.Set(t.linux.SP, cfa)
	e, at := emulate.New(t.walker.code, t.processor, &marked), starts[0]
	var in insn.Inst
	for i := 0; i < mostSteps && at != here.PC; i++ {
		code := t.walker.code.from(at)
		if !t.machine.Decode(&in, code, at, 0) || in.Flow != insn.Next {
			break
		}
		e.Apply(&in)
		if access, ok := controlAccess(t.machine.Set, code); ok && access.Register == insn.TrapPC && access.Dst != insn.None {
			e.Registers[access.Dst] = mark
		}
		at += uint64(in.Len)
	}
	// What an epilogue has popped may since have been overwritten.
	find := func(marker uint64) (uint64, bool) {
		if slot, isStored := e.SlotOf(marker); isStored && slot >= t.leastSP(here) && slot < cfa {
			value, err := t.readWord(slot)
			return value, err == nil
		}
		for r := insn.Reg(1); r <= insn.MostGeneral; r++ {
			isStillThere := (at == here.PC && here.Interrupted) || (marker == mark && in.Flow == insn.Call && at+uint64(in.Len) == here.PC)
			if e.Registers[r] == marker && isStillThere {
				return here.Registers.Get(r.DWARF())
			}
		}
		return 0, false
	}
	for r := uint32(1); r < insn.MostGeneral; r++ {
		if value, isKnown := find(mark + uint64(r)); isKnown {
			registers.Set(r, value)
		}
	}
	pc, isSaved = find(mark)
	return pc, isSaved, registers
}
