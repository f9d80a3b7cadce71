//go:build !linux

package target

import "fmt"

func (t *Target) attach(pid int) error {
	return fmt.Errorf("process %d: a live process can be read only on Linux", pid)
}
