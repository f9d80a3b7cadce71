// Package safefile replaces a file in one step, so that a failure or a kill at
// any moment leaves either the old contents or the new.
package safefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/status"
)

// WriteBytes is Write for contents that are in memory and not a program.
func WriteBytes(path string, data []byte, log status.Log) error {
	return Write(path, 0o666, log, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write gives path the contents that fill writes. It follows symbolic links. An
// existing file keeps its mode, owner and extended attributes; a new one gets
// mode, less the umask. A device or a pipe is written to, never replaced.
// A file that mapfile watches is not replaced once it has been read.
func Write(path string, mode fs.FileMode, log status.Log, fill func(io.Writer) error) error {
	warn := func(format string, args ...any) { log.Warnf(path, format, args...) }
	if err := write(path, mode, warn, fill); err != nil {
		return mapfile.Named(path, err)
	}
	return nil
}

// Same reports whether two paths lead to one existing file.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && !mapfile.IsStream(a) && !mapfile.IsStream(b) && os.SameFile(infoA, infoB)
}

// SamePlace is Same for files that need not exist yet.
func SamePlace(a, b string) bool {
	if mapfile.IsStream(a) || mapfile.IsStream(b) {
		return a == b
	}
	targetA, _, errA := Target(a)
	targetB, _, errB := Target(b)
	folderA, nameA := filepath.Split(targetA)
	folderB, nameB := filepath.Split(targetB)
	return Same(a, b) || (errA == nil && errB == nil && nameA == nameB && Same(folderA+".", folderB+"."))
}

// Target returns the path that Write would replace, and what is there: nil if nothing is.
// It is for a writer whose unfinished file must outlive a kill.
func Target(path string) (string, fs.FileInfo, error) {
	if path == "" {
		return "", nil, errors.New("the output has no name")
	}
	return followLinks(path)
}

func write(path string, mode fs.FileMode, warn func(string, ...any), fill func(io.Writer) error) error {
	if mapfile.IsStream(path) {
		return fill(os.Stdout)
	}
	target, old, err := Target(path)
	if err != nil {
		return err
	}
	if old != nil && !old.Mode().IsRegular() {
		return writeThrough(target, fill)
	}
	if old != nil {
		if mapfile.WasRead(old) {
			return errors.New("the output would overwrite a file that the command reads (give it another name)")
		}
		mode = 0o600
	}
	draft, err := newDraft(target, mode)
	if err != nil {
		return err
	}
	defer draft.discard()
	if err := fill(draft.file); err != nil {
		return err
	}
	if old != nil {
		if err := copyMetadata(draft.file, target, old, warn); err != nil {
			return err
		}
	}
	if err := draft.publish(target); err != nil {
		return err
	}
	if links := linkCount(old); links > 1 {
		warn("its other hard links (%d) keep the old contents", links-1)
	}
	return nil
}

// followLinks returns the file that path leads to, which need not exist yet.
func followLinks(path string) (string, fs.FileInfo, error) {
	const maxLinks = 40
	for range maxLinks {
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return path, nil, nil
		case err != nil || info.Mode()&fs.ModeSymlink == 0:
			return path, info, err
		}
		directory, _ := filepath.Split(path)
		if resolved, _ := filepath.EvalSymlinks(directory + "."); strings.HasPrefix(resolved, "/proc/") {
			return path, info, nil // /dev/stdout names an open file, not a path
		}
		folder, err := os.Stat(directory + ".")
		if err != nil {
			return "", nil, err
		}
		if isPlanted(info, folder) {
			return "", nil, errors.New("it is another user's symbolic link in a shared folder, so it is not followed")
		}
		path, err = os.Readlink(path)
		if err != nil {
			return "", nil, err
		}
		if !filepath.IsAbs(path) {
			path = directory + path // not cleaned: the kernel resolves the folders, under its own rules
		}
	}
	return "", nil, errors.New("too many levels of symbolic links")
}

func writeThrough(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if err := fill(file); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}

// draft is the new file until it takes the old one's place. Where the system
// allows, it has no name until then, so that a kill leaves nothing behind.
type draft struct {
	file  *os.File
	path  string
	named bool
}

func newDraft(target string, mode fs.FileMode) (*draft, error) {
	directory, _ := filepath.Split(target)
	d := &draft{path: fmt.Sprintf("%s.innards-%016x", directory, rand.Uint64())}
	d.file = createNameless(directory+".", mode)
	if d.file != nil {
		return d, nil
	}
	var err error
	d.file, err = os.OpenFile(d.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	d.named = true
	return d, err
}

func (d *draft) publish(target string) error {
	if !d.named {
		if err := giveName(d.file, d.path); err != nil {
			return err
		}
		d.named = true
	}
	if err := d.file.Close(); err != nil {
		return err
	}
	err := os.Rename(d.path, target)
	d.named = err != nil
	return err
}

func (d *draft) discard() {
	_ = d.file.Close()
	if d.named {
		_ = os.Remove(d.path)
	}
}

func copyMetadata(to *os.File, from string, old fs.FileInfo, warn func(string, ...any)) error {
	mode := old.Mode()
	if err := copyOwner(to, old); err != nil {
		mode &^= fs.ModeSetuid | fs.ModeSetgid // they would now grant our own rights
		warn("its owner or group could not be kept")
	}
	// In this order: a new owner clears capabilities, and a read-only file takes no attributes.
	for _, name := range copyAttributes(to, from) {
		warn("its extended attribute %s could not be kept", name)
	}
	return to.Chmod(mode)
}
