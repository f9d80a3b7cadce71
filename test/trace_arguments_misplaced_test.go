//go:build linux

package test

import (
	"strings"
	"testing"
)

const misplacedArguments = `
#define APART __attribute__((noipa))
typedef long double real;
volatile int length = 99;
APART void use(void *) {}
APART int sized(real x) { char v[length]; use(v); return x == 806.5; }
// The slot that is named for the first of these is that of a later one.
APART int crowded(real a, real b, real c, real d, real e, real f, real g, real h, real passed) {
	char w[400], v[length];
	use(v), use(w);
	return a + b + c + d + e + f + g + h + passed == 45;
}
APART int spilled(long n, int taken) {
	use(__builtin_alloca(length)), use(&taken);
	asm volatile("" ::: "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28");
	return n == 3;
}
struct List {
	void **items;
	unsigned long count;
	unsigned long size() const { return count; }
	void *&operator[](unsigned long i) { return items[i]; }
	void drop(unsigned long i) { items[i] = items[--count]; }
};
struct Owner {
	long pad;
	List list;
	APART void forget(void *p) {
		for (unsigned long i = 0; i < list.size(); ++i)
			if (p == list[i]) { list.drop(i); break; }
	}
};
int main() {
	sized(806.5), crowded(1, 2, 3, 4, 5, 6, 7, 8, 9), spilled(3, 4);
	int x, y;
	void *items[] = {&x, &y};
	Owner{0, {items, 2}}.forget(&x);
}
`

func TestTraceArgumentsThatGCCMisplaces(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "aarch64-linux-gnu-gcc", flags: "-O2", runner: "qemu-aarch64 -L /usr/aarch64-linux-gnu", isLinked: true})
	s.Write("misplaced.cc", misplacedArguments)
	s.build("-fno-exceptions misplaced.cc")
	s.wantArguments("--args sized,crowded,spilled", "", "x=806.5", "a=1, b=2, c=3, d=4, e=5, f=6, g=7, h=8, passed=9", "n=3, taken=4")
	calls, _ := s.recordArguments("--args List::drop --only List::drop", "")
	if len(calls) != 1 || len(calls[0].Arguments) != 2 {
		t.Fatalf("the calls are %v", calls)
	}
	for _, a := range calls[0].Arguments {
		if (a.Name == "this" && a.Error != "") || (a.Name == "i" && a.Error == "" && a.Value != "0") {
			t.Errorf("the call with i = 0 has %v", a)
		}
	}
}

func TestTraceArgumentsInAThunk(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "g++", flags: "-O2"})
	s.Write("thunk.cc", `
struct A { virtual int first() { return 1; } long a; };
struct B { virtual int second(int n) = 0; };
struct C : A, B { int second(int n) override; };
int C::second(int n) { return a + n; }
int main() { B *volatile b = new C(); return b->second(7) != 7; }
`)
	s.build("thunk.cc")
	s.recordArguments("--args C::second", "")
	if text := s.innards("trace replay"); !strings.Contains(text, "n=7") && !strings.Contains(text, "such as a thunk") {
		t.Errorf("the calls are:\n%s", text)
	}
}

func TestTraceArgumentsThatShareARegister(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.Write("shared.c", `
volatile long sink;
static inline __attribute__((always_inline)) void span(long from, long to) { sink = from, sink = to; }
int main(void) { long n = sink; span(n, n); }
`)
	s.build("shared.c")
	const why = "not known: the debug information gives its register to another parameter too"
	s.wantArguments("--args span", "", "from="+why+", to="+why)
}

func TestTraceArgumentsThatOnlyDWARFVouchesFor(t *testing.T) {
	for _, build := range []nestingBuild{
		{cc: "gcc", flags: "-O0"},
		{cc: "gcc", flags: "-O2"},
		{cc: "aarch64-linux-gnu-gcc", flags: "-O2", runner: "qemu-aarch64 -L /usr/aarch64-linux-gnu", isLinked: true},
	} {
		t.Run(build.cc+build.flags, func(t *testing.T) {
			s := newNestingShell(t, build)
			s.Write("marks.c", `
volatile long sink;
static inline void inner(long n) { sink = n; }
__attribute__((noipa)) void use(int c, unsigned b, double d, float f, long h, const char *s) {}
__attribute__((noipa)) void outer(long n, int c, unsigned b, double d, float f, long h, const char *s) {
	inner(n);
	use(c, b, d, f, h, s);
}
int main(void) { outer(7, 1, 1, 2.5, 3.5, -4, "s"); }
`)
			s.build("marks.c")
			calls, _ := s.recordArguments("--args inner,outer", "")
			isOptimized := build.flags != "-O0"
			for _, call := range calls {
				for _, a := range call.Arguments {
					if a.Error != "" || a.Uncertain != (isOptimized && call.Function == "inner") {
						t.Errorf("%v: %s has %v", build, call.Function, a)
					}
				}
			}
			if text := s.innards("trace replay"); strings.Contains(text, "inner(n=7 (?))") != isOptimized {
				t.Errorf("%v: the calls are:\n%s", build, text)
			}
		})
	}
}

func TestTraceArgumentsBehindRegistersOfClang(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "clang", flags: "-O2"})
	s.Write("behind.c", `
struct point { int x, y; };
volatile int sink;
__attribute__((noinline)) void plot(struct point *p) { sink = p->x + p->y; }
int main(void) { plot(&(struct point){3, 4}); }
`)
	s.build("behind.c")
	s.wantArguments("--args plot", "", "p=A {x = 3, y = 4}")
}
