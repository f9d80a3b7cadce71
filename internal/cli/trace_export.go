package cli

import (
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/output"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/trace/export"
	"github.com/innards-dev/innards/internal/trace/view"
)

func (a *app) exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export [flags] [TRACE]",
		Short: "Write a trace as a flame graph, or for Perfetto or pprof",
		Args:  operands("TRACE", 0, 1),
		Example: `  innards trace export -o flame.html                   draw a flame graph to open in a browser
  innards trace export -o calls.pprof                  write a profile for go tool pprof
  innards trace export -o calls.pftrace --min-time 1us write a timeline for ui.perfetto.dev
  innards trace export --format folded                 print each call path with its time`,
	}
	var filter view.Filter
	var name, target string
	flags := command.Flags()
	flags.StringVar(&name, "format", "", "write `FORMAT`: perfetto, pprof, folded or html (default by the extension of -o)")
	flags.StringVarP(&target, "output", "o", "", "write to `FILE` (default standard output)")
	showsArguments := flags.Bool("command-line", false, "include the arguments of the traced command, which may hold passwords")
	full := flags.Bool("full", false, "do not shorten C++ names in a flame graph")
	declareTraceFilter(flags, &filter)
	command.RunE = a.run(func(operands []string) error {
		path := traceOperand(operands)
		format, known := export.Choose(name, target)
		toStdout := target == "" || target == "-"
		switch {
		case !known:
			return usageError("choose a --format: perfetto, pprof, folded or html")
		case safefile.Same(path, target):
			return usageError("-o names the trace itself")
		case toStdout && format.Binary && isTerminal(a.stdout):
			return usageError(format.Name + " is a binary format: name a file with -o")
		}
		if err := output.Check("-o", target, output.Report); err != nil {
			return err
		}
		mode := fs.FileMode(0o666)
		if *showsArguments {
			mode = 0o600
		}
		return a.readTrace(path, filter, func(v *view.View) error {
			v.ShowsArguments = *showsArguments
			if format.Name == "html" && !*full {
				v.Shorten()
			}
			write := func(w io.Writer) error { return format.Write(w, v, a.log) }
			if toStdout {
				return write(a.stdout)
			}
			return safefile.Write(target, mode, a.log, write)
		})
	})
	return command
}
