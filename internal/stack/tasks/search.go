package tasks

import (
	"cmp"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// limits are those of the search. What they cut short stays as unknown as it was.
type limits struct {
	fuel       int // the steps that all further runs may take
	mostGoals  int // functions that have any
	mostEffort effort
}

const (
	runFuel      = 1_000_000
	mostWrappers = 8
	// mostIndirect is how many calls through pointers are searched for one wrapper. More are the mark of a pointer that was lost.
	mostIndirect = 12
)

// limitsOf spends little on a large program that runs under an operating system, since its threads seldom have set sizes.
func limitsOf(in *Input) limits {
	const largestHosted, largestFirmware = 256 << 10, 4 << 20
	bytes := 0
	for id := range graph.ID(len(in.Graph.Functions)) {
		bytes += in.Size(id)
	}
	switch {
	case in.isHosted() && bytes > largestHosted:
		return limits{fuel: 200_000, mostGoals: 64, mostEffort: skipsHelpers}
	case bytes > largestFirmware:
		return limits{fuel: 10_000_000, mostGoals: 2000, mostEffort: runsGetters}
	}
	return limits{fuel: 20_000_000, mostGoals: 2000, mostEffort: readsVariables}
}

// goal is a site that calls a creator, or a function with an open goal.
type goal struct {
	level     int // how many wrappers lie below it
	creations []creation
	// isOpen says that the function's callers are asked for the rest.
	isOpen bool
}

func (f *finder) goalAt(s site) *goal { return f.goals[s.function][s.at] }

// addGoal reports whether the site is one. Those inside a creator belong to the call of that.
func (f *finder) addGoal(s site, level int) bool {
	if f.creators[s.function] != nil || (f.inlined[s] == nil && f.isPartOfInlined(s)) {
		return false
	}
	if f.goals[s.function] == nil {
		f.goals[s.function] = map[uint64]*goal{}
	}
	if f.goalAt(s) == nil {
		f.goals[s.function][s.at] = &goal{level: level}
	}
	return true
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// search returns a creation for each task.
func (f *finder) search() (all []creation) {
	f.goals = map[graph.ID]map[uint64]*goal{}
	for _, id := range sortedKeys(f.creators) {
		c := f.creators[id]
		if c.IsInternal {
			continue
		}
		isService := f.isService(id)
		for _, s := range f.callersOf(id) {
			// The kernel needs the result of one that is given a Top. Assembly that ends in a trap may seem to run on into it.
			isRunInto := c.Top.Number != 0 && !c.IsBare && f.isTailCall(s)
			if !isRunInto && (!isService || slices.Contains(f.direct[id], s)) {
				f.addGoal(s, 0)
			}
		}
		if !c.OnlyNames && !isService && f.hasUnseenCalls(id) {
			all = append(all, unknownCreation(c, f.Graph.Functions[id].Place.Address, "the address of "+c.Function+" is taken"))
		}
	}
	for s, c := range f.inlined {
		if !c.IsInternal && !f.isInlinedInVain(s) {
			f.addGoal(s, 0)
		}
	}
	for pending := sortedKeys(f.goals); len(pending) > 0; pending = pending[1:] {
		for _, caller := range f.settle(pending[0]) {
			if !slices.Contains(pending[1:], caller) {
				pending = append(pending, caller)
			}
		}
	}
	entries := f.taskEntries()
	for _, id := range sortedKeys(f.goals) {
		all = append(all, f.harvest(id, entries[id])...)
	}
	return f.addUnmarked(f.addBypasses(f.addUnexplained(applyNames(dropRepeats(dropUnused(all))))))
}

// settle runs a function, and returns the callers that must be run for what is newly open.
func (f *finder) settle(id graph.ID) (callers []graph.ID) {
	found, code := f.run(id, skipsHelpers), f.Code(id)
	if f.mostEffort >= runsGetters && slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(found))...), f.mayBeHelped) {
		found = f.run(id, runsGetters)
	}
	takesArguments := code != nil && f.Graph.Functions[id].Name != "main" && code.TakesArguments()
	for _, at := range sortedKeys(f.goals[id]) {
		g := f.goals[id][at]
		g.creations = found[at]
		if g.isOpen || !takesArguments || g.level == mostWrappers || len(f.goals) > f.mostGoals || !slices.ContainsFunc(g.creations, f.needsCallers) {
			continue
		}
		// An argument, or a name that is set later, is not worth the search among all that may call through a pointer.
		if f.isCalledIndirectly(id) && (areDescribed(g.creations) || f.variablesDescribe(site{id, at}, g.creations)) {
			continue
		}
		if len(f.callersOf(id))-len(f.direct[id]) > mostIndirect {
			continue
		}
		g.isOpen = true
		for _, s := range f.callersOf(id) {
			if f.addGoal(s, g.level+1) {
				callers = append(callers, s.function)
			}
		}
	}
	return callers
}

