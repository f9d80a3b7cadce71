package logs

import (
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/mapfile"
)

const (
	mostOpen     = 64   // files that the log named, counting those that failed to open
	mostBuildIDs = 4096 // that the log listed ahead of its frames
)

// modules finds the file that a frame is in.
type modules struct {
	given     []*module
	sysroot   string
	options   codemap.Options
	recent    []opened          // the last used first
	listed    map[string]string // build IDs by base name
	logTime   time.Time         // when the log was last written, if it is a file
	jvmPaths  map[string]string // see jvmLibrary
	namesakes namesakes
	builds
}

type opened struct {
	path   string // as the log has it
	module *module
	err    error
}

func openModules(o Options) (*modules, error) {
	ms := &modules{sysroot: o.Sysroot, options: codemap.Options{DebugDirs: o.DebugDirs, Log: o.Log}, listed: map[string]string{}}
	if o.Sysroot != "" {
		if info, err := os.Stat(o.Sysroot); err != nil {
			return nil, mapfile.Named(o.Sysroot, err)
		} else if !info.IsDir() {
			return nil, problemf(o.Sysroot, "not a directory")
		}
		ms.options.DebugDirs = append(slices.Clone(o.DebugDirs), filepath.Join(o.Sysroot, systemDebugDir))
	}
	for _, path := range o.Files {
		m, err := openModule(path, ms.options)
		if err != nil {
			ms.close()
			return nil, err
		}
		m.chosen = true
		if slices.ContainsFunc(ms.given, func(old *module) bool { return sameFile(old.path, path) }) {
			m.Close()
			continue
		}
		ms.given = append(ms.given, m)
	}
	return ms, nil
}

func (ms *modules) close() {
	for _, m := range ms.given {
		m.close()
	}
	for _, o := range ms.recent {
		o.close()
	}
}

func (o opened) close() {
	if o.module != nil {
		o.module.close()
	}
}

func (ms *modules) isOpen(m *module) bool {
	return slices.Contains(ms.given, m) || slices.ContainsFunc(ms.recent, func(o opened) bool { return o.module == m })
}

func (ms *modules) noteBuildID(name, id string) {
	if len(ms.listed) < mostBuildIDs && len(name)+len(id) < longestModule {
		ms.listed[strings.Clone(baseName(name))] = strings.Clone(id)
	}
}

// noteMapping takes a mapping of a file's first page. lld and mold may start several segments in that page,
// each mapped at its own address. So it is of the first that it can be, unless it fits those that came before.
func (ms *modules) noteMapping(path string, start uint64, permissions string) {
	for _, m := range ms.givenAs(path) {
		var biases []uint64
		for _, s := range m.File.Segments {
			isExecutable := strings.Contains(permissions, "x")
			if s.Type == elf.PT_LOAD && s.Offset < largestPage && (permissions == "" || isCode(s) == isExecutable) {
				biases = append(biases, start-(s.Address-s.Offset))
			}
		}
		switch {
		case m.hasBias && slices.Contains(biases, m.bias):
			m.learnBias(m.bias)
		case len(biases) > 0 && !strings.Contains(permissions, "w"):
			m.learnBias(biases[0])
		}
	}
}

const largestPage = 64 << 10

func (ms *modules) forgetProcess() {
	clear(ms.listed)
	for _, m := range ms.given {
		m.hasBias = m.hasBias && !m.movable()
	}
}

// match is how a file came to be considered for a frame.
type match uint8

const (
	byDefault     match = iota // the log names no module
	byTitle                    // the log names one, but perhaps not this: the frame must prove it
	byOnlyProgram              // the log has a title with no clue in it, and the user gave one program
	byName
	byBuildID
)

// find returns the files that a frame may be in, of which there is at least one.
func (ms *modules) find(f *frame) ([]*module, match, error) {
	id := f.buildID
	if id == "" && f.format == formatSystemd {
		id = ms.listed[baseName(f.module)]
	}
	if id == "" {
		return ms.findByName(f)
	}
	if m := withID(ms.given, id); m != nil {
		return []*module{m}, byBuildID, nil
	}
	found, how, err := ms.findByName(f)
	if m := withID(found, id); m != nil {
		return []*module{m}, byBuildID, nil
	}
	if m := ms.openByID(id); m != nil {
		return []*module{m}, byBuildID, nil
	}
	switch {
	case f.module == "":
		err = problemf("build ID "+id, "no file has it (give one with -e)")
	case err != nil:
	case how != byName:
		err = problemf(f.module, "no file has its build ID, %s (give one with -e)", id)
	case found[0].buildID == "":
		err = problemf(found[0].path, "not used: it has no build ID, and the log has %s", id)
	default:
		err = problemf(found[0].path, "not used: its build ID is %s, but the log has %s", found[0].buildID, id)
	}
	return nil, 0, err
}

func withID(files []*module, id string) *module {
	for _, m := range files {
		if m.hasID(id) {
			return m
		}
		if m.earlier != nil && m.earlier.hasID(id) {
			return m.earlier
		}
	}
	return nil
}

