package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// The survey runs a task's function with no argument, so it misses what is done through that:
//
//	void *setter(void *p) { ((struct job *)p)->run = large; ... }      pthread_create(..., setter, &job)
//	void *worker(void *p) { ((struct job *)p)->run(); ... }            pthread_create(..., worker, &job)
//
// So before a variable decides a call, every task that has a pointer into it is run with that pointer.

// holder is a task that is given a pointer into a variable.
type holder struct {
	entry     graph.ID
	hasResult bool
	pointer   exact.Value
	arguments [mostArguments]exact.Value
}

func (v *variables) noteHolders(m *exact.Machine, c *exact.Call) {
	creator := v.creators[c.Callee]
	if creator == nil {
		return
	}
	if creator.hidesArgument() {
		for passed := range c.Passed() {
			if address, isVariable := m.Near(passed); isVariable {
				v.lose(address)
			}
		}
	}
	reader := v.readerOf(m, c, creator)
	entry, arguments := reader.entry(), reader.arguments()
	for _, pointer := range arguments {
		if address, isVariable := m.Near(pointer); isVariable {
			found, _ := v.at(address)
			if h := (holder{entry, creator.keepsResult(), pointer.OrZero(false), withoutLocals(arguments)}); found != nil && !slices.Contains(found.holders, h) {
				found.holders = append(found.holders, h)
			}
		}
		if pointer.IsLocal() { // the task has the pointers in that object too
			c.Share(pointer)
			c.Spoil(exact.Value{}, exact.Value{})
		}
	}
}

// hidesArgument is for a copy of a creator in which it is not known where the task's argument is.
func (c *creator) hidesArgument() bool { return c.instance != nil && !c.instance.has(c.Argument) }

// keepsResult reports whether another task may get what a task's function returns.
func (c *creator) keepsResult() bool {
	return c.kernel.Name == rtos.POSIX || c.kernel.Name == rtos.User
}

// withoutLocals leaves out the values that mean nothing in another run.
func withoutLocals(arguments [mostArguments]exact.Value) [mostArguments]exact.Value {
	for i := range arguments {
		if arguments[i].IsLocal() {
			arguments[i] = exact.Value{}
		}
	}
	return arguments
}

// knowsAllWrites adds those of a variable's holders to the survey, and reports whether nothing else can write to it.
func (v *variables) knowsAllWrites(found *variable) bool {
	// What one run writes is unknown to the next, which may then take other paths.
	for !found.isSettled && !found.hasEscaped && !found.isLostByHolder {
		hasRead, hasWritten := false, false
		for _, h := range found.holders {
			if h.entry == graph.NoFunction {
				found.isLostByHolder = true
				break
			}
			m := v.machine(exact.Watcher{}, 0)
			var classes []uint64
			if address, isKnown := m.Uint(h.pointer); isKnown {
				classes = v.classesAt(m, address)
			}
			r := contextRun{finder: v.finder, argument: h.pointer, arguments: h.arguments[:], readsVariable: true, hasResult: h.hasResult}
			r.runAll(h.entry, classes)
			found.isLostByHolder = found.isLostByHolder || r.hasChanged || r.root.isLoose
			hasRead, hasWritten = hasRead || r.hasRead, hasWritten || r.hasWritten
		}
		found.isSettled = !hasRead || !hasWritten
	}
	return !found.hasEscaped && !found.isLostByHolder
}
