package target

import (
	"debug/elf"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
)

// Module is a program or library in the process. Its file is looked for when
// first needed. Its methods are safe for concurrent use.
type Module struct {
	Name       string // the last part of Path
	Path       string // as the process knew it
	Start, End uint64
	Bias       uint64 // an address in the process, less the one that it was linked at
	BuildID    []byte // as found in memory; nil if it has none, or the core leaves it out

	target   *Target
	headers  *elffile.Headers // nil if neither the memory nor a file gives them
	head     []byte           // the first page in memory, if that is there
	original string           // see mapping
	// fits, for a module with no head, tells whether a file agrees with what else is known.
	fits func(*elffile.Headers) bool

	found, used, loaded, mapped, doubted sync.Once
	doubt                                string
	file                                 *elffile.File
	err                                  error
	program                              *program.Program
	code                                 *codemap.Map
	bodies                               *body.Reader
}

// deletedSuffix is what Linux adds to the path of a file that was removed or replaced.
const deletedSuffix = " (deleted)"

func (t *Target) newModule(recorded string) *Module {
	m := &Module{target: t}
	m.setPath(recorded)
	return m
}

func (m *Module) setPath(recorded string) {
	m.Path = strings.TrimSuffix(recorded, deletedSuffix)
	m.Name = path.Base(m.Path)
}

func (m *Module) holds(address uint64) bool { return address-m.Start < m.End-m.Start }

func (m *Module) place(h *elffile.Headers, bias uint64) {
	start, end := h.Extent()
	m.headers, m.Bias = h, bias
	m.Start, m.End = start+bias, end+bias
}

// File returns the module's file. One from another build is never returned: the
// error then says so, and what to do. It stays open until the Target is closed.
func (m *Module) File() (*elffile.File, error) {
	file, err := m.lookUp()
	if err == nil {
		m.used.Do(m.noteAssumption)
	}
	return file, err
}

// lookUp is File for when nothing that is shown may come to depend on the file.
func (m *Module) lookUp() (*elffile.File, error) {
	m.found.Do(func() { m.file, m.err = m.target.finder.find(m) })
	return m.file, m.err
}

// Program returns the module's File as it is loaded, at link-time addresses. It reads nothing until it is asked to.
func (m *Module) Program() (*program.Program, error) {
	if _, err := m.File(); err != nil {
		return nil, err
	}
	return m.load(), nil
}

// load is for a module that has a File.
func (m *Module) load() *program.Program {
	m.loaded.Do(func() {
		o := m.target.finder.debug
		o.Origin = debugfile.Origin{Path: m.Path, Root: m.target.root()}
		m.program = program.New(m.file, o)
	})
	return m.program
}

// Code returns the source lines of Program, or nil if there is no file.
func (m *Module) Code() *codemap.Map {
	m.mapped.Do(func() {
		if p, err := m.Program(); err == nil {
			m.code = codemap.Of(p, m.target.finder.log)
			m.bodies = body.NewReader(m.code)
		}
	})
	return m.code
}

// FunctionAt returns what DWARF says of the function at a link-time address. Unlike the
// module's other methods, it and its result are not safe for concurrent use.
func (m *Module) FunctionAt(address uint64) (*body.Function, error) {
	if m.Code() == nil {
		return nil, fmt.Errorf("%w: %s is not available", dwarf.ErrNoDebugInfo, m.Name)
	}
	return m.bodies.FunctionAt(address)
}

// DebugDirs returns the folders that may hold the module's debug file, for readers that know only the name of its File.
func (m *Module) DebugDirs() []string {
	root := m.target.root()
	beside := filepath.Join(root, path.Dir(m.Path))
	return append(slices.Clone(m.target.finder.debug.DebugDirs), filepath.Join(root, systemDebugDir), beside, filepath.Join(beside, ".debug"))
}

// constant returns the file's bytes from an address in the process to the end of
// its segment, or none if the process could have changed them.
func (m *Module) constant(address uint64) ([]byte, error) {
	if m.headers == nil {
		return nil, m.err
	}
	// The headers in memory often show that there is no need to look for the file.
	if s := m.headers.SegmentAt(address - m.Bias); s == nil || s.Flags&elf.PF_W != 0 {
		return nil, nil
	}
	f, err := m.File()
	if err != nil {
		return nil, err
	}
	return f.ReadOnlyFrom(address - m.Bias), nil
}

// holdsCodeAt is for a module that has a File.
func (m *Module) holdsCodeAt(address uint64) bool {
	if len(m.file.Sections) == 0 {
		return m.target.IsCode(address)
	}
	for i := range m.file.Sections {
		if s := &m.file.Sections[i]; s.Flags&elf.SHF_EXECINSTR != 0 && address-m.Bias-m.file.Base(i) < s.Size {
			return true
		}
	}
	return false
}

func (m *Module) close() {
	if m.bodies != nil {
		m.bodies.Close()
	}
	if m.program != nil {
		m.program.Close()
	}
}