func (ms *modules) findByName(f *frame) ([]*module, match, error) {
	linked := func(m *module) bool { return m.File.Type != elf.ET_REL }
	switch {
	case f.module == "":
		if found := ms.where(linked); len(found) > 0 {
			if f.format == formatESP {
				found = ms.withoutOtherBuilds(found)
			}
			return found, byDefault, nil
		}
		if f.format == formatKernel {
			return nil, 0, problemf("vmlinux", "not found (give it with -e)")
		}
		return nil, 0, problemf(f.format+" frames", "the log does not name their program (give it with -e)")
	case f.format == formatKernel:
		want := kernelModuleName(f.module)
		if found := ms.where(func(m *module) bool { return !linked(m) && kernelModuleName(m.path) == want }); len(found) > 0 {
			return found, byName, nil
		}
		return nil, 0, problemf(f.module+".ko", "not found (give it with -e)")
	case f.format != formatGlibc:
		found, err := ms.findPath(f.module)
		return found, byName, err
	}
	var err error
	for _, path := range pathsEnding(f.module) {
		var found []*module
		found, err = ms.findPath(path)
		if err == nil {
			return found, byName, nil
		}
	}
	if found := ms.findTitle(f); len(found) > 0 {
		return found, byTitle, nil
	}
	last := lastWord(f.module)
	isTitle := last != f.module && !strings.Contains(last, "/") && !isLibraryName(last)
	if programs := ms.where(func(m *module) bool { return linked(m) && !isLibraryName(m.path) }); isTitle && len(programs) == 1 {
		return programs, byOnlyProgram, nil
	}
	return nil, 0, err
}

// findPath prefers the user's files to the one at path.
func (ms *modules) findPath(path string) ([]*module, error) {
	if found := ms.givenAs(path); len(found) > 0 && !ms.isNamesake(path, found) {
		return found, nil
	}
	// A bare name was found on the PATH of another process, not in our folder.
	if !strings.Contains(path, "/") {
		return nil, problemf(path, "not found (give it with -e)")
	}
	m, err := ms.open(path, func() (string, error) { return locate(ms.sysroot, path) })
	if err != nil {
		return nil, err
	}
	// The user's copy may have the symbols that this one was stripped of.
	if same := ms.where(func(given *module) bool { return given.hasID(m.buildID) }); len(same) > 0 {
		return same[:1], nil
	}
	return []*module{m}, nil
}

// findTitle returns the programs that may have renamed themselves as in
// "postgres: ann shop SELECT" or "/usr/bin/redis-server *:7000".
func (ms *modules) findTitle(f *frame) []*module {
	if isLibraryName(lastWord(f.module)) {
		return nil
	}
	words := strings.Fields(f.module)
	for _, word := range slices.Backward(words[max(0, len(words)-16):]) {
		if found, err := ms.findPath(strings.TrimSuffix(word, ":")); err == nil {
			return found
		}
	}
	// With nothing like its name, only a symbol or a known bias can pick the program.
	return ms.where(func(m *module) bool {
		return !isLibraryName(m.path) && (f.origin == fromSymbol || (f.origin == fromBias && m.hasBias && f.pc-f.offset == m.bias))
	})
}

// givenAs returns the user's files that best fit a path in the log.
func (ms *modules) givenAs(path string) []*module {
	name := baseName(path)
	found := ms.where(func(m *module) bool { return filepath.Base(m.path) == name })
	if len(found) == 0 {
		return ms.where(func(m *module) bool { return isVariantOf(filepath.Base(m.path), name) })
	}
	if len(found) > 1 {
		if i := slices.IndexFunc(found, func(m *module) bool { return endsInPath(m.path, path) }); i >= 0 {
			return found[i : i+1]
		}
	}
	return found
}

func (ms *modules) where(keep func(*module) bool) []*module {
	var found []*module
	for _, m := range ms.given {
		if keep(m) {
			found = append(found, m)
		}
	}
	return found
}

// openByID finds a debug file for a module of which only the build ID is known.
func (ms *modules) openByID(id string) *module {
	if len(id) < 4 || len(id) > 128 {
		return nil
	}
	m, _ := ms.open("\x00"+id, func() (string, error) {
		for _, dir := range append(slices.Clone(ms.options.DebugDirs), systemDebugDir) {
			if path, err := locate("", filepath.Join(dir, ".build-id", id[:2], id[2:]+".debug")); err == nil {
				return path, nil
			}
		}
		return "", errors.New("no debug file")
	})
	if m == nil || !m.hasID(id) {
		return nil
	}
	return m
}

// open keeps the last few results. A module is valid until mostOpen others have been asked for.
func (ms *modules) open(key string, find func() (string, error)) (*module, error) {
	i := slices.IndexFunc(ms.recent, func(o opened) bool { return o.path == key })
	if i < 0 {
		o := opened{path: strings.Clone(key)}
		var path string
		path, o.err = find()
		if o.err == nil {
			o.module, o.err = openModule(strings.Clone(path), ms.options)
		}
		if o.err == nil {
			o.module.chosen = ms.sysroot != ""
		}
		if len(ms.recent) == mostOpen {
			ms.recent[mostOpen-1].close()
			ms.recent = ms.recent[:mostOpen-1]
		}
		i, ms.recent = len(ms.recent), append(ms.recent, o)
	}
	o := ms.recent[i]
	copy(ms.recent[1:], ms.recent[:i])
	ms.recent[0] = o
	return o.module, o.err
}
