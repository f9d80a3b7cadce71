package target

import (
	"bytes"
	"debug/elf"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
)

const noteAlignment = 4

// readBuildID finds the GNU build ID of a module whose headers are in memory.
func (t *Target) readBuildID(m *Module) []byte {
	data := make([]byte, pageSize)
	for s := range m.headers.SegmentsOfType(elf.PT_NOTE) {
		n := t.source.read(data[:min(s.Size, pageSize)], m.Bias+s.Address)
		if id := debugfile.BuildIDNote(t.reader(data[:n]), s.Align); id != nil {
			return bytes.Clone(id)
		}
	}
	if !m.hasGoBuildID() {
		return nil
	}
	// Go's linker has a segment for its own note alone, and puts GNU's beside that.
	const ownerAt = 12
	at := bytes.Index(m.head, []byte("GNU\x00")) - ownerAt
	if at < 0 {
		return nil
	}
	return bytes.Clone(debugfile.BuildIDNote(t.reader(m.head[at:]), noteAlignment))
}

// hasGoBuildID reports whether the module's first page holds the hash by which Go's tools know a build.
func (m *Module) hasGoBuildID() bool {
	const typeGoBuildID = 4
	if m.head == nil {
		return false
	}
	for s := range m.headers.SegmentsOfType(elf.PT_NOTE) {
		notes := m.head[min(s.Offset, uint64(len(m.head))):]
		for note := range elffile.Notes(m.target.reader(notes[:min(s.Size, uint64(len(notes)))]), noteAlignment) {
			if note.Owner == "Go" && note.Type == typeGoBuildID && len(note.Data) > 0 {
				return true
			}
		}
	}
	return false
}
