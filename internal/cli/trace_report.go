package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/trace/report"
	"github.com/innards-dev/innards/internal/trace/view"
)

// reportFlags is the command line of innards trace report.
type reportFlags struct {
	filter            view.Filter
	order             report.Order
	callers           view.Patterns
	old               string
	stack, json, full bool
}

func (a *app) reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report [flags] [TRACE]",
		Short: "Sum the calls and times of each function in a trace",
		Args:  operands("TRACE", 0, 1),
		Example: `  innards trace report                   list the functions in innards.trace
  innards trace report --sort self       start with those that took longest themselves
  innards trace report --callers hash    show from which lines hash was called
  innards trace report --diff old.trace  show what changed since an earlier run
  innards trace report --stack           show the most stack that was used, and where`,
	}
	var f reportFlags
	flags := command.Flags()
	declareTraceFilter(flags, &f.filter)
	declareSlowest(flags, &f.filter)
	flags.StringVarP((*string)(&f.order), "sort", "s", "total", "sort by `COLUMN`: total, self, calls, min, max, p50 or p99")
	flags.Var(patternsFlag{&f.callers}, "callers", "split the calls of `PATTERN,...` by where they were made")
	flags.StringVar(&f.old, "diff", "", "show what changed since the trace `OLD`")
	flags.BoolVar(&f.stack, "stack", false, "show the deepest use of each stack, in bytes")
	flags.BoolVar(&f.full, "full", false, "do not shorten C++ names")
	option.JSON(flags, &f.json)
	command.RunE = a.run(func(operands []string) error {
		if err := f.check(flags); err != nil {
			return err
		}
		return a.readTrace(traceOperand(operands), f.filter, func(v *view.View) error {
			r, err := a.summarize(v, f)
			switch {
			case err != nil:
				return err
			case f.json:
				return r.WriteJSON(a.stdout)
			}
			return r.WriteText(a.stdout)
		})
	})
	return command
}

func (f *reportFlags) check(flags *pflag.FlagSet) error {
	switch {
	case !f.order.Valid():
		return usageError("--sort takes total, self, calls, min, max, p50 or p99")
	case flags.Changed("diff") && f.old == "":
		return usageError("--diff needs the name of a trace")
	case (f.callers != nil && f.old != "") || (f.stack && (f.callers != nil || f.old != "")):
		return usageError("choose one of --callers, --diff and --stack")
	case f.stack && slices.ContainsFunc([]string{"function", "only", "exclude", "depth", "min-time", "own-code", "from", "to", "slowest", "sort"}, flags.Changed):
		return usageError("--stack goes with no filter but --thread, and no --sort")
	}
	return nil
}

// shorten leaves JSON alone, whose rows are sorted by label.
func (f *reportFlags) shorten(v *view.View) {
	if !f.full && !f.json {
		v.Shorten()
	}
}

func (a *app) summarize(v *view.View, f reportFlags) (r report.Report, err error) {
	f.shorten(v)
	switch {
	case f.stack:
		return report.NewStackUse(v), nil
	case f.callers != nil:
		return report.NewCallers(v, f.callers, f.order)
	}
	current, err := report.NewProfile(v, f.order)
	if err != nil || f.old == "" {
		return current, err
	}
	err = a.readTrace(f.old, f.filter, func(v *view.View) error {
		f.shorten(v)
		old, err := report.NewProfile(v, f.order)
		if err == nil {
			r = report.NewDiff(old, current, f.order)
		}
		return err
	})
	return r, err
}
