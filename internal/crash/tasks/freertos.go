package tasks

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/target"
)

// freeRTOS reads tasks from the kernel's lists. Each list is a ring through an end marker, and each of its items is
// a member of a control block, to which it points back.
type freeRTOS struct {
	*census
	block, list                                   field
	item, owner, eventOwner, eventList, notifying field
	name, stackStart, stackEnd, savedSP           field
	end, next, previous                           field
}

func (c *census) readFreeRTOS() error {
	k := &freeRTOS{census: c, block: c.layout("tskTaskControlBlock"), list: c.layout("xLIST")}
	k.item, k.owner = c.member(k.block, "xStateListItem"), c.member(k.block, "xStateListItem.pvOwner")
	k.next = c.member(field{typ: k.item.typ}, "pxNext")
	k.previous = c.optional(field{typ: k.item.typ}, "pxPrevious")
	k.end = c.member(k.list, "xListEnd")
	k.name, k.stackStart = c.member(k.block, "pcTaskName"), c.member(k.block, "pxStack")
	k.stackEnd, k.notifying = c.optional(k.block, "pxEndOfStack"), c.optional(k.block, "ucNotifyState")
	k.savedSP = c.optional(k.block, "pxTopOfStack")
	k.eventOwner, k.eventList = c.optional(k.block, "xEventListItem.pvOwner"), c.optional(k.block, "xEventListItem.pxContainer")
	if !k.eventList.exists() {
		k.eventList = c.optional(k.block, "xEventListItem.pvContainer")
	}
	c.blockSize, c.pointers = k.block.size, []uint64{c.currentAt}
	c.describe = k.describe
	c.current = c.word(c.currentAt)
	c.readOtherCores(c.variable(c.kernel.Current...).Size, c.wordSize())
	if err := c.takeError(); err != nil {
		return err
	}
	started := c.variable("xSchedulerRunning")
	if started != nil {
		c.isStarting = c.get(started.Address, field{size: started.Size}) == 0 && c.err == nil
	}
	if c.current == 0 && (started == nil || c.isStarting || c.err != nil) { // the first task's creation sets up the lists
		return c.takeError()
	}
	var damage error
	for _, list := range rtos.FreeRTOSLists() {
		lists := c.variable(list.Variable)
		for offset := uint64(0); lists != nil && k.list.size > 0 && offset < lists.Size && offset/k.list.size < mostTasks; offset += k.list.size {
			err := k.readList(lists.Address+offset, k.next, list.State)
			if err != nil && damage == nil {
				damage = fmt.Errorf("the list %s %w", list.Variable, err)
			}
			if err != nil && k.previous.exists() {
				_ = k.readList(lists.Address+offset, k.previous, list.State) // it ends at the same damage
			}
		}
	}
	if k.isTask(c.current) {
		c.add(c.current, rtos.Ready)
	} else if damage == nil {
		damage = fmt.Errorf("pxCurrentTCB is %#x, which is no task that can be read", c.current)
	}
	if missing := k.findUnlisted(); damage == nil {
		return missing
	}
	return damage
}

func (k *freeRTOS) isTask(block uint64) bool {
	isTask := block != 0 && k.get(block, k.owner) == block && (!k.eventOwner.exists() || k.get(block, k.eventOwner) == block)
	return k.takeError() == nil && isTask
}

// readList follows one of the two links of each item. The end marker has them at the same places.
func (k *freeRTOS) readList(list uint64, link field, state rtos.State) error {
	seen := map[uint64]bool{}
	for item := k.get(list+k.end.offset, link); ; item = k.get(item, link) {
		block := item - k.item.offset
		if k.err == nil && item == list+k.end.offset {
			return nil
		}
		if err := k.checkLink(block, seen, k.isTask); err != nil {
			return err
		}
		k.add(block, k.refine(block, state))
	}
}

