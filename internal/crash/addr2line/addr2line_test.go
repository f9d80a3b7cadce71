package addr2line

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/innards-dev/innards/internal/codemap"
)

func TestParseRequest(t *testing.T) {
	for line, want := range map[string]string{
		"1149": "0x1149", "0X114a": "0x114a", "\ufeff \t0x11AB  ": "0x11ab", "1149zz": "0x1149", "1149+4": "0x1149",
		"0x": "0x0", "face": "0xface", "c0de: nop": "0xc0de", "1" + strings.Repeat("0", 16): "0xffffffffffffffff",
		"": "+0/0", ",": ",+0/0", "main": "main+0/0", "factor": "factor+0/0", "add_1": "add_1+0/0", "add+0": "add+0/0",
		"main+0x20": "main+32/0", "main + 32": "main+32/0", "main+040": "main+32/0", "main+zz": "main+0/0",
		"main x+4": "main+0/0", "probe+0x4d/0x1a0 [shop]": "probe+77/416", "a::f(int, char)+4": "a::f(int, char)+4/0",
		"main+-1": fmt.Sprintf("main+%d/0", uint64(math.MaxUint64)),
	} {
		r := parseRequest([]byte(line))
		got := fmt.Sprintf("%s+%d/%d", r.symbol, r.offset, r.size)
		if r.isAddress {
			got = fmt.Sprintf("%#x", r.number)
		}
		if got != want {
			t.Errorf("%q is %s, want %s", line, got, want)
		}
	}
}

func TestParseWhole(t *testing.T) {
	for line, want := range map[string]request{
		"0x0800_0400": {isAddress: true, number: 0x8000400}, "00007ff6`00001149": {isAddress: true, number: 0x7ff600001149},
		"0000000000001149 T main": {isAddress: true, number: 0x1149}, "0x40, 0x50": {isAddress: true, number: 0x40},
		"bad line": {symbol: []byte("bad line")}, "3 errors": {symbol: []byte("3 errors")}, "1149zz": {symbol: []byte("1149zz")},
		"add_1": {symbol: []byte("add_1")}, "main+zz": {symbol: []byte("main+zz")}, "operator+(A, A)+4": {symbol: []byte("operator+(A, A)"), offset: 4},
		"probe+0x4d/0x1a0 [shop]": {symbol: []byte("probe"), offset: 0x4d, size: 0x1a0},
	} {
		if got := parseWhole([]byte(line)); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%q is %+v, want %+v", line, got, want)
		}
	}
}

func FuzzParseRequest(f *testing.F) {
	for _, seed := range []string{"0x1149", "face", "f(int, char) + 010/0x20", "\ufeff,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		r := parseRequest([]byte(line))
		if whole := parseWhole([]byte(line)); whole.isAddress && !strings.ContainsAny(line, "0123456789abcdefABCDEF") {
			t.Errorf("%q is %+v", line, whole)
		}
		if n, err := strconv.ParseUint(line, 16, 64); err == nil && (!r.isAddress || r.number != n) {
			t.Errorf("%q is %+v", line, r)
		}
	})
}

// linesOf reads with room for 8 bytes.
func linesOf(in io.Reader) (lines []string, err error) {
	err = readLines(in, 8, func(line []byte) { lines = append(lines, string(line)) }, func() error { return nil })
	return lines, err
}

func TestReadLines(t *testing.T) {
	for text, want := range map[string][]string{
		"":                                  nil,
		"1\n2":                              {"1", "2"},
		"1\r\n\r\n2\r3\n\n":                 {"1", "", "2", "3", ""},
		"\xff\xfe1\x00\r\x00\n\x002\x00":    {"1", "2"},
		"\xfe\xff\x001\x00\n\x002\x00\n":    {"1", "2"},
		"1\n0123456789abcdefghijklmno\r\n2": {"1", "01234567", "2"},
		"1\r01234567\n2\n0123456789":        {"1", "01234567", "2", "01234567"},
	} {
		for _, in := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text)), iotest.DataErrReader(strings.NewReader(text))} {
			if got, err := linesOf(in); !slices.Equal(got, want) || err != nil {
				t.Errorf("%q gave %q, %v", text, got, err)
			}
		}
	}
	broken := errors.New("broken")
	if got, err := linesOf(io.MultiReader(strings.NewReader("1\n2"), iotest.ErrReader(broken))); len(got) != 1 || !errors.Is(err, broken) {
		t.Errorf("a failed read gave %q, %v", got, err)
	}
}

