package tasks

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/rtos"
)

// readThreadX follows the ring of all threads that were created.
func (c *census) readThreadX() error {
	block := c.layout("TX_THREAD_STRUCT")
	id, next, state := c.member(block, "tx_thread_id"), c.member(block, "tx_thread_created_next"), c.member(block, "tx_thread_state")
	start, size := c.member(block, "tx_thread_stack_start"), c.member(block, "tx_thread_stack_size")
	name, entry := c.member(block, "tx_thread_name"), c.member(block, "tx_thread_entry")
	head, counter, chosen := c.variable("_tx_thread_created_ptr"), c.variable("_tx_thread_created_count"), c.variable("_tx_thread_execute_ptr")
	if head == nil || counter == nil || chosen == nil {
		return errors.New("the firmware lacks the variables that list the threads")
	}
	c.blockSize, c.pointers = block.size, []uint64{c.currentAt, chosen.Address}
	savedSP, fill := c.optional(block, "tx_thread_stack_ptr"), c.optional(block, "tx_thread_stack_fill_value")
	deepest := c.optional(block, "tx_thread_stack_highest_ptr") // which only a kernel that checks stacks sets
	add := func(thread uint64) { c.add(thread, rtos.ThreadXState(c.get(thread, state))) }
	c.describe = func(t *task) {
		t.savedSP = c.get(t.block, savedSP)
		t.StackStart, t.StackSize, t.Entry = c.get(t.block, start), c.get(t.block, size), c.get(t.block, entry)
		if c.get(t.block, deepest) != 0 && t.StackSize <= largestStack {
			c.readCheckedEnds(t, fill)
		}
		if text := c.get(t.block, name); text != 0 {
			t.name = c.text(text, longestName)
		}
	}
	isThread := func(thread uint64) bool {
		hasMagic := c.get(thread, id) == rtos.ThreadXMagic
		return c.takeError() == nil && hasMagic
	}
	c.current = c.word(c.currentAt)
	first, count := c.word(head.Address), c.get(counter.Address, field{size: counter.Size})
	if err := c.takeError(); err != nil {
		return err
	}
	var damage error
	seen := map[uint64]bool{}
	for thread := first; first != 0 && (thread != first || len(seen) == 0); thread = c.get(thread, next) {
		damage = c.checkLink(thread, seen, isThread)
		if damage != nil {
			damage = fmt.Errorf("the list _tx_thread_created_ptr %w", damage)
			break
		}
		add(thread)
	}
	if c.current != 0 && isThread(c.current) {
		c.add(c.current, rtos.Ready)
	}
	if damage == nil && count > uint64(len(c.tasks)) {
		damage = errors.New(miscount(count, len(c.tasks)))
	}
	if damage != nil {
		c.salvage(isThread, add, next, c.optional(block, "tx_thread_created_previous"))
	}
	return cmp.Or(damage, c.checkCurrent("_tx_thread_current_ptr"))
}

// readCheckedEnds is for a kernel that checks stacks, and keeps a word of paint above each. The paint may be random.
// Version 6.4 clears its record of that, so it is then known only if both ends of the stack agree.
func (c *census) readCheckedEnds(t *task, fill field) {
	const eachByte = 0x0101_0101
	word := field{size: 4}
	recorded, err := c.get(t.block, fill), c.takeError()
	bottom, above := c.get(t.StackStart, word), c.get(t.StackStart+t.StackSize, word)
	isRead := c.takeError() == nil // the stack need not be in the dump
	c.err = err
	switch {
	case recorded != 0:
		t.paint = byte(recorded)
	case fill.exists():
		t.paint = byte(above)
		t.isPaintUnknown = bottom != above || above != uint64(t.paint)*eachByte
	}
	t.IsTopBroken = isRead && !t.isPaintUnknown && above != uint64(t.paint)*eachByte
}
