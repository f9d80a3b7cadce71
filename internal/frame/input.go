package frame

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/program"
)

// Program is the file around a function. Addresses of code have no CodeBit.
type Program interface {
	// Part returns the stretch of code that holds an address.
	Part(address uint64) (Part, bool)
	// Constant reads memory that does not change while the program runs. What the
	// code indexes is less likely than a lone word to be a variable that is set once at start-up.
	Constant(address uint64, size int, isIndexed bool) (uint64, bool)
	// MayBeAddress reports whether a number may be the address of something. A plain
	// one was an immediate operand, with no sign of being an address.
	MayBeAddress(number uint64, isPlain bool) bool

	// Callee says what is known of a place that control is passed to.
	Callee(address uint64) Callee
	// PushedArguments is what the unwinder pops before it resumes the call at an address.
	PushedArguments(call uint64) int64
	// StatedDepths returns how deep the compiler says that the stack is before some instructions, which are
	// mostly in order. It has 0 for each that it says nothing of.
	StatedDepths(instructions []uint64) []int64
	// IsStoredTo reports whether the program is seen to store at an address that should be constant.
	IsStoredTo(address uint64) bool
	// IsNamed reports whether a symbol is at an address, or a variable ends there.
	IsNamed(address uint64) bool
	// GivesForeign reports whether a word read at an address, or an entry of a table there, may point at code that is not the file's.
	GivesForeign(address uint64, isTable bool) bool
	// TableEnd returns the first address after start at which something else begins, once that is known.
	TableEnd(start uint64) (end uint64, isKnown bool)
}

// Unanalysed is the second half of a Program whose functions have not been walked as a whole.
type Unanalysed struct{ Machine *insn.Machine }

// Callee takes every callee for a function that returns, and keeps to the calling convention.
func (u Unanalysed) Callee(uint64) Callee {
	return Callee{IsEntry: true, Preserves: u.Machine.Preserved}
}

// PushedArguments knows of none.
func (Unanalysed) PushedArguments(uint64) int64 { return 0 }

// StatedDepths knows of none.
func (Unanalysed) StatedDepths(instructions []uint64) []int64 {
	return make([]int64, len(instructions))
}

// IsStoredTo knows of no store.
func (Unanalysed) IsStoredTo(uint64) bool { return false }

// IsNamed knows of no symbol.
func (Unanalysed) IsNamed(uint64) bool { return false }

// GivesForeign knows of no foreign memory.
func (Unanalysed) GivesForeign(uint64, bool) bool { return false }

// TableEnd knows no table's end.
func (Unanalysed) TableEnd(uint64) (uint64, bool) { return 0, false }

// Callee is a destination of a call or jump.
type Callee struct {
	// IsEntry says that a function may start there, in this file or another.
	IsEntry bool
	// IsKnown says that a symbol, a call or a pointer makes it a function.
	IsKnown bool
	// IsNameless says that it has no symbol, so it may be a part of a function, and no function itself.
	IsNameless bool
	// IsUnclaimed says that no function takes it in, although all functions have symbols.
	IsUnclaimed bool
	// StartsWithoutFrame is what its call frame information says, so nothing with a frame falls into it.
	StartsWithoutFrame bool
	// TakesOtherSet says that it may be entered in the processor's other instruction set, A32, and NeedsOtherSet that it must be.
	TakesOtherSet, NeedsOtherSet bool

	// ReturnsByTrap says that a supervisor call at its end is a return.
	ReturnsByTrap bool

	MustInline   bool // it does not keep to the calling convention
	NoReturn     bool
	ReturnsTwice bool        // or may, as setjmp does
	GivesForeign bool        // its result is the address of code in another file, as dlsym's is
	Preserves    insn.RegSet // the registers that a call leaves alone

	// Pops is the bytes of arguments that it takes off the stack, if KnowsPops. Only a machine whose CalleesPop has either,
	// unless it PopsLink: it then takes one word, and leaves that in the link register.
	Pops                int64
	KnowsPops, PopsLink bool
}

// Function is the code to walk.
type Function struct {
	Entry  uint64
	Parts  []Part   // the body, and any cold parts
	Labels []uint64 // places inside that data points at
	// Arguments, if not nil, is what one caller passes.
	Arguments *Arguments
	// OwnGOT, if not 0, takes the place of the Convention's GOT, in a program of several files.
	OwnGOT uint64
	// StartsTask says that it is a kernel's, and that its supervisor call never returns.
	StartsTask bool
	// PopsLink is as in Callee.
	PopsLink bool
	// IsOptimistic keeps to the runs in which no pointer changes a slot of the frame. It shows what can happen, not all that can.
	IsOptimistic bool
	// GoesBothWays follows each side of a branch that constants decide. It shows what was compiled, not what can run.
	GoesBothWays bool
}

// Part is a stretch of code.
type Part struct {
	Start uint64
	Code  []byte
	// Plain are the runs that are written in the Convention's PlainSet.
	Plain []Range
	// IsSetGuessed says that no mapping symbol gives Plain, so that code of the other set may start anywhere.
	// With TakesAnySet nothing at all is known, and the part is in the set in which control comes to it.
	IsSetGuessed, TakesAnySet bool
	// IsSized says that its end is stated, and is not merely the start of something else.
	IsSized bool
	// Overhang is how many bytes follow Code within its capacity. A stated size may end inside an instruction.
	Overhang int
	Data     []Range  // literal pools and the like, as far as they are marked
	Pads     []Pad    // sorted
	Detours  []Detour // sorted
	// Resume, if not 0, is where control goes from its end. It is a kernel's alternative for the code before that address.
	Resume uint64
	// IsAllCode says that all but the Data is the function's code, which counts even if no way to it is seen.
	IsAllCode bool
}

// Range is a run of addresses, less its End.
type Range = program.Range

// Pad is where an exception from a Range of code lands.
type Pad struct {
	Range
	Landing uint64
}

// Convention is what holds on entry to every function.
type Convention struct {
	*insn.Machine
	// PlainSet, if not nil, is a second instruction set that the file has: that of the pointers which lack the CodeBit.
	PlainSet *insn.Set
	// HasOnlyDistances says that no literal among the code is an address, as the file may be loaded anywhere.
	HasOnlyDistances bool
	// GlobalPointers always hold their GlobalBases.
	GlobalPointers insn.RegSet
	GlobalBases    map[insn.Reg]uint64
	// BasedStubs gives, for each stub of a PLT that counts from the PICBase, the distance to its slot.
	BasedStubs map[uint64]int64
	// InitialSP, if not 0, is the top of the stack, which start-up code may load again.
	InitialSP uint64
	// ExceptionReturn, if not 0, is the least of the addresses by which a handler returns: a Cortex-M's EXC_RETURN.
	ExceptionReturn uint64
	// HasKernel says that a Cortex-M image has an RTOS, whose start never returns: see Result.HandsOver.
	HasKernel bool
	// KeepsStatus says that a variable which holds Arm's CPSR, as in an RTOS's critical section, is not changed through a pointer.
	KeepsStatus bool
	// GOT, if not 0, is the address from which position-independent code may count those of functions.
	GOT uint64
	// Placement is nil if all addresses are final.
	Placement *program.Placement
	// Watched are the addresses that go into Result.PassedOn.
	Watched []uint64
}

// IsGOT reports whether a number is the address from which the machine's position-independent code counts all others.
func (c *Convention) IsGOT(n uint64) bool { return n == c.GOT && n != 0 && c.CountsFromGOT }
