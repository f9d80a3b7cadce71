package backtrace

import (
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/value"
)

// addTailCalls completes an unwinder's stacks, unless that has been done. It reads debug information, and of memory only the GOT.
func addTailCalls(t *target.Target, stacks []stack, unwinder *unwind.Unwinder) {
	if unwinder.CallSites != nil {
		return
	}
	loadCode(t, stacks)
	unwinder.CallSites = value.NewCallSites(t)
	for i := range stacks {
		s := &stacks[i]
		s.frames, s.unwound = unwinder.AddTailCalls(s.unwound), unwind.Stack{}
	}
}

// loadCode decodes on all cores what the search for tail calls would ask for one frame at a time.
func loadCode(t *target.Target, stacks []stack) {
	const mostFrames = 1024
	addresses := map[*target.Module][]uint64{}
	for _, s := range stacks {
		for _, f := range s.frames[:min(len(s.frames), mostFrames)] {
			if m := t.ModuleAt(f.Address()); m != nil {
				addresses[m] = append(addresses[m], f.Address()-m.Bias)
			}
		}
	}
	_ = parallel.Each(len(t.Modules), func(i int) error {
		if m := t.Modules[i]; len(addresses[m]) > 0 && m.Code() != nil {
			m.Code().Prepare(addresses[m])
		}
		return nil
	})
}
