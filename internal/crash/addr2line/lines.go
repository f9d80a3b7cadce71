package addr2line

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// readLines passes each line of in to line, and calls pause before every read
// that might have to wait. Of a line longer than size only the start is passed.
func readLines(in io.Reader, size int, line func([]byte), pause func() error) error {
	s := splitter{line: line}
	buffer := make([]byte, size)
	for held := 0; ; {
		n, err := in.Read(buffer[held:])
		rest := s.split(s.narrow(buffer[:held+n]))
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
	started  bool // a line has been seen, so no byte order mark can come
	wide     bool // the text is UTF-16
	afterCR  bool // a line feed now would belong to the line before
	skipping bool // the line was too long, and has been passed on
}

// narrow turns the ASCII in UTF-16 text into bytes.
func (s *splitter) narrow(text []byte) []byte {
	if !s.started && !s.wide {
		s.wide = bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))
	}
	if !s.wide {
		return text
	}
	return slices.DeleteFunc(text, func(c byte) bool { return c == 0 || c >= 0xfe })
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
	s.started, s.afterCR = true, false
}
