package mapfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Error is an error about one file, worded as "path: cause".
type Error struct {
	Path  string
	Cause error
}

func (e *Error) Error() string { return e.Path + ": " + e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// Errorf returns an Error about the file at path.
func Errorf(path, format string, args ...any) error {
	return &Error{Path: path, Cause: fmt.Errorf(format, args...)}
}

// Named returns a failed file operation as an Error.
func Named(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return &Error{Path: path, Cause: err}
}
