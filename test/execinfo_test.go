package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/symbolize"
)

// cTarget is a compiler, and how its programs are run.
type cTarget struct {
	name, cc, runner string
}

func cTargets() []cTarget {
	return []cTarget{
		{name: "gcc", cc: "gcc"},
		{name: "musl", cc: "musl-gcc"},
		{name: "aarch64", cc: "aarch64-linux-gnu-gcc -mbranch-protection=standard", runner: "qemu-aarch64 -cpu max,pauth-impdef=on -L /usr/aarch64-linux-gnu"},
		{name: "clang-ubsan", cc: "clang -fsanitize=undefined -fsanitize-trap=undefined"},
	}
}

// execinfoBuilds holds a function for each target that builds its runtime once.
var execinfoBuilds sync.Map

// execinfoShell builds the programs of testdata/backtrace against one target's runtime.
type execinfoShell struct {
	shell
	cTarget
	runtime string // the folder
}

func newExecinfoShell(t *testing.T, target cTarget) execinfoShell {
	s := execinfoShell{newShell(t), target, filepath.Join(filepath.Dir(innards), "execinfo-"+target.name)}
	if runtime.GOOS != "linux" {
		t.Skip("the runtime is for Linux")
	}
	words := strings.Fields(target.cc)
	words[0] = testkit.Tool(t, words[0])
	build, _ := execinfoBuilds.LoadOrStore(target.name, sync.OnceValues(
		exec.Command(innards, "runtime", "build", "-o", s.runtime, "--cc", strings.Join(words, " ")+" -Werror").CombinedOutput))
	if output, err := build.(func() ([]byte, error))(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if err := os.CopyFS(s.Root, os.DirFS("testdata/backtrace")); err != nil {
		t.Fatal(err)
	}
	return s
}

func onCTargets(t *testing.T, names string, test func(s execinfoShell)) {
	t.Parallel()
	for _, target := range cTargets() {
		if names == "all" || slices.Contains(strings.Fields(names), target.name) {
			t.Run(target.name, func(t *testing.T) { test(newExecinfoShell(t, target)) })
		}
	}
}

// compile leaves the sanitizer to the runtime, since the programs misbehave on purpose.
func (s execinfoShell) compile(args string) {
	s.t.Helper()
	cc, _, _ := strings.Cut(s.cc, " -fsanitize")
	s.Do(cc + " -I" + s.runtime + "/include " + args)
}

// link makes "prog", with the static library if the flags ask for a static program.
func (s execinfoShell) link(args string) {
	s.t.Helper()
	if !strings.Contains(args, "-static") {
		args += " -Wl,-rpath," + s.runtime + "/lib"
	}
	s.compile("-g -pthread -o prog " + args + " -L" + s.runtime + "/lib -lexecinfo")
}

// start runs "prog" without a core file. A signal gives the status that a shell would.
func (s execinfoShell) start(args string) testkit.Result {
	s.t.Helper()
	if s.runner != "" {
		testkit.Tool(s.t, strings.Fields(s.runner)[0])
	}
	return s.Try("sh", "-c", "ulimit -c 0; ulimit -s 1024; "+s.runner+" ./prog "+args+"; exit $?")
}

func (s execinfoShell) passes(args string) string {
	s.t.Helper()
	r := s.start(args)
	if r.Status != 0 {
		s.t.Fatalf("exit status %d\n%s%s", r.Status, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// functions names the frames of a text that lie in the test's own source, leaving out repeats.
func (s execinfoShell) functions(text string) string {
	s.t.Helper()
	f, err := symbolize.Open(s.Path("prog"), symbolize.Options{})
	if err != nil {
		s.t.Fatal(err)
	}
	defer f.Close()
	var names []string
	for _, match := range regexp.MustCompile(`/prog(\(?)\+0x(\w+)\)`).FindAllStringSubmatch(text, -1) {
		address, _ := strconv.ParseUint(match[2], 16, 64)
		frames, _ := f.Frames(address - uint64(len(match[1]))) // glibc's form has return addresses
		if len(frames) > 0 && strings.HasPrefix(frames[len(frames)-1].File, s.Root) {
			names = append(names, frames[len(frames)-1].Function)
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

func (s execinfoShell) wantFunctions(what, text, want string) {
	s.t.Helper()
	if got := s.functions(text); got != want {
		s.t.Errorf("%s: got %q, want %q, from:\n%s", what, got, want, text)
	}
}

// linkings lists the ways in which a target's programs are built.
func (s execinfoShell) linkings() []string {
	switch s.name {
	case "gcc":
		return []string{"-O0", "-O2", "-O0 -static", "-O2 -static", "-O2 -static-pie"}
	case "musl":
		return []string{"-O0", "-O2", "-O0 -static", "-O2 -static"}
	case "aarch64":
		return []string{"-O0", "-O2 -static"}
	}
	return []string{"-O2"}
}

func TestExecinfoContract(t *testing.T) {
	onCTargets(t, "all", func(s execinfoShell) {
		s.link("-O2 -static -Wl,--wrap=malloc contract.c")
		s.passes("")
	})
}

func TestExecinfoAddressesEqualGlibcs(t *testing.T) {
	onCTargets(t, "gcc aarch64 clang-ubsan", func(s execinfoShell) {
		for _, flags := range s.linkings() {
			s.link(flags + " shapes.c")
			s.passes("")
		}
	})
}

// glibc still has its own functions under other names, so one process prints both texts.
func TestExecinfoTextEqualsGlibcs(t *testing.T) {
	onCTargets(t, "gcc", func(s execinfoShell) {
		s.Write("both.c", `#include "check.h"
			char **__backtrace_symbols(void *const *, int);
			void __backtrace_symbols_fd(void *const *, int, int);
			void __real_backtrace_symbols_fd(void *const *, int, int);
			void __wrap_backtrace_symbols_fd(void *const *frames, int count, int fd) {
				__real_backtrace_symbols_fd(frames, count, fd);
				char **lines = __backtrace_symbols(frames, count);
				for (int i = 0; i < count; i++) dprintf(2, "%s\n", lines[i]);
				__backtrace_symbols_fd(frames, count, 2);
			}`)
		for _, flags := range []string{"-pie", "-rdynamic", "-no-pie -fno-pic", "-no-pie -rdynamic", "-rdynamic -Wl,--hash-style=sysv"} {
			s.link("-Os -Wl,--wrap=backtrace_symbols_fd formats.c both.c " + flags)
			if r := s.start(""); r.Stdout != r.Stderr || !strings.Contains(r.Stdout, "__libc_start_main+0x") {
				s.t.Errorf("%s: we print\n%s\nand glibc\n%s", flags, r.Stdout, r.Stderr)
			}
		}
	})
}

func TestExecinfoTextLeadsToTheSource(t *testing.T) {
	onCTargets(t, "gcc musl aarch64", func(s execinfoShell) {
		for _, flags := range s.linkings() {
			s.link(flags + " -fno-align-functions formats.c")
			text := s.passes("")
			inMemory, _, _ := strings.Cut(text, "[0x1234]\n[(nil)]\n")
			s.wantFunctions(flags, inMemory, "show hidden visible main")
			wantContains(s.t, text, "[0x1234]\n[0x0]\n")
		}
	})
}

func TestExecinfoInAbortFromFree(t *testing.T) {
	onCTargets(t, "gcc aarch64", func(s execinfoShell) {
		for _, flags := range s.linkings() {
			s.link(flags + " malloc_deadlock.c")
			r := s.start("")
			s.wantFunctions(flags, r.Stdout, "print_backtrace corrupt main")
			if r.Status != 3 {
				s.t.Errorf("%s: exit status %d", flags, r.Status)
			}
		}
	})
}

func TestExecinfoScansCodeWithoutCFI(t *testing.T) {
	onCTargets(t, "all", func(s execinfoShell) {
		s.compile("-O2 -fno-asynchronous-unwind-tables -fno-unwind-tables -c no_cfi.c")
		for _, flags := range s.linkings() {
			s.link(flags + " scan.c no_cfi.o")
			s.wantFunctions(flags, s.passes(""), "callback outer main")
		}
	})
}

func TestExecinfoAtEveryInstruction(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only x86 lets a program step itself")
	}
	onCTargets(t, "gcc musl", func(s execinfoShell) {
		for _, flags := range []string{"-O0", "-O2 -static"} {
			s.link(flags + " single_step.c")
			// The instructions that set the trap flag have no CFI of their own.
			if right, _ := strconv.Atoi(strings.TrimSpace(s.passes(""))); right < 995 {
				s.t.Errorf("%s: only %d backtraces in 1000 were right", flags, right)
			}
		}
	})
}

func (s execinfoShell) compilePlugins() {
	s.compile("-O2 -fPIC -c -DFRAME_SIZE=16 -o small.o plugin.c")
	s.compile("-O2 -fPIC -c -DFRAME_SIZE=96 -o large.o plugin.c")
}

func (s execinfoShell) linkPlugins(flags string) {
	s.compile("-shared -o small.so small.o " + flags)
	s.compile("-shared -o large.so large.o " + flags)
}

func TestExecinfoAfterDlclose(t *testing.T) {
	onCTargets(t, "gcc musl aarch64 clang-ubsan", func(s execinfoShell) {
		s.link("-O2 reload.c")
		s.Do("mv prog new-loader")
		// This hides _dl_find_object, as if glibc were older than 2.35.
		s.link("-O2 reload.c -Wl,--wrap=_dl_find_object " + s.runtime + "/lib/libexecinfo.a")
		s.Do("mv prog old-loader")
		s.compilePlugins()
		for _, flags := range []string{"-Wl,--build-id", "-Wl,--build-id=none", "-Wl,--no-eh-frame-hdr"} {
			s.linkPlugins(flags)
			for _, program := range []string{"new-loader", "old-loader"} {
				s.Do("ln -f " + program + " prog")
				if got := s.passes(""); s.name == "gcc" && got != "same address\n" {
					s.t.Errorf("the libraries did not share an address, so nothing was shown: %s", got)
				}
			}
		}
	})
}

func TestExecinfoUnderAProfiler(t *testing.T) {
	onCTargets(t, "gcc musl aarch64 clang-ubsan", func(s execinfoShell) {
		s.compilePlugins()
		s.linkPlugins("")
		s.link("-O2 stress.c")
		s.passes("100")
	})
}

func TestExecinfoOnARandomStack(t *testing.T) {
	onCTargets(t, "all", func(s execinfoShell) {
		for _, flags := range []string{"-O2", "-O2 -static"} {
			s.link(flags + " random_stack.c")
			s.passes("500")
		}
	})
}
