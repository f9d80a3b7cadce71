package catch

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// lastLine ends each report.
const lastLine = "*** end of backtrace\n"

const scannedNote = "[scanned]: code without unwind information lies under this frame, so it was found by a search of the stack and may be wrong\n"

// symbolized returns a report with a line for each function, inlined ones too.
func symbolized(report string, written time.Time, o Options) string {
	m := modules{Options: o, crashed: written, files: map[string]*codemap.Map{}}
	defer m.close()
	lines := strings.Split(strings.TrimSuffix(strings.TrimSuffix(report, lastLine), "\n"), "\n")
	var caller codemap.Caller
	for i, line := range slices.Backward(lines) { // a caller tells which of some folded functions it called
		f, isFrame := parseFrame(line)
		if !isFrame {
			lines[i], caller = status.Printable(line), codemap.Caller{}
			continue
		}
		code, positions := m.lookUp(f)
		var folding codemap.Folding
		if len(positions) > 0 {
			if strings.Contains(f.marks, " times]") { // it has two callers, of which one is itself
				caller = codemap.Caller{}
			}
			folding = code.FoldingAt(f.offset, positions[len(positions)-1], caller)
		}
		isSure := folding == codemap.Folding{} && !strings.Contains(f.marks, "[scanned]")
		caller = codemap.Caller{Map: code, Address: f.offset, IsSettled: isSure}
		if folding.Called != "" {
			if own := code.FramesOfTwin(f.offset, folding, positions); own != nil {
				positions, folding = own, codemap.Folding{}
			}
		}
		lines[i] = describe(f, positions, folding, symname.Spelling(o.Full))
	}
	var b strings.Builder
	b.WriteString(strings.Join(lines, "\n") + "\n")
	if strings.Contains(report, " [scanned]") {
		b.WriteString(scannedNote)
	}
	return b.String()
}

func describe(f frame, positions []codemap.Frame, folding codemap.Folding, shorten func(string) string) string {
	place := f.address
	if f.path != "" {
		place = fmt.Sprintf("%s+%#x", filepath.Base(f.path), f.offset)
	}
	if len(positions) == 0 {
		positions = []codemap.Frame{{}}
	}
	line := func(text string) string { return status.Printable(fmt.Sprintf("%-4s %s", f.number, text)) }
	outer, ending, doubt := spell(positions[len(positions)-1], shorten), " ("+place+")"+f.marks, ""
	if folding.Called != "" {
		return line(shorten(folding.Called) + " (folded into " + outer + ")" + ending)
	}
	if folding.Rival != "" {
		doubt = " (uncertain: " + folding.Remark() + ")"
	}
	var inlined string
	for _, p := range positions[:len(positions)-1] {
		inlined += line(spell(p, shorten)+" (inlined)"+doubt) + "\n"
	}
	return inlined + line(outer+ending+doubt)
}

func spell(p codemap.Frame, shorten func(string) string) string {
	text := cmp.Or(shorten(symname.Source(p.Name, p.Ada)), "??")
	switch {
	case p.File == "" || p.NoLines:
		return text
	case p.Line == 0:
		return text + " at " + p.File
	}
	return fmt.Sprintf("%s at %s:%d", text, p.File, p.Line)
}

// modules holds the files of one report by path: nil for one that cannot be used.
type modules struct {
	Options
	crashed time.Time
	files   map[string]*codemap.Map
}

func (m modules) lookUp(f frame) (*codemap.Map, []codemap.Frame) {
	if !strings.Contains(f.path, "/") { // no module, or the vDSO
		return nil, nil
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
		return nil, nil
	}
	positions, err := file.AppendFrames(nil, f.offset)
	if err != nil && !tried {
		m.Log.Warn(err)
	}
	return file, positions
}

func (m modules) open(f frame) (*codemap.Map, error) {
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
	return codemap.Open(f.path, codemap.Options{DebugDirs: m.DebugDirs, Log: m.Log})
}

func (m modules) close() {
	for _, file := range m.files {
		if file != nil {
			file.Close()
		}
	}
}
