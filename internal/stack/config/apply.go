package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
)

// Apply puts the frames and the targets of indirect calls into the graph, and
// returns the rest as options, whose roots are those under [roots].
func (c *Config) Apply(g *graph.Graph, index *names.Index) (bound.Options, error) {
	a := applier{Config: c, graph: g, index: index, sets: map[*value]graph.SetID{}}
	a.options.Recursion, a.options.NeverCalled = map[graph.ID]int64{}, map[graph.ID]bool{}
	if err := a.each(c.functions, a.applyFunction); err != nil {
		return a.options, err
	}
	if err := a.each(c.roots, a.applyRoot); err != nil {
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
	index   *names.Index
	options bound.Options
	sets    map[*value]graph.SetID
}

// settings is all that one section says about one function.
type settings struct {
	id     graph.ID
	name   string // as written, if not by a pattern
	values map[string]*value
	exact  map[string]bool // by key: the value is not from a pattern
}

// each gathers the entries by function. A name outweighs a pattern, and a pattern an earlier one.
func (a *applier) each(entries []*value, apply func(*settings) error) error {
	var all []*settings
	byID := map[graph.ID]*settings{}
	for _, entry := range entries {
		name := strings.TrimSpace(entry.key)
		ids, exact, err := a.subjects(name)
		if err != nil {
			return a.errorAt(entry, "%w", err)
		}
		for _, id := range ids {
			if byID[id] == nil {
				byID[id] = &settings{id: id, values: map[string]*value{}, exact: map[string]bool{}}
				all = append(all, byID[id])
			}
			if exact {
				byID[id].name = name
			}
			if err := a.merge(byID[id], entry, exact); err != nil {
				return err
			}
		}
	}
	for _, s := range all {
		if err := apply(s); err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) subjects(name string) (ids []graph.ID, exact bool, err error) {
	if a.index.IsGlob(name) {
		ids, err = a.matches(name)
		return ids, false, err
	}
	id, err := a.index.One(name)
	return []graph.ID{id}, true, err
}

// matches returns all that a pattern or a name fits, and at least one.
func (a *applier) matches(name string) ([]graph.ID, error) {
	if ids := a.index.All(name); ids != nil {
		return ids, nil
	}
	if !a.index.IsGlob(name) {
		return nil, a.index.Missing(name)
	}
	if ids := a.index.Glob(name); ids != nil {
		return ids, nil
	}
	return nil, fmt.Errorf("no function matches %q", name)
}

func (a *applier) merge(s *settings, entry *value, exact bool) error {
	for _, v := range entry.members {
		if earlier := s.values[v.key]; exact && s.exact[v.key] && !reflect.DeepEqual(earlier.data, v.data) {
			return a.errorAt(v, "line %d gives another %s to the same function, by another of its names", earlier.line, v.key)
		}
		if exact || !s.exact[v.key] {
			s.values[v.key], s.exact[v.key] = v, exact
		}
	}
	return nil
}

func (a *applier) note(v *value, format string, args ...any) {
	a.graph.Notes = append(a.graph.Notes, a.errorAt(v, format, args...).Error())
}

func (a *applier) applyFunction(s *settings) error {
	f := &a.graph.Functions[s.id]
	if v := s.values["calls"]; v != nil {
		targets, err := a.targets(v)
		if err != nil {
			return err
		}
		if !f.SetTargets(targets) && s.exact["calls"] {
			a.note(v, "calls changes nothing, as %s makes no indirect call whose targets are in doubt", s.name)
		}
	}
	if v := s.values["frame"]; v != nil {
		bytes := v.data.(int64)
		if bytes < f.Frame && f.Source != graph.FromUser {
			return a.errorAt(v, "frame is the whole frame, and %s is known to use %d bytes", a.index.Unique(s.id), f.Frame)
		}
		f.SetFrame(bytes)
	}
	if v := s.values["recursion"]; v != nil {
		a.options.Recursion[s.id] = v.data.(int64)
	}
	if v := s.values["never_called"]; v != nil && v.data.(bool) {
		a.options.NeverCalled[s.id] = true
	}
	return nil
}

// targets returns the set that a list of calls stands for.
func (a *applier) targets(calls *value) (graph.SetID, error) {
	if set, done := a.sets[calls]; done {
		return set, nil
	}
	var targets []graph.ID
	for _, name := range calls.data.([]any) {
		ids, err := a.matches(strings.TrimSpace(name.(string)))
		if err != nil {
			return 0, a.errorAt(calls, "%w", err)
		}
		targets = append(targets, ids...)
	}
	slices.Sort(targets)
	a.sets[calls] = a.graph.AddSet(slices.Compact(targets))
	return a.sets[calls], nil
}

func (a *applier) applyRoot(s *settings) (err error) {
	root := bound.Root{Function: s.id, Named: true}
	if slices.Contains(a.graph.Functions[s.id].Aliases, s.name) {
		root.Alias = s.name
	}
	if v := s.values["extra"]; v != nil {
		root.Extra = v.data.(int64)
	}
	if v := s.values["priority"]; v != nil {
		root.Priority = new(v.data.(int64))
		switch vectors := bound.ConfigurableVectors(a.graph, s.id); {
		case vectors == 0 && s.exact["priority"]:
			a.note(v, "priority changes nothing, as %s handles no exception whose priority can be set", s.name)
		case vectors > 1:
			a.note(v, "priority is taken for all %d vectors that share the code of %s", vectors, a.index.Unique(s.id))
		}
	}
	root.Budget, err = a.budget(s.values["budget"])
	a.options.Roots = append(a.options.Roots, root)
	return err
}

func (a *applier) budget(v *value) (*int64, error) {
	if v == nil {
		return nil, nil
	}
	if bytes, isNumber := v.data.(int64); isNumber {
		return &bytes, nil
	}
	bytes, err := evaluate(v.data.(string), a.graph)
	if err != nil {
		return nil, a.errorAt(v, "budget %q: %w", v.data, err)
	}
	return &bytes, nil
}

// excludeRootsFromAddressTaken holds that a root's address is taken to start it on a stack of its own.
func (a *applier) excludeRootsFromAddressTaken() {
	if a.graph.AddressTaken == 0 {
		return
	}
	roots := map[graph.ID]bool{}
	for _, root := range a.options.Roots {
		roots[root.Function] = true
	}
	set := &a.graph.Sets[a.graph.AddressTaken-1]
	*set = slices.DeleteFunc(slices.Clone(*set), func(id graph.ID) bool { return roots[id] })
}
