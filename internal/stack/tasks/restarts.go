package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// ThreadX reads a thread's entry and argument from its control block each time that it starts, and the program may write there:
//
//	tx_thread_create(&t, "worker", worker, (ULONG)small, ...);
//	t.tx_thread_entry_parameter = (ULONG)large;
//	tx_thread_reset(&t);                                            worker now calls large
//
// The stores that the survey places count in any program. One that can restart a task has a use for such stores, so there
// those through unknown pointers are allowed for too.

// findChangedBlocks forgets the arguments that may be replaced, and notes the entries that are stored.
func (f *finder) findChangedBlocks(all []creation) {
	for _, kernel := range f.kernels {
		if kernel.Current == "" {
			continue
		}
		calls, offset := f.entryCallsOf(kernel)
		restarts := f.mayRestart(kernel)
		for i := range all {
			c := &all[i]
			if c.creator.kernel != kernel || c.entry == graph.NoFunction {
				continue
			}
			if calls != nil {
				f.addStoresToBlock(c, offset)
			}
			if restarts {
				c.arguments[0], c.classes = exact.Value{}, nil
			}
		}
	}
}

// addStoresToBlock is given the offset of the entry, which the argument follows.
func (f *finder) addStoresToBlock(c *creation, offset uint64) {
	r := reader{finder: f, machine: f.machine(exact.Watcher{}, 0)}
	block, isKnown := r.machine.Uint(c.block)
	if !isKnown || !f.readVariables() {
		return
	}
	word := f.Convention.WordSize
	isOwn := func(w write) bool { return w.isExact && w.End-w.Start <= uint64(word) }
	for _, w := range f.variables.writesTo(block+offset, word) {
		id := r.functionOf(w.value)
		if isOwn(w) && w.value != r.machine.Number(0) && id != c.entry && !slices.Contains(c.otherEntries, id) {
			c.otherEntries = append(c.otherEntries, id)
		}
	}
	for _, w := range f.variables.writesTo(block+offset+uint64(word), word) {
		if isOwn(w) && w.value != c.arguments[0].OrZero(false) {
			c.arguments[0], c.classes = exact.Value{}, nil
		}
	}
}

// mayRestart also counts a copy of the function that was cloned or inlined.
func (f *finder) mayRestart(kernel *rtos.Kernel) bool {
	for id, c := range f.creators {
		if c.Function == kernel.Restart && !f.isUnused(id, map[graph.ID]bool{}) {
			return true
		}
	}
	for _, c := range f.inlined {
		if c.Function == kernel.Restart {
			return true
		}
	}
	return false
}

// addRestarts gives each task that can be restarted the targets of the call of its entry, less those that only a creation puts there.
func (f *finder) addRestarts(all []creation) {
	g := f.Graph
	isOnlyCreated := func(id graph.ID) bool {
		return slices.ContainsFunc(all, func(c creation) bool { return c.entry == id }) && !slices.Contains(g.AlsoCalled, id)
	}
	for _, kernel := range f.kernels {
		if !f.mayRestart(kernel) {
			continue
		}
		for i := range g.Tasks {
			t := &g.Tasks[i]
			if t.RTOS != kernel.Name || t.Trampoline == graph.NoFunction {
				continue
			}
			for _, s := range g.Functions[t.Trampoline].Sites {
				if !slices.Contains(t.EntryCalls, s.At.Address) {
					continue
				}
				t.OtherEntries = append(t.OtherEntries, slices.DeleteFunc(slices.Clone(g.Set(s.Targets)), isOnlyCreated)...)
				if s.Rule == graph.Unresolved {
					t.OtherEntries = append(t.OtherEntries, graph.NoFunction)
				}
			}
			t.OtherEntries = slices.Compact(slices.Sorted(slices.Values(t.OtherEntries)))
		}
	}
}
