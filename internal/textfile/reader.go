package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns a reader of in's text as UTF-8. A byte order mark chooses between UTF-8 and
// UTF-16, and is dropped. Text with no mark passes unchanged, whether or not it is valid UTF-8.
func NewReader(in io.Reader) io.Reader { return &reader{in: in} }

// reader puts the decoder in the way only if the first byte can start a mark. The decoder waits for
// three bytes, and a caller on a pipe may write a shorter line and wait for the answer. It also
// reads 4 KiB at a time, and addr2line takes what one read brings as its batch.
type reader struct {
	in      io.Reader
	started bool
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	if r.started || n == 0 {
		return n, err
	}
	r.started = true
	if !startsByteOrderMark(p[0]) {
		return n, err
	}
	whole := io.MultiReader(bytes.NewReader(bytes.Clone(p[:n])), r.in)
	r.in = transform.NewReader(whole, unicode.BOMOverride(transform.Nop))
	return r.in.Read(p)
}

func startsByteOrderMark(first byte) bool { return first == 0xef || first == 0xfe || first == 0xff }
