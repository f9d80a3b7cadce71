package code

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// corrector adds to the compiler's graph what the machine code has beyond it, as after
// a rebuild that left the records behind, or a link that gave a name to other code.
type corrector struct {
	*compilerMatch
	theirIDs map[graph.ID]graph.ID // by our ID
}

func (m *compilerMatch) correctCompiler() {
	c := corrector{m, map[graph.ID]graph.ID{}}
	recorded := graph.ID(len(m.Compiler.Functions))
	for theirs := range recorded {
		if ours, isMatched := m.ours[theirs]; isMatched {
			c.theirIDs[ours] = theirs
		}
	}
	var corrected []string
	for theirs := range recorded {
		ours, isMatched := m.ours[theirs]
		if isMatched && m.Compiler.Functions[theirs].Source == graph.FromCompiler && c.correct(theirs, &m.graph.Functions[ours]) {
			corrected = append(corrected, m.Compiler.Functions[theirs].Name)
		}
	}
	if corrected != nil {
		m.Compiler.Notes = append(m.Compiler.Notes, "the machine code of "+status.Examples(corrected)+
			" has more than the compiler's records say, and that is added to them (are they left from an earlier build?)")
	}
}

// correct reports whether the record needed more than is usual.
func (c *corrector) correct(id graph.ID, code *graph.Function) (changed bool) {
	if code.Has(graph.Undecodable) {
		return false
	}
	missing := c.missingCallees(id, code) // may move the compiler's functions
	f := &c.Compiler.Functions[id]
	isStale := f.Has(graph.StaleRecord)
	f.Reasons = slices.DeleteFunc(f.Reasons, func(r graph.Reason) bool { return r.Kind == graph.StaleRecord })
	if code.Frame > f.Frame+c.uncountedBytes(code) || isStale {
		changed = code.Frame > f.Frame+graph.UnrecordedBytes && !f.Has(graph.MissingFrame) && !f.Has(graph.DynamicFrame)
		f.RaiseFrame(code.Frame)
	}
	for _, callee := range missing {
		f.Calls = append(f.Calls, graph.Call{To: callee, Depth: f.Frame})
		changed = true
	}
	hasSites := len(f.Sites) > 0
	for _, site := range code.Sites {
		// A jump through a pointer may be a switch, of which a record that is up to date knows better.
		if site.Rule == graph.Unresolved && !hasSites && (isStale || !site.Tail) {
			f.Sites = append(f.Sites, graph.Site{Depth: f.Frame, At: c.graph.Resolve(site.At)})
			changed = true
		}
	}
	for _, r := range code.Reasons {
		if r.Kind.IsGap() && (isStale || r.Kind == graph.DynamicFrame) && !f.Has(r.Kind) {
			f.Reasons = append(f.Reasons, r)
			changed = true
		}
	}
	return changed
}

// uncountedBytes is what a function that calls nothing may use without the compiler counting it.
func (c *corrector) uncountedBytes(code *graph.Function) int64 {
	if !slices.ContainsFunc(code.Calls, func(call graph.Call) bool { return !call.Tail }) {
		return c.convention.RedZone
	}
	return 0
}

// missingCallees returns, in the compiler's graph, what the code calls and the record does not.
func (c *corrector) missingCallees(id graph.ID, code *graph.Function) (missing []graph.ID) {
	known, knownNames := map[graph.ID]bool{}, map[string]bool{}
	for _, theirs := range calleesOf(c.Compiler, &c.Compiler.Functions[id], true) {
		if ours, isMatched := c.ours[theirs]; isMatched {
			known[ours] = true
		}
		knownNames[c.Compiler.Functions[theirs].Name] = true
	}
	// Where the record has indirect calls, they stand for whatever the code reaches through a table.
	for _, ours := range calleesOf(c.graph, code, len(c.Compiler.Functions[id].Sites) == 0) {
		callee := &c.graph.Functions[ours]
		name := symname.Unversioned(callee.Name)
		isKnown := known[ours] || knownNames[name] || slices.ContainsFunc(callee.Aliases, func(alias string) bool { return knownNames[alias] })
		theirs, isRecorded := c.theirIDs[ours]
		hasBody := isRecorded && c.Compiler.Functions[theirs].Source != graph.External
		if isKnown || callee == code || (!hasBody && isSupport(name)) {
			continue
		}
		if !isRecorded {
			theirs = c.Compiler.Add(graph.Function{Name: name})
			c.theirIDs[ours] = theirs
		}
		known[ours] = true
		missing = append(missing, theirs)
	}
	return missing
}

func calleesOf(g *graph.Graph, f *graph.Function, withSites bool) (callees []graph.ID) {
	for _, call := range f.Calls {
		callees = append(callees, call.To)
	}
	seen := map[graph.SetID]bool{}
	for _, site := range f.Sites {
		if withSites && site.Rule == graph.ByTable && !seen[site.Targets] {
			seen[site.Targets] = true
			callees = append(callees, g.Set(site.Targets)...)
		}
	}
	return callees
}

// isSupport knows the helpers and stubs that no record lists, and that its figures are known to leave out.
func isSupport(name string) bool {
	return (strings.HasPrefix(name, "_") && !strings.HasPrefix(name, "_Z")) || strings.HasPrefix(name, "sub_") || name == "mcount" || frame.IsHelper(name)
}
