package unwind

import (
	"errors"

	"github.com/innards-dev/innards/internal/target"
)

// isTrampoline goes by the code, since musl and AArch64 kernels describe theirs badly or not at all.
func (u *Unwinder) isTrampoline(pc uint64) bool {
	const longestTrampoline = 16
	code := make([]byte, longestTrampoline)
	n := target.ReadPrefix(u.process, code, pc)
	return u.linux.IsSignalReturn(code[:n])
}

// stepBySignalFrame goes from a trampoline to the frame that the signal interrupted.
func (u *Unwinder) stepBySignalFrame(here *Frame) (Frame, error) {
	sp, isKnown := here.Registers.Get(u.linux.SP)
	if !isKnown {
		return Frame{}, errors.New("the signal's frame cannot be found")
	}
	layout := u.linux.Signal
	saved := make([]byte, len(layout.Words)*u.processor.WordSize)
	if err := u.process.ReadMemory(saved, sp+layout.Offset); err != nil {
		return Frame{}, err
	}
	pc, registers, _ := target.DecodeRegisters(u.processor, layout, saved) // saved is long enough
	return Frame{Position: Position{PC: pc, Interrupted: true}, Registers: registers}, nil
}
