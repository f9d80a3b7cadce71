package test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
)

func TestTypesThatBreakOtherConverters(t *testing.T) {
	const source = `
long grid[2][3];
const int limits[2] = { 1, 2 };
const volatile int registers[2][2];
volatile const int flag;

typedef _Atomic int counter_t;
struct shared { counter_t count; int *_Atomic pointer; } shared;

struct message { char text[5]; union { int small; long large; }; } message;

enum level { LOW, HIGH = 3 };
enum sign { MINUS = -1 };
struct bits { int a:3; unsigned b:5; unsigned long long c:40; enum level d:2; enum sign e:2; _Bool f:1; } bits;

enum __attribute__((packed)) tiny { OFF, ON };
struct record { enum tiny a, b; char c; } record;

typedef int four_ints __attribute__((vector_size(16)));
struct odd { _Float16 half; __float128 quad; _Complex int pair; four_ints vector; char tail; } odd;
_Complex double impedance;

struct hidden; union secret;
struct opaque { struct hidden *h; union secret *s; int (*old)(); int (*format)(const char *, ...); char rest[]; } *opaque;
struct huge { char first; char bytes[1ULL << 33]; int last; } *huge;
void nothing(void) {}
`
	onAMD64(t, func(s shell, cc string) {
		s.Write("cases.c", source)
		s.Do(cc + " -gdwarf-5 -c cases.c")
		s.innards("ctf convert cases.o")
		b := s.open("cases.o")
		b.wantSymbols(map[string]string{
			"grid": "[2][3]long", "limits": "[2]const int", "registers": "[2][2]const volatile int",
			"flag": "const volatile int", "impedance": "complex double", "nothing": "func() void",
		})
		b.wantLayouts(map[string]string{
			"struct shared":  "16: count@0 counter_t; pointer@64 *int",
			"struct message": "16: text@0 [5]char; @64 union",
			"struct bits":    "8: a@0 int:3; b@3 unsigned int:5; c@8 unsigned long long:40; d@48 unsigned int:2; e@50 int:2; f@52 _Bool:1",
			"enum tiny":      "1: OFF=0; ON=1",
			"struct record":  "3: a@0 enum tiny; b@8 enum tiny; c@16 char",
			"struct opaque":  "32: h@0 *forward struct hidden; s@64 *forward union secret; old@128 *func() int; format@192 *func(*const char, ...) int; rest@256 [0]char",
			"struct huge":    "8589934600: first@0 char; bytes@8 struct; last@68719476768 int",
		})
		if got := b.spell(b.Types.Resolve(b.lookup("counter_t"))); got != "int" {
			s.t.Errorf("counter_t is %s", got)
		}
		var places []string
		odd := b.Types.Type(b.lookup("struct odd"))
		for _, m := range odd.Members {
			size, _ := b.Types.Size(m.Type)
			places = append(places, fmt.Sprintf("%d+%d", m.Offset, size))
		}
		if got := fmt.Sprint(odd.Size, places); got != "80 [0+2 128+16 256+8 384+16 512+1]" {
			s.t.Errorf("struct odd is %s", got)
		}
	})
}

func TestWideEnumeratorsAreLeftOutWithOneWarning(t *testing.T) {
	onAMD64(t, func(s shell, cc string) {
		s.Write("wide.c", `
enum wide { ONE = 1, HUGE_VALUE = 0x100000001ULL, AMBIGUOUS = 0xffffffffULL } wide;
enum top { TOP = 0x80000000u } top;
enum negative { MINUS = -1 } negative;`)
		s.Do(cc + " -g -c wide.c")
		s.says(0, "ctf convert wide.o", "warning", "2 enumerators", "HUGE_VALUE")
		s.open("wide.o").wantLayouts(map[string]string{"enum wide": "8: ONE=1", "enum top": "4: TOP=-2147483648", "enum negative": "4: MINUS=-1"})
	})
}

func bigEnum(count int) string {
	var b strings.Builder
	for i := range count {
		fmt.Fprintf(&b, "E%d, ", i)
	}
	return "enum many { " + b.String() + "} many;"
}

