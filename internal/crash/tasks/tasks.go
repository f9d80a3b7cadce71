// Package tasks makes threads of the tasks of FreeRTOS, ThreadX and Zephyr.
//
// The kernel's lists are read by the firmware's own types (census.go), and each task's registers by running the port's own
// switch (switch.go). The board's registers go to the task whose stack they lead to.
package tasks

import (
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// ErrNoKernel says that a target is no board, or that its firmware has none of the kernels.
var ErrNoKernel = errors.New("the firmware has no symbols of FreeRTOS, ThreadX or Zephyr")

// Add is [List] for when the tasks are an optional input.
func Add(t *target.Target, log status.Log) {
	if err := List(t); err != nil && !errors.Is(err, ErrNoKernel) {
		log.Warnf(t.Name, "tasks may be missing: %v", err)
	}
	if t.Board != nil && t.Board.Kernel == nil && len(t.Threads) > 0 && t.Threads[0].TID == 0 {
		t.Threads[0].TID, t.Threads[0].Name = t.Board.Running.TID, t.Board.Running.Name
	}
}

// List adds a board's tasks to its threads, after the one that has its registers. With an error, some or all may be missing.
func List(t *target.Target) error {
	c, err := open(t)
	if err != nil {
		return err
	}
	if len(t.Threads) > 0 {
		c.live = t.Threads[0].Registers
	}
	c.named = uint64(t.Board.Running.TID)
	err = c.read()
	if named := c.byBlock[c.named]; named != nil && named.name == "" {
		named.name = t.Board.Running.Name
	}
	for _, thread := range t.Threads {
		if thread.TID != 0 && c.describe != nil { // ESP-IDF's dump has the control blocks, and none of the lists
			c.add(uint64(thread.TID), "")
			err = nil
		}
	}
	if len(c.tasks) == 0 {
		return err
	}
	c.measureStacks()
	s := newSwitcher(c, t)
	t.Board.Kernel, t.Board.IsInInterrupt = s, c.isInInterrupt
	if len(t.Threads) > 0 {
		s.recoverPSP(&t.Threads[0])
	}
	if len(t.Threads) > 0 && t.Threads[0].TID == 0 {
		t.Threads[0].TID = int(s.ownerOf(&t.Threads[0]))
	}
	s.addThreads(t)
	return err
}

func open(t *target.Target) (*census, error) {
	if t.Board == nil || t.Processor.Machine == nil {
		return nil, ErrNoKernel
	}
	p, err := t.Program.Program()
	if err != nil {
		return nil, err
	}
	symbols, _ := p.Symbols() // the frames' names report a damaged table
	c := newCensus(&image{memory: t, processor: t.Processor, program: p, symbols: symbols})
	if c == nil {
		return nil, ErrNoKernel
	}
	info, err := typeinfo.Open(p.File.Name, typeinfo.Options{DebugDirs: t.Program.DebugDirs()})
	if err != nil {
		return nil, fmt.Errorf("the kernel's types are needed to list them: %w", err)
	}
	c.types = info.Types
	return c, nil
}

// isStartUp reports whether an address is in a function that runs before any task. The kernel's own may be inlined into main.
func (s *switcher) isStartUp(address uint64, isOffTask bool) bool {
	function, isNamed := s.symbols.CodeAt(address)
	name := baseName(function.Name)
	return isNamed && (slices.Contains(s.kernel.Starts, name) || name == "Reset_Handler" || (name == "main" && isOffTask))
}

// ownerOf returns the task that the board's registers belong to, or 0. The kernel's pointer may be set before that task runs.
// A handler's stack pointer says nothing of that: if its stack has overflowed, it may be in that of any task.
func (s *switcher) ownerOf(live *target.Thread) uint64 {
	const mostFrames = 1000
	isInReset := false // the outermost frame so far
	var last *task     // whose stack the outermost frames are on
	isHandler := false // those frames
	current, count, isWhole, isInSwitch := s.byBlock[s.current], 0, true, false
	main, hasOneCore := s.unwinder.MainStack(), len(s.elsewhere) == 0
	mayAskKernel := current != nil && hasOneCore
	for frame, err := range s.unwinder.Frames(live) {
		// The step out of a switch has noted what is pending.
		count++
		if err != nil || count > mostFrames || frame.Evidence == unwind.Scanned || isInSwitch {
			_, isLost := errors.AsType[*unwind.LostFrameError](err)
			isWhole, isHandler = false, isHandler || isLost || s.isInInterrupt
			break
		}
		sp, _ := frame.Registers.Get(s.processor.SP.DWARF())
		if s.isStartUp(frame.Address(), current != nil && current.StackSize > 0 && !current.holds(sp) && last == nil && !current.IsUsedUp()) {
			return 0
		}
		isInSwitch, isInReset = s.inSwitch[frame.PC], s.unwinder.IsInResetCode(frame.Address()) && (current == nil || !current.holds(sp))
		if frame.Exception && mayAskKernel {
			last, isHandler = nil, frame.Within != 0
		}
		holder := s.holderOf(sp)
		if holder != nil && (last == nil || last != current) {
			last = holder
		}
		isHandler = isHandler || s.inTrap[frame.PC] || (holder == nil && main.Start < sp && sp < main.End)
	}
	if isHandler && mayAskKernel {
		last = nil
	}
	switch {
	case s.isStarting, isInReset:
		return 0
	case last != nil && !isInSwitch && (isWhole || !hasOneCore): // otherwise the current task may have overflowed into it
		return last.block
	case current == nil && hasOneCore && !isInSwitch: // the kernel's pointer, or the block that it leads to, is overwritten
		if last == nil && s.current != 0 {
			last = s.holderOf(s.special["psp"])
		}
		if last == nil {
			return 0
		}
		last.IsDisputed = true
		return last.block
	case current == nil || !hasOneCore:
		return 0
	case last != nil && last != current && !isInSwitch && !current.seemsToReach(last):
		last.IsDisputed = true
		if last.StackStart < current.StackStart { // one large frame can pass over the paint
			last.IsTrampled, current.IsUnsure = true, true
		}
		return last.block
	}
	return current.block
}

// seemsToReach reports whether an overflow is the likelier reason for a task's stack pointer to be in another's stack.
func (t *task) seemsToReach(other *task) bool {
	return other.StackStart < t.StackStart && (!t.IsPainted || t.IsUsedUp())
}

func (s *switcher) addThreads(t *target.Target) {
	hasRegisters := len(t.Threads) > 0
	for _, task := range s.tasks {
		i := slices.IndexFunc(t.Threads, func(thread target.Thread) bool { return uint64(thread.TID) == task.block })
		isRunning := (i == 0 && hasRegisters) || s.isRunningUnseen(task, hasRegisters)
		if i < 0 {
			i, t.Threads = len(t.Threads), append(t.Threads, s.threadOf(task, hasRegisters))
		}
		thread := &t.Threads[i]
		thread.Name, thread.State, thread.Task = task.name, string(task.state), &task.Task
		if task.IsSaved {
			s.measureSaved(task, thread)
		} else {
			s.measureLive(task, thread)
		}
		if isRunning {
			thread.State = string(rtos.Active)
			task.IsUnsure = !task.hasStackPointer
		}
	}
	for _, task := range s.tasks {
		t.MarkTrampled(&task.Task, task.Overrun)
	}
	for _, task := range s.tasks {
		task.IsOverwritten = !task.IsTrampled && s.isOverwritten(task)
	}
}

// isRunningUnseen reports whether a task that does not have the board's registers was running, so that those it saved are old.
func (s *switcher) isRunningUnseen(t *task, hasRegisters bool) bool {
	return !s.isStarting && (slices.Contains(s.elsewhere, t.block) || (t.block == s.current && (!hasRegisters || len(s.elsewhere) > 0)))
}

// threadOf is for a task that does not have the board's registers.
func (s *switcher) threadOf(t *task, hasRegisters bool) target.Thread {
	thread := target.Thread{TID: int(t.block)}
	t.IsSaved = true
	switch {
	case t.state == rtos.Ended:
		t.NoFrames = errors.New("the task has ended")
	case s.isRunningUnseen(t, hasRegisters):
		t.NoFrames = errors.New("the task was running, and its registers were not given (add --log)")
	default:
		var context *target.Context
		context, t.NoFrames = s.restore(t.block)
		if t.NoFrames == nil {
			thread.PC, thread.Registers, thread.Floats, t.IsInCall = context.PC, context.Registers, context.Floats, context.IsInCall
		}
	}
	return thread
}
