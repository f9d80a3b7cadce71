// Package cause tells why a program died, from its stopped target. It needs no DWARF.
//
// The work has three steps. The first finds the first fault, beneath any handlers that ran after it (signal.go).
// The second asks whether a run-time system was ending the program there (runtime.go), and otherwise what the
// instruction did (fault.go). The third names the place, for the signature (signature.go).
// Firmware has exceptions and fault registers in place of signals (board.go).
package cause

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

// Kind is a class of causes, as JSON spells it.
type Kind string

// The kinds. Fault is any that is none of the others, or cannot be told.
const (
	NullPointer        Kind = "null-pointer"
	BadAddress         Kind = "bad-address"
	StackOverflow      Kind = "stack-overflow"
	Assertion          Kind = "assertion"
	Abort              Kind = "abort"
	Exception          Kind = "exception"
	Panic              Kind = "panic"
	SentSignal         Kind = "sent-signal"
	Arithmetic         Kind = "arithmetic"
	IllegalInstruction Kind = "illegal-instruction"
	Fault              Kind = "fault"
)

// Cause is why a program died. What does not apply, or is not known, is empty.
type Cause struct {
	Kind    Kind   `json:"kind"`
	TID     int    `json:"tid,omitempty"`
	Signal  int    `json:"signal,omitempty"`
	Address string `json:"address,omitempty"`
	// Message is what the run-time system said, or an exception's type and text.
	Message string `json:"message,omitempty"`
	// Detail is what we have to add, such as "writing to 0x10".
	Detail      string `json:"detail,omitempty"`
	Sender      int    `json:"sender,omitempty"`
	Instruction string `json:"instruction,omitempty"`
	// InferredFrom names the evidence for whatever was not recorded as such.
	InferredFrom string `json:"inferred_from,omitempty"`
	// Signature is empty if the place is not known, and other faults would share it.
	Signature string `json:"signature,omitempty"`

	// Stack names the one that overflowed on a board, if that is known and no task's.
	Stack string `json:"-"`

	subject    string // what tells two faults in one place apart, and is the same in each run
	isByKernel bool   // it was a kernel that reported the overflow
	depth      int    // of the first frame that may be the place
}

// Text returns the cause in one line, followed by a line each for the instruction and the signature.
func (c *Cause) Text() string {
	line := strings.ReplaceAll(string(c.Kind), "-", " ")
	switch c.Kind {
	case Exception:
		line = "uncaught exception"
	case Assertion:
		line = "failed assertion"
	}
	isRepeated := strings.EqualFold(c.Message, line)
	if c.Detail != "" {
		line += ", " + c.Detail
	}
	if c.Message != "" && !isRepeated {
		line += ": " + c.Message
	}
	if c.InferredFrom != "" {
		line += " (inferred from " + c.InferredFrom + ")"
	}
	text := "Cause: " + status.Printable(line) + "\n"
	if c.Instruction != "" {
		text += "Instruction: " + c.Instruction + "\n"
	}
	return text + "Signature: " + cmp.Or(c.Signature, "none, as the stack shows none of the program's own code") + "\n"
}

func (c *Cause) inferFrom(evidence string) {
	if c.InferredFrom != "" {
		c.InferredFrom += ", and "
	}
	c.InferredFrom += evidence
}

// restOn marks a cause that a second piece of evidence does not confirm, unless it is marked already.
func (c *Cause) restOn(evidence string) { c.InferredFrom = cmp.Or(c.InferredFrom, evidence+" alone") }

// mostFrames is how far up a stack is read. That is many turns of any recursion.
const mostFrames = 4096

// crash is a thread at its first fault.
type crash struct {
	*target.Target
	thread     *target.Thread
	frames     []unwind.Frame       // from the one that was interrupted
	handled    []unwind.Frame       // the outermost trampolines, each with the frames beneath it
	signal     target.Signal        // its Number is 0 if only the instruction shows that there was a fault
	stopped    error                // why there are no more frames, or nil
	isCutShort bool                 // the last of the frames may not be the outermost
	functions  map[uint64]*function // by the addresses of frames
}

// Find returns the cause of a target's death, or nil if it shows none. The target must not have been resumed.
// A board's task that it finds to have overflowed is marked so.
// inHandlers lists the threads that have a signal's trampoline among their frames.
func Find(t *target.Target, unwinder *unwind.Unwinder, inHandlers []int) *Cause {
	if t.Board != nil {
		return findOnBoard(t, unwinder)
	}
	c := findFirstFault(t, unwinder, inHandlers)
	if c == nil {
		return nil
	}
	cause := c.askRuntimes()
	if cause == nil {
		cause = c.explainSignal()
	}
	cause.TID = c.thread.TID
	if cause.Signal == 0 {
		cause.Signal = c.signal.Number
	}
	if t.Signal.Number == 0 {
		cause.inferFrom("a signal handler that is still running, and may recover")
	} else if c.thread != &t.Threads[0] && !t.Signal.IsFromKill() {
		cause.inferFrom("a signal handler that was still running when another thread aborted")
	}
	cause.Signature = c.signature(cause)
	return cause
}

// newCrash reads the whole stack of a thread that is in a handler, since that may have looped or recurred until the stack ended.
func newCrash(t *target.Target, unwinder *unwind.Unwinder, thread int, isInHandler bool) *crash {
	c := &crash{Target: t, thread: &t.Threads[thread], functions: map[uint64]*function{}}
	wanted := 0 // more frames beneath the last trampoline
	for frame, err := range unwinder.Frames(c.thread) {
		c.stopped, c.isCutShort = err, err != nil || len(c.frames) == mostFrames
		if err != nil || (c.isCutShort && !isInHandler) {
			break
		}
		if !c.isCutShort {
			c.frames = append(c.frames, frame)
		}
		if frame.Trampoline {
			isInHandler, wanted = true, 1+mostFrames
		}
		if wanted > 0 {
			c.handled, wanted = append(c.handled, frame), wanted-1
		}
		if len(c.handled) == 3*mostFrames {
			c.handled = slices.Delete(c.handled, 0, mostFrames)
		}
	}
	return c
}

func hex(address uint64) string { return fmt.Sprintf("%#x", address) }
