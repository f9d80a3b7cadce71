package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// subjects is the owners that a name or a pattern stands for.
type subjects struct {
	own    []graph.ID
	clones []graph.ID // which it fits only by the name of what they were made from
	exact  bool       // it is no pattern
}

// name returns that of a table.
func (v *value) name() string { return strings.TrimSpace(v.key) }

// matches returns what a pattern or a name fits, and at least one owner.
func (a *applier) matches(name string) (subjects, error) {
	index := a.owners.Index
	own, clones := index.WithClones(name)
	switch {
	case own != nil || clones != nil:
		return subjects{own, clones, true}, nil
	case !index.IsGlob(name):
		return subjects{}, index.Missing(name)
	}
	own, clones = index.GlobWithClones(name)
	if own == nil && clones == nil {
		return subjects{}, fmt.Errorf("no function matches %q", name)
	}
	return subjects{own, clones, false}, nil
}

// rootSubjects has the clones too, since a budget must hold for all the code that runs in a function's name.
func (a *applier) rootSubjects(entry *value) (subjects, error) {
	found, err := a.matches(entry.name())
	if err != nil {
		return found, err
	}
	found.own, found.clones = a.owners.Index.PreferFirst(found.own, found.clones)
	return found, a.checkUnambiguous(entry.name(), found)
}

// functionSubjects leaves the clones out: each has a frame and calls of its own, and may run where its origin does not.
func (a *applier) functionSubjects(entry *value) (subjects, error) {
	name := entry.name()
	found := a.withoutClones(name)
	switch {
	case found.own != nil:
		return found, a.checkUnambiguous(name, found)
	case entry.get(createsTask) != nil && len(entry.members) == 1 && a.mayCreateTasks(name):
		return found, nil
	case a.inlined.isUsed[entry.get("calls")] && len(entry.members) == 1:
		return found, nil
	case a.inlined.isUsed[entry.get("calls")]:
		return found, fmt.Errorf("%s has no code of its own, as it was inlined, so only calls can be given for it", name)
	case found.exact:
		return found, a.owners.Index.Missing(name)
	}
	return found, fmt.Errorf("no function matches %q", name)
}

// mayCreateTasks is for a function with no code of its own: it has clones, or was inlined where tasks were found.
func (a *applier) mayCreateTasks(name string) bool {
	_, err := a.matches(name)
	return err == nil || slices.ContainsFunc(a.graph.Tasks, func(t graph.Task) bool { return t.Creator == name })
}

func (a *applier) withoutClones(name string) subjects {
	index := a.owners.Index
	if index.IsGlob(name) {
		return subjects{own: index.Glob(name)}
	}
	return subjects{own: index.All(name), exact: true}
}

// checkUnambiguous lets statics of one name be named together only if they were folded.
func (a *applier) checkUnambiguous(name string, found subjects) (err error) {
	isElsewhere := func(owner graph.ID) bool { return a.owners.Function(owner) != a.owners.Function(found.own[0]) }
	if found.exact && slices.ContainsFunc(found.own, isElsewhere) {
		_, err = a.owners.Index.Only(name, found.own)
	}
	return err
}
