package stack

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// mayUseFPU reports whether a task reaches a floating-point instruction, or code that cannot be seen.
func mayUseFPU(g *graph.Graph, t *graph.Task) bool {
	if t.Entry == graph.NoFunction {
		return true
	}
	isSeen, isSetSeen := map[graph.ID]bool{graph.NoFunction: true}, map[graph.SetID]bool{}
	for work := []graph.ID{t.Entry, t.Trampoline}; len(work) > 0; work = work[1:] {
		id := work[0]
		if isSeen[id] {
			continue
		}
		isSeen[id] = true
		f := &g.Functions[id]
		if f.UsesFPU || f.Source == graph.External || f.IsUnread || f.Has(graph.Undecodable) {
			return true
		}
		for _, call := range f.Calls {
			work = append(work, call.To)
		}
		for _, site := range f.Sites {
			startsTask := id == t.Trampoline && slices.Contains(t.EntryCalls, site.At.Address)
			if site.Rule == graph.Unresolved && !startsTask {
				return true
			}
			if !startsTask && !isSetSeen[site.Targets] {
				isSetSeen[site.Targets], work = true, append(work, g.Set(site.Targets)...)
			}
		}
	}
	return false
}

// bankOf returns the stack of one of Arm's modes that a function stands for, or nil.
func bankOf(g *graph.Graph, id graph.ID) *graph.Bank {
	if i := slices.IndexFunc(g.Banks, func(bank graph.Bank) bool { return bank.Parts[0] == id }); i >= 0 {
		return &g.Banks[i]
	}
	return nil
}

// nestExceptions gives the root of each such stack the other exceptions that use it.
func (c *rootChooser) nestExceptions() {
	for i := range c.roots {
		if bank := bankOf(c.graph, c.roots[i].Function); bank != nil {
			c.roots[i].Nested = bank.Parts[1:]
		}
	}
}

// isPartOfOther reports whether a root counts in the main stack or in those of the modes, which are checked or named in its place.
func isPartOfOther(g *graph.Graph, id graph.ID) bool {
	if f := &g.Functions[id]; f.Name == "main" || slices.Contains(f.Aliases, "main") || slices.Contains(g.Handlers, id) {
		return true
	}
	isOnMain := func(v graph.Vector) bool { return v.Handler == id && v.OwnStack == 0 && !v.MayBeElsewhere }
	return g.Vectors != nil && (slices.ContainsFunc(g.Vectors.Vectors, isOnMain) || slices.Contains(g.Vectors.Gateways, id))
}

// ownStackOf returns the size of a mode's stack, or of one that a kernel has for a handler alone, or 0.
func ownStackOf(g *graph.Graph, id graph.ID) (size int64) {
	if bank := bankOf(g, id); bank != nil {
		return bank.Size
	}
	for i := 0; g.Vectors != nil && i < len(g.Vectors.Vectors); i++ {
		if vector := &g.Vectors.Vectors[i]; vector.Handler == id {
			size = max(size, vector.OwnStack)
		}
	}
	return size
}
