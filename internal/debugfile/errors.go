package debugfile

import (
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// ErrRefused marks the error for a debug file that is there, but is damaged or from
// another build, and for a download that failed.
var ErrRefused = errors.New("cannot use")

// LostError is the dwarf.ErrNoDebugInfo of a file that has a separate debug file, which is missing or cannot be used.
type LostError struct{ Cause error }

func (e *LostError) Error() string   { return fmt.Sprintf("%v: %v", dwarf.ErrNoDebugInfo, e.Cause) }
func (e *LostError) Unwrap() []error { return []error{dwarf.ErrNoDebugInfo, e.Cause} }

func lostf(f *elffile.File, format string, args ...any) error {
	return f.Errorf("%w", &LostError{Cause: fmt.Errorf(format, args...)})
}

// SupplementError says why the file into which dwz moved part of the DWARF cannot be had.
type SupplementError struct{ Cause error }

func (e *SupplementError) Error() string { return e.Cause.Error() }
func (e *SupplementError) Unwrap() error { return e.Cause }

func noSupplementf(f *elffile.File, format string, args ...any) error {
	return f.Errorf("%w", &SupplementError{Cause: fmt.Errorf(format, args...)})
}
