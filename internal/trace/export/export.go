// Package export writes a trace in the formats of other tools, and as a flame graph.
package export

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/view"
)

const outputBuffer = 64 << 10

// Format is a way to write a trace.
type Format struct {
	Name   string
	Binary bool
	Write  func(io.Writer, *view.View, status.Log) error

	extensions string
}

func formats() []Format {
	return []Format{
		{"perfetto", true, writePerfetto, ".pftrace .perfetto .perfetto-trace"},
		{"pprof", true, writePprof, ".pprof .prof .gz"},
		{"folded", false, writeFolded, ".folded"},
		{"html", false, writeHTML, ".html .htm"},
	}
}

// Choose returns the format of that name or, with no name, the one that the
// extension of a path implies.
func Choose(name, path string) (Format, bool) {
	for _, f := range formats() {
		if f.Name == name || (name == "" && slices.Contains(strings.Fields(f.extensions), strings.ToLower(filepath.Ext(path)))) {
			return f, true
		}
	}
	return Format{}, false
}
