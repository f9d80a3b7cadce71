//go:build !unix

package mapfile

import (
	"errors"
	"os"
)

// Windows cannot replace a file that is mapped, so files are read there.
func mmap(*os.File, int) ([]byte, error) { return nil, errors.ErrUnsupported }

func allocate(int) ([]byte, error) { return nil, errors.ErrUnsupported }

func munmap([]byte) {}

func dropPages([]byte) {}
