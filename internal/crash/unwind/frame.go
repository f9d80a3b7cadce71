package unwind

import (
	"errors"

	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/target"
)

// Frame is one call in progress, with all that was inlined into it.
type Frame struct {
	Position
	// Registers are those that could be recovered. Unless the frame was Interrupted, that is at most those which a call preserves.
	Registers target.Registers

	// Stacked is where the frame's Exception has put it.
	Stacked Side
	// Within is the exception that a Cortex-M was already handling when the frame's own came, or 0.
	Within uint16

	// IsDataAbort says that only the vector of that leads to the handler, on Arm's other processors.
	IsDataAbort bool

	// spLimit is the least that the stack pointer can be, for when it is not among the Registers.
	spLimit uint64
	// isAstray says that a jump led to PC, and no instruction ran there: a Cortex-M had left Thumb state.
	isAstray bool
	// followsHelper says that its callee is a routine such as a shared prologue, which has been run to its end, or runtime.morestack.
	followsHelper bool
	// floats are those that an exception or a kernel has saved, or nil. With hasOwnFloats the handler's tell nothing of the others.
	floats       *target.Floats
	hasOwnFloats bool
	// nextPSP, if not nil, is what the callee, a Cortex-M's handler, gives PSP before it returns.
	nextPSP *emulate.Number
}

// IsAstray reports whether a Cortex-M came to the frame's PC outside Thumb state, so that the instruction there did not run.
func (f *Frame) IsAstray() bool { return f.isAstray }

// Floats returns the floating-point registers that an exception has saved for the frame, or nil.
func (f *Frame) Floats() *target.Floats { return f.floats }

// Position is where in the code a frame is, and how that is known. The turns of a recursion have equal ones.
type Position struct {
	PC uint64
	// Interrupted says that PC is the next instruction to run, and not a return address.
	Interrupted bool
	// IsInSystemCall says that firmware was Interrupted by the svc or ecall that ends at PC.
	IsInSystemCall bool
	// Trampoline says that this is the code that a signal handler returns to.
	Trampoline bool
	Evidence   Evidence
	// HidesMore, in a frame known from a TailCall, says that where that went is not known. It may have led through further functions.
	HidesMore bool
	// IsVague, in such a frame, says that any of several jumps may have been taken. PC is then the function's start.
	IsVague bool
	// Exception says that the processor left this frame to run the handler that is the next frame inwards.
	Exception bool
	// FollowsGap says that the next frame inwards is not seen to be that handler, so that frames may be missing between the two.
	FollowsGap bool
	// Vector is then a Cortex-M's exception number, or RISC-V's cause with InterruptBit, or else UnknownVector.
	Vector uint16
}

// The special values of a Vector.
const (
	InterruptBit  = 1 << 14
	UnknownVector = 1 << 15
)

// Address returns an address inside the instruction that the frame is at.
func (p Position) Address() uint64 {
	if (p.Interrupted && !p.IsInSystemCall) || p.Trampoline || p.IsVague {
		return p.PC
	}
	return p.PC - 1
}

// Evidence is how a frame is known.
type Evidence uint8

// The kinds of evidence. The first four go from the strongest to the weakest.
const (
	Recorded   Evidence = iota // in the registers, or by call frame information
	Walked                     // from the instructions of the function that it called
	Scanned                    // its address was on the stack and follows a call: it may be stale, or not the nearest
	BeyondScan                 // as the caller of a frame that is no surer than Scanned
	TailCall                   // it has left the stack, but its caller called it, and it jumps on to its callee
)

var errUnknownRegister = errors.New("a register is not known")

// register returns a general register by its DWARF number.
func (f *Frame) register(number uint32) (uint64, error) {
	value, isKnown := f.Registers.Get(number)
	if !isKnown {
		return 0, errUnknownRegister
	}
	return value, nil
}

// leastSP returns a frame's stack pointer, or the least that it can be.
func (u *Unwinder) leastSP(f *Frame) uint64 {
	if sp, isKnown := f.Registers.Get(u.linux.SP); isKnown {
		return sp
	}
	return f.spLimit
}
