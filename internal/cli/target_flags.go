package cli

import (
	"errors"
	"strconv"
	"strings"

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
	addBoardFlags(flags, o)
}

// addBoardFlags adds the flags that lead to a microcontroller's memory and registers.
func addBoardFlags(flags *pflag.FlagSet, o *target.Options) {
	flags.StringVar(&o.Remote, "remote", "", "read a board through the GDB server at `HOST:PORT`")
	flags.Var((*memoryFiles)(&o.Memory), "memory", "read a board's memory from a raw dump, given as `ADDRESS=FILE` (repeatable)")
	flags.StringVar(&o.Printed, "log", "", "read a board's registers, or the dump that it printed, from `FILE`")
}

type memoryFiles []target.MemoryFile

func (*memoryFiles) String() string { return "" }
func (*memoryFiles) Type() string   { return "stringArray" }

func (m *memoryFiles) Set(text string) error {
	number, path, _ := strings.Cut(text, "=")
	address, err := strconv.ParseUint(number, 0, 64)
	isBareHex := len(number) > 1 && !strings.HasPrefix(strings.ToLower(number), "0x") // 20000000 is hardly meant as decimal
	if err != nil || path == "" || isBareHex {
		return errors.New("want ADDRESS=FILE, such as 0x20000000=ram.bin")
	}
	*m = append(*m, target.MemoryFile{Address: address, Path: path})
	return nil
}

// chooseTarget completes o for target.Open. Without -p it takes the core from the operands, and returns the rest.
// A board needs no core, so for a command that takesMore operands the first is one only if its file looks like it.
func (a *app) chooseTarget(o *target.Options, operands []string, takesMore bool) ([]string, error) {
	o.Log = a.log
	switch {
	case o.PID < 0:
		return nil, usageError("-p needs a positive number")
	case o.PID > 0 && o.NamesBoard():
		return nil, usageError("-p does not go with --remote, --memory or --log")
	case o.PID > 0, o.NamesBoard() && (len(operands) == 0 || (takesMore && !target.IsDump(operands[0]))):
		return operands, nil
	case len(operands) == 0 || operands[0] == "":
		return nil, usageError("missing CORE or -p PID")
	}
	o.Core = operands[0]
	return operands[1:], nil
}
