// Package output keeps a command from writing over a file that it was not meant to.
//
// The usual slip is to forget the output's name, as in "innards stack --html *.o". The flag then takes the first
// input for its value, and that file is no longer among the inputs. So an existing file is also judged by what it
// is: a report does not replace a program, a trace or a source file.
package output

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/gsym"
	"github.com/innards-dev/innards/internal/format/inflate"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/trace/file"
)

// Kind is what a file is, in the words of a message.
type Kind string

// The kinds of file that commands write. Each replaces an empty file or its own kind, and Report is any other file.
const (
	Report  Kind = ""
	Program Kind = "a program, object or library"
	Archive Kind = "a static library"
	Debug   Kind = "a debug file"
	Trace   Kind = "a trace"
	CTF     Kind = "a CTF file"
	GSYM    Kind = "a GSYM file"
)

// endings tell what a file was meant to be, where its contents are of no known kind, as those of a damaged output are.
var endings = map[string]Kind{".trace": Trace, ".ctf": CTF, ".gsym": GSYM, ".o": Program, ".so": Program, ".elf": Program}

// Check returns an error if writing a file of that kind to path, which flag gave, would destroy one of the inputs or
// a file of another kind. It also keeps binary data off a terminal. An empty path is no output.
// Should the file turn out to be an input that is not listed, writing it fails.
func Check(flag, path string, kind Kind, inputs ...string) error {
	if err := check(flag, path, kind, inputs); err != nil {
		return err
	}
	watch(path)
	return nil
}

func watch(path string) {
	if info, err := os.Stat(path); err == nil {
		mapfile.Watch(info)
	}
}

// CheckDebug is Check for the debug file of a program. judge may read an existing file, and refuse to replace it.
func CheckDebug(flag, path, program string, judge func(path, program string) error) error {
	if err := check(flag, path, Debug, []string{program}); err != nil {
		return err
	}
	if !mapfile.IsStream(path) && kindOf(path) == Debug {
		if err := judge(path, program); err != nil {
			return err
		}
	}
	watch(path)
	return nil
}

// CheckCopy is Check for a changed copy of a file, which is of the original's kind and may replace it.
func CheckCopy(flag, path, original string) error {
	if path == "" || safefile.Same(path, original) {
		return nil
	}
	kind := kindOf(original)
	if kind != Archive && kind != Debug {
		kind = Program
	}
	if kind != Archive && isEarlierCopy(path) {
		kind = kindOf(path)
	}
	return Check(flag, path, kind)
}

// isEarlierCopy recognises an ELF file with CTF. Stripping can change a file's kind, and a script may use one name for
// its copies of programs and of debug files.
func isEarlierCopy(path string) bool {
	if !elffile.IsELF(mapfile.Peek(path, 32)) {
		return false
	}
	f, err := elffile.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return f.Section(ctfelf.SectionName) != nil
}

// CheckTrace is Check for the trace of a command, which may read any file. So a file that is only named as a trace
// is not replaced if the command may be given it.
func CheckTrace(flag, path string, command []string) error {
	start := mapfile.Peek(path, 32)
	if file.Is(start) {
		return nil
	}
	if err := Check(flag, path, Trace, command...); err != nil || len(start) == 0 {
		return err
	}
	isMentioned := slices.ContainsFunc(command, func(word string) bool { return strings.Contains(word, filepath.Base(path)) })
	if isMentioned || safefile.Same(path, os.Stdin.Name()) {
		return wouldOverwrite(flag, path, "a file that is not "+Trace)
	}
	return nil
}

// CheckUnpacked is Check for the CTF of a file, uncompressed. It may replace that file if that is raw CTF.
func CheckUnpacked(flag, path, original, parent string) error {
	if safefile.Same(path, original) {
		return check(flag, path, CTF, []string{parent})
	}
	return Check(flag, path, CTF, parent)
}

func check(flag, path string, kind Kind, inputs []string) error {
	if mapfile.IsStream(path) {
		if kind != Report && term.IsTerminal(int(os.Stdout.Fd())) {
			return fmt.Errorf("%s -: %s is not for a terminal (redirect it, or name a file)", flag, kind)
		}
		return nil
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // there is nothing to lose
	}
	if slices.ContainsFunc(inputs, func(input string) bool { return safefile.Same(input, path) }) {
		return fmt.Errorf("%s: %s would overwrite the input (give it another name)", path, flag)
	}
	switch found := kindOf(path); {
	case found == kind || info.Size() == 0:
		return nil
	case found != Report:
		return wouldOverwrite(flag, path, found)
	case endings[filepath.Ext(path)] != kind:
		return wouldOverwrite(flag, path, "a file that is not "+kind)
	}
	return nil
}

func wouldOverwrite(flag, path string, what Kind) error {
	return fmt.Errorf("%s: %s would overwrite %s (give it another name, or remove the file first)", path, flag, what)
}

func kindOf(path string) Kind {
	start := mapfile.Peek(path, 32)
	_, isCTF := ctfwire.OrderOf(start, ctfwire.Magic)
	switch {
	case len(start) == 0:
		return Report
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
	}
	switch filepath.Ext(path) {
	case ".ci", ".ciu", ".su":
		return "a call graph or its annotations"
	case ".toml", ".gpr", ".ld", ".lds":
		return "a configuration"
	case ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".s", ".S", ".adb", ".ads", ".rs", ".go":
		return "source code"
	case ".zst", ".xz", ".lz4":
		return "a compressed file"
	}
	return Report
}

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
