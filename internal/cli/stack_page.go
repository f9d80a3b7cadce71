package cli

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/report"
	"github.com/innards-dev/innards/internal/status"
)

// pageIsInput also catches "--html *.o", where the flag has taken the first input for its value.
func (f *stackFlags) pageIsInput() bool {
	if info, err := os.Stat(f.html); err != nil || !info.Mode().IsRegular() {
		return false
	}
	magic := mapfile.Peek(f.html, archive.MagicSize)
	inputs := append([]string{f.inputs.Project, f.baseline, cmp.Or(f.config, config.DefaultPath)}, slices.Concat(f.inputs.Paths, f.traces)...)
	return elffile.IsELF(magic) || archive.Is(magic) || filepath.Ext(f.html) == ".ci" ||
		slices.ContainsFunc(inputs, func(path string) bool { return safefile.Same(path, f.html) })
}

func (f *stackFlags) writePage(r *report.Report) error {
	if f.html == "" {
		return nil
	}
	subject := cmp.Or(f.inputs.Project, status.Examples(f.inputs.Paths))
	return safefile.Write(f.html, 0o666, f.inputs.Log, func(w io.Writer) error { return r.WriteHTML(w, subject) })
}
