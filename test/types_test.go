package test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

const inspectedSource = `
struct holes { char a; int b:3; long c; union { short d; char e[3]; }; char f; };
typedef const struct holes holes_t;
enum colour { RED, GREEN = 5 };
holes_t holes;
static enum colour paint(const char *format, ...) { return RED; }
enum colour (*hook[2])(const char *, ...) = { paint };
`

const holesLayout = `struct holes {                   /* offset   size */
    char a;                      /*    0        1 */
    int b:3;                     /*    1:0     :3 */
    /* hole: 6 bytes 5 bits */
    long c;                      /*    8        8 */
    union {
        short d;                 /*   16        2 */
        char e[3];               /*   16        3 */
        /* padding: 1 byte */
    };                           /*   16        4 */
    char f;                      /*   20        1 */
    /* padding: 3 bytes */
};                               /* 24 bytes; 6 bytes 5 bits in 1 hole; 3 bytes of padding */
`

func TestTypesPrintsLayouts(t *testing.T) {
	onAMD64(t, func(s shell, cc string) {
		s.Write("a.c", inspectedSource)
		s.Do(cc + " -c -g a.c")
		s.innards("ctf convert -S -o ctf.o a.o")
		s.innards("ctf convert --raw -o raw.ctf a.o")
		for _, file := range []string{"a.o", "ctf.o", "raw.ctf"} {
			if got := s.innards("types " + file + " struct holes"); got != holesLayout {
				s.t.Errorf("%s: got\n%s", file, got)
			}
		}
		for names, phrases := range map[string][]string{
			"holes":     {holesLayout, "holes_t holes; /* 24 bytes */"},
			"holes_t":   {"typedef const struct holes holes_t;", holesLayout},
			"GREEN":     {"enum colour {", "    GREEN = 5,"},
			"a.c:paint": {"static enum colour paint(const char *, ...); /* in a.c */"},
			"hook long": {"enum colour (*hook[2])(const char *, ...); /* 16 bytes */", "long; /* 8 bytes */"},
			"":          {holesLayout, "enum colour {", "paint(", "hook[2]"},
		} {
			wantContains(s.t, s.innards("types ctf.o "+names), phrases...)
		}
		s.says(1, "types a.o hoels", "a.o: ", `"hoels"`, "did you mean holes")
		s.says(1, "types a.o union holes", "struct holes")
		s.says(1, "types a.o b.c:paint", "a.c:paint")
		s.says(1, "types --from ctf a.o", "a.o: ")
		s.says(1, "types --from dwarf ctf.o", "ctf.o: ")
		s.says(2, "types --from btf a.o", "ctf or dwarf")
		s.says(2, "types --header --json a.o", "exclude")
		s.says(2, "types --assert a.o", "--header")

		var report struct {
			Schema int
			Types  []struct {
				Size    int
				Padding int `json:"padding_bits"`
				Members []struct {
					Name, Type string
					Offset     int `json:"bit_offset"`
					Hole       int `json:"hole_bits"`
				}
			}
			Functions []struct{ File, Returns string }
		}
		if err := json.Unmarshal([]byte(s.innards("types --json a.o struct holes paint")), &report); err != nil {
			s.t.Fatal(err)
		}
		const want = "{1 [{24 24 [{a char 0 0} {b int:3 8 0} {c long 64 53} { union {...} 128 0} {f char 160 0}]}] [{a.c enum colour}]}"
		if got := fmt.Sprint(report); got != want {
			s.t.Errorf("got %s", got)
		}
	})
}

func TestTypesTellsCurrentDefinitionsFromObsolete(t *testing.T) {
	s := newShell(t)
	s.Write("old.c", "typedef struct P { int x; } T; T p;")
	s.Write("new.c", "typedef struct P { long x, y; } T; T p; void f(T *t) {}")
	s.Do("gcc -g -c old.c new.c")
	s.innards("ctf convert -l v1 old.o")
	s.innards("ctf convert new.o")
	s.Do("gcc -shared -o lib new.o")
	s.innards("ctf merge -l v2 -w old.o -o lib new.o")
	got := strings.Join(strings.Fields(s.innards("types lib P")), " ")
	wantContains(t, got, "used by no symbol */ struct P { /* offset size */ int x;",
		"/* one of 2 definitions; used by p, f */ struct P { /* offset size */ long x;")
	wantContains(t, s.innards("types --json lib P"), `"definitions":2,"used_by":[]`, `"used_by":["p","f"]`)
	for _, args := range []string{"lib", "lib P T"} {
		s.wantHeaderCompiles(args, "struct P a = { .y = 1 }; T b = { .y = 1 };")
	}
}

