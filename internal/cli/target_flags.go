package cli

import (
	"github.com/spf13/pflag"

	"github.com/innards-dev/innards/internal/crash/target"
)

// addTargetFlags adds the flags of the commands that read a core or a live process.
func addTargetFlags(flags *pflag.FlagSet, o *target.Options) {
	flags.SortFlags = false
	flags.IntVarP(&o.PID, "pid", "p", 0, "read the live process `PID` instead of a core")
	flags.StringArrayVarP(&o.Files, "exe", "e", nil, "use `FILE` as the program, or as one of its libraries (repeatable)")
	flags.StringVar(&o.Sysroot, "sysroot", "", "look for the program and its libraries under `DIR`")
	flags.StringArrayVar(&o.DebugDirs, "debug-dir", nil, "also look for debug files in `DIR` (repeatable)")
}

// chooseTarget completes o for target.Open. Without -p it takes the core from the operands, and returns the rest.
func (a *app) chooseTarget(o *target.Options, operands []string) ([]string, error) {
	o.Log = a.log
	switch {
	case o.PID < 0:
		return nil, usageError("-p needs a positive number")
	case o.PID > 0:
		return operands, nil
	case len(operands) == 0 || operands[0] == "":
		return nil, usageError("missing CORE or -p PID")
	}
	o.Core = operands[0]
	return operands[1:], nil
}
