package cli

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/innards-dev/innards/internal/cli/compat"
	"github.com/innards-dev/innards/internal/cli/release"
	"github.com/innards-dev/innards/internal/parallel"
)

// reportPanic prints what a bug report needs.
func (a *app) reportPanic(p *parallel.Panic, command string) {
	// Go gives an address only to a fault in memory that it did not allocate, which here is a mapped file.
	if _, isFault := p.Cause.(interface{ Addr() uintptr }); isFault {
		a.console.message("an input file shrank, or its disk failed, while it was being read")
		return
	}
	a.console.message(fmt.Sprintf("internal error: %v (please report this, with the lines below and the input)", p.Cause))
	source := release.Current()
	version := strings.TrimSpace(source.Version + " " + source.Commit)
	_, _ = fmt.Fprintf(a.console.out, "version   %s\nplatform  %s/%s, %s\ncommand   %s\n\n%s",
		version, runtime.GOOS, runtime.GOARCH, runtime.Version(), command, p.Stack)
}

// commandName returns a name such as "innards ctf merge". It leaves out flags and operands, which are the user's own.
func commandName(program string, args []string) string {
	if compat.Lookup(program) != nil {
		return program
	}
	command, _, _ := Commands().Find(args) // with an error comes the nearest command
	return command.CommandPath()
}
