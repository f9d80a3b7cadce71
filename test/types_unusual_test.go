package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/testkit"
)

const bitFields = `enum size { SMALL = 1L << 31 }; enum __attribute__((packed)) tiny { T };
struct packet { unsigned kind : 8, length : 24; long from : 16, odd : 16, sum : 32; enum tiny t : 2; } packet;
struct totals { unsigned count; long sum; } totals;`

// wantLibctfReading looks at a file's own integers as libctf and DTrace do: with no regard to the root flag.
func (b typed) wantLibctfReading() {
	b.t.Helper()
	seen := map[string]bool{}
	for _, t := range b.Types.All() {
		if t.Kind != ctype.Integer {
			continue
		}
		if want, ok := map[string]uint16{"unsigned int": 32, "long": 64, "unsigned char": 8}[t.Name]; ok && !seen[t.Name] && t.Bits != want {
			b.t.Errorf("the first %s has %d bits", t.Name, t.Bits)
		}
		if slices.Contains([]uint16{8, 16, 32}, t.Bits) && 8*t.Size != uint64(t.Bits) {
			b.t.Errorf("%d bits of %s would be loaded as %d bytes", t.Bits, t.Name, t.Size)
		}
		seen[t.Name] = true
	}
	if len(seen) < 3 {
		b.t.Errorf("the integers are only %v", seen)
	}
}

func TestBitFieldsAsDTraceReadsThem(t *testing.T) {
	onAMD64(t, func(s shell, cc string) {
		s.Write("a.c", bitFields)
		s.Write("kernel.c", "unsigned count; long sum;")
		s.Do(cc + " -g -c a.c kernel.c")
		s.Do("cp a.o merged.o")
		s.Do("cp a.o added.o")
		s.innards("ctf convert -l 1 kernel.o")
		s.innards("ctf convert -o whole.o a.o")
		s.innards("ctf convert -d kernel.o -o child.o a.o")
		s.innards("ctf merge -a -o merged.o whole.o a.o")
		s.innards("ctf merge -w kernel.o -o added.o whole.o")
		for _, file := range []string{"whole.o", "child.o", "merged.o", "added.o"} {
			s.open(file).wantLibctfReading()
			for _, flag := range []string{"", "--header "} {
				want := strings.Replace(s.innards("types "+flag+"a.o packet totals"), "enum tiny t:2;    ", "unsigned char t:2;", 1) // CTF has only the integer
				if got := s.innards("types " + flag + file + " packet totals"); got != want {
					s.t.Errorf("%s: got\n%s\nwant\n%s", file, got, want)
				}
			}
		}
		s.innards("ctf diff a.o whole.o")
	})
}

// callThroughHeader compiles a library and a client of its header, and returns the header once the client has ended with 0.
func (s shell) callThroughHeader(cc, library, client string) string {
	s.t.Helper()
	s.Write("lib.c", library)
	s.Write("client.c", "#include \"made.h\"\nint main(void) { "+client+" }")
	s.Do(cc + " -w -std=gnu17 -g -O2 -c lib.c")
	header := s.innards("types --header --assert lib.o")
	s.Write("made.h", header)
	s.Do("gcc -Werror client.c lib.o -o client")
	s.Do("./client")
	return header
}

func TestHeadersCallFunctionsAsTheyExpect(t *testing.T) {
	withEach(t, []string{"gcc", "clang"}, func(s shell, cc string) {
		header := s.callThroughHeader(cc, `typedef float real;
			int old(x, c, y) const real x; char c; float y; { return 10 * x + c + y; }
			int modern(float x) { return 10 * x; }
			struct gap { float a; _Alignas(8) float b; }; float second(struct gap g) { return g.b; }
			float (*hook)(struct gap) = second;`,
			"return old(1.5, 2, 3) != 20 || modern(1.5) != 15;")
		if strings.Contains(header, "second") || !strings.Contains(header, "void *hook;") {
			s.t.Errorf("padding would move the struct to other registers:\n%s", header)
		}
	})
}

