package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/output"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/trace/record"
)

func (a *app) snapshotCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "snapshot -o OUT [TRACE]",
		Short: "Copy a recording that is running",
		Long: `Write a trace of all that a running recording holds so far. TRACE is the -o of that recording.
The program and the recording go on.`,
		Args: operands("TRACE", 0, 1),
		Example: `  innards trace snapshot -o now.trace               copy the recording into innards.trace
  innards trace snapshot -o now.trace server.trace  copy that into server.trace`,
	}
	target := command.Flags().StringP("output", "o", "", "write the trace to `OUT`")
	command.RunE = a.run(func(operands []string) error {
		path := traceOperand(operands)
		switch {
		case *target == "" || mapfile.IsStream(*target):
			return usageError("name a file with -o")
		case safefile.SamePlace(path, *target):
			return usageError("-o names the recording itself")
		}
		if err := output.CheckTrace("-o", *target, nil); err != nil {
			return err
		}
		return record.Snapshot(path, *target, a.log)
	})
	return command
}
