package record

import (
	"errors"

	"github.com/innards-dev/innards/internal/cruntime"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// ErrOwnHooks is the reason for which a program that defines the hooks itself cannot be traced.
var ErrOwnHooks = errors.New("its own hooks are called instead of ours")

// Check returns every reason for which a program's calls cannot reach our hooks: ErrOwnHooks and those of
// cruntime's Check. definesHook says whether the program has a symbol for a __cyg_profile_func_enter of its own.
func Check(program *elffile.File, definesHook bool) error {
	err := cruntime.Trace.Check(program)
	if definesHook && !cruntime.Trace.IsLinkedInto(program) {
		return errors.Join(err, ErrOwnHooks)
	}
	return err
}
