package tasks

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// The configuration may name only the public way to create a task, while the kernel makes its own by the function behind that:
//
//	osThreadNew(f, argument, attributes) { return SVC(svcRtxThreadNew, f, argument, attributes); }     described
//	osRtxThreadStartup() { svcRtxThreadNew(osRtxIdleThread, ...); }                                    bypasses it
//
// So each described function is run with a mark for the entry. Those that it calls, or takes the address of, and that put
// the mark into memory, create tasks too. One whose address is taken may instead be a callback that is given something else,
// such as a control block. That shows in its prototype, or in its use of the mark as a pointer to data.

// addBypasses adds a task with no entry for each call of those from outside.
func (f *finder) addBypasses(all []creation) []creation {
	inner := map[graph.ID]*creator{}
	for _, id := range sortedKeys(f.creators) {
		c := f.creators[id]
		if c.kernel.Name != rtos.User || c.instance != nil || c.Entry.Member != "" {
			continue
		}
		for _, start := range append(f.takenBy(id), id) {
			keepers, isData := f.keepersOf(start, c.Entry.Number)
			if start != id && (isData || f.takesStruct(start, c.Entry.Number)) {
				continue
			}
			for _, keeper := range keepers {
				inner[keeper] = c
			}
		}
	}
	for _, id := range sortedKeys(inner) {
		for _, s := range f.direct[id] {
			isInside := inner[s.function] != nil || f.creators[s.function] != nil || f.isPartOfInlined(s)
			if f.creators[id] == nil && !isInside && !f.isUnused(s.function, map[graph.ID]bool{}) {
				doubt := f.Graph.Functions[s.function].Name + " calls " + f.Graph.Functions[id].Name + ", which does the work of " +
					inner[id].Function + " and has no creates_task"
				all = append(all, unknownCreation(inner[id], s.at, doubt))
			}
		}
	}
	return all
}

// takenBy returns the functions whose address one takes.
func (f *finder) takenBy(taker graph.ID) (taken []graph.ID) {
	for id := range graph.ID(len(f.direct)) {
		if takers, _ := f.Takers(id); slices.Contains(takers, taker) {
			taken = append(taken, id)
		}
	}
	return taken
}

// takesStruct reports whether an argument is declared as a pointer to one.
func (f *finder) takesStruct(id graph.ID, number int) bool {
	p := f.prototypeOf(id)
	pointer := p.typeOf(number)
	if pointer == nil || pointer.Kind != ctype.Pointer {
		return false
	}
	target := p.types.Type(p.types.Resolve(pointer.Ref))
	return target != nil && target.Kind == ctype.Struct
}

// keepersOf returns the functions that are running when an argument of one is stored outside the stack,
// and those that are given it and cannot be followed. isData says that the members of what it points to are used.
func (f *finder) keepersOf(id graph.ID, number int) (keepers []graph.ID, isData bool) {
	m := f.machine(exact.Watcher{}, surveySteps)
	isMark := func(v exact.Value) bool {
		return v.OrZero(false) == m.Number(nowhere) || v.OrZero(false) == m.Number(nowhere|1)
	}
	const largestBlock = 1024
	isMember := func(address exact.Value, from int64) bool {
		offset, isKnown := address.OrZero(false).From(m.Number(nowhere | f.Convention.CodeBit))
		return isKnown && offset >= from && offset < largestBlock
	}
	m.Load = func(_ *exact.Path, address exact.Value, _ int) exact.Value {
		isData = isData || isMember(address, 1) // a kernel may look at the entry's first instruction
		return exact.Value{}
	}
	m.Call = func(c *exact.Call) {
		if c.Callee == graph.NoFunction || f.models[c.Callee] != nil || f.Code(c.Callee) == nil || !isHanded(c, isMark) {
			c.Skip()
		} else if !c.Try(c.Callee, surveySteps) {
			keepers = append(keepers, c.Callee)
			c.Skip()
		}
	}
	m.Store = func(p *exact.Path, address, value exact.Value, _ int) {
		isData = isData || isMember(address, 0)
		if isMark(value) && !address.IsLocal() {
			keepers = append(keepers, p.Function())
			for caller := range p.Callers() {
				keepers = append(keepers, caller)
			}
		}
	}
	arguments := make([]exact.Value, number)
	arguments[number-1] = m.Number(nowhere | f.Convention.CodeBit)
	m.Run(id, arguments...)
	return keepers, isData
}

// isService reports whether only other creators take the address of one, as they do to have a supervisor call run it.
func (f *finder) isService(id graph.ID) bool {
	takers, isShared := f.Takers(id)
	return !isShared && len(takers) > 0 && !slices.ContainsFunc(takers, func(by graph.ID) bool { return f.creators[by] == nil })
}
