// Package target gives one view of a core file or of a live process: its
// threads, its memory, and the programs and libraries that it had loaded.
//
// A Linux core holds no code and no constants, so the files are found again and
// checked against what the core remembers of them. It reads 64-bit
// little-endian x86-64 and AArch64, on any host.
package target

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"sort"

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
}

// Target is a process at one moment. It is not safe for concurrent use, except
// for the methods of its modules.
type Target struct {
	Name    string // for messages: the core's path, or "process 12"
	Machine elf.Machine
	PID     int
	Command string
	Threads []Thread  // the one that got the Signal first; a truncated core may have lost them all
	Modules []*Module // by address
	Program *Module   // nil if it cannot be told
	Signal  Signal
	// Truncated says that the core ends before all the memory that it lists.
	Truncated bool

	notesCut bool // so the lists of threads and files are incomplete
	source   source
	mappings []mapping // of files, by address
	auxv     map[uint64]uint64
	// authenticationBits are those of an AArch64 code address that hold its signature.
	authenticationBits uint64
	finder             *finder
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

// The causes that an error of ReadMemory wraps.
var (
	ErrNotMapped = errors.New("not mapped")
	ErrNotDumped = errors.New("not in the core")
	ErrTruncated = errors.New("past the end of the truncated core")
)

// Open reads a core, or stops a process until Resume or Close.
func Open(o Options) (*Target, error) {
	finder, err := newFinder(o)
	if err != nil {
		return nil, err
	}
	t := &Target{finder: finder}
	if o.Core != "" {
		err = t.openCore(o.Core)
	} else {
		err = t.attach(o.PID)
	}
	if err != nil {
		t.Close()
		return nil, err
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

// Resume lets a live process run again. Its memory must not be read afterwards,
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

// ReadMemory fills b. Code and constants that a core leaves out come from the
// modules' files; what the process could have written never does.
func (t *Target) ReadMemory(b []byte, address uint64) error {
	for len(b) > 0 {
		n := t.source.read(b, address)
		if n == 0 {
			var err error
			n, err = t.readFromFile(b, address)
			if err != nil {
				return fmt.Errorf("cannot read %#x: %w", address, err)
			}
		}
		b, address = b[n:], address+uint64(n)
	}
	return nil
}

func (t *Target) readFromFile(b []byte, address uint64) (int, error) {
	m := t.ModuleAt(address)
	if m == nil {
		return 0, t.source.absence(address)
	}
	constant, err := m.Constant(address)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%w, and %s is not available", ErrNotDumped, m.Name)
	case len(constant) == 0:
		return 0, t.source.absence(address)
	}
	// The source may hold the next page, which then comes first.
	return copy(b, constant[:min(uint64(len(constant)), pageSize-address%pageSize)]), nil
}

// ReadWord reads eight bytes.
func (t *Target) ReadWord(address uint64) (uint64, error) {
	var word [8]byte
	err := t.ReadMemory(word[:], address)
	return binary.LittleEndian.Uint64(word[:]), err
}

// ModuleAt returns the module that is loaded at an address, or nil.
func (t *Target) ModuleAt(address uint64) *Module {
	i := sort.Search(len(t.Modules), func(i int) bool { return t.Modules[i].Start > address })
	if i == 0 || address >= t.Modules[i-1].End {
		return nil
	}
	return t.Modules[i-1]
}

// Entry returns the address of the program's first instruction.
func (t *Target) Entry() uint64 { return t.auxv[auxEntry] }

// IsCode reports whether the process could have run an instruction at an address.
func (t *Target) IsCode(address uint64) bool {
	if m := t.ModuleAt(address); m != nil && m.layout != nil {
		s := m.layout.loadAt(address - m.Bias)
		return s != nil && s.flags&elf.PF_X != 0
	}
	return t.source.executable(address)
}

// StripSignature removes AArch64's pointer authentication code from a code address.
func (t *Target) StripSignature(address uint64) uint64 { return address &^ t.authenticationBits }
