// Package elfedit adds, replaces and removes the sections of an ELF file that
// are not loaded. Everything that a loader reads keeps its bytes and its
// offset, but for the three fields of the ELF header that locate the section table.
package elfedit

import (
	"bytes"
	"debug/elf"
	"os"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/status"
)

// Edit is a set of changes.
type Edit struct {
	// Remove picks sections to remove; it may be nil. Their relocations and
	// symbols go with them, and so does a group that is left empty.
	Remove func(*elffile.Section) bool
	// Put has sections to add. Each takes the place of those of its name.
	Put []Section
}

// Section is a section to add.
type Section struct {
	Name  string
	Type  elf.SectionType
	Flags elf.SectionFlag
	Align uint64
	Link  *elffile.Section // may be nil
	Data  []byte
}

// IsDebug reports whether s is what strip -g would remove, other than .debug_frame.
// Compilers write that only for code that has no .eh_frame, so no backtrace could do without it.
func IsDebug(s *elffile.Section) bool {
	name := s.PlainName()
	return !s.Loaded() && name != ".debug_frame" && (strings.HasPrefix(name, ".debug") || strings.HasPrefix(name, ".stab") ||
		name == ".line" || name == ".gdb_index" || name == ".gnu_debugaltlink")
}

const moduleSignature = "~Module signature appended~\n"

// CheckRewritable refuses to change a signed kernel module in place. Write does
// too; this is for saying so before a long computation.
func CheckRewritable(f *elffile.File, out string) error {
	if isSigned(f) && safefile.Same(f.Name, out) {
		return f.Errorf("this kernel module is signed, and a change would void that (write an unsigned copy with -o, and sign it again)")
	}
	return nil
}

func isSigned(f *elffile.File) bool { return bytes.HasSuffix(f.Data, []byte(moduleSignature)) }

// Write writes f with the changes to out, which may be f's own path, and returns its size.
func Write(f *elffile.File, edit Edit, out string, log status.Log) (size uint64, err error) {
	if err := CheckRewritable(f, out); err != nil {
		return 0, err
	}
	image, err := Apply(f, edit)
	if err != nil {
		return 0, err
	}
	if err := store(f, image, out, log); err != nil {
		return 0, err
	}
	if isSigned(f) {
		log.Warnf(out, "this copy of a signed kernel module is not signed")
	}
	return image.Size(), nil
}

// Copy writes f to out as it is, unless out is f.
func Copy(f *elffile.File, out string, log status.Log) error {
	if safefile.Same(f.Name, out) {
		return nil
	}
	whole := Image{source: f, pieces: []piece{{0, f.Data}}}
	return store(f, &whole, out, log)
}

// ModeOf returns the mode for a new file that is made from the one at path.
func ModeOf(path string) os.FileMode {
	if info, err := os.Stat(path); err == nil {
		return info.Mode().Perm()
	}
	return 0o666
}

// editor is a file on its way to being rewritten.
type editor struct {
	file     *elffile.File
	sections []section // the old ones by their old index, then the added ones
	removing bool
}

type section struct {
	elffile.Section // as it will be written, but Link and Info have old indexes until the end
	data            []byte
	changed         bool // data is new, so the section cannot stay where it is
	removed         bool
	newIndex        uint32 // 0 if it leaves the table
}

// Apply returns f with the changes. The image shares f's memory.
func Apply(f *elffile.File, edit Edit) (*Image, error) {
	if f.SectionNames == 0 {
		return nil, f.Errorf("it has no section table")
	}
	if names := &f.Sections[f.SectionNames]; names.Type != elf.SHT_STRTAB || names.Loaded() {
		return nil, f.Errorf("its section names are not in a string table of their own")
	}
	e := &editor{file: f, sections: make([]section, len(f.Sections), len(f.Sections)+len(edit.Put))}
	for i := range f.Sections {
		s := &f.Sections[i]
		e.sections[i] = section{Section: *s, data: f.Raw(s), removed: e.removable(s) && edit.Remove != nil && edit.Remove(s)}
	}
	for _, s := range edit.Put {
		if err := e.put(s); err != nil {
			return nil, err
		}
	}
	e.removeDependents()
	if err := e.renumber(); err != nil {
		return nil, err
	}
	return e.layOut()
}

func (e *editor) removable(s *elffile.Section) bool {
	return s.Index != 0 && s.Index != e.file.SectionNames && !s.Loaded() && s.Type != elf.SHT_SYMTAB
}

func (s *section) setData(data []byte) { s.data, s.Size, s.changed = data, uint64(len(data)), true }

func (e *editor) put(added Section) error {
	slot := -1
	for i := range e.file.Sections {
		switch old := &e.file.Sections[i]; {
		case old.Name != added.Name:
		case !e.removable(old):
			return e.file.Errorf("its section %s is loaded, and cannot be replaced (in the linker script, mark it (INFO) or discard it)", old.Name)
		case slot < 0 && old.Flags&elf.SHF_GROUP == 0:
			slot = i
		default:
			e.sections[i].removed = true
		}
	}
	s := section{Section: elffile.Section{Name: added.Name, Type: added.Type, Flags: added.Flags, Align: added.Align}}
	s.setData(added.Data)
	if added.Link != nil {
		s.Link = uint32(added.Link.Index)
	}
	if slot >= 0 {
		s.NameOffset = e.sections[slot].NameOffset
		e.sections[slot] = s
		return nil
	}
	// Names are only appended: the table may serve the symbols too.
	names := &e.sections[e.file.SectionNames]
	s.NameOffset = uint32(len(names.data))
	names.setData(slices.Concat(names.data, []byte(added.Name), []byte{0}))
	e.sections = append(e.sections, s)
	return nil
}

func (e *editor) isRemoved(index uint32) bool {
	return uint64(index) < uint64(len(e.file.Sections)) && e.sections[index].removed
}

func (e *editor) removeDependents() {
	for i := range e.file.Sections {
		old := &e.file.Sections[i]
		patches := old.HoldsRelocations() && uint64(old.Info) < uint64(len(e.file.Sections))
		if patches && e.removable(old) && (e.isRemoved(old.Info) || e.sections[old.Info].changed) {
			e.sections[i].removed = true
		}
	}
	for i := range e.file.Sections {
		s := &e.sections[i]
		if s.Type == elf.SHT_GROUP && e.removable(&e.file.Sections[i]) {
			members := e.groupMembers(s)
			s.removed = s.removed || (len(members) > 0 && !slices.ContainsFunc(members, func(m uint32) bool { return !e.isRemoved(m) }))
		}
		e.removing = e.removing || s.removed
	}
}

// groupMembers returns the section indexes that follow a group's flags.
func (e *editor) groupMembers(group *section) (members []uint32) {
	for at := 4; at+4 <= len(group.data); at += 4 {
		members = append(members, e.file.Order.Uint32(group.data[at:]))
	}
	return members
}
