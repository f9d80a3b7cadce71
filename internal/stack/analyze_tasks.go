package stack

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// addTaskEntries makes a root of each function that runs as a task. Those are replaced by their tasks later.
func (c *rootChooser) addTaskEntries() {
	for _, t := range c.graph.Tasks {
		if t.Entry != graph.NoFunction {
			c.add(t.Entry, true)
		}
	}
}

// startTasks puts a root for each task in the place of that of its function. With the default roots, it also adds the unknown tasks.
func (c *rootChooser) startTasks(isDefault bool) {
	g := c.graph
	tasksOf := map[graph.ID][]*graph.Task{}
	for i := range g.Tasks {
		tasksOf[g.Tasks[i].Entry] = append(tasksOf[g.Tasks[i].Entry], &g.Tasks[i])
	}
	if len(g.Tasks) == 0 {
		return
	}
	c.settleTrampolines()
	var roots []bound.Root
	for _, root := range c.roots {
		tasks := tasksOf[root.Function]
		delete(tasksOf, root.Function)
		if tasks == nil || isHandler(g, root.Function) {
			roots = append(roots, root)
		}
		for _, t := range tasks {
			roots = append(roots, c.rootOfTask(t, root))
		}
	}
	var others []string
	for i := range g.Tasks {
		switch t := &g.Tasks[i]; {
		case tasksOf[t.Entry] == nil:
		case isDefault:
			roots = append(roots, c.rootOfTask(t, bound.Root{}))
		default:
			others = append(others, c.nameOfTask(t))
		}
	}
	c.roots, c.otherTasks = roots, others
}

func isHandler(g *graph.Graph, id graph.ID) bool {
	return g.Vectors != nil && slices.ContainsFunc(g.Vectors.Vectors, func(v graph.Vector) bool { return v.Handler == id })
}

const unknownTask = "(unknown task)"

func (c *rootChooser) nameOfTask(t *graph.Task) string {
	if t.Entry == graph.NoFunction {
		return cmp.Or(t.Name, unknownTask)
	}
	return cmp.Or(t.Name, names.Source(&c.graph.Functions[t.Entry]))
}

// rootOfTask adds the function in which a task starts. That has no frame, and holds what is assumed of the task.
func (c *rootChooser) rootOfTask(t *graph.Task, root bound.Root) bound.Root {
	g := c.graph
	start := graph.Function{Name: "(task " + c.nameOfTask(t) + ")", Source: graph.FromCode, StartsTask: true, Reasons: slices.Clone(t.Reasons)}
	if !root.HasExtra {
		root.Extra, start.Reasons = t.Overhead, append(start.Reasons, t.OverheadReasons...)
		root.Traps, root.Nested = g.Set(t.Trap), slices.Concat(root.Nested, t.Nested)
		if t.FloatingOverhead > 0 && !mayUseFPU(g, t) {
			root.Extra -= t.FloatingOverhead
		}
	}
	call := func(to graph.ID, context graph.ContextID, depth int64) {
		start.Calls = append(start.Calls, graph.Call{To: to, Depth: depth, At: t.At})
		if context != 0 {
			start.InContexts = append(start.InContexts, graph.ContextCall{At: t.At.Address, To: to, Context: context})
		}
	}
	switch {
	case t.Entry == graph.NoFunction:
		start.Name, root.Function = unknownTask, graph.ID(len(g.Functions)) // it has no Ending, so start is added next
	case t.Trampoline == graph.NoFunction || root.HasExtra: // which takes the place of the trampoline too
		call(t.Entry, t.Context, 0)
	case t.EntryCalls == nil:
		call(t.Trampoline, 0, 0)
		call(t.Entry, t.Context, g.Functions[t.Trampoline].Frame)
	default:
		context := graph.Context{Function: t.Trampoline, Calls: g.Functions[t.Trampoline].InContexts}
		for _, at := range t.EntryCalls {
			context.Sites = append(context.Sites, graph.ContextSite{At: at, Targets: g.AddSet([]graph.ID{t.Entry}), IsExact: true, Into: t.Context})
		}
		g.Contexts = append(g.Contexts, context)
		call(t.Trampoline, graph.ContextID(len(g.Contexts)), 0)
		start.Reasons = append(start.Reasons, graph.Reason{Kind: graph.RTOS, At: t.At,
			Detail: "a task starts in " + g.Functions[t.Trampoline].Name + ", which calls the function that it was created with, and passes the argument that it was given"})
	}
	for _, id := range t.OtherEntries {
		switch {
		case id == graph.NoFunction:
			start.Sites = append(start.Sites, graph.Site{At: t.At, Detail: "the function in the task's control block may be replaced by one that is no constant"})
		case t.Trampoline == graph.NoFunction || root.HasExtra:
			call(id, 0, 0)
		default:
			call(id, 0, g.Functions[t.Trampoline].Frame)
		}
	}
	for _, id := range t.Destructors {
		if id == graph.NoFunction {
			start.Sites = append(start.Sites, graph.Site{At: t.At, Detail: "a function that runs after the task's own, such as a destructor, is no constant"})
		} else if !slices.Contains(root.Traps, id) {
			call(id, 0, 0)
		}
	}
	if t.Ending > 0 && !root.HasExtra {
		call(g.Add(graph.Function{Name: "(end of a detached thread)", Source: graph.FromCode, Frame: t.Ending}), 0, 0)
	}
	root.Task, root.Start, root.Named = t, g.Add(start), true
	return root
}