func TestVersion3IsChosenOnlyWhenNeeded(t *testing.T) {
	s := newShell(t)
	s.Write("fits.c", bigEnum(1023))
	s.Write("over.c", bigEnum(1100))
	s.Do("gcc -g -c fits.c over.c")
	s.innards("ctf convert fits.o")
	if version := s.open("fits.o").Version; version != 2 {
		t.Errorf("1023 enumerators gave version %d", version)
	}
	s.unchanged("over.o", func() { s.says(1, "ctf convert --ctf-version 2 over.o", "over.o", "enum many with 1100 enumerators") })
	s.says(0, "ctf convert over.o", "version 3")
	b := s.open("over.o")
	if items := b.Types.Type(b.lookup("enum many")).Enumerators; b.Version != 3 || len(items) != 1100 || items[1099].Value != 1099 {
		t.Errorf("version %d has %d enumerators", b.Version, len(items))
	}
}

func TestCPlusPlusGivesTheMachineView(t *testing.T) {
	const source = `
struct Base { virtual int f(); int x; };
struct Derived : Base { int y; static int shared; Derived(int); };
struct Reference { int &r; int &&moved; };
struct Virtual : virtual Base { int v; };
struct Members { int Base::*data; int (Base::*method)(); decltype(nullptr) none; };
namespace one { struct Item { struct Part; Part *part; }; struct Item::Part { char c; }; }
namespace two { struct Part; struct Item { Part *part; }; }
enum class Colour : signed char { Red = -1 };
template <class... T> int count(T... values) { return sizeof...(values); }
int Base::f() { return count(x, 'c'); }
Derived::Derived(int n) : y(n) {}
int Derived::shared;
Derived derived(1); Reference *reference; Virtual v; Members members; Colour colour;
one::Item item1; two::Item item2; one::Item::Part part;
int main() {}`
	compilers := []string{
		"g++ -g", "g++ -gdwarf-2", "g++ -gdwarf-4 -fdebug-types-section", "g++ -gdwarf-5 -fdebug-types-section",
		"clang++ -g -fstandalone-debug", "clang++ -g -fstandalone-debug -fdebug-types-section",
	}
	withEach(t, compilers, func(s shell, cxx string) {
		s.Write("view.cc", source)
		s.Do(cxx + " -c view.cc")
		s.Do(cxx + " -o view view.o")
		for _, file := range []string{"view.o", "view"} {
			s.innards("ctf convert -S " + file)
			b := s.open(file)
			b.wantLayouts(map[string]string{
				"struct Derived":   "16: @0 struct Base; y@96 int",
				"struct Reference": "16: r@0 *int; moved@64 *int",
				"struct Members":   "32: data@0 long; method@64 [2]long; none@192 decltype(nullptr)",
				"struct one::Item": "8: part@0 *struct one::Item::Part",
				"struct two::Item": "8: part@0 *forward struct two::Part",
				"enum Colour":      "1: Red=-1",
			})
			if _, err := b.Types.Member(b.lookup("struct Virtual"), "x"); !errors.Is(err, ctype.ErrNotFound) {
				s.t.Errorf("a virtual base was given a fixed offset (%v)", err)
			}
			b.wantSymbols(map[string]string{"_ZN7Derived6sharedE": "int", "_Z5countIJicEEiDpT_": "func(int, char) int", "derived": "struct Derived"})
			if got := strings.ReplaceAll(b.spellSymbol(b.symbol("_ZN7DerivedC2Ei")), "const ", ""); got != "func(*struct Derived, int) void" {
				s.t.Errorf("the constructor is %s", got)
			}
		}
		s.Do(cxx + " -o again view.o")
		s.Do("./again")
	})
}

