// Package steplog runs a program under QEMU one instruction at a time, and reduces the
// log to the calls that were made and the stack that each function used.
//
// It is an oracle for the stack analysis, and shares nothing with it: registers and
// mnemonics come from QEMU, and symbols from debug/elf.
//
// Addresses are those of the file, without Thumb's low bit. Depths count bytes from the stack
// pointer just before the call to a function, so a pushed return address is the callee's.
package steplog

// Observation is what a run did. It can be stored as JSON.
type Observation struct {
	// Activations is the calling context tree. A parent comes before its children.
	Activations []Activation
	Names       map[uint64][]string // the symbols at each Entry that has any
	Pushed      uint64              // the bytes that a call puts on the stack
	Steps       int64               // instructions logged
	Exceptions  int64               // taken by a Cortex-M
	Lost        int64               // times that control went on in the middle of a function with no activation
	IsCut       bool                // the run was stopped at a limit
}

// Activation stands for all the times that one chain of calls and jumps led to some code.
type Activation struct {
	Parent    int // an index into Activations, unless the Way is Started
	Way       Way
	Site      uint64 // the instruction that passed control
	Entry     uint64
	IsNested  bool  // the Entry is within the stated size of an earlier symbol, as in libgcc's assembly
	Depth     int64 // of the parent's stack at the Site, at most; 0 for a plain tail call
	Deepest   int64 // the most stack that it used itself
	DeepestAt uint64
}

// Way is how control came to an Activation.
type Way uint8

// The ways.
const (
	Started  Way = iota // as the program, a task or an exception handler does
	Called              // by an instruction that saves a return address
	Jumped              // out of another symbol, as in a tail call
	FellInto            // off the end of another symbol
)
