package debugfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
)

// cache is the folder in which elfutils, and through it gdb and perf, keep what
// they download. Other programs use it at the same time, so an entry appears
// whole or not at all.
type cache string

func findCache(getenv func(string) string) (cache, error) {
	if path := getenv("DEBUGINFOD_CACHE_PATH"); path != "" {
		return cache(path), nil
	}
	home := getenv("HOME")
	if home != "" {
		old := filepath.Join(home, ".debuginfod_client_cache")
		if _, err := os.Stat(old); err == nil {
			return cache(old), nil
		}
	}
	switch caches := getenv("XDG_CACHE_HOME"); {
	case caches != "":
		return cache(filepath.Join(caches, "debuginfod_client")), nil
	case home != "":
		return cache(filepath.Join(home, ".cache", "debuginfod_client")), nil
	}
	return "", errors.New("there is no folder for downloads (set DEBUGINFOD_CACHE_PATH)")
}

// room is the size that a download may have by default: half of what the disk has free,
// up to a size that is far above that of a web browser's debug file.
func (c cache) room() int64 {
	const most = 32 << 30
	for folder := string(c); ; folder = filepath.Dir(folder) {
		if free, known := freeSpace(folder); known {
			return int64(min(max(free/2, 1), most))
		}
		if folder == filepath.Dir(folder) {
			return most
		}
	}
}

// missLifetime is how long the servers are believed when they lack a file.
func (c cache) missLifetime() time.Duration {
	const longestNumber = 32
	path := filepath.Join(string(c), "cache_miss_s")
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= longestNumber {
		text, _ := os.ReadFile(path)
		if n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			return seconds(max(n, 0))
		}
	}
	return 10 * time.Minute
}

// cacheEntry is the place of one build's debug file or program. An empty file there records a miss.
type cacheEntry struct {
	cache cache
	path  string
}

func (c cache) entry(id string, kind artifact) cacheEntry {
	return cacheEntry{c, filepath.Join(string(c), id, string(kind))}
}

// unverified returns a place beside the entry at which elfutils does not look.
func (e cacheEntry) unverified() cacheEntry { return cacheEntry{e.cache, e.path + "-unverified"} }

// open returns nil if the entry is missing, or is damaged and so must be fetched again.
func (e cacheEntry) open(accept func(*elffile.File) error) *elffile.File {
	f, err := elffile.Open(e.path)
	if err != nil {
		return nil
	}
	if accept(f) != nil {
		f.Close()
		return nil
	}
	return f
}

// isRecentMiss removes the record of a miss that has expired.
func (e cacheEntry) isRecentMiss() bool {
	info, err := os.Stat(e.path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > 0 {
		return false
	}
	if time.Since(info.ModTime()).Abs() < e.cache.missLifetime() {
		return true
	}
	_ = os.Remove(e.path)
	return false
}

// recordMiss leaves alone a file that another program has just stored. If it
// fails, the servers are merely asked again.
func (e cacheEntry) recordMiss() {
	_ = os.MkdirAll(filepath.Dir(e.path), 0o700)
	if f, err := os.OpenFile(e.path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		_ = f.Close()
	}
}

// store makes body the entry, if it is an ELF file that accept has nothing
// against. Errors begin with name.
func (e cacheEntry) store(name string, body io.Reader, accept func(*elffile.File) error) error {
	unwritable := func(err error) error {
		return fmt.Errorf("%s: cannot write to %s: %w (set DEBUGINFOD_CACHE_PATH)", name, e.cache, cause(err))
	}
	folder := filepath.Dir(e.path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return unwritable(err)
	}
	temporary, err := os.CreateTemp(folder, filepath.Base(e.path)+".*")
	if err != nil {
		return unwritable(err)
	}
	defer func() { _, _ = temporary.Close(), os.Remove(temporary.Name()) }()
	if _, err := io.Copy(temporary, body); err != nil {
		if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Path == temporary.Name() {
			return unwritable(err)
		}
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := verify(temporary.Name(), name, accept); err != nil {
		return err
	}
	for _, step := range []func() error{
		func() error { return temporary.Chmod(0o400) },
		temporary.Sync,
		temporary.Close,
		func() error { return os.Rename(temporary.Name(), e.path) },
	} {
		if err := step(); err != nil {
			return unwritable(err)
		}
	}
	return nil
}

// verify checks the file at path under the name of the place that it came from.
func verify(path, name string, accept func(*elffile.File) error) error {
	mapping, err := mapfile.Open(path)
	if err != nil {
		return err
	}
	defer mapping.Close()
	f, err := elffile.Parse(name, mapping.Data)
	if err != nil {
		return err
	}
	return accept(f)
}
