package binio

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"testing"
)

func TestIntegersOfEveryWidth(t *testing.T) {
	t.Parallel()
	const v = 0x8877665544332211
	little, big := binary.LittleEndian.AppendUint64(nil, v), binary.BigEndian.AppendUint64(nil, v)
	for width := 1; width <= 8; width++ {
		for order, want := range map[Order][]byte{Little: little[:width], Big: big[8-width:]} {
			w, put := Writer{Order: order}, make([]byte, width)
			w.Uint(width, v)
			order.Put(put, v)
			r := Reader{Data: want, Order: order}
			if got := r.Uint(width); !bytes.Equal(w.Data, want) || !bytes.Equal(put, want) || got != v&(uint64(1)<<(8*width)-1) {
				t.Errorf("%s %x: wrote %x, put %x, read %x", order, want, w.Data, put, got)
			}
		}
	}
}

func TestLEB(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		data     string
		unsigned uint64
		signed   int64
	}{
		{"\x02", 2, 2},
		{"\x7e", 126, -2},
		{"\xff\x00", 127, 127},
		{"\x80\x7f", 16256, -128},
		{"\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f", 1 << 63, math.MinInt64},
		{"\x81\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00", 1, 1},
	} {
		u, s := Reader{Data: []byte(test.data)}, Reader{Data: []byte(test.data)}
		if unsigned, signed := u.ULEB(), s.SLEB(); unsigned != test.unsigned || signed != test.signed || u.Len() != 0 {
			t.Errorf("%x: got %d and %d", test.data, unsigned, signed)
		}
	}
}

func TestTheFirstFaultSticks(t *testing.T) {
	t.Parallel()
	for name, read := range map[string]func(*Reader){
		"Uint32":  func(r *Reader) { r.Uint32() },
		"Uint64":  func(r *Reader) { r.Uint64() },
		"SLEB":    func(r *Reader) { r.SLEB() },
		"CString": func(r *Reader) { r.CString() },
		"Bytes":   func(r *Reader) { r.Bytes(math.MaxUint64) },
	} {
		r := Reader{Data: []byte("\x81\x81\x81"), Pos: 1, Section: ".s"}
		read(&r)
		r.Seek(0)
		if r.Uint8() != 0 || r.Len() != 0 || !bytes.HasPrefix(fmt.Append(nil, r.Err), []byte(".s at offset 0x1: ")) {
			t.Errorf("%s left %+v", name, r)
		}
	}
}

func TestSliceDoesNotOverflow(t *testing.T) {
	t.Parallel()
	for bounds, want := range map[[2]uint64]bool{{0, 4}: true, {4, 0}: true, {5, 0}: false, {1, 4}: false, {2, math.MaxUint64}: false} {
		if _, ok := Slice(make([]byte, 4), bounds[0], bounds[1]); ok != want {
			t.Errorf("%v: got %t", bounds, ok)
		}
	}
}
