package ctfwire

import (
	"bytes"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
)

func TestUnpackRefusesBadHeaders(t *testing.T) {
	good := Container{Header: Header{Version: 2, StringOffset: 4, StringLength: 1}, Body: make([]byte, 5)}
	for _, c := range []struct {
		want   string
		damage func(*Header)
	}{
		{"version 1", func(h *Header) { h.Version = 1 }},
		{"version 4", func(h *Header) { h.Version = 4 }},
		{"unknown flags", func(h *Header) { h.Flags = 2 }},
		{"out of order", func(h *Header) { h.LabelOffset = 4 }},
		{"out of order", func(h *Header) { h.ObjectOffset = 4 }},
		{"out of order", func(h *Header) { h.FunctionOffset = 4 }},
		{"out of order", func(h *Header) { h.TypeOffset = 8 }},
		{"truncated", func(h *Header) { h.StringLength = 0xffffffff }},
		{"CTF: ", func(h *Header) { h.Flags, h.StringLength = FlagCompressed, 0xffffffff }},
		{"CTF: ", func(h *Header) { h.Flags, h.StringLength = FlagCompressed, 0 }},
	} {
		bad := good
		c.damage(&bad.Header)
		if _, err := Unpack(bad.Pack()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", bad.Header, err, c.want)
		}
	}
	if got, err := Unpack(good.Pack()); err != nil || got.Header != good.Header || !bytes.Equal(got.Body, good.Body) {
		t.Errorf("undamaged: %+v, %v", got, err)
	}
}

func TestNarrow(t *testing.T) {
	for _, c := range []struct {
		version      int
		wide, narrow uint32
		fits         bool
	}{
		{2, 0, 0, true}, {2, 0x7fff, 0x7fff, true}, {2, 0x8000, 0, false}, {2, 0x10001, 0, false},
		{2, 0x80000001, 0x8001, true}, {2, 0x80007ffe, 0xfffe, true}, {2, 0x80007fff, 0, false}, {2, 0x80008001, 0, false},
		{3, 0x7fffffff, 0x7fffffff, true}, {3, 0xfffffffe, 0xfffffffe, true}, {3, 0xffffffff, 0, false},
	} {
		w := WidthsOf(c.version)
		if got, fits := w.Narrow(c.wide); fits != c.fits || (fits && (got != c.narrow || w.Widen(got) != c.wide)) {
			t.Errorf("version %d: Narrow(%#x) = %#x, %t", c.version, c.wide, got, fits)
		}
	}
}

func TestNames(t *testing.T) {
	const external = 1 << 31
	symbols := []byte("\x00main\x00cut")
	names := NewNames([]byte("\x00int\x00cut"), symbols)
	for ref, want := range map[uint32]string{0: "", 1: "int", 2: "nt", 4: "", external | 1: "main"} {
		var r binio.Reader
		if got := names.At(&r, ref); got != want || r.Err != nil {
			t.Errorf("At(%#x) = %q, %v; want %q", ref, got, r.Err, want)
		}
	}
	for _, ref := range []uint32{5, 8, external - 1, external | 6, external | 9} {
		var r binio.Reader
		if got := names.At(&r, ref); r.Err == nil {
			t.Errorf("At(%#x) = %q, want a fault", ref, got)
		}
	}
	// A copy for each use would let a small file fill the memory.
	var r binio.Reader
	var kept string
	if n := testing.AllocsPerRun(10, func() { kept = names.At(&r, external|1) }); n != 0 {
		t.Errorf("%v allocations for each external name", n)
	}
	clear(symbols)
	if kept != "main" {
		t.Error("a name shares memory with the ELF file")
	}
	without := NewNames(nil, nil)
	without.At(&r, external|1)
	if r.Err == nil {
		t.Error("an external name resolves without a table")
	}
}
