package catch

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// inbox is the folder that crashing processes write their reports into.
type inbox struct {
	Options
	folder string
	shown  int
}

// show prints and removes the reports that are there: the finished ones, or at the end all.
func (b *inbox) show(unfinishedToo bool) {
	entries, _ := os.ReadDir(b.folder)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "crash.") || !entry.Type().IsRegular() {
			continue
		}
		path := filepath.Join(b.folder, entry.Name())
		report, err := os.ReadFile(path)
		if err != nil || len(report) == 0 || (!unfinishedToo && !bytes.HasSuffix(report, []byte(lastLine))) {
			continue
		}
		_, _ = io.WriteString(b.Out, symbolized(string(report), b.Options))
		_ = os.Remove(path)
		b.shown++
	}
}
