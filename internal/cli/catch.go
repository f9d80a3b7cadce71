package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/crash/catch"
)

func (a *app) catchCommand() *cobra.Command {
	var o catch.Options
	command := &cobra.Command{
		Use:   "catch [flags] -- CMD [ARG...]",
		Short: "Run a command, and print a backtrace with source lines if it crashes",
		Long: `Run CMD with a crash handler preloaded into it and its children. A crash is printed to
standard error with functions, inlined calls and lines. The exit status is that of CMD,
or 128 plus the number of the signal that ended it.`,
		Example: `  innards catch -- ./prog input.txt
  innards catch -- make test         show any crash in the whole run`,
		Args: operands("CMD", 1, noLimit),
	}
	command.Flags().SetInterspersed(false)
	option.DebugDirs(command.Flags(), &o.DebugDirs)
	command.Flags().BoolVar(&o.Full, "full", false, "do not shorten C++ names")
	command.RunE = a.run(func(args []string) error {
		o.Out, o.Log = a.console.out, a.log
		exit, err := catch.Run(args, o)
		if err != nil {
			return err
		}
		return exitStatus(exit)
	})
	return command
}
