package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/compat"
)

func (a *app) callgraphCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "callgraph [flags] ELF",
		Short: "List each function's stack frame and calls",
		Example: `  clang -fexperimental-call-graph-section -fstack-size-section -fuse-ld=lld *.c -o prog
  innards callgraph prog
  innards callgraph --ci prog > prog.ci    for innards stack or gnatstack`,
		Args: operands("ELF", 1, 1),
	}
	c := compat.NewCallgraph(command.Flags())
	command.RunE = a.run(func(files []string) error {
		if err := c.Check(); err != nil {
			return usageError(err.Error())
		}
		return c.Run(files[0], a.stdout, a.log)
	})
	return command
}
