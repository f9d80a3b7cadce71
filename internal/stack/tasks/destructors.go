package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
	"github.com/innards-dev/innards/internal/symname"
)

// registrar is a function that is given a destructor, for the C library to call on a thread's stack when that ends.
type registrar struct {
	argument int
	// setter is what a thread must call for the destructor to run there, if that is not the registrar itself.
	setter string
}

var registrars = map[string]registrar{
	"pthread_key_create": {2, "pthread_setspecific"}, "__pthread_key_create": {2, "pthread_setspecific"}, "tss_create": {2, "tss_set"},
	"__cxa_thread_atexit": {argument: 1}, "__cxa_thread_atexit_impl": {argument: 1},
}

// findDestructors fills in those of the threads.
func (f *finder) findDestructors() {
	g := f.Graph
	isThread := func(t graph.Task) bool {
		return t.Entry != graph.NoFunction && (t.RTOS == rtos.POSIX || t.RTOS == rtos.Ada)
	}
	if !slices.ContainsFunc(g.Tasks, isThread) {
		return
	}
	byName, found := map[string][]graph.ID{}, map[graph.ID]registrar{}
	for id := range graph.ID(len(g.Functions)) {
		for _, name := range append([]string{g.Functions[id].Name}, g.Functions[id].Aliases...) {
			name = symname.Unversioned(name)
			byName[name] = append(byName[name], id)
			if r, isRegistrar := registrars[name]; isRegistrar {
				found[id] = r
			}
		}
	}
	for _, id := range sortedKeys(found) {
		for _, s := range f.callersOf(id) {
			if _, passesOn := found[s.function]; passesOn {
				continue
			}
			destructors, setters := f.functionsPassed([]site{s}, found[id].argument), []graph.ID{s.function}
			if found[id].setter != "" {
				setters = byName[found[id].setter]
			}
			reaches, isAny := f.leadingTo(setters)
			for i := range g.Tasks {
				if t := &g.Tasks[i]; isThread(*t) && (isAny || reaches[t.Entry]) {
					t.Destructors = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Destructors, destructors))))
				}
			}
		}
	}
}

// leadingTo returns the functions that may lead to some others, and whether any thread may, by a call that is not seen.
func (f *finder) leadingTo(work []graph.ID) (reaches map[graph.ID]bool, isAny bool) {
	reaches, work = map[graph.ID]bool{}, slices.Clone(work)
	for isAny = len(work) == 0; len(work) > 0 && !isAny; work = work[1:] {
		id := work[0]
		if reaches[id] {
			continue
		}
		reaches[id] = true
		for _, s := range f.callersOf(id) {
			work = append(work, s.function)
		}
		startsStack := f.Graph.Functions[id].Name == "main" || slices.ContainsFunc(f.Graph.Tasks, func(t graph.Task) bool { return t.Entry == id })
		isAny = !startsStack && f.isEnteredUnseen(id)
	}
	return reaches, isAny
}

// functionsPassed returns what the last of a chain of calls has for an argument, with graph.NoFunction for what is not known.
func (f *finder) functionsPassed(chain []site, argument int) (passed []graph.ID) {
	const longestChain = 4
	top, m := chain[0], f.machine(exact.Watcher{}, min(f.fuel, surveySteps))
	isOpen := false
	m.Call = func(c *exact.Call) {
		switch depth := c.Depth(); {
		case chain[depth] != site{c.Function(), c.At}:
		case depth == len(chain)-1:
			pointer, isKnown := m.Uint(c.Argument(argument))
			if id, isFunction := f.FunctionAt(pointer); isKnown && pointer != 0 && isFunction {
				passed = append(passed, id)
			} else if !isKnown || pointer != 0 {
				isOpen = true
			}
		case c.Enter(chain[depth+1].function):
			return
		default:
			isOpen = true
		}
		c.Skip()
	}
	f.fuel -= m.Fuel
	isWhole := m.Run(top.function) && f.Code(top.function).Reaches(top.at)
	f.fuel += m.Fuel
	switch {
	case isWhole && !isOpen:
		return passed
	case !isWhole || len(chain) == longestChain || f.isEnteredUnseen(top.function):
		return append(passed, graph.NoFunction)
	}
	for _, s := range f.callersOf(top.function) {
		passed = append(passed, f.functionsPassed(append([]site{s}, chain...), argument)...)
	}
	return passed
}
