package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/frame"
)

// narrower finds the limit of an index that is an argument, in the code of the callers.
type narrower struct {
	callers map[*routine][]*routine
	walker  *frame.Walker
	sites   map[*routine][]frame.Site // as they are with the callers' arguments
	budget  int64                     // bytes of code that may still be walked
}

// narrowedByCallers returns a site with the arrays that its index is seen to stay in, at every call to its routine.
// It keeps the whole of each array, since the routine may be a root too.
func (b *builder) narrowedByCallers(r *routine, open frame.Site) (narrowed frame.Site, ok bool) {
	for _, site := range b.sitesAsCalled(r) {
		if site.At != open.At {
			continue
		}
		if len(site.Tables) == 0 {
			return narrowed, false
		}
		narrowed.Targets = append(narrowed.Targets, site.Targets...)
		for _, t := range site.Tables {
			array := b.symbols.objectAt(t.Start)
			if array == nil || t.Count == 0 || t.Count > entriesUpTo(t, array.end()) {
				return narrowed, false
			}
			narrowed.Tables = append(narrowed.Tables, wholeOf(t, array))
		}
	}
	return narrowed, len(narrowed.Tables) > 0
}

// sitesAsCalled walks a routine with what its callers pass. It returns nil if they are not all known.
func (b *builder) sitesAsCalled(r *routine) []frame.Site {
	n := &b.narrower
	if n.walker == nil {
		const leastBudget = 1 << 16
		*n = narrower{b.callers(), frame.NewWalker(b.convention, b.program), map[*routine][]frame.Site{}, Size(b.file)/64 + leastBudget}
	}
	sites, known := n.sites[r]
	if _, isTaken := slices.BinarySearch(b.taken, r.id); known || isTaken || len(n.callers[r]) == 0 {
		return sites
	}
	n.sites[r] = nil
	var passed frame.Arguments
	var f frame.Function
	for _, caller := range n.callers[r] {
		n.budget -= int64(caller.end - caller.entry)
		if n.budget < 0 {
			return nil
		}
		b.describe(&f, caller)
		n.walker.AddArguments(&passed, &f, r.entry)
	}
	b.describe(&f, r)
	f.Arguments = &passed
	n.sites[r] = n.walker.Walk(&f).Sites
	return n.sites[r]
}
