package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// run watches one function and the open goals below it.
type run struct {
	*finder
	machine *exact.Machine
	start   graph.ID
	effort  effort
	found   map[uint64][]creation // by the goal of that function
	// repeated are the goals in a loop whose turns are not counted.
	repeated map[uint64]bool
	// planted has the virtual tables and functions that are ever stored at each local address, and unsure the pointers whose
	// constructor was not run.
	planted map[exact.Value][]uint64
	unsure  []exact.Value
	// painted is what has been filled as a kernel fills a new stack.
	painted []extent
	// guards are the pages that it has made unwritable, and protections the calls that it has seen do such things.
	guards      []guard
	protections []site
	// handed are the variables, read since the last creation, that a running task has for its argument and so may have changed.
	// They count only for the task that gets them.
	handed []frame.Range
}

// made is the event of a creation.
type made struct {
	identity
	at uint64
}

// madeWith is that of any creation with some entry.
type madeWith struct {
	entry graph.ID
	at    uint64
}

// run returns what each goal of a function creates, if its arguments are not known.
//
// A goal that creates nothing may have been cut off by a value in memory that something unseen changes. It is run again
// with no trust in memory, so that only constants can rule it out, as they do the loop over an empty table.
func (f *finder) run(id graph.ID, effort effort) map[uint64][]creation {
	found := f.runOnce(id, effort)
	var doubted map[uint64][]creation
	for at := range f.goals[id] {
		if len(found[at]) > 0 {
			continue
		}
		if doubted == nil {
			doubted = f.runOnce(id, doubtsMemory)
		}
		found[at] = doubted[at]
	}
	return found
}

func (f *finder) runOnce(id graph.ID, effort effort) map[uint64][]creation {
	r := &run{finder: f, start: id, effort: effort, found: map[uint64][]creation{}, repeated: map[uint64]bool{}, planted: map[exact.Value][]uint64{}}
	w := exact.Watcher{Call: r.call, Wants: r.wants, Reach: r.reach, Repeats: r.repeats, Store: r.store, Lend: r.lend, Trap: r.handToKernel}
	if effort >= runsGetters {
		w.Bounds = f.boundsInFrame
	}
	if effort >= remembersStores {
		w.Keeps, w.Races = r.keeps, r.races
	}
	if effort == readsVariables {
		w.Load = r.load
	}
	fuel := min(runFuel, f.fuel)
	r.machine = f.machine(w, fuel)
	r.machine.SkipsCleanups, r.machine.DoubtsMemory = true, effort == doubtsMemory
	isWhole := r.machine.Run(id)
	f.fuel -= fuel - r.machine.Fuel
	for at := range f.goals[id] {
		if !isWhole || !f.Code(id).Reaches(at) {
			r.found[at] = f.withoutRun(site{id, at})
		}
		if r.repeated[at] {
			r.found[at] = collapse(r.found[at])
		}
		r.found[at] = joinAlternatives(r.found[at])
		for i := range r.found[at] {
			c := &r.found[at][i]
			c.usesVariables, c.wasCutOff = effort >= remembersStores, effort == doubtsMemory
			c.isInLoop = c.isInLoop || r.repeated[at]
			if c.source == r {
				c.leaveOut(r.guards)
			}
			if c.arguments[0].IsLocal() && c.classes == nil && isWhole {
				c.classes = r.classesOf(c.arguments[0])
			}
		}
	}
	return r.found
}

// withoutRun returns what a goal creates, as far as that is known from the functions below it.
func (f *finder) withoutRun(s site) (all []creation) {
	const doubt = "the code that creates it cannot be followed"
	if c := f.inlined[s]; c != nil {
		return []creation{unknownCreation(c, s.at, doubt)}
	}
	for _, callee := range f.targetsAt(s) {
		if c := f.creators[callee]; c != nil && !c.IsInternal {
			all = append(all, unknownCreation(c, s.at, doubt))
		}
		for _, at := range sortedKeys(f.goals[callee]) {
			if g := f.goals[callee][at]; g.isOpen {
				all = append(all, g.creations...)
			}
		}
	}
	for i := range all {
		all[i].wasNotRun = true
	}
	const mostKeptApart = 16 // each level of callers would multiply them
	if len(all) > mostKeptApart {
		return collapse(all)
	}
	return all
}

// collapse keeps one creation of those that differ only in their argument or their turn.
func collapse(all []creation) (kept []creation) {
	for _, c := range all {
		i := slices.IndexFunc(kept, func(other creation) bool {
			return other.entry == c.entry && other.onlyNames == c.onlyNames && (c.entry == graph.NoFunction || other.name == c.name)
		})
		if i < 0 {
			kept = append(kept, c)
			continue
		}
		kept[i].absorb(&c)
	}
	return kept
}