// program has what makes symbols hard to match, and what makes types hard to merge.
var program = map[string]string{
	"a.c": `
struct opaque; struct rival;
struct node { struct node *next; struct opaque *opaque; } node_a;
struct rival { int a; } rival_a;
static volatile int value = 1;
static __attribute__((noinline)) int get(void) { return value; }
__attribute__((weak)) int setting = 1;
__attribute__((weak)) int hook(int n) { return n + value; }
__attribute__((visibility("hidden"), noinline)) short internal(short n) { return n + value; }
int use_a(void) { static volatile short calls; return get() + calls++ + internal(value); }
int also_use_a(void) __attribute__((weak, alias("use_a")));`,
	"b.c": `
struct opaque { int v; } opaque;
struct node { struct node *next; struct opaque *opaque; long extra; } node_b;
struct rival { long b; } rival_b;
static volatile double value = 2;
static __attribute__((noinline)) double get(void) { return value; }
double setting = 2;
double hook(double n) { return n; }
int use_b(const char *format, ...) { return get() + *format; }`,
	"main.c": `
struct rival *undecided;
int use_a(void), use_b(const char *, ...);
int main(void) { return use_a() + use_b("") != 5; }`,
}

func (s shell) writeAll(files map[string]string) {
	for name, contents := range files {
		s.Write(name, contents)
	}
}

// checkProgramSymbols checks what every route must give, even that of -gctf.
func checkProgramSymbols(b typed) {
	b.t.Helper()
	b.wantSymbols(map[string]string{
		"a.c:value": "volatile int", "a.c:get": "func() int", "b.c:value": "volatile double", "b.c:get": "func() double",
		"setting": "double", "hook": "func(double) double", "internal": "func(short) short", "also_use_a": "func() int",
		"use_b": "func(*const char, ...) int", "main": "func() int", "undecided": "*forward struct rival",
	})
	for name, want := range map[string]string{
		"node_a": "16: next@0 *struct node; opaque@64 *struct opaque",
		"node_b": "24: next@0 *struct node; opaque@64 *struct opaque; extra@128 long",
	} {
		id := b.symbol(name).Type
		if got := b.layout(id); got != want || b.pointee(id, "next") != id || b.pointee(id, "opaque") != b.lookup("struct opaque") {
			b.t.Errorf("%s is %s, and its next is type %d, not %d", name, got, b.pointee(id, "next"), id)
		}
	}
}

func checkProgram(b typed) {
	b.t.Helper()
	checkProgramSymbols(b)
	symbols, _ := b.Symbols()
	for _, s := range symbols {
		if got := b.spellSymbol(s); strings.Contains(s.Name, "calls") && got != "volatile short" {
			b.t.Errorf("%s is %s", s.Name, got)
		}
	}
}

func TestLinkedFileOfManyUnits(t *testing.T) {
	compilers := []string{
		"gcc -g", "gcc -gdwarf-2 -O2", "gcc -gdwarf-3 -gstrict-dwarf", "gcc -gdwarf-4 -O2 -static", "gcc -g3 -gdwarf64", "gcc -g -gz=zlib", "gcc -g -gz=zlib-gnu",
		"gcc -g -Wl,--compress-debug-sections=zstd", "gcc -g -fPIC -shared", "gcc -g -r", "gcc -g -Wl,--emit-relocs", "gcc -g -fcommon",
		"gcc -g -fuse-ld=gold", "gcc -g -fuse-ld=mold", "clang -g -O2", "clang -gdwarf-4", "clang -g -gdwarf64 -fuse-ld=lld",
		"aarch64-linux-gnu-gcc -g -O2", "powerpc-linux-gnu-gcc -g -O2", "arm-none-eabi-gcc -g -mthumb -mcpu=cortex-m3 -r",
		"riscv64-unknown-elf-gcc -g -march=rv64gc -nostdlib -e main",
	}
	withEach(t, compilers, func(s shell, cc string) {
		s.writeAll(program)
		s.Do(cc + " -w -o prog a.c b.c main.c")
		s.innards("ctf convert -S prog")
		b := s.open("prog")
		if b.Types.PointerSize() == 8 {
			checkProgram(b)
		}
		b.wantSymbols(map[string]string{"a.c:get": "func() int", "b.c:get": "func() double", "b.c:value": "volatile double", "setting": "double"})
		if sections := s.Do("readelf -SW prog"); strings.Count(sections, "debug_") > strings.Count(sections, "debug_frame") {
			s.t.Errorf("-S left debug sections:\n%s", sections)
		}
		if !strings.Contains(cc, "-gcc") && !strings.HasSuffix(cc, "-shared") && !strings.HasSuffix(cc, "-r") {
			s.Do("./prog")
		}
	})
}

