package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/cli/output"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/types/dump"
)

func (a *app) dumpCommand() *cobra.Command {
	var o dump.Options
	command := &cobra.Command{
		Use:   "dump [flags] FILE",
		Short: "Print the CTF of an ELF file or a raw CTF file",
		Long:  "Print the CTF of an ELF file or a raw CTF file. With no part chosen, print them all.",
		Example: `  innards ctf dump -t prog             the types
  innards ctf dump -df --json prog     the symbols, for a script
  innards ctf dump -u prog.ctf prog    save the CTF, uncompressed`,
		Args: operands("FILE", 1, 1),
		RunE: a.run(func(files []string) error {
			o.Log = a.log
			if mapfile.IsStream(o.Uncompressed) && (o.Parts != dump.Parts{} || o.JSON) {
				return usageError("-u - leaves no room on standard output for anything else")
			}
			if err := output.CheckUnpacked("-u", o.Uncompressed, files[0], o.Parent); err != nil {
				return err
			}
			return dump.Dump(a.stdout, files[0], o)
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVarP(&o.Header, "header", "h", false, "print the header")
	flags.BoolVarP(&o.Labels, "labels", "l", false, "print the labels")
	flags.BoolVarP(&o.Objects, "objects", "d", false, "print the data objects")
	flags.BoolVarP(&o.Functions, "functions", "f", false, "print the functions")
	flags.BoolVarP(&o.Types, "types", "t", false, "print the types")
	flags.BoolVarP(&o.Strings, "strings", "s", false, "print the string table")
	flags.BoolVarP(&o.Statistics, "statistics", "S", false, "print statistics")
	flags.StringVarP(&o.Uncompressed, "uncompressed", "u", "", "save the CTF, uncompressed, to `FILE`")
	option.Parent(flags, &o.Parent)
	flags.BoolVarP(&o.GNU, "gnu", "G", false, "print the GNU CTF of a file that has both kinds")
	option.JSON(flags, &o.JSON)
	flags.Bool("help", false, "help for dump") // declared here to leave -h free
	return command
}
