// Package catch runs a command with the C runtime's crash handler preloaded, and
// prints each crash with functions and source lines.
//
// The handler writes a report to a file of its own in a folder that we name, or
// else to our socket. So the command's standard streams are its own, and never pass through us.
package catch

import (
	"io"

	"github.com/innards-dev/innards/internal/status"
)

// Options says where debug data is looked for, and where backtraces go.
type Options struct {
	DebugDirs []string
	Full      bool // do not shorten C++ names
	Out       io.Writer
	Log       status.Log
}
