package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/trace/report"
	"github.com/innards-dev/innards/internal/trace/view"
)

// replayFlags chooses the calls to print, and their form.
type replayFlags struct {
	filter             view.Filter
	events, json, full bool
}

func (a *app) replayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay [flags] [TRACE]",
		Short: "Print the call tree of a trace, with durations",
		Args:  operands("TRACE", 0, 1),
		Example: `  innards trace replay                    print every call in innards.trace
  innards trace replay --min-time 1ms     print the slow ones
  innards trace replay --slowest 3 -f get print the three slowest calls of get
  innards trace replay -f 'parse*' -d 3   print three levels from each call of a parser
  innards trace replay --events old.trace print entries and exits, with addresses`,
	}
	var f replayFlags
	declareTraceFilter(command.Flags(), &f.filter)
	declareSlowest(command.Flags(), &f.filter)
	command.Flags().BoolVar(&f.full, "full", false, "do not fold repeated calls or shorten C++ names")
	command.Flags().BoolVar(&f.events, "events", false, "print an ENTER and an EXIT line for each call")
	command.Flags().BoolVar(&f.json, "json", false, "print a line of JSON for each call")
	command.RunE = a.run(func(operands []string) error {
		if f.events && f.json {
			return usageError("choose one of --events and --json")
		}
		return a.replay(traceOperand(operands), f)
	})
	return command
}

func (a *app) replay(path string, f replayFlags) error {
	return a.readTrace(path, f.filter, func(v *view.View) error {
		switch {
		case f.events:
			return report.ReplayEvents(a.stdout, v)
		case f.json:
			return report.ReplayJSON(a.stdout, v)
		}
		if !f.full {
			v.Shorten()
		}
		return report.Replay(a.stdout, v, f.full)
	})
}