func TestCallingConventions(t *testing.T) {
	s := newShell(t)
	if !strings.HasPrefix(s.Do("gcc -dumpmachine"), "x86_64") {
		t.Skip("ms_abi is for x86-64")
	}
	s.callThroughHeader("clang", `#define MS __attribute__((ms_abi))
		typedef MS long operation(long, long);
		MS long minus(long a, long b) { return a - b; }
		struct table { long (MS *first)(long, long); operation *rest[2]; } table = { minus, { minus } };
		MS operation *choose(int i) { return table.rest[i]; }
		long (MS *usual(int i))(long, long) { return table.rest[i]; }`,
		"return minus(9, 2) != 7 || table.first(9, 3) != 6 || choose(0)(9, 4) != 5 || usual(0)(9, 5) != 4;")
	wantContains(t, s.innards("types lib.o minus"), "__attribute__((ms_abi)) long minus(long, long);")
	wantContains(t, s.innards("types --json lib.o minus"), `"calling_convention"`)
	s.innards("ctf convert lib.o")
	s.says(1, "types lib.o minus", "no type")
	wantContains(t, s.innards("types --header lib.o struct table"), "void *first;")
}

func TestStructsOfTheOtherByteOrder(t *testing.T) {
	s := newShell(t)
	s.callThroughHeader("gcc", `enum colour { RED = 1, BLUE = 2 };
		struct __attribute__((scalar_storage_order("big-endian"))) wire {
			unsigned length; short a : 4, b : 8; char c; float f[2]; enum colour colour; const int *p;
		} wire = { 1, 2, 3, 4, { 5, 6 }, BLUE, 0 }; struct host { unsigned length; enum colour colour; } host = { 7, RED };`,
		"return wire.length != 1 || wire.a != 2 || wire.b != 3 || wire.f[1] != 6 || wire.colour == 0 || host.length != 7;")
	if r := s.Try("clang", "-fsyntax-only", "client.c"); r.Status == 0 {
		t.Error("clang, which ignores the attribute, took the header")
	}
	want := s.innards("types lib.o wire host")
	if strings.Count(want, "big-endian") < 5 || !strings.Contains(want, "0        4 big-endian */") {
		t.Errorf("got\n%s", want)
	}
	s.innards("ctf convert -S lib.o")
	if got := s.innards("types lib.o wire host"); got != want {
		t.Errorf("from CTF: got\n%s\nwant\n%s", got, want)
	}
	wantContains(t, s.innards("types --json lib.o struct wire"), `"byte_order"`)
}

func TestEnumeratorsBeyondSigned64Bits(t *testing.T) {
	onAMD64(t, func(s shell, cc string) {
		s.Write("a.cc", "enum U : unsigned __int128 { big = (unsigned __int128)1 << 100 } u; enum W : unsigned long { top = ~0ul, one = 1 } w;")
		s.Do("clang --target=x86_64-linux-gnu -g -c a.cc")
		wantContains(s.t, s.innards("types a.o"), "big = 1267650600228229401496703205376,", "top = 18446744073709551615,")
		s.Write("made.c", s.innards("types --header --assert a.o")+`_Static_assert(top > 0 && top == ~0ul, "");`)
		s.Do(cc + " -Werror -fsyntax-only made.c")
	})
}

func TestVirtualBasesAreNotPadding(t *testing.T) {
	onAMD64(t, func(s shell, cc string) {
		s.Write("a.cc", `struct Root { long data[4]; }; struct Leaf : virtual Root { int n; } leaf;
			struct Twig : Leaf { long m; } twig; struct Bare { virtual void f() {} }; struct Shares : virtual Bare { int n; } shares;
			struct Plain { virtual void f() {} int n; } plain;
			struct Far : virtual Root { virtual void key(); }; struct Near : Far { void key() {} int n; } near;`)
		s.Do(cc + " -g -c a.cc")
		s.innards("ctf convert -o ctf.o a.o")
		wantContains(s.t, s.innards("types a.o struct Leaf struct Twig struct Plain"),
			"/* virtual base: struct Root */", "/*    0       12 */\n    /* hole: 4 bytes */", "16 bytes; 4 bytes of padding")
		for _, file := range []string{"a.o", "ctf.o"} {
			if got := s.innards("types --json " + file + " Leaf Twig Near"); strings.Contains(got, "padding_bits") {
				s.t.Errorf("%s: got %s", file, got)
			}
		}
		if got := s.innards("types a.o Shares"); strings.Contains(got, "hole") {
			s.t.Errorf("got %s", got)
		}
	})
}

