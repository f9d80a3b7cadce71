package backtrace

import (
	"bufio"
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
)

// sources reads the files that frames name, each once. A nil *sources has no lines.
type sources struct {
	sysroot string
	files   map[string]sourceFile
}

type sourceFile struct {
	lines []string
	info  os.FileInfo
}

func newSources(o Options) *sources {
	if !o.Source {
		return nil
	}
	return &sources{sysroot: o.Sysroot, files: map[string]sourceFile{}}
}

func (s *sources) open(path string) sourceFile {
	file, isKnown := s.files[path]
	if isKnown {
		return file
	}
	for _, candidate := range []string{filepath.Join(s.sysroot, path), path} {
		if info, err := os.Stat(candidate); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > largestSource {
			continue
		} else if text, err := os.ReadFile(candidate); err == nil {
			file = sourceFile{splitLines(path, string(text)), info}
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
	if code, err := os.Stat(m.Code().File.Name); err == nil && file.info.ModTime().After(code.ModTime()) {
		doubt = newerSource
	}
	return strings.TrimSpace(file.lines[c.line-1]), doubt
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
