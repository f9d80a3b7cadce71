// Package frame follows the stack pointer through one function's machine code,
// and finds how deep the stack is at most, and at each call.
//
// It is an abstract interpreter over the operations of package insn. Besides
// the stack pointer it follows just enough to see where control goes: constants,
// small ranges, entries of constant tables, the return address, and the stack
// slots that hold them. Both sides of a branch are always walked, unless it
// compares two immediates, an address with itself, or two stack addresses as the loop that probes a large frame does.
//
// An address is walked once for each depth at which it is reached, so depths are
// never merged. Other values are, and only ever grow vaguer, so the walk ends.
//
// A routine that does not keep to the calling convention, such as a shared
// prologue or outlined code, is walked as a part of each function that uses it.
//
// Depths count bytes from the stack pointer just before the call to the function.
package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// Program is the file around a function. Addresses of code have no CodeBit.
type Program interface {
	// Callee says what is known of a place that control is passed to.
	Callee(address uint64) Callee
	// Part returns the stretch of code that holds an address.
	Part(address uint64) (Part, bool)
	// Constant reads memory that does not change while the program runs.
	Constant(address uint64, size int) (uint64, bool)
	// TableEntry is Constant for what the code indexes, which is less likely to be a variable set once at start-up.
	TableEntry(address uint64, size int) (uint64, bool)
	// Holds reports whether a number may be the address of something. A plain
	// one was an immediate operand, with no sign of being an address.
	Holds(number uint64, plain bool) bool
	// PushedArguments is what the unwinder pops before it resumes the call at an address.
	PushedArguments(call uint64) int64
	// IsStoredTo reports whether the program is seen to store at an address that should be constant.
	IsStoredTo(address uint64) bool
	// GivesForeign reports whether a word read at an address, or an entry of a table there, may point at code that is not the file's.
	GivesForeign(address uint64, isTable bool) bool
	// TableEnd returns the first address after start at which something else begins, once that is known.
	TableEnd(start uint64) (end uint64, known bool)
}

// Unanalysed gives the answers of a Program whose functions have not been walked as a whole.
type Unanalysed struct{}

// IsStoredTo knows of no store.
func (Unanalysed) IsStoredTo(uint64) bool { return false }

// GivesForeign knows of no foreign memory.
func (Unanalysed) GivesForeign(uint64, bool) bool { return false }

// TableEnd knows no table's end.
func (Unanalysed) TableEnd(uint64) (uint64, bool) { return 0, false }

// Callee is a destination of a call or jump.
type Callee struct {
	Entry        bool // the start of a function, in this file or another
	Irregular    bool // to be walked as a part of its caller
	NoReturn     bool
	Listed       bool        // as a function, by a symbol, a call or a pointer; an Entry may be only code that belongs to none
	Nameless     bool        // so it may be a part of a function, and no function itself
	Fresh        bool        // its call frame information says that it starts with no frame, so nothing with one falls into it
	IsLoose      bool        // code of the file that no function takes in, although all functions have symbols
	A32          bool        // it may be entered in ARM's other instruction set
	ReturnsTwice bool        // or may, as setjmp does
	GivesForeign bool        // its result is the address of code in another file, as dlsym's is
	Keeps        insn.RegSet // the registers that a call leaves alone
}

// Function is the code to walk.
type Function struct {
	Entry  uint64
	Parts  []Part   // the body, and any cold parts
	Labels []uint64 // places inside that data points at
	// Arguments, if not nil, is what one caller passes.
	Arguments *Arguments
	// IsOptimistic keeps to the runs in which no pointer changes a slot of the frame. It shows what can happen, not all that can.
	IsOptimistic bool
}

// Part is a stretch of code.
type Part struct {
	Start uint64
	Code  []byte
	Sized bool // its end is stated, not merely the start of something else
	// Overhang is how many bytes follow Code within its capacity. A stated size may end inside an instruction.
	Overhang int
	Data     []Range // literal pools and the like, as far as they are marked
	Pads     []Pad   // sorted
	// AllCode says that all but the Data is the function's code, which counts even if no way to it is seen.
	AllCode bool
}

// Range is a run of addresses, less its End.
type Range struct{ Start, End uint64 }

// Pad is where an exception from a Range of code lands.
type Pad struct {
	Range
	Landing uint64
}

// Convention is what holds on entry to every function.
type Convention struct {
	*insn.Machine
	// GlobalPointer, if not None, always holds GlobalBase.
	GlobalPointer insn.Reg
	GlobalBase    uint64
	// InitialSP, if not 0, is the top of the stack, which start-up code may load again.
	InitialSP uint64
	// ExceptionReturn, if not 0, is the least of the addresses by which a handler returns: a Cortex-M's EXC_RETURN.
	ExceptionReturn uint64
	// GOT, if not 0, is the address from which position-independent code may count those of functions.
	GOT uint64
	// Watched are the addresses that go into Result.PassedOn.
	Watched []uint64
}

