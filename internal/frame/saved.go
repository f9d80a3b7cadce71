package frame

import (
	"math/bits"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// A function keeps the registers that the calling convention has it keep, but for a global register variable.
// So the walk checks. The value that such a register has on entry is named by the register's number, and must be there
// at each exit. The places where such values are saved are the same on all paths, and so are no part of a state.

// savedRegister is a place on the stack that holds what a register held on entry.
type savedRegister struct {
	offset   int64
	register insn.Reg
}

func entryValue(r insn.Reg) value { return value{tag: naming(uint32(r), 0)} }

// enteredIn returns the register that held a value on entry, or None.
func (v value) enteredIn() insn.Reg {
	if r := insn.Reg(v.name()); v.name() < uint32(insn.T0) && v.identity() == entryValue(r).identity() {
		return r
	}
	return insn.None
}

func (w *Walker) nameEntryValues(s *state) {
	w.names = uint32(insn.T0)
	for r := range insn.T0 {
		if w.Preserved.Has(r) && s.regs[r].isBlank() {
			s.regs[r] = entryValue(r)
		}
	}
}

// storeSaved notes a store to the stack, and reports whether it saves a register.
func (w *Walker) storeSaved(s *state, from insn.Reg, offset, size int64) bool {
	w.forgetSaved(offset, size)
	r := s.regs[from].enteredIn()
	if r == insn.None || size != int64(w.word) {
		return false
	}
	w.saves = append(w.saves, savedRegister{offset, r})
	s.regs[from] = value{} // so that paths which have changed it meet those which have not with no further walk
	return true
}

func (w *Walker) forgetSaved(offset, size int64) {
	w.saves = slices.DeleteFunc(w.saves, func(saved savedRegister) bool {
		return saved.offset < offset+size && offset < saved.offset+int64(w.word)
	})
}

// loadSaved returns the value that is saved at an offset, if one is.
func (w *Walker) loadSaved(offset int64) (value, bool) {
	for _, saved := range w.saves {
		if saved.offset == offset {
			w.result.Saves |= 1 << saved.register
			return entryValue(saved.register), true
		}
	}
	return value{}, false
}

// checkSaved notes the registers that an exit does not give back.
func (w *Walker) checkSaved(s *state) {
	if s.guessed || s.regs[w.SP].has(inexact) {
		return
	}
	for set := w.Preserved & w.result.Writes &^ insn.Regs(w.SP, w.GlobalPointer); set != 0; set &= set - 1 {
		if r := insn.Reg(bits.TrailingZeros64(uint64(set))); s.regs[r].enteredIn() != r {
			w.result.Spoils |= 1 << r
		}
	}
}
