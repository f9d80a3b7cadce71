package mapfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
)

var copiers atomic.Int32

// KeepCopies makes Open read each file whole, until stop is called. A mapping changes when its file is
// overwritten in place, as by cp. So this is for a command that holds files open while a user's command runs.
func KeepCopies() (stop func()) {
	copiers.Add(1)
	return func() { copiers.Add(-1) }
}

func mapOrCopy(file *os.File, info fs.FileInfo) (*File, error) {
	if copiers.Load() == 0 {
		data, err := mmap(file, int(info.Size()))
		return &File{Data: data, mapped: true}, err
	}
	data, err := allocate(int(info.Size())) // outside the heap, which the collector would let grow by as much again
	if err != nil {
		return nil, err
	}
	f := &File{Data: data, mapped: true, copied: true}
	if err := readUnchanged(file, info, data); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func readUnchanged(file *os.File, before fs.FileInfo, data []byte) error {
	n, err := file.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	after, err := file.Stat()
	if err == nil && (n < len(data) || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime())) {
		return errors.New("changed while it was being read")
	}
	return err
}
