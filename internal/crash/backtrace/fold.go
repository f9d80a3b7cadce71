package backtrace

import (
	"hash/maphash"
	"slices"

	"github.com/innards-dev/innards/internal/crash/unwind"
)

const (
	longestCycle = 128 // frames in a group that repeats
	fewestTurns  = 3
	fewestFolded = 4 // frames that a fold must hide to be worth its line
)

// findCycle returns the group at the start of frames that covers most of them by
// repeating: its length, and how often it occurs. Both are 1 if there is none.
func findCycle(frames []unwind.Position) (length, turns int) {
	length, turns = 1, 1
	for n := 1; n <= min(longestCycle, len(frames)/fewestTurns); n++ {
		if turns > 1 && n%length == 0 && n < length*turns {
			continue // the same cycle, taken several turns at a time
		}
		end := n
		for end < len(frames) && frames[end] == frames[end-n] {
			end++
		}
		if count := end / n; count >= fewestTurns && n*(count-1) >= fewestFolded && n*count > length*turns {
			length, turns = n, count
		}
	}
	return length, turns
}

// groupThreads lists the threads that have each stack, in order of first
// appearance. One that got a signal, or every one if apart is set, stands alone.
func (r *report) groupThreads(apart bool) (groups [][]int) {
	byHash, seed := map[uint64]int{}, maphash.MakeSeed()
	for thread, stack := range r.stacks {
		if !apart && r.signalOf(thread).Number == 0 {
			hash := hashStack(seed, stack)
			if group, found := byHash[hash]; found && isSameStack(stack, r.stacks[groups[group][0]]) {
				groups[group] = append(groups[group], thread)
				continue
			}
			byHash[hash] = len(groups)
		}
		groups = append(groups, []int{thread})
	}
	return groups
}

func hashStack(seed maphash.Seed, s stack) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, s.stopped)
	for _, f := range s.frames {
		maphash.WriteComparable(&h, f)
	}
	return h.Sum64()
}

func isSameStack(a, b stack) bool {
	return a.stopped == b.stopped && slices.Equal(a.frames, b.frames)
}
