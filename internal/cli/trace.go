package cli

import "github.com/spf13/cobra"

// defaultTrace is the file that is written and read when none is named.
const defaultTrace = "innards.trace"

func (a *app) traceCommand() *cobra.Command {
	return group("trace", "Record and read every call of a program built with -finstrument-functions",
		`  innards trace run -- ./prog          run it, and print its call tree
  innards trace record -- ./prog       run it, and write innards.trace
  innards trace report                 show where the time went
  innards trace export -o flame.html   draw a flame graph`,
		a.traceRunCommand(), a.recordCommand(), a.snapshotCommand(), a.replayCommand(), a.reportCommand(), a.exportCommand(),
	)
}