func TestTypesClaimsStaticOnlyInObjects(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `__attribute__((visibility("hidden"))) int h; static int s; __thread int own; int f(void) { return h + s; }`)
	s.Do("gcc -g -fPIC -c a.c")
	s.Do("gcc -shared -o lib a.o")
	wantContains(t, s.innards("types a.o s"), "static int s; /* 4 bytes; in a.c */")
	wantContains(t, s.innards("types lib h s"), "int h; /* 4 bytes; local", "int s; /* 4 bytes; local; in a.c */")
	if got := s.innards("types lib") + s.innards("types --json lib"); strings.Contains(got, "static") {
		t.Errorf("got\n%s", got)
	}
	wantContains(t, s.innards("types lib own"), "__thread int own;")
	testkit.Tool(t, "ld.gold")
	s.Do("gcc -fuse-ld=gold -shared -o lib a.o")
	wantContains(t, s.innards("types lib h"), "int h; /* 4 bytes; local */")
}

func TestTypesOfArraysWithoutBounds(t *testing.T) {
	s := newShell(t)
	// The size of a is patched in, since only some compilers leave a bound out.
	s.Write("a.c", `char q[2][0]; struct z { int i; char mark[0]; int j; char tail[]; } z;
		int a[0] __attribute__((section(".data.a")));`)
	s.Do("gcc -g -S a.c")
	s.Write("a.s", regexp.MustCompile(`\.size\s+a, 0`).ReplaceAllString(string(s.Read("a.s")), ".size a, 12"))
	s.Do("gcc -c a.s")
	wantContains(t, s.innards("types a.o"), "char q[2][0];", "char mark[0];", "char tail[];", "int a[3]; /* 12 bytes */")
}

// wantHeaderCompiles checks a header and its assertions, followed by more code, with gcc and clang.
func (s shell) wantHeaderCompiles(args, code string) string {
	s.t.Helper()
	header := s.Run(innards, strings.Fields("types --header --assert "+args)...)
	s.Write("types.h", header)
	s.Write("user.c", "#include \"types.h\"\n#include \"types.h\"\n"+code)
	for _, cc := range []string{"gcc", "clang"} {
		s.Do(cc + " -nostdinc -Wall -Werror -fsyntax-only user.c")
	}
	return header
}

// The structs' source is swapped for the header, and the compiler must then
// give the same answers as it did for the source.
func TestHeaderLayoutsEqualTheCompilers(t *testing.T) {
	t.Parallel()
	probes := regexp.MustCompile(`(?m)^(const unsigned facts|\w+ s\d+ ones_).*\n`)
	for seed, toolchain := range append(testkit.Toolchains(), testkit.OtherToolchains()...) {
		g := generateStructs(uint64(1000+seed), 60)
		t.Run(toolchain.Name, func(t *testing.T) {
			s := newShell(t)
			s.Write("structs.c", g.source.String())
			s.Do(toolchain.Command + " -w -c -g structs.c")
			s.innards("ctf convert structs.o")
			s.innards("ctf convert --raw -o raw.ctf structs.o")
			again := strings.Join(probes.FindAllString(g.source.String(), -1), "")
			s.Write("again.c", "#include \"types.h\"\n"+again)
			// CTF does not tell [0] from [], and sizeof takes only the first.
			s.Write("types.h", strings.ReplaceAll(s.innards("types --header --assert structs.o"), "[]", "[0]"))
			s.Do(toolchain.Command + " -w -c again.c")
			_, want := symbolBytes(t, s.Path("structs.o"))
			_, got := symbolBytes(t, s.Path("again.o"))
			for name := range want {
				if string(got[name]) != string(want[name]) {
					t.Errorf("%s differs", name)
				}
			}
			// Raw CTF does not name its target.
			s.Write("raw.c", s.innards("types --header --assert raw.ctf"))
			s.Do(toolchain.Command + " -w -fsyntax-only raw.c")
		})
	}
}

