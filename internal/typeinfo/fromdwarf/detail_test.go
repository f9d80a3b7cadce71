package fromdwarf_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
	"github.com/innards-dev/innards/internal/typeinfo/fromdwarf"
)

// detailed compiles a source file, and reads all that its DWARF says.
func detailed(t *testing.T, compiler, name, source string) *fromdwarf.Result {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := testkit.NewDir(t)
	dir.Write(name, source)
	dir.Do(compiler + " -g -c -o out.o " + name)
	f, err := elffile.Open(dir.Path("out.o"))
	must(err)
	defer f.Close()
	debug, err := debugfile.Open(f, nil)
	must(err)
	defer debug.Close()
	symbols, err := ctfelf.ReadSymbols(f, ctfelf.DefaultTable(f))
	must(err)
	result, err := fromdwarf.ConvertDetailed(f, debug, symbols, status.Log{})
	must(err)
	return result
}

func named(t *testing.T, g *ctype.Graph, name string) *ctype.Type {
	t.Helper()
	id, err := g.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return g.Type(id)
}

func TestVirtualMethodsAndBases(t *testing.T) {
	t.Parallel()
	const source = `struct Frame { int wood; };
		struct Door : virtual Frame { virtual int open(long); virtual ~Door(); void paint(); virtual void shut() const = 0; };
		int Door::open(long) { return 1; } Door::~Door() {} Frame frame;`
	// The slots and the place of the base's offset are those of the Itanium C++ ABI.
	const want = "Frame@24; 0 int open(struct Door *, long); -1 void ~Door(struct Door *); 3 void shut(const struct Door *)"
	for _, cc := range []string{"x86_64-linux-gnu-g++", "x86_64-linux-gnu-g++ -gdwarf-2", "clang --target=x86_64-linux-gnu -fdebug-types-section"} {
		g := detailed(t, cc, "door.cc", source).Types
		var got []string
		v := named(t, g, "struct Door").Virtuals
		for _, base := range v.Bases {
			got = append(got, fmt.Sprintf("%s@%d", g.Type(base.Type).Name, base.OffsetAt))
		}
		for _, m := range v.Methods {
			got = append(got, fmt.Sprint(m.Slot, " ", cdecl.Declaration(g, g.Type(m.Type), m.Name)))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q, want %s", cc, got, want)
		}
	}
}

func TestByteOrder(t *testing.T) {
	t.Parallel()
	g := detailed(t, "x86_64-linux-gnu-gcc", "wire.c", `typedef unsigned word; enum colour { RED = 1 };
		struct __attribute__((scalar_storage_order("big-endian"))) wire { word a; short b : 4; float c[2]; enum colour d; const int *e; } wire;
		struct host { word a; short b : 4; float c[2]; enum colour d; } host;`).Types
	for name, reversed := range map[string]bool{"struct wire": true, "struct host": false} {
		for _, m := range named(t, g, name).Members {
			scalar := g.Type(g.Resolve(m.Type))
			want := reversed && scalar.Kind != ctype.Pointer
			if scalar.Kind == ctype.Array || scalar.Kind == ctype.Pointer {
				scalar = g.Type(g.Resolve(scalar.Ref))
			}
			if scalar.Reversed != want {
				t.Errorf("member %s of %s: Reversed is %v", m.Name, name, scalar.Reversed)
			}
		}
	}
	if named(t, g, "unsigned int").Reversed || named(t, g, "enum colour").Reversed {
		t.Error("a look-up by name gave the reversed twin")
	}
}

func TestCallingConvention(t *testing.T) {
	t.Parallel()
	r := detailed(t, "clang --target=x86_64-linux-gnu", "boot.c",
		`typedef __attribute__((preserve_most)) void hook(void); __attribute__((ms_abi)) int start(hook *h) { return !h; }`)
	hook := r.Types.Type(named(t, r.Types, "hook").Ref)
	if got := fmt.Sprint(r.Functions[0].Convention, " ", hook.Convention); got != "ms_abi preserve_most" {
		t.Errorf("got %s", got)
	}
}

func TestWideEnumerators(t *testing.T) {
	t.Parallel()
	const source = `enum U : unsigned __int128 { small = 5, big = (unsigned __int128)1 << 100, all = ~(unsigned __int128)0, mid = 1ull << 63 } u;
		enum S : __int128 { minus = -1, low = -((__int128)1 << 100), above = 1ull << 63 } s;
		enum W : unsigned long { top = ~0ul } w; enum L : long { least = -1 - (long)(~0ul >> 1) } l;`
	const want = "5 1267650600228229401496703205376 340282366920938463463374607431768211455 9223372036854775808 " +
		"-1 -1267650600228229401496703205376 9223372036854775808 18446744073709551615 -9223372036854775808"
	for _, cc := range []string{"x86_64-linux-gnu-g++", "clang --target=x86_64-linux-gnu", "clang --target=s390x-linux-gnu"} {
		g := detailed(t, cc, "wide.cc", source).Types
		var got []string
		for _, name := range []string{"U", "S", "W", "L"} {
			enum := named(t, g, "enum "+name)
			for _, e := range enum.Enumerators {
				got = append(got, enum.Constant(e))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s", cc, got)
		}
	}
}
