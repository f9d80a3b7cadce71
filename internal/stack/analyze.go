package stack

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/facts"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
	"github.com/innards-dev/innards/internal/stack/owners"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// Options chooses the roots, and says what to assume. Without Entries, Functions
// or Patterns the roots are main, the tasks, the configuration's and the exception handlers.
type Options struct {
	Entries   []string         // roots by name
	Functions []graph.ID       // roots that the caller has chosen itself
	Patterns  []*regexp.Regexp // roots that have a name which one matches
	All       bool             // the default roots, and every other defined function

	Config         *config.Config // may be nil
	NoLibraryFacts bool
	// Check holds each task to the size of its stack, and the main stack too. NoTasks takes their functions for any others.
	Check, NoTasks bool

	// These are as in bound.Options.
	DynamicFrame, External *int64
	CycleWeight            int64
	AllCycles, FreeHooks   bool
}

// Analyze applies the configuration and the facts about libraries to a graph, which changes it, and solves it.
func Analyze(g *graph.Graph, o Options) (*bound.Result, error) {
	if o.Config == nil {
		o.Config = &config.Config{}
	}
	if o.NoTasks {
		g.Tasks, g.NeverStarted = nil, nil
	} else if o.Check && !slices.ContainsFunc(g.Tasks, explainsSwitch) {
		addUnseenTasks(g, o.Config.Creators())
	}
	table := sync.OnceValue(func() *owners.Table { return owners.New(g) })
	solving, err := o.Config.Apply(g, table)
	solving.DynamicFrame, solving.External = o.DynamicFrame, o.External
	if err == nil && !o.NoLibraryFacts {
		err = facts.Apply(g, &solving, table)
	}
	if err != nil {
		return nil, err
	}
	doubtModeChanges(g)
	chooser := rootChooser{
		graph: g, index: names.New(g), owners: table, configured: map[graph.ID][]bound.Root{},
		position: make([]int32, len(g.Functions)), twins: map[graph.ID]*int32{},
	}
	for _, root := range solving.Roots {
		chooser.configured[root.Function] = append(chooser.configured[root.Function], root)
	}
	if err := chooser.addRequested(o); err != nil {
		return nil, err
	}
	solving.MainStack = o.All || len(chooser.roots) == 0
	if solving.MainStack {
		chooser.addDefaults(solving)
	}
	if o.All {
		chooser.roots = slices.Grow(chooser.roots, len(g.Functions))
		chooser.addWhere(false, isOwn)
	}
	chooser.noteUncheckedBudgets(solving)
	chooser.startTasks(solving.MainStack)
	if len(chooser.roots) == 0 && o.All && g.HasAllTasks && len(g.Functions) == 0 {
		g.Notes = append(g.Notes, "the file has no functions")
	} else if len(chooser.roots) == 0 {
		return nil, errors.New("there is no main, task or vector table to start from: name the roots with -e, or use -a")
	}
	chooser.nestExceptions()
	solving.Roots = chooser.roots
	if len(g.Tasks) > 0 || o.Check {
		solving.MainStackSize = mainStackSize(g)
	}
	if o.Check {
		if err := chooser.holdToSizes(&solving); err != nil {
			return nil, err
		}
	}
	solving.CycleWeight, solving.AllCycles, solving.FreeHooks = o.CycleWeight, o.AllCycles, o.FreeHooks
	return bound.Solve(g, solving)
}

func isDefined(f *graph.Function) bool { return f.Source != graph.External }

func isOwn(f *graph.Function) bool { return isDefined(f) && !f.IsFurther }

// rootChooser lists each root once, with what the configuration says about it.
type rootChooser struct {
	graph      *graph.Graph
	index      *names.Index
	owners     func() *owners.Table
	configured map[graph.ID][]bound.Root // several where twins share the function
	roots      []bound.Root
	position   []int32             // by function: the index in roots of its first owner, plus one
	twins      map[graph.ID]*int32 // the same for the other owners
	otherTasks []string            // those that are not among the roots
}

func (c *rootChooser) positionOf(root bound.Root) *int32 {
	if root.Twin == 0 {
		return &c.position[root.Function]
	}
	if c.twins[root.Twin] == nil {
		c.twins[root.Twin] = new(int32)
	}
	return c.twins[root.Twin]
}

func (c *rootChooser) addRoot(root bound.Root, named bool) *bound.Root {
	position := c.positionOf(root)
	if *position == 0 {
		c.roots = append(c.roots, root)
		*position = int32(len(c.roots))
	}
	listed := &c.roots[*position-1]
	listed.Named = listed.Named || named
	return listed
}

// add adds a function under every name that the configuration has for it.
func (c *rootChooser) add(id graph.ID, named bool) {
	if c.configured[id] == nil {
		c.addRoot(bound.Root{Function: id}, named)
	}
	for _, root := range c.configured[id] {
		c.addRoot(root, named)
	}
}

