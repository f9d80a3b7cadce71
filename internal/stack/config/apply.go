package config

import (
	"reflect"
	"slices"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/owners"
)

// Apply puts the frames and the targets of indirect calls into the graph, and returns the rest
// as options, whose roots are those under [roots]. It asks for the owners only if it has entries.
func (c *Config) Apply(g *graph.Graph, table func() *owners.Table) (bound.Options, error) {
	a := applier{Config: c, graph: g, settings: map[slot]setting{}, lists: map[*value][]graph.SetID{}, wideSets: map[string]graph.SetID{}}
	a.options.Recursion, a.options.NeverCalled = map[graph.ID]int64{}, map[graph.ID]bool{}
	a.wholes = map[*value]map[graph.ID]bool{}
	if len(c.functions)+len(c.roots)+len(c.fields) > 0 {
		a.owners = table()
	}
	if err := a.applyFields(); err != nil {
		return a.options, err
	}
	a.findInlined()
	if err := a.each(c.functions, a.functionSubjects, a.applyFunction); err != nil {
		return a.options, err
	}
	if err := a.applyInlinedCalls(); err != nil {
		return a.options, err
	}
	if err := a.each(c.roots, a.rootSubjects, a.applyRoots); err != nil {
		return a.options, err
	}
	a.excludeRootsFromAddressTaken()
	budget := c.mainBudget
	if budget != nil && g.Vectors == nil {
		return a.options, budget.errorf("[main_stack] needs a Cortex-M vector table, which is read from a linked program's " +
			"machine code: analyse that, or put the budget under [roots.NAME]")
	}
	var err error
	a.options.MainStackBudget, err = a.budget(budget)
	return a.options, err
}

type applier struct {
	*Config
	graph    *graph.Graph
	owners   *owners.Table
	options  bound.Options
	settings map[slot]setting // by the section that is being applied

	lists    map[*value][]graph.SetID     // what each list of calls names
	wideSets map[string]graph.SetID       // by pattern
	wholes   map[*value]map[graph.ID]bool // what each list under never_calls or through names
	inlined  inlined
}

// slot is a key of an owner. The empty key stands for the table itself.
type slot struct {
	owner graph.ID
	key   string
}

// setting is the value in a slot. The zero setting is none.
type setting struct {
	*value
	name        string // of its table
	exact       bool   // the name is no pattern
	isInherited bool   // by a clone, from the function that it was made from
}

// precedence orders the tables that fit one function: its own name, that of its origin, a pattern.
func (s setting) precedence() int {
	switch {
	case !s.exact:
		return 0
	case s.isInherited:
		return 1
	}
	return ownName
}

const ownName = 2

// isAboutName tells the keys that say how a name is used from those that describe a function by any of its names.
func isAboutName(key string) bool { return key == "never_called" || key == "priority" }

// each gathers a section's entries by owner, and then applies them function by function.
func (a *applier) each(entries []*value, find func(*value) (subjects, error), apply func(graph.ID) error) error {
	clear(a.settings)
	var functions []graph.ID
	listed := map[graph.ID]bool{graph.NoFunction: true}
	for _, entry := range entries {
		found, err := find(entry)
		if err != nil {
			return entry.errorf("%w", err)
		}
		for i, owner := range slices.Concat(found.own, found.clones) {
			table := setting{value: entry, name: entry.name(), exact: found.exact, isInherited: i >= len(found.own)}
			if err := a.merge(owner, table); err != nil {
				return err
			}
			if id := a.owners.Function(owner); !listed[id] {
				listed[id] = true
				functions = append(functions, id)
			}
		}
	}
	for _, id := range functions {
		if err := apply(id); err != nil {
			return err
		}
	}
	return nil
}

// merge takes in a table. Key by key, a name outweighs a pattern, and a pattern an earlier one.
func (a *applier) merge(owner graph.ID, table setting) error {
	source := a.owners.Source(owner)
	if table.precedence() >= a.settings[slot{source, ""}].precedence() {
		a.settings[slot{source, ""}] = table
	}
	for _, v := range table.members {
		if table.isInherited && isAboutName(v.key) {
			continue
		}
		at := slot{source, v.key}
		if isAboutName(v.key) {
			at.owner = owner
		}
		earlier := a.settings[at]
		if table.precedence() == ownName && earlier.precedence() == ownName && !reflect.DeepEqual(earlier.data, v.data) {
			return v.errorf("%s gives another %s to the same function, by another of its names", earlier.placeFrom(v), v.key)
		}
		if table.precedence() >= earlier.precedence() {
			a.settings[at] = setting{v, table.name, table.exact, table.isInherited}
		}
	}
	return nil
}

// lookUp returns the settings that some owners have for a key, and the owners that have none. The value false counts as none.
func (a *applier) lookUp(key string, of []graph.ID) (given []setting, unset []graph.ID) {
	for _, owner := range of {
		if s := a.settings[slot{owner, key}]; s.value != nil && s.data != false {
			given = append(given, s)
		} else {
			unset = append(unset, owner)
		}
	}
	return given, unset
}

// ofCode returns what is said of a function's code, and whether that covers every function of the source that runs it.
func (a *applier) ofCode(id graph.ID, key string) (given []setting, isCovered bool) {
	own, _ := a.lookUp(key, a.owners.Names(id))
	if own == nil {
		return nil, false
	}
	redirected, _ := a.lookUp(key, a.owners.Redirected(id))
	_, unset := a.lookUp(key, a.owners.Sharers(id))
	if unset != nil {
		a.noteShared(own[0], id, unset)
	} else {
		a.noteSuspects(own[0], id)
	}
	return append(own, redirected...), unset == nil
}

// ofNames returns what is said of the names at a function's address, and the names that it leaves out.
// A function's own name speaks for its aliases, but not through a pattern that picks among them.
func (a *applier) ofNames(id graph.ID, key string) (given []setting, unset []graph.ID) {
	given, unset = a.lookUp(key, a.owners.Names(id))
	principals, unsetPrincipals := a.lookUp(key, a.owners.Principals(id))
	byPattern := slices.ContainsFunc(principals, func(s setting) bool { return !s.exact })
	if unsetPrincipals != nil || !byPattern || len(given) == len(principals) {
		unset = unsetPrincipals
	}
	return given, unset
}

func (a *applier) note(v *value, format string, args ...any) {
	a.graph.Notes = append(a.graph.Notes, v.errorf(format, args...).Error())
}

func (a *applier) noteShared(s setting, id graph.ID, unset []graph.ID) {
	a.note(s.value, "%s is not relied on: the code of %s may also be that of %s (give the key there too, if it is true)",
		s.key, a.subjectName(s, id), a.owners.List(unset))
}

func (a *applier) noteSuspects(s setting, id graph.ID) {
	if _, unset := a.lookUp(s.key, a.owners.Suspects(id)); unset != nil {
		a.note(s.value, "%s is taken for %s too, which only jumps there and may be a folded twin (debug information would tell)",
			s.key, a.owners.List(unset))
	}
}

// subjectName returns the name of a setting's table or, for a pattern, that of one owner which it fits.
func (a *applier) subjectName(s setting, id graph.ID) string {
	if s.exact {
		return s.name
	}
	all := a.owners.Names(id)
	i := slices.IndexFunc(all, func(owner graph.ID) bool { return a.settings[slot{owner, s.key}] == s })
	return a.owners.Index.Unique(all[i])
}
