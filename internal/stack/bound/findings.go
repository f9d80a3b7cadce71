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
func (r *Result) Cost(f *Finding) int64 { return r.entry[f.node] + r.paths.bytes(r.worst[f.node]) }

// OwnFindings returns a function's gaps and assumptions, without its callees' and without cycles.
func (r *Result) OwnFindings(f graph.ID) (findings []Finding) {
	r.eachFinding(node(f), func(found Finding) { findings = append(findings, found) })
	return findings
}

func (r *Result) eachFinding(v node, found func(Finding)) {
	if i := v - r.net.firstSink(); i >= 0 {
		found(Finding{Reason: graph.Reason{Kind: graph.NeverCalled}, Function: r.net.sinks[i], node: v})
	}
	if !r.isFunction(v) {
		return
	}
	id, f := graph.ID(v), &r.Graph.Functions[v]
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
	var rules uint // each is assumed once, but every unresolved site is a gap of its own
	for _, site := range f.Sites {
		if kind := site.Rule.Kind(); kind == graph.IndirectCall || (kind != "" && rules&(1<<site.Rule) == 0) {
			add(graph.Reason{Kind: kind, At: site.At, Detail: site.Detail})
		}
		rules |= 1 << site.Rule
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
			head := c.Functions[0]
			r.Unknowns = append(r.Unknowns, Finding{Reason: graph.Reason{Kind: graph.Cycle}, Function: head, Cycle: c, node: node(head)})
		}
	}
	for v := range node(r.net.size()) {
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
