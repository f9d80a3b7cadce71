//go:build linux

package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestTraceRecordLinkedIn builds the runtime with the program's own flags, which must not instrument it.
func TestTraceRecordLinkedIn(t *testing.T) {
	withEach(t, []string{"musl-gcc -O0 -static", "musl-gcc -O1", "clang -O2"}, func(sh shell, compiler string) {
		s := recorder{sh}
		s.innards("runtime source -o rt")
		sources, _ := filepath.Glob(s.Path("rt/src/trace/*.c"))
		s.build(compiler, strings.Join(sources, " "))
		s.Do("./subject many_forks 4")
		s.Run("env", "INNARDS_TRACE=plain", "./subject", "top")
		if got := s.tally("plain"); len(got.Functions) != 4 {
			s.t.Errorf("want main, top, middle and leaf alone, got %+v", got)
		}
		s.Run("env", "INNARDS_TRACE=relative", "./subject", "daemonize", "20000")
		s.wantCalls("relative", map[string]int{"leaf": 20000})
		s.Run("env", "INNARDS_TRACE=ring", "INNARDS_TRACE_RING=32k", "./subject", "loop", "20000")
		s.wantAccounted("ring", 20000)
		s.Run("env", "INNARDS_TRACE=limited", "INNARDS_TRACE_MAX_SIZE=200K", "./subject", "loop", "20000")
		s.wantAccounted("limited", 20000)
		s.wantLine(s.Try("env", "INNARDS_TRACE=no/such", "./subject", "top"), 0, "innards: ", "no/such: cannot make this folder")
		s.wantLine(s.Try("env", "INNARDS_TRACE=x", "INNARDS_TRACE_RING=big", "./subject", "top"), 0, "innards: ", "not a size")

		// A second copy that is preloaded does no harm, and with no compiler none is needed.
		for _, cc := range []string{"", "absent"} {
			s.Env = append(s.Env, "CC="+cc)
			s.innards("trace record ./subject many_forks 4")
			s.wantCalls("", map[string]int{"main": 1, "last": 4})
		}

		s.Write("other.c", "int main(void) { return 0; }")
		s.Do(compiler + " other.c -o subject")
		wantContains(s.t, s.try("trace report plain").Stderr, "subject has changed since it ran")
	})
}

func TestTraceRecordSaysWhyNothingWas(t *testing.T) {
	s := recorder{newShell(t)}
	s.Write("main.c", "int main(void) { return 0; }")
	s.Write("hooks.c", "void __cyg_profile_func_enter(void *f, void *c) {}\nvoid __cyg_profile_func_exit(void *f, void *c) {}")
	s.Do("gcc -c hooks.c")
	for flags, cause := range map[string]string{
		"":                               "not compiled with -finstrument-functions",
		"-finstrument-functions -static": "statically linked",
		"-finstrument-functions hooks.o": "its own __cyg_profile_func_enter",
	} {
		s.Do("gcc main.c -o prog " + flags)
		s.says(1, "trace record ./prog", "./prog: nothing was recorded", cause)
		if _, err := os.Stat(s.Path("innards.trace")); err == nil {
			t.Error("an empty trace was left")
		}
	}
	s.Do("gcc main.c -o prog -finstrument-functions -fsanitize=address")
	s.Env = append(s.Env, "ASAN_OPTIONS=detect_leaks=0")
	s.innards("trace record ./prog")
	s.wantCalls("", map[string]int{"main": 1})
	s.Env = append(s.Env, "ASAN_OPTIONS=verify_asan_link_order=1")
	wantContains(t, s.try("trace record ./prog").Stderr, "nothing was recorded: it has a sanitizer")
}

// TestTraceRecordPluginsInThreads has libraries take one another's addresses, while another thread is inside dlclose.
func TestTraceRecordPluginsInThreads(t *testing.T) {
	s := recorder{newShell(t)}
	s.Write("plugin.c", "static void NAME(void) {}\nvoid entry(void) { NAME(); }")
	s.Write("main.c", `#include <dlfcn.h>
		#include <pthread.h>
		static void *load(void *path) {
			for (int i = 0; i < 300; i++) {
				void *library = dlopen(path, RTLD_NOW);
				((void (*)(void))dlsym(library, "entry"))();
				dlclose(library);
			}
			return 0;
		}
		int main(void) {
			pthread_t other;
			pthread_create(&other, 0, load, "./alpha.so");
			load("./beta.so");
			return pthread_join(other, 0);
		}`)
	for _, name := range []string{"alpha", "beta"} {
		s.Do("gcc -finstrument-functions -shared -fPIC plugin.c -DNAME=" + name + " -o " + name + ".so")
	}
	s.Do("gcc -finstrument-functions -pthread main.c -o prog")
	s.innards("trace record ./prog")
	s.wantCalls("", map[string]int{"alpha": 300, "beta": 300})
}

