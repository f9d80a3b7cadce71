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
	// Uncounted holds the functions whose limits on recursion a filter kept from being checked.
	Uncounted []graph.ID
}

// Check holds a result to a run.
func Check(result *bound.Result, run *Run) *Verdict {
	v := &Verdict{Run: run, Targets: map[graph.ID][]graph.ID{}}
	for _, id := range slices.Sorted(maps.Keys(run.Functions)) {
		v.checkFunction(result, id)
	}
	for _, id := range slices.Sorted(maps.Keys(run.Filtered)) {
		if result.RecursionLimit(id) > 0 {
			v.Uncounted = append(v.Uncounted, id)
		}
	}
	c := callChecker{v, newRouter(result.Graph, run), map[pair]bool{}, map[pair]bool{}}
	for _, call := range slices.SortedFunc(maps.Keys(run.Calls), compareCalls) {
		c.check(call)
		if kind, isExcluded := result.Excludes(call.From, call.To); isExcluded && !call.ViaLibrary {
			c.contradict(Contradiction{Kind: kind, Function: call.From, Callee: &call.To})
		}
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

// pair is a function and a callee.
type pair [2]graph.ID

// callChecker adds each pair to a Verdict's Targets once, and once to its Contradictions.
type callChecker struct {
	*Verdict
	router                 *router
	targeted, contradicted map[pair]bool
}

func (v callChecker) check(call Call) {
	certain := v.router.find(call, false)
	if certain.isFound {
		return
	}
	if suspect, found := certain.onlySuspect(); found && !v.targeted[pair{suspect, call.To}] {
		v.targeted[pair{suspect, call.To}] = true
		v.Targets[suspect] = append(v.Targets[suspect], call.To)
	}
	assumed := v.router.find(call, true)
	// With no library function on the way, a handler that has no hooks must have made the call.
	if assumed.isFound || assumed.isOpen || (call.ViaLibrary && len(assumed.doubts) == 0) {
		return
	}
	c := Contradiction{Kind: Proof, Function: call.From, Callee: &call.To}
	if len(assumed.doubts) > 0 {
		c.Kind, c.Function = assumed.doubts[0].rule.Kind(), assumed.doubts[0].function
	} else if v.router.graph.Functions[call.From].Source == graph.FromCompiler {
		c.Kind = graph.CompilerFrame
	}
	v.contradict(c)
}

func (v callChecker) contradict(c Contradiction) {
	if p := (pair{c.Function, *c.Callee}); !v.contradicted[p] {
		v.contradicted[p] = true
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
	jumpers := findJumpers(newRouter(g, v.Run))
	for _, id := range slices.Sorted(maps.Keys(v.Targets)) {
		f, idle := &g.Functions[id], 0
		if slices.ContainsFunc(f.Sites, func(s graph.Site) bool { return s.Rule == graph.ByUser }) {
			continue
		}
		var followed []graph.ID
		isGuessed := false
		for _, site := range f.Sites {
			if site.Rule.IsFollowed() {
				followed = append(followed, g.Set(site.Targets)...)
			}
			isGuessed = isGuessed || site.Rule.IsGuess()
			if site.Rule.IsGuess() && site.At.InCode && !site.Tail && !ran[site.At.Address] {
				idle++
			}
		}
		if !isGuessed && !slices.ContainsFunc(v.Targets[id], func(to graph.ID) bool { return !slices.Contains(followed, to) }) {
			continue
		}
		// The list takes the place of what was followed too, and a run need not have reached all of that.
		v.Targets[id] = slices.Compact(slices.Sorted(slices.Values(append(followed, jumpers.widen(f, v.Targets[id])...))))
		if f.SetTargets(g.AddSet(v.Targets[id])) {
			v.Proposed[id] = idle
		}
	}
}
