package inflate

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

// MagicSize is how many bytes from the start of a file Format needs.
const MagicSize = len(xzMagic)

const mostZstdWindow = 128 << 20

// Format returns "gzip", "xz", "zstd" or "lz4" for a file that starts as those tools write, and otherwise "".
func Format(start []byte) string {
	has := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	switch {
	case has("\x1f\x8b\x08"):
		return "gzip"
	case has(xzMagic):
		return "xz"
	case has("\x28\xb5\x2f\xfd"), has("\x50\x2a\x4d\x18"): // pzstd starts with a skippable frame
		return "zstd"
	case has("\x04\x22\x4d\x18"), has("\x02\x21\x4c\x18"): // the second is lz4 -l
		return "lz4"
	}
	return ""
}

// NewReader inflates a file of any Format as it is read, with no limit on its size. It passes other data on as it is.
// Closing the result leaves file open.
func NewReader(file io.Reader) (io.ReadCloser, error) {
	source := bufio.NewReader(file)
	start, _ := source.Peek(MagicSize) // an error comes again with the first read
	var stream io.Reader = source
	var err error
	switch Format(start) {
	case "gzip":
		stream, err = gzip.NewReader(source)
	case "xz":
		stream, err = xz.NewReader(source)
	case "lz4":
		stream = lz4.NewReader(source)
	case "zstd":
		decoder, err := zstd.NewReader(source, zstd.WithDecoderMaxWindow(mostZstdWindow), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	if err != nil {
		return nil, damaged(err)
	}
	return io.NopCloser(stream), nil
}

// File inflates a whole file of any Format into memory, up to the Limit. It returns other data as it is.
func File(packed []byte) ([]byte, error) {
	switch Format(packed) {
	case "":
		return packed, nil
	case "xz":
		return XZ(packed)
	}
	stream, err := NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	limit := Limit(len(packed))
	data, err := io.ReadAll(io.LimitReader(stream, int64(limit)))
	switch {
	case err != nil:
		return nil, damaged(err)
	case uint64(len(data)) == limit:
		return nil, fmt.Errorf("%d compressed bytes hold more than the limit of %d", len(packed), limit)
	}
	return data, nil
}
