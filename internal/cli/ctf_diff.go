package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/types/diff"
)

func (a *app) diffCommand() *cobra.Command {
	var o diff.Options
	command := &cobra.Command{
		Use:   "diff [flags] A B",
		Short: "Say how the types and symbols of two files differ",
		Long: `Say how the types and symbols of B differ from those of A, and exit with 3 if they do.
Each may have CTF or DWARF. They are compared by structure: the file-scope variables and
functions, all that those reach, and the named types that both files define. If it finds no
difference but could not compare an export, or compared nothing, it exits with 1.`,
		Example: `  innards ctf diff old/libx.so new/libx.so         what changed in a library
  innards ctf diff -q --all a.o b.o                only the exit status, for every type
  innards ctf diff -p k1 -P k2 old.ko new.ko       two children, each with its parent`,
		Args: operands("A or B", 2, 2),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&o.All, "all", false, "also count the types that one file has and no symbol reaches")
	flags.Func("ignore", "leave out the symbols that fit `PATTERN,...`, and the types that only they reach", func(list string) error {
		o.Ignore = append(o.Ignore, symname.SplitList(list)...)
		return nil
	})
	flags.BoolVarP(&o.Quiet, "quiet", "q", false, "print no differences")
	option.JSON(flags, &o.JSON)
	parents := [2]*string{
		flags.StringP("parent-a", "p", "", "read the types that A leaves out from `PARENT`"),
		flags.StringP("parent-b", "P", "", "read the types that B leaves out from `PARENT`"),
	}
	input := a.typeOptions(flags)
	command.RunE = a.run(func(files []string) error {
		if o.Quiet && o.JSON {
			return usageError("-q and --json exclude each other")
		}
		for i, parent := range parents {
			o.Inputs[i] = *input
			o.Inputs[i].Parent = *parent
		}
		differ, err := diff.Diff(a.stdout, [2]string(files), o)
		if err == nil && differ {
			return errCheckFailed
		}
		return err
	})
	return command
}
