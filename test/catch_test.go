package test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// newCatchShell has a prebuilt runtime, and "prog", which crashes and knows nothing of it.
func newCatchShell(t *testing.T, cc string) execinfoShell {
	s := newExecinfoShell(t, cTargets()[0])
	s.Env = []string{"INNARDS_RUNTIME=" + s.runtime}
	s.Do(cc + " -O2 -g -pthread -DWITHOUT_RUNTIME -I" + s.runtime + "/include -o prog crashes.c")
	return s
}

// script runs shell code in which $0 is innards.
func (s execinfoShell) script(code string) testkit.Result {
	s.t.Helper()
	return s.Try("sh", "-c", "ulimit -c 0; "+code, innards)
}

func (s execinfoShell) catches(status int, command string, phrases ...string) string {
	s.t.Helper()
	r := s.script(`exec "$0" catch -- ` + command)
	wantContains(s.t, r.Stderr, phrases...)
	if r.Status != status {
		s.t.Errorf("%s: exit status %d, want %d\n%s", command, r.Status, status, r.Stderr)
	}
	return r.Stderr
}

func (s execinfoShell) writeScript(name, text string) {
	s.t.Helper()
	if err := os.WriteFile(s.Path(name), []byte(text), 0o777); err != nil {
		s.t.Fatal(err)
	}
}

func TestCatchShowsSourceLines(t *testing.T) {
	s := newCatchShell(t, "gcc")
	want := []string{
		"*** SIGSEGV (address not mapped) at 0x0",
		fmt.Sprintf("\n#0   store at %s:%d (inlined)\n#0   victim at ", s.Path("crashes.c"), s.badStoreLine()),
		"\n#1   outer at ", "\n#2   main at ",
	}
	s.catches(139, "./prog store", want...)
	s.innards("embed --strip prog")
	s.catches(139, "./prog store", want...)
	s.catches(139, "./prog thread", "probably a stack overflow", " times]\n", " worker at ")
	s.catches(7, `sh -c './prog abort; exit 7'`, "*** SIGABRT", " victim at ")
	s.writeScript("bare-script", `./prog "$1"; exit 6`)
	s.catches(6, "./bare-script abort", "*** SIGABRT", " victim at ")

	s.Do("gcc -g -pthread -I" + s.runtime + "/include -o prog crashes.c " + s.runtime + "/lib/libexecinfo.a")
	if text := s.catches(139, "./prog store installed", " victim at "); strings.Count(text, "*** SIGSEGV") != 1 {
		t.Errorf("a program with its own copy of the handler must report once:\n%s", text)
	}
}

// The runtime was built for glibc, and serves all the same.
func TestCatchMuslProgram(t *testing.T) {
	s := newCatchShell(t, "musl-gcc")
	s.catches(134, "./prog abort", " abort (", " victim at ", " [scanned]\n", "may be wrong")
	s.catches(139, "./prog thread", "probably a stack overflow", " worker at ")
}

func TestCatchDistrustsARebuiltFile(t *testing.T) {
	s := newCatchShell(t, "gcc")
	s.Do("gcc -g -DWITHOUT_RUNTIME -I" + s.runtime + "/include -o other crashes.c")
	// The report is kept from catch until the program has been replaced.
	text := s.catches(0, `sh -c 'INNARDS_CRASH_DIR=. ./prog store; mv other prog; mv crash.* "$INNARDS_CRASH_DIR"'`, "no longer the build that crashed")
	if strings.Contains(text, "crashes.c") {
		t.Errorf("the wrong file was used:\n%s", text)
	}
}

func TestCatchExplains(t *testing.T) {
	s := newCatchShell(t, "gcc -static")
	s.catches(139, "./prog store", "statically linked", "libexecinfo.a")
	s.link("-static crashes.c")
	if text := s.catches(139, "./prog store", " victim at "); strings.Contains(text, "statically") {
		t.Errorf("a program that has the handler needs no warning:\n%s", text)
	}
	s.catches(139, `env -i /bin/sh -c 'kill -SEGV $$'`, "SIGSEGV gave no backtrace")
	s.says(127, "catch -- no-such-command", "no-such-command: command not found")
	s.says(126, "catch -- ./crashes.c", "permission denied")
	s.says(2, "catch", "missing CMD")
	s.Env = []string{"INNARDS_RUNTIME=nowhere"}
	s.says(1, "catch -- ./prog", "nowhere/lib/libexecinfo.so", "INNARDS_RUNTIME")
	s.Env = []string{"INNARDS_RUNTIME=", "CC=", "PATH=/nowhere"}
	s.says(1, "catch -- ./prog", "no C compiler", "INNARDS_RUNTIME")
}

func TestCatchPassesStreamsAndSignals(t *testing.T) {
	s := newCatchShell(t, "gcc")
	r := s.script(`echo in | "$0" catch sh -c 'cat; echo three >&3; echo err >&2; exit 5' 3>&1`)
	if r != (testkit.Result{Stdout: "in\nthree\n", Stderr: "err\n", Status: 5}) {
		t.Errorf("got %+v", r)
	}

	r = s.script(`LD_PRELOAD='libm.so.6 libdl.so.2' "$0" catch cat /proc/self/maps`)
	wantContains(t, r.Stdout, "/libm.so.6", "/libdl.so.2", "/libexecinfo.so")
	if r.Status != 0 || r.Stderr != "" {
		t.Errorf("with libraries preloaded already: exit status %d\n%s", r.Status, r.Stderr)
	}

	command := exec.Command(innards, "catch", "--", "sh", "-c", "echo ready; exec sleep 60")
	command.Env = append(os.Environ(), s.Env...)
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(output).ReadString('\n')
	_ = command.Process.Signal(syscall.SIGTERM)
	_ = command.Wait()
	if command.ProcessState.ExitCode() != 128+int(syscall.SIGTERM) {
		t.Errorf("after SIGTERM: %v", command.ProcessState)
	}
}

