//go:build linux

package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// wantCallers records ./prog, and compares "3 callee < caller (via)" for each pair but main's.
func (s nestingShell) wantCallers(want ...string) {
	s.t.Helper()
	s.record("")
	type row struct {
		Name, Via string
		Calls     int
		Callers   []row
	}
	var report struct{ Functions []row }
	if err := json.Unmarshal([]byte(s.innards("trace report --json --callers *")), &report); err != nil {
		s.t.Fatal(err)
	}
	var got []string
	for _, f := range slices.DeleteFunc(report.Functions, func(f row) bool { return f.Name == "main" }) {
		for _, from := range f.Callers {
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%d %s < %s (%s)", from.Calls, f.Name, from.Name, from.Via), " ()"))
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		s.t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestTraceNamesTailCallers(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "clang"})
	for _, flags := range []string{"-O2", "-O1 -fstack-protector-strong -fPIC -fno-plt"} {
		s.build("tail.c " + flags)
		s.wantCallers("3 fetch < main", "3 decode < fetch (tail call)", "3 execute < decode (tail call)", "3 leaves < main",
			"3 op_push < main", "3 op_add < op_push (tail call)", "3 op_halt < op_add (tail call)", "3 wrapped < wrapper (tail call)")
		wantContains(t, s.innards("trace replay"), "execute [tail call from decode]")
		wantContains(t, s.innards("trace replay --events"), "returning to the caller of decode")
	}
}

// The library is called through the PLT. Its function with no hooks jumps to one of its own, and another to a callback.
func TestTraceNamesTailCallersInLibraries(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.Write("lib.c", `#include "case.h"
		CALLED int inner(int n) { return n + 1; }
		CALLED int direct(int n) { return n + 2; }
		UNTRACED int outer(int n) { return inner(2 * n); }
		UNTRACED int apply(int (*f)(int)) { return f(1); }`)
	s.Write("main.c", `int outer(int), direct(int), apply(int (*)(int));
		static int callback(int n) { return n; }
		int main(void) { return outer(1) + direct(1) + apply(callback) != 7; }`)
	s.Do("gcc -O2 -g -finstrument-functions -shared -fPIC lib.c -o lib.so")
	s.build("main.c ./lib.so")
	s.wantCallers("1 inner < outer (tail call)", "1 direct < main", "1 callback < apply (inferred tail call)")
}

func TestTraceNamesTwins(t *testing.T) {
	const folding = "twins.c -ffunction-sections -Wl,--icf=all"
	for _, b := range []nestingBuild{{cc: "gcc", flags: "-O2 -gdwarf-4 -fuse-ld=gold"}, {cc: "clang", flags: "-O2 -fuse-ld=lld"}} {
		t.Run(b.cc, func(t *testing.T) {
			testkit.Tool(t, "ld."+b.flags[strings.LastIndex(b.flags, "=")+1:])
			s := newNestingShell(t, b)
			s.build(folding)
			s.wantCallers("3 balance < main", "5 state < main", "1 balance or state < main",
				"1 count_in < main", "2 count_out < main", "3 tick < count_in or count_out")

			// With no call sites to tell them apart, a name selects every call that may be its own.
			s.build(folding + " -Wl,--strip-debug")
			s.record("")
			for filter, isKept := range map[string]bool{"--only state": true, "--exclude state": true, "--exclude state,balance": false} {
				if got := s.innards("trace report --json " + filter); strings.Contains(got, `"twins":["balance","state"]`) != isKept {
					t.Errorf("%s gives %s", filter, got)
				}
			}
		})
	}
}

// The hooks of these functions are told the address of a stub in the PLT.
func TestTraceNamesFunctionsBehindStubs(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.Write("lib.c", "int shared(int n) { return n; }\n")
	s.Write("main.c", `int shared(int);
		int (*volatile pointer)(int);
		#ifdef __x86_64__
		__attribute__((target_clones("avx2", "default")))
		#endif
		int sum(int n) { return n * 2; }
		int main(void) { pointer = shared; return sum(0) + pointer(0); }`)
	s.Do("gcc -O2 -g -finstrument-functions -shared -fPIC lib.c -o lib.so")
	for _, flags := range []string{"-pie -fPIE", "-no-pie -fno-PIE"} {
		s.build("main.c ./lib.so " + flags)
		s.wantCallers("1 sum < main", "1 shared < main")
		wantContains(t, s.innards("trace report --json --only shared"), `lib.so","file":"`+s.Path("lib.c"))
	}
}

func TestTracePluginsThatBindPastTheHooks(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O1"})
	s.Write("plugin.c", "__attribute__((constructor)) static void begin(void) {}\nvoid filter(void) {}\n")
	s.Write("main.c", `#define _GNU_SOURCE
		#include <dlfcn.h>
		int main(int argc, char **argv) {
			void *plugin = argc > 1 ? dlmopen(LM_ID_NEWLM, "./plugin.so", RTLD_NOW) : dlopen("./plugin.so", RTLD_LAZY | RTLD_DEEPBIND);
			((void (*)(void))dlsym(plugin, "filter"))();
			return argc > 2 && dlclose(plugin);
		}`)
	s.Do("gcc -g -finstrument-functions -shared -fPIC plugin.c -o plugin.so")
	s.build("main.c")
	s.wantTrees("", "main{ begin filter }")
	for _, arguments := range []string{"apart", "apart closed"} {
		s.says(0, "trace record ./prog "+arguments, "plugin.so was opened with dlmopen")
	}
}

func TestTraceTellsAFunctionFromItsWrapper(t *testing.T) {
	s := newShell(t)
	s.Write("lib.c", "int send_it(void) { return 0; }")
	s.Write("main.c", `#define _GNU_SOURCE
		#include <dlfcn.h>
		int send_it(void) { return ((int (*)(void))dlsym(RTLD_NEXT, "send_it"))(); }
		int main(void) { return send_it(); }`)
	s.Do("gcc -g -finstrument-functions -fPIC -shared -o lib.so lib.c")
	s.Do("gcc -g -finstrument-functions -o prog main.c -Wl,--no-as-needed ./lib.so")
	s.innards("trace record ./prog")
	if report := s.innards("trace report --json"); strings.Count(report, `"name":"send_it"`) != 2 || !strings.Contains(report, "lib.c") {
		t.Error(report)
	}
}

// The compiler ends two inlined functions with one call instruction.
func TestTraceNamesTheCallersOfAMergedCall(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "clang", flags: "-O2"})
	s.Write("main.c", `#include "case.h"
		volatile int sink;
		CALLED void store(int n) { sink = n; }
		INLINED void put_int(int n) { sink++; store(n + 1); }
		INLINED void put_bool(int n) { store(!n); }
		CALLED void put(int kind, int n) { if (kind) put_int(n); else put_bool(n); }
		int main(void) { for (sink = 0; sink < 3;) put(sink >= 0, sink); put(sink < 0, 1); return 0; }`)
	s.build("main.c")
	s.wantCallers("4 put < main", "3 put_int < put", "1 put_bool < put", "3 store < put_int", "1 store < put_bool")
}
