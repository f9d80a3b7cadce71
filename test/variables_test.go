//go:build linux

package test

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/internal/value"
)

// frameWithValues is a frame of backtrace --args --locals --registers --json.
type frameWithValues struct {
	PC, Function      string
	Inlined           bool
	FoundBy           string `json:"found_by"`
	Arguments, Locals []value.Variable
	Error             string `json:"variables_error"`
	Registers         map[string]string
}

// framesWithValues returns those of the first thread.
func (s shell) framesWithValues(args string) []frameWithValues {
	s.t.Helper()
	r := s.try("backtrace --json --args --locals --registers " + args)
	var report struct {
		Threads []struct{ Frames []frameWithValues }
	}
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || r.Status != 0 {
		s.t.Fatalf("backtrace %s: status %d, %v\n%s", args, r.Status, err, r.Stderr)
	}
	return report.Threads[0].Frames
}

func (s shell) buildWithVariables(cc, source string) {
	s.t.Helper()
	if err := os.CopyFS(s.Root, os.DirFS("testdata/variables")); err != nil {
		s.t.Fatal(err)
	}
	s.Do(cc + " -w -o app " + source)
}

// valuesOf gives the text of each variable that has a value, by "function name". "function *name" is an implied target.
func valuesOf(frames []frameWithValues) map[string]string {
	values := map[string]string{}
	for _, f := range frames {
		function, _, _ := strings.Cut(f.Function, ".")
		for _, v := range slices.Concat(f.Arguments, f.Locals) {
			if v.Value != nil {
				values[function+" "+v.Name] = v.Value.Text(0, false)
			} else if v.Target != nil {
				values[function+" *"+v.Name] = v.Target.Text(0, false)
			}
		}
	}
	return values
}

