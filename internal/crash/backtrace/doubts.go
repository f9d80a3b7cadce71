package backtrace

import (
	"cmp"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/target"
)

const (
	doubtMisfit  = "a frame does not fit this file, which may be another build"
	doubtDeadEnd = "the frames end early, so the stack is overwritten or this file is not the one that ran"
)

// enoughReturns is how many return addresses must follow calls in a file, for a dead end to be blamed on the stack.
const enoughReturns = 2

// findDoubts lists the modules on the stacks whose files are only assumed, each with any reason to think it the wrong one.
// The innermost frame fits any file, so what speaks against one frame speaks against all in its module.
func findDoubts(t *target.Target, stacks []stack, unwinder *unwind.Unwinder) map[*target.Module]string {
	doubts, seen := map[*target.Module]string{}, map[unwind.Position]bool{}
	returns, deadEnds := map[*target.Module]int{}, map[*target.Module]bool{}
	for _, s := range stacks {
		for i, f := range s.frames {
			isDeadEnd := i == len(s.frames)-1 && s.stopped != "" && !t.Truncated && t.Board == nil
			if seen[f] && !isDeadEnd {
				continue
			}
			isNew := !seen[f]
			seen[f] = true
			m := t.ModuleAt(f.Address())
			if m == nil || !m.IsAssumed() {
				continue
			}
			if !unwinder.FitsCode(f) {
				doubts[m] = doubtMisfit
				continue
			}
			doubts[m], deadEnds[m] = cmp.Or(doubts[m], m.Doubt()), deadEnds[m] || isDeadEnd
			if isNew && !f.Interrupted && f.Evidence != unwind.TailCall && f.Evidence < unwind.Scanned {
				returns[m]++
			}
		}
	}
	for m, isDeadEnd := range deadEnds {
		if isDeadEnd && returns[m] < enoughReturns {
			doubts[m] = cmp.Or(doubts[m], doubtDeadEnd)
		}
	}
	return doubts
}
