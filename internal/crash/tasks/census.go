package tasks

import (
	"bytes"
	"fmt"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/target"
)

// The limits are far above what a microcontroller has room for.
const (
	mostTasks    = 4096
	largestStack = 16 << 20
)

// task is one control block.
type task struct {
	target.Task
	block uint64
	name  string
	state rtos.State // "" if it is not known

	isPaintUnknown  bool
	paint           byte
	savedSP         uint64 // as of its last switch, or 0
	hasSecondStack  bool   // for its system calls
	call            systemCall
	hasStackPointer bool // that of the present, which the mark takes in
}

// holds reports whether a stack pointer is known to be in the task's stack.
func (t *task) holds(sp uint64) bool {
	return t.StackSize > 0 && sp-t.StackStart <= t.StackSize && sp != t.StackStart
}

// census is the tasks of one kernel. Its reader fills in all from currentAt on.
type census struct {
	*image
	kernel rtos.Running
	live   target.Registers
	named  uint64 // the task that the firmware printed as the running one, or 0

	currentAt uint64   // the pointer to the running task
	pointers  []uint64 // that, and any to the task that is to run next
	blockSize uint64
	describe  func(*task) // reads a task's name and stack; nil if the layouts are not known

	current       uint64
	elsewhere     []uint64 // the tasks that further cores are running
	isStarting    bool     // no task has run yet
	isInInterrupt bool     // as a target.Board has it
	tasks         []*task
	byBlock       map[uint64]*task
}

// newCensus returns nil if the firmware has no kernel that is known.
func newCensus(m *image) *census {
	for _, kernel := range rtos.RunningKernels() {
		if current := m.variable(kernel.Current...); current != nil {
			return &census{image: m, kernel: kernel, currentAt: current.Address, byBlock: map[uint64]*task{}}
		}
	}
	return nil
}

// read lists the tasks. With an error, some may be missing.
func (c *census) read() error {
	switch c.kernel.RTOS {
	case rtos.FreeRTOS:
		return c.readFreeRTOS()
	case rtos.ThreadX:
		return c.readThreadX()
	}
	return c.readZephyr()
}

// readOtherCores takes an array with an element for each core, in the first of which is currentAt.
func (c *census) readOtherCores(arraySize, elementSize uint64) {
	const mostCores = 64
	for offset := elementSize; offset < min(arraySize, mostCores*elementSize); offset += elementSize {
		c.elsewhere = append(c.elsewhere, c.word(c.currentAt+offset))
	}
}

// add keeps the first state that a task is given.
func (c *census) add(block uint64, state rtos.State) {
	if c.byBlock[block] != nil {
		return
	}
	t := &task{block: block, state: state, paint: c.kernel.Paint}
	if c.err != nil { // the words that tell the state were not all there
		t.state = ""
	}
	c.describe(t)
	if c.takeError() != nil || t.StackSize > largestStack {
		t.StackStart, t.StackSize = 0, 0
	}
	t.Entry &^= c.processor.CodeBit()
	c.tasks, c.byBlock[block] = append(c.tasks, t), t
}

// checkLink ends a sentence about a list, if a link that was just read from it cannot be followed.
func (c *census) checkLink(block uint64, seen map[uint64]bool, isTask func(uint64) bool) error {
	if err := c.takeError(); err != nil {
		return fmt.Errorf("cannot be followed: %w", err)
	}
	switch {
	case seen[block]:
		return fmt.Errorf("is corrupt: it goes round in a circle at %#x", block)
	case len(c.tasks) >= mostTasks:
		return fmt.Errorf("is corrupt: it has more than %d tasks", mostTasks)
	case isTask(block):
		seen[block] = true
		return nil
	}
	block = c.processor.Machine.Unsigned(int64(block))
	c.word(block)
	if c.takeError() != nil {
		return fmt.Errorf("is corrupt, or not all in the dump: it leads to %#x, which cannot be read", block)
	}
	return fmt.Errorf("is corrupt: it leads to %#x, which is no task", block)
}

// salvage adds the tasks that a broken list hides: those in variables of their own or in arrays, and all that any task links to.
func (c *census) salvage(isTask func(uint64) bool, add func(uint64), links ...field) {
	try := func(block uint64) bool {
		if c.byBlock[block] == nil && block != 0 && len(c.tasks) < mostTasks && isTask(block) {
			add(block)
		}
		return c.byBlock[block] != nil
	}
	for _, s := range c.symbols.Objects() {
		const mostMisses = 8 // so that a large buffer is not read through
		for at, misses := uint64(0), 0; c.blockSize > 0 && at+c.blockSize <= s.Size && misses < mostMisses; at += c.blockSize {
			if !try(s.Address + at) {
				misses++
			}
		}
	}
	for i := 0; i < len(c.tasks); i++ {
		for _, link := range links {
			try(c.get(c.tasks[i].block, link))
		}
	}
	c.err = nil
}

// checkCurrent returns an error if the kernel's pointer to the running task leads to none.
func (c *census) checkCurrent(name string) error {
	if c.current == 0 || c.byBlock[c.current] != nil {
		return nil
	}
	return fmt.Errorf("%s is %#x, which is no task that can be read", name, c.current)
}

func miscount(counted uint64, found int) string {
	return fmt.Sprintf("the kernel counts %d tasks and its lists have %d, so they are corrupt or were being changed", counted, found)
}

// measureStacks finds how much of each stack has its paint. A kernel paints all stacks or none,
// so one that has none left beside others that do was used up.
func (c *census) measureStacks() {
	paints, budget := false, uint64(4*largestStack)
	for _, t := range c.tasks {
		t.Free, t.IsPainted = c.paintOf(t, budget)
		paints, budget = paints || t.Free > 0, budget-t.Free
	}
	for _, t := range c.tasks {
		t.IsPainted = t.IsPainted && paints
	}
	c.doubtSharedPaint()
	c.followTrails()
}

// paintOf returns the length of the paint in whole words, if its end is found within a budget of bytes.
func (c *census) paintOf(t *task, budget uint64) (free uint64, isRead bool) {
	if t.StackStart == 0 || t.isPaintUnknown {
		return 0, false
	}
	const word = 4
	paint, chunk := bytes.Repeat([]byte{t.paint}, word), make([]byte, 256)
	for free+uint64(len(chunk)) <= min(budget, largestStack) {
		n := target.ReadPrefix(c.memory, chunk, t.StackStart+free)
		for at := 0; at+word <= n; at, free = at+word, free+word {
			isSentinel := free == 0 && c.kernel.Sentinel != 0 && c.processor.Order.Uint(chunk[:word]) == c.kernel.Sentinel
			switch {
			case t.StackSize > 0 && free+word > t.StackSize:
				return free, true
			case !isSentinel && !bytes.Equal(chunk[at:at+word], paint):
				return c.lessSentinel(t, free), true
			}
		}
		if n < len(chunk) {
			break
		}
	}
	return 0, false
}

// lessSentinel counts the sentinel as used, as the kernel does.
func (c *census) lessSentinel(t *task, free uint64) uint64 {
	const word = 4
	if free > 0 && c.kernel.Sentinel != 0 && c.get(t.StackStart, field{size: word}) == c.kernel.Sentinel {
		return free - word
	}
	return free
}
