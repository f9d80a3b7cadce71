//go:build unix

package mapfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func mmap(file *os.File, size int) ([]byte, error) {
	data, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_PRIVATE)
	if errors.Is(err, unix.ENODEV) {
		return nil, errors.ErrUnsupported
	}
	return data, err
}

func allocate(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

func munmap(data []byte) { _ = unix.Munmap(data) }

func dropPages(data []byte) { _ = unix.Madvise(data, unix.MADV_DONTNEED) }
