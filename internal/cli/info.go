package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/info"
)

func (a *app) infoCommand() *cobra.Command {
	var o info.Options
	command := &cobra.Command{
		Use:   "info [flags] FILE",
		Short: "Say what a file carries, and what each command can do with it",
		Long: `Say what a file carries, what each command can do with it, and which flag would add the rest.
FILE is an ELF file of any kind, a static library, a core, a trace, or plain CTF or GSYM.`,
		Example: `  innards info prog            what will work on this build
  innards info -e prog core    whether the core's files are all there`,
		Args: operands("FILE", 1, 1),
	}
	flags := command.Flags()
	flags.SortFlags = false
	var asJSON bool
	option.JSON(flags, &asJSON)
	option.Parent(flags, &o.Parent)
	option.CoreFiles(flags, &o.Files, &o.Sysroot)
	option.DebugDirs(flags, &o.DebugDirs)
	command.RunE = a.run(func(files []string) error {
		report, err := info.Examine(files[0], o)
		if err != nil {
			return err
		}
		if asJSON {
			return report.WriteJSON(a.stdout)
		}
		return report.WriteText(a.stdout)
	})
	return command
}
