package target

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/sysroot"
)

const systemDebugDir = "/usr/lib/debug"

// finder finds the files of modules, and owns them.
type finder struct {
	given   []*elffile.File
	sysroot string
	core    string
	debug   program.Options
	log     status.Log

	mu     sync.Mutex
	opened []*elffile.File
}

func newFinder(o Options) (*finder, error) {
	f := &finder{sysroot: o.Sysroot, core: o.Core, log: o.Log, debug: program.Options{DebugDirs: o.DebugDirs, Log: o.Log}}
	if o.Sysroot != "" {
		if info, err := os.Stat(o.Sysroot); err != nil {
			return nil, mapfile.Named(o.Sysroot, err)
		} else if !info.IsDir() {
			return nil, fmt.Errorf("%s: not a directory", o.Sysroot)
		}
		f.debug.DebugDirs = append(slices.Clone(o.DebugDirs), filepath.Join(o.Sysroot, systemDebugDir))
	}
	for _, path := range o.Files {
		file, err := elffile.Open(path)
		if err != nil {
			f.close()
			return nil, err
		}
		f.given = append(f.given, file)
	}
	return f, nil
}

func (f *finder) close() {
	for _, file := range slices.Concat(f.given, f.opened) {
		file.Close()
	}
}

// find prefers the user's files. If nothing fits, it says why the first file that it met did not.
func (f *finder) find(m *Module) (*elffile.File, error) {
	var refusal error
	for _, file := range f.given {
		if !isMeantFor(file, m) {
			continue
		}
		err := m.check(file)
		if err == nil {
			return file, nil
		}
		refusal = cmp.Or(refusal, err)
	}
	for _, path := range f.candidates(m) {
		file, err := f.open(m, path)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			refusal = cmp.Or(refusal, err)
		}
	}
	if m.BuildID != nil {
		file, err := debugfile.FetchProgram(m.BuildID, m.check)
		if file != nil {
			return f.keep(file), nil
		}
		if err != nil {
			refusal = cmp.Or(refusal, fmt.Errorf("%s: not found, and %w", m.Path, err))
		}
		return nil, cmp.Or(refusal, fmt.Errorf("%s: not found (give the file with build ID %x with -e, or its root with --sysroot)", m.Path, m.BuildID))
	}
	return nil, cmp.Or(refusal, fmt.Errorf("%s: not found (give it with -e, or its root with --sysroot)", m.Path))
}

func (f *finder) open(m *Module, path string) (*elffile.File, error) {
	// Files in /proc have no size, and reading one may block or take data away.
	if info, err := os.Stat(path); err == nil && info.Size() < int64(m.target.Processor.HeaderSize()) {
		return nil, mapfile.Named(path, elffile.ErrNotELF)
	}
	file, err := elffile.Open(path)
	if err != nil {
		return nil, err
	}
	if err := m.check(file); err != nil {
		file.Close()
		return nil, err
	}
	return f.keep(file), nil
}

func (f *finder) keep(file *elffile.File) *elffile.File {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.opened = append(f.opened, file)
	return file
}

// candidates lists where a module's file may be. Only a build ID can vouch for one that is not at its path.
func (f *finder) candidates(m *Module) (paths []string) {
	if f.sysroot != "" {
		if path, err := sysroot.Resolve(f.sysroot, m.Path); err == nil {
			paths = append(paths, path)
		}
	} else if m.original == "" || m.BuildID != nil || isSameFile(m.Path, m.original) {
		paths = append(paths, m.Path)
	}
	if m.original != "" {
		paths = append(paths, m.original)
	}
	if len(m.BuildID) < 2 {
		return paths
	}
	id := hex.EncodeToString(m.BuildID)
	for _, dir := range append(slices.Clone(f.debug.DebugDirs), systemDebugDir, filepath.Join(f.sysroot, "/usr/lib")) {
		paths = append(paths, filepath.Join(dir, ".build-id", id[:2], id[2:]))
	}
	if f.core != "" {
		paths = append(paths, filepath.Join(filepath.Dir(f.core), m.Name))
	}
	return paths
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// isMeantFor reports whether the user gave a file to stand for a module, rightly or not.
func isMeantFor(file *elffile.File, m *Module) bool {
	name := filepath.Base(file.Name)
	isLibrary := strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.")
	return name == m.Name || (m == m.target.Program && !isLibrary) || (m.BuildID != nil && bytes.Equal(debugfile.BuildID(file), m.BuildID))
}

// warnOfUnused keeps a mistaken -e from passing in silence when the right file is found without it.
func (f *finder) warnOfUnused(t *Target) {
	for _, file := range f.given {
		var refusal error
		fits, reported := false, t.Program == nil
		for _, m := range t.Modules {
			if isMeantFor(file, m) {
				err := m.check(file)
				_, failure := m.lookUp()
				fits, refusal = fits || err == nil, cmp.Or(refusal, err)
				reported = reported || (err != nil && isAbout(file, failure))
			}
		}
		if !fits && !reported {
			f.log.Warn(cmp.Or(refusal, file.Errorf("not used: the process had not loaded it")))
		}
	}
}

func isAbout(file *elffile.File, err error) bool {
	named, ok := errors.AsType[*mapfile.Error](err)
	return ok && named.Path == file.Name
}

// check returns why a file cannot be that of the module, or nil.
func (m *Module) check(file *elffile.File) error {
	processor := m.target.Processor
	switch id, text := debugfile.BuildID(file), textSection(file); {
	case file.Target != processor.Target || arch.For(file.Machine, file.Target).Name != processor.Name:
		return file.Errorf("not used: it is for another machine (give the right file with -e, or its root with --sysroot)")
	case m.BuildID != nil && id == nil && !m.startsLike(file): // without its sections, a file of Go's shows none
		return file.Errorf("not used: it has no build ID, and the %s that ran has %x", m.Name, m.BuildID)
	case m.BuildID != nil && id != nil && !bytes.Equal(id, m.BuildID):
		return file.Errorf("not used: its build ID is %x, but the %s that ran has %x", id, m.Name, m.BuildID)
	case text != nil && !text.InFile():
		return file.Errorf("not used: it is a debug file with no code (name its folder with --debug-dir)")
	case m.BuildID == nil && m.head != nil && !m.startsLike(file), m.fits != nil && !m.fits(&file.Headers):
		return file.Errorf("not used: it differs from the %s that ran", m.Name)
	}
	return nil
}

func textSection(file *elffile.File) *elffile.Section {
	if i := slices.IndexFunc(file.Sections, func(s elffile.Section) bool { return s.Name == ".text" }); i >= 0 {
		return &file.Sections[i]
	}
	return nil
}

// startsLike compares what neither strip nor the loader changes in the first page.
func (m *Module) startsLike(file *elffile.File) bool {
	first := m.headers.SegmentOfType(elf.PT_LOAD)
	start, end := uint64(m.headers.HeaderSize()), m.headers.SegmentTable.End()
	if first.Flags&elf.PF_W == 0 {
		end = max(end, min(first.Size, uint64(len(m.head))))
	}
	theirs, ok := binio.Slice(file.Data, 0, end)
	return ok && end >= start && bytes.Equal(theirs[start:], m.head[start:end])
}