// settleTrampolines gives the calls of a task's function the tasks of their kernel, in place of a guess.
func (c *rootChooser) settleTrampolines() {
	g, entries := c.graph, map[graph.ID][]graph.ID{}
	for _, t := range g.Tasks {
		if t.EntryCalls != nil && t.Trampoline != graph.NoFunction && !slices.Contains(entries[t.Trampoline], t.Entry) {
			entries[t.Trampoline] = append(entries[t.Trampoline], t.Entry)
		}
	}
	for _, t := range g.Tasks {
		if entries[t.Trampoline] == nil {
			continue
		}
		set, sites := g.AddSet(slices.Sorted(slices.Values(entries[t.Trampoline]))), g.Functions[t.Trampoline].Sites
		for i := range sites {
			if slices.Contains(t.EntryCalls, sites[i].At.Address) {
				sites[i].Rule, sites[i].Targets, sites[i].Likely, sites[i].Detail = graph.ByLibrary, set, 0, "the task's function"
			}
		}
		delete(entries, t.Trampoline)
	}
}

// explainsSwitch is false for a POSIX thread, since a kernel that is not known may have those besides tasks of its own.
func explainsSwitch(t graph.Task) bool { return t.RTOS != rtos.POSIX }

// addUnseenTasks stands for the tasks of a program that shows signs of some, though none was found.
func addUnseenTasks(g *graph.Graph, own []rtos.Creator) {
	add := func(kernel rtos.Name, detail string) {
		g.Tasks = append(g.Tasks, graph.Task{
			RTOS: kernel, Entry: graph.NoFunction, Trampoline: graph.NoFunction, Reasons: []graph.Reason{{Kind: graph.MissingTask, Detail: detail}},
		})
	}
	if g.SwitchesTasks {
		add(rtos.User, "the code switches tasks, and no known kernel creates any")
	}
	kernels := map[string]rtos.Name{}
	for _, kernel := range append(rtos.Kernels(), rtos.Kernel{Name: rtos.User, Creators: own}) {
		for _, creator := range kernel.Creators {
			if creator.Entry.Number != 0 && creator.Companion == "" {
				kernels[creator.Function] = kernel.Name
			}
		}
	}
	if i := slices.IndexFunc(g.Functions, func(f graph.Function) bool { return kernels[f.Name] != "" }); i >= 0 && !g.HasAllTasks {
		add(kernels[g.Functions[i].Name], "tasks are found only in the machine code of a linked program")
	}
}

