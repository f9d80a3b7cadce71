//go:build !linux

package steplog

import "os"

func newPipe() (r, w *os.File, err error) { return os.Pipe() }
