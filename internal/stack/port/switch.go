package port

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Switch is what a Cortex-M's handler does with the task that it interrupts.
type Switch struct {
	// Bytes is the most that it puts on the task's stack, below the exception frame.
	// PlainBytes is that for a task which has never used the FPU, if SkipsFPU says that such a task is told apart.
	Bytes, PlainBytes int64
	SkipsFPU          bool
	// Saves says that it stores all the registers which the exception frame lacks, and SavesElsewhere
	// that it does so through some pointer that is not seen to come from PSP.
	Saves, SavesElsewhere bool
	SetsPSP, SetsMPU      bool
	// Doubt says why the figures may be too low, or is "".
	Doubt string
}

// The registers of the memory protection unit.
const mpuStart, mpuEnd = 0xe000_ed90, 0xe000_edc8

// Switch reads a handler of a Cortex-M.
func (r *Reader) Switch(handler uint64) Switch {
	o := &switchWatcher{Reader: r}
	switch w := r.run(handler, ownStack, o); {
	case w.isUnfinished:
		o.Doubt = "it is too long to follow"
	case w.isPartial:
		o.Doubt = "some of its code cannot be read"
	}
	o.SkipsFPU = o.SkipsFPU && o.usesFPU
	return o.Switch
}

type switchWatcher struct {
	*Reader
	Switch
	usesFPU bool
}

func (o *switchWatcher) passesTaskStack(s *state) bool {
	return slices.ContainsFunc(o.Machine.Arguments, func(r insn.Reg) bool { return s.regs[r].origin == taskStack })
}

// enters leaves out the kernel's choice of the next task: the saved stack pointer is often still in r0 then.
func (o *switchWatcher) enters(s *state, _ uint64) bool {
	return o.passesTaskStack(s) && !o.savedAll(s)
}

func (o *switchWatcher) call(s *state, target uint64) {
	if target == 0 && o.passesTaskStack(s) && !o.savedAll(s) && s.saved != 0 {
		o.Doubt = "it passes the task's stack pointer to an indirect call"
	}
}

func (o *switchWatcher) savedAll(s *state) bool {
	return o.Machine.Preserved&^insn.Regs(o.Machine.SP)&^s.saved == 0
}

func (o *switchWatcher) store(s *state, at value, _ int, v value) {
	for _, place := range [...]value{at, v} { // a stack pointer that is put away may have room reserved above it
		if place.origin != taskStack {
			continue
		}
		s.lowest = min(s.lowest, place.offset)
		if place.isLost {
			o.Doubt = "it moves the task's stack pointer by an amount that is not constant"
		}
	}
	o.Bytes, o.usesFPU = max(o.Bytes, -s.lowest), o.usesFPU || s.usedFPU
	o.SetsMPU = o.SetsMPU || (at.isConstant() && o.address(at) >= mpuStart && o.address(at) < mpuEnd)
	if v.origin == entryValue && at.origin != ownStack {
		s.saved |= insn.Regs(insn.Reg(v.offset))
		o.Saves, o.SavesElsewhere = o.Saves || o.savedAll(s), o.SavesElsewhere || at.origin != taskStack
	}
}

func (o *switchWatcher) control(_ *state, access insn.Control, _ value) value {
	if access.Register != insn.ProcessStack {
		return value{}
	}
	o.SetsPSP = o.SetsPSP || access.Change != insn.Leaves
	return value{origin: taskStack}
}

func (o *switchWatcher) end(s *state) {
	if !s.usedFPU && o.savedAll(s) {
		o.PlainBytes, o.SkipsFPU = max(o.PlainBytes, -s.lowest), true
	}
}

// StackWrites is what a function of a Cortex-M does to the registers that hold or choose the stack pointer.
type StackWrites struct {
	SetsPSP bool
	// Chooses says that it may change which of the two is in use, and KeepsChoice that it writes CONTROL and does not.
	Chooses, KeepsChoice bool
	// MSP is the constant that it sets that to, or 0.
	MSP uint64
}

// StackWrites reads one function.
func (r *Reader) StackWrites(entry uint64) StackWrites {
	o := &writesWatcher{Reader: r}
	if w := r.run(entry, ownStack, o); w.isUnfinished {
		o.Chooses = true
	}
	return o.StackWrites
}

type writesWatcher struct {
	ignoring
	*Reader
	StackWrites
}

func (o *writesWatcher) control(_ *state, access insn.Control, operand value) value {
	const control, spsel = 1, 1 << 1 // the first stands in for an address
	switch {
	case access.Change == insn.Leaves && access.Register == insn.StackChoice:
		return readFrom(control)
	case access.Change == insn.Leaves:
	case access.Register == insn.ProcessStack:
		o.SetsPSP = true
	case access.Register == insn.MainStack && operand.isConstant():
		o.MSP = o.address(operand)
	case access.Register != insn.StackChoice:
	case operand.source == control && operand.kept&spsel != 0:
		o.KeepsChoice = true
	default:
		o.Chooses = true
	}
	return value{}
}
