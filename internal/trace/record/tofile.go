package record

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/safefile"
)

// ToFile is Run with a trace that only its owner can read, since it holds command lines.
// It takes the place of an earlier file only once it is whole.
func ToFile(args []string, path string, o Options) (result Result, err error) {
	target, old, err := safefile.Target(path)
	if err != nil {
		return Result{}, mapfile.Named(path, err)
	}
	if old != nil && !old.Mode().IsRegular() {
		err = safefile.Write(path, private, o.Log, func(device io.Writer) error {
			result, err = Run(args, device, o)
			return err
		})
		return result, err
	}
	d, err := newDraft(target, old)
	if err != nil {
		return Result{}, mapfile.Named(path, err)
	}
	o.beside = target
	result, err = Run(args, d.file, o)
	err = cmp.Or(err, d.file.Close())
	if !result.Recorded {
		d.discard()
		return result, err
	}
	if err == nil {
		if d.hasRival() {
			o.Log.Warnf(path, "this replaces what another recording wrote meanwhile (give each its own -o)")
		}
		err = d.publish()
	}
	if err != nil && !d.isAtTarget() {
		return result, fmt.Errorf("%w (what was recorded is in %s)", mapfile.Named(path, err), d.file.Name())
	}
	_ = os.Remove(d.file.Name())
	if err != nil {
		return result, mapfile.Named(path, err)
	}
	return result, nil
}

const private = 0o600

// draft is a trace that is being written. Unlike safefile's it has a name, so that a recorder that is killed
// leaves what it had packed. Where there is no earlier file to lose, it has the target's name too.
type draft struct {
	file     *os.File
	target   string
	own, old fs.FileInfo
}

func newDraft(target string, old fs.FileInfo) (*draft, error) {
	if old != nil { // a rename would pass over a file that was made read-only to keep it
		existing, err := os.OpenFile(target, os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		_ = existing.Close()
	}
	folder, name := filepath.Split(target)
	pattern := shortened(name) + ".part*"
	file, err := os.CreateTemp(cmp.Or(folder, "."), pattern)
	if err != nil && old != nil {
		file, err = os.CreateTemp("", pattern)
	}
	if err != nil {
		return nil, err
	}
	d := &draft{file: file, target: target, old: old}
	d.own, _ = file.Stat()
	_ = os.Link(file.Name(), target) // which fails if the name is taken
	return d, nil
}

// shortened leaves room for a suffix in the name of a file.
func shortened(name string) string { return name[:min(len(name), 200)] }

func (d *draft) isAtTarget() bool {
	now, err := os.Lstat(d.target)
	return err == nil && os.SameFile(now, d.own)
}

// hasRival reports whether the target has become some other file since the draft was begun.
func (d *draft) hasRival() bool {
	now, err := os.Lstat(d.target)
	return err == nil && !os.SameFile(now, d.own) && !os.SameFile(now, d.old)
}

// publish copies the draft into a target that can be written but not replaced, as a mount point is.
func (d *draft) publish() error {
	if os.Rename(d.file.Name(), d.target) == nil {
		return nil
	}
	from, err := os.Open(d.file.Name())
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.Chmod(d.target, private); err != nil {
		return err
	}
	to, err := os.OpenFile(d.target, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return cmp.Or(err, to.Close())
}

func (d *draft) discard() {
	if d.isAtTarget() {
		_ = os.Remove(d.target)
	}
	_ = os.Remove(d.file.Name())
}