func TestHeaderLeavesNaturalLayoutsAlone(t *testing.T) {
	withEach(t, []string{"clang --target=x86_64-linux-gnu", "clang --target=i386-linux-gnu", "powerpc-linux-gnu-gcc"}, func(s shell, cc string) {
		s.Write("a.c", inspectedSource+"struct wide { char c; long long l; char d; long double x; long long b:40; int tail[]; } *wide;")
		s.Do(cc + " -c -g a.c")
		header := s.innards("types --header a.o")
		if strings.Contains(header, "__attribute__") || strings.Contains(header, "pad___") {
			s.t.Errorf("needless packing or padding in:\n%s", header)
		}
		wantContains(s.t, header, "int tail[];", "extern holes_t holes;")
	})
}

func TestHeaderRenamesConflicts(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `struct node { int a; } a; typedef int item; item i; enum { ONE = 1 } x; struct node___2 { char c; } taken;
		struct far { int unneeded; }; struct near { struct far *far; struct node node; } near; int main(void) {}`)
	s.Write("b.c", "struct node { long b[2]; } b; typedef char item; item j; enum { ONE = 2 } y; union near { int u; } u; typedef int a; a k;")
	s.Do("gcc -g -o prog a.c b.c")
	wantContains(t, s.innards("types prog struct node"), "int a;", "long b[2];")
	header := s.wantHeaderCompiles("prog", "long f(void) { return a.a + b.b[1] + taken.c + ONE + ONE___2 + u.u; }")
	wantContains(t, header, "struct node___3 {", "item___2;", "union near___2 {", "typedef int a___2;")
	header = s.wantHeaderCompiles("prog struct near", "struct near n;")
	if strings.Contains(header, "unneeded") || strings.Contains(header, "extern") {
		t.Errorf("more than struct near needs is in:\n%s", header)
	}
}

func TestHeaderOfUnusualTypes(t *testing.T) {
	onAMD64(t, func(s shell, cc string) {
		s.Write("a.c", `
typedef float vector __attribute__((vector_size(16)));
typedef struct { int shared; } A, *PA;
enum __attribute__((packed)) byte { BYTE = 200 };
enum __attribute__((mode(HI))) half { HALF = 1 };
enum __attribute__((mode(DI))) wide { WIDE = 1 };
enum huge { LEAST = -9223372036854775807L - 1, MOST = 9223372036854775807L };
struct flexible { int n; char tail[]; };
struct odd {
	char c; _Float16 h; __float128 q; _Complex int ci; _Complex long double cl; vector v; __int128 i; _Atomic int atomic;
	enum byte b; enum half s; enum wide w; enum huge g; enum later *later; __builtin_va_list ap;
	vector (*returns)(vector); A a; PA pa; struct {} none; struct flexible last;
} odd;
struct one { union { enum { INNER } e; int i; }; } one;
struct two { long l; union { enum { OTHER } e; int i; }; } two;
vector add(vector v) { return v; }
void print(const char *restrict format, __builtin_va_list ap) {}
`)
		s.Do(cc + " -c -g a.c")
		if r := s.Try("gcc", "-dumpmachine"); !strings.HasPrefix(r.Stdout, "x86_64") {
			s.t.Skip("the host is not x86-64")
		}
		header := s.wantHeaderCompiles("a.o", `
_Static_assert(BYTE == 200 && LEAST < 0 && MOST > 1L << 62, "");
void f(int n, ...) { __builtin_va_start(odd.ap, n); print("", odd.ap); odd.pa = &odd.a; one.e = INNER; }`)
		wantContains(s.t, header, "Left out: 1 symbol")
	})
}

