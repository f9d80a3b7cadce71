package tasks

import (
	"errors"
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/rtos"
)

// readZephyr follows the list that CONFIG_THREAD_MONITOR keeps.
func (c *census) readZephyr() error {
	kernel, block := c.layout("z_kernel"), c.layout("k_thread")
	current, chosen, first := c.member(kernel, "cpus.current"), c.optional(kernel, "ready_q.cache"), c.optional(kernel, "threads")
	state, timeout := c.member(block, "base.thread_state"), c.optional(block, "base.timeout.node.next")
	next, name, entry := c.optional(block, "next_thread"), c.optional(block, "name"), c.optional(block, "entry.pEntry")
	start, size := c.optional(block, "stack_info.start"), c.optional(block, "stack_info.size")
	base := c.currentAt
	c.blockSize, c.currentAt = block.size, base+current.offset
	c.pointers = []uint64{c.currentAt}
	if chosen.exists() {
		c.pointers = append(c.pointers, base+chosen.offset)
	}
	savedSP := c.optional(block, "callee_saved.psp")
	if !savedSP.exists() {
		savedSP = c.optional(block, "callee_saved.sp")
	}
	c.describe = func(t *task) {
		t.savedSP = c.get(t.block, savedSP)
		c.describePrivilegedStack(t, block)
		t.name = c.text(t.block+name.offset, name.size)
		t.StackStart, t.StackSize, t.Entry = c.get(t.block, start), c.get(t.block, size), c.get(t.block, entry)
	}
	add := func(thread uint64) {
		c.add(thread, rtos.ZephyrState(c.get(thread, state), c.get(thread, timeout) != 0))
	}
	// A control block has no mark, but its stack can be told from noise.
	isThread := func(thread uint64) bool {
		c.get(thread, state)
		isSound := thread != 0 && thread%c.wordSize() == 0 && c.get(thread, size) <= largestStack && c.get(thread, start)%c.wordSize() == 0
		isSound = isSound && (!size.exists() || c.get(thread, size) != 0)
		return c.takeError() == nil && isSound
	}
	// Off the list it takes more: a function to start in, and a stack among the variables.
	isUnlisted := func(thread uint64) bool {
		pc := c.get(thread, entry) &^ c.processor.CodeBit()
		function, isCode := c.symbols.CodeAt(pc)
		isLikely := pc != 0 && isCode && function.Address == pc && c.isVariable(c.get(thread, start))
		return isThread(thread) && isLikely
	}
	isAlive := func(thread uint64) bool {
		return isUnlisted(thread) && rtos.ZephyrState(c.get(thread, state), false) != rtos.Ended
	}
	if err := c.takeError(); err != nil {
		return err
	}
	c.current = c.word(c.currentAt)
	if cores := c.member(kernel, "cpus"); cores.exists() {
		c.readOtherCores(cores.size, cores.size/max(1, c.types.Type(c.types.Resolve(cores.typ)).Count))
	}
	if err := c.takeError(); err != nil { // the smallest dump has only the running thread and its stack
		if isThread(c.named) {
			c.current = c.named
			add(c.current)
		}
		return err
	}
	const deepestNesting = 16 // a larger count has been overwritten
	nested := c.get(base, c.optional(kernel, "cpus.nested"))
	c.isInInterrupt = c.takeError() == nil && c.processor.HasTrapVector && len(c.elsewhere) == 0 && nested > 0 && nested <= deepestNesting
	var damage error
	seen := map[uint64]bool{}
	for thread := c.get(base, first); thread != 0 || c.err != nil; thread = c.get(thread, next) {
		damage = c.checkLink(thread, seen, isThread)
		if damage != nil {
			damage = fmt.Errorf("the list _kernel.threads %w", damage)
			c.salvage(isAlive, add, next)
			break
		}
		add(thread)
	}
	if !first.exists() {
		damage = errors.New("the kernel keeps no list of threads (set CONFIG_THREAD_MONITOR)")
		for _, s := range c.symbols.Objects() {
			isStatic := s.Name == "z_main_thread" || s.Name == "z_idle_threads" || strings.HasPrefix(s.Name, "_k_thread_obj_")
			if isStatic && isThread(s.Address) {
				add(s.Address)
			}
		}
	}
	// A thread leaves the list as it ends, and the dummy that the kernel starts as is never on it.
	if ((damage != nil || seen[c.current]) && isThread(c.current)) || isUnlisted(c.current) {
		add(c.current)
	}
	c.get(c.current, state)
	if c.takeError() != nil && damage == nil {
		return c.checkCurrent("_kernel.cpus[0].current")
	}
	return damage
}
