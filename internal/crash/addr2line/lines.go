package addr2line

import (
	"errors"
	"fmt"
	"io"

	"github.com/innards-dev/innards/internal/textfile"
)

// readLines passes each line of in to line, and calls pause before every read
// that might have to wait. Of a line longer than size only the start is passed.
func readLines(in io.Reader, size int, line func([]byte), pause func() error) error {
	in = textfile.NewReader(in)
	s := splitter{line: line}
	buffer := make([]byte, size)
	for held := 0; ; {
		n, err := in.Read(buffer[held:])
		rest := s.split(buffer[:held+n])
		ended := errors.Is(err, io.EOF)
		if len(rest) == size || (ended && len(rest) > 0) {
			s.emit(rest)
			rest, s.skipping = nil, true
		}
		held = copy(buffer, rest)
		if err := pause(); err != nil || ended {
			return err
		}
		if err != nil {
			return fmt.Errorf("cannot read the addresses: %w", err)
		}
	}
}

// splitter finds lines in text that arrives in pieces.
type splitter struct {
	line     func([]byte)
	afterCR  bool // a line feed now would belong to the line before
	skipping bool // the line was too long, and has been passed on
}

// split passes on the whole lines, and returns the rest.
func (s *splitter) split(text []byte) (rest []byte) {
	start := 0
	for i, c := range text {
		if c != '\n' && c != '\r' {
			continue
		}
		if c == '\r' || !s.afterCR || i > start {
			s.emit(text[start:i])
		}
		start, s.afterCR, s.skipping = i+1, c == '\r', false
	}
	return text[start:]
}

func (s *splitter) emit(line []byte) {
	if !s.skipping {
		s.line(line)
	}
	s.afterCR = false
}
