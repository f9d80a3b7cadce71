package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// A stack that is a local variable is the task's own only while the frame lasts:
//
//	void init(void) { char stack[800]; create(work, stack); }                     a gap: later calls use those bytes
//	void run(void) { char stack[800]; create(work, stack); join(); }              an assumption
//	int main(void) { char stack[800]; create(work, stack); start_kernel(); }      a gap if the port gives main's stack to handlers
//
// The last is left to the code that reads the port.

// judgeFrames gives a task a reason for each frame that may hold its stack.
func (f *finder) judgeFrames(t *graph.Task, c *creation) {
	for _, owner := range c.frames {
		name := f.Graph.Functions[owner].Name
		isStartUp := !f.isHosted() && !slices.ContainsFunc(f.originsOf(owner), func(id graph.ID) bool { return !f.startsProgram(id) })
		reason := graph.Reason{Kind: graph.OwnStack, At: t.At, Detail: "the frame of " + name + ", which holds its stack, lasts as long as it does"}
		if f.outlives(c, owner) {
			reason.Kind, reason.Detail = graph.SharedStack, "its stack is in the frame of "+name+", which returns"
		} else if isStartUp {
			t.StartUpFrame = name
		}
		t.Reasons = append(t.Reasons, reason)
	}
}

// outlives reports whether a function returns with nothing before that to end a task, or to start the kernel.
func (f *finder) outlives(c *creation, owner graph.ID) bool {
	kernel := c.creator.kernel
	if kernel.Name == rtos.User || c.creator.IsBare || f.startsProgram(owner) || f.Code(owner) == nil || !f.Code(owner).MayReturn() {
		return false
	}
	stops, mayEnd := f.endersOf(c, c)
	for _, name := range kernel.Starts {
		if id := f.functionNamed(name); id != graph.NoFunction {
			stops = append(stops, id)
		}
	}
	// Zephyr's main is a task, so others may run and end while it waits.
	mayWait := f.isDisturbed(owner, c, mayEnd) || (mayEnd && kernel.Name == rtos.Zephyr)
	return !mayWait && !f.mayReach([]graph.ID{owner}, stops)
}
