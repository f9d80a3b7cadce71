package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/innards-dev/innards/internal/status"
)

// console owns standard error: messages, and on a terminal one line of progress.
type console struct {
	program  string
	out      io.Writer
	terminal bool

	mu       sync.Mutex
	nextDraw time.Time
	drawn    bool
}

func newConsole(program string, out io.Writer) *console {
	terminal := isTerminal(out) && os.Getenv("TERM") != "dumb"
	return &console{program: program, out: out, terminal: terminal, nextDraw: time.Now().Add(time.Second)}
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

const eraseLine = "\r\x1b[K"

func (c *console) message(line string) {
	c.clearProgress()
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = fmt.Fprintf(c.out, "%s: %s\n", c.program, status.Printable(line))
}

func (c *console) progress(task string, done, total int) {
	if !c.terminal {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := time.Now(); now.After(c.nextDraw) {
		c.nextDraw, c.drawn = now.Add(100*time.Millisecond), true
		_, _ = fmt.Fprintf(c.out, "%s%s: %d of %d", eraseLine, task, done, total)
	}
}

func (c *console) clearProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.drawn {
		c.drawn = false
		_, _ = io.WriteString(c.out, eraseLine)
	}
}