func FuzzReadLines(f *testing.F) {
	f.Add([]byte("1\r\n0123456789\r2\n"))
	f.Add([]byte("\xff\xfe1\x00\n\x00"))
	f.Fuzz(func(t *testing.T, text []byte) {
		whole, _ := linesOf(bytes.NewReader(text))
		if pieces, _ := linesOf(iotest.OneByteReader(bytes.NewReader(text))); !slices.Equal(whole, pieces) {
			t.Errorf("%q at once, but %q byte by byte", whole, pieces)
		}
	})
}

func sampleFrames() []codemap.Frame {
	return []codemap.Frame{
		{Name: "_Z1fv", File: "/src/a.h", Line: 2, Column: 7, Discriminator: 3},
		{Name: "shop__pay", File: "/src/shop.adb", Line: 4, Ada: true},
		{Name: "a__b", File: "b.c"},
		{},
	}
}

func TestFormats(t *testing.T) {
	for _, c := range []struct {
		format         Format
		known, unknown string
	}{
		{Format{}, "/src/a.h:2 (discriminator 3)\n", "??:0\n"},
		{Format{Addresses: true, Functions: true}, "0x000000ab\n_Z1fv\n/src/a.h:2 (discriminator 3)\n", "0x000000ab\n??\n??:0\n"},
		{Format{Functions: true, Inlines: true, Pretty: true, BaseNames: true, Demangle: DemangleAuto},
			"f() at a.h:2 (discriminator 3)\n (inlined by) shop.pay at shop.adb:4 (discriminator 3)\n" +
				" (inlined by) a__b at b.c:?\n (inlined by) ?? at ??:?\n", "?? ??:0\n"},
		{Format{Functions: true, Inlines: true, BaseNames: true, Demangle: DemangleAda},
			"_Z1fv\na.h:2 (discriminator 3)\nshop.pay\nshop.adb:4 (discriminator 3)\na.b\nb.c:?\n??\n??:?\n", "??\n??:0\n"},
	} {
		p := newPrinter(c.format, 4)
		if got := string(p.appendAnswer(p.appendAnswer(nil, 0xab, sampleFrames(), ""), 0xab, nil, "")); got != c.known+c.unknown {
			t.Errorf("%+v gave\n%s", c.format, got)
		}
	}
}

func TestOddNamesKeepToTheirLine(t *testing.T) {
	frames := []codemap.Frame{{Name: "a\n\"é\\\xff", File: "\x1b[2J", Line: 1}}
	p := newPrinter(Format{Functions: true, Pretty: true}, 8)
	if got := string(p.appendAnswer(nil, 1, frames, "")); got != `a\x0a"é\\xff at \x1b[2J:1`+"\n" {
		t.Errorf("got %q", got)
	}
	p.JSON = true
	var answer struct{ Frames []struct{ Function string } }
	if err := json.Unmarshal(p.appendAnswer(nil, 1, frames, ""), &answer); err != nil || answer.Frames[0].Function != `a\x0a"é\\xff` {
		t.Errorf("got %+v, %v", answer, err)
	}
}

func TestAnAddressCostsNoAllocation(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		p := newPrinter(Format{Addresses: true, Functions: true, Inlines: true, Demangle: DemangleAuto, JSON: asJSON}, 8)
		frames, line, b := sampleFrames(), []byte("0xffffffff81000000"), []byte(nil)
		if n := testing.AllocsPerRun(10, func() { b = p.appendAnswer(b[:0], parseRequest(line).number, frames, "") }); n != 0 {
			t.Errorf("%v allocations", n)
		}
	}
}
