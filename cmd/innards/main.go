// Command innards looks inside native programs. See README.md.
package main

import (
	"os"
	"runtime/debug"

	"github.com/innards-dev/innards/internal/cli"
)

// gcPercent is twice Go's default, since most commands keep most of what they allocate.
// GOMEMLIMIT holds whatever this is.
const gcPercent = 200

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	os.Exit(cli.Main(os.Args, os.Stdout, os.Stderr))
}
