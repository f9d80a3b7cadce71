package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/crash/backtrace"
	"github.com/innards-dev/innards/internal/crash/tasks"
	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/value"
)

// maxPrintDepth keeps the JSON within what parsers take.
const maxPrintDepth = 200

func (a *app) printCommand() *cobra.Command {
	var o target.Options
	var limits value.Limits
	from := value.Viewpoint{AddThreads: tasks.Add}
	command := &cobra.Command{
		Use:   "print [flags] (CORE | -p PID | -e FIRMWARE) EXPR...",
		Short: "Show the variables of a core or a live process by their C types",
		Example: `  innards print core config 'queue->head->next[2]'  globals, and what they lead to
  innards print core --frame 2 'request->path'      an argument or local
  innards print -p 1234 table.c:count               one of several statics of a name
  innards print core '*(struct node *)0x55d0c8a2b0' any address, as a type
  innards print core -e prog '*argv_copy@3'         three elements from a pointer`,
	}
	flags := command.Flags()
	addTargetFlags(flags, &o)
	flags.IntVar(&from.TID, "thread", 0, "read the frames and thread-local variables of `TID`, not of the thread that crashed")
	frame := flags.Int("frame", 0, "look for names first in frame `N`, as backtrace numbers them")
	addLimitFlags(flags, &limits)
	raw := flags.Bool("raw", false, "show C++'s strings, containers and references as the structs and pointers that they are")
	full := flags.Bool("full", false, "do not shorten C++ names")
	var asJSON bool
	option.JSON(flags, &asJSON)
	command.RunE = a.run(func(operands []string) error {
		texts, err := a.chooseTarget(&o, operands, true)
		if err != nil {
			return err
		}
		if err := checkLimits(limits); err != nil {
			return err
		}
		if *frame < 0 || (flags.Changed("thread") && from.TID <= 0) {
			return usageError("--frame must be at least 0, and --thread at least 1")
		}
		if flags.Changed("frame") {
			from.FindFrame = backtrace.FrameFinder(*frame, o.Log)
		}
		if *raw {
			limits.Style = value.Raw
		} else if asJSON {
			limits.Style = value.WithMembers
		}
		expressions, err := parseExpressions(texts)
		if err != nil {
			return err
		}
		results, err := value.Evaluate(o, from, expressions, limits)
		if err != nil {
			return err
		}
		a.console.clearProgress()
		return a.printResults(results, asJSON, *full)
	})
	return command
}

func addLimitFlags(flags *pflag.FlagSet, limits *value.Limits) {
	flags.IntVar(&limits.Depth, "depth", 10, "show `N` levels of structs and arrays")
	flags.Uint64Var(&limits.Length, "length", 200, "show `N` elements of an array, or bytes of a string")
}

func checkLimits(limits value.Limits) error {
	if limits.Depth < 1 || limits.Depth > maxPrintDepth || limits.Length < 1 {
		return usageError(fmt.Sprintf("--depth must be from 1 to %d, and --length at least 1", maxPrintDepth))
	}
	return nil
}

func parseExpressions(texts []string) (expressions []*value.Expression, err error) {
	if len(texts) == 0 {
		return nil, usageError("missing EXPR")
	}
	for _, text := range texts {
		e, err := value.Parse(text)
		if err != nil {
			return nil, usageError(err.Error())
		}
		expressions = append(expressions, e)
	}
	return expressions, nil
}

// printResults reports each expression that failed, the last as its error.
func (a *app) printResults(results []value.Result, asJSON, full bool) (failure error) {
	write := func(w io.Writer, results []value.Result) error { return printValues(w, results, full) }
	if asJSON {
		write = printValuesAsJSON
	}
	if err := write(a.stdout, results); err != nil {
		return err
	}
	for _, r := range results {
		if r.Error == "" {
			continue
		}
		if failure != nil {
			a.console.message(failure.Error())
		}
		failure = errors.New(r.Expression + ": " + r.Error)
	}
	return failure
}

func printValues(w io.Writer, results []value.Result, full bool) error {
	for _, r := range results {
		if r.Value == nil {
			continue
		}
		start, comments := status.Printable(r.Expression)+" = ", ""
		if r.Origin != "" {
			comments = " /* " + status.Printable(r.Origin) + " */"
		}
		if r.Doubt != "" {
			comments += " /* uncertain: " + r.Doubt + " */"
		}
		if _, err := io.WriteString(w, start+r.Value.Text(len(start), full)+comments+"\n"); err != nil {
			return err
		}
	}
	return nil
}

func printValuesAsJSON(w io.Writer, results []value.Result) error {
	return jsonout.Write(w, struct {
		Schema  int            `json:"schema"`
		Results []value.Result `json:"results"`
	}{jsonout.Schema, results})
}