func TestClonesAndTwinsUnderLTO(t *testing.T) {
	withEach(t, []string{"-flto-partition=max", "-flto-partition=one"}, func(s shell, partition string) {
		s.Write("a.c", `int puts(const char *); struct cat { long legs; }; struct car { long wheels; };
			#define STATIC __attribute__((noinline)) static
			STATIC long legs(struct cat *c) { puts("x"); return c->legs * 3; }
			STATIC long wheels(struct car *c) { puts("x"); return c->wheels * 3; }
			STATIC long walk(const char *tag, long depth, double *w) { char line[depth + 1]; line[depth] = 0; puts(tag); puts(line); return *w; }
			int main(int n, char **v) { return legs((void *)v) + wheels((void *)v) + legs((void *)v[n]) + wheels((void *)v[n]) +
				walk("a", n, (void *)v) + walk("a", n + 1, (void *)v[1]); }`)
		s.Do("gcc -g -O2 -flto a.c -o prog " + partition)
		wantContains(s.t, s.Do("nm prog"), "walk.constprop")
		got := strings.ReplaceAll(s.innards("types prog"), ".lto_priv.0", "")
		if strings.Contains(got, "walk") || strings.Contains(got, "wheels(struct cat") || strings.Contains(got, "legs(struct car") {
			s.t.Errorf("got\n%s", got)
		}
		if strings.HasSuffix(partition, "max") {
			wantContains(s.t, got, "legs(struct cat *)", "wheels(struct car *)")
		}
	})
}

func TestNamesakesThatLTOFolded(t *testing.T) {
	s := newShell(t)
	for _, tag := range []string{"cat", "car"} {
		s.Write(tag+".c", strings.ReplaceAll(`int puts(const char *); struct TAG { long n; };
			__attribute__((noinline)) static long count(struct TAG *p) { puts("x"); return p->n * 3; }
			__attribute__((noinline)) static long alike(long *p) { puts("y"); return *p * 5; }
			long use_TAG(void *p) { return count(p) + count(p + 8) + alike(p) + alike(p + 8); }`, "TAG", tag))
	}
	s.Do("gcc -g -O2 -flto -fPIC -shared cat.c car.c -o lib.so")
	wantContains(t, s.Do("nm lib.so"), "count.lto_priv.1")
	if got := s.innards("types lib.so"); strings.Contains(got, "count") || strings.Count(got, "alike") != 2 {
		t.Errorf("got\n%s", got)
	}
}

func TestStabsAreNamed(t *testing.T) {
	s := newShell(t)
	s.Write("a.s", "nop\n")
	s.Do("as --gstabs a.s -o a.o")
	s.says(1, "types a.o", "stabs", "-gdwarf")
}

func TestCodeWithoutTypesBorrowsNoPrototype(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `static long legs(long *p) { return *p * 3; } long (*hook)(long *) = legs; int main(void) { return 0; }
		#pragma omp declare simd notinbranch
		float twice(float x) { return 2 * x; }`)
	s.Write("b.c", "struct car { long n; }; static long wheels(struct car *c) { return c->n * 3; } long (*other)(struct car *) = wheels;")
	s.Do("gcc -O2 -ffunction-sections -fopenmp-simd -g -c a.c")
	s.Do("gcc -O2 -ffunction-sections -c b.c")
	s.Do(withLLD(t, "gcc -fuse-ld=lld") + " -Wl,--icf=all a.o b.o -o prog")
	if got := s.innards("types prog"); strings.Contains(got, "wheels") || strings.Contains(got, "_ZGV") || !strings.Contains(got, "legs(") {
		t.Errorf("got\n%s", got)
	}
}

