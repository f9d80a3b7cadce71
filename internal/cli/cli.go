// Package cli is the command line: each file turns one command's flags into one
// call, and this one turns the outcome into a message and an exit status.
package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/compat"
	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/launch"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/status"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
	exitCheck  = 3
)

// app is what every command needs.
type app struct {
	stdout  io.Writer
	console *console
	log     status.Log
	jobs    int
	started bool // the command line was understood, so an error is not one of usage
}

// usageError is a mistake on the command line that a command finds itself.
type usageError string

func (e usageError) Error() string { return string(e) }

// errCheckFailed ends a command that has already shown what did not hold.
var errCheckFailed = errors.New("a requested check did not hold")

// exitStatus ends a command with the status of the program that it ran.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Main runs the program, and returns its exit status.
func Main(args []string, stdout, stderr io.Writer) (exit int) {
	name := strings.TrimSuffix(filepath.Base(args[0]), ".exe")
	classic := compat.Lookup(name)
	if classic == nil {
		name = "innards"
	}
	a := &app{stdout: stdout, console: newConsole(name, stderr)}
	a.log = status.Log{OnMessage: a.console.message, OnProgress: a.console.progress}
	if failure := launch.ServeAsProxy(args); failure != nil {
		a.log.Say(failure.Error())
		return failure.Status
	}
	defer a.console.clearProgress()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			a.reportPanic(parallel.Recovered(cause), commandName(name, args[1:]))
			exit = exitFailed
		}
	}()
	if compat.TakesStreams(name) && slices.ContainsFunc(args[1:], func(arg string) bool { return strings.HasSuffix(arg, "-") }) {
		mapfile.UseStreams() // only then, so that a name inside some input cannot make us wait for one
	}
	if classic != nil {
		return classic(compat.Call{Name: name, Args: args[1:], Stdout: stdout, Stderr: stderr, Log: a.log})
	}
	root := a.rootCommand()
	if len(args) > 1 && strings.HasPrefix(args[1], cobra.ShellCompRequestCmd) {
		teachCompletions(root)
	}
	root.SetArgs(args[1:])
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteC()
	if err == nil {
		return exitDone
	}
	if passed, ok := errors.AsType[exitStatus](err); ok {
		return int(passed)
	}
	if errors.Is(err, errCheckFailed) {
		return exitCheck
	}
	if _, isUsage := errors.AsType[usageError](err); isUsage || !a.started {
		a.console.message(fmt.Sprintf("%v (see %s --help)", err, command.CommandPath()))
		return exitUsage
	}
	a.console.message(err.Error())
	return exitFailed
}

// Commands returns the tree of commands, to be described and not run.
func Commands() *cobra.Command { return new(app).rootCommand() }

func (a *app) rootCommand() *cobra.Command {
	root := group("innards", "See inside a native program", `  innards info prog                   what it carries, and which commands will work
  innards types prog 'struct node'    a layout, with its holes
  innards stack firmware.elf          the most stack that it can use
  innards trace run -- ./prog         its calls, if built with -finstrument-functions
  innards catch -- ./prog             its crash, with source lines`,
		group("ctf", "Produce, merge and dump CTF, the Compact C Type Format", `  innards ctf convert prog
  innards ctf merge -o prog a.o b.o
  innards ctf dump prog`,
			a.convertCommand(), a.mergeCommand(), a.dumpCommand(), a.diffCommand()),
		a.typesCommand(), a.stackCommand(), a.callgraphCommand(), a.traceCommand(),
		a.catchCommand(), a.backtraceCommand(), a.printCommand(), a.symbolizeCommand(), a.addr2lineCommand(),
		a.infoCommand(), a.embedCommand(), a.runtimeCommand(), a.linksCommand(), a.versionCommand(), a.completionCommand(),
	)
	root.SilenceErrors, root.SilenceUsage = true, true
	a.addVersionFlag(root)
	root.PersistentFlags().IntVarP(&a.jobs, "jobs", "j", 0, "use `N` cores (default all)")
	root.SetUsageFunc(printUsage)
	return root
}

// group returns a command that only holds others.
func group(name, summary, examples string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name + " COMMAND", Short: summary, Example: examples, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageError("a command is needed")
			}
			if near := command.SuggestionsFor(args[0]); len(near) > 0 {
				return usageError(fmt.Sprintf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or ")))
			}
			return usageError(fmt.Sprintf("unknown command %q", args[0]))
		},
	}
	command.AddCommand(commands...)
	return command
}

// run makes a command's body, which gets its operands.
func (a *app) run(body func(operands []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, operands []string) error {
		if a.jobs < 0 {
			return usageError("-j needs a positive number")
		}
		parallel.SetWorkers(a.jobs)
		a.started = true
		return body(operands)
	}
}

const noLimit = math.MaxInt

// operands checks their count.
func operands(what string, least, most int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError("missing " + what)
		case len(args) > most:
			return usageError(fmt.Sprintf("unexpected argument %q", args[most]))
		}
		return nil
	}
}

// printUsage differs from cobra's in ending with the examples.
func printUsage(command *cobra.Command) error {
	var b strings.Builder
	command.DisableFlagsInUseLine = true
	fmt.Fprintf(&b, "Usage:\n  %s\n", command.UseLine())
	if command.HasAvailableSubCommands() {
		b.WriteString("\nCommands:\n")
		for _, sub := range command.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(&b, "  %-10s %s\n", sub.Name(), sub.Short)
			}
		}
	}
	fmt.Fprintf(&b, "\nFlags:\n%s", option.Usages(command.Flags()))
	if command.HasExample() {
		fmt.Fprintf(&b, "\nExamples:\n%s\n", command.Example)
	}
	_, err := io.WriteString(command.OutOrStderr(), b.String())
	return err
}
