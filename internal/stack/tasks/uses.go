package tasks

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// A call whose targets are guessed need not go to a task's function, if the address of that serves only to create tasks:
//
//	xTaskCreate(blink, "blink", 128, 0, ...);          blink is no target
//	xTaskCreate(job, "job", 128, 0, ...);
//	void (*wanted)(void *) = job;                      wanted leads to job,
//	xTaskCreate(runner, "runner", 128, &wanted, ...);  and runner gets it: job is a target
//
// So the functions, and the data that leads to them, are shown to package exact as variables. It then reports each pointer
// to one that it stops following.

// uses is the program as those runs see it.
type uses struct {
	*finder
	// leads has the tasks' functions that can be reached from each of the places, which are sorted.
	leads  map[frame.Range][]graph.ID
	places []frame.Range
	// words are the pointers in data to those places.
	words map[uint64]uint64
	// isCreating says that a creator is being called, which may do as it likes with the task's function.
	isCreating bool
	// passesOthers says that it is not known what that passes to the task, so it may do so only with the function entry.
	passesOthers bool
	entry        graph.ID
	hasOther     map[graph.ID]bool
}

// findOtherUses fills in the graph's AlsoCalled.
func (f *finder) findOtherUses(creations []creation) {
	if len(f.isGuessed) == 0 {
		return
	}
	u := &uses{finder: f, leads: map[frame.Range][]graph.ID{}, words: map[uint64]uint64{}, hasOther: map[graph.ID]bool{}}
	entries := slices.Clone(f.Graph.NeverStarted)
	for i := range creations {
		if c := &creations[i]; c.creator.Entry.Words == nil { // else it is a virtual function of the library's own class
			entries = append(entries, c.entry)
		}
	}
	taken := map[graph.ID][]graph.ID{} // by the function that takes their address
	for _, entry := range slices.Compact(slices.Sorted(slices.Values(entries))) {
		if entry != graph.NoFunction {
			pointer := f.Graph.Functions[entry].Place.Address | f.Convention.CodeBit
			u.add(frame.Range{Start: pointer, End: pointer + 1}, entry)
			takers, _ := f.Takers(entry)
			for _, taker := range takers {
				taken[taker] = append(taken[taker], entry)
			}
		}
	}
	inData := u.addData()
	m := f.machine(exact.Watcher{}, 0)
	for i := range creations {
		for _, argument := range creations[i].arguments {
			if address, isKnown := m.Uint(argument); isKnown {
				u.lose(address)
			}
		}
	}
	for id := range graph.ID(len(f.Graph.Functions)) {
		if f.creators[id] != nil || (taken[id] == nil && (inData == nil || !f.RefersTo(id, u.mayBeBase))) {
			continue
		}
		isWhole, hasFuel := u.follow(id)
		if !isWhole {
			u.note(taken[id])
		}
		if !hasFuel {
			u.note(inData)
			inData = nil
		}
	}
	f.Graph.AlsoCalled = sortedKeys(u.hasOther)
}

func (u *uses) add(place frame.Range, entries ...graph.ID) (isNew bool) {
	before := len(u.leads[place])
	if before == 0 {
		i, _ := slices.BinarySearchFunc(u.places, place.Start, compareWithPlace)
		u.places = slices.Insert(u.places, i, place)
	}
	u.leads[place] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(u.leads[place], entries))))
	return len(u.leads[place]) > before
}

func compareWithPlace(place frame.Range, address uint64) int {
	switch {
	case place.End <= address:
		return -1
	case place.Start > address:
		return 1
	}
	return 0
}

// placeAt returns an empty range if an address leads to no task's function.
func (u *uses) placeAt(address uint64) frame.Range {
	if i, isFound := slices.BinarySearchFunc(u.places, address, compareWithPlace); isFound {
		return u.places[i]
	}
	return frame.Range{}
}

// mayBeBase reports whether code may come to a place from an address, which may be the anchor of a section.
func (u *uses) mayBeBase(address uint64) bool {
	const below, above = 4096, 256
	i, _ := slices.BinarySearchFunc(u.places, address-min(address, above), compareWithPlace)
	for ; i < len(u.places) && u.places[i].Start < address+below; i++ {
		if isFunction := u.places[i].End == u.places[i].Start+1; !isFunction {
			return true
		}
	}
	return false
}

