// Package graph is the model in the middle of stack analysis: functions, the
// stack that each uses itself, and how deep the stack is at each of its calls.
// Compilers' files and machine code both fill it.
//
// Every depth counts bytes from the stack pointer just before the call to the
// function, so a return address that the call pushes belongs to the callee. Then
//
//	total(f) = max(f.Frame, call.Depth + total(call.To) for each call of f)
//
// A compiler gives one figure for a function, which is the Depth of all its
// calls. In machine code a tail call has a Depth of 0.
package graph

import (
	"strconv"

	"github.com/innards-dev/innards/internal/program"
)

// ID is an index into Graph.Functions.
type ID int32

// NoFunction is the ID of what is not in the graph.
const NoFunction ID = -1

// SetID is an index into Graph.Sets, plus one. Zero is no set.
type SetID int32

// Graph is a whole program.
type Graph struct {
	Functions []Function
	// Sets holds the targets of indirect calls. Many sites share one, which keeps the graph linear in size.
	Sets [][]ID
	// AddressTaken is the set of the sites whose rule is ByAddressTaken, where nothing shows that some cannot be meant.
	AddressTaken  SetID
	Contexts      []Context
	Routes        *Routes // nil unless they were asked for
	Tasks         []Task
	NeverStarted  []ID // the functions of the tasks whose creation constants rule out
	AlsoCalled    []ID // those of any task whose address may also reach a call
	SwitchesTasks bool // the code has a context switch
	HasAllTasks   bool // the machine code was searched for them

	Notes       []string     // what a reader of any report must know, such as a fallback to compiler data
	Differences []Difference // between the machine code and other sources
	Vectors     *VectorTable // of a Cortex-M image, or of an RTOS on RISC-V
	Banks       []Bank       // of an Arm processor that has a stack for each mode
	Handlers    []ID         // those of its exceptions that stay on one stack
	Modes       Modes        // what may change its mode
	Entries     []ID         // the entry points of linked programs: the roots if there are no others

	// Locate gives the source position of a code address. It may be nil.
	Locate func(address uint64) Place
	// Prepare does on all cores what locating some addresses will need. It may be nil.
	Prepare func(addresses []uint64)
	// Symbol looks up a linker symbol, and Build reads how the program was made. Both are nil without a linked file.
	Symbol func(name string) (Symbol, error)
	Build  func() *program.Build
	// DroppedTwins names the functions that the linker folded into some code, and kept no symbol for. It may be nil.
	DroppedTwins func(address uint64) []program.Name
	// ClassDepth returns the longest chain of C++ base classes, or of pointers to pointers, that has type information.
	ClassDepth  func() int
	PointerSize int // 0 without a linked file, when ClassDepth is nil
	// Inlining is nil without a linked file too.
	Inlining Inlining
}

// Function is a node of the graph.
type Function struct {
	Name    string         // the link name; statics of different files may share one
	Unit    string         // the source file of a static, which tells it from its namesakes
	Label   string         // the name in the source, if the input gives one that demangling would not
	Aliases []string       // other link names of the same code
	Names   []program.Name // where the code has several symbols, those whose binding is known
	Place   Place          // of the definition; in a linked file, Address is the entry
	Ada     bool
	// Object is the path of its file, if several were linked, and IsFurther says that this is not the first.
	Object    string
	IsFurther bool
	// IsMissing says that its address was followed to no call, so the sites that have it for a target need not be its callers.
	IsMissing bool
	// StartsTask says that it is none of the program's, and only leads into a task.
	StartsTask bool
	Task       bool // the body of an Ada task, and so a default root

	UsesFPU bool // on a Cortex-M, where that makes exception frames larger

	Frame    int64 // the most that the function uses itself; with a gap, the known part
	Source   Source
	IsUnread bool // only the user has said how large it is, so it may make calls that are not here
	Calls    []Call
	Sites    []Site
	// InContexts are the calls that lead to a context, whoever called this function.
	InContexts []ContextCall
	// Reasons are the function's own gaps and assumptions, less those that Source and Sites imply.
	Reasons []Reason
}

