package logs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/sysroot"
)

const (
	systemDebugDir = "/usr/lib/debug"
	smallestELF    = 52
)

// baseName is for the paths in a log, which have slashes on any host.
func baseName(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

func isLibraryName(name string) bool {
	return strings.HasSuffix(name, ".so") || strings.Contains(baseName(name), ".so.")
}

// isVariantOf reports whether a file's name is that of a module with the suffix
// of a debug file, or with more of a library's version.
func isVariantOf(file, module string) bool {
	suffix, ok := strings.CutPrefix(file, module+".")
	switch suffix {
	case "debug", "dbg", "elf", "full", "unstripped":
		return ok
	}
	return ok && isLibraryName(module) && span(suffix, isDigit) > 0
}

func kernelModuleName(file string) string {
	name, _, _ := strings.Cut(filepath.Base(file), ".")
	return strings.ReplaceAll(name, "-", "_")
}

// endsInPath reports whether file is the logged path, perhaps under another root.
func endsInPath(file, logged string) bool {
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	return strings.Contains(logged, "/") && strings.HasSuffix(filepath.ToSlash(file), path.Clean("/"+logged))
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// pathsEnding returns the paths that text may end in: one with spaces, if a
// word before looks like its start, and then the last word.
func pathsEnding(text string) []string {
	word := lastWord(text)
	// A prefix may end without a space: "<4>./app", "msg=/bin/app", "3:/bin/app".
	word = word[strings.LastIndexAny(word[:max(0, strings.IndexByte(word, '/'))], ">]:='|")+1:]
	if strings.HasPrefix(word, "/") || strings.HasPrefix(word, "./") {
		return []string{word}
	}
	padded := " " + text
	if i := max(strings.LastIndex(padded, " /"), strings.LastIndex(padded, " ./")); i >= 0 {
		return []string{text[i:], word}
	}
	return []string{word}
}

// locate returns where a path from the log is on this machine, if a program could be there.
func locate(root, logged string) (string, error) {
	file := logged
	var err error
	if root != "" {
		file, err = sysroot.Resolve(root, logged)
	}
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(file)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && root != "":
		return "", problemf(logged, "not found under %s (give it with -e)", root)
	case errors.Is(err, fs.ErrNotExist):
		return "", problemf(logged, "not found (give it with -e, or its root with --sysroot)")
	case err != nil:
		return "", mapfile.Named(logged, err)
	case !info.Mode().IsRegular():
		return "", problemf(logged, "not a regular file")
	case info.Size() < smallestELF: // as in /proc, where a read may block or take data away
		return "", problemf(logged, "not an ELF file")
	}
	return file, nil
}
