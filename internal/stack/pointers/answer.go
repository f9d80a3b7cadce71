package pointers

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// answer is where an indirect call may go.
type answer struct {
	// rule is Unresolved if it may go to any function whose address is taken.
	rule graph.Rule
	// The lists are sorted. See graph.Site for what they mean.
	targets, likely, sure, others []graph.ID
	member                        string
	mayLeave                      bool
	// isBlank says that no function was followed to the call, with no proof that none gets there.
	isBlank bool
}

func sortedSet(ids []graph.ID) []graph.ID {
	slices.Sort(ids)
	return slices.Compact(ids)
}

func sortedKeys(ids map[graph.ID]bool) []graph.ID { return slices.Sorted(maps.Keys(ids)) }

func (s *solver) answerOf(c *call) answer {
	a := answer{rule: graph.ByProvenFlow, targets: sortedKeys(c.targets)}
	a.likely = sortedSet(s.plainFunctionsIn(nil, c.pointer.has))
	tokens := c.pointer.has.tokens()
	switch {
	case s.reachesAnyTaken(c) || c.caller.Code.IsPartial:
		a.rule = graph.Unresolved
	case tokens&both(outside) != 0:
		a.rule, a.targets = graph.ByAddressTaken, s.withEscaped(a.targets)
		if len(a.targets) == 0 {
			a.rule = graph.Unresolved
		}
	case tokens&both(device) != 0:
		a.rule, a.targets = graph.ByFlow, s.withEscaped(a.targets)
	case tokens != 0 || !s.IsWhole || s.hasMangledTarget(c) || len(c.pointer.has.from(s.firstLocation)) > 0:
		a.rule = graph.ByFlow
	}
	return a
}

// withEscaped returns those whose address is taken, of some functions and those that have escaped. Many calls share one result.
func (s *solver) withEscaped(ids []graph.ID) []graph.ID {
	isNotTaken := func(id graph.ID) bool { return !s.functions[id].IsTaken }
	if s.escapedTargets == nil {
		s.escapedTargets = slices.Clip(slices.DeleteFunc(sortedSet(s.functionsIn([]graph.ID{}, s.escaped.has)), isNotTaken))
	}
	ids = slices.DeleteFunc(ids, func(id graph.ID) bool {
		_, hasEscaped := slices.BinarySearch(s.escapedTargets, id)
		return hasEscaped || isNotTaken(id)
	})
	if len(ids) == 0 {
		return s.escapedTargets
	}
	return sortedSet(slices.Concat(s.escapedTargets, ids))
}

// plainFunctionsIn appends the functions of a set, less those that are there only as twins.
func (s *solver) plainFunctionsIn(ids []graph.ID, elements set) []graph.ID {
	for e := range elements.between(firstFunction, s.firstLocation).all() {
		if e == e.plain() {
			ids = append(ids, s.functionOf(e))
		}
	}
	return ids
}

// sureOf returns the functions that reach a call with no guess on the way. The typed solver may be nil.
func (s *solver) sureOf(c *call, typed *typedSolver) []graph.ID {
	sure := s.plainFunctionsIn(nil, c.exact)
	if typed != nil {
		sure = s.plainFunctionsIn(sure, typed.bodies[c.caller.id].callPointers[c.index].has)
	}
	return sortedSet(sure)
}

func (s *solver) hasMangledTarget(c *call) bool {
	return slices.ContainsFunc(c.pointer.has, func(c chunk) bool { return c.bits&mangledBits != 0 })
}

// join returns an answer that holds for two calls.
func (a answer) join(b answer) answer {
	if a.rule != graph.Unresolved && (b.rule > a.rule || b.rule == graph.Unresolved) {
		a.rule = b.rule
	}
	if a.member != b.member {
		a.member = ""
	}
	a.targets, a.likely = sortedSet(slices.Concat(a.targets, b.targets)), sortedSet(slices.Concat(a.likely, b.likely))
	a.sure, a.mayLeave = sortedSet(slices.Concat(a.sure, b.sure)), a.mayLeave || b.mayLeave
	a.others = sortedSet(slices.Concat(a.others, b.others))
	a.isBlank = a.isBlank && b.isBlank
	return a
}

// answers has those of a function or an instance, by address.
type answers map[uint64]answer

func (all answers) add(at uint64, a answer) {
	if earlier, isKnown := all[at]; isKnown {
		a = a.join(earlier)
	}
	all[at] = a
}

// setTable gives equal sets one ID.
type setTable struct {
	graph *graph.Graph
	ids   map[string]graph.SetID
}

func (t *setTable) of(ids []graph.ID) graph.SetID {
	var key []byte
	for _, id := range ids {
		key = binary.AppendUvarint(key, uint64(id))
	}
	set, isKnown := t.ids[string(key)]
	if !isKnown {
		set = t.graph.AddSet(ids)
		t.ids[string(key)] = set
	}
	return set
}

// answer settles the sites. The typed solver may be nil.
func (s *solver) answer(typed *typedSolver) {
	m := contextMaker{
		solver: s, sets: setTable{s.Graph, map[string]graph.SetID{}},
		ofInstance: map[*instance]answers{}, ofFunction: map[*function]answers{},
	}
	missing := slices.Sorted(maps.Keys(s.missing))
	isReached := map[*lift.Call]bool{}
	for _, c := range s.sites {
		isReached[c.Call] = isReached[c.Call] || len(c.targets) > 0
	}
	for _, c := range s.sites {
		in, a := c.caller, s.answerOf(c)
		// A pointer that was lost on its way looks the same as one that is never set.
		if a.rule == graph.ByFlow && len(a.targets) == 0 && !isReached[c.Call] {
			a.rule = graph.Unresolved
		}
		a = a.withMissing(missing)
		if typed != nil {
			a = typed.narrow(c, a)
		}
		a = s.withoutOtherSlots(c, a)
		a.sure = s.sureOf(c, typed)
		a.isBlank = (len(c.targets) == 0 && a.rule == graph.ByFlow) || (len(a.targets) == 0 && a.rule != graph.ByProvenFlow)
		if m.ofInstance[in] == nil {
			m.ofInstance[in] = answers{}
		}
		if m.ofFunction[in.function] == nil {
			m.ofFunction[in.function] = answers{}
		}
		m.ofInstance[in].add(c.At, a)
		m.ofFunction[in.function].add(c.At, a)
	}
	for id := range s.functions {
		all, sites := m.ofFunction[&s.functions[id]], s.Graph.Functions[id].Sites
		for i := range sites {
			if a, isKnown := all[sites[i].At.Address]; isKnown && IsPending(&sites[i]) {
				m.settle(&sites[i], a)
			}
		}
	}
	m.addContexts()
	if s.FindsRoutes {
		s.findRoutes(typed)
	}
}

func (m *contextMaker) settle(site *graph.Site, a answer) {
	if a.rule == graph.ByProvenFlow && len(a.targets) == 0 { // a pointer that was lost looks the same as one that is never set
		a.rule = graph.ByFlow
	}
	site.Rule, site.Member, site.MayLeave = a.rule, a.member, a.mayLeave
	if a.rule != graph.Unresolved {
		site.Targets = m.sets.of(a.targets)
	}
	if a.rule.IsGuess() {
		site.Likely = m.sets.of(sortedSet(slices.Concat(a.likely, a.sure)))
	}
	others := slices.DeleteFunc(slices.Clone(a.others), func(id graph.ID) bool {
		return a.rule != graph.Unresolved && !slices.Contains(a.targets, id)
	})
	if len(others) > 0 {
		site.OfOtherMembers = m.sets.of(others)
	}
	site.Sure = m.sets.of(a.sure)
}
