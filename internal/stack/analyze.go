package stack

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
	"github.com/innards-dev/innards/internal/status"
)

// Options chooses the roots, and says what to assume. Without Entries, Functions
// or Pattern the roots are main, Ada's tasks, the configuration's and the exception handlers.
type Options struct {
	Entries   []string       // roots by name
	Functions []graph.ID     // roots that the caller has chosen itself
	Pattern   *regexp.Regexp // roots that have a name which it matches
	All       bool           // the default roots, and every other defined function

	Config *config.Config // may be nil

	// These are as in bound.Options.
	DynamicFrame, External *int64
	CycleWeight            int64
	AllCycles, FreeHooks   bool
}

// Analyze applies the configuration to a graph, which changes it, and solves it.
func Analyze(g *graph.Graph, o Options) (*bound.Result, error) {
	if o.Config == nil {
		o.Config = &config.Config{}
	}
	index := names.New(g)
	solving, err := o.Config.Apply(g, index)
	if err != nil {
		return nil, err
	}
	chooser := rootChooser{graph: g, index: index, configured: map[graph.ID]bound.Root{}, position: make([]int32, len(g.Functions))}
	for _, root := range solving.Roots {
		chooser.configured[root.Function] = root
	}
	if err := chooser.addRequested(o); err != nil {
		return nil, err
	}
	if solving.MainStack = o.All || len(chooser.roots) == 0; solving.MainStack {
		chooser.addDefaults(solving)
	}
	if o.All {
		chooser.roots = slices.Grow(chooser.roots, len(g.Functions))
		chooser.addWhere(false, isDefined)
	}
	if len(chooser.roots) == 0 {
		return nil, errors.New("there is no main, task or vector table to start from: name the roots with -e, or use -a")
	}
	chooser.noteUncheckedBudgets(solving)
	solving.Roots = chooser.roots
	solving.DynamicFrame, solving.External = o.DynamicFrame, o.External
	solving.CycleWeight, solving.AllCycles, solving.FreeHooks = o.CycleWeight, o.AllCycles, o.FreeHooks
	return bound.Solve(g, solving)
}

func isDefined(f *graph.Function) bool { return f.Source != graph.External }

// rootChooser lists each root once, with what the configuration says about it.
type rootChooser struct {
	graph      *graph.Graph
	index      *names.Index
	configured map[graph.ID]bound.Root
	roots      []bound.Root
	position   []int32 // by function: its index in roots, plus one
}

func (c *rootChooser) add(id graph.ID, named bool) *bound.Root {
	if c.position[id] == 0 {
		root := c.configured[id]
		root.Function = id
		c.roots = append(c.roots, root)
		c.position[id] = int32(len(c.roots))
	}
	root := &c.roots[c.position[id]-1]
	root.Named = root.Named || named
	return root
}

func (c *rootChooser) addWhere(named bool, wanted func(*graph.Function) bool) {
	for i := range c.graph.Functions {
		if wanted(&c.graph.Functions[i]) {
			c.add(graph.ID(i), named)
		}
	}
}

func (c *rootChooser) addRequested(o Options) error {
	for _, name := range o.Entries {
		id, err := c.index.One(name)
		if err != nil {
			return fmt.Errorf("-e: %w", err)
		}
		if root := c.add(id, true); slices.Contains(c.graph.Functions[id].Aliases, name) {
			root.Alias = name
		}
	}
	for _, id := range o.Functions {
		c.add(id, false)
	}
	if o.Pattern == nil {
		return nil
	}
	matches := slices.DeleteFunc(c.index.Match(o.Pattern), func(id graph.ID) bool { return !isDefined(&c.graph.Functions[id]) })
	if len(matches) == 0 {
		return fmt.Errorf("-r: no defined function matches %q", o.Pattern)
	}
	for _, id := range matches {
		c.add(id, false)
	}
	return nil
}

func (c *rootChooser) addDefaults(configured bound.Options) {
	c.addWhere(true, func(f *graph.Function) bool {
		return isDefined(f) && (f.Name == "main" || slices.Contains(f.Aliases, "main"))
	})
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
	if len(c.roots) == 0 {
		for _, id := range c.graph.Entries {
			c.add(id, true)
		}
	}
}

func (c *rootChooser) noteUncheckedBudgets(configured bound.Options) {
	var unchecked []string
	if configured.MainStackBudget != nil && !configured.MainStack {
		unchecked = append(unchecked, "the main stack")
	}
	for _, root := range configured.Roots {
		if root.Budget != nil && c.position[root.Function] == 0 {
			unchecked = append(unchecked, c.index.Unique(root.Function))
		}
	}
	if unchecked != nil {
		c.graph.Notes = append(c.graph.Notes, "not among the chosen roots, so not held to their budgets: "+status.Examples(unchecked))
	}
}

// SplitNames splits a list at its commas, but for those in the brackets of a C++ name.
func SplitNames(list string) (names []string) {
	depth, start := 0, 0
	for i, c := range list + "," {
		switch {
		case c == '(' || c == '<' && !strings.HasSuffix(strings.TrimRight(list[:i], "<"), "operator"):
			depth++
		case c == ')' || c == '>':
			depth = max(depth-1, 0)
		case c == ',' && (depth == 0 || i == len(list)):
			if name := strings.TrimSpace(list[start:i]); name != "" {
				names = append(names, name)
			}
			start = i + 1
		}
	}
	return names
}