func TestCatchBuildsIntoAPrivateCache(t *testing.T) {
	s := newCatchShell(t, "gcc")
	// Real builds are slow, so this compiler links by copying a library that was built before.
	s.writeScript("cc", `#!/bin/sh
		case "$*" in
		--version) cat `+s.Path("version")+`;;
		*-shared*) while [ "$1" != -o ]; do shift; done; cp `+s.runtime+`/lib/"${2##*/}" "$2";;
		esac`)
	s.Write("version", "1")
	// $CC is for what the command builds, and must not be taken for what is preloaded into it.
	s.Env = []string{"INNARDS_RUNTIME=", "CC=musl-gcc", "PATH=" + s.Root + ":" + os.Getenv("PATH"), "XDG_CACHE_HOME=" + s.Path("my cache")}
	r := s.script(`"$0" catch ./prog store & "$0" catch ./prog store; wait`)
	if strings.Count(r.Stderr, " victim at ") != 2 {
		t.Errorf("two runs that build at once:\n%s", r.Stderr)
	}
	built, _ := filepath.Glob(s.Path("my cache/innards/runtime/*/libexecinfo.so"))
	if len(built) != 1 {
		t.Fatalf("the cache holds %q", built)
	}
	before, _ := os.Stat(built[0])
	s.catches(139, "./prog store", " victim at ")
	if after, _ := os.Stat(built[0]); !os.SameFile(before, after) {
		t.Error("the library was built again")
	}
	if err := os.Truncate(built[0], 3000); err != nil {
		t.Fatal(err)
	}
	s.catches(139, "./prog store", " victim at ")
	s.Write("version", "2")
	s.catches(139, "./prog store", " victim at ")
	built, _ = filepath.Glob(s.Path("my cache/innards/runtime/*/libexecinfo.so"))
	if len(built) != 2 {
		t.Errorf("after the compiler changed, the cache holds %q", built)
	}
	if err := os.Chmod(s.Path("my cache/innards/runtime"), 0o777); err != nil {
		t.Fatal(err)
	}
	s.says(1, "catch ./prog store", "only you can write to")
}

func TestCatchInC11ThreadsAndConstructors(t *testing.T) {
	s := newCatchShell(t, "gcc")
	s.writeAll(map[string]string{
		"c11.c": `#include <threads.h>
			int dive(int n) { volatile char room[99]; room[0] = n; return dive(n + 1) + room[0]; }
			int run(void *deep) { return deep ? dive(0) : 42; }
			int main(int count, char **v) { thrd_t t; thrd_create(&t, run, v[1]); thrd_join(t, &count); return count; }`,
		"early.c": "int *nowhere;\n__attribute__((constructor)) static void early(void) { *nowhere = 1; }",
	})
	s.sh(`gcc -g -pthread -o c11 c11.c; gcc -g -shared -fPIC -o early.so early.c; gcc -pthread -o late c11.c -Wl,--no-as-needed ./early.so
		gcc -pthread -fsanitize=address -o sanitized c11.c; gcc -pthread -fsanitize=undefined -static-libubsan -o checked c11.c`)
	s.catches(139, "./c11 deep", "probably a stack overflow", " run at ")
	s.catches(0, "sh -c './late; true'", "#0   early at "+s.Path("early.c")+":2")
	for _, program := range []string{"./c11", "./sanitized", "./checked"} {
		if said := s.catches(42, program); said != "" {
			t.Errorf("%s: %s", program, said)
		}
	}
}

func TestCatchInAKeyDestructor(t *testing.T) {
	s := newCatchShell(t, "gcc")
	s.Write("key.c", `#include <pthread.h>
		pthread_key_t key;
		int dive(int n) { volatile char room[99]; room[0] = n; return dive(n + 1) + room[0]; }
		void tidy(void *value) { dive(0); }
		void *run(void *p) { pthread_key_create(&key, tidy); pthread_setspecific(key, &key); return p; }
		int main(void) { pthread_t t; pthread_create(&t, 0, run, 0); return pthread_join(t, 0); }`)
	s.Do("gcc -g -pthread -o key key.c")
	s.catches(139, "./key", "stack overflow", " dive at ")
}

func TestCatchDoubtsAFunctionThatLLVMMerged(t *testing.T) {
	s := newCatchShell(t, "gcc")
	s.Write("twins.c", `#define OWN __attribute__((noinline))
		OWN int left(int *p) { return *p * 5; }
		OWN int right(int *p) { return *p * 5; }
		OWN int wrapper(int *p) { return right(p); }
		int *volatile nowhere; int main(void) { return left(nowhere) + 1; }`)
	s.Do("clang -g -O2 -Xclang -fmerge-functions -o merged twins.c")
	s.Do("clang -g -O2 -o plain twins.c")
	_, frames, _ := strings.Cut(s.catches(139, "./merged"), "\n#0 ")
	if first, _, _ := strings.Cut(frames, "\n"); !strings.Contains(first, "left") || !strings.Contains(first, "uncertain") {
		t.Errorf("left was called, but the frame is %s", first)
	}
	if said := s.Try(innards, "addr2line", "-e", "plain", "right"); said.Stderr != "" || said.Status != 0 {
		t.Errorf("a wrapper is no twin: %s", said.Stderr)
	}
}
