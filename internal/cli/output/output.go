// Package output keeps a command from writing over a file that it was not meant to.
//
// The usual slip is to forget the output's name, as in "innards stack --html *.o". The flag then takes the first
// input for its value, and that file is no longer among the inputs. So an existing file is also judged by what it
// is: a report does not replace a program, a trace or a source file.
package output

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"github.com/innards-dev/innards/internal/format/archive"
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

// The kinds of file that commands write. Each replaces its own kind, or a file of no known kind.
const (
	Report  Kind = ""
	Program Kind = "a program, object or library"
	Trace   Kind = "a trace"
	CTF     Kind = "a CTF file"
	GSYM    Kind = "a GSYM file"
)

// Check returns an error if writing a file of that kind to path, which flag gave, would destroy one of the inputs or
// a file of another kind. It also keeps binary data off a terminal. An empty path is no output.
func Check(flag, path string, kind Kind, inputs ...string) error {
	if mapfile.IsStream(path) {
		if kind != Report && term.IsTerminal(int(os.Stdout.Fd())) {
			return fmt.Errorf("%s -: %s is not for a terminal (redirect it, or name a file)", flag, kind)
		}
		return nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // there is nothing to lose
	}
	if slices.ContainsFunc(inputs, func(input string) bool { return safefile.Same(input, path) }) {
		return fmt.Errorf("%s: %s would overwrite the input (give it another name)", path, flag)
	}
	if found := kindOf(path); found != Report && found != kind {
		return fmt.Errorf("%s: %s would overwrite %s (give it another name, or remove the file first)", path, flag, found)
	}
	return nil
}

func kindOf(path string) Kind {
	start := mapfile.Peek(path, 32)
	_, isCTF := ctfwire.OrderOf(start, ctfwire.Magic)
	switch {
	case len(start) == 0:
		return Report
	case elffile.IsCore(start):
		return "a core file"
	case elffile.IsELF(start) || archive.Is(start) || (inflate.Format(start) != "" && isPackedProgram(path)):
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
