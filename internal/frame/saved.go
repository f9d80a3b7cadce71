package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// savedRegisters is where a function keeps the callee-saved registers.
//
// A function gives those back as it found them, but for a global register variable. So the walk checks: the value that such
// a register has on entry must be there at each exit. The places are the same on all paths, and so are no part of a state.
type savedRegisters struct {
	*context
	places []savedRegister
}

type savedRegister struct {
	offset   int64
	register insn.Reg
}

// start gives each callee-saved register its entry value.
func (v *savedRegisters) start(s *state) {
	v.places = v.places[:0]
	for r := range insn.T0 {
		if v.Preserved.Has(r) && s.regs[r].isBlank() {
			s.regs[r] = entryValue(r)
		}
	}
}

// store notes a store to the stack, and reports whether it saves a register.
func (v *savedRegisters) store(s *state, from insn.Reg, offset, size int64) bool {
	v.forget(offset, size)
	r := s.regs[from].entryRegister()
	if r == insn.None || size != int64(v.word) {
		return false
	}
	v.places = append(v.places, savedRegister{offset, r})
	s.regs[from] = value{} // so that paths which have changed it meet those which have not with no further walk
	return true
}

func (v *savedRegisters) forget(offset, size int64) {
	v.places = slices.DeleteFunc(v.places, func(saved savedRegister) bool {
		return saved.offset < offset+size && offset < saved.offset+int64(v.word)
	})
}

// savedAt returns the register that is saved at an offset, or None.
func (v *savedRegisters) savedAt(offset int64) insn.Reg {
	for _, saved := range v.places {
		if saved.offset == offset {
			return saved.register
		}
	}
	return insn.None
}

// clobbered returns those of the written registers that an exit does not give back.
func (v *savedRegisters) clobbered(s *state, written insn.RegSet) (clobbered insn.RegSet) {
	if s.isGuessed || s.regs[v.SP].has(isInexact) {
		return 0
	}
	for r := range (v.Preserved & written &^ v.Windowed &^ insn.Regs(v.SP) &^ v.GlobalPointers).All() {
		if s.regs[r].entryRegister() != r {
			clobbered |= 1 << r
		}
	}
	return clobbered
}
