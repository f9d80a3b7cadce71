package tasks

import (
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// The words of a thread's attributes, as the models of their setters fill them. The C library's own layout does not matter.
const (
	sizeWord     = iota // 0 for the default
	bufferWord          // what pthread_attr_setstack was given,
	suppliedWord        // and for how many bytes, or 0
)

func modelOfSetter(name string) model {
	size, isSetter := rtos.SizeSetter(name)
	if !isSetter {
		return nil
	}
	return func(m *exact.Machine, c *exact.Call) exact.Value {
		set := func(word int, v exact.Value) { c.Store(c.Argument(1).Plus(int64(word*m.WordSize)), v, m.WordSize) }
		if size == 0 {
			set(sizeWord, m.Number(0))
			set(suppliedWord, m.Number(0))
		} else if size > 0 {
			set(sizeWord, c.Argument(size))
		}
		if name == "pthread_attr_setstack" {
			set(bufferWord, c.Argument(2))
			set(suppliedWord, c.Argument(size))
		}
		return exact.Value{}
	}
}

// readAttributes fills in the size of a thread. glibc keeps the upper end of a buffer, so a larger size that is set
// afterwards reaches below its start.
func (r *reader) readAttributes(c *creation, attributes exact.Value) {
	get := func(word int) exact.Value {
		return r.load(attributes, int64(word*r.Convention.WordSize), r.Convention.WordSize)
	}
	c.size, c.hasSize = r.bytesOf(get(sizeWord))
	const usualLeast = 16 << 10
	if c.size > 0 && c.size < max(r.Program.Processor.LeastThreadStack, usualLeast) && r.isOnLinux() { // glibc refuses it, and keeps the size before
		c.size, c.hasSize = 0, false
		return
	}
	if !r.suppliesStacks {
		return
	}
	switch supplied, isKnown := r.bytesOf(get(suppliedWord)); {
	case !isKnown:
		c.size, c.hasSize = 0, false
	case supplied > 0:
		buffer := get(bufferWord)
		c.lacksBuffer = !buffer.IsKnown()
		inBuffer, isExact := r.roomAt(buffer, supplied)
		c.trustsBuffer = !isExact
		if room, claimed := min(supplied, inBuffer), max(supplied, c.size); room < claimed {
			c.size, c.claimed = min(c.size, room), claimed
		}
		c.buffers = []extent{{buffer.OrZero(false), supplied}}
	}
}
