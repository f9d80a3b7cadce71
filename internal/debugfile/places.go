package debugfile

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// systemDir is where distributions install debug files.
const systemDir = "/usr/lib/debug"

// places is where the files that belong to one program may be.
type places struct {
	dirs []string // the user's, then the system's
	// names gives the program's spellings. Most programs never need them.
	names   func() []string
	servers *debuginfod // nil if there are none
}

func newPlaces(program string, dirs []string, servers *debuginfod) *places {
	return &places{
		dirs:    append(slices.Clone(dirs), systemDir),
		names:   sync.OnceValue(func() []string { return spellings(program) }),
		servers: servers,
	}
}

// spellings returns the absolute path of a file with symbolic links followed,
// and then as it was given, if that differs.
func spellings(path string) []string {
	given, err := filepath.Abs(path)
	if err != nil {
		given = path
	}
	// Abs alone would take "link/.." to mean ".".
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil && !filepath.IsAbs(resolved) {
		var here string
		here, err = os.Getwd()
		if err == nil {
			resolved, err = filepath.EvalSymlinks(here + string(filepath.Separator) + resolved)
		}
	}
	if err != nil {
		return []string{given}
	}
	return slices.Compact([]string{resolved, given})
}

func folders(paths []string) []string {
	var dirs []string
	for _, path := range paths {
		dirs = append(dirs, filepath.Dir(path))
	}
	return slices.Compact(dirs)
}

// within returns each name in the first folder, then each in the next.
func within(dirs []string, names ...string) []string {
	var paths []string
	for _, dir := range dirs {
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// byID returns the paths that are made from a build ID.
func (p *places) byID(id []byte, suffix string) []string {
	if len(id) < 2 {
		return nil
	}
	digits := hex.EncodeToString(id)
	return within(p.dirs, filepath.Join(".build-id", digits[:2], digits[2:]+suffix))
}

// mirrored returns the paths of a name in trees that repeat the program's
// folder, and at the top of those trees.
func (p *places) mirrored(name string) []string {
	return within(p.dirs, append(within(folders(p.names()), name), name)...)
}

// search opens candidates, and remembers why the first that exists was refused.
type search struct {
	target  elffile.Target
	tried   []fs.FileInfo
	refusal error
}

// first returns the first file that accept has nothing against, or nil. The
// errors of accept must begin with the file's name.
func (s *search) first(paths []string, accept func(*elffile.File) error) *elffile.File {
	for _, path := range paths {
		if !s.isNew(path) {
			continue
		}
		f, err := elffile.Open(path)
		if err == nil {
			err = s.check(f, accept)
			if err == nil {
				return f
			}
			f.Close()
		}
		if s.refusal == nil {
			s.refusal = err
		}
	}
	return nil
}

// last asks the servers, which know a file only by its ID. It returns nil and no
// error if they lack it.
func (s *search) last(servers *debuginfod, id []byte, accept func(*elffile.File) error) (*elffile.File, error) {
	return servers.fetch(id, func(f *elffile.File) error { return s.check(f, accept) })
}

func (s *search) check(f *elffile.File, accept func(*elffile.File) error) error {
	if f.Target != s.target {
		return f.Errorf("it is %s, not %s", f.Target, s.target)
	}
	return accept(f)
}

// isNew reports whether something is at path, and was not met before under any name.
func (s *search) isNew(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ENAMETOOLONG)
	}
	if slices.ContainsFunc(s.tried, func(old fs.FileInfo) bool { return os.SameFile(old, info) }) {
		return false
	}
	s.tried = append(s.tried, info)
	return true
}