// Source is where a function's Frame comes from.
type Source uint8

// The sources. External is the zero value: only the name is known.
const (
	External     Source = iota
	FromCompiler        // implies an assumption
	FromCode
	FromUser // an annotation file, the configuration or a flag; implies an assumption
)

// UnrecordedBytes is the most that GCC is known to push and not count: the registers of a variadic function on ARM.
// A record that is too low by no more than that need not be stale.
const UnrecordedBytes = 16

// Call is a call whose target is known.
type Call struct {
	To    ID
	Tail  bool
	Depth int64 // never negative
	At    Place
}

// Site is an indirect call.
type Site struct {
	Rule    Rule
	Tail    bool
	Targets SetID // zero if Unresolved
	Depth   int64
	At      Place
	Detail  string // the table, the class and slot, or the type
	Member  string // that the pointer is loaded from, as "netif.output", if types tell
	// OfOtherMembers are the targets that it gets from other structs, which a cast may put in the place of that of Member.
	OfOtherMembers SetID
	// Likely holds, for a guess, the targets that were seen to reach the call before the pointer was lost.
	Likely SetID
	// Sure holds those that reach it through no index, and no memory of unknown type. A fact about a library never removes one.
	Sure SetID
	// MayLeave says that types gave the Targets, and that code outside the file may have stored one of its own functions.
	MayLeave bool
	// IsNarrowed says that the rule is a guess, from which following pointers has taken some functions.
	IsNarrowed bool
	// IsInPart says that it is in a routine which counts as a part of the function. At is then the direct call of that.
	IsInPart bool
}

// Rule is how the targets of a Site were found.
type Rule uint8

// The rules. ByTable, ByResolver and ByProvenFlow are proofs, and the later ones assumptions.
const (
	Unresolved     Rule = iota
	ByTable             // a constant table, or a choice among constants
	ByResolver          // what an IFUNC's resolver can return
	ByProvenFlow        // the addresses that reach it, through no memory that a pointer can change
	ByFlow              // the addresses that reach it
	ByVTable            // the overrides of a virtual function, in the classes that are constructed
	ByType              // what is stored in the member that the pointer is loaded from
	ByLibrary           // what a library is known to store there
	ByClass             // Ada's class hierarchy
	ByUser              // an annotation file or the configuration
	ByPrototype         // LLVM's type ids
	ByAddressTaken      // every function whose address is taken
)

func (r Rule) String() string {
	return [...]string{"unresolved", "table", "ifunc", "flow", "flow", "vtable", "type", "library", "class", "user", "prototype", "address-taken"}[r]
}

// IsOpen reports whether the targets are unknown, or may be too many, so that the user's take their place.
func (r Rule) IsOpen() bool { return r.IsGuess() || (r >= ByProvenFlow && r <= ByLibrary) }

// IsFollowed reports whether the targets were found by following pointers.
func (r Rule) IsFollowed() bool { return r >= ByProvenFlow && r <= ByType }

// IsGuess reports whether nothing is known of where the pointer comes from.
func (r Rule) IsGuess() bool { return r == Unresolved || r == ByPrototype || r == ByAddressTaken }

// Kind returns the gap or the assumption that a rule is, or "" for a proof.
func (r Rule) Kind() Kind {
	return [...]Kind{
		Unresolved: IndirectCall, ByFlow: PointerFlow, ByVTable: TypedMemory, ByType: TypedMemory, ByLibrary: Library,
		ByClass: ClassHierarchy, ByUser: UserCalls, ByPrototype: Prototype, ByAddressTaken: AddressTaken,
	}[r]
}

// Place is a position in the source, in the code, or both.
type Place struct {
	File         string
	Line, Column uint32
	Address      uint64
	InCode       bool // Address is set; 0 is a real one in firmware
}

