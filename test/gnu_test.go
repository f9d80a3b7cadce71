package test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/testkit"
)

func gnuShell(t *testing.T) shell {
	s := newShell(t)
	s.needGCTF()
	return s
}

func TestGNULayoutsEqualTheCompilers(t *testing.T) {
	t.Parallel()
	for i, toolchain := range testkit.Toolchains() {
		if !strings.HasPrefix(toolchain.Name, "gcc") {
			continue
		}
		t.Run(toolchain.Name, func(t *testing.T) {
			s, g := gnuShell(t), generateStructs(uint64(100+i), 60)
			s.Write("structs.c", g.source.String())
			s.Do(toolchain.Command + " -w -c -gctf structs.c")
			s.innards("ctf convert -G structs.o")
			checkLayouts(s, g, "structs.o")
			s.Do(toolchain.Command + " -w -c -g -o dwarf.o structs.c")
			s.innards("ctf diff structs.o dwarf.o")
		})
	}
}

func TestGNUArrayOrderFollowsTheCompilerVersion(t *testing.T) {
	s := gnuShell(t)
	s.Write("grid.c", "long grid[2][3];")
	s.Do("gcc -gctf -c grid.c")
	s.innards("ctf convert -G -o out.o grid.o")
	s.open("out.o").wantSymbols(map[string]string{"grid": "[2][3]long"})
	wantContains(t, s.innards("ctf dump -t grid.o"), "nelems: 3\n\n  <4> ARRAY (anon) content: 3")

	grid := func(comment string) string {
		s.Write("comment", comment)
		s.Do("objcopy --update-section .comment=comment grid.o other.o")
		r := s.try("ctf convert -G other.o")
		b := s.open("other.o")
		return fmt.Sprint(b.spellSymbol(b.symbol("grid")), strings.Contains(r.Stderr, "one dimension"))
	}
	early, late := grid("GCC: (Vendor 14.1-2 (Build 15.1)) 13.3.1 20240614\x00GCC: (GNU) 8.5.0\x00"), grid("\x00GCC: (GNU) 14.1.0\x00")
	if both := early + " " + late; both != "[2][3]longfalse [3][2]longfalse" && both != "[3][2]longfalse [2][3]longfalse" {
		t.Errorf("the same bytes from gcc 13 and 14 read as %s", both)
	}
	for _, comment := range []string{"unknown\x00", "GCC: (GNU) 12.2.0\x00GCC: (GNU) 14.1.0\x00"} {
		if got := grid(comment); got != "[6]longtrue" {
			t.Errorf("with %q, grid is %s", comment, got)
		}
	}
}

func TestDWARFIsPreferredToGNUCTF(t *testing.T) {
	s := gnuShell(t)
	s.Write("top.c", "enum top { TOP = 0x80000000u, ONE = 1 } top;") // -gctf drops TOP
	s.Do("gcc -g -gctf -c top.c")
	s.Do("gcc -shared -o top.so top.o")
	s.innards("ctf merge -o top.so top.o")
	s.innards("ctf convert -G top.o")
	for _, file := range []string{"top.o", "top.so"} {
		s.open(file).wantLayouts(map[string]string{"enum top": "4: TOP=-2147483648; ONE=1"})
		wantContains(t, s.innards("ctf dump -h "+file), "0xcff1")
		wantContains(t, s.innards("ctf dump -h --gnu "+file), "0xdff2")
	}
}

