// Package lift reduces the machine code of one function to what it does with addresses: the loads, stores, copies and
// calls that it makes, and where their operands come from. Registers and stack slots are gone from the result.
//
// It works in two steps. The first puts the function into static single assignment form, by passing over its blocks
// until the heads of its loops stop changing (passes.go, execute.go). The second writes each operand as terms: an
// address that came from somewhere, and how far it has been moved since (terms.go, evaluate.go).
//
// This is "for (t = timers; t < end; t++) t->run(arg);" in Thumb, where end and arg are parameters:
//
//	      ldr  r4, =timers         r4 = timers
//	      mov  r5, r1              r5 = v1, the parameter in r1
//	loop: ldr  r3, [r4, #4]        r4 = phi(timers, r4+8)      v2 = Load of {timers+4, in steps of 8}
//	      mov  r0, r5
//	      blx  r3                                              a Call of v2, with v1 in r0
//	      adds r4, #8
//	      ...  b loop
package lift

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// Var is a source of values: one of the fixed ones below, or an index into Function.Vars.
type Var int32

// The fixed sources.
const (
	Constant Var = iota // the term's Offset itself
	Frame               // the stack pointer before the call to the function
	Hardware            // a special register, or whatever an unwinder leaves in a general one
	FirstVar
)

// Term is the values of a Var, moved by Offset and by some multiple of Stride.
type Term struct {
	Offset int64
	From   Var
	Stride uint32 // 0 if there is no multiple
	Span   uint32 // the most that the multiple adds, or 0 if there is no limit
	// Folded is the part of the Offset of a Constant that was added with an index or after it, and so may belong to that.
	// Late is the part of Folded that was added after it.
	Folded, Late int32
	Flags        Flags
	// Align, if not 0, is how many low bits are cleared. Such a term is not otherwise moved.
	Align uint8
	gain  uint8 // by how many bits multiplications have lengthened the multiple: see Term.times
}

// Flags say more of a Term.
type Flags uint16

// The flags.
const (
	Up      Flags = 1 << iota // the multiple may be positive
	Down                      // or negative
	Indexed                   // it is an index, whose sign is not known, and not the steps of a loop
	Signed                    // it is a narrow number of bytes that was extended with its sign
	// Mangled says that the value was cut up, or mixed with another, so that it is an address only if that is undone.
	Mangled
	// Summand says that it was added to something else which may be the address.
	Summand
	// IsAddress marks a Constant that was formed the way addresses are.
	IsAddress
	// FromGOT marks a Constant that was made from the GOT along with its index, or after it, and so may hold a part of that.
	FromGOT

	shadow // it says only where the bits came from, and a Constant beside it describes the number
	scaled // it is a shadow that was multiplied
)

// IsPlain reports whether the term is its Var, unchanged.
func (t Term) IsPlain() bool { return t == Term{From: t.From} }

// HasIndex reports whether the multiple comes from an index, and not from the steps of a loop.
func (t Term) HasIndex() bool { return t.Stride != 0 && (t.Flags&Indexed != 0 || t.Span != 0) }

// Kind is how a Var is defined.
type Kind uint8

// The kinds.
const (
	Union     Kind = iota // any of its Terms
	Parameter             // what the caller left in a Place
	Load                  // the Size bytes at Address
	Slot                  // what a pointer has written to the slot of the frame at Address
	Result                // what the Call of an Index leaves in result register number Place
)

// Place is a register, or with a value of OnStack or more, a byte offset into the arguments on the stack.
type Place int32

// OnStack is the Place of the first argument on the stack.
const OnStack Place = 256

// Definition is where the values of a Var come from.
type Definition struct {
	Kind    Kind
	Size    uint8
	Place   Place
	Index   int32
	At      uint64
	Address Term
	Terms   []Term
}

// Store is a write of something that may be an address or a size.
type Store struct {
	At             uint64
	Address, Value Term
	Size           uint8
	// IsDirect says that it is to a slot of the frame. The function's own loads from there already have the value.
	IsDirect bool
	IsPush   bool
	IsNull   bool // as in Argument
}

// Copy is an instruction that copies a block of memory.
type Copy struct {
	At             uint64
	To, From, Size Term
}

// Distance is a subtraction of what may be two addresses.
type Distance struct{ To, From Term }

// Argument is what a call may pass.
type Argument struct {
	Term
	Place Place
	// IsDoubtful says that it is there, but is probably not meant as an argument. It counts if the callee asks for just that Place.
	IsDoubtful bool
	// IsNull says that a test has found the value to be 0 on the way here.
	IsNull bool
}

// CallKind is how a Call finds its callee.
type CallKind uint8

// The kinds.
const (
	Direct   CallKind = iota
	Indirect          // through Pointer
	Trap              // a system call
	Unread            // code that could not be decoded
)

// Call is a call or a tail call.
type Call struct {
	Kind   CallKind
	IsTail bool
	// HasBlock says that a struct may have been copied to where the arguments on the stack are.
	HasBlock   bool
	At, Target uint64
	Pointer    Term
	SP         int64 // the offset in the frame of the first argument on the stack
	Arguments  []Argument
}

// Argument returns what is passed in a place, or nil.
func (c *Call) Argument(place Place) *Argument {
	for i := range c.Arguments {
		if c.Arguments[i].Place == place {
			return &c.Arguments[i]
		}
	}
	return nil
}

// Displacement is a place that the code reaches by a fixed offset from a constant in a register.
type Displacement struct{ Base, To uint64 }

// ResultCount is the most registers that a function returns values in, on any processor.
const ResultCount = 4

// Function is what one function does with addresses.
type Function struct {
	Vars      []Definition // the first FirstVar mean nothing
	Stores    []Store
	Copies    []Copy
	Calls     []Call
	Distances []Distance
	Displaced []Displacement
	Results   []Term // one for each of the processor's result registers
	// FrameSize is how far below the stack pointer before the call the frame reaches.
	FrameSize int64
	// ExposesArguments says that it takes the address of its arguments on the stack, as a variadic function does.
	ExposesArguments bool
	// Exposed are the offsets in the frame whose address is taken, sorted.
	Exposed []int64
	// IsPartial says that a jump may lead where the rest does not allow for.
	IsPartial bool
	Passing   frame.Passing

	Sightings []Sighting
	strays    map[Term]bool // see IsStray
	// Bases has, for the registers that point into the frame once it is set up, their offsets.
	Bases map[insn.Reg]int64
}

// Probe asks what a register holds during a range of code.
type Probe struct {
	Start, End uint64
	Register   insn.Reg
}

// Sighting is a value that was seen by a Probe, or in a slot of the frame.
type Sighting struct {
	Term
	Probe int32 // an index, or InSlot
	Slot  int64
	At    uint64
}

// InSlot is the Probe of a Sighting in a slot.
const InSlot = -1