// joinAlternatives is for a name that is put together from text which is not known. Each guess at that gives another name, so
// an entry has more creations than any one path makes. It keeps only that many, with what they all have in common.
func joinAlternatives(all []creation) (kept []creation) {
	byEntry := map[graph.ID][]creation{}
	for _, c := range all {
		byEntry[c.entry] = append(byEntry[c.entry], c)
	}
	for _, c := range all {
		like, count := byEntry[c.entry], 0
		for _, other := range like {
			count = max(count, other.ordinal+1)
		}
		if c.entry == graph.NoFunction || len(like) <= count || !slices.ContainsFunc(like, func(other creation) bool { return !other.hasName }) {
			kept = append(kept, c)
			continue
		}
		if !slices.ContainsFunc(kept, func(other creation) bool { return other.entry == c.entry }) {
			for i := range like {
				c.absorb(&like[i])
			}
			kept = append(kept, slices.Repeat([]creation{c}, count)...)
		}
	}
	return kept
}

// absorb forgets all that differs in another creation.
func (c *creation) absorb(other *creation) {
	if max(c.size, c.claimed) != max(other.size, other.claimed) || !other.hasSize {
		c.size, c.hasSize = 0, false
	}
	c.size = min(c.size, other.size)
	c.claimed, c.ordinal = max(c.claimed, other.claimed), max(c.ordinal, other.ordinal)
	if c.name != other.name || !other.hasName {
		c.name, c.hasName = "", false
	}
	c.usesVariables, c.lacksBuffer = c.usesVariables || other.usesVariables, c.lacksBuffer || other.lacksBuffer
	c.trustsBuffer = c.trustsBuffer || other.trustsBuffer
	if c.arguments[0] != other.arguments[0] || !slices.Equal(c.classes, other.classes) {
		c.arguments[0], c.classes = exact.Value{}, nil
	}
	for i := range c.arguments {
		if c.arguments[i] != other.arguments[i] {
			c.arguments[i] = exact.Value{}
		}
	}
	for _, buffer := range other.buffers {
		if !slices.Contains(c.buffers, buffer) && (c.source == other.source || !buffer.start.IsLocal()) {
			c.buffers = append(slices.Clip(c.buffers), buffer)
		}
	}
	c.frames = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.frames, other.frames))))
	c.isInLoop = c.isInLoop || other.isInLoop
	if c.block != other.block {
		c.block = exact.Value{}
	}
}

func (r *run) wants(id graph.ID, at uint64) bool { return r.goalAt(site{id, at}) != nil }

func (r *run) repeats(event any) {
	if m, isMade := event.(made); isMade {
		r.repeated[m.at] = true
	}
}

// outermost returns the goal of the function that is run, if a path has come to a site by way of goals alone.
func (r *run) outermost(p *exact.Path, at uint64) (_ uint64, isGoal bool) {
	g := r.goalAt(site{p.Function(), at})
	for caller, calledAt := range p.Callers() {
		if g == nil || !g.isOpen {
			return 0, false
		}
		g, at = r.goalAt(site{caller, calledAt}), calledAt
	}
	return at, g != nil
}

func (r *run) call(c *exact.Call) {
	here := site{c.Function(), c.At}
	top, isGoal := r.outermost(c.Path, c.At)
	if !isGoal || (r.inlined[here] != nil && !slices.ContainsFunc(r.targetsAt(here), r.hasGoals)) {
		r.notePaint(c)
		if !r.protect(c) {
			r.pass(r.machine, c, exact.Value.IsLocal, r.effort)
		}
		return
	}
	targets := []graph.ID{c.Callee}
	if c.Callee == graph.NoFunction {
		// Each turn of a loop may call any of them, which says nothing of how often one is called.
		targets, r.repeated[top] = r.targetsAt(here), true
		c.Skip()
	}
	for _, callee := range targets {
		switch creator := r.creators[callee]; {
		case creator != nil && !creator.IsInternal:
			arguments := r.readerOf(r.machine, c, creator)
			arguments.planted, arguments.painted = r.planted, r.painted
			r.add(c.Path, arguments.read(), top, c.At)
			arguments.finish(c)
		case !r.hasGoals(callee):
			c.Skip()
		case isActive(c.Path, callee) || !c.Enter(callee):
			r.found[top] = append(r.found[top], r.withoutRun(here)...)
			r.repeated[top] = true
			c.Skip()
		}
	}
}

