package bound

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// Finding is a gap or an assumption, and the function that has it.
type Finding struct {
	graph.Reason
	Function graph.ID
	Cycle    *Cycle // if that is its kind
	node     node
}

// Cost returns the known bytes on a deep path from a root through the finding's function.
func (r *Result) Cost(f *Finding) int64 { return r.costAt(f.node) }

// OwnFindings returns a function's gaps and assumptions, without its callees' and without cycles.
func (r *Result) OwnFindings(f graph.ID) (findings []Finding) {
	r.eachFinding(node(f), func(found Finding) { findings = append(findings, found) })
	return findings
}

func (r *Result) eachFinding(v node, found func(Finding)) {
	if i := v - r.net.firstSink(); i >= 0 && v < r.net.nowhere {
		found(Finding{Reason: graph.Reason{Kind: graph.NeverCalled}, Function: r.net.sinks[i], node: v})
	}
	if !r.isFunction(v) {
		return
	}
	id := r.function(v)
	f := &r.Graph.Functions[id]
	add := func(reason graph.Reason) { found(Finding{Reason: reason, Function: id, node: v}) }
	bytes, assumed := r.assumedFrame(f)
	switch {
	case assumed && r.options.External == nil && f.Source == graph.External:
		add(graph.Reason{Kind: graph.TracingHook})
	case assumed && f.Source == graph.External:
		add(graph.Reason{Kind: graph.UserFrame, Detail: fmt.Sprint("with -u ", bytes)})
	case assumed:
		add(graph.Reason{Kind: graph.UserFrame, Detail: fmt.Sprint("with -d ", bytes)})
	case f.Source != graph.FromCode:
		if kind := kindOfSource(f.Source); !f.Has(kind) {
			add(graph.Reason{Kind: kind})
		}
	}
	for _, reason := range f.Reasons {
		if !assumed || (reason.Kind != graph.DynamicFrame && reason.Kind != graph.ExternalCall) {
			add(reason)
		}
	}
	for _, reason := range r.relied[id] {
		add(reason)
	}
	// Each rule is assumed once, but every unresolved site is a gap of its own. A library's fact is among the Reasons.
	rules := uint(1) << graph.ByLibrary
	for _, site := range f.Sites {
		if kind := site.Rule.Kind(); kind == graph.IndirectCall || (kind != "" && rules&(1<<site.Rule) == 0) {
			add(graph.Reason{Kind: kind, At: site.At, Detail: site.Detail})
		}
		rules |= 1 << site.Rule
		if site.IsNarrowed && site.Rule.IsGuess() && rules&(1<<graph.ByFlow) == 0 {
			add(graph.Reason{Kind: graph.PointerFlow, At: site.At})
			rules |= 1 << graph.ByFlow
		}
		if site.MayLeave && site.Rule.IsFollowed() && rules&(1<<graph.ByAddressTaken) == 0 {
			add(graph.Reason{Kind: graph.AddressTaken, At: site.At})
			rules |= 1 << graph.ByAddressTaken
		}
	}
	if r.limited[id] {
		add(graph.Reason{Kind: graph.RecursionLimit, Detail: fmt.Sprint("at most ", r.options.Recursion[id], " at once")})
	}
}

func kindOfSource(s graph.Source) graph.Kind {
	return [...]graph.Kind{graph.External: graph.ExternalCall, graph.FromCompiler: graph.CompilerFrame, graph.FromUser: graph.UserFrame}[s]
}

func (r *Result) collectFindings() {
	for i := range r.Cycles {
		if c := &r.Cycles[i]; c.Guessers != nil || c.Breakers != nil {
			r.Unknowns = append(r.Unknowns, Finding{Reason: graph.Reason{Kind: graph.Cycle}, Function: c.Functions[0], Cycle: c, node: c.node})
		}
	}
	for origin := range r.net.nowhere {
		v := r.reachedAs(origin)
		if r.entry[v] == unreached {
			continue
		}
		r.eachFinding(v, func(f Finding) {
			if f.Kind.IsGap() {
				r.Unknowns = append(r.Unknowns, f)
				return
			}
			if r.Assumptions == nil && f.Kind == graph.CompilerFrame { // then nearly every function has one
				r.Assumptions = make([]Finding, 0, len(r.frames))
			}
			r.Assumptions = append(r.Assumptions, f)
		})
	}
	slices.SortStableFunc(r.Unknowns, func(a, b Finding) int { return cmp.Compare(r.Cost(&b), r.Cost(&a)) })
}
