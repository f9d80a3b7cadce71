package test

import (
	"debug/elf"
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

func TestExecinfoCrashes(t *testing.T) {
	crashes := []struct {
		how, functions string
		status         int
		says           string
	}{
		{"store", "victim outer main", 139, "*** SIGSEGV (address not mapped) at 0x0 in process "},
		{"null", "victim outer main", 139, "\n#0 0x0\n"},
		{"abort", "victim outer main", 134, "*** SIGABRT in process "},
		{"libc", "victim outer main", 139, "*** SIGSEGV"},
		{"stdio", "victim outer main", 139, "*** SIGSEGV"},
		{"smash", "victim", 139, "\nstopped: bad return address\n"},
		{"overflow", "victim outer main", 139, "probably a stack overflow"},
	}
	onCTargets(t, "all", func(s execinfoShell) {
		for _, flags := range s.linkings() {
			s.link(flags + " crashes.c")
			for _, c := range crashes {
				what := flags + " " + c.how
				r := s.start(c.how + " installed")
				s.wantFunctions(what, r.Stderr, c.functions)
				wantContains(s.t, r.Stderr, c.says)
				if r.Status != c.status || (c.how != "smash" && strings.Contains(r.Stderr, "stopped")) {
					s.t.Errorf("%s: exit status %d after:\n%s", what, r.Status, r.Stderr)
				}
				if c.how == "overflow" {
					c.functions = "victim" // the buffer holds no more
				}
				s.wantFunctions(what+" with its own handler", s.start(c.how+" own").Stdout, "print_backtrace "+c.functions)
			}
		}
	})
}

func TestExecinfoHandler(t *testing.T) {
	onCTargets(t, "gcc musl", func(s execinfoShell) {
		s.link("-O2 -Wl,--build-id=0x00c0ffee12345678 crashes.c")
		if r := s.start("store"); strings.Contains(r.Stderr, "***") {
			s.t.Errorf("the handler was not asked for:\n%s", r.Stderr)
		}
		r := s.start("store both")
		s.wantFunctions("over an earlier handler", r.Stderr, "victim outer main")
		if r.Status != 3 {
			s.t.Errorf("the earlier handler did not end the program: exit status %d", r.Status)
		}
		s.Env = []string{"INNARDS_CRASH=1"}
		r = s.start("raise")
		if r.Status != 135 {
			s.t.Errorf("a signal that would not recur gave exit status %d", r.Status)
		}
		wantContains(s.t, r.Stderr, "*** SIGBUS in", "(BuildId: 00c0ffee12345678)")
		if strings.Contains(r.Stderr, " [scanned]") != (s.name == "musl") {
			s.t.Errorf("frames must be marked as scanned with musl, and only then:\n%s", r.Stderr)
		}
		wantContains(s.t, s.start("overflow").Stderr, " times]\n")
		r = s.start("mutual")
		wantContains(s.t, r.Stderr, " frames left out\n")
		if !strings.HasSuffix(s.functions(r.Stderr), "ping victim outer main") {
			s.t.Errorf("the outer frames are missing:\n%s", r.Stderr)
		}

		s.Write("log", s.start("store").Stderr)
		wantContains(s.t, s.try("symbolize log").Stdout, fmt.Sprintf("store at %s:%d (inlined)", s.Path("crashes.c"), s.badStoreLine()))
	})
}

func TestExecinfoWhenTheReportCannotBeWritten(t *testing.T) {
	onCTargets(t, "gcc", func(s execinfoShell) {
		s.link("crashes.c")
		s.Env = []string{"INNARDS_CRASH=1"}
		for what, script := range map[string]string{
			"a pipe with no reader": "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; (exec ./prog store 2>&4)",
			"a file at its limit":   "(ulimit -f 0; exec ./prog store 2>log)",
		} {
			if r := s.script(script + "; exit $?"); r.Status != 139 {
				s.t.Errorf("%s: exit status %d, want that of SIGSEGV", what, r.Status)
			}
		}
		r := s.script(`sh -c 'echo old >crash.$$.0; INNARDS_CRASH_DIR=. exec ./prog store'; cat crash.*.0 crash.*.1`)
		wantContains(s.t, r.Stdout, "old\n*** SIGSEGV")
	})
}

// signal() knows nothing of SA_SIGINFO, so the handler gets the number and no more.
func TestExecinfoHandlerSavedThroughSignal(t *testing.T) {
	onCTargets(t, "gcc aarch64", func(s execinfoShell) {
		s.Write("saved.c", `#include <signal.h>
			static void (*saved)(int);
			static void pass_on(int number) { ((void (*)(int, long, long))saved)(number, 1, 2); }
			int main(int argc, char **argv) {
				saved = signal(SIGSEGV, pass_on);
				if (argc > 1) signal(SIGSEGV, saved);
				return *(volatile int *)8;
			}`)
		s.link("saved.c -Wl,--no-as-needed")
		s.Env = []string{"INNARDS_CRASH=1"}
		for args, functions := range map[string]string{"": "pass_on main", "put-back": "main"} {
			r := s.start(args)
			s.wantFunctions(args, r.Stderr, functions)
			wantContains(s.t, r.Stderr, "*** SIGSEGV in process ", " [signal]\n")
			if r.Status != 139 {
				s.t.Errorf("%s: exit status %d", args, r.Status)
			}
		}
	})
}

func (s execinfoShell) badStoreLine() int {
	before, _, _ := strings.Cut(string(s.Read("crashes.c")), "the bad store")
	return strings.Count(before, "\n") + 1
}

func TestExecinfoExportsOnlyItsAPI(t *testing.T) {
	onCTargets(t, "all", func(s execinfoShell) {
		f, err := elf.Open(s.runtime + "/lib/libexecinfo.so")
		if err != nil {
			s.t.Fatal(err)
		}
		defer f.Close()
		symbols, _ := f.DynamicSymbols()
		api := map[string]bool{"backtrace": true, "backtrace_symbols": true, "backtrace_symbols_fd": true, "innards_install_crash_handler": true}
		for _, symbol := range symbols {
			isExported := symbol.Section != elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) != elf.STB_LOCAL
			if isExported && !api[symbol.Name] && symbol.Name != "_init" && symbol.Name != "_fini" {
				s.t.Errorf("%s is exported", symbol.Name)
			}
		}
		for _, name := range strings.Fields(s.Do("nm -g --defined-only -j " + s.runtime + "/lib/libexecinfo.a")) {
			if !api[name] && !strings.HasPrefix(name, "innards_") && !strings.HasSuffix(name, ".o:") {
				s.t.Errorf("%s could clash with a name in a program", name)
			}
		}
	})
}

