//go:build !linux

package record

import (
	"errors"
	"io"

	"github.com/innards-dev/innards/internal/status"
)

// Snapshot copies a running recording, on Linux.
func Snapshot(_, _ string, _ status.Log) error {
	return errors.New("a trace can be recorded only on Linux")
}

// Run records a command, on Linux.
func Run([]string, io.Writer, Options) (Result, error) {
	return Result{}, errors.New("a trace can be recorded only on Linux")
}