func TestWhatGNUCTFCannotDescribeKeepsItsPlace(t *testing.T) {
	s := gnuShell(t)
	s.Write("odd.c", `
typedef int four_ints __attribute__((vector_size(16)));
struct odd { _Float16 half; __float128 quad; _Complex int pair; char tail; } odd;
_Float16 half;
struct huge { char bytes[1 << 29]; int last; } *huge;`)
	s.Do("x86_64-linux-gnu-gcc -gctf -c odd.c")
	s.says(0, "ctf convert -G odd.o", "warning", "odd.half", "compile with -g")
	b := s.open("odd.o")
	b.wantLayouts(map[string]string{"struct odd": "48: half@0 [16]unsigned char; quad@128 _Float128; pair@256 [8]unsigned char; tail@320 char"})
	b.wantSymbols(map[string]string{"half": "[2]unsigned char"})
	if huge := b.Types.Type(b.Types.Type(b.symbol("huge").Type).Ref); huge.Kind != ctype.Unknown && huge.Size != 1<<29+4 {
		t.Errorf("struct huge has %d bytes", huge.Size)
	}
}

func TestLinkersArchiveOfGNUCTF(t *testing.T) {
	withEach(t, []string{"gcc", "powerpc-linux-gnu-gcc"}, func(s shell, cc string) {
		s.needGCTF()
		s.writeAll(program)
		// ld makes the arrays share an inner one, which reversing must not disturb.
		s.Write("arrays.c", "short pair[2], grid[2][3], cube[2][3][2], slab[2][3][5];")
		s.Do(cc + " -gctf -shared -fPIC -Wl,--ctf-variables -o lib.so a.c b.c main.c arrays.c")
		wantContains(s.t, s.innards("ctf dump lib.so"), "- Archive Member", "cth_parname  = .ctf", "<2147483649> STRUCT", "FUNC (use_b)", "- Variables")
		var dump struct{ Children []struct{ Member string } }
		if err := json.Unmarshal([]byte(s.innards("ctf dump --json lib.so")), &dump); err != nil || len(dump.Children) < 2 {
			s.t.Errorf("%+v, %v", dump, err)
		}
		s.innards("ctf convert -G lib.so")
		b := s.open("lib.so")
		b.wantSymbols(map[string]string{
			"use_b": "func(*const char, ...) int", "pair": "[2]short", "grid": "[2][3]short", "cube": "[2][3][2]short", "slab": "[2][3][5]short",
		})
		if members := b.Types.Type(b.symbol("node_b").Type).Members; len(members) != 3 || len(b.Types.LookupAll("struct node")) != 2 {
			s.t.Errorf("node_b has the members %v", members)
		}
	})
}

func TestGNUCTFJoinedByALinkerIsRecognised(t *testing.T) {
	withEach(t, []string{"gcc -fuse-ld=lld", "gcc -fuse-ld=mold"}, func(s shell, cc string) {
		s.needGCTF()
		s.writeAll(program)
		s.Do("gcc -gctf -c a.c b.c main.c")
		s.Do(cc + " -o prog a.o b.o main.o")
		s.says(1, "ctf dump prog", "ctf merge")
		s.innards("ctf merge -o prog a.o b.o main.o")
		checkProgramSymbols(s.open("prog"))
	})
}

func TestDWARFAndGNUCTFCompleteEachOther(t *testing.T) {
	s := gnuShell(t)
	s.writeAll(program)
	s.sh("gcc -g -fPIC -c a.c; gcc -gctf -fPIC -c b.c; gcc -shared -o lib.so a.o b.o")
	s.innards("ctf convert lib.so")
	s.open("lib.so").wantSymbols(map[string]string{"use_a": "func() int", "use_b": "func(*const char, ...) int", "rival_b": "struct rival"})
}

func TestStrippedProgramsAreComparedByTheirDebugFiles(t *testing.T) {
	s := newShell(t)
	for name, result := range map[string]string{"old": "int", "new": "long"} {
		s.Write(name+".c", result+" count(void) { return 0; } int main(void) { return 0; }")
		s.sh(strings.ReplaceAll("gcc -g -o X X.c; objcopy --only-keep-debug X X.debug; objcopy -S --add-gnu-debuglink=X.debug X", "X", name))
	}
	if r := s.try("ctf diff old new"); r.Status != 3 || !strings.Contains(r.Stdout, "count") {
		t.Errorf("got %+v", r)
	}
}

