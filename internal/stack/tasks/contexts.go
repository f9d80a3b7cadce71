package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// contextDepth is how many calls below a task's function its argument is followed.
const contextDepth = 3

// hasOpenSite reports whether knowing an argument might narrow a call in a function, or in those some calls below it.
func (f *finder) hasOpenSite(id graph.ID, depth int) bool {
	function := &f.Graph.Functions[id]
	return slices.ContainsFunc(function.Sites, func(s graph.Site) bool { return s.Rule.IsOpen() || len(f.Graph.Set(s.Targets)) > 1 }) ||
		(depth > 0 && slices.ContainsFunc(function.Calls, func(c graph.Call) bool { return f.hasOpenSite(c.To, depth-1) }))
}

// parameter is one of a task's function, counted from 0.
type parameter struct {
	entry graph.ID
	index int
}

// decidingArgument returns the index of the first that a task's calls depend on, or else 0.
func (f *finder) decidingArgument(c *creation) int {
	for i := 0; i <= c.creator.MoreArguments && c.creator.MoreArguments > 0; i++ {
		if f.dependsOnArgument(c.entry, i) {
			return i
		}
	}
	return 0
}

func (f *finder) dependsOnArguments(c *creation) bool {
	return f.dependsOnArgument(c.entry, f.decidingArgument(c))
}

// dependsOnArgument reports whether a task's function makes an indirect call through an argument, or through what that points to.
func (f *finder) dependsOnArgument(entry graph.ID, index int) bool {
	depends, isKnown := f.usesArgument[parameter{entry, index}]
	if isKnown || entry == graph.NoFunction || !f.hasOpenSite(entry, contextDepth) {
		return depends
	}
	const steps, largestObject = 20_000, 1 << 16
	m := f.machine(exact.Watcher{}, steps)
	mark := m.Number(nowhere).OrZero(true)
	isMarked := func(v exact.Value) bool {
		offset, isKnown := v.From(mark)
		return isKnown && offset >= -largestObject && offset < largestObject
	}
	m.Load = func(_ *exact.Path, pointer exact.Value, size int) exact.Value {
		if isMarked(pointer) && size == m.WordSize {
			return mark
		}
		return exact.Value{}
	}
	m.Call = func(c *exact.Call) {
		depends = depends || (c.IsIndirect && isMarked(c.Pointer()))
		isWorthIt := !depends && c.Callee != graph.NoFunction && c.Depth() < contextDepth && f.hasOpenSite(c.Callee, contextDepth-c.Depth()-1)
		if !isWorthIt || !isHanded(c, isMarked) || !c.Try(c.Callee, helperSteps) {
			c.Skip()
		}
	}
	m.SkipsCleanups = true
	m.Run(entry, append(make([]exact.Value, index), mark)...)
	f.usesArgument[parameter{entry, index}] = depends
	return depends
}

// branch is a function as one chain of direct calls from a task's function reaches it.
type branch struct {
	function graph.ID
	// isLoose says that some path did not run it, so that nothing is known of it.
	isLoose bool
	targets map[uint64][]graph.ID // of its indirect calls; with graph.NoFunction if a pointer was not known
	calls   map[uint64]*branch
}

func newBranch(id graph.ID) *branch {
	return &branch{function: id, targets: map[uint64][]graph.ID{}, calls: map[uint64]*branch{}}
}

// below returns the branch that a path is in.
func (b *branch) below(p *exact.Path) *branch {
	var calls []uint64
	for _, at := range p.Callers() {
		calls = append(calls, at)
	}
	for _, at := range slices.Backward(calls) {
		b = b.calls[at]
	}
	return b
}

// contextRun watches a task's function run with its argument.
type contextRun struct {
	*finder
	machine *exact.Machine
	root    *branch
	// argument is the one of the arguments whose object is read. The others count only as constants.
	argument  exact.Value
	arguments []exact.Value
	class     uint64 // the virtual table of the argument, or 0
	hasResult bool
	// readsVariable lets it read the variable that the argument points to. That must then stay as it is.
	readsVariable, hasRead, hasWritten, hasChanged bool
}

// nowhere is an address for an object that the file does not have.
const nowhere = 0x7ac0_0000

// contextOf returns the context in which a task's function runs, and what that assumes.
func (f *finder) contextOf(c *creation) (_ graph.ContextID, assumed graph.Kind) {
	index := f.decidingArgument(c)
	argument := c.arguments[index]
	if !argument.IsKnown() || !f.dependsOnArguments(c) {
		return 0, ""
	}
	m := f.machine(exact.Watcher{}, 0)
	r, classes := contextRun{finder: f, argument: argument.OrZero(false), hasResult: c.creator.keepsResult()}, c.classes
	if index != 0 {
		classes = nil
	}
	if address, isVariable := m.Near(argument); argument.IsLocal() {
		r.argument = m.Number(nowhere)
	} else if isVariable && f.readVariables() {
		found, _ := f.variables.at(address)
		classes, r.readsVariable = f.variables.classesAt(m, address), found != nil && f.variables.knowsAllWrites(found)
	}
	arguments := withoutLocals(c.arguments)
	r.arguments = arguments[:1+c.creator.MoreArguments]
	r.arguments[index] = r.argument.OrZero(argument.MayBeZero())
	if classes != nil {
		f.readVariables() // for replacingTargets, which is called in the middle of a run
	}
	// What a run writes is unknown to the next, which may then take other paths.
	for r.runAll(c.entry, classes); r.hasRead && (r.hasChanged || r.hasWritten); r.runAll(c.entry, classes) {
		r.readsVariable, r.hasRead, r.hasWritten = !r.hasChanged && f.fuel > 0, false, false
	}
	switch context := f.contextFor(r.root); {
	case context == 0:
		return 0, ""
	case r.hasRead:
		return context, graph.TaskVariables
	case classes != nil:
		return context, graph.TypedMemory
	default:
		return context, ""
	}
}