func TestSimpleTemplateNamesAreCompleted(t *testing.T) {
	withEach(t, []string{"-gdwarf-5", "-gdwarf-4 -fdebug-types-section"}, func(s shell, flags string) {
		s.Write("a.cc", `namespace n { template <class... T> struct Box { struct Inner { int i; } inner; }; enum E { A, B }; struct C; }
			using namespace n;
			template <auto... V> struct Is { char c; }; template <template <class...> class T> struct Of { char c; };
			Box<> a; Box<int, void> b; Box<const char *, char *const, volatile int &, long &&> c; Box<Box<Box<double>::Inner>> d;
			Box<int[3], int (*)[2][4], char *[]> e; Box<void(), int *(*)(long, ...), decltype(nullptr)> f;
			Box<int C::*, void (C::*)(int) const, void (C::*)() &&> g; Of<Box> h; Box<Box<float> *> declared; Box<double> j;
			Is<-1, 2u, 3l, 4ul, 5ll, 6ull, (short)7, true, 'a', '\n', (unsigned char)200, B> i;`)
		var listings []string
		for _, more := range []string{"", " -gsimple-template-names"} {
			s.Do("clang --target=x86_64-linux-gnu -std=c++17 -c a.cc " + flags + more)
			lines := strings.Split(s.innards("types a.o"), "\n")
			slices.Sort(lines)
			listings = append(listings, strings.Join(lines, "\n"))
		}
		if diff := cmp.Diff(listings[0], listings[1]); diff != "" {
			s.t.Error(diff)
		}
	})
}

func TestTypesLeftInClangModules(t *testing.T) {
	withEach(t, []string{"-gdwarf-4", "-gdwarf-5"}, func(s shell, version string) {
		s.Write("module.modulemap", `module point { header "point.h" export * } module line { header "line.h" export * }`)
		s.Write("point.h", "struct point { int x, y; }; typedef struct { char c[3]; } rgb;")
		s.Write("line.h", "#include \"point.h\"\nstruct line { struct point from, to; rgb colour; };")
		s.Write("main.c", "#include \"line.h\"\nstruct line line; struct counter { long count; } counter; int main(void) { return 0; }")
		s.Do("clang -gmodules -fmodules -fmodules-cache-path=cache -I. main.c -o prog " + version)
		wantContains(s.t, s.innards("types prog line rgb"), "/*    8        8 */", "struct line line; /* 20 bytes */", "typedef struct {")
		s.innards("embed -o embedded prog")
		s.Do("rm -r cache")
		wantContains(s.t, s.says(0, "types prog counter", "warning", ".pcm is missing"), "long count;")
	})
}

// oddUnit has a typedef of a vendor's qualifier, and one of itself.
const oddUnit = `.section .debug_abbrev,"",%progbits
abbrev:	.byte 1, 0x11, 1, 0x13, 0x0b, 0, 0, 2, 0x80, 0x81, 1, 0, 0, 0, 3, 0x16, 0, 0x03, 0x08, 0x49, 0x13, 0, 0, 0
	.section .debug_info,"",%progbits
unit:	.long end - unit - 4; .short 4; .long abbrev; .byte 8, 1, 1
far:	.byte 2
	.byte 3; .asciz "far_int"; .long far - unit
loop:	.byte 3; .asciz "loop"; .long loop - unit
	.byte LAST
end:	.section .note.GNU-stack,"",%progbits
`

func TestOneOddRecordOrUnitCostsOnlyItself(t *testing.T) {
	withEach(t, []string{"-g", "-g -flto", "-gdwarf-4 -fdebug-types-section"}, func(s shell, flags string) {
		s.Write("main.c", "struct counter { char tag; long count; } counter; int main(void) { return counter.tag; }")
		build := func(lastCode string) {
			s.Write("odd.s", strings.Replace(oddUnit, "LAST", lastCode, 1))
			s.Do("gcc -c odd.s")
			s.Do("gcc main.c odd.o -o prog " + flags)
		}
		build("0")
		wantContains(s.t, s.says(0, "types prog", "warning", "left 2 types unknown"), "typedef ? far_int;", "long count;")
		s.says(0, "ctf convert -S prog", "warning")

		build("99")
		got := s.says(0, "types prog", "warning", "passed over 1 unit", "abbreviation 99")
		if strings.Contains(got, "far_int") || !strings.Contains(got, "long count;") {
			s.t.Errorf("got\n%s", got)
		}
		s.says(1, "types odd.o", "abbreviation 99")
		if r := s.try("ctf convert -S prog"); r.Status != 1 || !strings.Contains(r.Stderr, "would lose") {
			s.t.Errorf("status %d: %s", r.Status, r.Stderr)
		}
		s.says(0, "ctf convert prog", "warning")
	})
}

