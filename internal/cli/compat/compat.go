// Package compat is the front ends that answer to the names of the classic
// tools, with their flags and exit statuses. The work is that of the native commands.
package compat

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/pflag"

	"github.com/innards-dev/innards/internal/status"
)

// Call is one run of the program.
type Call struct {
	Name           string
	Args           []string
	Stdout, Stderr io.Writer
	Log            status.Log
}

// Tool runs a classic command, and returns its exit status.
type Tool func(Call) int

// names lists what MakeLinks makes.
func names() []string {
	return []string{"ctfconvert", "ctfmerge", "ctfdump", "ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", "addr2line", "gnatstack", callgraphDecoderName}
}

// Lookup returns the tool that a program name stands for, or nil. A name may
// begin with a target, as in aarch64-linux-gnu-ld.
func Lookup(name string) Tool {
	if strings.HasSuffix("-"+name, "-"+callgraphDecoderName) {
		return callgraphDecoder
	}
	switch name[strings.LastIndexByte(name, '-')+1:] {
	case "ctfconvert":
		return ctfconvert
	case "ctfmerge":
		return ctfmerge
	case "ctfdump":
		return ctfdump
	case "ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold":
		return ld
	case "addr2line":
		return gnuAddr2line
	case "gnatstack":
		return gnatstackTool
	}
	return nil
}

// TakesStreams reports whether "-" is a standard stream to the program of that name. What it is to a linker is for the
// real linker to say.
func TakesStreams(name string) bool {
	tool, _, _ := strings.Cut(name[strings.LastIndexByte(name, '-')+1:], ".")
	return tool != "ld"
}

func version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return build.Main.Version
	}
	return "(unknown version)"
}

// dialect is the system whose meanings and defaults apply.
type dialect string

const (
	solaris dialect = "solaris"
	illumos dialect = "illumos"
	freeBSD dialect = "freebsd"
)

type usageError string

func (e usageError) Error() string { return string(e) }

// command is a CTF tool: its flags, and what it does with its operands.
type command struct {
	*pflag.FlagSet
	Call
	dialect  dialect
	synopsis string
}

func newCommand(call Call, synopsis string) *command {
	c := &command{FlagSet: pflag.NewFlagSet(call.Name, pflag.ContinueOnError), Call: call, synopsis: synopsis, dialect: solaris}
	c.SetOutput(io.Discard)
	if chosen := strings.ToLower(strings.TrimSpace(os.Getenv("CTF_DIALECT"))); chosen != "" {
		c.dialect = dialect(chosen)
	}
	return c
}

// letter declares a flag that takes no value.
func (c *command) letter(name string) *bool { return c.BoolP(name, name, false, "") }

// value declares a flag that takes one.
func (c *command) value(into *string, name string) { c.StringVarP(into, name, name, "", "") }

func (c *command) run(body func(operands []string) error) int {
	usage := fmt.Sprintf("Usage: %s %s\n", c.Call.Name, c.synopsis)
	err := c.Parse(c.Call.Args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		_, _ = io.WriteString(c.Stdout, usage)
		return 0
	case err != nil:
		err = usageError(err.Error())
	case c.dialect != solaris && c.dialect != illumos && c.dialect != freeBSD:
		err = usageError(fmt.Sprintf("CTF_DIALECT is %q, not solaris, illumos or freebsd", c.dialect))
	default:
		err = body(c.FlagSet.Args())
	}
	if err == nil {
		return 0
	}
	c.Log.Say(err.Error())
	if _, isUsage := errors.AsType[usageError](err); isUsage {
		_, _ = io.WriteString(c.Stderr, usage)
		return 2
	}
	return 1
}