// areDescribed passes over those that only name a task.
func areDescribed(all []creation) bool {
	return !slices.ContainsFunc(all, func(c creation) bool { return !c.isDescribed() && !c.onlyNames })
}

// variablesDescribe reports whether the program's variables tell all that some creations lack, so that no caller can add to it.
func (f *finder) variablesDescribe(s site, lacking []creation) bool {
	if f.mostEffort < readsVariables || !f.readVariables() {
		return false
	}
	found := f.run(s.function, readsVariables)[s.at]
	return areDescribed(found) && tellsMore(found, lacking) && !slices.ContainsFunc(found, func(c creation) bool { return c.lacksBuffer })
}

// needsCallers is false for a creation that was cut off, since the runs of the callers would miss it too.
func (f *finder) needsCallers(c creation) bool {
	return !c.wasCutOff && (f.lacksSomething(c) || c.lacksBuffer)
}

func (f *finder) lacksSomething(c creation) bool {
	return !c.isDescribed() || (!c.onlyNames && c.creator.Argument.Number != 0 && !c.arguments[f.decidingArgument(&c)].IsKnown() && f.dependsOnArguments(&c))
}

// mayBeHelped reports whether running the other calls may tell more.
func (f *finder) mayBeHelped(c creation) bool {
	return f.lacksSomething(c) || c.lacksBuffer || (c.arguments[0].IsLocal() && f.dependsOnArgument(c.entry, 0))
}

// harvest returns the creations of a function that are not left to its callers.
func (f *finder) harvest(id graph.ID, isTaskEntry bool) (all []creation) {
	runs := map[effort]map[uint64][]creation{}
	hasUnseenCalls := f.hasUnseenCalls(id)
	isUnused := !hasUnseenCalls && f.isUnused(id, map[graph.ID]bool{})
	for _, at := range sortedKeys(f.goals[id]) {
		g := f.goals[id][at]
		creations := g.creations
		if isUnused {
			creations = slices.DeleteFunc(slices.Clone(creations), func(c creation) bool { return c.entry == graph.NoFunction })
		} else if g.isOpen && !hasUnseenCalls && !isTaskEntry {
			continue
		}
		for _, more := range []effort{remembersStores, readsVariables} {
			isLacking := slices.ContainsFunc(creations, func(c creation) bool { return !c.isDescribed() && !c.onlyNames })
			lacksBuffer := slices.ContainsFunc(creations, func(c creation) bool { return c.lacksBuffer && c.hasSize })
			if (isLacking || lacksBuffer) && runs[more] == nil && more <= f.mostEffort && f.readVariables() {
				runs[more] = f.run(id, more)
			}
			if isLacking && tellsMore(runs[more][at], creations) {
				creations = runs[more][at]
			} else if lacksBuffer {
				creations = withShortBuffers(creations, runs[more][at])
			}
		}
		for _, c := range creations {
			c.mayRepeat, c.isUnused = g.isOpen || f.lacksSomething(c), isUnused
			if isUnused && (f.IsNamedInVain(c.entry) || f.isCalledInVain(id)) {
				f.Graph.NeverStarted = append(f.Graph.NeverStarted, c.entry)
			} else {
				all = append(all, c)
			}
		}
	}
	return all
}

// taskEntries returns the functions that are seen to be those of tasks, so that a kernel calls them too.
func (f *finder) taskEntries() map[graph.ID]bool {
	entries := map[graph.ID]bool{}
	for _, goals := range f.goals {
		for _, g := range goals {
			for i := range g.creations {
				entries[g.creations[i].entry] = true
			}
		}
	}
	return entries
}

// tellsMore reports whether some creations lack less than others, and have a task for each entry of those.
func tellsMore(these, others []creation) bool {
	lacks := func(all []creation) (worst int) {
		for _, c := range all {
			count := 0
			for i, isKnown := range []bool{c.hasName, c.hasSize, c.entry != graph.NoFunction} {
				if !isKnown {
					count += 1 << i
				}
			}
			worst = max(worst, count)
		}
		return worst
	}
	isLost := func(c creation) bool {
		return c.entry != graph.NoFunction && !slices.ContainsFunc(these, func(own creation) bool { return own.entry == c.entry })
	}
	return len(these) > 0 && lacks(these) < lacks(others) && !slices.ContainsFunc(others, isLost)
}

