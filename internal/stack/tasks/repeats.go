package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// A creation that needs nothing from its callers is one task, however often it runs. If its stack is a variable, each
// further run makes another task on the same bytes:
//
//	void start(void) { static char stack[800]; create(work, stack); }
//
//	start(); start();                          a gap
//	for (i = 0; i < 2; i++) start();           a gap
//	start(); vTaskDelete(t); start();          an assumption, as it is if start may return early, or is a callback
//	if (mode) start(); else start();           nothing

// repetition is how sure it is that a creation runs again while its task lives.
type repetition uint8

const (
	runsOnce repetition = iota
	mayRunAgain
	runsAgain
)

// findRepeats gives a reason to each task that may share its stack with a copy of itself.
func (f *finder) findRepeats(all []creation) {
	tasksOf := map[graph.ID]int{}
	for i := range all {
		tasksOf[all[i].entry]++
		if all[i].isInLoop {
			tasksOf[all[i].entry]++
		}
	}
	for i := range all {
		c := &all[i]
		if c.isUnused || c.entry == graph.NoFunction || sharedBytes(c, c) == 0 {
			continue
		}
		switch f.repetitionOf(c, tasksOf) {
		case runsAgain:
			c.addReason(graph.SharedStack, "it is created more than once, with the same buffer")
		case mayRunAgain:
			c.addReason(graph.OwnStack, "it is not created again while it lives")
		}
	}
}

func (f *finder) repetitionOf(c *creation, tasksOf map[graph.ID]int) (worst repetition) {
	if c.isInLoop {
		worst = mayRunAgain
	}
	own := append([]site{{c.source.start, c.at}}, c.twins...)
	calls := f.callsLeadingTo(own...)
	if !slices.ContainsFunc(c.buffers, func(b extent) bool { return !b.start.IsLocal() }) { // each call has a frame or block of its own
		calls = map[graph.ID][]uint64{c.source.start: calls[c.source.start]}
		tasksOf = nil
	}
	enders, mayEnd := f.endersOf(c, c)
	sure := f.sureCalls(own)
	for _, id := range sortedKeys(calls) {
		code := f.Code(id)
		isCalledBack := tasksOf[id] == 0 && f.isEnteredUnseen(id) && !f.startsProgram(id)
		if code == nil || (tasksOf != nil && (tasksOf[id] > 1 || isCalledBack)) {
			worst = mayRunAgain
		}
		if code == nil {
			continue
		}
		ends := func(at uint64) bool { return f.mayReach(f.targetsAt(site{id, at}), enders) }
		for _, first := range calls[id] {
			if slices.ContainsFunc(f.targetsAt(site{id, first}), f.endsStartUp) {
				continue
			}
			for _, second := range calls[id] {
				// The run of the function that creates it has counted the turns of its own loops.
				if (first == second && slices.Contains(own, site{id, first})) || !code.MayFollow(first, second) {
					continue
				}
				worst = mayRunAgain
				if !sure[site{id, first}] || !sure[site{id, second}] || ends(first) || ends(second) || f.isDisturbed(id, c, mayEnd) {
					continue
				}
				if code.LeadsOn(first, second, ends) || (first == second && !f.mayReach([]graph.ID{id}, enders) && f.countsTwice(site{id, first})) {
					return runsAgain
				}
			}
		}
	}
	return worst
}

// sureCalls returns some sites, and the direct calls that cannot return without passing one of them.
func (f *finder) sureCalls(sites []site) map[site]bool {
	sure := map[site]bool{}
	for pending := slices.Clone(sites); len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		if code := f.Code(s.function); !sure[s] && code != nil && code.AlwaysPasses(s.at) {
			pending = append(pending, f.direct[s.function]...)
		}
		sure[s] = true
	}
	return sure
}

// countsTwice reports whether a call is in a loop that constants give more than one turn.
func (f *finder) countsTwice(s site) bool {
	isTwice, isCounted := false, true
	m := f.machine(exact.Watcher{Repeats: func(any) { isCounted = false }}, surveySteps)
	m.Call = func(c *exact.Call) {
		if c.At == s.at && c.Note(s) > 0 {
			isTwice = true
		}
		c.Skip()
	}
	return m.Run(s.function) && isTwice && isCounted
}

// endsStartUp reports whether a call of a function is the last, whatever the assembly after it seems to run on into.
func (f *finder) endsStartUp(id graph.ID) bool {
	return f.startsProgram(id) || (f.creators[id] == nil && f.Code(id) != nil && !f.Code(id).MayReturn())
}

// startsProgram reports whether a function is main, the program's entry or the handler of reset.
func (f *finder) startsProgram(id graph.ID) bool {
	table := f.Graph.Vectors
	return f.isStart(id) || (table != nil && len(table.Vectors) > 0 && table.Vectors[0].Handler == id)
}
