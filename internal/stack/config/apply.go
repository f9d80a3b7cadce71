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
	a := applier{Config: c, graph: g, said: map[slot]setting{}, lists: map[*value][]graph.SetID{}, wideSets: map[string]graph.SetID{}}
	a.options.Recursion, a.options.NeverCalled = map[graph.ID]int64{}, map[graph.ID]bool{}
	if len(c.functions)+len(c.roots) > 0 {
		a.owners = table()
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
	budget := c.mainStack.get("budget")
	if budget != nil && g.Vectors == nil {
		return a.options, c.errorAt(budget, "[main_stack] needs a Cortex-M vector table, which is read from a linked program's "+
			"machine code: analyse that, or put the budget under [roots.NAME]")
	}
	var err error
	a.options.MainStackBudget, err = a.budget(budget)
	return a.options, err
}

type applier struct {
	*Config
	graph   *graph.Graph
	owners  *owners.Table
	options bound.Options
	said    map[slot]setting // by the section that is being applied

	lists    map[*value][]graph.SetID // what each list of calls names
	wideSets map[string]graph.SetID   // by pattern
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
	exact       bool   // that is no pattern
	isInherited bool   // by a clone, from the function that it was made from
}

// weight orders the tables that fit one function: its own name, that of its origin, a pattern.
func (s setting) weight() int {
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
	clear(a.said)
	var functions []graph.ID
	listed := map[graph.ID]bool{graph.NoFunction: true}
	for _, entry := range entries {
		found, err := find(entry)
		if err != nil {
			return a.errorAt(entry, "%w", err)
		}
		for i, owner := range slices.Concat(found.own, found.clones) {
			if err := a.merge(owner, setting{entry, entry.name(), found.exact, i >= len(found.own)}); err != nil {
				return err
			}
			if id := a.owners.Function(owner); !listed[id] {
				listed[id], functions = true, append(functions, id)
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
	if table.weight() >= a.said[slot{source, ""}].weight() {
		a.said[slot{source, ""}] = table
	}
	for _, v := range table.members {
		if table.isInherited && isAboutName(v.key) {
			continue
		}
		at := slot{source, v.key}
		if isAboutName(v.key) {
			at.owner = owner
		}
		earlier := a.said[at]
		if table.weight() == ownName && earlier.weight() == ownName && !reflect.DeepEqual(earlier.data, v.data) {
			return a.errorAt(v, "line %d gives another %s to the same function, by another of its names", earlier.line, v.key)
		}
		if table.weight() >= earlier.weight() {
			a.said[at] = setting{v, table.name, table.exact, table.isInherited}
		}
	}
	return nil
}

// lookUp returns what some owners have for a key, and which of them have nothing. To say false is to say nothing.
func (a *applier) lookUp(key string, of []graph.ID) (given []setting, silent []graph.ID) {
	for _, owner := range of {
		if s := a.said[slot{owner, key}]; s.value != nil && s.data != false {
			given = append(given, s)
		} else {
			silent = append(silent, owner)
		}
	}
	return given, silent
}

// ofCode returns what is said of a function's code, and whether that covers every function of the source that runs it.
func (a *applier) ofCode(id graph.ID, key string) (given []setting, isCovered bool) {
	own, _ := a.lookUp(key, a.owners.Names(id))
	if own == nil {
		return nil, false
	}
	redirected, _ := a.lookUp(key, a.owners.Redirected(id))
	_, silent := a.lookUp(key, a.owners.Sharers(id))
	if silent != nil {
		a.noteShared(own[0], id, silent)
	} else {
		a.noteSuspects(own[0], id)
	}
	return append(own, redirected...), silent == nil
}

// ofNames returns what is said of the names at a function's address, and the names that it leaves out.
// A function's own name speaks for its aliases, but not through a pattern that picks among them.
func (a *applier) ofNames(id graph.ID, key string) (given []setting, silent []graph.ID) {
	given, silent = a.lookUp(key, a.owners.Names(id))
	principals, silentPrincipals := a.lookUp(key, a.owners.Principals(id))
	byPattern := slices.ContainsFunc(principals, func(s setting) bool { return !s.exact })
	if silentPrincipals != nil || !byPattern || len(given) == len(principals) {
		silent = silentPrincipals
	}
	return given, silent
}

func (a *applier) note(v *value, format string, args ...any) {
	a.graph.Notes = append(a.graph.Notes, a.errorAt(v, format, args...).Error())
}

func (a *applier) noteShared(s setting, id graph.ID, silent []graph.ID) {
	a.note(s.value, "%s is not relied on: the code of %s may also be that of %s (give the key there too, if it is true)",
		s.key, a.subjectName(s, id), a.owners.List(silent))
}

func (a *applier) noteSuspects(s setting, id graph.ID) {
	if _, silent := a.lookUp(s.key, a.owners.Suspects(id)); silent != nil {
		a.note(s.value, "%s is taken for %s too, which only jumps there and may be a folded twin (debug information would tell)",
			s.key, a.owners.List(silent))
	}
}

// subjectName returns the name of a setting's table or, for a pattern, that of one owner which it fits.
func (a *applier) subjectName(s setting, id graph.ID) string {
	if s.exact {
		return s.name
	}
	all := a.owners.Names(id)
	i := slices.IndexFunc(all, func(owner graph.ID) bool { return a.said[slot{owner, s.key}] == s })
	return a.owners.Index.Unique(all[i])
}
