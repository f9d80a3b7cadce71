// Package mapfile gives a file's contents as memory, so that only the pages
// that a command looks at are ever read.
package mapfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"syscall"
	"unsafe"
)

// ErrNoRoom is why a file cannot be mapped under a cap on memory.
var ErrNoRoom = errors.New("do not fit in the address space (check ulimit -v)")

// Below this size one read is cheaper than a mapping, and a merge of very many
// objects stays clear of the kernel's limit on mappings.
const smallestMapped = 128 << 10

// File is the read-only contents of a regular file.
type File struct {
	Data   []byte
	mapped bool
	copied bool // the mapping is of no file
}

// Open maps the file at path. Its errors name the file.
func Open(path string) (*File, error) {
	f, err := open(path)
	if err != nil {
		return nil, Named(path, err)
	}
	return f, nil
}

// Peek returns up to n bytes from the start of a regular file, or nothing.
func Peek(path string, n int) []byte {
	if IsStream(path) {
		data, _ := standardInput()
		return data[:min(n, len(data))]
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start := make([]byte, n)
	n, _ = io.ReadFull(file, start)
	return start[:n]
}

func open(path string) (*File, error) {
	if IsStream(path) {
		data, err := standardInput()
		return &File{Data: data}, err
	}
	// Look before opening: opening a pipe blocks, and opening a device may act on it.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("is a directory")
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	noteOpened(info)
	return load(file)
}

func load(file *os.File) (*File, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > math.MaxInt {
		return nil, errors.New("too large for this machine's address space")
	}
	if info.Size() >= smallestMapped {
		f, err := mapOrCopy(file, info)
		switch {
		case errors.Is(err, syscall.ENOMEM):
			return nil, fmt.Errorf("its %d bytes %w", info.Size(), ErrNoRoom)
		case !errors.Is(err, errors.ErrUnsupported):
			return f, err
		}
	}
	data := make([]byte, info.Size())
	n, err := file.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return &File{Data: data[:n]}, err
}

// Close ends the life of Data and of every slice and string that shares it.
func (f *File) Close() {
	if f != nil && f.mapped {
		munmap(f.Data)
		f.Data, f.mapped = nil, false
	}
}

// Release hints that part will not be needed soon, so that it stops counting as
// resident. It stays readable. Memory outside the mapping is left alone.
func (f *File) Release(part []byte) {
	if f == nil || !f.mapped || f.copied || len(part) == 0 {
		return
	}
	start := uintptr(unsafe.Pointer(&part[0])) - uintptr(unsafe.Pointer(&f.Data[0]))
	if start >= uintptr(len(f.Data)) {
		return
	}
	page := uintptr(os.Getpagesize())
	dropPages(f.Data[start-start%page : start+uintptr(len(part))])
}
