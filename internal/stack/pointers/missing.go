package pointers

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// findMissing is the last defence against what the solver does not model. Code stores, passes or returns the address of
// a function in order to have it called. If that reached no call and did not escape, it was probably lost on its way,
// and may be at any call whose targets are not proven. The result maps each such function to one that takes its address.
func (s *solver) findMissing() map[graph.ID]graph.ID {
	missing := map[graph.ID]graph.ID{}
	for i := range s.functions {
		taker := &s.functions[i]
		if len(taker.instances) == 0 {
			continue
		}
		eachConstantHandedOn(taker.Code, func(t lift.Term) {
			n := s.Unsigned(t.Offset)
			if t.Stride != 0 || !s.mayBeAddress(n, t.Flags&lift.IsAddress != 0) {
				return
			}
			// In "if (weak) weak();" the address is only tested, though it may still be in a register at the call.
			if id, isFunction := s.FunctionAt(n); isFunction && s.isMissing(&s.functions[id]) && !slices.Contains(taker.callees, &s.functions[id]) {
				missing[id], s.Graph.Functions[id].IsMissing = taker.id, true
			}
		})
	}
	return missing
}

func (s *solver) isMissing(f *function) bool {
	// A number that is passed on is not taken for an address, so a load through it does not give what has escaped.
	hasEscaped := s.escaped.has.holds(f.element) && (!s.usesNumberAsAddress || s.Image.IsHosted)
	isOnlyTested := f.Code == nil && s.isStartUpImport(f) // start-up code leaves those in the register for a result
	isTask := f.isStarted && f.NeverReturns
	return f.IsTaken && !f.IsHandler && !f.isReached && !f.hasKnownCaller && !isTask && !hasEscaped && !isOnlyTested
}

// eachConstantHandedOn visits the constants that a function stores, passes or returns.
func eachConstantHandedOn(code *lift.Function, visit func(lift.Term)) {
	isSeen := make([]bool, len(code.Vars))
	var follow func(t lift.Term)
	follow = func(t lift.Term) {
		if t.From == lift.Constant {
			visit(t)
		} else if t.From >= lift.FirstVar && !isSeen[t.From] {
			isSeen[t.From] = true
			for _, inner := range code.Vars[t.From].Terms {
				follow(inner)
			}
		}
	}
	for _, store := range code.Stores {
		if !store.IsDirect || len(code.Exposed) > 0 {
			follow(store.Value)
		}
	}
	for i := range code.Calls {
		for _, a := range code.Calls[i].Arguments {
			if !a.IsDoubtful {
				follow(a.Term)
			}
		}
	}
	follow(code.Results[0])
}

// withMissing adds the missing functions to an answer that is no proof.
func (a answer) withMissing(missing []graph.ID) answer {
	if len(missing) > 0 && a.rule != graph.ByProvenFlow && a.rule != graph.Unresolved {
		a.targets = sortedSet(slices.Concat(a.targets, missing))
	}
	return a
}
