package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/types"
)

func (a *app) mergeCommand() *cobra.Command {
	var w writeFlags
	command := &cobra.Command{
		Use:   "merge [flags] -o LINKED OBJ...",
		Short: "Give a linked file the merged CTF of its objects",
		Example: `  innards ctf merge -o prog main.o util.o
  innards ctf merge -L VERSION -o libx.so pics/*.o`,
		Args: operands("OBJ", 1, 0),
		RunE: a.run(func(objects []string) error {
			if w.Output == "" {
				return usageError("missing -o LINKED")
			}
			if err := w.settle(true, a.log); err != nil {
				return err
			}
			return types.Merge(objects, &w.Options)
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&w.Output, "output", "o", "", "the `LINKED` file, whose CTF is replaced")
	w.declare(flags)
	return command
}
