//go:build linux

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// Each of these is C and C++. The program calls the function that its argument numbers, which crashes if there is a second.
const (
	droppedHeader = `#define APART __attribute__((noinline))
		extern int *volatile p; extern volatile int v;
		int remote(void); void elsewhere(int);
		#ifdef __cplusplus
		APART inline int common() { return *p * 77; }
		template <class T> static APART T fetch() { return *p * 5; }
		#endif`
	droppedMain = `#include "twins.h"
		int good, *volatile p = &good; volatile int v;
		static APART int credit(void) { return *p + 1; }
		int unused(void) { return *p + 2; }
		static APART int debit(void) { return *p + 1; }
		APART int refund(void) { return *p + 1; }
		static APART int alone(void) { return *p * 99; }
		int main(int count, char **words) {
			int n = words[1][0] - '0';
			if (count > 2) p = 0;
			if (n == 0) v = credit();
			if (n == 1) v = debit();
			if (n == 2) v = refund();
			if (n == 3) v = remote();
			if (n == 5) v = alone();
		#ifdef __cplusplus
			if (n == 6) v = common();
			if (n == 7) v = fetch<int>();
			if (n == 8) v = fetch<unsigned>();
		#endif
			if (n == 4 || n == 9) elsewhere(n);
			return 0;
		}`
	droppedOther = `#include "twins.h"
		APART int remote(void) { return *p + 1; }
		static APART int distant(void) { return *p + 1; }
		APART void elsewhere(int n) { if (n == 4) v = distant();
		#ifdef __cplusplus
			if (n == 9) v = common();
		#endif
		}`
)

func TestTwinsWhoseSymbolsWereDropped(t *testing.T) {
	builds := []string{"gcc gold", "g++ mold -Wl,--gc-sections", "clang-22 mold -Wl,--gc-sections", "g++ gold -flto"}
	if os.Getenv("INNARDS_INPUTS") != "" {
		builds = nil
		for _, compiler := range []string{"gcc", "g++", "clang-22", "clang++-22"} {
			for _, linker := range []string{"gold", "mold", "lld"} {
				builds = append(builds, compiler+" "+linker, compiler+" "+linker+" -Wl,--gc-sections")
				if (compiler[0] == 'g') != (linker == "lld") { // the other pairs need a plugin
					builds = append(builds, compiler+" "+linker+" -flto", compiler+" "+linker+" -flto -Wl,--gc-sections")
				}
			}
		}
	}
	functions := []struct{ name, place string }{
		{"credit", "a.c:3"}, {"debit", "a.c:5"}, {"refund", "a.c:6"}, {"remote", "b.c:2"}, {"distant", "b.c:3"}, {"alone", "a.c:7"},
		{"common", "twins.h:5"}, {"fetch<int>", "twins.h:6"}, {"fetch<unsigned int>", "twins.h:6"},
	}
	s := newCrashShell(t)
	s.Write("twins.h", droppedHeader)
	s.Write("a.c", droppedMain)
	s.Write("b.c", droppedOther)
	for _, build := range builds {
		words := strings.Fields(build)
		linker, err := filepath.EvalSymlinks(testkit.Tool(t, "ld."+words[1]))
		if err != nil {
			t.Fatal(err)
		}
		command := fmt.Sprint(words[0], " -w -g -O2 -ffunction-sections -Wl,--icf=all a.c b.c -fuse-ld=", strings.Join(words[1:], " "))
		if build[0] == 'g' {
			command += " -fno-ipa-icf -B" + filepath.Dir(linker)
		}
		s.Do(command + " -o prog")
		s.Do(command + " -o traced -finstrument-functions")
		for i, f := range functions {
			if i > 5 && !strings.Contains(build, "++") {
				break
			}
			want := regexp.MustCompile(`(?m)^#0 .*\b` + f.name + `(\(\))? at \S*` + f.place + ` \(prog\S+$`)
			isLTO := strings.Contains(build, "-flto")
			if isLTO && f.name == "remote" && strings.HasPrefix(build, "clang") { // the call site names no function
				continue
			}
			if isLTO && f.name == "distant" && build[0] == 'g' { // one unit has two twins at line 3
				want = regexp.MustCompile(`#0 +distant(\(\))? \(folded into`)
			}
			if text := s.catches(139, fmt.Sprint("./prog ", i, " crash")); !want.MatchString(text) {
				t.Errorf("%s, a crash in %s:\n%s", build, f.name, text)
			}
			s.innards(fmt.Sprint("trace record ./traced ", i))
			if text := s.innards("trace replay"); !strings.Contains(text, " "+f.name) || strings.Contains(text, " or ") {
				t.Errorf("%s, a call of %s:\n%s", build, f.name, text)
			}
		}
	}
}

