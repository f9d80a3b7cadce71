package gnatstack

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// doubt is a set of GNATstack's reasons not to trust a figure.
type doubt uint8

const (
	unbounded doubt = 1 << iota
	assumedUnbounded
	unresolved
	assumedExternal
	cyclic
)

// usage is a frame or a total.
type usage struct {
	bytes   int64
	unknown bool
	doubts  doubt
}

// gaps are what the roots reach, under three of GNATstack's four headings. The cycles are in the result.
// A size that -d or -u assumes leaves its function in the list.
type gaps struct {
	unbounded, external, indirect []gap
}

// gap is a function and its reasons of one class.
type gap struct {
	function graph.ID
	reasons  []graph.Reason
}

// hidesCalls tells the gaps in a function's calls from those in its frame.
func hidesCalls(kind graph.Kind) bool {
	return kind == graph.IndirectCall || kind == graph.MissingCalls || kind == graph.AmbiguousName || kind == graph.StaleRecord
}

func (r *Report) findDoubts() {
	r.doubts, r.cycles = make([]doubt, len(r.graph.Functions)), map[graph.ID][]int{}
	for id := range graph.ID(len(r.graph.Functions)) {
		r.classify(id)
	}
	for _, id := range r.result.Recursive() {
		r.doubts[id] |= cyclic
	}
	for i, cycle := range r.result.Cycles {
		for _, id := range cycle.Functions {
			r.cycles[id] = append(r.cycles[id], i+1)
		}
	}
	for _, list := range [...][]gap{r.gaps.unbounded, r.gaps.external, r.gaps.indirect} {
		slices.SortStableFunc(list, func(a, b gap) int { return cmp.Compare(r.name(a.function), r.name(b.function)) })
	}
}

func (r *Report) classify(id graph.ID) {
	f, reachable := &r.graph.Functions[id], r.result.Reachable(id)
	if f.Source == graph.External {
		r.doubts[id] = unresolved
		if r.options.External != nil {
			r.doubts[id] = assumedExternal
		}
		if reachable {
			r.gaps.external = append(r.gaps.external, gap{function: id})
		}
		return
	}
	var inFrame, inCalls []graph.Reason
	for _, reason := range f.Reasons {
		switch {
		case !reason.Kind.IsGap():
		case hidesCalls(reason.Kind):
			inCalls = append(inCalls, reason)
		case reason.Kind == graph.DynamicFrame && r.options.DynamicFrame != nil:
			inFrame = append(inFrame, reason)
			r.doubts[id] |= assumedUnbounded
		default:
			inFrame = append(inFrame, reason)
			r.doubts[id] |= unbounded
		}
	}
	for _, site := range f.Sites {
		if isUnresolved(site) {
			inCalls = append(inCalls, graph.Reason{Kind: graph.IndirectCall, At: site.At})
		}
	}
	if inFrame != nil && (reachable || id == r.wrapper) {
		r.gaps.unbounded = append(r.gaps.unbounded, gap{id, inFrame})
	}
	if inCalls != nil && reachable {
		r.gaps.indirect = append(r.gaps.indirect, gap{id, inCalls})
	}
}

func (r *Report) accurate() bool {
	return len(r.result.Cycles)+len(r.gaps.unbounded)+len(r.gaps.external)+len(r.gaps.indirect) == 0
}

func (r *Report) frame(id graph.ID) usage {
	if id == indirectCall {
		return usage{unknown: true, doubts: unresolved}
	}
	doubts := r.doubts[id]
	return usage{bytes: r.result.Frame(id), unknown: doubts&(unbounded|unresolved|cyclic) != 0, doubts: doubts}
}

// total leaves out the doubts, which take a search to find.
func (r *Report) total(id graph.ID) usage {
	if id == indirectCall {
		return usage{unknown: true}
	}
	return usage{bytes: r.result.Total(id), unknown: r.result.Verdict(id) == bound.Unknown}
}

// doubtsBelow returns the doubts about all that a root reaches, on its worst path or off it.
func (r *Report) doubtsBelow(root bound.Root) (doubts doubt) {
	var reached bound.Reached
	if r.native.Abridges(root) {
		reached = r.result.Sample(root.Function)
	} else {
		reached = r.result.Findings(root.Function)
	}
	for _, i := range reached.Unknowns {
		f := &r.result.Unknowns[i]
		doubts |= r.doubts[f.Function]
		if hidesCalls(f.Kind) {
			doubts |= unresolved
		}
	}
	for _, i := range reached.Assumptions {
		doubts |= r.doubts[r.result.Assumptions[i].Function]
	}
	return doubts
}

// closed returns a cycle's functions with the first again at the end.
func closed(cycle bound.Cycle) []graph.ID { return slices.Concat(cycle.Functions, cycle.Functions[:1]) }
