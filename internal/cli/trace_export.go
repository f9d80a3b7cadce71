package cli

import (
	"io"

	"github.com/spf13/cobra"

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
	var name, output string
	flags := command.Flags()
	flags.StringVar(&name, "format", "", "write `FORMAT`: perfetto, pprof, folded or html (default by the extension of -o)")
	flags.StringVarP(&output, "output", "o", "", "write to `FILE` (default standard output)")
	declareTraceFilter(flags, &filter)
	command.RunE = a.run(func(operands []string) error {
		path := traceOperand(operands)
		format, known := export.Choose(name, output)
		toStdout := output == "" || output == "-"
		switch {
		case !known:
			return usageError("choose a --format: perfetto, pprof, folded or html")
		case safefile.Same(path, output):
			return usageError("-o names the trace itself")
		case toStdout && format.Binary && isTerminal(a.stdout):
			return usageError(format.Name + " is a binary format: name a file with -o")
		}
		return a.readTrace(path, filter, func(v *view.View) error {
			write := func(w io.Writer) error { return format.Write(w, v, a.log) }
			if toStdout {
				return write(a.stdout)
			}
			return safefile.Write(output, 0o666, a.log, write)
		})
	})
	return command
}
