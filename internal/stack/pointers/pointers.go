// Package pointers finds the targets of indirect calls, by following addresses through a whole program's machine code.
//
// It is an inclusion-based points-to analysis (Andersen's). Package lift has reduced each function to its loads, stores
// and calls. Here each variable and each word of memory is a node with a set of elements: functions, and locations in
// globals, frames and blocks from an allocator. An assignment is an edge, along which the sets grow until nothing changes.
// A load or store adds an edge for each location that reaches its address, and an indirect call for each function.
//
//	void on_byte(callback f) { uart.handler = f; }      parameter -> word 4 of uart
//	void setup(void) { on_byte(parse); }                {parse} -> parameter
//	void poll(struct uart *u) { u->handler(c); }        {uart} reaches u, so word 4 of uart -> the call, which gets parse
//
// # The parts
//
//	set, network       sets of elements, and their propagation
//	layout, location   where objects start and end, and where in one a pointer may point
//	folded             which arrays an indexed address may be meant for
//	arithmetic         addresses that pass through a division
//	tagged             addresses of functions to which the linker has added a tag
//	memory, copy       the words of objects, and copies of blocks
//	instance, calls    the constraints of one function, and of its calls
//	cloning, models    which functions are analysed for each caller, and which are known by name
//	escape             code and memory that are not in the file
//	stray, missing     accesses that miss their object; functions that were followed to no call
//	trampolines        calls of code in a frame
//	solver             the order of all that
//	typed              functions in the members of structs, where the file has types
//	typedvalues, typedmemory, typedcalls
//	                   its constraints for values, for loads and stores, and for calls
//	typing, casts      the types of a function's pointers, and what does not keep to them
//	pointees, aliases  which members a pointer with no struct type may reach, and what accesses through it do
//	unfollowed         what a store with no type does with a value that was not followed
//	untyped            what code and data with no types store
//	prototypes         which functions a pointer may hold, of those that were not followed to it
//	private            the variables that are accessed only by name
//	vtables, classes   virtual calls, of an object with a type and with none
//	methods, slots     pointers to member functions; what vtables tell with no types at all
//	narrow             what types take out of an answer
//	answer, contexts   what it means for the graph
//	routes, hops       how each target gets to its call, for a report that asks
package pointers

import (
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// Function is what is known of a function of the graph.
type Function struct {
	Code  *lift.Function // nil if it is not in the file, or cannot be read
	Names []string
	// IsCalled says that it is called directly, and IsTaken that its address is taken.
	IsCalled, IsTaken bool
	// IsExported says that code outside the file may call it, and IsHandler that the processor may.
	IsExported, IsHandler bool
	// MayBeVariable says that it is only a name that no file defines, and IsReplaceable that a link may choose other code.
	MayBeVariable, IsReplaceable bool
	NeverReturns                 bool
	SwitchesStack                bool
	Declared                     *Declared // nil if the file has no types
	// Nested are the functions to which it writes a relative jump in its frame. Their addresses are not in its Code.
	Nested []graph.ID
}

// File is what has been learnt of a linked file by walking its code.
type File interface {
	// FunctionAt returns the function that a pointer leads to, if it leads to one.
	FunctionAt(pointer uint64) (graph.ID, bool)
	// Callee returns the function that a direct call reaches.
	Callee(address uint64) graph.ID
	// MayHoldPointers reports false for the tables that only loaders and unwinders read.
	MayHoldPointers(s *program.Section) bool
	// IsStoredTo reports whether some memory that should be constant is seen to change.
	IsStoredTo(r program.Range) bool
	// IsUnread reports whether some variables have first values that are not in the file.
	IsUnread(r program.Range) bool
	// IsVector reports whether a word is in the table from which the processor takes its handlers.
	IsVector(address uint64) bool
}

// Input is a linked program whose direct calls, and calls through tables, are in its Graph.
type Input struct {
	File
	Graph     *graph.Graph
	Program   *program.Program
	Image     *program.Image
	Symbols   *program.Symbols
	Functions []Function        // by ID
	Types     *typeinfo.Program // nil if the file has none
	// Hidden are the functions that data names by something other than a pointer.
	Hidden []graph.ID
	// Tagged has the addresses that may be those of functions plus or minus a tag, and those functions.
	Tagged map[uint64][]graph.ID
	// Shared are addresses that code outside the file, or code that cannot be read, has.
	Shared []uint64
	// SharedData is memory of which such code may use every variable and constant.
	SharedData program.Ranges
	// Literals has the words of Xtensa's pools that lifted code loads. Those lie between the functions, but are no data.
	Literals map[uint64]bool
	// Unaligned are the places of the pointers in packed data.
	Unaligned []uint64
	// IsWhole says that all of the program's code was read, without which nothing is proven.
	IsWhole bool
	// HasOpenNames says that some function MayBeVariable.
	HasOpenNames bool
	// IsCoarse has a small program followed as a large one is.
	IsCoarse bool
	// FindsRoutes asks for the graph's Routes.
	FindsRoutes bool
}

// IsPending reports whether a site's targets are still to be found. A Detail would say why they are not in the file.
func IsPending(site *graph.Site) bool { return site.Rule == graph.Unresolved && site.Detail == "" }

// Depth is how far pointers were followed.
type Depth uint8

// The depths.
const (
	NotAtAll Depth = iota
	// Coarsely lets every pointer to writable data escape, which leaves what is passed in registers, constant, or accessed by name.
	Coarsely
	Finely
)

// Follow gives targets to the pending sites of the graph, in the finest way that keeps to a budget of work.
// A site that may reach any function whose address is taken stays pending.
func Follow(in *Input) Depth {
	l := newLayout(in)
	l.findReferences()
	s, depth := newSolver(l, mostLocations), Finely
	if in.IsCoarse || s.size > largestFine || !s.run() {
		s, depth = newSolver(l, 0), Coarsely
	}
	var typed *typedSolver
	isSolved := depth == Finely
	parallel.Do(func() {
		if in.Types != nil {
			typed = newTypedSolver(s)
			typed.addConstraints()
		}
	}, func() { isSolved = isSolved || s.run() })
	if !isSolved {
		return NotAtAll
	}
	parallel.Do(func() { isSolved = typed == nil || typed.run() }, func() { s.missing = s.findMissing() })
	if !isSolved {
		in.Graph.Notes = append(in.Graph.Notes, "following pointers by their types took more than its budget of work, so types rule out no targets")
		typed = nil
	}
	s.answer(typed)
	return depth
}

// knownTargets returns those of the sites at an address, if the code shows them.
func (in *Input) knownTargets(function graph.ID, at uint64) (targets []graph.ID, isKnown bool) {
	sites := in.Graph.Functions[function].Sites
	for i := range sites {
		switch site := &sites[i]; {
		case site.At.Address != at:
		case site.Rule == graph.Unresolved:
			return nil, false
		default:
			targets, isKnown = append(targets, in.Graph.Set(site.Targets)...), true
		}
	}
	return targets, isKnown
}
