package debugfile

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/sysroot"
)

// systemDir is where distributions install debug files.
const systemDir = "/usr/lib/debug"

// Origin is where a process had a file that was opened by another name: through /proc, in a
// sysroot, or as a download. Its debug data is looked for there too. Either part may be empty.
type Origin struct {
	Path string // as the process knew it; nothing need be there now
	Root string // the folder that is the process's root, such as /proc/PID/root
}

// places is where the files that belong to one program may be.
type places struct {
	dirs []string // the user's, then the system's
	// names gives the program's spellings. Most programs never need them.
	names   func() []string
	servers *debuginfod // nil if there are none
	origin  Origin
}

func newPlaces(program string, origin Origin, dirs []string, servers *debuginfod) *places {
	p := &places{dirs: slices.Clone(dirs), servers: servers, origin: origin}
	if origin.Root != "" {
		p.dirs = append(p.dirs, filepath.Join(origin.Root, systemDir))
	}
	p.dirs = append(p.dirs, systemDir)
	p.names = sync.OnceValue(func() []string { return append(spellings(program), p.rooted(origin.Path)...) })
	return p
}

// rooted returns the paths that an absolute path of the process may have here.
func (p *places) rooted(path string) []string {
	switch {
	case path == "":
		return nil
	case p.origin.Root == "":
		return []string{path}
	}
	return []string{filepath.Join(p.origin.Root, path), path}
}

func (p *places) search(target elffile.Target) search {
	return search{target: target, root: p.origin.Root}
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
	root    string // within which links are followed as a process confined to it would
	tried   []fs.FileInfo
	refusal error
}

// first returns the first file that accept has nothing against, or nil. The
// errors of accept must begin with the file's name.
func (s *search) first(paths []string, accept func(*elffile.File) error) *elffile.File {
	for _, path := range paths {
		path = s.confined(path)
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

func (s *search) confined(path string) string {
	if rest, isInside := strings.CutPrefix(path, filepath.Clean(s.root)+string(filepath.Separator)); s.root != "" && isInside {
		if resolved, err := sysroot.Resolve(s.root, filepath.ToSlash(rest)); err == nil {
			return resolved
		}
	}
	return path
}

// last asks the servers, which know a file only by its ID. It returns nil and no
// error if they lack it.
func (s *search) last(servers *debuginfod, id []byte, accept func(*elffile.File) error) (*elffile.File, error) {
	return servers.fetch(id, debugArtifact, func(f *elffile.File) error { return s.check(f, accept) })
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
