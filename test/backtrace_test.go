//go:build linux

package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// threadStack is a thread of backtrace --json.
type threadStack struct {
	TID, Signal int
	Stopped     string
	Frames      []struct {
		PC, Module, Function, File, Prototype string
		Line                                  int
		Inlined, Inferred                     bool
		FoundBy                               string `json:"found_by"`
	}
}

// stacks runs backtrace --json, which may warn.
func (s shell) stacks(args string) []threadStack {
	s.t.Helper()
	r := s.try("backtrace --json " + args)
	var report struct{ Threads []threadStack }
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || r.Status != 0 {
		s.t.Fatalf("backtrace %s: status %d, %v\n%s", args, r.Status, err, r.Stderr)
	}
	return report.Threads
}

// calls lists the functions that are among the given ones, or all if none is given.
func (t threadStack) calls(among ...string) string {
	var names []string
	for _, f := range t.Frames {
		if name, _, _ := strings.Cut(f.Function, "."); among == nil || slices.Contains(among, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func (s shell) buildCrasher(cc, source string) {
	s.t.Helper()
	if err := os.CopyFS(s.Root, os.DirFS("testdata/cores")); err != nil {
		s.t.Fatal(err)
	}
	s.Do(cc + " -pthread -o app " + source)
}

// kernelCore crashes the program, and leaves the file "core". Where the kernel
// sends cores elsewhere, gdb stands in for it.
func (s shell) kernelCore(argument string, stackKB int) {
	s.t.Helper()
	_ = os.Remove(s.Path("core"))
	if pattern, _ := os.ReadFile("/proc/sys/kernel/core_pattern"); string(pattern) == "core\n" {
		s.Try("sh", "-c", fmt.Sprintf("ulimit -c unlimited && ulimit -s %d && exec ./app %s", stackKB, argument))
	}
	if _, err := os.Stat(s.Path("core")); err != nil {
		s.gdbCore(argument)
	}
}

func (s shell) gdbCore(argument string) {
	s.t.Helper()
	commands := []string{"-ex", "run " + argument, "-ex", "gcore core", "app"}
	if argument == "handler" {
		commands = slices.Insert(commands, 0, "-ex", "handle SIGSEGV nostop pass")
	}
	s.gdb(commands...)
}

// gdb reads no separate debug files, from which it would make up frames for tail calls.
func (s shell) gdb(args ...string) string {
	s.t.Helper()
	return s.Run("gdb", append([]string{"-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debug-file-directory"}, args...)...)
}

const arm64Root = "/usr/aarch64-linux-gnu"

func (s shell) qemuCore(argument string) {
	s.t.Helper()
	// With a folder in its way, the kernel does not dump qemu itself as well.
	qemu := testkit.Tool(s.t, "qemu-aarch64") + " -L " + arm64Root + " -s 256K ./app " + argument
	r := s.Try("sh", "-c", "rm -rf core; mkdir core; ulimit -c 200000 && exec "+qemu)
	cores, _ := filepath.Glob(s.Path("qemu_app_*.core"))
	if len(cores) != 1 {
		s.t.Skipf("qemu wrote no core: %s", r.Stderr)
	}
	s.Do("rmdir core")
	s.Do("mv " + cores[0] + " core")
}

// wantCrashes checks each crash of crash.c: its own functions in order, with none missing and none made up.
func (s shell) wantCrashes(dump func(argument string), flags string) {
	own := []string{"handler", "catch_faults", "with_alloca", "realigned", "victim", "outer", "main"}
	for _, c := range []struct {
		how, calls string
		signal     int
	}{
		{"store", "victim outer main", 11},
		{"null", "victim outer main", 11},
		{"abort", "victim outer main", 6},
		{"strlen", "victim outer main", 11},
		{"alloca", "with_alloca victim outer main", 6},
		{"realigned", "realigned victim outer main", 11},
		{"handler", "handler victim outer main", 6},
		{"overflow", "victim outer main", 11},
	} {
		dump(c.how)
		got := s.stacks("core " + flags)[0]
		if got.calls(own...) != c.calls || got.Signal != c.signal || got.Stopped != "" {
			s.t.Errorf("%s: signal %d in %.300s (%s), want signal %d in %s", c.how, got.Signal, got.calls(), got.Stopped, c.signal, c.calls)
		}
	}
}

const noCFI = " -fno-asynchronous-unwind-tables -fno-unwind-tables"

func TestBacktraceOfEachCrash(t *testing.T) {
	withEach(t, []string{
		"gcc -O2 -g", "gcc -O0 -static", "clang -O2 -g -fuse-ld=lld", "gcc -O2" + noCFI,
		"musl-gcc -O2 -g", "musl-gcc -O0 -g", "musl-gcc -O2 -g -static", "musl-gcc -O0 -static" + noCFI,
	}, func(s shell, cc string) {
		s.buildCrasher(cc, "crash.c")
		s.wantCrashes(func(how string) { s.kernelCore(how, 256) }, "")
	})
}

func TestBacktraceOfAArch64UnderQEMU(t *testing.T) {
	const signed = "aarch64-linux-gnu-gcc -O2 -mbranch-protection=standard"
	withEach(t, []string{signed + " -g", signed + " -static" + noCFI}, func(s shell, cc string) {
		s.buildCrasher(cc, "crash.c")
		s.wantCrashes(s.qemuCore, "-e app --sysroot "+arm64Root)
		wantContains(s.t, s.try("backtrace core -e app").Stderr, "app: assumed to be the file that ran")
	})
}

func TestBacktraceEqualsGDB(t *testing.T) {
	withEach(t, []string{"kernel", "gcore"}, func(s shell, writer string) {
		s.buildCrasher("gcc -O2 -g", "threads.c")
		if writer == "gcore" {
			s.gdbCore("crash")
		} else {
			s.kernelCore("crash", 8192)
		}
		said := s.gdb("-ex", "set backtrace past-main on", "-ex", "set print frame-info location-and-address", "-ex", "thread apply all bt", "app", "core")
		frameLine := regexp.MustCompile(`(?m)^#\d+ +0x0*([0-9a-f]+) in (\S+) \(.*\)(?: at threads.c:(\d+))?`)
		theirs := map[string][]string{}
		for _, thread := range strings.Split(said, "\nThread ")[1:] {
			tid := regexp.MustCompile(`LWP (\d+)`).FindStringSubmatch(thread)[1]
			for _, m := range frameLine.FindAllStringSubmatch(thread, -1) {
				theirs[tid] = append(theirs[tid], "0x"+m[1])
				if m[3] != "" {
					theirs[tid] = append(theirs[tid], m[2]+":"+m[3])
				}
			}
		}
		threads := s.stacks("core")
		if len(threads) != 33 || threads[0].Signal != 11 || threads[0].Frames[0].Function != "main" || threads[1].Signal != 0 {
			t.Fatalf("%d threads, the first with signal %d in %s", len(threads), threads[0].Signal, threads[0].calls())
		}
		for _, thread := range threads {
			var ours []string
			for _, f := range thread.Frames {
				if f.Module != "app" && f.Inlined {
					continue // known only from the C library's debug file
				}
				ours = append(ours, f.PC)
				if filepath.Base(f.File) == "threads.c" {
					ours = append(ours, fmt.Sprintf("%s:%d", f.Function, f.Line))
				}
			}
			if want := theirs[fmt.Sprint(thread.TID)]; !slices.Equal(ours, want) {
				s.t.Fatalf("thread %d:\n%v\ngdb has:\n%v", thread.TID, ours, want)
			}
		}
		wantContains(s.t, s.innards("backtrace core"), "33 threads", "got SIGSEGV at address 0x0\n", "\n32 threads with the same stack: ", "repeats 19 more times")
		if full := s.innards("backtrace core --full"); strings.Count(full, " descend at ") != 32*21 {
			s.t.Errorf("--full leaves frames out:\n%.2000s", full)
		}
	})
}

func TestBacktraceAfterEmbedAndStrip(t *testing.T) {
	s := newShell(t)
	s.buildCrasher("gcc -O2 -g -fno-ipa-sra -fno-ipa-cp", "crash.c")
	s.innards("embed --strip app")
	s.kernelCore("store", 8192)
	before, _, _ := strings.Cut(string(s.Read("crash.c")), "the faulting line")
	line := strings.Count(before, "\n") + 1
	wantContains(t, s.innards("backtrace core --prototypes"),
		fmt.Sprintf(" store at %s:%d (inlined)\n", s.Path("crash.c"), line), " int victim(const char *) at ", " int main(int, char **) at ")
	shape := fmt.Sprintf(`^\{"schema":1,"cause":\{[^}]*\},"threads":\[\{"tid":\d+,"signal":11,"frames":\[\{"pc":"0x[0-9a-f]+","module":"app","function":"store",`+
		`"file":"[^"]*crash.c","line":%d,"inlined":true,"inferred":false,"found_by":"registers"\},`, line)
	if text := s.innards("backtrace core --json"); !regexp.MustCompile(shape).MatchString(text) {
		t.Errorf("unexpected JSON: %s", text)
	}
}

func TestBacktraceOfCoroutineEndsAtItsStart(t *testing.T) {
	s := newShell(t)
	s.buildCrasher("gcc -O2 -g -static", "coroutine.c")
	s.kernelCore("", 8192)
	if got := s.stacks("core")[0]; !strings.HasPrefix(got.calls(), "coroutine __start") || len(got.Frames) != 2 || got.Stopped != "" {
		t.Errorf("a coroutine is in %s (%s)", got.calls(), got.Stopped)
	}
}

func TestBacktraceOfUnusualStacks(t *testing.T) {
	s := newShell(t)
	s.buildCrasher("gcc -O2 -g", "crash.c")

	s.kernelCore("overflow", 8192)
	text := s.innards("backtrace core")
	if deep := len(s.stacks("core")[0].Frames); deep < 100_000 || strings.Count(text, "\n") > 18 {
		t.Errorf("%d frames are shown as:\n%.2000s", deep, text)
	}
	wantContains(t, text, " ping at ", " pong at ", "#1 to #2 repeat ", " main at ")

	s.kernelCore("null", 8192)
	if f := s.stacks("core")[0].Frames; f[0].PC != "0x0" || f[0].Inferred || !f[1].Inferred || f[2].Inferred {
		t.Errorf("a call through a null pointer gives %+v", f)
	}

	s.kernelCore("handler", 8192)
	wantContains(t, s.innards("backtrace core"), "<signal handler called>")

	if runtime.GOARCH != "amd64" {
		return // elsewhere the return address is not just below the caller's frame
	}
	s.kernelCore("smash", 8192)
	if got := s.stacks("core")[0]; got.calls() != "store victim" || !strings.Contains(got.Stopped, "bad return address 0x41414141") {
		t.Errorf("a smashed stack gives %s (%s)", got.calls(), got.Stopped)
	}

	s.kernelCore("vdso", 8192)
	if got := s.stacks("core")[0]; got.Frames[0].Module != "[vdso]" || got.Frames[1].Inferred || got.calls("victim", "main") != "victim main" {
		t.Errorf("a fault in the vdso gives %+v", got)
	}
}
