package target

import (
	"errors"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
)

// ErrNotCopied is why an Excerpt lacks memory that nobody tried to read.
var ErrNotCopied = errors.New("not copied")

// Fragments is the parts of a process's memory that are at hand.
type Fragments interface {
	// Read fills as much of the start of b as it can, and returns how much that is.
	Read(b []byte, address uint64) int
	// Absence says why an address cannot be read.
	Absence(address uint64) error
}

// Excerpt is a Target of one module, whose memory is some fragments that a running process copied, and the file's constants.
type Excerpt struct{ Target }

// NewExcerpt takes over a file that is known to be the one that ran.
func NewExcerpt(f *elffile.File, o program.Options) *Excerpt {
	e := &Excerpt{Target{Name: f.Name, finder: &finder{debug: o, log: o.Log, given: []*elffile.File{f}}}}
	m := e.newModule(f.Name)
	m.found.Do(func() { m.file = f })
	m.used.Do(func() {})
	m.place(&f.Headers, 0)
	e.Modules, e.Program = []*Module{m}, m
	e.Processor = m.load().Processor
	return e
}

// Use sets where the module is loaded, and what memory holds.
func (e *Excerpt) Use(bias uint64, memory Fragments) {
	e.Program.place(e.Program.headers, bias)
	e.source = fragmentSource{memory}
}

type fragmentSource struct{ Fragments }

func (s fragmentSource) read(b []byte, address uint64) int { return s.Read(b, address) }
func (s fragmentSource) absence(address uint64) error      { return s.Absence(address) }
func (fragmentSource) executable(uint64) bool              { return false }
func (fragmentSource) resume()                             {}
func (fragmentSource) close()                              {}
