package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// A Cortex-M's handler always runs on the main stack. So it may write PSP or CONTROL, as each RTOS does to change
// tasks, and it returns through any EXC_RETURN that it has built. In other code the first switches the stack,
// and the second is an indirect call.

// dependsOnMode reports whether a routine does either.
func (r *routine) dependsOnMode() bool {
	return r.result.Has(frame.ThreadStackSwitch) || slices.ContainsFunc(r.result.Sites, func(s frame.Site) bool { return s.IsReturn })
}

// addThreadGaps adds those gaps and calls to the functions that may run outside a handler.
func (b *builder) addThreadGaps(functions []*routine) {
	modeDependent := slices.DeleteFunc(slices.Clone(functions), func(r *routine) bool { return !r.dependsOnMode() })
	if len(modeDependent) == 0 {
		return
	}
	var inThread []bool
	if b.graph.Vectors != nil {
		inThread = b.reachedOutsideHandlers(modeDependent)
	}
	for _, r := range modeDependent {
		if inThread == nil || inThread[r.id] {
			b.addThreadGapsOf(r)
		}
	}
}

func (b *builder) addThreadGapsOf(r *routine) {
	f := &b.graph.Functions[r.id]
	for _, t := range r.result.Problems {
		if t.Kind == frame.ThreadStackSwitch && !f.Has(graph.StackSwitch) {
			f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.StackSwitch, At: graph.At(t.At)})
		}
	}
	for _, s := range r.result.Sites {
		if s.IsReturn {
			f.Sites = append(f.Sites, graph.Site{Tail: true, At: graph.At(s.At)})
		}
	}
}

// reachedOutsideHandlers marks all that can be reached from reset, from a pointer, or from a function that no handler leads to.
func (b *builder) reachedOutsideHandlers(modeDependent []*routine) []bool {
	vectors := b.graph.Vectors.Vectors
	var handlers []graph.ID
	for _, vector := range vectors {
		if vector.Number > resetVector {
			handlers = append(handlers, vector.Handler)
		}
	}
	// An RTOS takes the address of such a handler to check or fill its vector. It could not work if it were called.
	for _, r := range modeDependent {
		if i, isTaken := slices.BinarySearch(b.taken, r.id); isTaken && slices.Contains(handlers, r.id) {
			b.taken = slices.Delete(b.taken, i, i+1)
		}
	}
	others := append([]graph.ID{vectors[0].Handler}, b.taken...)
	for id, isReached := range b.reachedFrom(handlers) {
		if !isReached {
			others = append(others, graph.ID(id))
		}
	}
	return b.reachedFrom(others)
}

// reachedFrom follows the calls whose targets are known. It uses up its argument.
func (b *builder) reachedFrom(work []graph.ID) []bool {
	reached, isSetDone := make([]bool, len(b.graph.Functions)), map[graph.SetID]bool{}
	for len(work) > 0 {
		id := work[len(work)-1]
		work = work[:len(work)-1]
		if reached[id] {
			continue
		}
		reached[id] = true
		for _, call := range b.graph.Functions[id].Calls {
			work = append(work, call.To)
		}
		for _, site := range b.graph.Functions[id].Sites {
			if !isSetDone[site.Targets] {
				isSetDone[site.Targets] = true
				work = append(work, b.graph.Set(site.Targets)...)
			}
		}
	}
	return reached
}
