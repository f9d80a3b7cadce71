package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// crashWith builds "prog" from prog.c, and runs it to a file called core.
func (s execinfoShell) crashWith(compiler, source string) {
	s.t.Helper()
	s.Write("prog.c", source)
	s.Do(compiler + " -g -o prog prog.c")
	s.Try("gdb", "-nx", "-batch", "-ex", "run", "-ex", "gcore core", "./prog")
}

func newCrashShell(t *testing.T) execinfoShell {
	s := newExecinfoShell(t, cTargets()[0])
	s.Env = []string{"INNARDS_RUNTIME=" + s.runtime, "DEBUGINFOD_URLS="}
	return s
}

func TestCrashesInFoldedFunctionsNameTheRightTwin(t *testing.T) {
	const source = `__attribute__((noinline)) int width(int *p) { return *p * 3; }
		__attribute__((noinline)) int height(int *p) { return *p * 3; }
		int good, *volatile p = &good, *volatile bad, (*volatile pointer)(int *) = height;
		int main(void) { int n = width(p) + height(p); return n + %s(bad); }`
	s := newCrashShell(t)
	for _, compiler := range []string{"gcc -fno-ipa-icf -fuse-ld=gold", "clang-22 -fuse-ld=lld"} {
		for call, want := range map[string]string{
			"width": `width at \S+prog.c:1( \(prog\S+)?\n`, "height": `height at \S+prog.c:2( \(prog\S+)?\n`, "pointer": `uncertain: this is also the code of`,
		} {
			s.crashWith(compiler+" -O2 -ffunction-sections -Wl,--icf=all", fmt.Sprintf(source, call))
			for _, text := range []string{s.innards("backtrace core"), s.catches(139, "./prog")} {
				if !regexp.MustCompile(`#0 .*` + want).MatchString(text) {
					t.Errorf("%s, a crash in %s:\n%s", compiler, call, text)
				}
			}
		}
		wantContains(t, s.innards("addr2line --json -e prog height"), `"uncertain":"this is also the code of`)
		s.says(0, "addr2line -e prog width height", "this is also the code of")
	}
}

func TestALocalAliasIsNoTwin(t *testing.T) {
	s := newShell(t)
	s.Write("lib.c", "__attribute__((noinline)) int inner(int *p) { return *p; } int outer(int *p) { return inner(p) + 1; }")
	s.Do("gcc -g -O2 -fPIC -fno-semantic-interposition -shared -o lib.so lib.c")
	wantContains(t, s.Do("nm lib.so"), "inner.localalias")
	if text := s.innards("addr2line --json -e lib.so inner"); strings.Contains(text, "uncertain") {
		t.Error(text)
	}
}

func TestBacktraceTakesNoBlockForAFunction(t *testing.T) {
	s := newCrashShell(t)
	s.crashWith("clang-22 -O2 -fbasic-block-sections=all -fuse-ld=lld", `int *volatile bad; volatile int v;
		__attribute__((noinline)) int load(void) { return *bad; }
		__attribute__((noinline)) int choose(int n) { if (n > 5) return v = 3; if (v == 8) return v = 1; return load(); }
		int main(int count, char **args) { v = choose(count); }`)
	wantContains(t, s.Do("nm prog"), "choose.__part.")
	if text := s.innards("backtrace core"); strings.Count(text, " choose ") != 1 {
		t.Errorf("choose was called once:\n%s", text)
	}
}

func TestSymbolizeReadsEachFormOfEuStack(t *testing.T) {
	s := newCrashShell(t)
	s.Write("prog.c", `#include <signal.h>
		int *volatile bad; volatile int v;
		static inline void store(void) { *(volatile int *)bad = 1; }
		static void handler(int n) { raise(SIGABRT); v = n; }
		__attribute__((noinline)) void work(void) { v = 1;
			store(); v = 2; }
		int main(void) { signal(SIGSEGV, handler); work(); return v; }`)
	s.Do("gcc -g -O2 -no-pie -o prog prog.c")
	s.Try("gdb", "-nx", "-batch", "-ex", "handle SIGSEGV nostop pass", "-ex", "run", "-ex", "gcore core", "./prog")
	for _, flags := range []string{"-q", "-i", "-q -i"} {
		s.Write("log", s.Do("eu-stack --core core -e prog "+flags))
		text := s.try("symbolize -e prog log").Stdout
		wantContains(t, text, "prog.c:3 (inlined)\n", "prog.c:4\n", "prog.c:6\n", "prog.c:7\n")
		if strings.Contains(text, "uncertain") {
			t.Errorf("eu-stack %s:\n%s", flags, text)
		}
	}
}

func TestLinesSurviveAMissingSupplement(t *testing.T) {
	s := newCrashShell(t)
	for _, version := range []string{"4", "5"} {
		s.Write("prog.c", `#include <stdio.h>
			static inline void greet(FILE *to) { fputs("hello", to); }
			int main(void) { greet(stdout);
				return 1; }`)
		s.Do("gcc -O2 -gdwarf-" + version + " -o prog prog.c")
		s.Do("cp prog other")
		s.Do("dwz -m shared prog other")
		start := regexp.MustCompile(`(\w+) T main`).FindStringSubmatch(s.Do("nm prog"))[1]
		want := s.Do("addr2line -s -e prog " + start)
		s.Do("rm shared")
		r := s.try("addr2line -s -e prog " + start)
		if r.Stdout != want || !strings.Contains(r.Stderr, "supplementary") {
			t.Errorf("DWARF %s: got %+v, want %q", version, r, want)
		}
		s.says(1, "embed prog", "supplementary")
	}
}

func TestPrintTellsStaticsApartAfterLTO(t *testing.T) {
	s := newCrashShell(t)
	for _, compiler := range []string{"clang-22 -flto -fuse-ld=lld", "clang-22 -flto=thin -fuse-ld=lld", "gcc -flto"} {
		s.Write("other.c", "static int level = 20; int *other(void) { level++; return &level; }")
		s.crashWith(compiler+" -O2 other.c", `static int level = 70; int *other(void), *volatile seen;
			int main(void) { seen = other(); level++; seen = &level; __builtin_abort(); }`)
		wantContains(t, s.innards("print core other.c:level prog.c:level"), "other.c:level = 21", "prog.c:level = 71")
		s.says(1, "print core level", "ambiguous", "prog:other.c:", "prog:prog.c:")
	}
}

func TestPrintTakesNoChangedConstantFromTheFile(t *testing.T) {
	const source = `#include <sys/mman.h>
		const struct { int n; char rest[4092]; } __attribute__((aligned(4096))) limit = {10};
		int main(void) { void *p = (void *)&limit; %s; __builtin_abort(); }`
	const change = "mprotect(p, 4096, 3); *(volatile int *)p = 20; madvise(p, 4096, MADV_DONTDUMP)"
	s := newCrashShell(t)
	s.crashWith("gcc", fmt.Sprintf(source, ""))
	wantContains(t, s.innards("print core limit.n"), "= 10")
	for _, code := range []string{change, change + "; mprotect(p, 4096, 1)"} {
		s.crashWith("gcc", fmt.Sprintf(source, code))
		if r := s.try("print core limit.n"); r.Status == 0 && !strings.Contains(r.Stdout, "= 20") {
			t.Errorf("%s: %+v", code, r)
		}
	}
}
