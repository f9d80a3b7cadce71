package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/crash/backtrace"
)

func (a *app) backtraceCommand() *cobra.Command {
	var o backtrace.Options
	command := &cobra.Command{
		Use:   "backtrace [flags] (CORE | -p PID | -e FIRMWARE)",
		Short: "Show the stack of every thread in a core or a live process",
		Long: `Show the stack of every thread, the crashed one first, with inlined calls and lines.
CORE is from x86-64 or AArch64 Linux, and may be compressed with zstd, xz, lz4 or gzip.
A live process is stopped only while it is read.
Firmware is read from any of a CORE, --memory, --log and --remote.`,
		Example: `  innards backtrace core                             use the paths in the core
  innards backtrace core --args --locals             with the values in each frame
  innards backtrace core.zst -e build/prog           use a copy that has debug information
  innards backtrace core --sysroot rootfs            a core from another machine
  innards backtrace -p 1234 --prototypes             what a running process is doing
  innards backtrace -e fw.elf --remote :3333         a board, through OpenOCD`,
	}
	flags := command.Flags()
	addTargetFlags(flags, &o.Options)
	flags.BoolVar(&o.Prototypes, "prototypes", false, "show each function's C prototype")
	flags.BoolVar(&o.Args, "args", false, "show each frame's arguments, and the command line; they may hold secrets")
	flags.BoolVar(&o.Locals, "locals", false, "show each frame's local variables")
	flags.BoolVar(&o.Registers, "registers", false, "show the general registers")
	addLimitFlags(flags, &o.Limits)
	flags.BoolVar(&o.Source, "source", false, "show each frame's line of source")
	flags.BoolVar(&o.Full, "full", false, "do not group identical threads, fold repeated frames or shorten C++ names")
	flags.BoolVar(&o.JSON, "json", false, "print JSON, with every frame of every thread")
	command.RunE = a.run(func(args []string) error {
		rest, err := a.chooseTarget(&o.Options, args, false)
		if err != nil {
			return err
		}
		if len(rest) > 0 {
			return usageError(fmt.Sprintf("unexpected argument %q; give one core or -p, and a program after -e", rest[0]))
		}
		if err := checkLimits(o.Limits); err != nil {
			return err
		}
		return backtrace.Write(a.stdout, o)
	})
	return command
}
