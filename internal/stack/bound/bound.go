// Package bound finds the deepest path from every function of a call graph, and
// the reasons why its depth may not be a bound.
//
// The graph is cut into strongly connected components, and each is solved once,
// callees first. All roots share that work, so the time is linear in the size of
// the graph, and nothing here recurses.
package bound

import (
	"cmp"
	"errors"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// Options is what the user says about a graph.
type Options struct {
	Roots []Root
	// Recursion holds the most activations that a function has at once. One that
	// ended in a tail call still counts, as it does in the source.
	Recursion   map[graph.ID]int64
	NeverCalled map[graph.ID]bool
	Exclusions  []Exclusion
	// DynamicFrame and External are the sizes to assume for such functions, if not nil.
	// No frame is taken to be smaller than its known part.
	DynamicFrame, External *int64
	// FreeHooks takes the hooks of -finstrument-functions to need no stack, if nothing else sizes them.
	FreeHooks bool
	// CycleWeight is the least frame of the head of an unbounded cycle, so that it shows in paths.
	CycleWeight int64
	// AllCycles lists every unbounded cycle, rather than one of each strongly connected component.
	AllCycles bool
	// MainStack asks for the total of a Cortex-M main stack. Its handlers must be among the Roots.
	MainStack       bool
	MainStackBudget *int64
	MainStackSize   int64 // 0 if it is not known

	listsNothing, dropsGuesses bool // in the variants of a result
}

// Root is a function at the bottom of a stack.
type Root struct {
	Function graph.ID
	Alias    string   // the name that the user knows it by, if that is one of its aliases
	Twin     graph.ID // tells apart the roots whose code was folded into one Function; zero for its first owner
	Named    bool     // chosen by name or by default, not in bulk, so reports leave nothing out
	Extra    int64
	Budget   *int64
	Priority *int64 // of an exception handler

	HasExtra    bool // the user gave it
	NeedsBudget bool // it fails without one
	// Task, if not nil, is the one that runs Function. Its stack then starts with the function Start, which leads there.
	Task  *graph.Task
	Start graph.ID
	// Traps are the functions of which one may run on top of any point of the task.
	Traps []graph.ID
	// Nested are the functions that may all run on top of any point of it, and of one another.
	Nested []graph.ID
}

// Starts returns the First function, the Traps and the Nested.
func (root Root) Starts() []graph.ID {
	return slices.Concat([]graph.ID{root.First()}, root.Traps, root.Nested)
}

// First returns the function whose paths, total and findings are the root's.
func (root Root) First() graph.ID {
	if root.Task != nil {
		return root.Start
	}
	return root.Function
}

// Verdict is how far a figure can be trusted. Greater is worse.
type Verdict uint8

// The verdicts.
const (
	Bound   Verdict = iota // proven
	Assumed                // a bound if the assumptions hold
	Unknown                // only what the known part needs
)

func (v Verdict) String() string { return [...]string{"bound", "assumed", "unknown"}[v] }

// Usage is what a stack needs, and what it has.
type Usage struct {
	Bytes   int64
	Verdict Verdict
	Budget  *int64
	// Size is what the program gives the stack, or 0 if that is not known.
	Size        int64
	NeedsBudget bool
}

// Fails reports whether there is a budget that is not shown to be enough, or none where one is needed.
func (u Usage) Fails() bool {
	if u.Budget == nil {
		return u.NeedsBudget
	}
	return u.Verdict == Unknown || u.Bytes > *u.Budget
}

// Result is a solved graph. Its methods are not safe for concurrent use.
type Result struct {
	Graph *graph.Graph
	Roots []Root
	// Unknowns and Assumptions are those that the roots reach. Unknowns come most costly first.
	Unknowns, Assumptions []Finding
	// Cycles are the unbounded ones that the roots reach. MoreCycles is set if Options.AllCycles met its cap.
	Cycles     []Cycle
	MoreCycles bool
	MainStack  *MainStack
	// Unapplied has a function of each exclusion that was left out, since it needs too many copies.
	Unapplied []graph.ID

	options    Options
	net        *network
	components [][]node // callees first
	frames     []int64  // by function
	paths      paths
	worst      []path    // by node
	verdicts   []Verdict // by node
	entry      []int64   // by node: a depth at which a root reaches it, or unreached
	limited    map[graph.ID]bool
	relied     map[graph.ID][]graph.Reason // the exclusions that changed something
	index      findingIndex
}

const unreached = -1

// Solve analyses a graph, which it does not change.
func Solve(g *graph.Graph, o Options) (*Result, error) {
	r := &Result{Graph: g, Roots: o.Roots, options: o, limited: map[graph.ID]bool{}, relied: map[graph.ID][]graph.Reason{}}
	r.buildNetwork()
	r.addContexts()
	r.applyExclusions()
	r.components = r.net.components(r.rootNodes())
	r.findEntryDepths()
	r.solveComponents()
	if !o.listsNothing {
		r.collectFindings()
	}
	if o.MainStack && g.Vectors != nil {
		r.MainStack = r.nestHandlers()
	}
	if r.paths.overflowed {
		return nil, errors.New("a path needs more than 2^60 bytes: a frame size or a recursion limit is wrong")
	}
	return r, nil
}

// Again solves the graph once more, after a change to it.
func (r *Result) Again() (*Result, error) { return Solve(r.Graph, r.options) }

func (r *Result) rootNodes() []node {
	nodes := make([]node, len(r.Roots))
	for i, root := range r.Roots {
		nodes[i] = node(root.First())
		for _, trap := range slices.Concat(root.Traps, root.Nested) {
			nodes = append(nodes, node(trap))
		}
	}
	return nodes
}

// findEntryDepths goes through the components callers first. Depth gained inside one is not counted.
func (r *Result) findEntryDepths() {
	r.entry = slices.Repeat([]int64{unreached}, r.net.size())
	for _, v := range r.rootNodes() {
		r.entry[v] = 0
	}
	for _, members := range slices.Backward(r.components) {
		depth := int64(unreached)
		for _, n := range members {
			depth = max(depth, r.entry[n])
		}
		if depth == unreached {
			continue
		}
		for _, n := range members {
			for _, a := range r.net.out(n) {
				r.entry[a.to] = max(r.entry[a.to], min(depth+a.depth, tooDeep))
			}
		}
		for _, n := range members {
			r.entry[n] = depth
		}
	}
}

// Total returns the bytes on the worst path from any function, reachable or not.
func (r *Result) Total(f graph.ID) int64 { return r.paths.bytes(r.worst[f]) }

// Verdict returns the verdict on a function's Total.
func (r *Result) Verdict(f graph.ID) Verdict { return r.verdicts[f] }

// Frame returns the size taken for a function itself, after Options.
func (r *Result) Frame(f graph.ID) int64 { return r.frames[f] }

// IsNeverCalled reports whether Options says so.
func (r *Result) IsNeverCalled(f graph.ID) bool { return r.options.NeverCalled[f] }

// RecursionLimit returns the limit that Options gives a function, or 0.
func (r *Result) RecursionLimit(f graph.ID) int64 { return r.options.Recursion[f] }

// Reachable reports whether a function is a root, or may be called from one.
func (r *Result) Reachable(f graph.ID) bool { return r.entry[r.reachedAs(node(f))] != unreached }

// reachedAs returns the one of a node and its copies that has the deepest path from a root through it.
func (r *Result) reachedAs(v node) node {
	best := v
	for _, other := range r.net.copies[v] {
		if r.entry[other] != unreached && (r.entry[best] == unreached || r.costAt(other) > r.costAt(best)) {
			best = other
		}
	}
	return best
}

func (r *Result) costAt(v node) int64 { return r.entry[v] + r.paths.bytes(r.worst[v]) }

// Excludes reports whether an exclusion says that one function never calls another, and why.
func (r *Result) Excludes(caller, callee graph.ID) (_ graph.Kind, found bool) {
	for i := range r.options.Exclusions {
		if e := &r.options.Exclusions[i]; e.Times == 0 && e.Callees[callee] && slices.Contains(e.From, caller) {
			return e.Reason.Kind, true
		}
	}
	return "", false
}

// Usage returns a root's Total and its Extra.
func (r *Result) Usage(root Root) Usage {
	u := Usage{Bytes: r.Total(root.First()) + r.Extra(root), Verdict: r.Verdict(root.First()), Budget: root.Budget, NeedsBudget: root.NeedsBudget}
	if root.Task != nil {
		u.Size = root.Task.Stack
	}
	for _, trap := range slices.Concat(root.Traps, root.Nested) {
		u.Verdict = max(u.Verdict, r.Verdict(trap))
	}
	return u
}

// Extra returns what a root needs besides the worst path of its own code.
func (r *Result) Extra(root Root) int64 {
	var worst int64
	for _, trap := range root.Traps {
		worst = max(worst, r.Total(trap))
	}
	for _, nested := range root.Nested {
		worst += r.Total(nested)
	}
	return root.Extra + worst
}

// LargestFrames returns up to n defined functions, reachable or not, largest Frame first.
func (r *Result) LargestFrames(n int) []graph.ID {
	if n <= 0 {
		return nil
	}
	var defined []graph.ID
	for id := range r.Graph.Functions {
		if f := &r.Graph.Functions[id]; f.Source != graph.External && !f.StartsTask {
			defined = append(defined, graph.ID(id))
		}
	}
	slices.SortFunc(defined, func(a, b graph.ID) int {
		return cmp.Or(cmp.Compare(r.frames[b], r.frames[a]), cmp.Compare(a, b))
	})
	return defined[:min(n, len(defined))]
}
