package graph

import "github.com/innards-dev/innards/internal/rtos"

// Task is a thread that the program creates, which has a stack of its own.
type Task struct {
	RTOS    rtos.Name
	Name    string // "" if it has none, or that is no constant
	Stack   int64  // in bytes; 0 if that is no constant
	Creator string // the function that creates it
	At      Place  // where it is created
	// StartUpFrame, if not "", is a function of the start-up code whose local variable is the stack.
	StartUpFrame string

	// Entry is the program's function, or NoFunction if it cannot be found. It runs in Context.
	Entry   ID
	Context ContextID
	// OtherEntries may be put in the place of Entry before the task starts. NoFunction stands for any that are not known.
	OtherEntries []ID
	// Trampoline is the kernel's function that calls Entry, or NoFunction if the task starts in Entry.
	Trampoline ID
	// EntryCalls are the addresses of its calls to Entry, or nil if they were not told from its other indirect calls.
	EntryCalls []uint64
	// Destructors run on its stack after Entry, as do exit if it may be the last thread, and what Entry returns to.
	// They are sorted, and NoFunction stands for any that are not known.
	Destructors []ID

	// Overhead is what the stack holds besides the frames of those functions: the exception frame, the saved context
	// and the alignment.
	Overhead int64
	// Ending is what the C library needs, besides that, in place of those frames when the thread ends.
	Ending int64
	// FloatingOverhead is the part of that which only a task that uses the FPU needs.
	FloatingOverhead int64
	// Trap, if not zero, holds functions of which one may run on top of the task's code at any point, besides the Overhead.
	Trap SetID
	// Nested may all run on top of that, and of one another.
	Nested []ID
	// OverheadReasons are what Overhead rests on, or a gap if it is not known. An extra in the configuration replaces both.
	OverheadReasons []Reason
	// Reasons are the task's other gaps and assumptions.
	Reasons []Reason
}
