package tasks

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/target"
)

// machine is a processor on one path through a kernel's switch.
type machine struct {
	*image
	*emulate.State
	pc     uint64
	mode   insn.Mode
	floats target.Vectors // those that it has loaded
	// isSecondTry says that another path has taken the next condition that the flags do not decide to be false.
	isSecondTry bool
	steps       int
	// endsAtReturn says that it runs only the rest of one routine.
	endsAtReturn bool
}

func (m *image) newMachine(pc uint64, registers target.Registers) *machine {
	return &machine{image: m, State: emulate.New(withoutDevices{m}, m.processor, &registers), pc: pc, floats: target.Vectors{}}
}

func (m *machine) clone() *machine {
	twin := *m
	twin.State, twin.floats = m.Clone(), maps.Clone(m.floats)
	return &twin
}

// withoutDevices refuses to read what may be a peripheral or a system register, since that may change it.
type withoutDevices struct{ *image }

func (m withoutDevices) ReadMemory(b []byte, address uint64) error {
	if (m.isCortexM() && (address>>29 == 2 || address>>29 >= 5)) || (m.mayBeDevice != nil && m.mayBeDevice(address)) {
		return target.ErrNotDumped
	}
	return m.memory.ReadMemory(b, address)
}

// isOfTask reports whether an address is among the kernel's pointers, or in a control block, a stack or a saved context.
func (c *census) isOfTask(address uint64) bool {
	sp, hasSP := c.live.Get(c.processor.SP.DWARF())
	isPointer := slices.ContainsFunc(c.pointers, func(pointer uint64) bool { return address-pointer < c.wordSize() })
	return isPointer || (hasSP && address-sp < largestContext) || slices.ContainsFunc(c.tasks, func(t *task) bool {
		return address-t.block < c.blockSize || address-t.StackStart < t.StackSize || (t.savedSP != 0 && address-t.savedSP < largestContext)
	})
}

// leavesTo returns where a return from an exception goes, once it was executed: mret, ldm with pc, or rfe.
func (m *machine) leavesTo(in *insn.Inst) (to emulate.Number, isModelled bool) {
	const poppedByRFE = 8
	switch {
	case m.processor.HasTrapVector:
		return m.Controls[insn.TrapPC], true
	case in.Writes(insn.T0):
		return m.Read(insn.T0), true
	case len(in.Ops) == 1 && in.Ops[0].Dst == m.processor.SP && in.Ops[0].Imm == poppedByRFE:
		slot := m.Read(m.processor.SP)
		slot.Bits -= poppedByRFE
		return m.Load(slot, m.wordSize()), true
	}
	return emulate.Number{}, false
}

// skipCall forgets what a function may change.
func (m *machine) skipCall() {
	maps.DeleteFunc(m.Registers, func(r insn.Reg, _ uint64) bool { return !m.processor.Machine.Preserved.Has(r) })
	maps.DeleteFunc(m.floats, func(r uint32, _ []byte) bool { return !slices.Contains(m.processor.Board().PreservedFloats, r) })
	m.Flags = emulate.Flags{}
}
