package tasks

// A kernel that protects itself runs a task's system calls on a second stack. FreeRTOS keeps that in the control block:
//
//	vTaskDelay               on the second stack
//	MPU_vTaskDelayImpl       at its top, with vRequestSystemCallExit for a return address
//	nap                      at ulLinkRegisterAtSystemCallEntry, with pulTaskStack for its stack pointer

import (
	"errors"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/target"
)

// systemCall is what FreeRTOS has noted of a task's way into the kernel.
type systemCall struct {
	top    uint64 // of the second stack, or 0 if there is none
	pc, sp uint64 // of the caller; sp is 0 outside a call
}

func (k *freeRTOS) describeSystemCall(t *task) {
	const wasPadded, padding = 1, 4
	member := func(name string) field { return k.optional(k.block, "xMPUSettings.xSystemCallStackInfo."+name) }
	buffer := member("ulSystemCallStackBuffer")
	if !buffer.exists() {
		return
	}
	t.SecondStack = program.Range{Start: t.block + buffer.offset, End: t.block + buffer.offset + buffer.size}
	t.call.top, t.call.sp = k.get(t.block, member("pulSystemCallStack")), k.get(t.block, member("pulTaskStack"))
	t.call.pc = k.get(t.block, member("ulLinkRegisterAtSystemCallEntry")) &^ k.processor.CodeBit()
	t.IsOnSecondStack = t.call.sp != 0
	if t.IsOnSecondStack && k.get(t.block, k.optional(k.block, "xMPUSettings.ulTaskFlags"))&wasPadded != 0 {
		t.call.sp += padding
	}
}

// describePrivilegedStack is for a thread of Zephyr that runs in user mode. Only Arm's port notes whether it has left that.
func (c *census) describePrivilegedStack(t *task, block field) {
	const isUnprivileged = 1
	start := c.get(t.block, c.optional(block, "arch.priv_stack_start"))
	if start == 0 {
		return
	}
	t.hasSecondStack = true
	if size := c.symbols.Find("CONFIG_PRIVILEGED_STACK_SIZE"); size != nil {
		t.SecondStack = program.Range{Start: start, End: start + size.Address}
	}
	if mode := c.optional(block, "arch.mode"); mode.exists() {
		t.IsOnSecondStack = c.get(t.block, mode)&isUnprivileged == 0
	}
}

// CallerOfKernel is for [target.Kernel].
func (s *switcher) CallerOfKernel(pc, sp uint64) (*target.Context, error) {
	const svcSize, padding = 2, 4
	for _, t := range s.tasks {
		isAtExit := s.callExit != 0 && pc-s.callExit <= svcSize
		switch {
		case t.call.top == 0:
		case isAtExit && t.call.sp != 0 && (sp == t.call.top || sp == t.call.sp):
			caller := &target.Context{PC: t.call.pc, IsInCall: true}
			caller.Registers.Set(s.processor.SP.DWARF(), t.call.sp)
			return caller, nil
		case sp-t.call.top <= padding:
			return nil, errors.New("the stack for system calls ends here, and the kernel has not noted the caller")
		}
	}
	return nil, nil
}
