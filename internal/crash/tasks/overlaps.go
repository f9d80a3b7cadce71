package tasks

// A stack is not always one task's alone. It may be a local array of another task, or be used again when its task has ended,
// and a buffer that lies below it may run over into it:
//
//	0x2400  frames          the task's own
//	0x2380  paint
//	0x2048  "AAAA"          no return address is among these, so they need not be frames
//	0x2000  "AAAA"          the stack's lowest word

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/target"
)

// holderOf returns the task whose stack a stack pointer is in, or nil. Of several it takes one that the kernel says is running,
// then one that has not ended, and then the innermost.
func (c *census) holderOf(sp uint64) (best *task) {
	rank := func(t *task) int {
		switch {
		case t.block == c.current || slices.Contains(c.elsewhere, t.block):
			return 0
		case t.state != rtos.Ended:
			return 1
		}
		return 2
	}
	for _, t := range c.tasks {
		if t.holds(sp) && (best == nil || cmp.Or(cmp.Compare(rank(t), rank(best)), cmp.Compare(t.StackSize, best.StackSize)) < 0) {
			best = t
		}
	}
	return best
}

// overlaps reports whether two stacks share more than a size that was rounded explains. One of unknown size is taken to be small.
func (t *task) overlaps(other *task) bool {
	const rounding = 16
	end := func(t *task) uint64 { return t.StackStart + cmp.Or(t.StackSize, t.Free+2*rounding) }
	return t != other && t.StackStart != 0 && other.StackStart != 0 && max(t.StackStart, other.StackStart)+rounding < min(end(t), end(other))
}

// encloses reports whether another's stack can be a local array of the task.
func (t *task) encloses(other *task) bool {
	return t.StackStart < other.StackStart && other.StackStart+other.StackSize <= t.StackStart+t.StackSize
}

// doubtSharedPaint takes the mark from a task that has ended and left its stack to another. Two that use one stack trample each other.
func (c *census) doubtSharedPaint() {
	for _, t := range c.tasks {
		for _, other := range c.tasks {
			switch {
			case !t.overlaps(other):
			case t.state == rtos.Ended && t.block != c.current:
				t.Free, t.IsPainted = 0, false
			case other.state != rtos.Ended && !t.encloses(other) && !other.encloses(t):
				t.IsTrampled = true
			}
		}
	}
}

// isOverwritten reports whether the bottom of a stack has data without a return address, and then paint below the stack pointer.
// Such data may also take all the paint, if the running task's stack lies just below.
func (s *switcher) isOverwritten(t *task) bool {
	const longestStride, shortestGap, shortestFlood, mostBytes = 16, 32, 64, 64 << 10
	if !t.IsPainted || t.Free >= longestStride || t.Overrun > 0 {
		return false
	}
	size := cmp.Or(t.StackSize, largestContext)
	if sp := cmp.Or(t.StackPointer, t.savedSP); sp-t.StackStart < size {
		size = sp - t.StackStart
	}
	data, gap := make([]byte, min(size, mostBytes)), 0
	data = data[:target.ReadPrefix(s.memory, data, t.StackStart)]
	for word := range slices.Chunk(data[:len(data)-len(data)%int(s.wordSize())], int(s.wordSize())) {
		gap += len(word)
		if slices.ContainsFunc(word, func(b byte) bool { return b != t.paint }) {
			gap = 0
			if s.followsCall(s.processor.Order.Uint(word)) {
				return false
			}
		}
		if gap >= shortestGap {
			return true
		}
	}
	below := s.byBlock[s.current]
	return len(data) >= shortestFlood && below != nil && below != t && t.StackStart-(below.StackStart+below.StackSize) <= shortestGap
}

// followsCall reports whether a word can be a return address.
func (s *switcher) followsCall(word uint64) bool {
	pc := word &^ s.processor.CodeBit()
	if _, isCode := s.symbols.CodeAt(pc); !isCode || (s.isCortexM() && pc == word) {
		return false
	}
	var in insn.Inst
	return slices.ContainsFunc([]uint64{2, 4}, func(length uint64) bool {
		_, ok := s.decode(&in, pc-length, 0)
		return ok && in.Flow == insn.Call && uint64(in.Len) == length
	})
}
