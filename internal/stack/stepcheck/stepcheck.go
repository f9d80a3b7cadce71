// Package stepcheck holds a call graph against a run that package steplog observed. Only tests and tools use it.
//
// Each call that ran must be an edge of the graph in the context that it ran in, made no deeper than the graph says,
// and the stack pointer must stay within each function's frame. What the graph reports as a gap is excused.
//
// The graph has no edge to code that it counts as a part of the caller: a veneer, a shared
// prologue, a cold part. The stack and the calls of such code are held against the caller. If f calls
// __riscv_save_4 at depth 0, and a veneer at depth 32 that jumps to g, then f's frame must cover
// what __riscv_save_4 used, and f must have an edge to g of depth 32 at the call or at the jump.
package stepcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/steplog"
	"github.com/innards-dev/innards/internal/symname"
)

// Result is what a check found. Its counts are of distinct calls and functions.
type Result struct {
	Faults                      []string // each begins with its kind and a colon
	Calls, ExcusedCalls         int
	Functions, ExcusedFunctions int
	// IndirectCalls are among Calls, and Guessed are the addresses of those that may reach any function whose address is taken.
	IndirectCalls int
	Guessed       []uint64
}

// CheckFile analyzes a linked file with no configuration, and checks its graph.
func CheckFile(path string, o *steplog.Observation) (Result, error) {
	loaded, err := stack.Load(stack.Inputs{Paths: []string{path}, Source: stack.SourceCode})
	if err != nil {
		return Result{}, err
	}
	defer loaded.Close()
	return Check(loaded.Graph, o), nil
}

// Check holds a graph from machine code against a run of the same file.
func Check(g *graph.Graph, o *steplog.Observation) Result {
	c := checker{
		graph: g, run: o, byEntry: map[uint64]graph.ID{},
		calls: map[[2]uint64]bool{}, functions: map[graph.ID]bool{}, indirect: map[[2]uint64]bool{},
	}
	// An IFUNC has the address of its resolver, and comes after it.
	for id, f := range slices.Backward(g.Functions) {
		if f.Place.InCode && f.Source != graph.External {
			c.byEntry[f.Place.Address] = graph.ID(id)
		}
	}
	jumpsOn := make([]bool, len(o.Activations))
	for _, a := range o.Activations {
		c.owners = append(c.owners, c.checkCall(a))
		if a.Way == steplog.Jumped && a.Depth == 0 {
			jumpsOn[a.Parent] = true
		}
	}
	for i, a := range o.Activations {
		// The return address that a stub passes on is counted in the frame of its target.
		isStub := len(c.owners[i].sites) > 0 && jumpsOn[i] && a.Deepest <= int64(o.Pushed)
		if !isStub {
			c.checkFrame(a, c.owners[i])
		}
	}
	slices.Sort(c.faults)
	r := Result{Faults: slices.Compact(c.faults)}
	r.Calls, r.ExcusedCalls = count(c.calls)
	r.IndirectCalls = len(c.indirect)
	for call, isGuess := range c.indirect {
		if isGuess {
			r.Guessed = append(r.Guessed, call[0])
		}
	}
	r.Functions, r.ExcusedFunctions = count(c.functions)
	return r
}

func count[K comparable](wasChecked map[K]bool) (checked, excused int) {
	for _, yes := range wasChecked {
		if yes {
			checked++
		}
	}
	return checked, len(wasChecked) - checked
}

type checker struct {
	graph   *graph.Graph
	run     *steplog.Observation
	byEntry map[uint64]graph.ID
	owners  []owner // by activation
	faults  []string
	// These say whether each was checked or excused.
	calls     map[[2]uint64]bool // by site and target
	functions map[graph.ID]bool
	// indirect says whether the targets of each are a guess.
	indirect map[[2]uint64]bool
}

// owner is the function of the graph that answers for an activation.
type owner struct {
	id      graph.ID // may be NoFunction
	context graph.ContextID
	// For a part of the function: how deep it starts, and the calls and jumps that led to it.
	depth int64
	sites []uint64
}

func (c *checker) functionAt(entry uint64) graph.ID {
	if id, found := c.byEntry[entry]; found {
		return id
	}
	return graph.NoFunction
}

