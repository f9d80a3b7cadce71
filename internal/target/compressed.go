package target

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/innards-dev/innards/internal/format/inflate"
	"github.com/innards-dev/innards/internal/mapfile"
)

// The limits on a compressed core. Zeros, which most cores are full of, take no room.
const (
	mostInflated = 256 << 30
	mostRatio    = 1000      // of the bytes stored to the compressed size,
	freeBytes    = 256 << 20 // after these
	chunkSize    = 4 << 20   // holds the headers of the most mappings that Linux allows by default
	holeSize     = 64 << 10
)

// IsCompressed reports whether data starts as a compressed core does.
func IsCompressed(data []byte) bool { return inflate.Format(data) != "" }

// inflateCore goes through a sparse temporary file, as a core may be larger than memory.
func inflateCore(compressed []byte) (*mapfile.File, error) {
	stream, err := inflate.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	temporary, err := os.CreateTemp("", "innards-core-")
	if err != nil {
		return nil, fmt.Errorf("cannot decompress it: %w (set TMPDIR)", err)
	}
	// Where an open file can be reached without its name, not even a kill leaves it behind.
	path := fmt.Sprintf("/proc/self/fd/%d", temporary.Fd())
	if _, err := os.Stat(path); err != nil || os.Remove(temporary.Name()) != nil {
		path = temporary.Name()
		defer func() { _ = os.Remove(path) }()
	}
	defer temporary.Close()
	out := sparseWriter{file: temporary, room: freeBytes + mostRatio*int64(len(compressed))}
	if err := copyCore(&out, stream, path); err != nil {
		return nil, err
	}
	if err := temporary.Truncate(out.size); err != nil {
		return nil, err
	}
	return mapfile.Open(path)
}

// copyCore copies no more than the core's own headers call for. A stream that ends early gives a truncated core.
func copyCore(out *sparseWriter, stream io.Reader, path string) error {
	chunk := make([]byte, chunkSize)
	for size := uint64(1); uint64(out.size) < size; {
		n, err := io.ReadFull(stream, chunk)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("cannot decompress it beyond %d bytes: %w", out.size+int64(n), err)
		}
		if out.size == 0 {
			h, err := parseCoreHeaders(chunk[:n])
			if err != nil {
				return fmt.Errorf("after decompression: %w", err)
			}
			size = h.SegmentsEnd()
			if size > mostInflated {
				return fmt.Errorf("it would decompress to more than %d GiB (decompress it yourself)", mostInflated>>30)
			}
			if !fitsInMemory(out.file, path, size) {
				return fmt.Errorf("it would decompress to %d bytes, which %w", size, mapfile.ErrNoRoom)
			}
		}
		if err := out.write(chunk[:n]); err != nil || n < len(chunk) {
			return err
		}
	}
	return nil
}

// fitsInMemory maps the file while it is still one hole, so that a refusal comes before the work.
func fitsInMemory(file *os.File, path string, size uint64) bool {
	if file.Truncate(int64(size)) != nil {
		return true // writing will say what is wrong
	}
	mapping, err := mapfile.Open(path)
	mapping.Close()
	return !errors.Is(err, mapfile.ErrNoRoom)
}

// sparseWriter leaves holes for runs of zeros.
type sparseWriter struct {
	file *os.File
	size int64
	room int64 // bytes that may still be stored
}

func (w *sparseWriter) write(data []byte) error {
	for len(data) > 0 {
		block := data[:min(len(data), holeSize)]
		if bytes.Count(block, []byte{0}) != len(block) {
			w.room -= int64(len(block))
			if w.room < 0 {
				return fmt.Errorf("it decompresses to more than %d times its size (decompress it yourself)", mostRatio)
			}
			if _, err := w.file.WriteAt(block, w.size); err != nil {
				return fmt.Errorf("cannot decompress it: %w (set TMPDIR)", err)
			}
		}
		data, w.size = data[len(block):], w.size+int64(len(block))
	}
	return nil
}
