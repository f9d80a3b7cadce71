package tasks

// ThreadX leaves RISC-V's handlers to the board's own assembly, under any name. They are known by their two calls:
//
//	addi sp, sp, -128
//	sw   ra, 112(sp)
//	call _tx_thread_context_save       which returns on the system stack
//	call on_trap
//	call _tx_thread_context_restore    which goes back to the task's stack, and ends in mret

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// addHandlers adds such handlers to inTrap, with the two routines as far as they serve the task that was interrupted.
func (s *switcher) addHandlers() {
	save, restore := s.routines([]string{s.kernel.TrapSave}), s.routines([]string{s.kernel.TrapRestore})
	if s.kernel.TrapSave == "" || len(save) == 0 || len(restore) == 0 {
		return
	}
	s.trapSave, s.trapRestore = save[0], restore[0]
	s.inSave = s.reach(save[:1])
	inScheduler := s.reach([]uint64{s.entry})
	for _, symbol := range slices.Concat(s.symbols.Functions(), s.symbols.CodeLabels()) {
		if !s.savesFirst(symbol.Address) {
			continue
		}
		if reached := s.reach([]uint64{symbol.Address}); reached[s.trapRestore] {
			maps.DeleteFunc(reached, func(pc uint64, _ bool) bool { return inScheduler[pc] })
			maps.Copy(s.inTrap, reached)
		}
	}
}

// savesFirst reports whether the straight start of some code ends in a call of trapSave.
func (s *switcher) savesFirst(pc uint64) bool {
	const longestStart = 16
	var in insn.Inst
	for range longestStart {
		if _, ok := s.decode(&in, pc, 0); !ok || in.Flow != insn.Next {
			return ok && s.isTrapRoutine(&in) && in.Target == s.trapSave
		}
		pc += uint64(in.Len)
	}
	return false
}

// isTrapRoutine reports whether an instruction calls trapSave or trapRestore, which are followed and not skipped.
func (s *switcher) isTrapRoutine(in *insn.Inst) bool {
	return s.trapSave != 0 && in.Flow == insn.Call && in.Via == insn.None && (in.Target == s.trapSave || in.Target == s.trapRestore)
}
