package unwind

import (
	"errors"
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/target"
)

// startsTask knows the functions in which kernels start their tasks. What called one was on another stack.
func (u *Unwinder) startsTask(address uint64) bool {
	s, isNamed := functionAt(u.process, address)
	return isNamed && slices.ContainsFunc(rtos.Ports(), func(p rtos.Port) bool { return p.Trampoline == s.Name })
}

// isInSwitch reports whether a frame is in an RTOS's assembly, and does not merely return to just before it.
func (t *traps) isInSwitch(f *Frame) bool {
	if t.Kernel == nil || !t.Kernel.IsSwitching(f.PC) {
		return false
	}
	return f.Interrupted || t.Kernel.IsSwitching(f.PC-2) || t.Kernel.IsSwitching(f.PC-4)
}

// stepThroughSwitch asks the kernel, as its code has the registers of two tasks in hand and keeps to no convention.
func (t *traps) stepThroughSwitch(here *Frame) (Frame, error) {
	const pendSV, longestInstruction = 14, 4
	if t.hasNoContext {
		return Frame{}, errors.New("the kernel could not save the registers (the stack pointer may be corrupt)")
	}
	context := target.Context{PC: here.PC, Registers: here.Registers, IsInCall: !here.Interrupted, Stored: t.stored}
	if here.Interrupted && t.hasStatus {
		context.Status = t.status
	}
	beneath, err := t.Kernel.Beneath(context)
	if err != nil {
		return Frame{}, err
	} else if beneath == nil {
		return Frame{}, errOutermost
	}
	f := Frame{Position: Position{PC: beneath.PC, Interrupted: !beneath.IsInCall, Exception: !beneath.IsInCall}, Registers: beneath.Registers}
	f.floats, f.hasOwnFloats, t.stored = beneath.Floats, true, beneath.Stored
	if beneath.IsInCall && t.Kernel.IsSwitching(f.PC) && t.stored != nil { // one of the handler's routines, and not yet the trap
		return f, nil
	}
	if beneath.IsInferred {
		f.Evidence = Walked
	}
	isJustPast := func(pc, trapped uint64) bool { return t.machine.Unsigned(int64(pc-trapped)) <= longestInstruction }
	if f.Exception && t.processor.HasTrapVector {
		// A context that was stored where there is no RAM reads back as something else, while mepc still has the fault.
		mepc, hasMepc := t.special("mepc")
		isAtFault := hasMepc && isTrapFault(t.trapVector()) && !beneath.IsResuming
		if isAtFault && !isJustPast(f.PC, mepc) && (t.Kernel.IsSwitching(mepc) || !t.process.IsCode(f.PC)) {
			f, t.hasNoContext = Frame{Position: Position{PC: mepc, Interrupted: true, Exception: true}, hasOwnFloats: true}, true
		}
		// The kernel's answer may come from mepc, or from a context that an inner trap has saved over the outer one's.
		if slices.ContainsFunc(t.trapped, func(pc uint64) bool { return isJustPast(pc, f.PC) || isJustPast(f.PC, pc) }) {
			return Frame{}, errOverwrittenPC
		}
		t.trapped = append(t.trapped, f.PC)
	}
	switch mepc, _ := t.special("mepc"); {
	case !f.Exception:
	case t.isCortexM():
		f.Vector = pendSV
	case isJustPast(f.PC, mepc) && !beneath.IsResuming:
		f.Vector = t.trapVector()
	default: // the trap was another task's, or there was none
		f.Vector = UnknownVector
	}
	t.crossed, t.hasStatus = t.crossed+1, false
	return f, nil
}

// isKernelsExit reports whether a return address is one that a trap's handler set by hand, before it jumped to a function.
func (t *traps) isKernelsExit(here *Frame, pc uint64) bool {
	return t.processor.HasTrapVector && t.Kernel != nil && t.Kernel.IsSwitching(pc) && t.credit(here, pc) == noCredit
}