// wantKinds checks a core of kinds.c. What may have been optimized away must be right if it is there, unless it is among those needed.
func (s shell) wantKinds(args string, needed ...string) {
	s.t.Helper()
	got := valuesOf(s.framesWithValues(args))
	for name, want := range map[string]string{
		"crash a": "-1", "crash f": "-6", "peek colour": "GREEN", "pieces both": "{first = 21, second = 22}", "pieces calls": "41",
		"pieces below": "-7", "pieces held": "11", "pieces not_entered": "",
	} {
		if got[name] != want {
			s.t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
	for name, want := range map[string]string{
		"crash ratio": "0.25", "pieces kept": "1.5", "pieces dead": "99", "pieces half": "38.5", "peek *gone": "11", "forgetful passed": "555", "jumps on": "9",
		"pieces count": "77", "sized squares": "{0, 1, 4, 9}",
	} {
		if got[name] != want && (got[name] != "" || slices.Contains(needed, name)) {
			s.t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
}

func TestVariablesOfEachKind(t *testing.T) {
	withEach(t, []string{
		"gcc -g -O0", "clang -g -O0", "gcc -g -O2", "clang -g -O2", "gcc -gdwarf-4 -O2", "gcc -g -O2 -flto", "gcc -g -O2 -gsplit-dwarf",
		"gcc -gdwarf-4 -O2 -gsplit-dwarf", "clang -g -O2 -gsplit-dwarf", "gcc -g -O2 -DDWZ", "gcc -gdwarf-4 -O2 -fdebug-types-section",
	}, func(s shell, cc string) {
		s.buildWithVariables(cc, "kinds.c")
		if strings.HasSuffix(cc, "DWZ") {
			s.Do("cp app twin")
			s.Do("dwz -m common app twin")
		}
		needed := []string{"crash ratio", "pieces count", "pieces kept", "forgetful passed"}
		switch {
		case strings.Contains(cc, "-O0"):
			needed = append(needed, "pieces dead", "pieces half", "jumps on", "sized squares")
		case strings.HasPrefix(cc, "gcc"):
			needed = append(needed, "pieces half", "jumps on", "sized squares")
		}
		if cc == "gcc -g -O2" || strings.HasSuffix(cc, "DWZ") { // in split DWARF, gcc leaves out what such a pointer points to
			needed = append(needed, "peek *gone")
		}
		for _, argument := range []string{"", "handler"} {
			s.kernelCore(argument, 256)
			s.wantKinds("core", needed...)
		}
		// Only the call site says where the pointer led, to a function that left by a jump.
		wantContains(s.t, s.stacks("core")[0].calls(), "forgetful jumps through_pointer")
	})
}

// qemu's cores lack the vector registers, but for those in a signal's frame.
func TestVariablesOnAArch64(t *testing.T) {
	withEach(t, []string{"aarch64-linux-gnu-gcc -g -O2", "clang --target=aarch64-linux-gnu -g -O2"}, func(s shell, cc string) {
		s.buildWithVariables(cc, "kinds.c")
		s.qemuCore("handler")
		s.wantKinds("core -e app --sysroot "+arm64Root, "crash ratio", "pieces kept", "forgetful passed")
	})
}

func TestArgumentsAreTrueAtEveryInstruction(t *testing.T) {
	withEach(t, []string{"gcc -O0", "clang -O0", "gcc -O2", "clang -O2"}, func(s shell, cc string) {
		s.buildWithVariables(cc+" -g -static", "steps.c")
		s.Write("step.py", `
gdb.execute("break *leaves"); gdb.execute("run"); n = 0
while gdb.newest_frame().name() != "main":
    gdb.execute(f"gcore {n}.core"); gdb.execute("stepi"); n += 1
print("steps", n)`)
		steps, _ := strconv.Atoi(regexp.MustCompile(`steps (\d+)`).FindStringSubmatch(s.gdb("-x", "step.py", "app"))[1])
		known := 0
		for n := range steps {
			frames := s.framesWithValues(fmt.Sprintf("%d.core", n))
			for name, got := range valuesOf(frames) {
				if _, want, isFixed := strings.Cut(name, " is_"); isFixed && got != want {
					s.t.Errorf("at %s in %s, %s is %s", frames[0].PC, frames[0].Function, name, got)
				} else if isFixed {
					known++
				}
			}
		}
		if known < 2*steps {
			s.t.Errorf("only %d values in %d steps", known, steps)
		}
	})
}

func TestPrintLongDoubleWithoutItsPadding(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `__attribute__((noinline)) int scale(long double by) { int *volatile none = 0; return *none + by; }
		int main(int count, char **words) { return scale(count + 1.25L); }`)
	s.Do("clang -g -O2 -o app app.c")
	s.kernelCore("", 256)
	wantContains(t, s.innards("print core --frame 0 by"), "by = 2.25\n")
}

func TestPrintIndexesNoRowOfUnknownLength(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `int pick(int width, int grid[][width]) { int *volatile none = 0; return *none + grid[1][0]; }
		int main(void) { int grid[2][2] = {{1, 2}, {3, 4}}; return pick(2, grid); }`)
	s.Do("clang -g -o app app.c")
	s.kernelCore("", 256)
	s.says(1, "print core --frame 0 grid[1][0]", "the length of a row")
}

func TestPrintInAFrame(t *testing.T) {
	s := newShell(t)
	s.buildWithVariables("gcc -g -O2", "kinds.c")
	s.kernelCore("", 256)
	for args, want := range map[string]string{
		"count": "count = 1\n", "--frame 0 count": "count = 1\n", "--frame 1 *gone colour": "*gone = 11\ncolour = GREEN\n",
		"--frame 2 count both.second": "count = 77\nboth.second = 22\n", "--frame 3 passed": "passed = 555\n", "--frame 6 squares[3]": "squares[3] = 9\n",
	} {
		if got := s.innards("print core " + args); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
	s.says(1, "print core --frame 2 dead", "optimized out")
	s.says(1, "print core --frame 2 &count", "no address")
	s.says(1, "print core --frame 99 count", "no frame 99")
	s.says(1, "print core --thread 1 count", "no thread 1")
	s.says(1, "print core held", "--frame")
	wantContains(t, s.innards("backtrace core --args --locals --registers"), "arg   gone = <optimized out> pointing to 11", "local held = 11", "rbp 0x", "rip 0x")
	if plain := s.innards("backtrace core") + s.innards("backtrace core --json"); strings.Contains(plain, "colour") || strings.Contains(plain, "rbp") {
		t.Errorf("values are shown unasked:\n%s", plain)
	}

	s.innards("embed --strip app")
	r := s.try("backtrace core --args")
	s.wantLine(r, 1, "innards: ", "need DWARF")
	wantContains(t, r.Stdout, "forgetful", "<no debug information>")
	s.says(1, "print core --frame 2 count", "need DWARF")
}

func TestVariablesOfAMethod(t *testing.T) {
	withEach(t, []string{"g++ -g", "clang++ -g"}, func(s shell, cc string) {
		s.buildWithVariables(cc, "passed.cc")
		s.kernelCore("", 256)
		wantContains(s.t, s.innards("backtrace core --args"), "ticket = {number = 17}", "120 'x'")
		wantContains(s.t, s.innards("print core --frame 0 served ticket.number"), "served = 52", "ticket.number = 17")
	})
}

func TestEachTurnOfARecursionHasItsOwnValues(t *testing.T) {
	s := newShell(t)
	s.Write("deep.c", `int dive(int depth, int last) { return depth == last ? *(volatile int *)0 : dive(depth + 1, last) + 1; }
		int main(int argc, char **argv) { return dive(0, argc > 1 ? -1 : 9); }`)
	s.Do("gcc -g -o app deep.c")
	s.kernelCore("", 256)
	wantContains(t, s.innards("backtrace core --args"), "depth = 9", "depth = 5", "depth = 0")
	s.kernelCore("overflow", 1024)
	text := s.innards("backtrace core --args")
	wantContains(t, text, "more times", "argc = 2")
	if len(text) > 4096 {
		t.Errorf("%d bytes for one recursion", len(text))
	}
	wantContains(t, s.innards("print core --frame 10000 last"), "last = -1")
}

func TestThreadLocals(t *testing.T) {
	withEach(t, []string{"gcc", "clang -ftls-model=initial-exec", "gcc -mtls-dialect=gnu2", "musl-gcc"}, func(s shell, cc string) {
		s.buildThreadLibraries(cc)
		s.buildWithVariables(cc+" -g -pthread", "threads.c -L. -llinked -Wl,-rpath,"+s.Root)
		command := exec.Command(s.Path("app"))
		command.Dir = s.Root
		_, _ = command.StdinPipe() // it waits on this
		output, _ := command.StdoutPipe()
		if err := command.Start(); err != nil {
			s.t.Fatal(err)
		}
		s.t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
		tids, live := map[string]string{}, fmt.Sprintf("-p %d", command.Process.Pid)
		for lines := bufio.NewScanner(output); lines.Scan() && lines.Text() != ""; {
			n, tid, _ := strings.Cut(lines.Text(), " ")
			tids[n] = tid
		}
		s.gdb("-p", strconv.Itoa(command.Process.Pid), "-ex", "gcore core")
		for _, from := range testkit.Sweep([]string{live, "core"}, len(cc)) {
			ask := func(n, names string) testkit.Result {
				return s.try("print " + from + " --thread " + tids[n] + " " + names)
			}
			for _, n := range []string{"1", "2"} {
				r := ask(n, "(int)own aligned linked.n loaded.n")
				wantContains(s.t, r.Stdout+r.Stderr, strings.ReplaceAll("(int)own = N\naligned = 1N\nlinked.n = 2N\nloaded.n = 3N\n", "N", n))
			}
			wantContains(s.t, ask("0", "(int)own linked.n").Stdout, "(int)own = 7\nlinked.n = -1\n")
			if r := ask("0", "loaded.n"); cc == "gcc" {
				s.wantLine(r, 1, "innards: loaded.n: ", "has no copy")
			} else {
				wantContains(s.t, r.Stdout, "loaded.n = -1")
			}
		}
		if cc == "musl-gcc" { // which has no call frame information
			wantContains(s.t, s.try("backtrace --locals "+live).Stdout, "local thread = <not known: the frame was found by a scan")
			return
		}
		wantContains(s.t, s.try("backtrace --locals "+live).Stdout, "local n = 0", "local n = 1", "local n = 2")
		frame := slices.IndexFunc(s.framesWithValues(live), func(f frameWithValues) bool { return f.Function == "main" })
		wantContains(s.t, s.try(fmt.Sprintf("print %s --frame %d &thread", live, frame)).Stdout, "&thread = 0x")
	})
}

// addThreadPointer gives the last thread of qemu's core the note that the kernel would have written.
func (s shell) addThreadPointer(pointer []byte) {
	core, _ := os.ReadFile(s.Path("core"))
	order := binary.LittleEndian
	header := core[order.Uint64(core[32:]):] // of the first segment
	if elf.ProgType(order.Uint32(header)) != elf.PT_NOTE {
		s.t.Fatal("the notes are not first")
	}
	notes := slices.Concat(core[order.Uint64(header[8:]):][:order.Uint64(header[32:])], []byte("\x06\x00\x00\x00\x08\x00\x00\x00\x01\x04\x00\x00LINUX\x00\x00\x00"), pointer)
	order.PutUint64(header[8:], uint64(len(core)))
	order.PutUint64(header[32:], uint64(len(notes)))
	s.Write("core", string(core)+string(notes))
}

func TestThreadLocalsOnAArch64(t *testing.T) {
	s := newShell(t)
	s.Write("main.c", `#include <dlfcn.h>
		#include <stdio.h>
		__thread _Alignas(64) long own;
		void set_linked(long);
		int main(void) {
			void *pointer = __builtin_thread_pointer();
			FILE *f = fopen("pointer", "w");
			fwrite(&pointer, 8, 1, f), fclose(f);
			own = 1, set_linked(2), ((void (*)(long))dlsym(dlopen("./libloaded.so", RTLD_NOW), "set_loaded"))(3);
			__builtin_trap();
		}`)
	s.buildThreadLibraries("aarch64-linux-gnu-gcc -mtls-dialect=trad")
	s.Do("aarch64-linux-gnu-gcc -g -o app main.c -L. -llinked -Wl,-rpath," + s.Root)
	s.qemuCore("")
	ask := "print core -e app -e liblinked.so -e libloaded.so --sysroot " + arm64Root + " own linked.n loaded.n"
	wantContains(t, s.try(ask).Stderr, "the thread pointer of thread")
	pointer, _ := os.ReadFile(s.Path("pointer"))
	s.addThreadPointer(pointer)
	r := s.try(ask)
	wantContains(t, r.Stdout+r.Stderr, "own = 1\nlinked.n = 2\nloaded.n = 3\n")
}

func (s shell) buildThreadLibraries(cc string) {
	for _, name := range []string{"linked", "loaded"} {
		s.Write(name+".c", strings.ReplaceAll("__thread struct { char tag; long n; } NAME = {1, -1}; void set_NAME(long n) { NAME.n = n; }", "NAME", name))
		s.Do(fmt.Sprintf("%s -g -O1 -shared -fPIC -o lib%s.so %s.c", cc, name, name))
	}
}
