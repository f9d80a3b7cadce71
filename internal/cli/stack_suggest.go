package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/innards-dev/innards/internal/stack/report"
	"github.com/innards-dev/innards/internal/status"
)

// suggest prints the suggestions, or adds them to the configuration. It also adds them after ">> innards.toml",
// where printing could repeat a table, and so spoil the file.
func (a *app) suggest(f *stackFlags, r *report.Report) error {
	configuration := f.analysis.Config
	if !f.update && !appendsTo(a.stdout, configuration.Target()) {
		return r.WriteSuggestions(a.stdout)
	}
	remarks, tables := r.Suggestions()
	added, err := configuration.Add(tables, a.log)
	if err != nil {
		return err
	}
	a.log.Say(fmt.Sprintf("%s: added %s", configuration.Target(), status.Count(added, "key")))
	for _, remark := range remarks {
		a.log.Say(remark)
	}
	return nil
}

// appendsTo reports whether a stream leads to a file that has something in it.
func appendsTo(stream io.Writer, path string) bool {
	file, isFile := stream.(*os.File)
	if !isFile {
		return false
	}
	opened, err := file.Stat()
	named, _ := os.Stat(path)
	return err == nil && opened.Size() > 0 && os.SameFile(opened, named)
}
