package config

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// applyFunction gives the frame before the calls, since a frame may leave a function's calls open.
func (a *applier) applyFunction(id graph.ID) error {
	a.applyUnwinds(id)
	if err := a.applyFrame(id); err != nil {
		return err
	}
	if err := a.applyCalls(id); err != nil {
		return err
	}
	a.applyRecursion(id)
	a.applyNeverCalled(id)
	return a.applyNeverCalls(id)
}

func (a *applier) applyFrame(id graph.ID) error {
	f := &a.graph.Functions[id]
	given, isCovered := a.ofCode(id, "frame")
	var most int64
	for _, s := range given {
		bytes := s.data.(int64)
		if bytes < f.Frame && f.Source != graph.FromUser {
			return s.errorf("frame is the whole frame, and %s is known to use %d bytes", a.owners.Index.Unique(id), f.Frame)
		}
		most = max(most, bytes)
	}
	if isCovered {
		f.SetFrame(most)
	} else {
		f.RaiseFrame(most)
	}
	return nil
}

func (a *applier) applyCalls(id graph.ID) error {
	given, isCovered := a.ofCode(id, "calls")
	if given == nil {
		return nil
	}
	targets, err := a.targets(slices.Concat(given, a.inlinedLists(id)))
	if err != nil {
		return err
	}
	f := &a.graph.Functions[id]
	if !isCovered {
		f.AddTargets(targets...)
		return nil
	}
	changed := f.SetTargets(targets...)
	if changed {
		a.inlined.settled = append(a.inlined.settled, id)
	}
	isWrapper := len(a.owners.Implementations(id)) > 1 // whose calls go to the twin that has its code
	if !changed && given[0].exact && !isWrapper && !a.inlined.isUsed[given[0].value] {
		a.note(given[0].value, "calls changes nothing, as %s makes no indirect call whose targets are in doubt", given[0].name)
	}
	return nil
}

// targets returns the sets that together hold all that some lists of calls name.
func (a *applier) targets(lists []setting) (sets []graph.SetID, err error) {
	for _, list := range lists {
		if a.lists[list.value] == nil {
			a.lists[list.value], err = a.setsOf(list.value)
		}
		if err != nil {
			return nil, list.errorf("%w", err)
		}
		sets = append(sets, a.lists[list.value]...)
	}
	slices.Sort(sets)
	return slices.Compact(sets), nil
}

// wide is the number of matches from which a pattern gets a set of its own, which every list that has it shares.
const wide = 32

func (a *applier) setsOf(list *value) (sets []graph.SetID, err error) {
	var rest []graph.ID
	for _, item := range list.data.([]any) {
		name := strings.TrimSpace(item.(string))
		if a.wideSets[name] == 0 {
			ids, err := a.functionsFor(name)
			if err != nil {
				return nil, err
			}
			if len(ids) < wide {
				rest = append(rest, ids...)
				continue
			}
			a.wideSets[name] = a.addSet(ids)
		}
		sets = append(sets, a.wideSets[name])
	}
	if rest != nil || sets == nil {
		sets = append(sets, a.addSet(rest))
	}
	return sets, nil
}

func (a *applier) addSet(ids []graph.ID) graph.SetID {
	slices.Sort(ids)
	return a.graph.AddSet(slices.Compact(ids))
}

// functionsFor returns the functions that a name or a pattern fits, with their clones, and at least one.
func (a *applier) functionsFor(name string) (functions []graph.ID, err error) {
	found, err := a.matches(name)
	for _, owner := range slices.Concat(found.own, found.clones) {
		if id := a.owners.Function(owner); id != graph.NoFunction {
			functions = append(functions, id)
		}
	}
	if err == nil && functions == nil {
		err = fmt.Errorf("%s has no code in the program", name)
	}
	return functions, err
}

// applyRecursion adds up the limits of twins, since each may be active inside the other.
func (a *applier) applyRecursion(id graph.ID) {
	given, isCovered := a.ofCode(id, "recursion")
	if !isCovered {
		return
	}
	for _, s := range given {
		a.options.Recursion[id] = min(a.options.Recursion[id]+s.data.(int64), math.MaxInt32)
	}
}

func (a *applier) applyNeverCalled(id graph.ID) {
	const key = "never_called"
	given, unset := a.ofNames(id, key)
	if given == nil {
		return
	}
	_, elsewhere := a.lookUp(key, slices.Concat(a.owners.Redirected(id), a.owners.UnusedSuspects(id)))
	unset = slices.Concat(unset, elsewhere)
	if len(unset) > 0 {
		a.noteShared(given[0], id, unset)
		return
	}
	a.noteSuspects(given[0], id)
	a.options.NeverCalled[id] = true
}
