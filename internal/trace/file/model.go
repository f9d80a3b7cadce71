// Package file writes and reads the packed trace: the calls of each stack as a
// well-nested series of entries and exits, with all the names that they need.
// docs/formats.md describes the bytes.
//
// Times are nanoseconds since the recording began. Each kind of ID counts from
// 1, and 0 stands for what is unknown.
package file

import (
	"path"
	"slices"
	"strings"
)

// ProcessID is an index into the Processes of [Names].
type ProcessID uint32

// FunctionID is an index into the Functions of [Names].
type FunctionID uint32

// SiteID is an index into the Sites of [Names].
type SiteID uint32

// Process is one program image. An exec starts another, with the same PID.
type Process struct {
	PID, Parent int
	Command     []string
}

// Function is a function that was entered.
type Function struct {
	Name    string // as it is to be shown: demangled, but not escaped
	Module  string // the path of its program or library
	Address uint64 // in the running process
	File    string // where it is defined, if that is known
	Line    int
	// Twins, if not empty, has a line for each function that was folded into this code. The calls may be of any of them.
	Twins string
}

// Site is a place from which one function was called.
type Site struct {
	Function FunctionID // the one that was called
	Caller   string     // the function that holds the call, instrumented or not
	Address  uint64     // the return address, in the running process
	File     string     // where the call is, if that is known
	Line     int
	Tail     TailCall
}

// TailCall says whether the caller of a [Site] jumped to the function once its own frame was gone.
// If so, the site's Address is where that caller would have returned.
type TailCall uint8

// The answers.
const (
	NoTailCall TailCall = iota
	SureTailCall
	InferredTailCall // the jump may have led to code with no hooks first
)

// Stack is one line of nested calls: a thread's own, or a coroutine's.
type Stack struct {
	Process ProcessID
	TID     int // for a coroutine, of the thread that started it
	Number  int // within the thread, whose own stack is 0
}

// Frame is one call of a path.
type Frame struct {
	Site SiteID
	Used uint32 // bytes of stack in use once it was entered, its callers' included
}

// Loss counts events that were not recorded. With no events, it is a warning
// that whoever reads the trace should see.
type Loss struct {
	Events uint64
	Reason string
}

// Names holds what the IDs of a trace stand for.
type Names struct {
	Processes []Process
	Functions []Function
	Sites     []Site
}

// unknownName is shown for a function whose name the trace does not hold.
const unknownName = "?"

func newNames() Names {
	return Names{[]Process{{}}, []Function{{Name: unknownName}}, []Site{{Caller: unknownName}}}
}

// Callee returns the function that is called at a site.
func (n *Names) Callee(site SiteID) *Function { return &n.Functions[n.Sites[site].Function] }

// Program returns the name of a process's program, with none of its arguments.
func (n *Names) Program(id ProcessID) string {
	command := n.Processes[id].Command
	if len(command) == 0 {
		return ""
	}
	// A process that sets its title may put all its arguments into the first word.
	name := path.Base(command[0])
	start, _, hasSpace := strings.Cut(command[0], " ")
	if hasSpace && !slices.ContainsFunc(n.Functions, func(f Function) bool { return path.Base(f.Module) == name }) {
		return path.Base(start)
	}
	return name
}

// Kind tells an entry from the ways in which a call can end.
type Kind uint8

// The kinds of event.
const (
	Enter   Kind = iota
	Return       // the exit hook ran
	Unwound      // the call was left with no exit hook
	Open         // it was still running when the trace ended
)

func (k Kind) String() string { return [...]string{"enter", "return", "unwound", "open"}[k] }

// Flags qualify an event.
type Flags uint8

// The flags of an event.
const (
	// Inferred marks a call whose parent could not be decided.
	// On an end, it says that this may be that of another call: a later one whose entry was missed, or another coroutine's.
	Inferred Flags = 1 << iota
	// Inherited marks a call that was already running when the record of this
	// stack began, as after a fork. It has time and callees, but is not counted.
	Inherited
	// Cut marks both ends of a call of which a reader's window of time has only a part. No file holds it.
	// The entry is Inherited too, so the call is not counted.
	Cut

	allFlags = Inferred | Inherited
)

// Event is the entry into a call, or the end of the innermost open one.
type Event struct {
	Time  uint64
	Site  SiteID // of the call, at its end as well
	Kind  Kind
	Flags Flags
	// Arguments, if not 0, is where those of an entry are in its batch; see [Names.ArgumentsOf].
	Arguments uint16
}
