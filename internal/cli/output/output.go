// Package output keeps a command from writing over a file that it was not meant to.
//
// The usual slip is to forget the output's name, as in "innards stack --html *.o". The flag then takes the first
// input for its value, and that file is no longer among the inputs. So an existing file is also judged by what it
// is: a report replaces only a report, a trace only a trace, and so on.
package output

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/trace/file"
)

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

// CheckDebug is Check for the debug file of a program. That of another program may be the only copy of its DWARF.
func CheckDebug(flag, path, program string) error {
	if err := check(flag, path, Debug, []string{program}); err != nil {
		return err
	}
	if !mapfile.IsStream(path) && kindOf(path) == Debug {
		if own := sourcesOf(program); own.units != nil && !own.areLike(sourcesOf(path)) { // with no DWARF, none is written
			return wouldOverwrite(flag, path, "the debug file of another program")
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
	kind, found := kindOf(original), kindOf(path)
	if kind != Archive && kind != Debug {
		kind = Program
	}
	switch {
	case kind == Archive:
	case isEarlierCopy(path):
		kind = found
	case found == kind:
		if old := sourcesOf(path); old.units != nil && !old.areLike(sourcesOf(original)) {
			return wouldOverwrite(flag, path, "a file that was compiled from other sources")
		}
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
	case found != unknown:
		return wouldOverwrite(flag, path, found)
	case endings[filepath.Ext(path)] != kind:
		return wouldOverwrite(flag, path, "a file that is not "+kind)
	}
	return nil
}

func wouldOverwrite(flag, path string, what Kind) error {
	return fmt.Errorf("%s: %s would overwrite %s (give it another name, or remove the file first)", path, flag, what)
}
