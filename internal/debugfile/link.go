package debugfile

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// BuildID returns the GNU build ID of f, or nil. It shares the file's memory.
func BuildID(f *elffile.File) []byte {
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Type == elf.SHT_NOTE {
			if id := BuildIDNote(f.Reader(s.Name, f.Raw(s)), s.Align); id != nil {
				return id
			}
		}
	}
	if len(f.Sections) > 0 { // the segments of a debug file describe another file's bytes
		return nil
	}
	for _, s := range f.Segments {
		if notes, ok := binio.Slice(f.Data, s.Offset, s.Size); ok && s.Type == elf.PT_NOTE {
			if id := BuildIDNote(f.Reader("notes", notes), 4); id != nil {
				return id
			}
		}
	}
	return nil
}

// BuildIDNote returns the GNU build ID among the notes of a section or segment, or nil.
func BuildIDNote(notes binio.Reader, align uint64) []byte {
	const typeBuildID = 3
	for note := range elffile.Notes(notes, align) {
		if note.Owner == "GNU" && note.Type == typeBuildID && len(note.Data) > 0 {
			return note.Data
		}
	}
	return nil
}

// link is the contents of a section that names another file.
type link struct {
	name string
	crc  uint32 // of the whole file, in .gnu_debuglink
	id   []byte // a build ID in .gnu_debugaltlink, a checksum in .debug_sup
	// isSupplement says that a .debug_sup is the supplement's own, and names nothing.
	isSupplement bool
}

// readLink returns nil if f has no such section.
func readLink(f *elffile.File, section string, parse func(*binio.Reader) link) (*link, error) {
	s := f.Section(section)
	if s == nil {
		return nil, nil
	}
	data, err := f.Contents(s)
	if err != nil {
		return nil, err
	}
	r := f.Reader(section, data)
	l := parse(&r)
	if r.Err != nil {
		return nil, f.Errorf("%w", r.Err)
	}
	return &l, nil
}

func parseDebugLink(r *binio.Reader) link {
	name := r.CString()
	if name == "" {
		r.Failf("the link names no file")
	}
	r.Seek(binio.AlignUp(uint64(r.Pos), 4))
	return link{name: name, crc: r.Uint32()}
}

func parseAltLink(r *binio.Reader) link {
	name := r.CString()
	if r.Len() == 0 {
		r.Failf("the link has no build ID")
	}
	return link{name: name, id: r.Bytes(uint64(r.Len()))}
}

func parseSup(r *binio.Reader) link {
	if version := r.Uint16(); version != 5 {
		r.Failf("version %d is not 5", version)
	}
	return link{isSupplement: r.Uint8() != 0, name: r.CString(), id: r.Bytes(r.ULEB())}
}
