package catch

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// inbox is where crashing processes send their reports: a folder, and a socket for those that cannot write there.
type inbox struct {
	Options
	folder string
	socket *socket
	shown  int
}

func openInbox(o Options) (*inbox, error) {
	temporary, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp(temporary, "innards-catch")
	if err != nil {
		return nil, err
	}
	return &inbox{Options: o, folder: folder, socket: listen()}, nil
}

func (b *inbox) close() {
	b.socket.close()
	_ = os.RemoveAll(b.folder)
}

func (b *inbox) print(report string, written time.Time) {
	_, _ = io.WriteString(b.Out, symbolized(report, written, b.Options))
	b.shown++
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
		info, err := entry.Info()
		explained := withCause(string(report), b.Options)
		_ = os.Remove(path) // which lets the process go on
		if err == nil {
			b.print(explained, info.ModTime())
		}
	}
	var reports []string
	b.socket.receive(unfinishedToo, func(report []byte) { reports = append(reports, withCause(string(report), b.Options)) })
	for _, report := range reports {
		b.print(report, time.Now())
	}
}
