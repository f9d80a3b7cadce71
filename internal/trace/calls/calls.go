// Package calls rebuilds call trees from the events of -finstrument-functions.
//
// A raw event holds four things: whether it is an entry or an exit, a time, a
// stack pointer and a Site. The stack pointer is that of the instrumented code
// just before it called the hook, which is __builtin_dwarf_cfa() in the hook, on
// x86-64 and AArch64 alike. No frame pointer is needed.
//
//	b := calls.NewBuilder(writer, calls.Options{})
//	site := b.Site(function, caller, hook) // once for each distinct triple
//	thread := b.Thread(process, tid)
//	thread.Enter(site, time, sp)
//
// docs/architecture.md explains the method.
package calls

import (
	"math"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/trace/file"
)

// Options says where names are found, and which calls are written. Calls that
// are left out here still serve as evidence, so the rest nest exactly.
type Options struct {
	Debug codemap.Options
	// Keep, if set, is asked once about each function.
	// The callees of one that it refuses go to the nearest caller that is kept.
	Keep func(*file.Function) bool
	// Prune stops writing the calls of a function once it has proved tiny and very frequent.
	Prune bool
	// Depth, if not 0, is how many levels of calls are written.
	Depth int
	// NotesTurns has each switch between coroutines written, so that their time can be split.
	NotesTurns bool
	// Filter tells the trace's readers what Keep refuses. Its Depth and WasPaused are filled in while packing.
	Filter file.Filter
}

// Builder holds what all the threads and processes of one trace share. It is for one goroutine.
type Builder struct {
	options     Options
	out         *file.Writer
	processes   map[file.ProcessID]*process
	modules     []*Module
	nowhere     *Module // stands for code that is in no file
	functions   map[Place]*function
	functionIDs map[file.Function]file.FunctionID // 0 for one that is not kept
	calls       map[call]file.SiteID
	entries     []*Site // those that have been described
	points      uint32  // how many there are

	sifting

	spare []Site // allocated together, so that each starts a line of the cache
}

// Place is an address in a running process.
type Place struct {
	Module  *Module // nil if it is in no file, as in the vdso
	Address uint64  // at link time; with no Module, as it was in the process
	Bias    uint64  // what the loader added to Address

	// What is known of a return address that has no Module.
	IsUnmapped, IsGenerated bool
}

// NewBuilder returns a Builder that adds functions, sites and stacks to a trace.
func NewBuilder(out *file.Writer, o Options) *Builder {
	if o.Depth <= 0 {
		o.Depth = math.MaxInt
	}
	b := &Builder{
		options: o, out: out, processes: map[file.ProcessID]*process{},
		functions: map[Place]*function{}, functionIDs: map[file.Function]file.FunctionID{}, calls: map[call]file.SiteID{},
	}
	b.nowhere = b.Module("", nil)
	return b
}

// HasKeptAny reports whether any call so far was of a function that Options.Keep accepts.
func (b *Builder) HasKeptAny() bool { return len(b.calls) > 0 }

// Close writes what was measured, and releases the modules. Close the threads and processes before it, and the writer after.
func (b *Builder) Close() {
	b.writeMeasures()
	for _, m := range b.modules {
		m.close()
	}
}
