package unwind

// A system call saves the address of the next instruction, which may be on another line or in another inlined function.
// So a frame that is inside one is looked up before its PC, as a caller is.

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/emulate"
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
