package unwind

import (
	"errors"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Arm's other processors keep the interrupted address in the lr of the exception's mode, and the interrupted sp and lr out of sight.
const (
	modeBits                                   = 0x1f
	fiqMode, irqMode, abortMode, undefinedMode = 0x11, 0x12, 0x17, 0x1b
)

// isModeHandler reports whether a frame was entered by an exception of such a processor.
func (t *traps) isModeHandler(here, caller *Frame, err error) bool {
	if !t.processor.MayHaveModes {
		return false
	}
	mode := t.status & modeBits
	isInException := t.hasStatus && (mode == fiqMode || mode == irqMode || mode == abortMode || mode == undefinedMode)
	return t.handlerAt(here.Address()).leaves || (isInException && err == nil && t.credit(here, caller.PC) < credible)
}

// stepThroughMode gives the instruction that faulted, where a handler has kept lr as it came.
func (t *traps) stepThroughMode(from *Frame, err error) (Frame, error) {
	mode := t.status & modeBits
	if err != nil || !t.hasStatus || (mode != abortMode && mode != undefinedMode) {
		return Frame{}, errors.New("an exception entered this function, and the registers of the mode that it interrupted are not known")
	}
	f := Frame{Position: Position{PC: from.PC - 4, Interrupted: true, Exception: true, Vector: UnknownVector, Evidence: Scanned}}
	var in insn.Inst
	if at := from.PC - 8; mode == abortMode && t.SetAt(at).Decode(&in, t.walker.code.from(at), at, 0) && accessesMemory(&in) {
		f.PC = at
	} else if mode == undefinedMode && t.SetAt(f.PC).CodeBit != 0 {
		f.PC += 2
	}
	banks := map[uint64]string{0x10: "usr", 0x13: "svc", 0x1f: "usr", fiqMode: "fiq", irqMode: "irq"}
	bank := banks[t.Special[map[uint64]string{abortMode: "spsr_abt", undefinedMode: "spsr_und"}[mode]]&modeBits]
	if sp, isKnown := t.special("sp_" + bank); isKnown {
		f.Registers = from.Registers
		f.Registers.Keep(t.machine.Preserved)
		f.Registers.Set(t.linux.SP, sp)
	}
	if link, isKnown := t.special("lr_" + bank); isKnown {
		f.Registers.Set(t.machine.Link.DWARF(), link)
	}
	t.hasStatus = false
	return f, nil
}

func accessesMemory(in *insn.Inst) bool {
	for _, op := range in.Ops {
		if op.Kind == insn.Load || op.Kind == insn.Store {
			return true
		}
	}
	return false
}
