package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/compat"
)

func (a *app) addr2lineCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "addr2line [flags] [ADDRESS...]",
		Short: "Print the function, file and line of addresses, as GNU addr2line does",
		Long: `Print the function, file and line of addresses, with the flags and text of GNU addr2line.
An ADDRESS is hexadecimal, or SYMBOL+OFFSET. With none, each line of standard input is
answered as it arrives. @FILE reads more arguments from FILE.`,
		Example: `  innards addr2line -fipC -e prog 0x1149 main+0x2c    functions and inlined callers
  innards addr2line -e shop.ko -j .init.text 0x40     an offset into a section
  innards addr2line --json -e vmlinux < addresses     many at once, for a script`,
		DisableFlagParsing: true, // @FILE may hold flags
	}
	line := compat.NewAddr2line(command.Flags())
	line.MarkTwins()
	run := a.run(func([]string) error { return line.Run(a.stdout, a.log) })
	command.RunE = func(_ *cobra.Command, args []string) error {
		if err := line.Parse(args); err != nil {
			return usageError(err.Error())
		}
		if line.Help {
			return command.Help()
		}
		return run(command, nil)
	}
	return command
}