func TestDamageInOneOfTheUnitsThatAreReadTogether(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "struct a { int first; } a; int b(void); int main(void) { return a.first + b(); }")
	s.Write("b.c", "struct b { int second; } bee; int b(void) { return bee.second; }")
	s.Do("gcc -g -flto a.c b.c -o prog")
	s.Do("objcopy --dump-section .debug_info=info prog")
	info := s.Read("info")
	info[len(info)-1] = 99 // in place of the end of the last unit's entries
	s.Write("info", string(info))
	s.Do("objcopy --update-section .debug_info=info prog")
	if got := s.says(0, "types prog", "passed over 1 unit"); !strings.Contains(got, "struct a a;") || strings.Contains(got, "second") {
		t.Errorf("got\n%s", got)
	}
}

func TestObjectsOfSmallTargets(t *testing.T) {
	targets := []string{"xtensa", "avr", "msp430", "bpfel", "bpfeb", "m68k-linux-gnu", "hexagon", "ve", "lanai"}
	withEach(t, testkit.Sweep(targets, 1), func(s shell, target string) {
		s.Write("a.c", "struct link { char tag; long count; struct link *next; int n; } first, second; enum e { A } e; long f(char *p) { return *p; }")
		cc := "clang -w --target=" + target
		s.Do(cc + " -g -c a.c")
		wantContains(s.t, s.innards("types a.o"), "struct link *next;", "struct link second;", "long f(char *);")
		var report struct{ Types []struct{ Size int } }
		if err := json.Unmarshal([]byte(s.innards("types --json a.o link")), &report); err != nil {
			s.t.Fatal(err)
		}
		s.Write("size.c", fmt.Sprintf("#include \"a.c\"\n_Static_assert(sizeof first == %d, \"\");", report.Types[0].Size))
		s.Write("made.c", s.innards("types --header --assert a.o"))
		s.Do(cc + " -fsyntax-only size.c made.c")
	})
}

func TestHeadersKeepAlignment(t *testing.T) {
	withEach(t, []string{"gcc", "clang"}, func(s shell, cc string) {
		s.callThroughHeader(cc, `struct __attribute__((aligned(64))) line { char bytes[64]; }; struct lanes { _Alignas(32) float f[8]; };
			struct inner { struct lanes l; }; struct outer { char c; struct inner i; struct line l; } outer;
			struct __attribute__((packed, aligned(2))) wire { char c; int n; } wire;
			struct __attribute__((packed)) loose { char c; struct line l; char rest[63]; } loose;`,
			`return _Alignof(struct line) != 64 || _Alignof(struct inner) != 32 || _Alignof(struct outer) != 64 ||
				_Alignof(struct wire) != 2 || _Alignof(struct loose) != 1;`)
	})
}

func TestHeadersLeaveOutClassesThatArePassedByAddress(t *testing.T) {
	onAMD64(t, func(s shell, cc string) {
		s.Write("a.cc", `struct Owner { ~Owner(); long n; }; struct Heir : Owner {}; struct Holder { Owner all[1]; };
			template <class T> struct Moved { Moved(Moved &&); T n; };
			struct Plain { Plain(long); Plain(const Plain &) = default; ~Plain() = default; long n; };
			extern "C" { long bad1(Owner x) { return x.n; } long bad2(Heir x) { return x.n; } long bad3(Holder x) { return x.all->n; }
				long bad4(Moved<long> x) { return x.n; } long good(Plain x, Owner *) { return x.n; } }
			long bad5(Owner x) { return x.n; }`)
		s.Do(cc + " -gdwarf-5 -c a.cc")
		if got := s.innards("types --header a.o"); strings.Contains(got, "bad") || !strings.Contains(got, "good(") {
			s.t.Errorf("got\n%s", got)
		}
		s.innards("ctf convert a.o")
		if got := s.innards("types --header a.o"); strings.Contains(got, "bad5") {
			s.t.Errorf("from CTF: got\n%s", got)
		}
	})
}

func TestEnumeratorsWhoseSignCTFLost(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "enum flag { TOP = 0x80000000u } flag; enum code { FAILED = -1 } code;")
	s.Do("gcc -g -c a.c")
	wantContains(t, s.innards("types a.o"), "TOP = 2147483648,\n")
	s.innards("ctf convert a.o")
	wantContains(t, s.innards("types a.o"), "/* or 0x80000000 */", "FAILED = -1,\n")
	wantContains(t, s.innards("types --json a.o"), `"or_unsigned"`)
}

