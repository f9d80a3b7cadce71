package unwind

// Firmware's stacks have no mark at their end, so what looks like one is held against what is known of the task.

import (
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/rtos"
)

// IsInResetCode reports whether an address is in the function at the file's entry point, and that can be where a reset leads.
// A linker that is told of no entry takes the start of the code, whatever is there, and leaves out the Thumb bit.
func (u *Unwinder) IsInResetCode(address uint64) bool {
	entry := u.process.Entry()
	s, isNamed := functionAt(u.process, address)
	p, _, _ := u.process.ProgramAt(entry)
	if !isNamed || s.Address != entry || p == nil {
		return false
	}
	text := p.File.Section(".text")
	if s.Size == 0 || s.Name == "_start" || text == nil || p.File.Entry != text.Address {
		return true
	}
	return u.walker.pathTo(address, entry).switchesStack
}

// leaveKernel returns the code that made a system call, if a frame is the last on the stack that the call runs on.
func (t *traps) leaveKernel(last *Frame) (caller Frame, isLast bool, err error) {
	sp, hasSP := last.Registers.Get(t.linux.SP)
	if t.kernel == nil || !hasSP {
		return Frame{}, false, nil
	}
	context, err := t.kernel.CallerOfKernel(last.PC, sp)
	if context == nil {
		return Frame{}, err != nil, err
	}
	caller = Frame{Position: Position{PC: context.PC, Evidence: last.Evidence}, Registers: last.Registers}
	sp, _ = context.Registers.Get(t.linux.SP)
	caller.Registers.Set(t.linux.SP, sp)
	if _, followsCall := t.callBefore(caller.PC); !followsCall && t.isPlanted(caller.PC) { // the task's function ended in a jump
		return Frame{}, true, errOutermost
	} else if !followsCall {
		return Frame{}, true, fmt.Errorf("the return address %#x of the system call follows no call", caller.PC)
	}
	return caller, true, nil
}

// isPlanted knows the return addresses that kernels give a new task.
func (u *Unwinder) isPlanted(pc uint64) bool {
	s, _ := functionAt(u.process, pc)
	return pc == 0 || (s.Address == pc && rtos.IsPlanted(s.Name))
}

// endAt returns errOutermost if a frame whose return address follows no call can be the first of its stack.
func (t *traps) endAt(here, caller *Frame) error {
	const mostAbove = 256 // bytes that a Cortex-M's port leaves above the first frame
	isFunction := caller.PC != 0 && t.process.IsCode(caller.PC)
	sp, hasSP := caller.Registers.Get(t.linux.SP)
	switch task := t.task; {
	case t.startsStack(here), isFunction && t.isPlanted(caller.PC):
	case isFunction && t.isCalled(here.Address()):
		return fmt.Errorf("the return address %#x follows no call, in a function that has callers", caller.PC)
	case task == nil || task.StackSize == 0 || task.IsOffStack || !hasSP:
	case sp-task.StackStart > task.StackSize+mostAbove:
		return errors.New("the frames end on a stack that is not the task's own")
	case t.isCortexM() && sp+mostAbove < task.StackStart+task.StackSize:
		return errors.New("the frames end short of the top of the task's stack (it may have been overwritten)")
	}
	return errOutermost
}
