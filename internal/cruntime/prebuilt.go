package cruntime

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
)

const folderVariable = "INNARDS_RUNTIME"

var sourceID = sync.OnceValue(func() string {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, recipes, commonCompileFlags, commonLinkFlags)
	// Embedded files cannot fail to be read.
	_ = fs.WalkDir(embedded, ".", func(name string, _ fs.DirEntry, _ error) error {
		data, _ := embedded.ReadFile(name)
		_, err := fmt.Fprintf(hash, "%s %d %s", name, len(data), data)
		return err
	})
	return fmt.Sprintf("%.8x", hash.Sum(nil))
})

// SourceID is a hash of the C source and of the flags that it is built with.
func SourceID() string { return sourceID() }

// stamp is a text in each shared library. The libraries and the Go code that reads their output
// change together, so one with another stamp could make that code give a wrong answer.
func stamp() string { return "innards runtime " + SourceID() }

// Prebuilt returns the folder whose libraries need no compiling, or "". An error says why
// a folder that is there, or that was asked for, will not do.
func Prebuilt() (folder string, err error) {
	for _, r := range recipes {
		folder, err = r.name.prebuiltFolder()
		if folder == "" {
			break
		}
	}
	return folder, err
}

// prebuiltFolder is Prebuilt for one library.
func (l Library) prebuiltFolder() (string, error) {
	if folder := os.Getenv(folderVariable); folder != "" {
		if err := checkStamp(l.sharedIn(folder)); err != nil {
			return "", fmt.Errorf("%w (%s must name a folder that this version's `innards runtime build` wrote)", err, folderVariable)
		}
		return filepath.Abs(folder)
	}
	return l.installedFolder()
}

func (l Library) sharedIn(folder string) string { return filepath.Join(folder, "lib", l.file(".so")) }

// installedFolder looks in PREFIX/lib/innards, where this program is PREFIX/bin/innards.
func (l Library) installedFolder() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", nil //nolint:nilerr // without /proc there is no telling where we are installed
	}
	prefix := filepath.Dir(filepath.Dir(self))
	folder := filepath.Join(prefix, "lib", "innards")
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	path := l.sharedIn(folder)
	if err := checkOwners(path, prefix, self); err != nil {
		return "", err
	}
	if err := checkStamp(path); err != nil {
		return "", err
	}
	if err := checkLoads(path); err != nil {
		return "", err
	}
	return folder, nil
}

func checkStamp(path string) error {
	file, err := elffile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if slices.ContainsFunc(file.Segments, func(s elffile.Segment) bool { return s.Offset+s.Size > uint64(len(file.Data)) }) {
		return fmt.Errorf("%s: the file is cut short", path)
	}
	if !bytes.Contains(file.Data, []byte(stamp())) {
		return fmt.Errorf("%s: built by another version of innards", path)
	}
	return nil
}

// checkOwners goes from path up to prefix. For a copy of the program in /tmp/x, anyone could make /tmp/lib.
func checkOwners(path, prefix, self string) error {
	program, err := os.Stat(self)
	if err != nil {
		return mapfile.Named(self, err)
	}
	for ; path != prefix; path = filepath.Dir(path) {
		info, err := os.Lstat(path)
		if err != nil {
			return mapfile.Named(path, err)
		}
		if !isAsTrusted(info, program) {
			return fmt.Errorf("%s: other users can change it", path)
		}
	}
	return nil
}

// checkLoads asks the loader, since an archive may have been built for a newer C library than
// this machine's, and preloading its libraries would keep every program from starting.
func checkLoads(path string) error {
	shell := exec.Command("/bin/sh", "-c", ":")
	shell.Dir, shell.Env = filepath.Dir(path), []string{"LD_PRELOAD=./" + filepath.Base(path)}
	if output, _ := shell.CombinedOutput(); len(output) > 0 {
		return fmt.Errorf("%s: it does not load on this machine: %s", path, firstError(string(output)))
	}
	return nil
}