func TestHeaderOfCxxClasses(t *testing.T) {
	withEach(t, []string{"g++", "clang++"}, func(s shell, cxx string) {
		s.Write("a.cc", `
namespace n { template <class T> struct box { T value; char tag; box() {} }; }
struct empty {};
struct derived : empty, n::box<long> { char reuses; int value; };
struct shared { int s; };
struct left : virtual shared { int l; };
struct overlaps : left { [[no_unique_address]] empty e; [[no_unique_address]] n::box<int> b; char after; };
enum class none : unsigned char {};
struct self { typedef self pair[2]; pair *p; self (*q)[3]; int restrict; wchar_t w; bool b:4; int self::*m; int &r; none n; };
derived d; overlaps o; self *s; self::pair *pair;
int use(self v) { return v.w; }
`)
		s.Do(cxx + " -w -std=c++20 -c -g a.cc")
		s.wantHeaderCompiles("a.o", `
#define AT(member, offset) _Static_assert(__builtin_offsetof(struct derived, member) == offset, #member)
AT(value___2, 0); AT(tag, sizeof(long)); AT(reuses, sizeof(long) + 1); AT(value, sizeof(long) + 4);
_Static_assert(sizeof(enum none) == 1, "");`)
	})
}

func TestTypesRefusesExponentialText(t *testing.T) {
	s := newShell(t)
	source := "char v0;\n"
	for i := range 24 {
		source += fmt.Sprintf("extern union { __typeof__(v%d) a, b; } v%d;\n", i, i+1)
	}
	s.Write("a.c", source+"struct top { __typeof__(v24) *p; } top;")
	s.Do("clang -c -g a.c")
	s.says(1, "types a.o top", "a.o: struct top is too complex")
	s.wantHeaderCompiles("a.o top", "") // there, shared types get tags
	s.innards("ctf diff a.o a.o")
}

func TestHeadersOfRealPrograms(t *testing.T) {
	withEach(t, []string{pythonPattern, libstdcxxPattern, kernelPattern}, func(s shell, pattern string) {
		header := s.wantHeaderCompiles(testkit.RealInput(s.t, pattern)[0], "")
		if n := strings.Count(header, "_Static_assert"); n < 5000 {
			s.t.Errorf("only %d assertions", n)
		}
	})
}

func TestTypesTellsNoPrototypeFromNoParameters(t *testing.T) {
	withEach(t, []string{"gcc", "clang"}, func(s shell, cc string) {
		s.Write("a.c", "struct ops { int (*any)(); int (*none)(void); } ops;")
		s.Do(cc + " -std=c11 -g -c a.c")
		wantContains(s.t, s.innards("types a.o ops"), "int (*any)();", "int (*none)(void);")
	})
}

func TestTypesDoesNotGiveADestructorThatOfItsBase(t *testing.T) {
	s := newShell(t)
	s.Write("a.cc", "void g(); struct B { int x; ~B(); }; struct D : B { ~D(); }; B::~B() { g(); } D::~D() {}")
	s.Do("clang -g -O2 -fno-exceptions -fPIC -shared -o lib.so a.cc")
	wantContains(t, s.innards("types lib.so _ZN1BD2Ev"), "struct B *")
	s.says(1, "types lib.so _ZN1DD2Ev", "has no type")
}

func TestHeaderDeclaresTheDefaultVersion(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `int old_size(int a) { return a; }
		long new_size(int a, long b) { return b; }
		__asm__(".symver old_size, size@V1\n.symver new_size, size@@V2");`)
	s.Write("versions", "V1 { global: size; local: *; }; V2 { global: size; } V1;")
	s.sh(`gcc -g -fPIC -shared -Wl,--version-script=versions -o full.so a.c; objcopy --only-keep-debug full.so lib.debug
		objcopy -S --add-gnu-debuglink=lib.debug full.so lib.so`)
	s.innards("ctf convert lib.so")
	wantContains(t, s.innards("types lib.so size"), "int size@V1(int);")
	for _, file := range []string{"full.so", "lib.so"} {
		if text := s.innards("types --header " + file + " size"); !strings.Contains(text, "extern long size(int, long);") || strings.Contains(text, "size(int);") {
			t.Errorf("%s:\n%s", file, text)
		}
	}
}
