// Package gnatstack gives the results of stack analysis in the forms of AdaCore's
// GNATstack: its report, its template of annotations, its VCG graph and its XML.
package gnatstack

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack"
	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
	"github.com/innards-dev/innards/internal/stack/report"
	"github.com/innards-dev/innards/internal/status"
)

// Roots chooses the entry points. The zero value is the main program and the tasks.
type Roots struct {
	Names   []string       // in any case
	Pattern *regexp.Regexp // unused if there are Names
	All     bool
}

// Options is what GNATstack's switches say about the analysis and the report.
type Options struct {
	Roots                  Roots
	DynamicFrame, External *int64
	CycleWeight            int64
	AllCycles              bool

	Details       string // the letters of -W
	Targets       string // the letters of -t
	LargestFrames int
	HidePaths     bool
	SortByName    bool
	Verbose       bool
	Symbols       bool // give link names too
}

// Report is a solved graph, as GNATstack sees it.
type Report struct {
	native  *report.Report
	result  *bound.Result
	graph   *graph.Graph
	index   *names.Index
	options Options

	doubts  []doubt            // by function: about its own frame
	cycles  map[graph.ID][]int // the numbers of the listed cycles that pass a function
	gaps    gaps
	wrapper graph.ID // in which the run-time library runs a task's body, or graph.NoFunction
	entries []entry
}

// indirectCall is not in the graph. It stands for the targets that are not known.
const indirectCall = graph.NoFunction - 1

// Analyze solves a graph. What a reader must know, and the forms have no place for, goes to the log.
func Analyze(g *graph.Graph, o Options, log status.Log) (*Report, error) {
	index := names.New(g)
	index.IgnoreCase = true
	analysis := stack.Options{
		All: o.Roots.All, DynamicFrame: o.DynamicFrame, External: o.External, CycleWeight: o.CycleWeight, AllCycles: o.AllCycles,
	}
	if o.Roots.Names == nil && o.Roots.Pattern != nil {
		analysis.Patterns = []*regexp.Regexp{o.Roots.Pattern}
	} else if o.Roots.Names != nil {
		analysis.Functions = findAll(index, o.Roots.Names, log)
		if analysis.Functions == nil {
			return nil, errors.New("-e: no entry point was found")
		}
	}
	analysis.NoTasks = true
	result, err := stack.Analyze(g, analysis)
	if err != nil {
		return nil, err
	}
	r := &Report{native: report.New(result, report.Options{}), result: result, graph: g, index: names.New(g), options: o}
	r.wrapper = r.findWrapper()
	r.findDoubts()
	r.findEntries()
	r.note(log)
	return r, nil
}

func findAll(index *names.Index, wanted []string, log status.Log) (ids []graph.ID) {
	for _, name := range wanted {
		found := index.Find(name)
		ids = append(ids, found...)
		if len(found) == 0 {
			log.Warn(index.Missing(name))
		}
	}
	return ids
}

func (r *Report) note(log status.Log) {
	for _, note := range r.graph.Notes {
		log.Say("note: " + note)
	}
	beyondGNATstack := []graph.Kind{graph.AddressTaken, graph.Prototype, graph.PointerFlow, graph.TypedMemory, graph.UnpatchedCode, graph.GuessedExtent}
	var said []graph.Kind
	for _, f := range r.result.Assumptions {
		if slices.Contains(beyondGNATstack, f.Kind) && !slices.Contains(said, f.Kind) {
			said = append(said, f.Kind)
			log.Say("note: the totals assume that " + report.Meaning(f.Kind))
		}
	}
}

func (r *Report) findWrapper() graph.ID {
	if !slices.ContainsFunc(r.result.Roots, func(root bound.Root) bool { return r.graph.Functions[root.Function].Task }) {
		return graph.NoFunction
	}
	for id := range r.graph.Functions {
		f := &r.graph.Functions[id]
		if f.Source != graph.External && strings.HasPrefix(f.Name, "system__tasking__") && strings.HasSuffix(f.Name, "__stages__task_wrapper") {
			return graph.ID(id)
		}
	}
	return graph.NoFunction
}

// entry is a root, with the wrapper if it is a task.
type entry struct {
	bound.Root
	task, wrapped bool
	total         usage
}

func (r *Report) findEntries() {
	for _, root := range r.result.Roots {
		e := entry{Root: root, task: r.graph.Functions[root.Function].Task, total: r.total(root.Function)}
		if r.options.Verbose {
			e.total.doubts = r.doubtsBelow(root)
		}
		e.wrapped = e.task && r.wrapper != graph.NoFunction
		if e.wrapped {
			own := r.frame(r.wrapper)
			e.total = usage{e.total.bytes + own.bytes, e.total.unknown || own.unknown, e.total.doubts | own.doubts}
		}
		r.entries = append(r.entries, e)
	}
	slices.SortStableFunc(r.entries, func(a, b entry) int {
		if a.total.bytes != b.total.bytes && !r.options.SortByName {
			return cmp.Compare(b.total.bytes, a.total.bytes)
		}
		return strings.Compare(r.name(a.Function), r.name(b.Function))
	})
}

// step is a line of a path.
type step struct {
	function   graph.ID
	dispatched bool
}

// path returns an entry's worst path, which goes on into an unresolved call if it ends at one.
func (r *Report) path(e entry) (path []step) {
	if e.wrapped {
		path = append(path, step{function: r.wrapper})
	}
	steps, _ := r.result.Path(e.Function, 0)
	dispatched := false
	for _, s := range steps {
		path = append(path, step{s.Function, dispatched})
		dispatched = s.Site != nil && s.Site.Rule == graph.ByClass
	}
	if slices.ContainsFunc(r.graph.Functions[steps[len(steps)-1].Function].Sites, isUnresolved) {
		path = append(path, step{function: indirectCall})
	}
	return path
}

func isUnresolved(site graph.Site) bool { return site.Rule == graph.Unresolved }

// callees returns each once. The targets that a rule only guesses may be half the program, so indirectCall stands for them.
func (r *Report) callees(id graph.ID) (callees []graph.ID) {
	if id == indirectCall {
		return nil
	}
	f := &r.graph.Functions[id]
	for _, call := range f.Calls {
		callees = append(callees, call.To)
	}
	for _, site := range f.Sites {
		if site.Rule.IsGuess() {
			callees = append(callees, indirectCall)
		} else {
			callees = append(callees, r.graph.Set(site.Targets)...)
		}
	}
	slices.Sort(callees)
	return slices.Compact(callees)
}

// subprograms returns every function, and indirectCall if it is among their callees.
func (r *Report) subprograms() (ids []graph.ID) {
	indirect := false
	for id := range graph.ID(len(r.graph.Functions)) {
		ids = append(ids, id)
		indirect = indirect || slices.Contains(r.callees(id), indirectCall)
	}
	if indirect {
		ids = append(ids, indirectCall)
	}
	return ids
}

// name puts in angle brackets what Ada's run-time library names in C's way.
func (r *Report) name(id graph.ID) string {
	if id == indirectCall {
		return "indirect call"
	}
	name := r.native.Name(id)
	if strings.HasPrefix(name, "__gnat") {
		return "<" + name + ">"
	}
	return name
}

// definition returns a function's name as its declaration has it, and where that is. The place has no file if it is not known.
func (r *Report) definition(id graph.ID) (name string, at graph.Place) {
	if id == indirectCall {
		return "", at
	}
	f := &r.graph.Functions[id]
	name = r.native.Name(id)
	if f.Ada {
		name = name[strings.LastIndexByte(name, '.')+1:]
	}
	return name, r.graph.Resolve(f.Place)
}
