package target

import (
	"path"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
)

// Thread is a thread's state when the process stopped.
type Thread struct {
	TID       int
	PC        uint64
	Registers Registers
	VectorSet string  // as the kernel gives it; see DecodeVectors
	Floats    *Floats // a board's, or nil
	Pointer   uint64  // the thread pointer, or 0 if it is not known
	// Unread says that a live thread did not stop in time, so it has no PC or Registers.
	Unread bool
	// IsStacked says that a board's registers are those of the code that an exception interrupted, and not its handler's.
	IsStacked bool

	// Name and State are "" if they are not known. State is "running", Sleeping, "uninterruptible" or "stopped".
	Name, State string
	// Task is nil unless the thread is one of an RTOS, whose states are those of package rtos.
	Task *Task
	// InnerTID is a live thread's ID in its own PID namespace, or 0.
	InnerTID int

	call     uint64 // the system call that the stop interrupted, if the registers keep that
	isInCall bool
}

// Sleeping is the State of a thread that waits in a system call.
const Sleeping = "sleeping"

// IsNamedAfterProgram reports whether a thread has the name that Linux gives a new process.
func (t *Target) IsNamedAfterProgram(thread *Thread) bool {
	const longest = 15
	name := path.Base(t.ProgramName())
	return thread.Name == name[:min(len(name), longest)]
}

// Registers holds those of the general registers that are known, by their DWARF numbers.
type Registers struct {
	values [mostRegisters]uint64
	known  uint32 // a bit for each number
}

// mostRegisters is how many general registers a processor has at most.
const mostRegisters = 32

// Get returns the value of a register, if it is known.
func (r *Registers) Get(number uint32) (value uint64, isKnown bool) {
	if r.known&(1<<number) == 0 {
		return 0, false
	}
	return r.values[number], true
}

// Set gives a register a value. It ignores a number beyond those of the general registers.
func (r *Registers) Set(number uint32, value uint64) {
	if number < mostRegisters {
		r.values[number] = value
		r.known |= 1 << number
	}
}

// Forget makes a register unknown.
func (r *Registers) Forget(number uint32) { r.known &^= 1 << number }

// Keep forgets the registers that are not in a set.
func (r *Registers) Keep(set insn.RegSet) {
	r.known &= uint32(set >> 1) // an insn.Reg is the DWARF number plus one
}

// DecodeRegisters reads the words of a layout, with which data must start. It fails if data is too short.
func DecodeRegisters(p *arch.Processor, layout arch.RegisterLayout, data []byte) (pc uint64, registers Registers, ok bool) {
	if len(data) < len(layout.Words)*p.WordSize {
		return 0, Registers{}, false
	}
	for i, number := range layout.Words {
		value := p.Order.Uint(data[i*p.WordSize:][:p.WordSize])
		if number == p.Linux.PC {
			pc = value
		} else {
			registers.Set(number, value)
		}
	}
	return pc, registers, true
}

// decodeThread reads the kernel's register set, which a core and ptrace share.
func decodeThread(p *arch.Processor, tid int, set []byte) (Thread, bool) {
	pc, registers, ok := DecodeRegisters(p, p.Linux.Thread, set)
	thread := Thread{TID: tid, PC: pc, Registers: registers}
	if layout := p.Linux.ThreadLocals; ok && layout.PointerWord > 0 {
		thread.Pointer = p.Order.Uint(set[layout.PointerWord*p.WordSize:][:p.WordSize])
	}
	if ok {
		thread.noteInterruptedCall(p, set)
	}
	return thread, ok
}

// addSet takes what is of use from one of the kernel's other register sets.
func (t *Thread) addSet(p *arch.Processor, note uint32, set []byte) {
	switch {
	case note == noteVectors:
		t.VectorSet = string(set)
	case note != 0 && note == p.Linux.ThreadLocals.PointerNote && len(set) >= p.WordSize:
		t.Pointer = p.Order.Uint(set[:p.WordSize])
	}
}
