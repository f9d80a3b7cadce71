package target

import (
	"maps"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
)

// Frame is the state of one call in progress, as far as it can be trusted. It is what reading the call's variables takes.
type Frame struct {
	Thread *Thread
	// Address is inside the instruction that the frame is at. PC is that, if it is Interrupted, and otherwise follows it.
	Address, PC uint64
	Interrupted bool
	IsScanned   bool // it, or one of its callees, was found by a scan of the stack, so it has no registers

	Registers Registers
	Vectors   Vectors
	// Rewritten has the address of the last write to each register on the way to the trap that the frame is at.
	Rewritten map[uint32]uint64
	// Leftover has the registers that a call need not preserve, as the innermost callee has them. They are this
	// frame's only if its compiler knew that its callees leave them alone. It is nil if there are none.
	Leftover *Frame
	CFA      uint64
	HasCFA   bool

	// Caller is the next frame, if that is surely at the call or jump that led here, perhaps by way of others that jumped.
	Caller *Frame
	// Callee is where this frame's call or jump went, or 0 if the code does not say.
	Callee uint64
	// Jump is the start of the jump, in a frame that has left by a tail call. It has no registers.
	Jump uint64

	Code Code
}

// Code answers questions about a process's machine code.
type Code interface {
	// MayReenter reports whether tail calls could lead from a function's entry back to it.
	MayReenter(entry uint64) bool
	// IsFrameBase reports whether a register that the function at an address uses as the base of
	// its frame is that there. It is not in the prologue, or in an epilogue.
	IsFrameBase(register uint32, address uint64) bool
	// SetAt returns the instruction set that the code at an address is in.
	SetAt(address uint64) *insn.Set
}

// Vectors holds those of the floating-point and vector registers that are known, by their DWARF numbers.
// Of some only the low bytes are there. It is never changed.
type Vectors map[uint32][]byte

// With returns a copy in which a register has another value, or with nil is not known.
func (v Vectors) With(number uint32, value []byte) Vectors {
	changed := Vectors{}
	maps.Copy(changed, v)
	changed[number] = value
	return changed
}

// DecodeVectors returns nil if the set is too short.
func DecodeVectors(layout arch.VectorLayout, set []byte) Vectors {
	if len(set) < layout.Size {
		return nil
	}
	vectors := Vectors{}
	for _, run := range layout.Runs {
		for i := range run.Count {
			vectors[run.First+i] = set[run.Offset+int(i)*run.Size:][:run.Size]
		}
	}
	return vectors
}
