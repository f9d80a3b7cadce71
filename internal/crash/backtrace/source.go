package backtrace

import (
	"bufio"
	"crypto/md5"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

const (
	largestSource = 64 << 20
	longestLine   = 200 // characters
	newerSource   = "the source file is newer than the code"
	editedSource  = "the source file is newer than the core"
	otherSource   = "the source file is not the one that was compiled"
	nearbySource  = "the source file is from the current folder, and cannot be verified"
)

// sources reads the files that frames name, each once. A nil *sources has no lines.
type sources struct {
	sysroot string
	core    os.FileInfo // nil if there is none
	files   map[string]sourceFile
}

type sourceFile struct {
	lines    []string
	info     os.FileInfo
	sum      [md5.Size]byte
	isNearby bool // only the current folder says where it is
}

func newSources(o Options) *sources {
	if !o.Source {
		return nil
	}
	core, _ := os.Stat(o.Core)
	return &sources{sysroot: o.Sysroot, core: core, files: map[string]sourceFile{}}
}

func (s *sources) open(path string) sourceFile {
	file, isKnown := s.files[path]
	if isKnown {
		return file
	}
	for i, candidate := range []string{filepath.Join(s.sysroot, path), path} {
		if info, err := os.Stat(candidate); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > largestSource {
			continue
		} else if text, err := os.ReadFile(candidate); err == nil {
			file = sourceFile{splitLines(path, string(text)), info, md5.Sum(text), !filepath.IsAbs(path) && (i > 0 || s.sysroot == "")}
			break
		}
	}
	s.files[path] = file
	return file
}

// splitLines counts as the file's compiler does. gcc and clang end a line at a lone CR, which these others do not.
func splitLines(path, text string) []string {
	if !slices.Contains([]string{".go", ".rs", ".s"}, filepath.Ext(path)) {
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// lineOf returns the text of a call's line, or "", and any reason to doubt it.
func (s *sources) lineOf(m *target.Module, c call) (text, doubt string) {
	if s == nil || c.line == 0 {
		return "", ""
	}
	file := s.open(c.file)
	if int(c.line) > len(file.lines) {
		return "", ""
	}
	return strings.TrimSpace(file.lines[c.line-1]), s.doubt(m, c, file)
}

// doubt goes by the compiler's checksum, and only without one by where the file is and how old.
func (s *sources) doubt(m *target.Module, c call, file sourceFile) string {
	sum, hasSum := m.Code().Checksum(c.address, c.file)
	code, err := os.Stat(m.Code().File.Name)
	switch changed := file.info.ModTime(); {
	case hasSum && sum == file.sum:
		return ""
	case hasSum:
		return otherSource
	case err == nil && changed.After(code.ModTime()):
		return newerSource
	case s.core != nil && changed.After(s.core.ModTime()):
		return editedSource
	case file.isNearby:
		return nearbySource
	}
	return ""
}

func (s *sources) write(w *bufio.Writer, m *target.Module, c call) {
	text, doubt := s.lineOf(m, c)
	if text == "" {
		return
	}
	if letters := []rune(text); len(letters) > longestLine {
		text = string(letters[:longestLine]) + "..."
	}
	if doubt != "" {
		text += " (uncertain: " + doubt + ")"
	}
	_, _ = fmt.Fprintf(w, "  %8d | %s\n", c.line, status.Printable(strings.ReplaceAll(text, "\t", " ")))
}
