// Package report prints a solved graph: as text, JSON or DOT, as the configuration
// that would close its unknowns, and as the changes since an earlier run.
package report

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
	"github.com/innards-dev/innards/internal/stack/observed"
	"github.com/innards-dev/innards/internal/status"
)

// Options chooses what a report holds.
type Options struct {
	Verbose       bool
	LargestFrames int
	Baseline      *Baseline         // may be nil
	Observed      *observed.Verdict // may be nil
	Marks         *observed.Marks   // may be nil, and is if there is Observed
}

// Report is a result that is ready to be printed. The strings that its methods return are not escaped.
type Report struct {
	result  *bound.Result
	graph   *graph.Graph
	options Options
	index   *names.Index
	sources []string // a cache of Name, by function
	bulk    bool     // there are too many roots to list everything for each

	calm         func() *bound.Result // the result without aborts, or nil
	sitesThrough func() map[string][]graph.Site
	sortedSets   map[graph.SetID][]graph.ID
}

// Whole lists for every root would be quadratic. They are given for a few roots, and for a small graph.
const (
	fewRoots        = 16
	smallProduct    = 250_000
	bulkStepsListed = 10
)

// New returns a report of a result.
func New(result *bound.Result, o Options) *Report {
	g, roots := result.Graph, len(result.Roots)
	r := &Report{
		result: result, graph: g, options: o, index: names.New(g), sources: make([]string, len(g.Functions)),
		bulk: roots > fewRoots && roots > smallProduct/len(g.Functions), sortedSets: map[graph.SetID][]graph.ID{},
	}
	r.calm, r.sitesThrough = sync.OnceValue(r.solveWithoutAborts), sync.OnceValue(r.findSitesThrough)
	return r
}

// Abridges reports whether a root's lists are to be cut short.
func (r *Report) Abridges(root bound.Root) bool { return r.bulk && !root.Named }

// Name returns a function's name in the source.
func (r *Report) Name(id graph.ID) string {
	if r.sources[id] == "" {
		r.sources[id] = names.Source(&r.graph.Functions[id])
		if f := &r.graph.Functions[id]; f.IsFurther && r.index.IsInOtherFile(id) {
			r.sources[id] = filepath.Base(f.Object) + ":" + r.sources[id]
		}
	}
	return r.sources[id]
}

// symbol returns the link name, with the file for a static that has namesakes.
func (r *Report) symbol(id graph.ID) string {
	if f := &r.graph.Functions[id]; f.Unit == "" {
		return f.Name
	}
	return r.index.Unique(id)
}

// Title returns the Name, or for a static with namesakes, one that tells it from them.
func (r *Report) Title(id graph.ID) string {
	symbol, link := r.symbol(id), r.graph.Functions[id].Name
	if symbol == link {
		return r.Name(id)
	}
	if r.Name(id) == link {
		return symbol
	}
	return r.Name(id) + " (" + symbol + ")"
}

func (r *Report) functionTitle(root bound.Root) string {
	return cmp.Or(root.Alias, r.Title(root.Function))
}

// rootTitle returns "logger (logger_main)" for a task with a name.
func (r *Report) rootTitle(root bound.Root) string {
	switch {
	case root.Task == nil || root.Task.Name == "":
		return r.functionTitle(root)
	case root.Task.Entry == graph.NoFunction:
		return root.Task.Name + " " + r.functionTitle(root)
	}
	return root.Task.Name + " (" + r.functionTitle(root) + ")"
}

// Where returns "file:line" if that is known, else the address, else "".
func (r *Report) Where(p graph.Place) string {
	p = r.graph.Resolve(p)
	p.Column = 0
	if strings.Contains(p.File, "/../") { // as in libraries built out of tree
		p.File = path.Clean(p.File)
	}
	return p.String()
}

// placeOf returns at, or the function's own place if at is empty.
func (r *Report) placeOf(id graph.ID, at graph.Place) graph.Place {
	return cmp.Or(at, r.graph.Functions[id].Place)
}

// Figure returns "296", or "296+?" for the known part of an unknown.
func Figure(bytes int64, verdict bound.Verdict) string {
	if verdict == bound.Unknown {
		return strconv.FormatInt(bytes, 10) + "+?"
	}
	return strconv.FormatInt(bytes, 10)
}

// deepestFirst returns the roots in that order.
func (r *Report) deepestFirst() []bound.Root {
	type key struct {
		bytes int64
		id    graph.ID
		root  int32
	}
	keys := make([]key, len(r.result.Roots))
	for i, root := range r.result.Roots {
		keys[i] = key{r.result.Usage(root).Bytes, root.Function, int32(i)}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.bytes != b.bytes {
			return cmp.Compare(b.bytes, a.bytes)
		}
		return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.root, b.root))
	})
	roots := make([]bound.Root, len(keys))
	for i, k := range keys {
		roots[i] = r.result.Roots[k.root]
	}
	return roots
}

const mainStackTitle = "(main stack)"

// Failures returns one line on the budgets that fail and on what runs refute, or "".
func (r *Report) Failures() string {
	var over, doubtful []string
	add := func(title string, u bound.Usage) {
		needs := title + " needs " + Figure(u.Bytes, u.Verdict)
		switch {
		case u.Budget == nil:
			doubtful = append(doubtful, needs+" bytes of a stack whose size is not known")
		case u.Bytes > *u.Budget:
			over = append(over, fmt.Sprintf("%s of %d bytes", needs, *u.Budget))
		default:
			doubtful = append(doubtful, fmt.Sprintf("%s of %d bytes", needs, *u.Budget))
		}
	}
	if m := r.result.MainStack; m != nil && m.Fails() {
		add("the main stack", m.Usage)
	}
	for _, root := range r.result.Roots {
		if u := r.result.Usage(root); u.Fails() {
			add(r.rootTitle(root), u)
		}
	}
	phrases := r.refutations()
	if failures := slices.Concat(over, doubtful); len(failures) > 0 {
		phrases = append(phrases, "over budget, or not shown to be within it: "+status.Examples(failures))
	}
	return strings.Join(phrases, "; ")
}

// handlerAssumptions returns what the main stack takes on trust, beyond what its handlers do.
func (r *Report) handlerAssumptions() (findings []bound.Finding) {
	if m := r.result.MainStack; m != nil {
		for _, id := range m.Skipped {
			findings = append(findings, bound.Finding{Reason: graph.Reason{Kind: graph.NeverCalled}, Function: id})
		}
		if m.Omitted > 0 && r.graph.Vectors.IsBaseline {
			findings = append(findings, bound.Finding{Reason: graph.Reason{Kind: graph.BaselineCore}, Function: r.graph.Vectors.Vectors[0].Handler})
		}
		for _, id := range m.Spinning {
			findings = append(findings, bound.Finding{Reason: graph.Reason{Kind: graph.SpinningHandler}, Function: id})
		}
		for _, id := range m.Prioritised {
			findings = append(findings, bound.Finding{Reason: graph.Reason{Kind: graph.UserPriority}, Function: id})
		}
		for _, id := range m.PrioritisedByCode {
			findings = append(findings, bound.Finding{Reason: graph.Reason{Kind: graph.CodePriority}, Function: id})
		}
	}
	return findings
}
