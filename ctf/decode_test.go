package ctf

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/innards-dev/innards/ctype"
)

func TestTruncated(t *testing.T) {
	eachWireForm(func(name string, f File, plain []byte) {
		f.Compressed = true
		for _, data := range [][]byte{plain, must(f.Encode())(t)} {
			for n := range data {
				if _, err := Decode(data[:n:n], DecodeOptions{}); err == nil {
					t.Errorf("%s: %d of %d bytes are accepted", name, n, len(data))
				}
			}
		}
	})
}

func TestConcatenated(t *testing.T) {
	eachWireForm(func(name string, f File, plain []byte) {
		f.Compressed = true
		for _, first := range [][]byte{plain, must(f.Encode())(t)} {
			for gap := range 4 {
				padded := slices.Concat(first, make([]byte, gap))
				_, alone := Decode(padded, DecodeOptions{})
				_, joined := Decode(append(padded, plain...), DecodeOptions{})
				if alone != nil || !errors.Is(joined, ErrConcatenated) {
					t.Errorf("%s with %d bytes of padding: alone %v, joined %v", name, gap, alone, joined)
				}
			}
		}
	})
}

func TestDamaged(t *testing.T) {
	pointer := func(name u32, target u16) words { return words{name, u16(0x1c00), target} }
	for _, c := range []struct {
		want string
		image
	}{
		{"unknown kind", image{types: []words{{u32(0), u16(14 << 11), u16(0)}}}},
		{"ends too early", image{types: []words{{u32(0), u16(0x37ff), u16(0)}}}},
		{"ends too early", image{types: []words{{u32(0), u16(0x3400), u16(0xffff)}}}},
		{"ends too early", image{labels: []words{{u32(0)}}}},
		{"outside the string table", image{types: []words{pointer(1, 0)}}},
		{"outside the string table", image{parentName: 1}},
		{"ELF string table", image{types: []words{pointer(1<<31, 0)}}},
		{"does not exist", image{types: []words{pointer(0, 2)}}},
		{"made of itself", image{types: []words{pointer(0, 1)}}},
		{"object 0", image{objects: []words{{u16(1), u16(0)}}}},
		{"of kind 6", image{functions: []words{{u16(0x3000), u16(0)}}}},
		{"more types than", image{types: []words{{make([]byte, 8*0x8000)}}}},
	} {
		_, err := Decode(c.bytes(binary.LittleEndian, 2), DecodeOptions{})
		wantError(t, "Decode", err, c.want)
	}
}

func TestDialects(t *testing.T) {
	for name, c := range map[string]struct {
		record words
		want   ctype.Type
	}{
		"forward without a tag": {words{u32(0), u16(0x4c00), u16(0)}, ctype.Type{Kind: ctype.Forward, Tag: ctype.Struct}},
		"array with vlen and size": {
			words{u32(0), u16(0x2403), u16(0xffff), []u32{0, 1 << 20}, u16(0), u16(0), u32(3)},
			ctype.Type{Kind: ctype.Array, Count: 3},
		},
		"external name and a vlen": {words{u32(1<<31 | 1), u16(0x0c01), u16(4), u32(0x01000020)}, intType()},
		"size in bits": {
			words{u32(0), u16(0x0800), u16(32), u32(32)},
			ctype.Type{Kind: ctype.Integer, Size: 4, Bits: 32, Hidden: true},
		},
	} {
		data := image{types: []words{c.record}}.bytes(binary.LittleEndian, 2)
		want := fileOf(c.want)
		want.Version = 2
		if d := diff(want, must(Decode(data, DecodeOptions{SymbolNames: []byte("\x00int\x00")}))(t)); d != "" {
			t.Errorf("%s: %s", name, d)
		}
	}
}

func TestBitFieldIsNotTakenForSizeInBits(t *testing.T) {
	bitField := func(n uint16) ctype.Type {
		return ctype.Type{Kind: ctype.Integer, Size: uint64(n), Bits: n, Hidden: true}
	}
	for _, f := range []*File{fileOf(bitField(1)), fileOf(bitField(4)), childOf(bitField(8))} {
		f.Version = 2
		if d := diff(f, must(Decode(must(f.Encode())(t), DecodeOptions{}))(t)); d != "" {
			t.Error(d)
		}
	}
}

func FuzzDecode(f *testing.F) {
	eachWireForm(func(_ string, _ File, data []byte) { f.Add(data) })
	f.Add(must(os.ReadFile("testdata/v2-little.ctf"))(f))
	f.Add(must(os.ReadFile("testdata/v3-big-zlib.ctf"))(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		options := DecodeOptions{PointerSize: 8, SymbolNames: []byte("\x00main\x00")}
		first, err := Decode(data, options)
		if err != nil {
			return
		}
		for id, typ := range first.Types.All() { // these may fail, but must end
			_, _ = first.Types.Size(id)
			_, _ = first.Types.Member(id, "m")
			_, _ = first.Types.Lookup(typ.Name)
		}
		again, err := first.Encode()
		if errors.Is(err, ErrDoesNotFit) { // the reader takes an ID of all ones, and any label
			return
		}
		if d := diff(first, must(Decode(must(again, err)(t), options))(t)); d != "" {
			t.Error(d)
		}
	})
}
