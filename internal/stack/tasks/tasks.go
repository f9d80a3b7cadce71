// Package tasks finds the tasks that a linked program creates: the function, argument, name and size of each.
//
// It starts at the calls to the functions that package rtos describes, and has package exact run the function that
// makes each call. Where that leaves something unknown, the call is "open", and each caller is run in turn, down into it:
//
//	void spawn(const char *name, void (*f)(void *), int bytes) { xTaskCreate(f, name, bytes / 4, ...); }      open
//	void net_init(void) { spawn("rx", rx_main, 1024); spawn("tx", tx_main, 512); }                             two tasks
//
// So every chain of calls is followed by itself, and only as far up as it needs. What stays open in a function whose
// callers are not all known is a task too, with less said of it, and a creation that cannot be followed at all is a task
// with no entry. None is left out.
//
//	creators     which functions create tasks, and where their arguments are
//	instances    the same for copies that the compiler has changed or inlined, from DWARF
//	numbers      which parameter has the number of an argument
//	members      the types of the arguments that the configuration names
//	callbacks    the kernel's calls through a member that nothing sets
//	callers      who may call a function
//	search       the runs up the chains of calls
//	accounts     the references to a creator that no call explains
//	unused       the creations in code that nothing leads to
//	bypasses     the other ways to the work of a creator that the configuration describes
//	unmarked     the creators that were inlined, in a file with no DWARF
//	run          one of those runs
//	creation     what one call creates
//	attributes   the stack that those of a POSIX thread describe
//	buffers      how much room there is where the caller supplies a stack
//	locals       the bounds of local variables, from DWARF
//	guards       the pages of such a stack that cannot be written
//	overlaps     the tasks that are given the same bytes
//	repeats      the task that is created again on the same bytes
//	lifetimes    the stacks that are in a frame
//	library      the calls that need not be run
//	allocators   those of them that give a block
//	lookups      the creators that are looked up by name
//	variables    what the whole program stores in its variables
//	sharing      what tasks store in them through their arguments
//	ends         what is stored in them through a pointer to their end
//	contexts     where a task's own argument leads its indirect calls
//	replacements the classes that may be constructed in the place of that argument
//	destructors  what runs on a thread's stack after its function
//	returns      where a kernel makes a task's function return to
//	deferred     the bodies of OpenMP's tasks
//	uses         the tasks' functions whose address serves for more than to create them
//	threads      what the C library takes of a thread's stack
//	restarts     the entries and arguments that the program puts into a control block
//	trampoline   the kernel's call to a task's function
package tasks

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// File is what has been learnt of a linked file by walking its code.
type File interface {
	exact.Program
	// Size returns the bytes of a function's code.
	Size(id graph.ID) int
	// Takers returns the functions that form the address of one, other than to call it, and whether data or another file has it.
	Takers(id graph.ID) (takers []graph.ID, isShared bool)
	// PointersInData yields the place and the value of each, less the vectors. One that is in no word has a place in no object.
	PointersInData() iter.Seq2[uint64, uint64]
	// RefersTo reports whether a function forms or reads an address of some kind.
	RefersTo(id graph.ID, is func(address uint64) bool) bool
	// ObjectAt returns the extent of the variable or constant around an address, or an empty one.
	ObjectAt(address uint64) frame.Range
	// IsAtLarge reports whether code or data has the address of a function, and it is not shown to serve only for known calls.
	IsAtLarge(id graph.ID) bool
	// IsRuledOut reports whether an instruction of a function is in code that constants keep from running.
	IsRuledOut(id graph.ID, at uint64) bool
	// IsNamedInVain reports whether such code calls a function, or forms its address.
	IsNamedInVain(id graph.ID) bool
	// ReadsAll says that a function may use any argument, whatever its code does. It must come before any call of Code.
	ReadsAll(id graph.ID)
	// Types returns nil if the file has none.
	Types() *typeinfo.Program
}

// Input is a linked program whose Graph has all its calls.
type Input struct {
	File
	Graph      *graph.Graph
	Program    *program.Program
	Image      *program.Image
	Symbols    *program.Symbols
	Convention frame.Convention
	// Creators are the user's.
	Creators []rtos.Creator
	Log      status.Log
}

// isHosted is also true of a program with a static musl, which has neither a dynamic section nor a note of its system.
func (in *Input) isHosted() bool {
	return in.Image.IsHosted || (in.Symbols.Defines("__clone") && in.Symbols.Defines("__copy_tls"))
}

// site is a call, or the start of an inlined one.
type site struct {
	function graph.ID
	at       uint64
}

type finder struct {
	*Input
	kernels  []*rtos.Kernel // those that the program has
	creators map[graph.ID]*creator
	inlined  map[site]*creator
	models   map[graph.ID]model
	err      error // the first fault in the Creators

	callers
	goals map[graph.ID]map[uint64]*goal
	limits

	tooFewSteps  map[graph.ID]int   // the most that a function was tried with in vain
	usesArgument map[parameter]bool // a cache of dependsOnArgument
	frames       frames
	variables    *variables // nil until they are needed
	// protects has the functions that change the protection of pages, by how many calls lie between.
	protects map[graph.ID]int
	// strays are the names of those among them that only now and then make a guard.
	strays map[graph.ID]string
	// suppliesStacks says that the attributes of a thread may have a buffer.
	suppliesStacks bool
	isOnLinux      func() bool
}

