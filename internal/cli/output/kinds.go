package output

import (
	"debug/elf"
	"strings"

	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/gsym"
	"github.com/innards-dev/innards/internal/format/inflate"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/stack/gnatstack"
	"github.com/innards-dev/innards/internal/trace/export"
	"github.com/innards-dev/innards/internal/trace/file"
)

// Kind is what a file is, in the words of a message.
type Kind string

// The kinds of file that commands write. Each replaces an empty file or its own kind.
const (
	unknown Kind = ""
	Report  Kind = "a report"
	Program Kind = "a program, object or library"
	Archive Kind = "a static library"
	Debug   Kind = "a debug file"
	Trace   Kind = "a trace"
	CTF     Kind = "a CTF file"
	GSYM    Kind = "a GSYM file"
)

// endings tell what a file was meant to be, where its contents are of no known kind, as those of a damaged output are.
var endings = map[string]Kind{
	".trace": Trace, ".ctf": CTF, ".gsym": GSYM, ".o": Program, ".so": Program, ".elf": Program,
	".html": Report, ".vcg": Report, ".folded": Report, ".pftrace": Report, ".pprof": Report,
}

func kindOf(path string) Kind {
	start := mapfile.Peek(path, 32)
	_, isCTF := ctfwire.OrderOf(start, ctfwire.Magic)
	switch {
	case len(start) == 0:
		return unknown
	case elffile.IsCore(start):
		return "a core file"
	case archive.Is(start):
		return Archive
	case elffile.IsELF(start) && isDebugFile(path):
		return Debug
	case elffile.IsELF(start) || (inflate.Format(start) != "" && isPackedProgram(path)):
		return Program
	case file.Is(start):
		return Trace
	case isCTF:
		return CTF
	case gsym.Is(start):
		return GSYM
	case isReport(mapfile.Peek(path, 64<<10)):
		return Report
	}
	return unknown
}

// isReport recognises web pages, call graphs and exports of traces.
func isReport(start []byte) bool { return export.Is(start) || gnatstack.IsVCG(start) }

func isPackedProgram(path string) bool {
	mapping, err := mapfile.Open(path)
	if err != nil {
		return false
	}
	defer mapping.Close()
	return elffile.IsPacked(mapping.Data)
}

// isDebugFile recognises a .dwo, a .dwp, the file of dwz -m, and what objcopy --only-keep-debug leaves.
func isDebugFile(path string) bool {
	f, err := elffile.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	hasDWARF, isLinkable := false, f.Type == elf.ET_REL && f.SectionOfType(elf.SHT_SYMTAB) != nil
	for _, s := range f.Sections {
		if (s.Name == ".text" && s.Type == elf.SHT_NOBITS) || (strings.HasSuffix(s.Name, ".dwo") && f.Section(".debug_info") == nil) {
			return true
		}
		hasDWARF, isLinkable = hasDWARF || strings.HasPrefix(s.Name, ".debug_"), isLinkable || s.Flags&elf.SHF_ALLOC != 0
	}
	return hasDWARF && !isLinkable
}
