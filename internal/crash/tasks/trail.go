package tasks

// A recursion that ran off its stack may leave some paint at the end, in the part of a frame that it never wrote.
// What gives it away is its return address, which goes on at the same distances below the stack:
//
//	0x1368  0x02fc
//	0x1338  0x02fc
//	0x1310  paint      the stack's lowest word
//	0x1308  0x02fc     so the stack pointer has been here

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/target"
)

// followTrails gives an Overrun to each task with such a trail. One that runs through several stacks is that of the highest.
func (c *census) followTrails() {
	tasks := slices.SortedFunc(slices.Values(c.tasks), func(a, b *task) int { return cmp.Compare(b.StackStart, a.StackStart) })
	isBlamed := map[uint64]bool{}
	for _, t := range tasks {
		if !t.IsPainted || t.Free > largestContext {
			continue
		}
		if pc, lowest := c.trailOf(t); lowest != 0 && !isBlamed[pc] {
			isBlamed[pc], t.Free, t.Overrun = true, 0, t.StackStart-lowest
		}
	}
}

// trailOf returns an address of code that recurs across the end of a stack, and the lowest place that has it, or 0.
func (c *census) trailOf(t *task) (pc, lowest uint64) {
	const fewestTurns, longestTrail = 3, 64 << 10
	size := c.wordSize()
	wordAt := func(address uint64) uint64 {
		word, _ := target.ReadWord(c.memory, c.processor, address)
		return word
	}
	end := make([]byte, min(cmp.Or(t.StackSize, largestContext), fewestTurns*largestContext))
	end = end[:target.ReadPrefix(c.memory, end, t.StackStart)]
	places, order := map[uint64][]uint64{}, []uint64{}
	for at := uint64(0); at+size <= uint64(len(end)); at += size {
		word := c.processor.Order.Uint(end[at : at+size])
		if function, isCode := c.symbols.CodeAt(word &^ c.processor.CodeBit()); isCode && function.Address != word&^c.processor.CodeBit() {
			places[word] = append(places[word], t.StackStart+at)
			if len(places[word]) == fewestTurns {
				order = append(order, word)
			}
		}
	}
	for _, word := range order {
		at := places[word]
		step := at[1] - at[0]
		lowest = at[0]
		for at[2]-at[1] == step && at[0]-lowest < longestTrail && wordAt(lowest-step) == word {
			lowest -= step
		}
		if lowest < t.StackStart && step > 2*size { // closer ones are an array
			return word, lowest
		}
	}
	return 0, 0
}