// Find fills in the graph's Tasks. It fails if one of the Creators contradicts the file's types.
func Find(in *Input) error {
	f := &finder{Input: in, usesArgument: map[parameter]bool{}}
	f.isOnLinux = sync.OnceValue(func() bool { return f.isDynamic() || f.Symbols.Defines("__clone") })
	defer f.addLookups()
	if !f.findCreators() || f.err != nil {
		return f.err
	}
	f.limits = limitsOf(in)
	f.findModels()
	f.dropUnsetCallbacks()
	f.findCallers()
	f.suppliesStacks = f.isUsed("pthread_attr_setstack") || f.isUsed("pthread_attr_setstackaddr")
	f.findProtectors()
	creations := f.search()
	f.addOtherGuards(creations)
	f.findOverlaps(creations)
	f.findRepeats(creations)
	f.findChangedBlocks(creations)
	for i := range creations {
		f.Graph.Tasks = append(f.Graph.Tasks, f.taskOf(&creations[i]))
	}
	f.findEntryCalls()
	f.findReturnAddresses()
	f.findDestructors(creations)
	f.findOtherUses(creations)
	f.addRestarts(creations)
	return nil
}

func (f *finder) machine(w exact.Watcher, fuel int) *exact.Machine {
	return &exact.Machine{Convention: f.Convention, Order: f.Program.Processor.Order, Program: f.File, Watcher: w, Fuel: fuel}
}

func (f *finder) taskOf(c *creation) graph.Task {
	t := graph.Task{
		RTOS: c.creator.kernel.Name, Name: c.name, Stack: c.size, Creator: c.creator.Function, At: graph.At(c.at), Entry: c.entry,
		Trampoline: f.functionNamed(c.creator.kernel.Trampoline), OtherEntries: c.otherEntries,
	}
	if c.entry == graph.NoFunction {
		t.Trampoline = graph.NoFunction
		t.Reasons = append(t.Reasons, graph.Reason{Kind: graph.MissingTask, At: t.At, Detail: cmp.Or(c.doubt, "its function is no constant")})
		return t
	}
	if c.creator.StartsMain {
		t.Trampoline = graph.NoFunction
	}
	var assumed graph.Kind
	t.Context, assumed = f.contextOf(c)
	if assumed == graph.TypedMemory {
		t.Reasons = append(t.Reasons, graph.Reason{Kind: assumed, At: t.At, Detail: "its argument stays of the class that it was constructed as, or one that the code is seen to put in its place"})
	}
	if t.Context != 0 && t.RTOS == rtos.User { // whose control block the program may be able to change
		t.Reasons = append(t.Reasons, graph.Reason{Kind: graph.RTOS, At: t.At, Detail: "a task only ever starts with the argument that it was created with"})
	}
	if c.usesVariables || assumed == graph.TaskVariables {
		t.Reasons = append(t.Reasons, graph.Reason{Kind: graph.TaskVariables, At: t.At})
	}
	if c.claimed != 0 {
		detail := fmt.Sprintf("the kernel is told of %d bytes, which is more than the buffer has", c.claimed)
		t.Reasons = append(t.Reasons, graph.Reason{Kind: graph.ShortBuffer, At: t.At, Detail: detail})
	}
	if c.trustsBuffer && c.size > 0 {
		t.Reasons = append(t.Reasons, graph.Reason{Kind: graph.BufferSize, At: t.At, Detail: fmt.Sprint(c.size, " bytes")})
	}
	if c.buffers != nil && c.size > 0 && f.isOnLinux() {
		t.Reasons = append(t.Reasons, graph.Reason{Kind: graph.NoGuard, At: t.At, Detail: fmt.Sprint(c.size, " bytes")})
	}
	t.Reasons = append(t.Reasons, c.reasons...)
	f.judgeFrames(&t, c)
	f.addOverhead(&t, c.creator)
	return t
}

// firstHeader is the room for an insn.Machine.Header at the top of a stack, which must stay aligned.
const firstHeader = 16

// bareOverhead allows for what clone and makecontext put on a stack: the arguments, a return address and the alignment.
const bareOverhead = 256

// addOverhead is for the kernels that have no ports.
func (f *finder) addOverhead(t *graph.Task, c *creator) {
	switch {
	case c.Context != nil:
		t.Overhead = *c.Context
		detail := fmt.Sprint(t.Overhead, " bytes")
		if f.Convention.Header != 0 {
			t.Overhead += firstHeader
			detail += fmt.Sprintf(", and %d for the header that the task's function keeps its return address in", firstHeader)
		}
		t.OverheadReasons = []graph.Reason{{Kind: graph.UserContext, At: t.At, Detail: detail}}
	case t.RTOS == rtos.User:
		t.OverheadReasons = []graph.Reason{{Kind: graph.MissingContext, At: t.At, Detail: "creates_task gives no context"}}
	case t.RTOS != rtos.Ada && t.RTOS != rtos.POSIX:
	case !f.isHosted():
		t.OverheadReasons = []graph.Reason{{Kind: graph.MissingContext, At: t.At, Detail: "the run-time library is not one that is known"}}
	case c.IsBare:
		t.Overhead = bareOverhead
		t.OverheadReasons = []graph.Reason{{Kind: graph.RTOS, At: t.At, Detail: fmt.Sprintf("%s takes at most %d bytes of the stack", c.Function, bareOverhead)}}
	default:
		f.addThreadOverhead(t, c)
	}
}

// isUsed reports whether anything leads to a function.
func (f *finder) isUsed(name string) bool {
	id := f.functionNamed(name)
	return id != graph.NoFunction && slices.ContainsFunc(f.callersOf(id), func(s site) bool { return !f.isUnused(s.function, map[graph.ID]bool{}) })
}
