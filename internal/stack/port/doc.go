// Package port reads from machine code what a kernel's port and a program's start-up do with the processor: how much a
// context switch saves, on which stacks a trap or an exception runs, and which priorities interrupts are given.
//
// Package frame follows one function that keeps to the calling convention. Such code does not: it works on another
// stack than its own, and changes stacks in one routine for the next. So a walk here goes into the callees that take part,
// and knows a value as some bits of a number, or as a place on one of the stacks.
//
// # An example
//
// This is the first half of a context switch on a Cortex-M4F.
//
//	                           r0                     r4 to r11 are
//	mrs      r0, psp           task's stack
//	tst      lr, #16
//	it       eq                                                        the path forks
//	vstmdbeq r0!, {s16-s31}    task's stack - 64, or - 0
//	stmdb    r0!, {r4-r11,lr}  task's stack - 100, or - 36   on the task's stack
//
// So the switch takes 100 bytes, or 36 from a task that has not used the FPU.
//
// # Why it ends
//
// A branch on known numbers is decided, so that a loop over a table of constants runs as it would. Any other branch
// forks. States that meet at a fork, or too often at the end of a loop, are joined, and only grow vaguer. A walk that
// still takes too many steps is given up, and its answer is unknown.
package port

import "github.com/innards-dev/innards/internal/arch/insn"

// Program is the file around the code. Addresses of code have no CodeBit.
type Program interface {
	// Code returns the bytes from an address on, or nil if they are data.
	Code(address uint64) []byte
	// Constant reads memory that does not change.
	Constant(address uint64, size int) (uint64, bool)
	// Callee says what is known of a place that control is passed to.
	Callee(address uint64) Callee
	// Cases returns the places in the function around an address that no direct branch leads to.
	Cases(address uint64) []uint64
}

// Callee is a destination of a call or jump.
type Callee struct {
	IsEntry  bool // a function starts there
	NoReturn bool
	// IsIrregular says that it, or something that it calls, breaks the calling convention or uses another stack.
	IsIrregular bool
	// IsUnbalanced says that it takes down more of the stack than it sets up, or the like.
	IsUnbalanced bool
	// Dispatches says that it returns to one of its caller's Cases.
	Dispatches bool
	Preserves  insn.RegSet
}

// Reader answers questions about one program.
type Reader struct {
	Machine *insn.Machine
	Program Program
	// SetAt, if not nil, gives the instruction set at an address, where the file has several.
	SetAt func(address uint64) *insn.Set
	// Kernel, if not nil, is the RTOS on a processor with Arm's modes.
	Kernel *Kernel
	spent  int // see mostWork
}
