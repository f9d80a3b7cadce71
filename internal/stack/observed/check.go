package observed

import (
	"cmp"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// Proof is the kind of a Contradiction of what was read from the machine code.
const Proof graph.Kind = "proof"

// Contradiction is something that the analysis relies on, and that a run did not keep to.
type Contradiction struct {
	Kind     graph.Kind // the assumption, or Proof
	Function graph.ID
	// Callee is set for a call that should not have happened. Otherwise the figures are
	// bytes of the frame or, for a recursion limit, activations.
	Callee        *graph.ID
	Allowed, Seen int64
}

// Verdict is how a Run stands to a solved graph.
type Verdict struct {
	*Run
	Contradictions []Contradiction
	// Targets holds, for each function whose calls are in doubt, those that it was seen to make.
	Targets map[graph.ID][]graph.ID
	// Proposed holds the functions for which Propose has put those into the graph,
	// with how many of their indirect calls were not seen to run.
	Proposed map[graph.ID]int
}

// Check holds a result to a run.
func Check(result *bound.Result, run *Run) *Verdict {
	v := &Verdict{Run: run, Targets: map[graph.ID][]graph.ID{}}
	for _, id := range slices.Sorted(maps.Keys(run.Functions)) {
		v.checkFunction(result, id)
	}
	for _, call := range slices.SortedFunc(maps.Keys(run.Calls), compareCalls) {
		v.checkCall(result.Graph, call)
	}
	return v
}

func compareCalls(a, b Call) int {
	return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.At, b.At), cmp.Compare(rank(a), rank(b)))
}

func rank(c Call) int {
	if c.ViaLibrary {
		return 1
	}
	return 0
}

// Exceeds reports whether a run used more than a root's bound. The Verdict may be nil.
func (v *Verdict) Exceeds(root bound.Root, u bound.Usage) bool {
	return v != nil && u.Verdict != bound.Unknown && v.Seen(root.Function).Total > u.Bytes
}

func (v *Verdict) checkFunction(result *bound.Result, id graph.ID) {
	seen := v.Seen(id)
	if result.IsNeverCalled(id) && seen.HasRun {
		v.Contradictions = append(v.Contradictions, Contradiction{Kind: graph.NeverCalled, Function: id})
	}
	if limit := result.RecursionLimit(id); limit > 0 && seen.Activations > limit {
		v.Contradictions = append(v.Contradictions, Contradiction{Kind: graph.RecursionLimit, Function: id, Allowed: limit, Seen: seen.Activations})
	}
	if kind, isSized := frameRestsOn(result, id); isSized && seen.Frame > result.Frame(id) {
		v.Contradictions = append(v.Contradictions, Contradiction{Kind: kind, Function: id, Allowed: result.Frame(id), Seen: seen.Frame})
	}
}

func frameRestsOn(result *bound.Result, id graph.ID) (kind graph.Kind, isSized bool) {
	kind = Proof
	for _, f := range result.OwnFindings(id) {
		switch {
		case f.Kind.IsFrameGap():
			return "", false
		case f.Kind == graph.UserFrame, f.Kind == graph.CompilerFrame && kind == Proof:
			kind = f.Kind
		}
	}
	return kind, true
}

func (v *Verdict) checkCall(g *graph.Graph, call Call) {
	certain := findRoute(g, v.Run, call, false)
	if certain.isFound {
		return
	}
	if suspect, found := certain.onlySuspect(); found && !slices.Contains(v.Targets[suspect], call.To) {
		v.Targets[suspect] = append(v.Targets[suspect], call.To)
	}
	assumed := findRoute(g, v.Run, call, true)
	// With no library function on the way, a handler that has no hooks must have made the call.
	if assumed.isFound || assumed.isOpen || call.ViaLibrary && len(assumed.doubts) == 0 {
		return
	}
	c := Contradiction{Kind: Proof, Function: call.From, Callee: &call.To}
	if len(assumed.doubts) > 0 {
		c.Kind, c.Function = assumed.doubts[0].rule.Kind(), assumed.doubts[0].function
	} else if source := g.Functions[call.From].Source; source == graph.FromCompiler {
		c.Kind = graph.CompilerFrame
	}
	if !slices.ContainsFunc(v.Contradictions, func(old Contradiction) bool {
		return old.Function == c.Function && old.Callee != nil && *old.Callee == call.To
	}) {
		v.Contradictions = append(v.Contradictions, c)
	}
}

// Propose gives the observed targets to the indirect calls that have none but guessed ones,
// so that solving the graph again shows what would then be left unknown.
func (v *Verdict) Propose(g *graph.Graph) {
	ran := map[uint64]bool{}
	for call := range v.Calls {
		ran[call.At] = true
	}
	v.Proposed = map[graph.ID]int{}
	jumpers := findJumpers(g, v.Run)
	for _, id := range slices.Sorted(maps.Keys(v.Targets)) {
		f, idle := &g.Functions[id], 0
		if slices.ContainsFunc(f.Sites, func(s graph.Site) bool { return s.Rule == graph.ByUser }) {
			continue
		}
		for _, site := range f.Sites {
			if site.Rule.IsOpen() && site.At.InCode && !site.Tail && !ran[site.At.Address] {
				idle++
			}
		}
		if v.Targets[id] = jumpers.widen(g, f, v.Targets[id]); f.SetTargets(g.AddSet(v.Targets[id])) {
			v.Proposed[id] = idle
		}
	}
}
