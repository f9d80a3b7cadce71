package info

import (
	"debug/elf"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
)

// survey is what has been learnt of an ELF file. Each look adds its items to the
// report, and keeps here what the claims about commands will need.
type survey struct {
	*Report
	Options
	file        *elffile.File
	program     *program.Program
	interpreter string // empty unless it is linked dynamically

	symbols  symbolFacts
	dwarf    dwarfFacts
	compact  compactFacts
	code     codeFacts
	runtimes runtimeFacts
	types    typeSource
}

func (r *Report) examineELF(f *elffile.File, o Options) {
	s := r.survey(f, o)
	s.claimTypes()
	s.claim(s.linesClaim(), "addr2line")
	if s.Kind != Object || f.Section(".modinfo") != nil { // of objects, only kernel modules are in logs
		s.claim(s.linesClaim(), "symbolize")
	}
	s.claim(s.stackClaim(), "stack", "callgraph")
	if s.Kind == Program || s.Kind == Library {
		s.claimProcesses()
	}
}

func (r *Report) survey(f *elffile.File, o Options) *survey {
	s := &survey{Report: r, Options: o, file: f, program: program.New(f, program.Options{IsAlone: true})}
	s.identify()
	s.lookAtSymbols()
	s.lookAtDWARF()
	s.lookAtCTF()
	s.lookAtGSYM()
	if s.Kind != DebugFile {
		s.lookAtGoTable()
		s.lookAtCode()
		s.lookAtRuntimes()
	}
	s.types = s.bestTypes()
	return s
}

func (s *survey) identify() {
	f := s.file
	s.interpreter, _, _ = strings.Cut(string(s.segment(elf.PT_INTERP)), "\x00")
	s.Kind, s.Machine, s.about = s.kind(), machineName(f.Machine), []string{f.String()}
	switch {
	case s.Kind == Program && s.interpreter != "":
		s.about = append(s.about, "dynamically linked")
	case s.Kind == Program:
		s.about = append(s.about, "statically linked")
	}
	s.BuildID = hex.EncodeToString(debugfile.BuildID(f))
	if s.BuildID != "" {
		s.add(Item{Name: "build-id", State: Present, Detail: s.BuildID})
	} else if f.Type != elf.ET_REL {
		s.addAbsent("build-id", "link with -Wl,--build-id")
	}
}

func (s *survey) kind() Kind {
	f := s.file
	// A debug file keeps the headers of the loaded sections, and the contents of the notes alone.
	hasImage := slices.ContainsFunc(f.Sections, func(section elffile.Section) bool {
		return section.Loaded() && section.InFile() && section.Type != elf.SHT_NOTE
	})
	switch {
	case !hasImage && s.bytesOf(isDWARF)+s.bytesOf(named(".symtab")) > 0:
		return DebugFile
	case f.Type == elf.ET_REL:
		return Object
	case f.Section(".init.text") != nil && f.Section("__param") != nil:
		return Kernel
	case f.Type == elf.ET_DYN && !f.IsPIE():
		return Library
	}
	return Program
}

func machineName(m elf.Machine) string {
	name, isKnown := strings.CutPrefix(m.String(), "EM_")
	if !isKnown || strings.Contains(name, "+") {
		return "unknown"
	}
	return strings.ToLower(name)
}

// segment returns the contents of the first segment of a type, or nil.
func (s *survey) segment(kind elf.ProgType) (contents []byte) {
	if i := slices.IndexFunc(s.file.Segments, func(p elffile.Segment) bool { return p.Type == kind }); i >= 0 {
		contents, _ = binio.Slice(s.file.Data, s.file.Segments[i].Offset, s.file.Segments[i].Size)
	}
	return contents
}

func named(names ...string) func(*elffile.Section) bool {
	return func(section *elffile.Section) bool { return slices.Contains(names, section.PlainName()) }
}

func (s *survey) bytesOf(wanted func(*elffile.Section) bool) uint64 { return bytesIn(s.file, wanted) }

func bytesIn(f *elffile.File, wanted func(*elffile.Section) bool) (size uint64) {
	for i := range f.Sections {
		if section := &f.Sections[i]; section.InFile() && wanted(section) {
			size += section.Size
		}
	}
	return size
}

func (s *survey) addAbsent(name, remedy string) {
	s.add(Item{Name: name, State: Absent, Remedy: s.unlessDebugFile(remedy)})
}

// unlessDebugFile drops a remedy for a file that is only made from the one to which it would apply.
func (s *survey) unlessDebugFile(remedy string) string {
	if s.Kind == DebugFile {
		return ""
	}
	return remedy
}

// compileWith words a remedy. In an object for LTO, a flag alone would show only after the link.
func (s *survey) compileWith(flags string) string {
	if debugfile.IsLTO(s.file) {
		flags += " -fno-lto"
	}
	return "compile with " + flags
}