// Result is what a walk found.
type Result struct {
	Frame    int64
	Calls    []Call
	Sites    []Site
	Troubles []Trouble // the first of each kind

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

	Returns bool // by itself, or may; a tail call in Calls returns if its target does
	// Returned are the values that it returns, if they are all known addresses.
	Returned []uint64
	// KeepsReturn says that it stores its return address outside the stack, and so may return by it a second time.
	KeepsReturn bool
	Writes      insn.RegSet
	Saves       insn.RegSet // the registers that it saves and restores
	Spoils      insn.RegSet // those of Writes that it should have saved, and did not
	Assigns     insn.RegSet // those of Writes that get a value which is modelled, unlike those that a hypervisor may change
	FPU         bool
	Mainline    bool // it has an instruction that the smallest Cortex-Ms lack
	Secure      bool // it has an instruction that only the secure side of TrustZone has

	// Neighbours are the functions that the code was taken not to run on into.
	Neighbours []uint64
	// Entries are the places inside whose address is taken, and not for a jump. They may be other ways in.
	Entries []uint64
	// Cases are the nameless places that a jump table led to with a frame set up, and so are not functions.
	Cases []uint64
	// Swept says that a jump was taken to stay inside the function's parts, and
	// LosesJump that no table or indirect tail call accounts for it.
	Swept, LosesJump bool
	// IsCut says that code with no stated size was taken to end in a call, since the stack would otherwise not balance.
	IsCut bool

	// Doubtful says that knowing which callees never return could give a better result.
	Doubtful bool
	// ReliesOnCallees says the same of knowing which registers they leave alone.
	ReliesOnCallees bool
	// TrustsSlots says that the result is wrong if a callee returns twice and was not known to.
	TrustsSlots bool
	// NeedsTableEnds says that a jump table may lead further than was followed, which Program.TableEnd would tell.
	NeedsTableEnds bool
}

// Store is a write to memory outside the stack, somewhere in a Range.
type Store struct {
	Range          // End is 0 if nothing limits the index
	Value   uint64 // if IsKnown
	IsKnown bool
	Foreign bool // the value was read from memory that is not the file's
	// AtForeign says that the Range counts from a pointer which was read from there.
	AtForeign bool
}

// Call is a call or tail call to a known place.
type Call struct {
	At, Target uint64
	Depth      int64
	Tail       bool
}

// Site is an indirect call or tail call. It goes to Targets and to the entries of Tables, or anywhere if it has neither.
type Site struct {
	At      uint64
	Depth   int64
	Tail    bool
	Targets []uint64 // with any CodeBit
	Tables  []Table
	// Foreign says that the target was read from memory that is not the file's.
	Foreign bool
	// IsReturn says that it has the form of a return, but not the return address. So does a handler's built EXC_RETURN.
	IsReturn bool
	// NonSecure says that it goes to the non-secure side of TrustZone.
	NonSecure bool
}

// Table is a run of constant entries, each of which gives an address.
type Table struct {
	Start  uint64
	Stride uint64
	Count  uint64 // 0 if nothing limits the index
	// Checked says that Count comes from a comparison, not from the width of the index.
	Checked bool
	// Reread says that the index may have been loaded again after that comparison, and may since have changed.
	Reread bool
	// Stepped says that a loop reads the entries from Start on. Otherwise Start may lie
	// outside the table, where a compiler folded a part of the index into it.
	Stepped bool
	// Back is how far Start is before the address that the code formed, which may then be the table that is meant.
	Back uint64

	size     uint8 // of an entry; 0 for the lone constant add
	signed   bool
	doubtful bool // Start comes from a hint, or the index counts back from it
	relative bool // an entry counts from its own address
	through  bool // an entry points at a structure, whose word at field is what counts
	field    uint64
	shift    uint8
	add      uint64
}

// Trouble is a reason why Frame and Calls may not be the whole truth.
type Trouble struct {
	Kind   TroubleKind
	At     uint64
	Detail string
}

// TroubleKind is a class of troubles.
type TroubleKind uint8

// The troubles.
const (
	Dynamic      TroubleKind = iota // the stack grows by an amount known only at run time
	Switch                          // the stack pointer is loaded from elsewhere
	ThreadSwitch                    // a Switch, unless the function runs as a Cortex-M's handler
	Undecodable                     // control reaches bytes that are not a known instruction
	Unbalanced                      // the function does not return the way it was called
)

// Has reports whether the walk met that kind of trouble.
func (r *Result) Has(kind TroubleKind) bool {
	for _, t := range r.Troubles {
		if t.Kind == kind {
			return true
		}
	}
	return false
}
