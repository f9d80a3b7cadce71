package logs

import (
	"bufio"
	"errors"
	"io"

	"github.com/innards-dev/innards/internal/format/inflate"
)

// inflated returns the text of a log that may be compressed. It judges by what
// the first read brings, so that a short first line on a pipe is not held back.
func inflated(in io.Reader) (io.ReadCloser, error) {
	source := bufio.NewReaderSize(in, readSize)
	if _, err := source.Peek(1); errors.Is(err, io.EOF) {
		return io.NopCloser(io.MultiReader()), nil // a terminal would be read again
	} else if err != nil {
		return nil, err
	}
	if start, _ := source.Peek(source.Buffered()); inflate.Format(start) == "" {
		return io.NopCloser(source), nil
	}
	stream, err := inflate.NewReader(source)
	return filling{stream}, err
}

// filling reads as a file does, in pieces of the size that was asked for.
type filling struct{ io.ReadCloser }

func (f filling) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = f.ReadCloser.Read(p[n:])
		n += more
	}
	return n, err
}
