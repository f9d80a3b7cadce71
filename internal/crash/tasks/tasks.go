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
	err = c.read()
	for _, thread := range t.Threads {
		if thread.TID != 0 && c.describe != nil {
			c.add(uint64(thread.TID), "")
		}
	}
	if len(c.tasks) == 0 {
		return err
	}
	c.measureStacks()
	k := &kernel{switcher: newSwitcher(c, t.Board.Special), exits: c.routines(c.kernel.Exits)}
	t.Kernel = k
	if len(t.Threads) > 0 && t.Threads[0].TID == 0 {
		k.livePC = t.Threads[0].PC
		t.Threads[0].TID = int(k.ownerOf(t, &t.Threads[0]))
	}
	k.addThreads(t)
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

// kernel is a [target.Kernel].
type kernel struct {
	*switcher
	exits []uint64
}

func (k *kernel) isIn(address uint64, functions []string) bool {
	function, _ := k.symbols.CodeAt(address)
	return slices.Contains(functions, baseName(function.Name))
}

func (k *kernel) IsBottom(address uint64) bool { return k.isIn(address, k.kernel.Bottoms) }

func (k *kernel) IsExit(pc uint64) bool { return slices.Contains(k.exits, pc) }

// ownerOf returns the task that the board's registers belong to, or 0. The kernel's pointer may be set before that task runs.
func (k *kernel) ownerOf(t *target.Target, live *target.Thread) uint64 {
	const mostFrames = 1000
	var last *task
	current, count, isWhole := k.byBlock[k.current], 0, true
	for frame, err := range unwind.New(t, t.Processor, status.Log{}).Frames(live) {
		if count++; err != nil || count > mostFrames || frame.Evidence == unwind.Scanned {
			isWhole = false
			break
		}
		if k.isIn(frame.Address(), k.kernel.Starts) {
			return 0
		}
		if k.inSwitch[frame.PC] {
			_, _ = k.Beneath(target.Context{PC: frame.PC, Registers: frame.Registers, IsInCall: !frame.Interrupted}) // to note what is pending
			last, isWhole = current, false
			break
		}
		sp, _ := frame.Registers.Get(t.Processor.Machine.SP.DWARF())
		if i := slices.IndexFunc(k.tasks, func(t *task) bool { return t.holds(sp) }); i >= 0 && (last == nil || last != current) {
			last = k.tasks[i]
		}
	}
	switch {
	case k.isStarting:
		return 0
	case last != nil && (isWhole || k.processor.HasTrapVector): // if not, the current task may have overflowed into its neighbour
		return last.block
	case current == nil, isWhole && last == nil && current.StackSize > 0:
		return 0
	}
	return current.block
}

func (k *kernel) addThreads(t *target.Target) {
	hasRegisters := len(t.Threads) > 0
	for _, task := range k.tasks {
		i := slices.IndexFunc(t.Threads, func(thread target.Thread) bool { return uint64(thread.TID) == task.block })
		isRunning := i == 0 || (!hasRegisters && task.block == k.current && !k.isStarting)
		if i < 0 {
			i, t.Threads = len(t.Threads), append(t.Threads, k.threadOf(task, hasRegisters))
		}
		thread := &t.Threads[i]
		thread.Name, thread.State, thread.Task = task.name, string(task.state), &task.Task
		if isRunning {
			thread.State = string(rtos.Active)
		}
	}
}

// threadOf is for a task that does not have the board's registers.
func (k *kernel) threadOf(t *task, hasRegisters bool) target.Thread {
	thread := target.Thread{TID: int(t.block)}
	switch {
	case t.state == rtos.Ended:
		t.NoFrames = errors.New("the task has ended")
	case !hasRegisters && t.block == k.current && !k.isStarting:
		t.NoFrames = errors.New("the task was running, and the board's registers were not given (add --log)")
	default:
		var context *target.Context
		if context, t.NoFrames = k.restore(t.block); t.NoFrames == nil {
			thread.PC, thread.Registers, t.IsInCall = context.PC, context.Registers, context.IsInCall
		}
	}
	return thread
}
