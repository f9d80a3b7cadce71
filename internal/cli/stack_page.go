package cli

import (
	"cmp"
	"io"
	"slices"

	"github.com/innards-dev/innards/internal/cli/output"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/stack/report"
	"github.com/innards-dev/innards/internal/status"
)

// checkPage refuses a page that would replace one of the files that were read, or a file that is no report.
func (f *stackFlags) checkPage(read []string) error {
	if f.update && f.analysis.Config != nil && safefile.SamePlace(f.html, f.analysis.Config.Target()) {
		return usageError(f.html + ": the suggestions go to that file (give --html another name)")
	}
	inputs := slices.Concat(read, f.traces, f.configs, []string{f.baseline})
	if err := output.Check("--html", f.html, output.Report, inputs...); err != nil {
		return usageError(err.Error())
	}
	return nil
}

func (f *stackFlags) writePage(r *report.Report) error {
	if f.html == "" {
		return nil
	}
	subject := cmp.Or(f.inputs.Project, status.Examples(f.inputs.Paths))
	return safefile.Write(f.html, 0o666, f.inputs.Log, func(w io.Writer) error { return r.WriteHTML(w, subject) })
}
