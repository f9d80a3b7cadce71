package inflate

import (
	"bytes"
	"compress/zlib"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func packZlib(data []byte) []byte {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

func TestOnlyWholeDataOfTheDeclaredSizeIsAccepted(t *testing.T) {
	t.Parallel()
	plain := bytes.Repeat([]byte("debug data "), 500)
	size := uint64(len(plain))
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, method := range map[string]struct {
		packed []byte
		unpack func([]byte, uint64) ([]byte, error)
	}{
		"zstd": {encoder.EncodeAll(plain, nil), Zstd},
		"zlib": {packZlib(plain), func(packed []byte, size uint64) ([]byte, error) {
			data, _, err := Zlib(packed, size)
			return data, err
		}},
	} {
		if got, err := method.unpack(method.packed, size); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%s: %d bytes (%v)", name, len(got), err)
		}
		for _, wrong := range []uint64{0, size - 1, size + 1} {
			if _, err := method.unpack(method.packed, wrong); err == nil {
				t.Errorf("%s: accepted a size of %d", name, wrong)
			}
		}
		for cut := range method.packed {
			if _, err := method.unpack(method.packed[:cut], size); err == nil {
				t.Errorf("%s: accepted the first %d bytes", name, cut)
			}
		}
		damaged := slices.Clone(method.packed)
		damaged[len(damaged)-1]++
		if _, err := method.unpack(damaged, size); err == nil {
			t.Errorf("%s: accepted a wrong checksum", name)
		}
		if _, err := method.unpack(method.packed, 1<<40); err == nil || !strings.Contains(err.Error(), "above the limit") {
			t.Errorf("%s: a bomb gave %v", name, err)
		}
	}
}

func TestZlibReturnsWhatFollows(t *testing.T) {
	t.Parallel()
	for _, plain := range []string{"", "short", strings.Repeat("long", 50000)} {
		data, rest, err := Zlib(append(packZlib([]byte(plain)), "what follows"...), uint64(len(plain)))
		if string(data) != plain || string(rest) != "what follows" {
			t.Errorf("%d bytes: the rest is %q (%v)", len(plain), rest, err)
		}
	}
}

func FuzzZlib(f *testing.F) {
	f.Add(packZlib([]byte("debug data")), uint16(len("debug data")))
	f.Fuzz(func(t *testing.T, packed []byte, size uint16) {
		if data, _, err := Zlib(packed, uint64(size)); err == nil && len(data) != int(size) {
			t.Errorf("%d bytes were accepted as %d", len(data), size)
		}
	})
}
