package logs

import (
	"bytes"
	"errors"
	"io"

	"github.com/innards-dev/innards/internal/mapfile"
)

// longestLine leaves room for a whole crash report in one JSON string.
const longestLine = 1 << 20

// A read that fills the buffer is from a file, since a pipe holds less. More of that comes without
// a wait, so the end is kept for the next round, and each line has some text ahead of it.
const (
	readSize   = 2 << 20
	leastAhead = 64 << 10
)

// line is a physical line, or several that soft breaks join.
type line struct {
	number  int    // of its last physical line, from 1
	text    []byte // without its ending; empty if tooLong
	ending  string // "\n" or "\r\n"; that of the line before if it is open
	open    bool   // the input ends without a newline
	joined  bool   // it is quoted-printable
	tooLong bool

	isFresh bool   // input was read since the line before, so time may have passed
	ahead   []byte // what follows it, as far as that has arrived
}

type flusher interface {
	io.Writer
	Flush() error
}

// readLines copies in to out as it arrives, and calls visit just after the last
// byte of each line has been copied. The line's text is valid until visit returns.
func readLines(in io.Reader, name string, out flusher, visit func(line)) error {
	c := cutter{line: line{ending: "\n"}, visit: visit}
	buffer, kept := make([]byte, readSize), 0
	for {
		n, readErr := in.Read(buffer[kept:])
		c.isFresh, c.ahead = true, buffer[:kept+n]
		kept = 0
		if len(c.ahead) == len(buffer) && readErr == nil {
			kept = leastAhead
		}
		for piece := range bytes.Lines(c.ahead[:len(c.ahead)-kept]) {
			if _, err := out.Write(piece); err != nil {
				return err
			}
			c.ahead = c.ahead[len(piece):]
			c.take(piece)
		}
		copy(buffer, c.ahead)
		if readErr != nil {
			c.finish()
		}
		switch err := out.Flush(); {
		case err != nil:
			return err
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil:
			return mapfile.Named(name, readErr)
		}
	}
}

// cutter gathers pieces into lines.
type cutter struct {
	line
	start int // where in text the current physical line begins
	visit func(line)
}

func (c *cutter) take(piece []byte) {
	piece, ended := bytes.CutSuffix(piece, []byte("\n"))
	c.open = !ended
	if c.tooLong || len(c.text)+len(piece) > longestLine {
		c.tooLong, c.text, c.start = true, c.text[:0], 0
	} else {
		c.text = append(c.text, piece...)
	}
	if !ended {
		return
	}
	c.number++
	c.ending = "\n"
	if bytes.HasSuffix(c.text[c.start:], []byte("\r")) {
		c.text, c.ending = c.text[:len(c.text)-1], "\r\n"
	}
	if endsInSoftBreak(c.text[c.start:]) {
		c.text, c.joined = c.text[:len(c.text)-1], true
		c.start = len(c.text)
		return
	}
	c.emit()
}

func (c *cutter) finish() {
	if c.open {
		c.number++
	}
	if c.open || c.joined {
		c.emit()
	}
}

func (c *cutter) emit() {
	c.visit(c.line)
	c.line, c.start = line{number: c.number, text: c.text[:0], ending: c.ending, ahead: c.ahead}, 0
}

// endsInSoftBreak tells the "=" of quoted-printable from a rule or an empty
// setting. Mailers break near column 76, or earlier after a space.
func endsInSoftBreak(text []byte) bool {
	n := len(text)
	return n >= 2 && n <= 80 && text[n-1] == '=' && text[n-2] != '=' && (n >= 40 || text[n-2] == ' ')
}
