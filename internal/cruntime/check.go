package cruntime

import (
	"bytes"
	"debug/elf"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// The reasons for which a library may not come to be in a program.
var (
	ErrStatic      = errors.New("statically linked")
	ErrChangesUser = errors.New("set-user-ID or set-group-ID")
)

// Check returns what may keep the library out of a program: ErrStatic, ErrChangesUser, both or nil.
func (l Library) Check(program *elffile.File) error {
	var reasons []error
	isDynamic := slices.ContainsFunc(program.Segments, func(s elffile.Segment) bool { return s.Type == elf.PT_INTERP })
	if !isDynamic && !isLoader(program) && !l.IsLinkedInto(program) {
		reasons = append(reasons, ErrStatic)
	}
	if info, err := os.Stat(program.Name); err == nil && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		reasons = append(reasons, ErrChangesUser)
	}
	return errors.Join(reasons...)
}

// isLoader tells the dynamic loader, which can be run as "ld.so ./app", from a static program that is position
// independent. Neither has an interpreter, but only the loader serves thread-local storage to other modules.
func isLoader(f *elffile.File) bool {
	names := f.Section(".dynstr")
	if f.Type != elf.ET_DYN || names == nil {
		return false
	}
	data, _ := f.Contents(names)
	return bytes.Contains(data, []byte("__tls_get_addr\x00"))
}

// IsLinkedInto reports whether a file has its own copy of the library, even if it is stripped.
func (l Library) IsLinkedInto(f *elffile.File) bool {
	mark := l.mark()
	hasMark := func(r elffile.Range) bool {
		data, _ := binio.Slice(f.Data, r.Offset, r.Size)
		return mark != "" && bytes.Contains(data, []byte(mark))
	}
	if len(f.Sections) == 0 {
		return slices.ContainsFunc(f.Segments, func(s elffile.Segment) bool { return s.Type == elf.PT_LOAD && hasMark(s.Range) })
	}
	return slices.ContainsFunc(f.Sections, func(s elffile.Section) bool {
		return strings.HasPrefix(s.Name, ".rodata") && s.InFile() && hasMark(s.Range)
	})
}

// mark is a string constant of the library. The NUL tells it from the source that innards carries.
func (l Library) mark() string {
	switch l {
	case Trace:
		return "INNARDS_TRACE_RING=\x00"
	case Execinfo:
		return "INNARDS_CRASH_DIR\x00"
	}
	return "" // Threads is only ever preloaded
}
