package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/types"
	"github.com/innards-dev/innards/internal/types/merge"
)

func (a *app) mergeCommand() *cobra.Command {
	var w writeFlags
	command := &cobra.Command{
		Use:   "merge [flags] -o LINKED OBJ...",
		Short: "Give a linked file the merged CTF of its objects",
		Long:  "Give a linked file the merged CTF of its objects. An OBJ may also be a static archive, or @FILE for a list.",
		Example: `  innards ctf merge -o prog main.o util.o
  innards ctf merge -a -t -o prog @objects.txt libutil.a
  innards ctf merge -l v1 -d kernel -o module.ko module.o
  innards ctf merge -l v2 -w kernel.v1 -o kernel *.o`,
		Args: operands("OBJ", 1, noLimit),
		RunE: a.run(func(objects []string) error {
			if w.Output == "" {
				return usageError("missing -o LINKED")
			}
			if err := w.settle(w.Output, true); err != nil {
				return err
			}
			inputs, err := merge.Inputs(objects)
			if err != nil {
				return err
			}
			w.Missing.AllowNone = w.Missing.Require // when every input is excused
			return types.Merge(inputs, &w.Options)
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&w.Output, "output", "o", "", "the `LINKED` file, whose CTF is replaced")
	flags.BoolVarP(&w.ConvertInputs, "convert", "a", false, "read the DWARF of inputs that have no CTF")
	flags.BoolVarP(&w.Missing.Require, "require", "t", false, "fail if an input has no types")
	flags.BoolVarP(&w.Missing.ExcuseNonC, "ignore-non-c", "i", false, "with -t, excuse inputs that are not C")
	flags.StringVarP(&w.Family.Previous, "additive", "w", "", "keep the types of the earlier build `OLD`, and their IDs")
	w.declare(a, flags)
	return command
}
