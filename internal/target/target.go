// Package target gives one view of a core file or of a live process: its
// threads, its memory, and the programs and libraries that it had loaded.
//
// A Linux core holds no code and no constants, so the files are found again and
// checked against what the core remembers of them.
//
// The size of a word, the byte order and the places of the registers all come from
// the target's [arch.Processor]. Whatever has a Linux there can be read, on any host.
package target

import (
	"cmp"
	"sort"
	"sync"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/status"
)

// Options says what to open, and where its files are.
type Options struct {
	Core      string   // the path of a core, or else
	PID       int      // a live process
	Files     []string // programs and libraries to use in place of those at the recorded paths
	Sysroot   string   // the folder that recorded paths count from
	DebugDirs []string
	Log       status.Log

	// These are for firmware, whose ELF file is the one of Files. They combine, with one another and with a Core.
	Remote  string // HOST:PORT of a GDB server
	Memory  []MemoryFile
	Printed string // the path of a log
}

// Target is a process at one moment. It is not safe for concurrent use, except
// for the methods of its modules.
type Target struct {
	Name      string // for messages: the core's path, or "process 12"
	Processor *arch.Processor
	PID       int
	Command   string    // with its arguments, which may be secret; see ProgramName
	Threads   []Thread  // the one that got the Signal first; a truncated core may have lost them all
	Modules   []*Module // by address
	Program   *Module   // nil if it cannot be told
	Signal    Signal
	Board     *Board // nil unless it is a microcontroller, whose Processor has no Linux
	// Truncated says that the core ends before all the memory that it lists.
	Truncated bool

	shortName string // the kernel's, of at most 15 bytes
	liveRoot  string // a live process's root folder, in /proc
	notesCut  bool   // so the lists of threads and files are incomplete
	source    source
	regions   []Region  // by address; nil until they are asked for
	mappings  []mapping // of files, by address
	auxv      map[uint64]uint64
	// authenticationBits are those of an AArch64 code address that hold its signature.
	authenticationBits uint64
	tagBits            uint64
	finder             *finder
	glibc              *glibcLayout // see LoadThreadLayout
	glibcRead          sync.Once
}

// source is what differs between a core and a live process.
type source interface {
	// read fills as much of the start of b as it can, and returns how much that is.
	read(b []byte, address uint64) int
	// absence says why an address could not be read.
	absence(address uint64) error
	executable(address uint64) bool
	resume()
	close()
}

// mapping is a part of a file in memory.
type mapping struct {
	start, end, offset uint64
	path               string
	// original, for a live process, leads to the very file that is mapped, whatever became of path.
	original string
}

// Open reads a core, or stops a process until Resume or Close.
func Open(o Options) (*Target, error) {
	finder, err := newFinder(o)
	if err != nil {
		return nil, err
	}
	t := &Target{finder: finder}
	switch {
	case t.isBoard(o):
		err = t.openBoard(o)
	case o.Core != "":
		err = t.openCore(o.Core)
	default:
		err = t.attach(o.PID)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	if t.Board != nil {
		return t, nil
	}
	if t.Truncated {
		missing := "some memory is"
		if t.notesCut {
			missing = "threads, libraries and memory may be"
		}
		o.Log.Warnf(t.Name, "the core is truncated, so %s missing (check ulimit -c and the free space where it was written)", missing)
	}
	t.findModules()
	return t, nil
}

// supported ends the refusal of any other processor.
const supported = "only x86-64 and AArch64 are supported"

// setProcessor takes one that has a Linux.
func (t *Target) setProcessor(p *arch.Processor) {
	t.Processor = p
	t.authenticationBits, t.tagBits = p.Linux.AuthenticationBits, p.Linux.TagBits
}

// reader returns a reader of data in the target's byte order.
func (t *Target) reader(data []byte) binio.Reader {
	return binio.Reader{Data: data, Order: t.Processor.Order}
}

// ProgramName returns the program's path, or failing that its name. It has none of the arguments.
func (t *Target) ProgramName() string {
	if t.Program != nil {
		return t.Program.Path
	}
	return t.shortName
}

// root returns the folder that the process's paths count from, or "" for this machine's own.
func (t *Target) root() string { return cmp.Or(t.finder.sysroot, t.liveRoot) }

// Resume lets a live process run again. Its memory may change or go from then on,
// but its modules stay open. It does nothing to a core, or a second time.
func (t *Target) Resume() {
	if t.source != nil {
		t.source.resume()
	}
}

// Close resumes a live process and releases all files.
func (t *Target) Close() {
	t.Resume()
	for _, m := range t.Modules {
		m.close()
	}
	t.finder.close()
	if t.source != nil {
		t.source.close()
	}
}

// ModuleAt returns the module that is loaded at an address, or nil.
func (t *Target) ModuleAt(address uint64) *Module {
	i := sort.Search(len(t.Modules), func(i int) bool { return t.Modules[i].Start > address })
	if i == 0 || address >= t.Modules[i-1].End {
		return nil
	}
	if m, isBoard := t.source.(*boardMemory); isBoard && sectionAt(m.sections, address) == nil {
		return nil // between flash and RAM, say
	}
	return t.Modules[i-1]
}

// IsInModule reports whether a module is loaded at an address. It opens no file.
func (t *Target) IsInModule(address uint64) bool { return t.ModuleAt(address) != nil }

// ProgramAt returns the Program and the Bias of the module at an address. The Program is
// nil if there is no module, and with an error if the module has no usable file.
func (t *Target) ProgramAt(address uint64) (p *program.Program, bias uint64, err error) {
	m := t.ModuleAt(address)
	if m == nil {
		return nil, 0, nil
	}
	p, err = m.Program()
	return p, m.Bias, err
}

// Entry returns the address of the program's first instruction.
func (t *Target) Entry() uint64 {
	if t.Board != nil {
		return t.Program.headers.Entry &^ t.Processor.CodeBit()
	}
	return t.auxv[auxEntry]
}

// StripTag removes the bits of a data address that the processor ignores.
func (t *Target) StripTag(address uint64) uint64 { return address &^ t.tagBits }

// StripSignature removes AArch64's pointer authentication code from a code address.
func (t *Target) StripSignature(address uint64) uint64 { return address &^ t.authenticationBits }
