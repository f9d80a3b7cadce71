package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types/show"
)

func (a *app) typesCommand() *cobra.Command {
	var o show.Options
	var from, parent string
	command := &cobra.Command{
		Use:   "types [flags] FILE [NAME...]",
		Short: "Print types, variables and prototypes as C, with their layouts",
		Long: `Print types, variables and prototypes as C, with offsets, sizes, holes and padding.
A NAME is a tag, typedef, enumerator, variable or function, or FILE.c:NAME for a static.
With no NAME, print everything.`,
		Example: `  innards types prog 'struct node'         one layout
  innards types prog main cache.c:table    a prototype and a static
  innards types --header prog > prog.h     a header with the same layouts`,
		Args: operands("FILE", 1, noLimit),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&o.Header, "header", false, "write a C header of the NAMEs and what they need")
	flags.BoolVar(&o.Assert, "assert", false, "end the header with a static assertion for each size and offset")
	option.JSON(flags, &o.JSON)
	flags.StringVar(&from, "from", "", "read only `FORMAT`, ctf or dwarf")
	option.Parent(flags, &parent)
	input := a.typeOptions(flags)
	command.RunE = a.run(func(args []string) error {
		source, known := map[string]typeinfo.Source{"": typeinfo.AnySource, "ctf": typeinfo.CTFSource, "dwarf": typeinfo.DWARFSource}[from]
		switch {
		case !known:
			return usageError("--from must be ctf or dwarf")
		case o.Header && o.JSON:
			return usageError("--header and --json exclude each other")
		case o.Assert && !o.Header:
			return usageError("--assert needs --header")
		}
		o.Options = *input
		o.Source, o.Parent = source, parent
		return show.Show(a.stdout, args[0], args[1:], o)
	})
	return command
}