func (r *run) hasGoals(id graph.ID) bool { return r.goals[id] != nil }

func (r *run) reach(p *exact.Path, at uint64) {
	c := r.inlined[site{p.Function(), at}]
	if top, isGoal := r.outermost(p, at); c != nil && isGoal {
		arguments := reader{finder: r.finder, creator: c, machine: r.machine, path: p}
		arguments.numbered = func(number int) exact.Value { return c.instance.argument(r.machine, p, p.Base(), number) }
		r.add(p, arguments.read(), top, at)
	}
}

// add joins a creation with the one that other paths make in its place.
func (r *run) add(p *exact.Path, c creation, top, origin uint64) {
	for event := range p.Events() {
		if earlier, isMade := event.(made); isMade && c.buffers != nil {
			c.follows = append(c.follows, earlier)
		}
	}
	for _, buffer := range c.buffers {
		if owner, _, isInFrame := p.OwnerOf(buffer.start); isInFrame {
			c.frames = append(c.frames, owner)
		}
	}
	c.source = r
	c.at, c.origin, c.turn = top, origin, p.Note(made{c.identity, top})
	c.ordinal = p.Note(madeWith{c.entry, top})
	if own, _ := r.machine.Near(c.arguments[0]); slices.ContainsFunc(r.handed, func(v frame.Range) bool { return own < v.Start || own >= v.End }) {
		c.size, c.hasSize = 0, false
	}
	r.handed = nil
	all := r.found[top]
	if i := slices.IndexFunc(all, func(other creation) bool { return other.identity == c.identity && other.turn == c.turn }); i >= 0 {
		all[i].absorb(&c)
	} else {
		r.found[top] = append(all, c)
	}
}

func (r *run) store(_ *exact.Path, address, value exact.Value, _ int) {
	if n, _ := r.machine.Uint(value); address.IsLocal() && (r.isVirtualTable(r.machine, value) || r.isFunction(r.machine, value)) {
		if !slices.Contains(r.planted[address], n) {
			r.planted[address] = append(r.planted[address], n)
		}
	}
}

func (r *run) lend(pointer exact.Value, callee graph.ID) {
	if pointer.IsLocal() && r.isConstructor(callee) {
		r.unsure = append(r.unsure, pointer)
	}
}

// classesOf returns nil if a constructor that was not run may have made the object, as one of a derived class.
func (r *run) classesOf(object exact.Value) []uint64 {
	if slices.ContainsFunc(r.unsure, func(pointer exact.Value) bool {
		offset, isInside := object.From(pointer)
		return isInside && offset >= 0
	}) {
		return nil
	}
	if slices.ContainsFunc(r.planted[object], func(n uint64) bool { return !r.isVirtualTable(r.machine, r.machine.Number(n)) }) {
		return nil
	}
	return r.planted[object]
}

func (r *run) load(_ *exact.Path, address exact.Value, size int) exact.Value {
	at, isKnown := r.machine.Uint(address)
	if !isKnown {
		return exact.Value{}
	}
	found, extent := r.variables.at(at)
	if found == nil || found.hasEscaped {
		return exact.Value{}
	}
	v := r.variables.only(r.machine, at, size)
	if v.IsKnown() && found.isHanded() && (r.isHosted() || len(r.originsOf(r.start)) > 0) {
		if len(found.holders) > 1 && (!r.variables.knowsAllWrites(found) || r.variables.only(r.machine, at, size) != v) {
			extent = frame.Range{} // which no task gets
		}
		r.handed = append(r.handed, extent)
	}
	return v
}

// races reports whether another task or a handler may store something else in a variable.
func (r *run) races(p *exact.Path, address uint64, value exact.Value, size int) bool {
	if found, _ := r.variables.at(address); found != nil && found.hasEscaped && len(r.originsOf(r.start)) > 0 {
		return true
	}
	return slices.ContainsFunc(r.variables.writesTo(address, size), func(w write) bool {
		return w.value != value && !isActive(p, w.by) && r.mayInterrupt(w.by, r.start)
	})
}

// keeps reports whether only functions that are running write to a variable.
func (r *run) keeps(p *exact.Path, address uint64) bool {
	found, _ := r.variables.at(address)
	if r.effort < readsVariables || found == nil || found.hasEscaped || found.isHanded() {
		return false
	}
	writers, isLent := r.variables.writersOf(address)
	return !isLent && !r.variables.isReachedFromItsEnd(found) && !slices.ContainsFunc(writers, func(id graph.ID) bool { return !isActive(p, id) })
}
