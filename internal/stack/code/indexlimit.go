package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/frame"
)

// limitSearch decides which array an index with no limit is meant for (see arrays.go). It looks for one run in which
// the index has a limit: because a caller passes a limited one, or because it waits in a slot that no pointer changes.
// If it then stays in the array at the address, that is the array that is meant.
//
//	void dispatch(int i) { on_event[i](); }   // by itself, i may be anything
//	void poll(int n) { dispatch(n & 3); }     // from here, it stays inside on_event[4]
type limitSearch struct {
	callers map[*routine][]*routine
	walker  *frame.Walker
	results map[*routine][]frame.Result // of a walk with no arguments, and with those of a few callers
	budget  int64                       // bytes of code that may still be walked
}

// staysInArray reports whether some run of a routine keeps the index of a site inside the array at a table's address.
func (b *builder) staysInArray(r *routine, at uint64, t frame.Table) bool {
	array := b.objects.Around(t.Start)
	isInside := func(limited frame.Table) bool {
		return limited.Count != 0 && limited.Start >= array.Address && limited.Count <= entriesUpTo(limited, array.End())
	}
	if array == nil {
		return false
	}
	for _, found := range b.walksAsCalled(r) {
		for _, site := range found.Sites {
			if site.At == at && slices.ContainsFunc(site.Tables, isInside) {
				return true
			}
		}
	}
	return false
}

// walksAsCalled walks a routine optimistically: with unknown arguments, and with those of its first few callers.
func (b *builder) walksAsCalled(r *routine) []frame.Result {
	const leastBudget, mostCallers = 1 << 16, 4
	w := &b.limitSearch
	if w.walker == nil {
		*w = limitSearch{
			callers: b.callers(),
			walker:  frame.NewWalker(b.convention, b.analysis),
			results: map[*routine][]frame.Result{},
			budget:  Size(b.program)/64 + leastBudget,
		}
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
