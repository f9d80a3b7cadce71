package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReaderDecodesByTheMarkAlone(t *testing.T) {
	for stored, want := range map[string]string{
		"":                              "",
		"caf\xe9 \xff\xfe":              "caf\xe9 \xff\xfe",
		"\xff":                          "\xff",
		"\xef\xbb no mark \x80":         "\xef\xbb no mark \x80",
		"a\x00\n\x00":                   "a\x00\n\x00",
		"\ufeffa\xe9":                   "a\xe9",
		"\xff\xfe\xe9\x00\n\x00":        "é\n",
		"\xfe\xff\xd8\x3d\xde\x00\x00a": "\U0001f600a",
	} {
		for _, in := range []io.Reader{
			strings.NewReader(stored), iotest.OneByteReader(strings.NewReader(stored)), iotest.DataErrReader(strings.NewReader(stored)),
		} {
			if got, err := io.ReadAll(NewReader(in)); string(got) != want || err != nil {
				t.Errorf("%q gave %q, %v", stored, got, err)
			}
		}
	}
}

// readFunc is a stream whose every read is a call.
type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func TestReaderDoesNotWaitBehindAWholeLine(t *testing.T) {
	batch := strings.Repeat("0x1149\n", 10_000)
	for written, want := range map[string]string{"\n": "\n", ",\n": ",\n", "\ufeff\n": "\n", "\xff\xfe\n\x00": "\n", batch: batch} {
		waiting := readFunc(func([]byte) (int, error) {
			t.Errorf("after %.20q it waits for more", written)
			return 0, io.EOF
		})
		buffer := make([]byte, len(batch))
		n, err := NewReader(io.MultiReader(strings.NewReader(written), waiting)).Read(buffer)
		if string(buffer[:n]) != want || err != nil {
			t.Errorf("%.20q gave %d bytes, %v", written, n, err)
		}
	}
}
