package port

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Under a kernel, the stack pointer of one mode is the running task's. What an exception puts on that bank is charged to
// every task. The exception is a switch if it puts that pointer away, and a path that loads it again resumes some task.
//
//	                        mode   SYS stack
//	srsdb sp!, #SYS         IRQ    8
//	cps   #SYS              SYS    8
//	push  {r0-r12, lr}      SYS    64
//	str   sp, [r1]          SYS    64, and it is a switch
//	bl    choose_next       SYS    64, and what choose_next needs
//	ldr   sp, [r1]          SYS    a task is resumed: a call from here on is on top of the deepest context
//	pop   {r0-r12, lr}
//	rfeia sp!                      the end, wherever the stack pointer is

// Kernel is what a walk of Arm's modes is told of an RTOS.
type Kernel struct {
	Tasks Bank
	// IsSwitcher reports whether an address is in the kernel's code that starts or changes tasks.
	IsSwitcher func(address uint64) bool
}

// leastContext is the size of r0 to r12, lr and pc.
const leastContext = 60

func (o *bankWatcher) isTaskStack(v value) bool {
	return o.Kernel != nil && v.origin == firstBank+origin(o.Kernel.Tasks)
}

// pointerOf returns the stack pointer of any mode.
func (o *bankWatcher) pointerOf(s *state, bank Bank) value {
	if o.bank(s) == bank {
		return s.regs[o.Machine.SP]
	}
	return value{origin: firstBank + origin(bank), offset: s.banked[bank]}
}

// noteTaskStore sees a switch put the task's stack pointer away.
func (o *bankWatcher) noteTaskStore(at, v value) {
	switch {
	case o.isReset:
	case (o.isTaskStack(at) && at.isLost) || (o.isTaskStack(v) && v.isLost):
		o.Doubt = "it moves the task's stack pointer by an amount that is not constant"
	case o.isTaskStack(v) && !at.isOnStack():
		use := &o.Uses[o.Kernel.Tasks]
		use.Frame, o.Switches = max(use.Frame, -v.offset), o.Switches || -v.offset >= leastContext
	}
}

// checkTaskStack looks, before an instruction runs, for what would put more on a task's stack than is counted.
func (o *bankWatcher) checkTaskStack(s *state, in *insn.Inst) {
	const mostSingleStores = 2 // strd
	if o.Kernel == nil || o.isReset {
		return
	}
	task := o.pointerOf(s, o.Kernel.Tasks)
	if s.enabledInterrupts && (task.offset < 0 || (o.bank(s) == o.Kernel.Tasks && in.Flow == insn.Call)) {
		o.NestsOnTask = true
	}
	if s.resumesTask && task.offset < 0 {
		o.Doubt = "it loads the stack pointer"
	}
	stores, isAstray := 0, false
	for _, op := range in.Ops {
		if op.Kind == insn.Store {
			stores++
		}
	}
	for _, op := range in.Ops {
		if base := s.read(op.A); op.Kind == insn.Store && op.A < insn.T0 {
			isAstray = !base.isOnStack() && !base.isConstant()
			break
		}
	}
	if isAstray && (stores > mostSingleStores || in.FPU) {
		o.Doubt = "it saves registers through a pointer that may lead to the task's stack"
	}
}

// isIdle reports whether an interrupt is unmasked by the kernel's wait for a task, when the handler is done.
func (o *bankWatcher) isIdle(s *state) bool {
	return o.Kernel != nil && o.bank(s) == o.Kernel.Tasks && o.Kernel.IsSwitcher(s.at)
}

// resumes reports whether a new stack pointer is that of a task, and if so notes it.
func (w *walk) resumes(s *state, v value) bool {
	o, old := w.banks, s.regs[w.Machine.SP]
	isLoad := slices.ContainsFunc(w.inst.Ops, func(op insn.Op) bool { return op.Kind == insn.Load })
	if !o.isTaskStack(old) || !isLoad || v.isOnStack() || v.isConstant() || (o.isReset && !o.Kernel.IsSwitcher(s.at)) {
		return false
	}
	s.resumesTask = true
	maps.DeleteFunc(s.slots, func(at slot, _ value) bool { return at.origin == old.origin })
	return true
}

// useUserRegisters follows the ldm and stm by which a port for the ARM7 reaches a task's stack from another mode.
// The state is that before the instruction. It returns what to do after it, or nil if the use is not understood.
func (w *walk) useUserRegisters(s *state, in *insn.Inst, access insn.BankAccess) func() {
	o := w.banks
	if o.Kernel == nil || o.Kernel.Tasks != SYS || o.bank(s) == SYS {
		return nil
	}
	if access.Kind == insn.LoadsUserRegisters {
		return func() { s.resumesTask, s.banked[SYS] = true, 0 }
	}
	stores := slices.DeleteFunc(slices.Clone(in.Ops), func(op insn.Op) bool { return op.Kind != insn.Store })
	if len(stores) == 0 {
		return nil
	}
	switch at := add(s.read(stores[0].A), constant(uint64(stores[0].Imm))); {
	case o.isTaskStack(at):
		return func() {}
	case len(stores) == 1 && at.isSlot():
		return func() { s.remember(slot{at.origin, at.offset, stores[0].Size}, o.pointerOf(s, SYS)) }
	}
	return nil
}
