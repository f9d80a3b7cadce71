package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/crash/logs"
	"github.com/innards-dev/innards/internal/mapfile"
)

func (a *app) symbolizeCommand() *cobra.Command {
	var o logs.Options
	command := &cobra.Command{
		Use:   "symbolize [flags] [LOG]",
		Short: "Add functions, files and lines to the backtraces in a log",
		Long: `Copy LOG, or standard input, and add "function at file:line" under each stack frame.
It knows the frames of glibc, the sanitizers, gdb, eu-stack, systemd-coredump, Linux,
Android, ESP-IDF, Zephyr, Redis, MySQL, MariaDB and Postgres.`,
		Example: `  ./prog 2>&1 | innards symbolize                  use the paths in the log
  innards symbolize -e build/prog crash.log        use a copy that has debug information
  innards symbolize --sysroot rootfs device.log    a log from another machine
  dmesg | innards symbolize -e vmlinux -e xfs.ko   a kernel oops`,
		Args: operands("LOG", 0, 1),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&o.Files, "exe", "e", nil, "look for frames in `FILE`, a program, library or kernel module (repeatable)")
	flags.StringVar(&o.Sysroot, "sysroot", "", "open the paths in the log under `DIR`")
	option.DebugDirs(flags, &o.DebugDirs)
	flags.BoolVar(&o.JSON, "json", false, "print a line of JSON for each frame instead of the log")
	command.RunE = a.run(func(args []string) error {
		o.Name, o.Log = "standard input", a.log
		if len(args) == 0 || args[0] == "-" {
			return logs.Filter(a.stdout, os.Stdin, o)
		}
		o.Name = args[0]
		log, err := os.Open(o.Name)
		if err != nil {
			return mapfile.Named(o.Name, err)
		}
		defer log.Close()
		return logs.Filter(a.stdout, log, o)
	})
	return command
}