// refine tells a task that waits with no time limit from a suspended one, and sees one that was woken while the scheduler was locked.
func (k *freeRTOS) refine(block uint64, state rtos.State) rtos.State {
	awaited := k.get(block, k.eventList)
	if woken := k.variable("xPendingReadyList"); woken != nil && awaited == woken.Address {
		return rtos.Ready
	}
	notifying := make([]byte, min(k.notifying.size, longestName))
	target.ReadPrefix(k.memory, notifying, block+k.notifying.offset)
	if state == rtos.Suspended && (awaited != 0 || bytes.IndexByte(notifying, rtos.FreeRTOSAwaitsNotification) >= 0) {
		return rtos.Blocked
	}
	return state
}

func (k *freeRTOS) describe(t *task) {
	t.name, t.StackStart = k.text(t.block+k.name.offset, k.name.size), k.get(t.block, k.stackStart)
	t.savedSP = k.get(t.block, k.savedSP)
	k.describeSystemCall(t)
	// The end that the kernel keeps is the last word, rounded down to the stack's alignment.
	alignment := uint64(16)
	if k.processor.MayBeCortexM {
		alignment = 8
	}
	if end := k.get(t.block, k.stackEnd); end > t.StackStart {
		t.StackSize = (end - t.StackStart + alignment) &^ (alignment - 1)
	}
	// An array of about that size has the exact one.
	array := k.symbols.Objects().At(t.StackStart).Largest()
	if array != nil && t.StackSize-array.Size < alignment {
		t.StackSize = array.Size
	}
}

// findUnlisted looks for the tasks that the kernel counts and no list has: one that is on its way from one list to another,
// or those past a broken link. The block of a deleted task looks the same, so it takes what it finds only if the number is right.
func (k *freeRTOS) findUnlisted() error {
	counter := k.variable("uxCurrentNumberOfTasks")
	if counter == nil {
		return nil
	}
	count := k.get(counter.Address, field{size: counter.Size})
	if err := k.takeError(); err != nil || count <= uint64(len(k.tasks)) {
		return err
	}
	for _, candidates := range []func() []uint64{k.blocksInRegisters, k.blocksInVariables} {
		found := slices.DeleteFunc(candidates(), func(block uint64) bool { return k.byBlock[block] != nil || !k.isTask(block) })
		slices.Sort(found)
		found = slices.Compact(found)
		if uint64(len(k.tasks)+len(found)) == count {
			for _, block := range found {
				k.add(block, "")
			}
			return nil
		}
	}
	return errors.New(miscount(count, len(k.tasks)))
}

func (k *freeRTOS) blocksInRegisters() (blocks []uint64) {
	for number := range uint32(k.processor.Machine.General()) {
		if pointer, isKnown := k.live.Get(number); isKnown && k.isVariable(pointer) {
			blocks = append(blocks, pointer, pointer-k.item.offset)
		}
	}
	return blocks
}

// isVariable keeps a register's value from leading to a device, which a read may disturb.
func (m *image) isVariable(address uint64) bool {
	loaded, err := m.program.Image()
	return err == nil && loaded.Allocated.Holds(address)
}

// blocksInVariables returns each address whose item would point back at it.
func (k *freeRTOS) blocksInVariables() (blocks []uint64) {
	left := uint64(1 << 20) // a probe reads about this much in ten seconds
	for i := range k.program.File.Sections {
		s := &k.program.File.Sections[i]
		if !s.Loaded() || !k.program.File.IsWritable(s) {
			continue
		}
		data := make([]byte, min(s.Size, left))
		data, left = data[:target.ReadPrefix(k.memory, data, s.Address)], left-uint64(len(data))
		for at, size := uint64(0), k.wordSize(); at+size <= uint64(len(data)); at += size {
			if block := s.Address + at - k.owner.offset; k.processor.Order.Uint(data[at:at+size]) == block {
				blocks = append(blocks, block)
			}
		}
	}
	return blocks
}
