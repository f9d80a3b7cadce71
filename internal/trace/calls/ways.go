package calls

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// ways is the instructions of a subprogram, linked so that they can be walked backwards.
type ways struct {
	steps   []step
	jumpsTo map[uint64][]int // indexes in steps
}

type step struct {
	at, next                  uint64
	isCall, goesOn, isPadding bool
}

func waysOf(sub *subprogram) *ways {
	w, m := &ways{jumpsTo: map[uint64][]int{}}, sub.module.machine
	var in insn.Inst
	for _, part := range sub.body.Parts {
		for offset := 0; offset < len(part.Code); {
			at := part.Start + uint64(offset)
			if !m.Decode(&in, part.Code[offset:], at, 0) {
				offset += m.Alignment
				continue
			}
			offset += int(in.Len)
			if in.Flow == insn.Jump && in.Via == insn.None {
				w.jumpsTo[in.Target] = append(w.jumpsTo[in.Target], len(w.steps))
			}
			w.steps = append(w.steps, step{at, at + uint64(in.Len), in.Flow == insn.Call, in.MayFallThrough(), in.Padding})
		}
	}
	return w
}

// into returns the steps that may run just before one.
func (w *ways) into(i int) []int {
	from := slices.Clip(w.jumpsTo[w.steps[i].at])
	last := i - 1
	for last >= 0 && w.steps[last].isPadding && w.jumpsTo[w.steps[last].at] == nil {
		last--
	}
	if last >= 0 && w.steps[last].goesOn && w.steps[i-1].next == w.steps[i].at {
		from = append(from, last)
	}
	return from
}

// joinBefore returns the steps from which several ways lead to one, with no call in between, or nil.
func (w *ways) joinBefore(i int) []int {
	for range w.steps { // a loop may have no way in
		from := w.into(i)
		if len(from) > 1 {
			return from
		}
		if len(from) == 0 || w.steps[from[0]].isCall {
			break
		}
		i = from[0]
	}
	return nil
}

// callsBefore returns where the calls return to that may be the last before a step.
// It leaves out one that runs straight into a label, as it may be a call that never returns.
func (w *ways) callsBefore(i int) (returns []uint64) {
	seen := map[int]bool{}
	for pending := []int{i}; len(pending) > 0; pending = pending[1:] {
		all := w.into(pending[0])
		for _, from := range all {
			switch {
			case seen[from]:
			case !w.steps[from].isCall:
				pending = append(pending, from)
			case len(all) == 1:
				returns = append(returns, w.steps[from].next)
			}
			seen[from] = true
		}
	}
	return returns
}