func TestThreadLocalsAndIFUNCs(t *testing.T) {
	withEach(t, []string{"gcc", "clang"}, func(s shell, cc string) {
		s.callThroughHeader(cc, `__thread long depth = 7; static __thread char mark[3]; char *marks(void) { return mark; }
			static float half(float x) { return x / 2; } static float (*choose(void))(float) { return half; }
			float scale(float) __attribute__((ifunc("choose")));`,
			"return depth != 7 || scale(4) != 2;")
		wantContains(s.t, s.innards("types lib.o mark"), "static __thread char mark[3];")
		wantContains(s.t, s.innards("types --json lib.o depth"), `"thread_local"`)
		s.innards("ctf convert lib.o")
		s.says(1, "types lib.o depth", "thread-local", "--from dwarf")
	})
}

func TestFoldedCXXStaticsKeepTheirOwnPrototypes(t *testing.T) {
	s := newShell(t)
	s.Write("a.cc", `extern "C" int puts(const char *); struct cat { long n; }; struct car { long n; };
		#define STATIC __attribute__((noinline)) static
		namespace n { template <class T> STATIC long step(T **p) { puts("x"); return *(long *)*p * 3; } }
		STATIC long count(cat *p) { puts("y"); return p->n * 5; }
		STATIC long count(car *p) { puts("y"); return p->n * 5; }
		void *all[] = {(void *)n::step<unsigned short>, (void *)n::step<const char>, (void *)(long (*)(cat *))count, (void *)(long (*)(car *))count};`)
	s.Do("g++ -g -O2 -fno-ipa-icf -fPIC -ffunction-sections -c a.cc")
	s.Do("g++ -shared a.o -o plain.so")
	s.Do(withLLD(t, "g++ -fuse-ld=lld") + " -shared -Wl,--icf=all a.o -o folded.so")
	got := s.innards("types folded.so")
	wantContains(t, got, "stepItEElPPT_(unsigned short **)", "stepIKcEElPPT_(const char **)")
	if strings.Contains(got, "P3cat(struct car") || strings.Contains(got, "P3car(struct cat") {
		t.Errorf("got\n%s", got)
	}
	s.innards("ctf diff plain.so folded.so")
}

func TestCXXConstantsWithAValueAndNoAddress(t *testing.T) {
	s := newShell(t)
	s.Write("a.cc", `namespace n {
		static const unsigned short spaces[] = {160, 8232, 8233, 5760, 6158, 8192, 8193, 8194, 8195, 8196, 8197, 8198, 8199, 8200, 8201};
		static bool isSpace(int c) { for (int i = 0; i < 15; i++) if (spaces[i] == c) return true; return false; }
		int both(int a, int b) { return isSpace(a) + 2 * isSpace(b); } }`)
	s.Do("g++ -g -Os -c a.cc -o small.o")
	s.Do("g++ -g -O0 -c a.cc -o plain.o")
	wantContains(t, s.innards("types small.o n::spaces"), "const unsigned short", "[15]")
	s.innards("ctf diff --ignore n::isSpace small.o plain.o")
}

func TestDiffIgnoresTheOuterQualifiersOfParameters(t *testing.T) {
	s := newShell(t)
	s.Write("a.cc", `struct S { virtual int m(Q int); virtual int m(Q long); int (*f)(Q int); int (S::*p)(Q int); } s;
		int S::m(Q int n) { return n; } int S::m(Q long n) { return n; }
		extern "C" Q int f(Q int n, INNER char *Q p) { return n; }`)
	s.Do("g++ -g -c -DQ= -DINNER= a.cc -o plain.o")
	s.Do("g++ -g -c -DQ=const -DINNER= a.cc -o outer.o")
	s.Do("g++ -g -c -DQ= -DINNER=const a.cc -o inner.o")
	s.innards("ctf diff plain.o outer.o")
	if r := s.try("ctf diff plain.o inner.o"); r.Status != 3 {
		t.Errorf("a pointer to const is another type, but got %+v", r)
	}
}
