package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
)

// ToFile is Run with the trace written in place, so that a recorder that is killed leaves what it had packed.
// An earlier file at path outlives a command that does not start.
func ToFile(args []string, path string, o Options) (Result, error) {
	if elffile.IsELF(mapfile.Peek(path, 4)) {
		return Result{}, fmt.Errorf("%s: is a program, and will not be overwritten with a trace", path)
	}
	_, err := os.Lstat(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return Result{}, mapfile.Named(path, err)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		o.beside = path
	}
	out := &overwriter{file: file}
	result, err := Run(args, out, o)
	err = cmp.Or(err, file.Close())
	if err != nil && result.Recorded {
		err = mapfile.Named(path, err)
	}
	if !result.Recorded && o.beside != "" && (isNew || out.hasBegun) {
		_ = os.Remove(path)
	}
	return result, err
}

// overwriter empties a file at the first write.
type overwriter struct {
	file     *os.File
	hasBegun bool
}

func (w *overwriter) Write(data []byte) (int, error) {
	if !w.hasBegun {
		if info, err := w.file.Stat(); err == nil && info.Mode().IsRegular() {
			if err := w.file.Truncate(0); err != nil {
				return 0, err
			}
		}
		w.hasBegun = true
	}
	return w.file.Write(data)
}
