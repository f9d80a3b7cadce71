package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

func TestDefinitionsThatLostLendNoType(t *testing.T) {
	withEach(t, linkers, func(s shell, cc string) {
		s.writeAll(map[string]string{
			"lost.c": `
__attribute__((weak)) char table[4] = { 1 };
__attribute__((weak)) long pass(long n) { return n; }
inline long twice(long n) { return 2 * n; }
int main(int argc, char **argv) { return twice(argc) + table[1] + pass(0); }`,
			"won.c": "long table[100] = { 1 }; char *pass(char *p) { return p; } double twice(double n) { return 2 * n; }",
		})
		s.Do("gcc -O2 -c won.c")
		s.Do(cc + " -g -O2 -ffunction-sections -Wl,--gc-sections,-u,twice -o prog lost.c won.o")
		s.innards("ctf convert prog")
		s.open("prog").wantSymbols(map[string]string{"table": "?", "pass": "?", "twice": "?"})
	})
}

func TestStaticFoldedIntoItsNamesakeKeepsItsOwnPrototype(t *testing.T) {
	withEach(t, []string{"gcc -fuse-ld=lld", "gcc -fuse-ld=mold"}, func(s shell, cc string) {
		for file, typ := range map[string]string{"a": "int", "b": "unsigned"} {
			s.Write(file+".c", fmt.Sprintf("static %s get(%[1]s *p) { return *p; } void *from_%s = get;", typ, file))
		}
		s.Do(cc + " -g -Os -ffunction-sections -fPIC -shared -Wl,--icf=all -o lib.so a.c b.c")
		s.innards("ctf convert lib.so")
		b := s.open("lib.so")
		symbols, _ := b.Symbols()
		for _, symbol := range symbols {
			want := map[string]string{"a.c": "func(*int) int", "b.c": "func(*unsigned int) unsigned int"}[symbol.File]
			if got := b.spellSymbol(symbol); symbol.Name == "get" && got != want {
				s.t.Errorf("get of %s is %s", symbol.File, got)
			}
		}
		b.wantSymbols(map[string]string{"a.c:get": "func(*int) int"})
	})
}

func TestConstructorsWithoutLinkageNames(t *testing.T) {
	s := newShell(t)
	s.Write("local.cc", "namespace { struct V { long v; }; struct A : virtual V { int a; A(int n) : a(n) {} }; } void *make(int n) { return new A(n); }")
	s.Do("g++ -g -c local.cc")
	s.innards("ctf convert local.o")
	s.open("local.o").wantSymbols(map[string]string{"_ZN12_GLOBAL__N_11AC1Ei": "func(const *struct (anonymous namespace)::A, int) void"})
}

func TestClangsEntriesThatWouldMislead(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{
		"dead.c":   "void use(long); static __attribute__((noinline)) int dead(int unused, long n) { use(n); return 1; } int call(long n) { return dead(1, n) + dead(2, n + 1); }",
		"thunk.cc": "struct A { virtual void f(); }; struct B { virtual int g(int); }; struct D : A, B { int g(int) override; }; int D::g(int n) { return n; }",
	})
	s.Do("clang --target=x86_64-linux-gnu -g -O2 -c dead.c")
	s.Do("clang --target=x86_64-linux-gnu -g -c thunk.cc")
	s.innards("ctf convert dead.o")
	s.innards("ctf convert thunk.o")
	s.open("dead.o").wantSymbols(map[string]string{"dead": "?", "call": "func(long) int"})
	s.open("thunk.o").wantSymbols(map[string]string{"_ZThn8_N1D1gEi": "?", "_ZTV1D": "?", "_ZN1D1gEi": "func(*struct D, int) int"})
}

func TestAtomicStructsHaveTheCompilersSizes(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	for size := 1; size <= 18; size++ {
		fmt.Fprintf(&source, "struct s%d { char c[%[1]d]; }; _Atomic struct s%[1]d ones_%[1]d[3] __attribute__((section(\".data\")));\n", size)
	}
	for _, toolchain := range testkit.Toolchains() {
		t.Run(toolchain.Name, func(t *testing.T) {
			s := newShell(t)
			s.Write("atomic.c", source.String())
			s.Do(toolchain.Command + " -w -gdwarf-5 -c atomic.c")
			s.innards("ctf convert atomic.o")
			b := s.open("atomic.o")
			_, values := symbolBytes(t, s.Path("atomic.o"))
			for size := 1; size <= 18; size++ {
				name := fmt.Sprint("ones_", size)
				if got, err := b.Types.Size(b.symbol(name).Type); got != uint64(len(values[name])) {
					t.Errorf("%s has %d bytes (%v), want %d", name, got, err, len(values[name]))
				}
			}
		})
	}
}
