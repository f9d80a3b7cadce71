package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/frame"
)

// witnesses looks for one run in which an index has a limit: because a caller passes a limited one, or
// because it waits in a slot that no pointer changes. If it then stays in the array at the address, that is the array that is meant.
type witnesses struct {
	callers map[*routine][]*routine
	walker  *frame.Walker
	results map[*routine][]frame.Result // of a walk with no arguments, and with those of a few callers
	budget  int64                       // bytes of code that may still be walked
}

// isWitnessed reports whether some run of a routine keeps the index of a site inside the array at a table's address.
func (b *builder) isWitnessed(r *routine, at uint64, t frame.Table) bool {
	array := b.objects.Around(t.Start)
	isInside := func(limited frame.Table) bool {
		return limited.Count != 0 && limited.Start >= array.Address && limited.Count <= entriesUpTo(limited, array.End())
	}
	return array != nil && slices.ContainsFunc(b.walksAsCalled(r), func(found frame.Result) bool {
		return slices.ContainsFunc(found.Sites, func(site frame.Site) bool { return site.At == at && slices.ContainsFunc(site.Tables, isInside) })
	})
}

func (b *builder) walksAsCalled(r *routine) []frame.Result {
	const leastBudget, mostCallers = 1 << 16, 4
	w := &b.witnesses
	if w.walker == nil {
		*w = witnesses{b.callers(), frame.NewWalker(b.convention, b.analysis), map[*routine][]frame.Result{}, Size(b.program)/64 + leastBudget}
	}
	results, known := w.results[r]
	if known {
		return results
	}
	var f frame.Function
	describe := func(r *routine, passed *frame.Arguments) *frame.Function {
		b.describe(&f, r)
		f.Arguments, f.IsOptimistic = passed, true
		return &f
	}
	results = append(results, w.walker.Walk(describe(r, nil)))
	for _, caller := range w.callers[r][:min(len(w.callers[r]), mostCallers)] {
		w.budget -= int64(caller.end - caller.entry + r.end - r.entry)
		if w.budget < 0 {
			break
		}
		if passed := w.walker.ArgumentsOf(describe(caller, nil), r.entry); passed != nil {
			results = append(results, w.walker.Walk(describe(r, passed)))
		}
	}
	w.results[r] = results
	return results
}