// dropRepeats joins the creations that may be one task, to which several chains of calls lead.
func dropRepeats(all []creation) (kept []creation) {
	for _, c := range all {
		i := slices.IndexFunc(kept, func(other creation) bool {
			isAlike := other.origin == c.origin && other.entry == c.entry && other.name == c.name && other.size == c.size
			return isAlike && (c.mayRepeat || other.mayRepeat) && (other.at != c.at || c.wasNotRun) && !c.onlyNames && !other.onlyNames
		})
		if i < 0 {
			kept = append(kept, c)
			continue
		}
		if sharedBytes(&kept[i], &c) > 0 {
			kept[i].twins = append(kept[i].twins, site{c.source.start, c.at})
		}
		kept[i].absorb(&c)
	}
	return kept
}

// applyNames gives each task the one name that is set for its control block, and returns the tasks.
func applyNames(all []creation) []creation {
	names := map[exact.Value][]string{}
	for _, c := range all {
		if c.onlyNames && c.block.IsKnown() && !c.block.IsLocal() && !slices.Contains(names[c.block], c.name) {
			names[c.block] = append(names[c.block], c.name)
		}
	}
	all = slices.DeleteFunc(all, func(c creation) bool { return c.onlyNames })
	for i := range all {
		if set := names[all[i].block]; len(set) == 1 {
			all[i].name = cmp.Or(set[0], all[i].name)
		}
	}
	return all
}

// addUnexplained adds a task with no entry wherever a kernel shows that it sets one up, though no creator is seen there.
func (f *finder) addUnexplained(all []creation) []creation {
	const remedy = " (if that was inlined, compile with -g)"
	for _, kernel := range f.kernels {
		c := &creator{kernel: kernel}
		for _, name := range kernel.Planted {
			if planted := f.functionNamed(name); planted != graph.NoFunction {
				takers, _ := f.Takers(planted)
				for _, id := range takers {
					if f.isUnexplained(id, kernel) && !f.onlyJumps(id, planted) {
						doubt := f.Graph.Functions[id].Name + " sets up a task, and calls no function that is known to create one" + remedy
						all = append(all, unknownCreation(c, f.Graph.Functions[id].Place.Address, doubt))
					}
				}
			}
		}
		hasTask := slices.ContainsFunc(all, func(other creation) bool { return other.creator.kernel == kernel })
		if !hasTask && kernel.Name != rtos.User && !f.hasCreator(kernel) {
			all = append(all, unknownCreation(c, f.Program.Entry()&^f.Convention.CodeBit, "the kernel has no function that is known to create a task"+remedy))
		}
	}
	return all
}

func (f *finder) hasCreator(kernel *rtos.Kernel) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(f.creators)), func(c *creator) bool { return c.kernel == kernel && !c.OnlyNames && !c.IsInternal })
}

// isUnexplained is for a function that takes the address of one that the kernel plants. The kernel's start may also call that.
func (f *finder) isUnexplained(id graph.ID, kernel *rtos.Kernel) bool {
	isInlined := false
	for s, c := range f.inlined {
		isInlined = isInlined || (s.function == id && c.kernel == kernel)
	}
	isWithin := len(f.callersOf(id)) > 0 && !slices.ContainsFunc(f.callersOf(id), func(s site) bool { return f.creators[s.function] == nil })
	return f.creators[id] == nil && !isInlined && !isWithin && !f.isUnused(id, map[graph.ID]bool{})
}

// onlyJumps reports whether a function puts the address of a planted one nowhere. The kernel's start-up forms it to jump there,
// and with -mlong-calls so does any caller.
func (f *finder) onlyJumps(id, planted graph.ID) bool {
	keeps, m := false, f.machine(exact.Watcher{}, surveySteps)
	isPlanted := func(v exact.Value) bool {
		pointer, isKnown := m.Uint(v)
		return isKnown && pointer&^f.Convention.CodeBit == f.Graph.Functions[planted].Place.Address
	}
	m.Call = func(c *exact.Call) {
		keeps = keeps || (c.Callee != planted && isHanded(c, isPlanted))
		c.Skip()
	}
	m.Store = func(_ *exact.Path, _, value exact.Value, _ int) { keeps = keeps || isPlanted(value) }
	m.Returns = func(result exact.Value) { keeps = keeps || isPlanted(result) }
	return m.Run(id) && !keeps
}
