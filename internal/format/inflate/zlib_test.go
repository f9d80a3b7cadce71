package inflate

import (
	"bytes"
	"compress/zlib"
	"math/rand/v2"
	"testing"
)

func deflated(data []byte, level int) []byte {
	var packed bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, level)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

// skewedBytes has bytes rare enough for the longest codes, and repeats both near and far.
func skewedBytes(r *rand.Rand, size int) (data []byte) {
	for len(data) < size {
		data = append(data, byte(r.ExpFloat64()*8))
		if r.IntN(8) == 0 {
			back := 1 + r.IntN(min(len(data), 1<<r.IntN(16)))
			for range r.IntN(1 << r.IntN(10)) {
				data = append(data, data[len(data)-back])
			}
		}
	}
	return data[:size]
}

func TestZlibDecoderReadsWhatTheStandardLibraryWrites(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, 9, 60, 1000, 300_000} {
		data := skewedBytes(r, size)
		for _, level := range []int{zlib.HuffmanOnly, zlib.NoCompression, zlib.BestSpeed, zlib.DefaultCompression} {
			if d := (zlibDecoder{in: deflated(data, level), out: make([]byte, size)}); !d.run() || !bytes.Equal(d.out, data) {
				t.Errorf("%d bytes at level %d do not come back", size, level)
			}
		}
	}
}

func TestDamagedZlibIsRefusedOrHarmless(t *testing.T) {
	data := skewedBytes(rand.New(rand.NewPCG(3, 4)), 2000)
	packed, size := deflated(data, zlib.DefaultCompression), uint64(len(data))
	for i := range packed {
		if _, _, err := Zlib(packed[:i], size); err == nil {
			t.Errorf("the first %d bytes are accepted", i)
		}
		flipped := bytes.Clone(packed)
		flipped[i] ^= 1 << (i % 8)
		if got, _, err := Zlib(flipped, size); err == nil && !bytes.Equal(got, data) {
			t.Errorf("damage to byte %d gives other data", i)
		}
	}
	for _, wrong := range []uint64{size - 1, size + 1} {
		if _, _, err := Zlib(packed, wrong); err == nil {
			t.Errorf("a size of %d is accepted", wrong)
		}
	}
}

func FuzzZlib(f *testing.F) {
	data := skewedBytes(rand.New(rand.NewPCG(5, 6)), 500)
	f.Add(deflated(data, zlib.DefaultCompression), uint16(len(data)))
	f.Fuzz(func(t *testing.T, input []byte, size uint16) {
		_, _, _ = Zlib(input, uint64(size))
		if d := (zlibDecoder{in: deflated(input, zlib.BestSpeed), out: make([]byte, len(input))}); !d.run() || !bytes.Equal(d.out, input) {
			t.Error("the input does not come back")
		}
	})
}
