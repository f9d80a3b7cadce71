//go:build !linux

package record

import (
	"errors"
	"io"
)

// Run records a command, on Linux.
func Run([]string, io.Writer, Options) (Result, error) {
	return Result{}, errors.New("a trace can be recorded only on Linux")
}