// holdToSizes gives each task the size of its stack for a budget, and likewise the main stack.
func (c *rootChooser) holdToSizes(o *bound.Options) error {
	g, isChecked := c.graph, false
	var unsized []string
	for i := range o.Roots {
		root := &o.Roots[i]
		if root.Task != nil && root.Task.Stack > 0 && root.Budget == nil {
			root.Budget = &root.Task.Stack
		}
		if size := ownStackOf(g, root.Function); size > 0 && root.Budget == nil {
			root.Budget = &size
		}
		if root.Budget == nil && root.Task == nil && root.Named && !isPartOfOther(g, root.Function) {
			unsized = append(unsized, g.Functions[root.Function].Name)
		}
		root.NeedsBudget = root.Task != nil
		isChecked = isChecked || root.NeedsBudget || root.Budget != nil
	}
	switch {
	case o.MainStack && o.MainStackBudget != nil:
		isChecked = true
	case o.MainStack && o.MainStackSize > 0:
		o.MainStackBudget, isChecked = new(o.MainStackSize), true
	case !o.MainStack:
		g.Notes = append(g.Notes, "the main stack is not checked, since the roots were chosen")
	case len(g.Banks) > 0:
	case g.Vectors == nil:
		g.Notes = append(g.Notes, "the main stack is not checked: give main a budget under [roots.main]")
	default:
		g.Notes = append(g.Notes, "the main stack is not checked, since no linker symbol gives its size: give it a budget under [main_stack]")
	}
	if unsized != nil {
		g.Notes = append(g.Notes, "not checked, since no linker symbol gives their size: "+strings.Join(unsized, ", ")+"; give them budgets under [roots]")
	}
	if slices.ContainsFunc(g.Functions, setsSignalStack) {
		g.Notes = append(g.Notes, "a stack that is given to sigaltstack is not checked: give each signal handler that runs on it a budget under [roots]")
	}
	if c.otherTasks != nil {
		g.Notes = append(g.Notes, "not among the chosen roots, so not checked: "+status.Count(len(c.otherTasks), "task")+", "+status.Examples(c.otherTasks))
	}
	if !isChecked {
		return errors.New("--check has nothing to check: no task is created, and no budget or linker symbol gives the size of a stack (" +
			"set a budget in innards.toml, or creates_task for a kernel that is not known)")
	}
	return nil
}

func setsSignalStack(f graph.Function) bool {
	isIt := func(name string) bool { return symname.Unversioned(name) == "sigaltstack" }
	return isIt(f.Name) || slices.ContainsFunc(f.Aliases, isIt)
}

// mainStackSize returns what the linker script gives the main stack, or 0. Its two ends say more than a size that is only the least.
func mainStackSize(g *graph.Graph) int64 {
	const largest = 1 << 30
	if g.Vectors == nil || g.Symbol == nil {
		return 0
	}
	if g.Vectors.Size > 0 {
		return g.Vectors.Size
	}
	room := g.Vectors.Room
	for _, ends := range rtos.MainStackEnds() {
		top, err := g.Symbol(ends.Top)
		bottom, otherErr := g.Symbol(ends.Bottom)
		if err == nil && otherErr == nil && top.Value&^3 == cmp.Or(room.Top, top.Value&^3) && top.Value-bottom.Value-1 < largest {
			return room.Limit(int64(top.Value&^3 - bottom.Value))
		}
	}
	for _, name := range []string{"STACK", "Stack_Mem"} { // the area of Keil's start-up files, and the array in it
		if area, err := g.Symbol(name); err == nil && area.Size-1 < largest && area.Value+area.Size == g.Vectors.InitialSP {
			return int64(area.Size)
		}
	}
	for _, name := range []string{"_Min_Stack_Size", "__stack_size", "__stack_size__", "__STACK_SIZE", "_stack_size", "STACK_SIZE", "Stack_Size"} {
		if size, err := g.Symbol(name); err == nil && !size.IsAddress && size.Size == 0 && size.Value < largest {
			return room.Fit(int64(size.Value))
		}
	}
	return room.Size
}