// runAll runs the function once for each class that its argument may have.
func (r *contextRun) runAll(entry graph.ID, classes []uint64) {
	r.root = newBranch(entry)
	if classes == nil {
		classes = []uint64{0}
	}
	for _, r.class = range classes {
		r.machine = r.finder.machine(exact.Watcher{Call: r.call, Load: r.load, Lose: r.change, Store: r.store, Returns: r.returns}, min(r.fuel, surveySteps))
		r.fuel -= r.machine.Fuel
		r.root.isLoose = !r.machine.Run(entry, r.arguments...) || r.root.isLoose
		r.fuel += r.machine.Fuel
	}
}

// isOwn reports whether an address is in the variable that the argument points to.
func (r *contextRun) isOwn(address uint64) bool {
	own, isVariable := r.machine.Near(r.argument)
	extent := r.VariableAt(own)
	return isVariable && extent.Start <= address && address < extent.End
}

func (r *contextRun) change(address uint64) { r.hasChanged = r.hasChanged || r.isOwn(address) }

// returns is for a result that another thread may get by joining this one.
func (r *contextRun) returns(result exact.Value) {
	if address, isVariable := r.machine.Near(result); isVariable && r.hasResult {
		r.change(address)
	}
}

// store adds to the survey, which does not follow an argument into its task.
func (r *contextRun) store(_ *exact.Path, pointer, _ exact.Value, size int) {
	address, isVariable := r.machine.Near(pointer)
	if !isVariable || !r.isOwn(address) || !r.readsVariable {
		return
	}
	found, extent := r.variables.at(address)
	w := write{Range: extent, by: r.root.function, isExact: pointer.IsKnown()}
	if w.isExact {
		w.Range = frame.Range{Start: address, End: address + uint64(size)}
	}
	if !slices.Contains(found.writes, w) {
		r.variables.add(w)
		r.hasWritten = true
	}
}

func (r *contextRun) load(_ *exact.Path, pointer exact.Value, size int) exact.Value {
	address, _ := r.machine.Uint(pointer)
	switch {
	case pointer == r.argument && size == r.machine.WordSize && r.class != 0:
		return r.machine.Number(r.class)
	case pointer.IsLocal() || !r.readsVariable || !r.isOwn(address):
		return exact.Value{}
	}
	v := r.variables.only(r.machine, address, size)
	r.hasRead = r.hasRead || v.IsKnown()
	return v
}

func (r *contextRun) call(c *exact.Call) {
	b := r.root.below(c.Path)
	if c.IsIndirect {
		// The table of an abstract class is in its object only while that is made or destroyed.
		isPure := c.Pointer() == r.machine.Number(0) || (c.Callee != graph.NoFunction && r.Graph.Functions[c.Callee].Name == "__cxa_pure_virtual")
		if !isPure || r.class == 0 {
			b.targets[c.At] = append(b.targets[c.At], c.Callee)
		}
		if r.class != 0 || r.hasRead {
			b.targets[c.At] = append(b.targets[c.At], r.replacingTargets(r.machine, site{c.Function(), c.At})...)
		}
	}
	if b.calls[c.At] == nil {
		b.calls[c.At] = newBranch(c.Callee)
	}
	// Only a direct call can lead to a context. Others are run to see what they write.
	b.calls[c.At].isLoose = b.calls[c.At].isLoose || c.IsIndirect
	isOwn := func(v exact.Value) bool {
		address, isVariable := r.machine.Near(v)
		return v.OrZero(false) == r.argument || (v != r.machine.Number(0) && slices.Contains(r.arguments, v)) || (isVariable && r.isOwn(address)) || r.isFunction(r.machine, v)
	}
	if c.Callee == graph.NoFunction || c.Depth() >= contextDepth || !isHanded(c, isOwn) || !c.Try(c.Callee, helperSteps) {
		b.calls[c.At].isLoose = true
		c.Skip()
	}
}

// contextFor returns 0 if a branch narrows nothing. A call that no path reached keeps all its targets.
func (f *finder) contextFor(b *branch) graph.ContextID {
	if b.isLoose {
		return 0
	}
	context := graph.Context{Function: b.function}
	for _, at := range sortedKeys(b.targets) {
		if targets := slices.Compact(slices.Sorted(slices.Values(b.targets[at]))); len(targets) > 0 && targets[0] != graph.NoFunction {
			context.Sites = append(context.Sites, graph.ContextSite{At: at, Targets: f.Graph.AddSet(targets), IsExact: true})
		}
	}
	for _, at := range sortedKeys(b.calls) {
		if inner := f.contextFor(b.calls[at]); inner != 0 {
			context.Calls = append(context.Calls, graph.ContextCall{At: at, To: b.calls[at].function, Context: inner})
		}
	}
	if context.Sites == nil && context.Calls == nil {
		return 0
	}
	context.Calls = append(context.Calls, f.Graph.Functions[b.function].InContexts...)
	f.Graph.Contexts = append(f.Graph.Contexts, context)
	return graph.ContextID(len(f.Graph.Contexts))
}
