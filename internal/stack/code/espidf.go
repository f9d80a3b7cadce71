package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// The sizes of what ESP-IDF keeps on a task's stack depend on the chip, the version and the program. They are all in
// the function that sets up a new stack, which is run to see how far below the top it ends. On an ESP32:
//
//	top   96  the coprocessors' save area
//	       0  thread-local variables
//	     192  an interrupt's frame, with the optional registers and the base save area of the interrupted function

func (a *analysis) isESPIDF() bool {
	return a.symbols.Defines(rtos.ESPMarker) && a.hasAny([]string{rtos.ESPXtensaEntry, rtos.ESPRISCVEntry})
}

func (b *builder) addESPContext(o *overhead, functions []*routine) {
	bytes := b.firstFrameBytes(functions)
	if bytes == 0 {
		o.doubt("what " + rtos.ESPFirstFrame + " takes from a stack cannot be read: allow for an interrupt's frame, " +
			"the coprocessors' save area and the thread-local variables")
	}
	if b.symbolOfSource(rtos.ESPLateSaveArea) != nil {
		o.doubt("a coprocessor's registers are saved on the stack of each task that uses it, by a trap that runs there")
	}
	o.add(bytes, "an interrupt's frame, any coprocessor's save area and the thread-local variables")
	if b.symbolOfSource(rtos.ESPXtensaEntry) != nil {
		o.add(16, "the system call that spills the register windows")
	}
	o.reasons = append(o.reasons, b.kernelAssumption("interrupts move to their own stack, and any other exception that calls a handler ends the program"))
}

// firstFrameBytes returns 0 if they are no constant.
func (b *builder) firstFrameBytes(functions []*routine) (bytes int64) {
	const top, largest, helperSteps = 0x7ac0_0000, 1 << 20, 2000
	i := slices.IndexFunc(functions, func(r *routine) bool { return len(r.names) > 0 && r.name() == rtos.ESPFirstFrame })
	if i < 0 {
		return 0
	}
	m, isConstant := b.newTaskView(functions).machine(), true
	m.Call = func(c *exact.Call) {
		if c.Callee == graph.NoFunction || !c.Try(c.Callee, helperSteps) {
			c.Skip()
		}
	}
	m.Returns = func(result exact.Value) {
		below, isKnown := m.Number(top).From(result)
		bytes, isConstant = max(bytes, below), isConstant && isKnown && below > 0 && below < largest
	}
	if !m.Run(functions[i].id, m.Number(top)) || !isConstant {
		return 0
	}
	return bytes
}