// checkCall checks the call or jump that led to an activation, and returns the activation's owner.
func (c *checker) checkCall(a steplog.Activation) owner {
	callee := owner{id: c.functionAt(a.Entry)}
	if a.Way == steplog.Started {
		if callee.id == graph.NoFunction && len(c.run.Names[a.Entry]) > 0 {
			c.fault("missing function: %s ran as a task or handler", c.name(a.Entry))
		}
		return callee
	}
	call, caller := [2]uint64{a.Site, a.Entry}, c.owners[a.Parent]
	if caller.id == graph.NoFunction {
		c.calls[call] = false
		return callee
	}
	f := &c.graph.Functions[caller.id]
	depth, sites := caller.depth+a.Depth, append(slices.Clone(caller.sites), a.Site)
	edge := c.findEdge(caller, callee.id, func(at graph.Place) bool {
		return a.Way == steplog.FellInto || slices.Contains(sites, at.Address)
	})
	if !edge.exists && !edge.isGap && c.mayBePart(a, edge) {
		return owner{caller.id, caller.context, depth, sites}
	}
	isExcused := hasGap(f) || (edge.isGap && !edge.exists)
	c.calls[call], callee.context = !isExcused, edge.context
	if edge.isIndirect && !isExcused {
		c.indirect[call] = c.indirect[call] || edge.isGuess
	}
	switch {
	case isExcused:
	case !edge.exists:
		c.fault("missing edge: %s went from %#x to %s; the graph has %s there",
			c.name(f.Place.Address), a.Site, c.name(a.Entry), cmp.Or(edge.others, "no call"))
	case depth > edge.depth:
		c.fault("call too shallow: %s went from %#x to %s at depth %d; the graph says %d",
			c.name(f.Place.Address), a.Site, c.name(a.Entry), depth, edge.depth)
	}
	return callee
}

func (c *checker) checkFrame(a steplog.Activation, o owner) {
	if o.id == graph.NoFunction {
		return
	}
	f := &c.graph.Functions[o.id]
	c.functions[o.id] = !hasGap(f)
	used := o.depth + a.Deepest
	if used > f.Frame && !hasGap(f) {
		c.fault("frame too small: %s used %d bytes at %#x; the graph says %d", c.name(f.Place.Address), used, a.DeepestAt, f.Frame)
	}
}

// mayBePart reports whether the graph is free to count an activation as a part of its parent.
func (c *checker) mayBePart(a steplog.Activation, e edge) bool {
	names := c.run.Names[a.Entry]
	if len(names) == 0 || a.Way == steplog.FellInto || slices.ContainsFunc(names, isHelper) {
		return true
	}
	// Among Xtensa's code with windows, so is a routine that has none. The tests call each through a wrapper.
	isWrapper := func(name string) bool { return strings.HasPrefix(name, "windowed__") }
	if slices.ContainsFunc(c.run.Names[c.run.Activations[a.Parent].Entry], isWrapper) {
		return true
	}
	// A stripped file may not show that there is a function at all, that a jump leaves one, or that one is too large for a helper.
	id := c.functionAt(a.Entry)
	switch {
	case e.isIndirect && a.Site != e.partCall:
		return false
	case id == graph.NoFunction:
		return true
	}
	isNamed := slices.Contains(names, c.graph.Functions[id].Name)
	return !isNamed || (a.Way == steplog.Jumped && a.IsNested)
}

// isHelper knows the names that compilers and linkers give to code that is no function of its own.
func isHelper(name string) bool {
	marks := []string{
		"__riscv_save_", "__riscv_restore_", "__gnu_thumb1_case_", "__x86_indirect_thunk", "__x86_return_thunk",
		"__llvm_retpoline_", "_call_via_", "OUTLINED_FUNCTION_", "_veneer", "Thunk_", "_from_thumb", "_from_arm",
		"get_pc_thunk", "_dl_sysinfo_int80", "__kernel_vsyscall", // how i386 code finds itself, and enters Linux
		"_savegpr_", "_restgpr_", "_savefpr_", "_restfpr_", ".plt_pic32.", ".plt_call32.",
		"843419", "835769", // patches for errata of the Cortex-A53
	}
	_, isCold := symname.ColdParent(name)
	return isCold || slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(name, mark) })
}

// hasGap reports whether every root that reaches a function is unknown for the function's own sake.
func hasGap(f *graph.Function) bool {
	return slices.ContainsFunc(f.Reasons, func(r graph.Reason) bool { return r.Kind.IsGap() })
}

func (c *checker) name(entry uint64) string {
	if names := c.run.Names[entry]; len(names) > 0 {
		return fmt.Sprintf("%s (%#x)", names[0], entry)
	}
	return fmt.Sprintf("%#x", entry)
}

func (c *checker) fault(format string, args ...any) {
	c.faults = append(c.faults, fmt.Sprintf(format, args...))
}