func TestTraceRuntimeLetsAStaticProgramUnload(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-static", isLinked: true})
	s.Write("plugin.c", "int plugin;")
	s.Write("main.c", `#include <dlfcn.h>
		int main(void) {
			void *plugin = dlopen("./plugin.so", RTLD_NOW);
			return !plugin || dlclose(plugin) || dlopen("./plugin.so", RTLD_NOW | RTLD_NOLOAD);
		}`)
	s.Do("gcc -shared -fPIC plugin.c -o plugin.so")
	s.build("main.c")
	s.Do("./prog")
}

func TestTraceRecordSaysWhyCallsAreMissing(t *testing.T) {
	s := recorder{newShell(t)}
	s.build("gcc", "")
	s.says(0, "trace record ./subject bare_thread 1000", "events were lost: a child of clone shared")
	// With a ring, the trace fills up only after the command has ended.
	s.says(1, "trace record --ring 1M -o /dev/full ./subject top", "nothing was recorded: the disk was full")
	s.says(0, "trace record --ring 8M --max-size 10K ./subject loop 100000", "events were lost: the size limit was reached")
	s.says(1, "trace record --only absent ./subject top", "left out every call")
}

func TestTraceRecordNamesStrippedCallers(t *testing.T) {
	s := recorder{newShell(t)}
	s.build("gcc", "-s")
	wantContains(t, s.innards("trace run --events ./subject top"), "ENTER: subject+0x", "called from subject+0x")
}

// TestTraceRecordPauseNeedsNoLibrary leaves the hooks out, as a release build does.
func TestTraceRecordPauseNeedsNoLibrary(t *testing.T) {
	compilers := []string{"musl-gcc -static -std=c89", "musl-gcc", "g++ -Wold-style-cast -Wzero-as-null-pointer-constant", "clang -x c++ -Wold-style-cast"}
	withEach(t, compilers, func(s shell, compiler string) {
		s.innards("runtime source -o rt")
		s.Write("main.c", "#include <innards.h>\nint main(void) { innards_trace_pause(); innards_trace_resume(); return 0; }\n")
		s.Do(compiler + " -Wall -Wextra -Wpedantic -Werror -Irt/include main.c -o prog")
		s.Do("./prog")
	})
}

// tracerOrder lists the tracer's files from the top down, as its runtime.h does.
var tracerOrder = []string{
	"asan", "hooks", "arguments", "confine", "start", "fork", "verdicts", "deferred", "peek", "sites", "plans", "modules", "binding", "site_table", "process", "live", "stream", "chunks", "ring", "folder", "seccomp", "clock", "settings", "state",
}

func TestTracerCallsPointDown(t *testing.T) {
	s := newShell(t)
	s.innards("runtime source -o rt")
	sources, _ := filepath.Glob(s.Path("rt/src/trace/*.c"))
	if len(sources) != len(tracerOrder) {
		t.Fatalf("the order has %d of the files %v", len(tracerOrder), sources)
	}
	definedIn := map[string]string{}
	for _, file := range tracerOrder {
		s.Do("gcc -c -Irt/include rt/src/trace/" + file + ".c")
		for _, symbol := range strings.Fields(s.Do("nm --just-symbols --undefined-only " + file + ".o")) {
			if above, isAbove := definedIn[symbol]; isAbove {
				t.Errorf("%s.c uses %s of %s.c, which is above it", file, symbol, above)
			}
		}
		for _, symbol := range strings.Fields(s.Do("nm --just-symbols --defined-only --extern-only " + file + ".o")) {
			definedIn[symbol] = file
		}
	}
	if definedIn["__cyg_profile_func_enter"] != "hooks" {
		t.Errorf("nm listed %v", definedIn)
	}
}
