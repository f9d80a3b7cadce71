//go:build linux && !amd64 && !arm64

package launch

import "golang.org/x/sys/unix"

// The C runtime does not serve these processors, so no command is ever started on them.

func inherited() inheritance { return inheritance{} }

func ignore(unix.Signal) {}

func withMask(_ signalSet, run func() error) error { return run() }