// At returns the place of a code address.
func At(address uint64) Place { return Place{Address: address, InCode: true} }

// String returns "file:line:column" as far as it is known, else the address, else "".
func (p Place) String() string {
	switch {
	case p.File == "" && p.InCode:
		return "0x" + strconv.FormatUint(p.Address, 16)
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return p.File + ":" + strconv.Itoa(int(p.Line))
	}
	return p.File + ":" + strconv.Itoa(int(p.Line)) + ":" + strconv.Itoa(int(p.Column))
}

// Difference is a frame size on which another source disagrees with the machine code.
type Difference struct {
	Function     ID
	Source       string // ".ci", ".stack_sizes" or "CFI"
	Ours, Theirs int64
	Outcome      string // why they differ, or that theirs was taken
}

// VectorTable is the exception table of a Cortex-M image, or the entry point and the traps of an RTOS on RISC-V.
type VectorTable struct {
	InitialSP uint64
	// Size is that of the main stack, if the kernel has an array of its own for it, or else 0.
	Size    int64
	Room    Room     // below the top that the start-up code has
	Vectors []Vector // the filled ones, by number
	// ExceptionFrame is the most that the processor pushes on entry to a handler, alignment word included.
	ExceptionFrame int64
	// PriorityLevels is the most handlers that can be active at once, of those whose priority software sets.
	PriorityLevels int
	// IsBaseline says that PriorityLevels is that of the processor that the code was built for, and not the most of any.
	IsBaseline bool
	// Spinning are the handlers that fill the vectors of several interrupts, and never return.
	Spinning []ID
	// Gateways are the functions that the non-secure side of TrustZone can call.
	Gateways []ID
}

// Bank is the stack of one mode.
type Bank struct {
	// Parts stand for what each exception does on it, all of which it must hold at once. The first has the stack's name.
	Parts []ID
	Size  int64 // 0 if it is not known
}

// Modes is what it takes to tell whether an exception may go on in the mode of a kernel's tasks.
type Modes struct {
	Exceptions []ID // the Parts of the Banks, less those of reset
	Changers   []ID // the functions that may change the mode, less the kernel's own
	Callable   []ID // those of the Changers that a call with unknown targets may lead to
}

// NonSecureVector is the Number of a Vector that stands for all handlers on the non-secure side.
const NonSecureVector = 0

// TrapVector is the Number of a Vector that stands for all traps of RISC-V.
const TrapVector = -1

// Vector is an entry of a VectorTable.
type Vector struct {
	Number  int // 1 is reset, 2 NMI, 3 HardFault, 16 the first interrupt
	Handler ID
	// Priorities are the bytes that the code stores in its priority register, sorted and less the subpriority, or "" if they are not known.
	Priorities string
	// IsLate says that it is taken only once the start-up code has given up its frames.
	IsLate bool
	// OwnStack, if not 0, is the size of the stack that it runs on, which is not the main one. It may be UnknownSize.
	OwnStack int64
	// MayBeElsewhere says that it counts on the main stack, though it may move to another.
	MayBeElsewhere bool
}

// Add appends a function.
func (g *Graph) Add(f Function) ID {
	g.Functions = append(g.Functions, f)
	return ID(len(g.Functions) - 1)
}

// AddSet appends a set of targets.
func (g *Graph) AddSet(targets []ID) SetID {
	g.Sets = append(g.Sets, targets)
	return SetID(len(g.Sets))
}

// Set returns the members of a set, or nil for the zero SetID.
func (g *Graph) Set(s SetID) []ID {
	if s == 0 {
		return nil
	}
	return g.Sets[s-1]
}

// Resolve adds the source position to a place that has only an address.
func (g *Graph) Resolve(p Place) Place {
	if p.File != "" || !p.InCode || g.Locate == nil {
		return p
	}
	found := g.Locate(p.Address)
	p.File, p.Line, p.Column = found.File, found.Line, found.Column
	return p
}
