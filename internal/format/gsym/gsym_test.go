package gsym

import (
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/testkit"
)

func sample(t testing.TB, order binio.Order) []byte {
	w := NewWriter(order)
	w.Add(&Function{
		Range: Range{0x1000, 0x1100}, Name: "outer",
		Lines: []Line{{0x1000, "/a.c", 10}, {0x1004, "dir/b.h", 500}, {0x1008, "dir/b.h", 498}, {0x10f0, "/a.c", 11}},
		Inlines: []Inline{
			{1, []Range{{0x1004, 0x1010}, {0x1020, 0x1030}}, "first", "/a.c", 10},
			{2, []Range{{0x1008, 0x100c}}, "deep", "dir/b.h", 7},
			{1, []Range{{0x1010, 0x1020}}, "second", "/a.c", 12},
		},
	})
	w.Add(&Function{Range: Range{0x21000, 0x21001}, Name: "bare"})
	data, err := w.Bytes([]byte("id"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func describe(f *File, address uint64) string {
	locations, err := f.AppendLocations(nil, address)
	return fmt.Sprint(locations, err)
}

func TestLookUp(t *testing.T) {
	for _, order := range []binio.Order{binio.Little, binio.Big} {
		f, err := Parse(sample(t, order))
		if err != nil {
			t.Fatal(err)
		}
		for address, want := range map[uint64]string{
			0xfff: "[]", 0x1100: "[]", 0x21000: "[{bare  0}]", 0x1003: "[{outer /a.c 10}]", 0x10ff: "[{outer /a.c 11}]",
			0x1004: "[{outer /a.c 10} {first dir/b.h 500}]",
			0x1008: "[{outer /a.c 10} {first dir/b.h 7} {deep dir/b.h 498}]",
			0x1010: "[{outer /a.c 12} {second dir/b.h 498}]",
			0x1020: "[{outer /a.c 10} {first dir/b.h 498}]",
		} {
			if got := describe(f, address); got != want+" <nil>" {
				t.Errorf("%s %#x: %s, want %s", order, address, got, want)
			}
		}
	}
}

func TestReadsWhatLLVMWrites(t *testing.T) {
	d := testkit.NewDir(t)
	d.Write("a.c", "volatile int v;\nstatic inline void set(void) {\nv = 1; }\nvoid run(void) {\nset(); }")
	d.Do("gcc -g -O2 -nostdlib -static -e run -Wl,-Ttext=0x10000 -o prog a.c")
	d.Do("llvm-gsymutil --convert prog --out-file prog.gsym")
	f, err := Parse(d.Read("prog.gsym"))
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.ReplaceAll(describe(f, 0x10000), d.Root, ""); got != "[{run /a.c 5} {set /a.c 3}] <nil>" {
		t.Errorf("got %s", got)
	}
}

func TestEntriesOfNoSize(t *testing.T) {
	d := testkit.NewDir(t)
	d.Write("a.s", `.globl first; .type first, @function; .type second, @function; .type last, @function
first: .skip 8
second: .skip 8; .size second, 4
last: .skip 8
`)
	d.Do("gcc -nostdlib -static -e first -Wl,-Ttext=0x10000 -o prog a.s")
	d.Do("llvm-gsymutil --convert prog --out-file prog.gsym")
	f, err := Parse(d.Read("prog.gsym"))
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[uint64]string{
		0x10000: "[{first  0}]", 0x10007: "[{first  0}]", 0x10008: "[{second  0}]", 0x1000c: "[]", 0x10010: "[{last  0}]", 0x20000: "[]",
	} {
		if got := describe(f, address); got != want+" <nil>" {
			t.Errorf("%#x: %s, want %s", address, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f, binio.Little), uint64(0x1008))
	f.Add(sample(f, binio.Big), uint64(0x1020))
	f.Fuzz(func(t *testing.T, data []byte, address uint64) {
		file, err := Parse(data)
		if err != nil {
			return
		}
		for i := range file.Len() {
			_, _, _ = file.Function(i)
		}
		if locations, err := file.AppendLocations(nil, address); err != nil && len(locations) > 0 {
			t.Errorf("%v came with the error %v", locations, err)
		}
	})
}