func TestLinkTimeOptimisation(t *testing.T) {
	withEach(t, []string{"gcc -flto", "gcc -flto -flto-partition=max", "clang -flto -fuse-ld=lld", "clang -flto=thin -fuse-ld=lld"}, func(s shell, cc string) {
		s.writeAll(program)
		s.Do(cc + " -g -O2 -w -fPIC -shared -o prog a.c b.c main.c")
		s.innards("ctf convert prog")
		b := s.open("prog")
		b.wantSymbols(map[string]string{"use_b": "func(*const char, ...) int", "hook": "func(double) double", "rival_b": "struct rival"})
		if size, _ := b.Types.Size(b.symbol("node_b").Type); size != 24 {
			s.t.Errorf("node_b has %d bytes", size)
		}
		seen := map[string]bool{}
		symbols, _ := b.Symbols()
		for _, symbol := range symbols {
			if strings.HasPrefix(symbol.Name, "value") {
				seen[b.spellSymbol(symbol)] = true
			}
		}
		if !seen["volatile int"] || !seen["volatile double"] {
			s.t.Errorf("the renamed statics have the types %v", seen)
		}
	})
}

func TestCodeThatIsNotCalledAsDeclaredHasNoPrototype(t *testing.T) {
	s := newShell(t)
	s.Write("clone.c", `
#include <stdlib.h>
struct pair { int a, b; };
static __attribute__((noinline)) int first(struct pair *p, int unused) { return p->a * 3; }
int twice(struct pair *p) { return first(p, 1) + first(p + 1, 2); }
int checked(int n) { if (__builtin_expect(n < 0, 0)) abort(); return n; }`)
	s.Do("gcc -g -O2 -c clone.c")
	s.innards("ctf convert clone.o")
	b := s.open("clone.o")
	b.wantSymbols(map[string]string{"checked": "func(int) int", "twice": "func(*struct pair) int"})
	clones := 0
	symbols, _ := b.Symbols()
	for _, symbol := range symbols {
		if strings.Contains(symbol.Name, ".") {
			clones++
			if symbol.Prototype != nil {
				t.Errorf("%s is given as %s", symbol.Name, b.spellSymbol(symbol))
			}
		}
	}
	if clones == 0 {
		t.Error("the compiler made no clone, so this test shows nothing")
	}
}

func TestFoldedFunctionsKeepTheirOwnPrototypes(t *testing.T) {
	withEach(t, []string{"gcc", "clang -fuse-ld=lld -Wl,--icf=all", "gcc -fuse-ld=gold -Wl,--icf=all"}, func(s shell, cc string) {
		s.Write("fold.c", `
long as_number(long n) { return n; }
char *as_pointer(char *p) { return p; }
static __attribute__((noinline)) int one(int *p) { return p[1] * p[2]; }
static __attribute__((noinline)) int two(const int *p) { return p[1] * p[2]; }
int (*const ones)(int *) = one, (*const twos)(const int *) = two;
int main(void) { return 0; }`)
		s.Do(cc + " -g -O2 -ffunction-sections -o fold fold.c")
		s.innards("ctf convert fold")
		b := s.open("fold")
		b.wantSymbols(map[string]string{"as_number": "func(long) long", "as_pointer": "func(*char) *char"})
		if !strings.Contains(cc, "gold") { // which drops the symbol of a folded static
			b.wantSymbols(map[string]string{"one": "func(*int) int", "two": "func(*const int) int"})
		}
	})
}

func TestOverriddenWeakVariableLendsNoType(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{
		"weak.c":   `__attribute__((weak)) int same_size = 1, other_size = 1; int main(void) { return 0; }`,
		"strong.c": `float same_size = 2;`,
		"plain.c":  `double other_size = 2;`,
	})
	s.Do("gcc -c plain.c")
	s.Do("gcc -g -o prog weak.c strong.c plain.o")
	s.innards("ctf convert prog")
	s.open("prog").wantSymbols(map[string]string{"same_size": "?", "other_size": "?"})
}

