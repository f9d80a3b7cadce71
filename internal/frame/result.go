package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Result is what a walk found.
type Result struct {
	Frame    int64
	Calls    []Call
	Sites    []Site
	Problems []Problem // the first of each kind

	// References are the addresses that the code forms, of functions and of data, with any CodeBit.
	References []uint64
	// Offsets are the tables whose entries the code adds to an address, and does not jump by.
	Offsets []Table
	// JumpTables are the starts of the tables that it jumps by.
	JumpTables []uint64
	// Reads are the known addresses that the code loads from, sorted.
	Reads  []uint64
	Stores []Store
	// PassedOn are the Watched addresses that the code forms but does not itself load or store through.
	PassedOn []uint64
	// Redirects are the functions whose address it stores where a Cortex-M's exception frame has the return address.
	Redirects []uint64
	// Nested are the functions to which it writes a relative jump in its frame.
	Nested []uint64

	Returns bool // by itself, or may; a tail call in Calls returns if its target does
	// Pops is the bytes of arguments that its own returns take off the stack, if HasReturn. Both are as in Callee.
	Pops      int64
	HasReturn bool
	// Returned are the values that it returns, if they are all known addresses.
	Returned []uint64
	// ReturnEscapes says that it stores its return address outside the stack, and so may return by it a second time.
	ReturnEscapes bool

	// HandsOver says that a path was taken to end where a supervisor call starts the first task.
	HandsOver bool

	// ChangesMode says that a StackSwitch may be a change to another of Arm's modes, and so to its stack.
	ChangesMode bool

	Writes   insn.RegSet
	Saves    insn.RegSet // the registers that it saves and restores
	Clobbers insn.RegSet // those of Writes that it should have saved, and did not
	Assigns  insn.RegSet // those of Writes that get a value which is modelled, unlike those that a hypervisor may change

	FPU      bool
	Mainline bool // it has an instruction that the smallest Cortex-Ms lack
	Secure   bool // it has an instruction that only the secure side of TrustZone has

	// Neighbours are the functions that the code was taken not to run on into.
	Neighbours []uint64
	// Entries are the places inside whose address is taken, and not for a jump. They may be other ways in.
	Entries []uint64
	// Cases are the nameless places that a jump table led to with a frame set up, and so are not functions.
	Cases []uint64
	// HasUnresolvedJump says that a jump with unknown targets was taken to stay inside the function's parts,
	// and HasUnexplainedJump that no table or indirect tail call accounts for it.
	HasUnresolvedJump, HasUnexplainedJump bool
	// LeavesOutCode says that bytes which no path reaches were taken for data or for another function, though a handler might resume there.
	LeavesOutCode bool
	// DecidesBranch says that constants rule out one side of some branch.
	DecidesBranch bool
	// EndsInCall says that code with no stated size was taken to do so, since the stack would otherwise not balance.
	EndsInCall bool

	// DependsOn says what to learn of the program before it is worth walking the function again.
	DependsOn Facts
}

// Facts are kinds of knowledge about the rest of the program.
type Facts uint8

// The kinds. Without ReturnsTwice a result may be wrong, and without the others only vaguer.
const (
	NoReturn     Facts = 1 << iota // which callees never return
	Preserves                      // which registers they leave alone
	ReturnsTwice                   // which return twice
	TableEnds                      // where jump tables end
)

// Store is a write to memory outside the stack, somewhere in a Range.
type Store struct {
	Range            // End is 0 if nothing limits the index
	Value     uint64 // if IsKnown
	IsKnown   bool
	IsForeign bool // the value was read from memory that is not the file's
	// IsAtForeign says that the Range counts from a pointer which was read from there.
	IsAtForeign bool
}

// Call is a call or tail call to a known place.
type Call struct {
	At, Target uint64
	Depth      int64
	Tail       bool
	IsPlain    bool // the Target is entered in the PlainSet
}

// Site is an indirect call or tail call. It goes to Targets and to the entries of Tables, or anywhere if it has neither.
type Site struct {
	At      uint64
	Depth   int64
	Tail    bool
	Targets []uint64 // with any CodeBit
	Tables  []Table
	// Instruction is the indirect one itself, or 0. It differs from At in a routine that is walked as a part of its caller.
	Instruction uint64
	// IsForeign says that the target was read from memory that is not the file's.
	IsForeign bool
	// IsReturn says that it has the form of a return, but not the return address. So does a handler's built EXC_RETURN.
	IsReturn bool
	// IsNonSecure says that it goes to the non-secure side of TrustZone.
	IsNonSecure bool
}

// HasTargets reports whether anything is known of where the site goes.
func (s *Site) HasTargets() bool { return len(s.Targets)+len(s.Tables) > 0 }

// Problem is a reason why Frame and Calls may not be the whole truth.
type Problem struct {
	Kind   ProblemKind
	At     uint64
	Detail string
}

// ProblemKind is a class of problems.
type ProblemKind uint8

// The kinds.
const (
	DynamicSize       ProblemKind = iota // the stack grows by an amount known only at run time
	StackSwitch                          // the stack pointer is loaded from elsewhere
	ThreadStackSwitch                    // a StackSwitch, unless the function runs as a Cortex-M's handler
	Undecodable                          // control reaches bytes that are not a known instruction
	Unbalanced                           // the function does not return the way it was called
)

// Has reports whether the walk met that kind of problem.
func (r *Result) Has(kind ProblemKind) bool {
	return slices.ContainsFunc(r.Problems, func(p Problem) bool { return p.Kind == kind })
}
