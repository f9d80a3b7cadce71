package target

import (
	"debug/elf"
	"path"
	"strings"
	"sync"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/elffile"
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
	layout   *layout // nil if neither the memory nor a file gives it
	head     []byte  // the first page in memory, if that is there
	original string  // see mapping
	// fits, for a module with no head, tells whether a file agrees with what else is known.
	fits func(*layout) bool

	found, used, mapped sync.Once
	file                *elffile.File
	err                 error
	code                *codemap.Map
}

// deletedSuffix is what Linux adds to the path of a file that was removed or replaced.
const deletedSuffix = " (deleted)"

func (t *Target) newModule(recorded string) *Module {
	recorded = strings.TrimSuffix(recorded, deletedSuffix)
	return &Module{Name: path.Base(recorded), Path: recorded, target: t}
}

func (m *Module) place(l *layout, bias uint64) {
	start, end := l.extent()
	m.layout, m.Bias, m.Start, m.End = l, bias, start+bias, end+bias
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

func (m *Module) noteAssumption() {
	switch log := m.target.finder.log; {
	case m.BuildID != nil, m.Name == vdsoName, m.original != "" && isSameFile(m.file.Name, m.original):
	case m.head == nil:
		log.Notef(m.file.Name, "assumed to be the file that ran, as the core does not hold its build ID")
	default:
		log.Notef(m.file.Name, "assumed to be the file that ran, as it has no build ID (link with -Wl,--build-id)")
	}
}

// Code returns the symbols and lines of File, at link-time addresses, or nil if there is no file.
func (m *Module) Code() *codemap.Map {
	m.mapped.Do(func() {
		if f, err := m.File(); err == nil {
			m.code = codemap.New(f, m.target.finder.debug)
		}
	})
	return m.code
}

// DebugDirs returns the folders that may hold the module's debug file, those of the sysroot included.
func (m *Module) DebugDirs() []string { return m.target.finder.debug.DebugDirs }

// Constant returns the file's bytes from an address in the process to the end of
// its segment, or none if the process could have changed them.
func (m *Module) Constant(address uint64) ([]byte, error) {
	if m.layout == nil {
		return nil, m.err
	}
	s := m.layout.loadAt(address - m.Bias)
	if s == nil || s.flags&elf.PF_W != 0 {
		return nil, nil
	}
	f, err := m.File()
	if err != nil {
		return nil, err
	}
	start, end := s.offset+(address-m.Bias-s.address), min(s.offset+s.fileSize, uint64(len(f.Data)))
	return f.Data[min(start, end):end], nil
}

func (m *Module) close() {
	if m.code != nil {
		m.code.Close()
	}
}