func TestUnitsWithoutTypesGiveNoPrototypes(t *testing.T) {
	withEach(t, []string{"gcc", "clang"}, func(s shell, cc string) {
		s.writeAll(map[string]string{
			"lines.c": `static inline int twice(int n) { return 2 * n; } int lines(int n) { return twice(n); }`,
			"main.c":  `int main(void) { return 0; }`,
			"code.s":  ".text\n.globl code\n.type code, %function\ncode: nop\n.size code, .-code\n.section .note.GNU-stack, \"\", %progbits\n",
		})
		s.Do(cc + " -g1 -O1 -c lines.c")
		s.Do(cc + " -g -c main.c code.s")
		s.Do(cc + " -o prog main.o lines.o code.o")
		s.innards("ctf convert prog")
		s.open("prog").wantSymbols(map[string]string{"main": "func() int", "lines": "?", "code": "?"})
		s.innards("ctf convert code.o")
		s.says(0, "ctf convert lines.o", "describes no types")
	})
}

func TestOutputIsTheSameForAnyNumberOfJobs(t *testing.T) {
	s := newShell(t)
	var sources []string
	for i := range 12 {
		g := generateStructs(uint64(i%4), 15)
		sources = append(sources, fmt.Sprintf("u%d.c", i))
		s.Write(sources[i], g.source.String())
	}
	s.Do("gcc -w -g -shared -fPIC -Wl,--allow-multiple-definition -o lib.so " + strings.Join(sources, " "))
	s.innards("ctf convert -j1 --raw -o want.ctf lib.so")
	for _, jobs := range []string{"2", "7", "64"} {
		s.innards("ctf convert --raw -o got.ctf lib.so -j" + jobs)
		if string(s.Read("got.ctf")) != string(s.Read("want.ctf")) {
			t.Errorf("-j%s differs from -j1", jobs)
		}
	}
	if n := len(s.open("want.ctf").Types.LookupAll("enum small")); n != 1 {
		t.Errorf("a type in every unit is there %d times", n)
	}
}

func TestLabelsAndCompression(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "int a;")
	s.Do("gcc -g -c a.c")
	s.Do("gcc -shared -o a.so a.o")
	s.Env = []string{"RELEASE=from the environment"}
	for _, c := range []struct{ command, file, want string }{
		{"convert a.o", "a.o", "[] false"},
		{"convert -l v1 --compress a.o", "a.o", "[{v1 1}] true"},
		{"convert -L RELEASE a.o", "a.o", "[{from the environment 1}] false"},
		{"convert -L UNSET_VARIABLE a.o", "a.o", "[] false"},
		{"merge -l v2 -o a.so a.o", "a.so", "[{v2 1}] true"},
		{"merge --no-compress -o a.so a.o", "a.so", "[] false"},
	} {
		s.innards("ctf " + c.command)
		if b := s.open(c.file); fmt.Sprint(b.Labels, b.Compressed) != c.want {
			t.Errorf("%s gave %v %v, want %s", c.command, b.Labels, b.Compressed, c.want)
		}
	}
}

func TestStrippedSymbolsGiveTypesOnly(t *testing.T) {
	s := newShell(t)
	s.writeAll(program)
	s.Do("gcc -g -o prog a.c b.c main.c")
	s.innards("ctf convert prog")
	s.Do("strip -g -o no-dwarf prog")
	s.open("no-dwarf").wantSymbols(map[string]string{"setting": "double", "hook": "func(double) double"})
	for flag, reason := range map[string]string{"-x": "has changed", "-s": "has been stripped"} {
		s.Do("strip " + flag + " -o stripped prog")
		b := s.open("stripped")
		if _, err := b.Symbol("setting"); !errors.Is(err, ctf.ErrNoSymbols) {
			t.Errorf("after strip %s: %v", flag, err)
		}
		b.lookup("struct opaque")
		if text := s.says(0, "ctf dump -d stripped", "stripped", reason); strings.Contains(text, "setting") {
			t.Errorf("after strip %s, entries still have names:\n%s", flag, text)
		}
	}
}
