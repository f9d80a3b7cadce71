package record

import (
	"io"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
)

// Options says how a command is recorded.
type Options struct {
	// NeedsOutput says that the caller prints to standard output, which is otherwise left to the command.
	NeedsOutput bool

	Calls   calls.Options
	Ring    uint64 // if not 0, the bytes of raw events that each thread keeps
	MaxSize uint64 // if not 0, the size of trace at which the recording stops; else half the room on its disk
	Wait    bool   // the kernel's context switches are recorded too
	// Arguments, if set, chooses the functions whose arguments are recorded.
	Arguments func(*file.Function) bool
	// Live, if set, is where events are printed while the command runs.
	Live io.Writer
	Log  status.Log

	beside string // the path after which the raw folder is named; if empty, that is a temporary one
}

// Result is how a recording ended.
type Result struct {
	Status   int         // as a shell would give it
	Recorded bool        // if not, the cause has been logged, Status is not 0 and the trace is of no use
	Losses   []file.Loss // what the trace lacks; its readers say so too
}
