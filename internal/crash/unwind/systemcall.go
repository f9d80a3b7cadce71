package unwind

// A system call saves the address of the next instruction, which may be on another line or in another inlined function.
// So a frame that is inside one is looked up before its PC, as a caller is.

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/target"
)

// isInSystemCall reports whether a frame was left by the svc or ecall before its PC.
func (u *Unwinder) isInSystemCall(f *Frame, thread *target.Thread, isFirst bool) bool {
	const hardFault, svCall, userCall, machineCall = 3, 11, 8, 11
	isPrinted := isFirst && thread.IsStacked
	switch {
	case !f.Interrupted || f.isAstray:
		return false
	case isFirst && thread.IsSwitchedOut():
		return u.followsSystemCall(f.PC)
	case isPrinted && u.followsSystemCall(f.PC) && u.wasRaised(f):
		return true
	case isPrinted && u.processor.HasTrapVector:
		if mcause, isKnown := u.printed().Special["mcause"]; isKnown {
			return mcause >= userCall && mcause <= machineCall && u.followsSystemCall(f.PC)
		}
		return u.followsSystemCall(f.PC) && !u.mayHaveFaulted(f)
	case u.processor.HasTrapVector: // mepc is at the ecall, until the handler moves it on
		return f.Exception && (f.Vector == UnknownVector || (f.Vector >= userCall && f.Vector <= machineCall)) && u.followsSystemCall(f.PC)
	case !u.isCortexM():
		return false
	case f.Exception && f.Vector == svCall:
		return u.followsSystemCall(f.PC)
	}
	// An svc that cannot be taken is a HardFault, but so is a fault of the next instruction.
	return (isPrinted || (f.Exception && f.Vector == hardFault)) && u.followsSystemCall(f.PC) && !u.mayHaveFaulted(f)
}

// printed returns what the inputs say of the board, which may be nothing.
func (u *Unwinder) printed() *target.Board {
	if whole, ok := u.process.(board).Process.(*target.Target); ok && whole.Board != nil {
		return whole.Board
	}
	return &target.Board{}
}

// wasRaised reports whether the firmware gave a reason that the instruction at a frame's PC cannot have caused.
func (u *Unwinder) wasRaised(f *Frame) bool {
	var in insn.Inst
	switch u.printed().Reason {
	case "kernel oops", "kernel panic":
		return true
	case "stack overflow":
		faults, _ := u.readWord(FaultStatus)
		isDecoded := u.machine.Decode(&in, u.walker.code.from(f.PC), f.PC, 0)
		mayPush := isDecoded && slices.ContainsFunc(in.Ops, func(op insn.Op) bool { return op.Kind == insn.Store })
		return faults == 0 && (!mayPush || u.isCortexM())
	}
	return false
}

// placeInSystemCall returns the PC to step from. A system call that never returns may be the last instruction of its function.
func (u *Unwinder) placeInSystemCall(pc uint64) uint64 {
	part, _ := u.walker.code.Part(pc - 2)
	if !part.IsSized || (pc-part.Start < uint64(len(part.Code)) && !program.Ranges(part.Data).Holds(pc)) {
		return pc
	}
	last := pc
	for at := range u.instructionsOf(part) {
		if at < pc {
			last = at
		}
	}
	return last
}

// rewrittenBeforeTrap returns where each register was last written in the instructions that lead to a frame's trap, if it is at one.
// Assembly that does not mean to return often loads a reason without telling the compiler:
//
//	mov r0, #3      the debug data still has an argument in r0
//	svc 2
func (u *Unwinder) rewrittenBeforeTrap(f *Frame) map[uint32]uint64 {
	const longestAssembly = 48 // bytes
	part, _ := u.walker.code.Part(f.Address())
	written, isAtTrap := map[uint32]uint64{}, false
	for at, in := range u.instructionsOf(part) {
		isTrap := in.Trap || in.MayStop || in.Flow == insn.Stop
		isAtTrap = isAtTrap || (isTrap && (at == f.PC || at+uint64(in.Len) == f.PC))
		if at >= f.PC {
			break
		}
		if !isTrap && in.Flow != insn.Next && in.When == insn.Always && in.Guard == insn.Always {
			clear(written)
		}
		for r := insn.Reg(1); r <= insn.MostGeneral && f.PC-at <= longestAssembly; r++ {
			if r != u.machine.SP && in.Writes(r) {
				written[r.DWARF()] = at
			}
		}
	}
	if !isAtTrap {
		return nil
	}
	return written
}

// followsSystemCall decodes the function from its start, since half of a longer instruction may look like one.
func (u *Unwinder) followsSystemCall(pc uint64) bool {
	const ecall = "\x73\x00\x00\x00"
	if !u.hasCodeAt(pc-4, ecall) && (!u.processor.MayBeCortexM || !u.followsSVC(pc)) {
		return false
	}
	part, _ := u.walker.code.Part(pc - 2)
	if !part.IsSized {
		return u.processor.HasTrapVector
	}
	for at, in := range u.instructionsOf(part) {
		if at+uint64(in.Len) == pc {
			return in.Trap
		}
	}
	return false
}

// mayHaveFaulted reports whether a Cortex-M may have refused the instruction at a frame's PC.
func (u *Unwinder) mayHaveFaulted(f *Frame) bool {
	var in insn.Inst
	code := u.walker.code.from(f.PC)
	if part, _ := u.walker.code.Part(f.PC - 2); program.Ranges(part.Data).Holds(f.PC) { // literals follow a call that never returns
		return false
	}
	if !u.machine.Decode(&in, code, f.PC, 0) || in.Flow == insn.Stop || in.Trap || in.MayStop {
		return true
	}
	// An empty CFSR proves nothing, as a handler may have cleared it.
	if faults, _ := u.readWord(FaultStatus); faults != 0 && !u.processor.IsBaselineCortexM {
		return true
	}
	e := emulate.New(u.process, u.processor, &f.Registers)
	e.Apply(&in)
	transfers := slices.DeleteFunc(in.Ops, func(op insn.Op) bool { return op.Kind != insn.Load && op.Kind != insn.Store })
	isSuspect := func(a emulate.Access) bool {
		return !u.isReadable(a.Address&^3) || a.Address%min(a.Size, u.wordSize) != 0 || (a.IsWrite && u.process.IsCode(a.Address))
	}
	return in.FPU || u.processor.Spell(code, f.PC).Divides || len(e.Accesses) != len(transfers) || slices.ContainsFunc(e.Accesses, isSuspect)
}