// addData adds the objects that lead to a task's function, and returns the functions that must be followed from there.
func (u *uses) addData() []graph.ID {
	held := map[graph.ID]bool{}
	for isGrowing := true; isGrowing; {
		isGrowing = false
		for at, to := range u.PointersInData() {
			entries := u.leads[u.placeAt(to)]
			if entries == nil || u.isRecord(at) {
				continue
			}
			object := u.ObjectAt(at)
			if object.Start == object.End || u.mostEffort < readsVariables {
				u.note(entries)
				continue
			}
			u.words[at], isGrowing = to, u.add(object, entries...) || isGrowing
			for _, entry := range entries {
				held[entry] = true
			}
		}
	}
	return slices.Collect(maps.Keys(held))
}

func (u *uses) note(entries []graph.ID) {
	for _, entry := range entries {
		u.hasOther[entry] = true
	}
}

func (u *uses) lose(address uint64) {
	for _, id := range u.leads[u.placeAt(address)] {
		if !u.isCreating || (u.passesOthers && id != u.entry) {
			u.hasOther[id] = true
		}
	}
}

// IsVariable is also true of the places.
func (u *uses) IsVariable(address uint64) bool {
	return u.placeAt(address).End != 0 || u.File.IsVariable(address)
}

// VariableAt prefers a place.
func (u *uses) VariableAt(address uint64) frame.Range {
	if place := u.placeAt(address); place.End != 0 {
		return place
	}
	return u.File.VariableAt(address)
}

// follow runs a function, and the callees that it gives a pointer to one of the places.
func (u *uses) follow(id graph.ID) (isWhole, hasFuel bool) {
	m := u.machine(exact.Watcher{Lose: u.lose}, min(runFuel, u.fuel))
	m.Program = u
	isInFrame := false
	leadsOn := func(v exact.Value) bool {
		address, isNear := m.Near(v)
		return isNear && u.placeAt(address).End != 0
	}
	lose := func(v exact.Value) {
		if address, isNear := m.Near(v); isNear {
			u.lose(address)
		}
	}
	m.Returns, m.LoadsNear = lose, lose
	m.Lend = func(v exact.Value, _ graph.ID) { lose(v) }
	m.Store = func(_ *exact.Path, _, v exact.Value, _ int) {
		if leadsOn(v) {
			isInFrame, m.Bounds = true, u.boundsInFrame
		}
	}
	m.Load = func(_ *exact.Path, pointer exact.Value, size int) exact.Value {
		address, isKnown := m.Uint(pointer)
		if to, isWord := u.words[address]; isKnown && isWord && size == m.WordSize {
			return m.Number(to).OrZero(true) // which decides no branch, since the word may have changed
		}
		return exact.Value{}
	}
	m.Call = func(c *exact.Call) {
		if c.IsIndirect {
			lose(c.Pointer())
		}
		creator := u.creators[c.Callee]
		if creator == nil {
			u.pass(m, c, func(v exact.Value) bool { return leadsOn(v) || (isInFrame && v.IsLocal()) }, runsHelpers)
			return
		}
		r := u.readerOf(m, c, creator)
		for _, argument := range r.possibleArguments() {
			lose(argument)
			if argument.IsLocal() { // the task has the pointers in that object too
				c.Share(argument)
				c.Spoil(exact.Value{}, exact.Value{})
			}
		}
		wasCreating, passedOthers, outer := u.isCreating, u.passesOthers, u.entry
		u.isCreating, u.passesOthers, u.entry = true, r.kernel.Name == rtos.User && r.Argument.Number == 0, r.entry()
		r.finish(c)
		u.isCreating, u.passesOthers, u.entry = wasCreating, passedOthers, outer
	}
	u.fuel -= m.Fuel
	isWhole = m.Run(id)
	u.fuel += m.Fuel
	return isWhole, m.Fuel > 0
}

// possibleArguments allows for a creator such as makecontext, which passes on any number of those after the entry.
func (r *reader) possibleArguments() []exact.Value {
	described := r.arguments()
	all := described[:]
	for i := 1; i <= mostFollowedArguments && r.IsBare && r.Argument.Number == 0; i++ {
		all = append(all, r.numbered(r.Entry.Number+i))
	}
	return all
}