func TestExecinfoThroughPkgConfig(t *testing.T) {
	onCTargets(t, "musl", func(s execinfoShell) {
		s.Env = []string{"PKG_CONFIG_PATH=" + s.runtime + "/lib/pkgconfig"}
		s.Do("musl-gcc -g -static -o prog formats.c " + s.Do("pkg-config --cflags --libs libexecinfo"))
		wantContains(s.t, s.functions(s.passes("")), "show hidden visible main")
	})
}

func TestExecinfoVendored(t *testing.T) {
	s := execinfoShell{shell: newShell(t)}
	s.innards("runtime source -o vendor")
	s.Write("main.c", `#include <execinfo.h>
		int main(void) { void *frames[4]; backtrace_symbols_fd(frames, backtrace(frames, 4), 1); }`)
	s.Run("sh", "-c", testkit.Tool(t, "gcc")+" -g -static -o prog main.c vendor/src/execinfo/*.c")
	s.wantFunctions("unoptimized", s.passes(""), "main")
	s.Run("sh", "-c", testkit.Tool(t, "clang")+" --target=aarch64-linux-gnu -Wall -Wextra -Werror -fsyntax-only vendor/src/execinfo/[br]*.c vendor/src/execinfo/*64.c")
}

func TestRuntimeCommandErrors(t *testing.T) {
	s := newShell(t)
	s.says(2, "runtime build", "missing -o DIR")
	s.says(1, "runtime build -o rt --cc no-such-cc", "no C compiler", "no-such-cc")
	s.says(1, "runtime build -o rt --cc "+testkit.Tool(t, "powerpc-linux-gnu-gcc"), "cannot build the C runtime", "x86-64 and AArch64")
}
