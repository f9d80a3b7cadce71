package tasks

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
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

// exitRegistrars are given a function for exit to call.
var exitRegistrars = map[string]registrar{"atexit": {argument: 1}, "on_exit": {argument: 1}, "__cxa_atexit": {argument: 1}, "__aeabi_atexit": {argument: 2}}

// threads is what findDestructors works with.
type threads struct {
	*finder
	byName map[string][]graph.ID
	// hosts are the functions in which a stack starts whose thread is its own, as that of makecontext is not.
	hosts map[graph.ID]bool
}

// findDestructors fills in those of the threads, which are in the order of their creations.
func (f *finder) findDestructors(creations []creation) {
	g, ts := f.Graph, threads{finder: f, byName: map[string][]graph.ID{}, hosts: map[graph.ID]bool{}}
	var own, bare []*graph.Task
	for i := range g.Tasks {
		switch t := &g.Tasks[i]; {
		case t.Entry == graph.NoFunction || (t.RTOS != rtos.POSIX && t.RTOS != rtos.Ada):
		case !creations[i].creator.IsBare:
			own, ts.hosts[t.Entry] = append(own, t), true
			if id := creations[i].destructor; id != graph.NoFunction {
				addDestructors([]*graph.Task{t}, []graph.ID{id})
			}
		case creations[i].creator.Top.Number == 0: // a context with no successor ends in exit, and a clone in the system call
			bare = append(bare, t)
		}
	}
	if own == nil && bare == nil {
		return
	}
	for id := range graph.ID(len(g.Functions)) {
		for _, name := range linkNames(&g.Functions[id]) {
			ts.byName[name] = append(ts.byName[name], id)
		}
	}
	ts.eachRegistered(registrars, func(destructors, setters []graph.ID) {
		reaches, isAny := ts.leadingTo(setters)
		addDestructors(slices.DeleteFunc(slices.Clone(own), func(t *graph.Task) bool { return !isAny && !reaches[t.Entry] }), destructors)
	})
	ts.addDeferred(own)
	for _, id := range ts.byName["free"] { // which takes the place of the one that the C library calls when a thread ends
		if function := &g.Functions[id]; function.Source != graph.External && !ts.Program.IsFurther(function.Place.Address) && ts.isDynamic() {
			addDestructors(own, []graph.ID{id})
		}
	}
	if last := slices.Concat(bare, ts.mayBeLast(own)); len(last) > 0 {
		addDestructors(last, ts.exitFunctions())
	}
}

func addDestructors(tasks []*graph.Task, destructors []graph.ID) {
	for _, t := range tasks {
		t.Destructors = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Destructors, destructors))))
	}
}

// eachRegistered visits each call of some registrars.
func (ts *threads) eachRegistered(among map[string]registrar, visit func(destructors, setters []graph.ID)) {
	found := map[graph.ID]registrar{}
	for name, r := range among {
		for _, id := range ts.byName[name] {
			found[id] = r
		}
	}
	for _, id := range sortedKeys(found) {
		for _, s := range ts.callersOf(id) {
			if _, passesOn := found[s.function]; passesOn {
				continue
			}
			setters := []graph.ID{s.function}
			if found[id].setter != "" {
				setters = ts.byName[found[id].setter]
			}
			visit(ts.functionsPassed([]site{s}, found[id].argument), setters)
		}
	}
}

// mayBeLast returns the threads that may call exit when they end, since no other is left. That is any if main may end
// as a thread does, and one that forks, since it is alone in the child.
func (ts *threads) mayBeLast(all []*graph.Task) []*graph.Task {
	leadingToAny := func(names ...string) (reaches map[graph.ID]bool, isAny bool) {
		var ids []graph.ID
		for _, name := range names {
			ids = append(ids, ts.byName[name]...)
		}
		if ids == nil {
			return nil, false
		}
		return ts.leadingTo(ids)
	}
	if ends, isAny := leadingToAny("pthread_exit", "thrd_exit"); isAny || slices.ContainsFunc(sortedKeys(ends), ts.isStart) {
		return all
	}
	forks, isAny := leadingToAny("fork")
	return slices.DeleteFunc(slices.Clone(all), func(t *graph.Task) bool { return !isAny && !forks[t.Entry] })
}

// exitFunctions returns exit and those that it calls back. It adds exit to the graph if only the C library names that.
func (ts *threads) exitFunctions() (all []graph.ID) {
	ts.eachRegistered(exitRegistrars, func(handlers, _ []graph.ID) { all = append(all, handlers...) })
	word := ts.Convention.WordSize
	for i := range ts.Image.Sections {
		s := &ts.Image.Sections[i]
		for at := s.Start; s.Type == elf.SHT_FINI_ARRAY && at < s.End; at += uint64(word) {
			pointer, _ := ts.Image.Initial(s, at, word)
			id, _ := ts.FunctionAt(pointer)
			all = append(all, id)
		}
	}
	if ts.byName["exit"] == nil {
		return append(all, ts.Graph.Add(graph.Function{Name: "exit", Source: graph.External}))
	}
	return append(all, ts.byName["exit"]...)
}

// leadingTo returns the functions that may lead to some others, and whether any thread may, by a call that is not seen.
func (ts *threads) leadingTo(work []graph.ID) (reaches map[graph.ID]bool, isAny bool) {
	reaches, work = map[graph.ID]bool{}, slices.Clone(work)
	for isAny = len(work) == 0; len(work) > 0 && !isAny; work = work[1:] {
		id := work[0]
		if reaches[id] {
			continue
		}
		reaches[id] = true
		for _, s := range ts.callersOf(id) {
			work = append(work, s.function)
		}
		isAny = ts.Graph.Functions[id].Name != "main" && !ts.hosts[id] && ts.isEnteredUnseen(id)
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
