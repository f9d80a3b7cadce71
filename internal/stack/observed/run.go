// Package observed holds a solved graph to what runs of the program were seen
// to do. A run proves no bound, but it can refute one, or what one rests on.
package observed

import "github.com/innards-dev/innards/internal/stack/graph"

// Run is what one or more traces saw. Every figure is the least that it can have been.
type Run struct {
	Functions map[graph.ID]*Function // those that ran
	Calls     map[Call]bool
	Starts    map[graph.ID]bool // the functions that were outermost on a stack
	Handlers  map[graph.ID]bool // of signals, which ran on the stack that they interrupted
	Inferred  map[graph.ID]bool // those that ran under a parent that is not certain
	Filtered  map[graph.ID]bool // those of which a filter may have left activations out
	// Gaps says, for each trace that lacks events, which they are. Anything may have happened there.
	Gaps []string
}

// Function is what was seen of one function.
type Function struct {
	Frame       int64 // bytes that it used itself
	Total       int64 // with its callees; 0 if it was seen only as a caller, or inlined
	Activations int64 // the most at once
	HasRun      bool  // in a frame of its own, and not only inlined
	IsWatched   bool  // none of its calls can have been missed
}

// Call is a call that was made.
type Call struct {
	From, To graph.ID
	At       uint64 // the instruction, or 0 if that is not known
	// ViaLibrary is set if From called code that is not in the program, and that called To.
	ViaLibrary bool
}

// NewRun returns a run that has seen nothing.
func NewRun() *Run {
	return &Run{
		Functions: map[graph.ID]*Function{}, Calls: map[Call]bool{},
		Starts: map[graph.ID]bool{}, Handlers: map[graph.ID]bool{}, Inferred: map[graph.ID]bool{}, Filtered: map[graph.ID]bool{},
	}
}

// Function returns a function's record, which it adds if need be.
func (r *Run) Function(id graph.ID) *Function {
	if r.Functions[id] == nil {
		r.Functions[id] = &Function{}
	}
	return r.Functions[id]
}

// Seen returns what was seen of a function, which may be nothing. The Run may be nil.
func (r *Run) Seen(id graph.ID) Function {
	if r == nil || r.Functions[id] == nil {
		return Function{}
	}
	return *r.Functions[id]
}
