package stack

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// A handler that calls a function which changes the processor's mode may go on on the running task's stack.
// Which functions it calls is known only once the configuration has been applied.

// doubtModeChanges makes the tasks and the modes' stacks unknown if an exception may reach such a function.
func doubtModeChanges(g *graph.Graph) {
	detail := findModeChange(g)
	if detail == "" {
		return
	}
	for i := range g.Tasks {
		task := &g.Tasks[i]
		if !slices.ContainsFunc(task.OverheadReasons, func(r graph.Reason) bool { return r.Kind == graph.MissingContext }) {
			task.OverheadReasons = append(task.OverheadReasons, graph.Reason{Kind: graph.MissingContext, Detail: detail})
		}
	}
	for _, bank := range g.Banks {
		if f := &g.Functions[bank.Parts[0]]; !f.Has(graph.StackSwitch) {
			f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.StackSwitch, Detail: detail})
		}
	}
}

// findModeChange says how an exception may reach one, or returns "".
func findModeChange(g *graph.Graph) (detail string) {
	modes := &g.Modes
	if modes.Changers == nil {
		return ""
	}
	work, given := slices.Clone(modes.Exceptions), usersTargets(g)
	for _, task := range g.Tasks {
		work = append(append(work, task.Nested...), g.Set(task.Trap)...)
	}
	for reached := make([]bool, len(g.Functions)); len(work) > 0; work = work[1:] {
		id := work[0]
		if reached[id] {
			continue
		}
		reached[id] = true
		f := &g.Functions[id]
		if slices.Contains(modes.Changers, id) {
			return "an exception reaches " + f.Name + ", which may change the mode"
		}
		for _, call := range f.Calls {
			work = append(work, call.To)
		}
		isOpen := f.Source == graph.External || f.Has(graph.Undecodable) || f.Has(graph.MissingCalls)
		for _, site := range f.Sites {
			// What stands for an exception has copies of the sites in its code, and the user's targets go to the originals.
			targets, isGiven := given[site.At.Address]
			work = append(append(work, targets...), g.Set(site.Targets)...)
			isOpen = isOpen || (site.Rule == graph.Unresolved && !isGiven)
		}
		if isOpen && detail == "" && modes.Callable != nil {
			detail = f.Name + " makes a call with unknown targets during an exception, and so may reach " +
				g.Functions[modes.Callable[0]].Name + ", which may change the mode"
		}
	}
	return detail
}

// usersTargets returns the targets that the configuration gives, by the address of the call.
func usersTargets(g *graph.Graph) map[uint64][]graph.ID {
	given := map[uint64][]graph.ID{}
	for i := range g.Functions {
		for _, site := range g.Functions[i].Sites {
			if site.Rule == graph.ByUser && site.At.InCode {
				given[site.At.Address] = append(given[site.At.Address], g.Set(site.Targets)...)
			}
		}
	}
	return given
}
