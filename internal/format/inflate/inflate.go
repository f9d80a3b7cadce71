// Package inflate unpacks data whose size is declared beforehand, and refuses
// a compression bomb before it allocates anything.
package inflate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Real debug data shrinks to between a third and a twentieth.
const (
	alwaysAllowed = 128 << 20
	maxRatio      = 100
)

// Limit returns the most that packed bytes of input may inflate to.
func Limit(packed int) uint64 {
	return min(alwaysAllowed+maxRatio*uint64(packed), math.MaxInt)
}

// Check refuses a declared size that is above the Limit.
func Check(packed int, size uint64) error {
	if size > Limit(packed) {
		return fmt.Errorf("%d compressed bytes claim to hold %d, above the limit of %d", packed, size, Limit(packed))
	}
	return nil
}

// Zlib inflates the stream at the start of packed, which must hold exactly size
// bytes. It also returns what follows the stream.
func Zlib(packed []byte, size uint64) (data, rest []byte, err error) {
	if err := Check(len(packed), size); err != nil {
		return nil, nil, err
	}
	source := bytes.NewReader(packed) // an io.ByteReader, so nothing past the stream is read
	stream, err := zlib.NewReader(source)
	if err != nil {
		return nil, nil, damaged(err)
	}
	data = make([]byte, size)
	if err := readExactly(stream, data); err != nil {
		return nil, nil, damaged(err)
	}
	return data, packed[len(packed)-source.Len():], nil
}

// AppendZlib appends data as the stream that Zlib reads.
func AppendZlib(packed, data []byte) []byte {
	out := bytes.NewBuffer(packed)
	stream := zlib.NewWriter(out)
	// Writing to memory cannot fail.
	_, _ = stream.Write(data)
	_ = stream.Close()
	return out.Bytes()
}

// Zstd inflates packed, which must hold exactly size bytes.
func Zstd(packed []byte, size uint64) ([]byte, error) {
	if err := Check(len(packed), size); err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	data, err := decoder.DecodeAll(packed, make([]byte, 0, size))
	if err != nil {
		return nil, damaged(err)
	}
	if uint64(len(data)) != size {
		return nil, damaged(errWrongSize)
	}
	return data, nil
}

// AppendZstd appends data as the frame that Zstd reads.
func AppendZstd(packed, data []byte) []byte {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedBetterCompression)) // only bad options fail
	return encoder.EncodeAll(data, packed)
}

// readExactly fills data from a stream that must end there. Reading on to the end verifies any checksum.
func readExactly(stream io.Reader, data []byte) error {
	if _, err := io.ReadFull(stream, data); err != nil {
		return err
	}
	switch _, err := io.ReadFull(stream, make([]byte, 1)); {
	case err == nil:
		return errWrongSize
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

var errWrongSize = errors.New("its size is not the declared one")

func damaged(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("the compressed data ends too early")
	}
	return fmt.Errorf("the compressed data is damaged: %w", cause)
}
