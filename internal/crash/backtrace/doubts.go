package backtrace

import (
	"cmp"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/target"
)

const doubtMisfit = "a frame does not fit this file, which may be another build"

// findDoubts lists the modules on the stacks whose files are only assumed, each with any reason to think it the wrong one.
// The innermost frame fits any file, so what speaks against one frame speaks against all in its module.
func findDoubts(t *target.Target, stacks []stack, unwinder *unwind.Unwinder) map[*target.Module]string {
	doubts, seen := map[*target.Module]string{}, map[unwind.Position]bool{}
	for _, s := range stacks {
		for i, f := range s.frames {
			isDeadEnd := i == len(s.frames)-1 && s.stopped != "" && !t.Truncated && t.Board == nil
			if seen[f] && !isDeadEnd {
				continue
			}
			seen[f] = true
			m := t.ModuleAt(f.Address())
			if m == nil || !m.IsAssumed() {
				continue
			}
			if isDeadEnd || !unwinder.FitsCode(f) {
				doubts[m] = doubtMisfit
			} else {
				doubts[m] = cmp.Or(doubts[m], m.Doubt())
			}
		}
	}
	return doubts
}
