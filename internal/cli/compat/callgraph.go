package compat

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/stack"
	"github.com/innards-dev/innards/internal/stack/ci"
	"github.com/innards-dev/innards/internal/stack/listing"
	"github.com/innards-dev/innards/internal/status"
)

const callgraphDecoderName = "llvm-callgraph-decoder"

// Callgraph is the command line of llvm-callgraph-decoder, which the native command shares.
type Callgraph struct {
	inputs       stack.Inputs
	asCI, asJSON bool
}

// NewCallgraph declares the flags.
func NewCallgraph(flags *pflag.FlagSet) *Callgraph {
	c := &Callgraph{inputs: stack.Inputs{MatchTypesIfAny: true}}
	flags.SortFlags = false
	flags.BoolVar(&c.asCI, "ci", false, "print one .ci file, in GCC's format")
	option.JSON(flags, &c.asJSON)
	flags.StringVar(&c.inputs.Source, "source", "", "take frames and calls from `code|compiler`")
	option.DebugDirs(flags, &c.inputs.DebugDirs)
	return c
}

// Check returns any mistake in the use of the flags.
func (c *Callgraph) Check() error {
	if c.asCI && c.asJSON {
		return errors.New("--ci and --json exclude each other")
	}
	if source := c.inputs.Source; source != "" && source != "code" && source != "compiler" {
		return fmt.Errorf("--source is %q, not code or compiler", source)
	}
	return nil
}

// Run prints the graph of a file.
func (c *Callgraph) Run(path string, stdout io.Writer, log status.Log) error {
	c.inputs.Paths, c.inputs.Log = []string{path}, log
	loaded, err := stack.Load(c.inputs)
	switch {
	case err != nil:
		return err
	case c.asCI:
		return ci.Write(stdout, loaded.Graph)
	case c.asJSON:
		return listing.New(loaded.Graph).WriteJSON(stdout)
	}
	return listing.New(loaded.Graph).WriteText(stdout)
}

func callgraphDecoder(call Call) int {
	command := newCommand(call, "ELF [--ci] [--json] [--source code|compiler]")
	command.dialect = solaris // CTF_DIALECT means nothing here
	c := NewCallgraph(command.FlagSet)
	return command.run(func(files []string) error {
		if len(files) != 1 {
			return usageError("one ELF file is needed")
		}
		if err := c.Check(); err != nil {
			return usageError(err.Error())
		}
		return c.Run(files[0], call.Stdout, call.Log)
	})
}