// addNamed adds a function with what the configuration says of that name, and nothing that it says of a twin.
func (c *rootChooser) addNamed(id graph.ID, name string) *bound.Root {
	root := bound.Root{Function: id}
	if c.configured[id] == nil {
		return c.addRoot(root, true)
	}
	table := c.owners()
	if owner, err := table.Index.One(name); err == nil && table.Source(owner) != id {
		root.Twin, root.Alias = owner, name
	}
	if i := slices.IndexFunc(c.configured[id], func(r bound.Root) bool { return r.Twin == root.Twin }); i >= 0 {
		root = c.configured[id][i]
	}
	return c.addRoot(root, true)
}

func (c *rootChooser) addWhere(named bool, wanted func(*graph.Function) bool) {
	for i := range c.graph.Functions {
		if wanted(&c.graph.Functions[i]) {
			c.add(graph.ID(i), named)
		}
	}
}

// addEntry adds the function of a name, and its clones, which run in its place.
func (c *rootChooser) addEntry(name string) error {
	own, clones := c.index.PreferFirst(c.index.WithClones(name))
	if own == nil && clones == nil && symname.HasWildcards(name) {
		return c.addPattern(name)
	}
	if own != nil || clones == nil {
		id, err := c.index.Only(name, own)
		if err != nil {
			return err
		}
		root := c.addNamed(id, name)
		if slices.Contains(c.graph.Functions[id].Aliases, name) {
			root.Alias = name
		}
	}
	for _, id := range clones {
		c.add(id, true)
	}
	return nil
}

// addPattern adds the defined functions that a pattern fits, and their clones.
func (c *rootChooser) addPattern(pattern string) error {
	own, clones := c.index.PreferFirst(c.index.GlobWithClones(pattern))
	matches := c.defined(slices.Concat(own, clones))
	if len(matches) == 0 {
		return fmt.Errorf("no defined function matches %q", pattern)
	}
	for _, id := range matches {
		c.add(id, true)
	}
	return nil
}

// defined drops the externals from a list.
func (c *rootChooser) defined(ids []graph.ID) []graph.ID {
	return slices.DeleteFunc(ids, func(id graph.ID) bool { return !isDefined(&c.graph.Functions[id]) })
}

func (c *rootChooser) addRequested(o Options) error {
	for _, name := range o.Entries {
		if err := c.addEntry(name); err != nil {
			return fmt.Errorf("-e: %w", err)
		}
	}
	for _, id := range o.Functions {
		c.add(id, false)
	}
	for _, pattern := range o.Patterns {
		matches, _ := c.index.PreferFirst(c.defined(c.index.MatchWithClones(pattern)), nil)
		if len(matches) == 0 {
			return fmt.Errorf("-r: no defined function matches %q", pattern)
		}
		for _, id := range matches {
			c.add(id, false)
		}
	}
	return nil
}

func (c *rootChooser) addDefaults(configured bound.Options) {
	for i := range c.graph.Functions {
		if f := &c.graph.Functions[i]; isOwn(f) && (f.Name == "main" || slices.Contains(f.Aliases, "main")) {
			c.addNamed(graph.ID(i), "main")
		}
	}
	c.addWhere(true, func(f *graph.Function) bool { return f.Task })
	for _, root := range configured.Roots {
		c.add(root.Function, true)
	}
	if table := c.graph.Vectors; table != nil {
		for _, vector := range table.Vectors {
			if !configured.NeverCalled[vector.Handler] {
				c.add(vector.Handler, true)
			}
		}
		for _, id := range table.Gateways {
			if !configured.NeverCalled[id] {
				c.add(id, true)
			}
		}
	}
	for _, bank := range c.graph.Banks {
		c.add(bank.Parts[0], true)
	}
	for _, id := range c.graph.Handlers {
		if !configured.NeverCalled[id] {
			c.add(id, true)
		}
	}
	if len(c.roots) == 0 {
		for _, id := range c.graph.Entries {
			c.add(id, true)
		}
	}
	c.addTaskEntries()
}

func (c *rootChooser) noteUncheckedBudgets(configured bound.Options) {
	var unchecked []string
	if configured.MainStackBudget != nil && !configured.MainStack {
		unchecked = append(unchecked, "the main stack")
	}
	for _, root := range configured.Roots {
		if root.Budget != nil && *c.positionOf(root) == 0 {
			unchecked = append(unchecked, cmp.Or(root.Alias, c.index.Unique(root.Function)))
		}
	}
	if unchecked != nil {
		c.graph.Notes = append(c.graph.Notes, "not among the chosen roots, so not held to their budgets: "+status.Examples(unchecked))
	}
}
