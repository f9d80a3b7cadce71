//go:build !linux

package catch

import "errors"

// Run needs Linux.
func Run([]string, Options) (int, error) { return 0, errors.New("catch works only on Linux") }
