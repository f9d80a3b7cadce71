package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// findEntryCalls tells each task where its trampoline calls it, and not a hook.
func (f *finder) findEntryCalls() {
	for _, kernel := range rtos.Kernels() {
		if !slices.ContainsFunc(f.Graph.Tasks, func(t graph.Task) bool { return t.RTOS == kernel.Name && t.Trampoline != graph.NoFunction }) {
			continue
		}
		calls, _ := f.entryCallsOf(&kernel)
		for i := range f.Graph.Tasks {
			if t := &f.Graph.Tasks[i]; t.RTOS == kernel.Name {
				t.EntryCalls = calls
			}
		}
	}
}

// entryCallsOf runs the trampoline with a control block in which each word is a mark of its own place.
// The offset is that of the entry in the block.
func (f *finder) entryCallsOf(kernel *rtos.Kernel) (calls []uint64, offset uint64) {
	const block, marks, largestBlock = nowhere, nowhere + 0x10000, 1024
	m := f.machine(exact.Watcher{}, surveySteps)
	current := f.Symbols.Find(kernel.Current)
	m.Load = func(_ *exact.Path, pointer exact.Value, _ int) exact.Value {
		switch address, isKnown := m.Uint(pointer); {
		case isKnown && current != nil && address == current.Address:
			return m.Number(block).OrZero(true)
		case isKnown && address-block < largestBlock:
			return m.Number(address - block + marks).OrZero(true)
		}
		return exact.Value{}
	}
	var others []uint64
	m.Call = func(c *exact.Call) {
		pointer, isKnown := m.Uint(c.Pointer())
		argument, _ := m.Uint(c.Argument(1))
		isEntry := pointer == marks
		if kernel.Current != "" {
			isEntry = pointer-marks < largestBlock && argument == pointer+uint64(m.WordSize)
		}
		if c.IsIndirect && isKnown && isEntry {
			calls, offset = append(calls, c.At), pointer-marks
		} else {
			others = append(others, c.At)
		}
		c.Skip()
	}
	if !m.Run(f.functionNamed(kernel.Trampoline), m.Number(marks)) {
		return nil, 0
	}
	return slices.DeleteFunc(calls, func(at uint64) bool { return slices.Contains(others, at) }), offset
}