func TestAnAddressInDroppedTwinsIsMarked(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `extern int *volatile p; int other(void);
		static __attribute__((noinline)) int load(void) { return *p + 1; }
		int main(void) { return load() + other(); }`)
	s.Write("b.c", `int *volatile p;

		static __attribute__((noinline)) int NAME(void) { return *p + 1; }
		int other(void) { return NAME() * 3; }`)
	for _, linker := range []string{"gold", "mold"} {
		testkit.Tool(t, "ld."+linker)
		for flags, rival := range map[string]string{"-DNAME=peek": "peek", "-DNAME=load": "b.c:load", "-DNAME=peek -gsplit-dwarf": "peek", "-DNAME=peek -gdwarf-3": "peek"} {
			s.Do("gcc -g -O2 -ffunction-sections -Wl,--icf=all,--gc-sections -o prog a.c b.c " + flags + " -fuse-ld=" + linker)
			s.says(0, "addr2line -e prog load", "this is also the code of "+rival)
			if text := s.innards("addr2line --json -e prog other"); strings.Contains(text, "uncertain") {
				t.Error(text)
			}
			s.innards("embed --strip --gsym-out prog.gsym prog")
			s.says(0, "addr2line -e prog load", "this is also the code of "+strings.Replace(rival, "b.c:", "another ", 1))
			wantContains(t, s.Run(testkit.Tool(t, "llvm-gsymutil-22"), "prog.gsym"), "Merged FunctionInfos")
		}
	}
}

func TestAnnotationsDoNotReachDroppedTwins(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `volatile int v;
		static __attribute__((noinline)) void few(int n) { volatile char b[n]; b[v] = 1; }
		static __attribute__((noinline)) void many(int n) { volatile char b[n]; b[v] = 1; }
		int main(void) { few(v); many(v); return 0; }`)
	for _, linker := range []string{"gold", "mold"} {
		testkit.Tool(t, "ld."+linker)
		s.Do("gcc -g -O1 -static -nostdlib -e main -ffunction-sections -Wl,--icf=all,--gc-sections -o prog a.c -fuse-ld=" + linker)
		s.Write("innards.toml", "functions.few.frame = 200")
		wantContains(t, s.try("stack -e main prog").Stdout, "many")
		s.wantFigure(s.configured("functions.few.frame = 200\nfunctions.many.frame = 900", "-e main prog"), "assumed", 900, 1000)
	}
}

// The twin's lines come after those of many copies of an inline function that starts on the same line.
func TestDroppedTwinOfAnInlineFunction(t *testing.T) {
	s := newShell(t)
	testkit.Tool(t, "ld.gold")
	s.Write("load.h", "\n__attribute__((noinline)) inline int load(int *p) { return *p + 1; }")
	s.Write("user.cc", "#include \"load.h\"\nint NAME(int *p) { return load(p) * 3; }")
	s.Write("main.cc", "int *volatile p;\nstatic __attribute__((noinline)) int peek(int *p) { return *p + 1; }\nint main() { return peek(p) * 3; }")
	s.sh(`for n in 1 2 3 4 5 6; do g++ -g -O1 -ffunction-sections -DNAME=user$n -c -o user$n.o user.cc; done
		g++ -g -O1 -ffunction-sections -fuse-ld=gold -Wl,--icf=all -o prog user?.o main.cc`)
	s.says(0, "addr2line -e prog _Z4loadPi", "this is also the code of", "peek")
}

// DWARF describes an inline function apart from its code, so it has no entry for the copy or the part that gcc folded.
func TestFoldedCopiesOfInlineFunctions(t *testing.T) {
	withEach(t, []string{"gcc -O2", "gcc -O2 -flto"}, func(s shell, cc string) {
		s.Write("a.c", `#include <stdio.h>
			#include <stdlib.h>
			#define CHECK(n) if (n > 100) { fputs("long", stderr); fflush(stderr); puts("a"); puts("b"); abort(); }
			static inline int get(int n) { CHECK(n) return n * 2; }
			static inline int put(int n) { CHECK(n) return n * 3; }
			int a(int n) { return get(n) + 1; }
			int b(int n) { return get(n + 1) + 2; }
			int c(int n) { return put(n) + 1; }
			int d(int n) { return put(n + 1) + 2; }
			int (*volatile table[])(int) = { a, b, c, d };
			int main(int n, char **v) { return table[n](n); }`)
		s.Do(cc + " -g -o prog a.c")
		s.says(0, "addr2line -e prog put.part.0", "this is also the code of")
		s.Write("b.c", `#include <stdio.h>
			static inline int get(int n) { printf("%d", n); puts("a"); puts("b"); return n; }
			static inline int put(int n) { printf("%d", n); puts("a"); puts("b"); return n; }
			int main(int n, char **v) { return get(n) + put(n) + get(n + 1) + put(n + 2); }`)
		s.Do(cc + " -g -o prog b.c")
		s.says(0, "addr2line -e prog put", "this is also the code of")
	})
}