func TestGNUCTFBesideVersionSymbols(t *testing.T) {
	s := newShell(t)
	var source strings.Builder
	for i := range 40 {
		fmt.Fprintf(&source, "struct s%d { int m; } var%[1]d = {1};\n", i)
	}
	s.Write("lib.c", source.String()+`long get(long n) { return n; } char get_new(char c) { return c + 1; }
		__asm__(".symver get, get@LIB_1, remove; .symver get_new, get@@LIB_2");`)
	s.Write("lib.map", "LIB_1 { global: var*; get; local: *; }; LIB_2 { get; } LIB_1; LIB_3 { } LIB_2;")
	s.Do("gcc -gctf -fPIC -shared -Wl,--version-script=lib.map lib.c -o lib.so")
	got := s.innards("types lib.so")
	for i := range 40 {
		wantContains(t, got, fmt.Sprintf("struct s%d var%[1]d;", i))
	}
	if strings.Contains(got, "long get@@") {
		t.Errorf("the new version has the prototype of the old:\n%s", got)
	}
}

func TestSizesThatTheLinkerChangesInGNUCTF(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `#define PACKED __attribute__((packed))
		enum PACKED mode { ON = 1 }; enum PACKED level { HIGH = 300 }; enum PACKED alone { ONLY }; enum usual { FAR = 1 << 20 };
		struct lamp { enum mode mode; char c; enum usual u; } lamp; struct row { enum level levels[3]; } row; enum alone alone;
		struct last { short s; enum mode mode; }; struct last *last; struct outer { char c; struct row rows[2]; } *outer;`)
	s.Do("gcc -gctf -fPIC -shared a.c -o ctf.so")
	s.Do("gcc -g -fPIC -shared a.c -o dwarf.so")
	const names = " struct lamp struct row struct last struct outer mode level alone usual"
	if got, want := s.innards("types ctf.so"+names), s.innards("types dwarf.so"+names); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	s.Write("b.c", "enum a { A }; enum b { B }; struct s { enum a a; char c; enum b b; int i; } s;")
	s.Do("gcc -gctf -fshort-enums -fPIC -shared b.c -o short.so")
	s.innards("types short.so")
	s.Write("b.c", "enum a { A }; enum b { B }; struct s { enum a a; char c; int h; enum b b; int i; } s;")
	s.Do("gcc -gctf -fshort-enums -fPIC -shared b.c -o short.so")
	s.says(0, "types short.so", "warning", "1 other may be too", ": b")
	s.Write("c.c", "struct s { int i; long double d; } s;")
	s.Do("x86_64-linux-gnu-gcc -m32 -gctf -fPIC -shared -nostdlib c.c -o i386.so")
	wantContains(t, s.innards("types i386.so"), "4       12 */", "/* 16 bytes */")
}

func TestPointersThatTheLinkerWidensInGNUCTF(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `struct last { int i; void *p; } *last; struct row { void *p[3]; } *row; union one { char *p; } *one;
		struct outer { char c; struct last inner[2]; } *outer; struct padded { long long n; void *p; } *padded;`)
	for _, cc := range []string{"powerpc-linux-gnu-gcc", "x86_64-linux-gnu-gcc -m32"} {
		s.Do(cc + " -gctf -fPIC -shared -nostdlib a.c -o ctf.so")
		s.Do(cc + " -g -fPIC -shared -nostdlib a.c -o dwarf.so")
		s.innards("ctf diff ctf.so dwarf.so")
	}
}

func TestFunctionThatGNUCTFSpellsInTwoWays(t *testing.T) {
	s := gnuShell(t)
	s.Write("a.c", "typedef long word; word sum(word); word user(void) { return sum(1); }")
	s.Write("b.c", "typedef char word; word letter; long sum(long n) { return n; }")
	s.Do("gcc -gctf -fPIC -shared a.c b.c -o lib.so")
	wantContains(t, s.innards("types lib.so sum"), " sum(")
}
