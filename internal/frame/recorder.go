package frame

import (
	"cmp"
	"slices"
)

// recorder gathers the Result of one pass.
type recorder struct {
	*context
	result Result

	calls  []sighting[Call]
	sites  []sighting[Site]
	exits  []Call // the returns from exceptions, which have no Target
	stores []Store
	reads  []uint64

	returned       []Table
	returnsUnknown bool
	// suggestsNoReturn says that there was a problem of a kind that follows a call which never returns.
	suggestsNoReturn bool
}

// sighting is something found on one visit to a block. A later visit knows better.
type sighting[T any] struct {
	what    T
	block   *block
	visit   int32
	byValue bool // its target is a value that earlier instructions left
}

func (r *recorder) reset() {
	*r = recorder{context: r.context, calls: r.calls[:0], sites: r.sites[:0], stores: r.stores[:0], reads: r.reads[:0], returned: r.returned[:0]}
}

func (r *recorder) dependOn(f Facts) { r.result.DependsOn |= f }

// addCall is given a call with no At.
func (r *recorder) addCall(s *state, call Call, byValue bool) {
	call.At, call.IsPlain = r.position(s), r.entersPlain()
	r.calls = append(r.calls, sighting[Call]{call, r.block, r.block.visits, byValue})
	r.returnsUnknown = r.returnsUnknown || call.Tail
	if r.observer != nil {
		r.tellOfCall(s, Step{Target: call.Target}, call.Tail)
	}
}

// addSite is given a site with no At.
func (r *recorder) addSite(s *state, site Site) {
	site.At, site.IsNonSecure = r.position(s), r.inst.Secure
	if !site.HasTargets() {
		r.dependOn(NoReturn)
	}
	r.sites = append(r.sites, sighting[Site]{site, r.block, r.block.visits, true})
	if r.observer != nil {
		r.tellOfCall(s, Step{IsIndirect: true}, site.Tail)
	}
}

func (r *recorder) addStore(found Store) {
	if len(r.stores) == 0 || r.stores[len(r.stores)-1] != found {
		r.stores = append(r.stores, found)
	}
}

// hasJustRead reports whether one of the last loads, from a known address or a limited interval, began in the element at an address.
func (r *recorder) hasJustRead(address, stride uint64) bool {
	const recent = 256
	return slices.ContainsFunc(r.reads[max(len(r.reads)-recent, 0):], func(read uint64) bool {
		return max(read, address)-min(read, address) < stride
	})
}

// mayReturnAnything is for an exit whose result is not followed.
func (r *recorder) mayReturnAnything() { r.result.Returns, r.returnsUnknown = true, true }

// addProblem is for one after which the function may do anything.
func (r *recorder) addProblem(s *state, kind ProblemKind, detail string) {
	if kind == Unbalanced && s.isGuessed {
		return // so the guess was wrong
	}
	r.suggestsNoReturn = r.suggestsNoReturn || kind == Unbalanced
	r.mayReturnAnything()
	r.dependOn(NoReturn)
	r.listProblem(s, kind, detail)
}

func (r *recorder) listProblem(s *state, kind ProblemKind, detail string) {
	if !r.result.Has(kind) {
		r.result.Problems = append(r.result.Problems, Problem{Kind: kind, At: r.position(s), Detail: detail})
	}
}

// finish returns a Result that shares no memory with the recorder. With distrustsValues, no value was sure
// to last from one instruction to the next, so each target that came from one may be any other.
func (r *recorder) finish(entry uint64, references []uint64, distrustsValues bool) Result {
	result := r.result
	result.Calls = append(lastSightings(r.calls), r.callsByExit(entry, references)...)
	slices.SortFunc(result.Calls, func(a, b Call) int {
		if a.At != b.At {
			return cmp.Compare(a.At, b.At)
		}
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(b.Depth, a.Depth))
	})
	result.Calls = slices.CompactFunc(result.Calls, func(a, b Call) bool { return a.At == b.At && a.Target == b.Target })

	result.Sites = lastSightings(r.sites)
	if distrustsValues {
		result.Sites = append(result.Sites, r.sitesByValue()...)
	}
	slices.SortStableFunc(result.Sites, func(a, b Site) int { return cmp.Compare(a.At, b.At) })

	slices.Sort(r.reads)
	result.References, result.Reads, result.Stores = slices.Clone(references), slices.Clone(slices.Compact(r.reads)), slices.Clone(r.stores)
	isTable := func(t Table) bool { return !t.isConstant() }
	if !r.returnsUnknown && !distrustsValues && !slices.ContainsFunc(r.returned, isTable) {
		for _, t := range r.returned {
			result.Returned = append(result.Returned, t.add)
		}
	}
	return result
}

// callsByExit allows for start-up code that enters a function by returning from an exception to it.
func (r *recorder) callsByExit(entry uint64, references []uint64) (calls []Call) {
	for _, call := range r.exits {
		for _, pointer := range references {
			call.Target = pointer &^ r.CodeBit
			if callee := r.program.Callee(call.Target); callee.IsKnown && callee.IsEntry && call.Target != entry {
				call.IsPlain = callee.NeedsOtherSet
				calls = append(calls, call)
			}
		}
	}
	return calls
}

// sitesByValue returns a site with no known targets for each call whose target came from the value of a register.
func (r *recorder) sitesByValue() (sites []Site) {
	for _, seen := range r.calls {
		if call := seen.what; seen.byValue {
			sites = append(sites, Site{At: call.At, Depth: call.Depth, Tail: call.Tail})
		}
	}
	for _, seen := range r.sites {
		if site := &seen.what; site.HasTargets() {
			sites = append(sites, Site{At: site.At, Depth: site.Depth, Tail: site.Tail})
		}
	}
	return sites
}

// lastSightings returns what the last visit to each block found.
func lastSightings[T any](all []sighting[T]) (last []T) {
	for i := range all {
		if seen := &all[i]; seen.visit == seen.block.visits {
			if last == nil {
				last = make([]T, 0, len(all)-i)
			}
			last = append(last, seen.what)
		}
	}
	return last
}
