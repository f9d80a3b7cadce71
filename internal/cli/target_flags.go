package cli

import (
	"github.com/spf13/pflag"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/target"
)

// addTargetFlags adds the flags of the commands that read a core or a live process.
func addTargetFlags(flags *pflag.FlagSet, o *target.Options) {
	flags.SortFlags = false
	flags.IntVarP(&o.PID, "pid", "p", 0, "read the live process `PID` instead of a core")
	option.CoreFiles(flags, &o.Files, &o.Sysroot)
	option.DebugDirs(flags, &o.DebugDirs)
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
