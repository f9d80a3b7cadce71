package catch

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/symbolize"
)

// lastLine ends each report.
const lastLine = "*** end of backtrace\n"

const scannedNote = "[scanned]: code without unwind information lies under this frame, so it was found by a search of the stack and may be wrong\n"

// symbolized returns a report with a line for each function, inlined ones too.
func symbolized(report string, written time.Time, o Options) string {
	m := modules{Options: o, crashed: written, files: map[string]*symbolize.File{}}
	defer m.close()
	var b strings.Builder
	for line := range strings.Lines(strings.TrimSuffix(report, lastLine)) {
		line = strings.TrimSuffix(line, "\n")
		lines := []string{line}
		if f, isFrame := parseFrame(line); isFrame {
			lines = describe(f, m.lookUp(f))
		}
		for _, line := range lines {
			b.WriteString(status.Printable(line) + "\n")
		}
	}
	if strings.Contains(report, " [scanned]") {
		b.WriteString(scannedNote)
	}
	return b.String()
}

func describe(f frame, positions []symbolize.Frame) (lines []string) {
	place := f.address
	if f.path != "" {
		place = fmt.Sprintf("%s+%#x", filepath.Base(f.path), f.offset)
	}
	if len(positions) == 0 {
		positions = []symbolize.Frame{{}}
	}
	for _, p := range positions {
		text := fmt.Sprintf("%-4s %s", f.number, cmp.Or(p.Function, "??"))
		if p.File != "" {
			text += " at " + p.File
			if p.Line != 0 {
				text += fmt.Sprintf(":%d", p.Line)
			}
		}
		if p.Inlined {
			lines = append(lines, text+" (inlined)")
		} else {
			lines = append(lines, text+" ("+place+")"+f.marks)
		}
	}
	return lines
}

// modules holds the files of one report by path: nil for one that cannot be used.
type modules struct {
	Options
	crashed time.Time
	files   map[string]*symbolize.File
}

func (m modules) lookUp(f frame) []symbolize.Frame {
	if !strings.Contains(f.path, "/") { // no module, or the vDSO
		return nil
	}
	file, tried := m.files[f.path]
	if !tried {
		var err error
		file, err = m.open(f)
		if err != nil {
			m.Log.Warn(err)
		}
		m.files[f.path] = file
	}
	if file == nil {
		return nil
	}
	positions, err := file.Frames(f.offset)
	if err != nil && !tried {
		m.Log.Warn(err)
	}
	return positions
}

func (m modules) open(f frame) (*symbolize.File, error) {
	image, err := elffile.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer image.Close()
	if f.buildID != "" && hex.EncodeToString(debugfile.BuildID(image)) != f.buildID {
		return nil, image.Errorf("no longer the build that crashed, which had the build ID %s", f.buildID)
	}
	if info, err := os.Stat(f.path); err == nil && f.buildID == "" && info.ModTime().After(m.crashed) {
		return nil, image.Errorf("changed since the crash, and has no build ID (link with --build-id)")
	}
	return symbolize.Open(f.path, symbolize.Options{DebugDirs: m.DebugDirs, Warn: m.Log.Say})
}

func (m modules) close() {
	for _, file := range m.files {
		if file != nil {
			_ = file.Close()
		}
	}
}
