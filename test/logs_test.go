package test

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// Every call is the last instruction of its function, so that its return
// address is in the next one, or in padding.
const loggingProgram = `#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))

APART __attribute__((noreturn)) static void show(void) {
	void *frames[16];
	int n = backtrace(frames, 14);
	frames[n++] = (void *)0x1234;
	frames[n++] = 0;
	char **lines = backtrace_symbols(frames, n);
	for (int i = 0; i < n; i++)
		puts(lines[i]);
	puts("fd:");
	fflush(stdout);
	backtrace_symbols_fd(frames, n, 1);
	exit(0);
}
static inline void inl(void) { show(); }
APART static void hidden(void) { inl(); }
APART void visible(void) { hidden(); }
APART void next_door(void) { puts("x"); }
int main(void) { visible(); }
`

const (
	loggedHidden = "inl at app.c:19 (inlined); hidden at app.c:20"
	loggedChain  = "show at app.c:8; " + loggedHidden + "; visible at app.c:21; main at app.c:23"
)

// addedLines returns what was added for our own sources, without their folder.
func (s shell) addedLines(output string) string {
	var added []string
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "        ") && strings.Contains(line, " at "+s.Root) {
			added = append(added, strings.ReplaceAll(strings.TrimSpace(line), s.Root+"/", ""))
		}
	}
	return strings.Join(added, "; ")
}

// wantAdded filters a log, and returns the warnings.
func (s shell) wantAdded(flags, log, want string) string {
	s.t.Helper()
	s.Write("log", log)
	r := s.try("symbolize log " + flags)
	if got := s.addedLines(r.Stdout); r.Status != 0 || got != want {
		s.t.Errorf("got %q, want %q, from:\n%s%s", got, want, r.Stdout, r.Stderr)
	}
	return r.Stderr
}

// wantUnchanged filters a log that must get nothing but one warning.
func (s shell) wantUnchanged(flags, log string, phrases ...string) {
	s.t.Helper()
	s.Write("log", log+"\n\n"+log)
	if got := s.says(0, "symbolize log "+flags, phrases...); got != log+"\n\n"+log {
		s.t.Errorf("the log became:\n%s", got)
	}
}

// loggedSymbol reads a symbol without the code under test.
func (s shell) loggedSymbol(file, name string) elf.Symbol {
	s.t.Helper()
	f, err := elf.Open(s.Path(file))
	if err != nil {
		s.t.Fatal(err)
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	i := slices.IndexFunc(symbols, func(symbol elf.Symbol) bool { return symbol.Name == name })
	if i < 0 {
		s.t.Fatalf("%s has no %s", file, name)
	}
	return symbols[i]
}

func (s shell) buildLogging(flags string) {
	s.Write("app.c", loggingProgram)
	s.Do("gcc -g -O2 -falign-functions=1 app.c -o app " + flags)
}

func TestSymbolizeGlibc(t *testing.T) {
	withEach(t, []string{"-fpie -pie", "-rdynamic", "-no-pie", "-no-pie -rdynamic", "-static", "-static-pie"}, func(s shell, flags string) {
		s.buildLogging(flags)
		log := s.Do("./app")
		if flags == "-static-pie" {
			s.wantUnchanged("-e app", log, "position-independent")
			return
		}
		s.wantAdded("-e app", log, loggedChain+"; "+loggedChain)
		if flags != "-static" {
			s.wantAdded("", log, loggedChain+"; "+loggedChain)
		}
	})
}

func TestSymbolizeFindsFiles(t *testing.T) {
	s := newShell(t)
	s.buildLogging("-rdynamic")
	log, _, _ := strings.Cut(strings.ReplaceAll(s.Do("./app"), s.Root, "."), "fd:")
	s.Do("mkdir -p root/bin debug")
	s.Do("cp app root/bin/shop")
	s.Run("cp", "app", "root/bin/my shop")
	s.Do("objcopy --only-keep-debug app debug/app.debug")
	s.Do("objcopy -S --add-gnu-debuglink=debug/app.debug app")
	s.wantAdded("--debug-dir debug", log, loggedChain)
	s.wantAdded("-e debug/app.debug", log, loggedChain)
	s.wantAdded("-e root/bin/shop", log, loggedChain) // by the build ID of ./app
	for _, module := range []string{"/bin/shop", "Jan  1 10:00:00 host shop[7]: /bin/shop", "> # /bin/my shop", "/bin/shop *:7000"} {
		s.wantAdded("--sysroot root", strings.ReplaceAll(log, "./app", module), loggedChain)
	}
	s.wantAdded("-e root/bin/shop", strings.ReplaceAll(log, "./app", "shop: ann db [local] SELECT"), loggedChain)
	s.Do("mkfifo pipe")
	s.wantUnchanged("", "./pipe(+0x1234) [0x5581d2a01234]", "not a regular file")
	s.wantUnchanged("-e app", "app: /no/libz.so.1(+0x1234) [0x5581d2a01234]", "libz.so.1: not found")
	s.says(1, "symbolize -e absent log", "absent: no such file")
	s.says(1, "symbolize absent", "absent: no such file")
	s.says(1, "symbolize --sysroot app log", "not a directory")
	s.says(2, "symbolize log log", "unexpected argument")
}

func TestSymbolizeSignalFrame(t *testing.T) {
	withEach(t, []string{"-fpie -pie", "-static"}, func(s shell, flags string) {
		s.Write("app.c", `#include <execinfo.h>
#include <signal.h>
#include <unistd.h>
static void caught(int sig) { void *f[16]; backtrace_symbols_fd(f, backtrace(f, 16), 1); _exit(0); }
__attribute__((noipa)) void store(volatile int *p) { *p = 1; }
int main(void) { signal(SIGSEGV, caught); store(0); return 0; }
`)
		s.Do("gcc -g -O2 app.c -o app " + flags)
		s.wantAdded("-e app", s.Do("./app"), "caught at app.c:4; store at app.c:5; main at app.c:6")
	})
}

func TestSymbolizeSanitizer(t *testing.T) {
	withEach(t, []string{"-fpie -pie", "-no-pie"}, func(s shell, flags string) {
		s.Write("app.c", `#include <stdlib.h>
static inline int peek(volatile int *p) { return *p; }
int main(void) {
	int *p = malloc(4);
	free(p);
	return peek(p);
}
`)
		s.Do("gcc -g -O1 -w -fsanitize=address app.c -o app " + flags)
		s.Env = []string{"ASAN_OPTIONS=symbolize=0:color=always"}
		s.wantAdded("", s.Try("./app").Stderr, "peek at app.c:2 (inlined); main at app.c:6; main at app.c:5; main at app.c:4")
	})
}

func TestSymbolizeDebuggers(t *testing.T) {
	withEach(t, []string{"-fpie -pie", "-no-pie"}, func(s shell, flags string) {
		s.buildLogging(flags)
		s.Do("objcopy -g app bare")
		log := s.Run("gdb", "-nx", "-batch", "-ex", "break exit", "-ex", "run >/dev/null", "-ex", "bt", "-ex", "gcore core", "bare")
		if !strings.Contains(log, "#1 ") {
			s.t.Skip("gdb cannot run programs here")
		}
		want := strings.Replace(loggedChain, ":8", ":17", 1)
		s.wantAdded("-e app", log, want)
		s.wantAdded("-e app", s.Do("eu-stack --core core -e bare"), want)
		s.wantAdded("-e app", s.Do("eu-stack -a -b --core core -e bare"), want)
	})
}

func TestSymbolizeInventedFrames(t *testing.T) {
	withEach(t, []string{"-fpie -pie", "-no-pie"}, func(s shell, flags string) {
		const id = "9f2c41d7aabbccdd"
		s.buildLogging(flags + " -Wl,--build-id=0x" + id)
		hidden := s.loggedSymbol("app", "hidden")
		bias, start := uint64(0x5581d2a00000), uint64(0)
		if flags == "-no-pie" {
			bias, start = 0, hidden.Value&^0xfffff
		}
		back := hidden.Value + hidden.Size
		fill := strings.NewReplacer(
			"PC-1", fmt.Sprintf("0x%016x", bias+back-1), "PC", fmt.Sprintf("0x%016x", bias+back),
			"LINK-1", fmt.Sprintf("%08x", back-1), "MAPPED", fmt.Sprintf("%#x", back-start), "START", fmt.Sprintf("%x", bias+start),
			"SIZE-1", strconv.Itoa(int(hidden.Size-1)), "SIZE", fmt.Sprintf("%#x", hidden.Size), "$ID", id).Replace
		for _, log := range []string{
			"#3 PC-1  (/gone/renamed+0xLINK-1) (BuildId: $ID)",
			"#3 PC-1 in hidden app.c:20:3",
			"START-ffffffffffff r--p 00000000 08:01 12 /opt/app\n#2  PC in ?? ()",
			"#2  PC in hidden (n=n@entry=3) at app.c:20",
			"Module renamed with build-id $ID\n#4  PC n/a (renamed + MAPPED)",
			"#4  PC hidden (app)",
			"F DEBUG   :   #02 pc LINK-1  /data/base.apk!app (offset 0x8000) (hidden+SIZE-1)",
			"[   41.207113]  hidden+SIZE/SIZE",
			"redis-server *:7000(hidden+SIZE)[PC",
			"app.c:20(hidden)[PC]",
			`{"log":"crash\n\u001b[31m.\/app(hidden+SIZE) [PC]\u001b[0m\n"}`,
		} {
			if warnings := s.wantAdded("-e app", fill(log), loggedHidden); warnings != "" {
				s.t.Errorf("%s: %s", log, warnings)
			}
		}
		s.wantAdded("-e app", fill("EIP:\napp *:7000(visible+0x0)[PC]"), "visible at app.c:21")
		s.wantAdded("-e app", fill("./app(hidden+SIZE) [PC]#012#1  PC"),
			fill("PC: inl at app.c:19 (inlined); PC: hidden at app.c:20; PC: inl at app.c:19 (inlined); PC: hidden at app.c:20"))
		for log, warning := range map[string]string{
			"#3 PC-1  (/opt/app+0xLINK-1) (BuildId: 0123456789abcdef)":             "its build ID is " + id,
			"Module app with build-id 0123456789abcdef\n#4  PC n/a (app + MAPPED)": "its build ID is " + id,
			"./app(hidden+SIZE) [PC-1]\n#4  PC n/a (app + MAPPED)":                 "cannot be loaded at",
			"./app(absent+0x1) [PC]":                "no function absent",
			"#3 PC-1 in main (./app+0xLINK-1)":      "is not in main",
			"#02 pc LINK-1  /data/app (hidden+400)": "is not in hidden",
			"hidden+0x1/0x999":                      "the size of hidden",
		} {
			s.wantUnchanged("-e app", fill(log), warning)
		}

		s.Write("log", fill("text\n#4  PC n/a (app + MAPPED)\n#5  PC n/a (other + 0x1)\n"))
		type record struct {
			LogLine         int `json:"log_line"`
			Address, Reason string
			Frames          []struct{ Inlined bool }
		}
		var known, unknown record
		records := json.NewDecoder(strings.NewReader(s.says(0, "symbolize --json -e app log", "other: not found")))
		if records.Decode(&known) != nil || records.Decode(&unknown) != nil || records.More() ||
			known.LogLine != 2 || known.Address != fmt.Sprintf("%#x", back-1) || len(known.Frames) != 2 || !known.Frames[0].Inlined ||
			len(unknown.Frames) != 0 || unknown.Reason == "" {
			s.t.Errorf("got %+v and %+v", known, unknown)
		}
	})
}

func TestSymbolizeWithoutACall(t *testing.T) {
	s := newShell(t)
	s.buildLogging("-no-pie")
	log := fmt.Sprintf("./app() [%#x]", s.loggedSymbol("app", "next_door").Value+2)
	s.Write("log", log+"\n"+log) // only the first may have been interrupted
	if got := s.addedLines(s.says(0, "symbolize log", "no call precedes")); strings.Count(got, "next_door") != 1 {
		t.Errorf("got %s", got)
	}
	s.wantUnchanged("", fmt.Sprintf("#1 %#x  (./app+%#[1]x)", s.loggedSymbol("app", "next_door").Value), "no call precedes")
	s.wantAdded("-e app", log, "next_door at app.c:22 (uncertain: no call precedes this address)")
}

func TestSymbolizeDemangledNames(t *testing.T) {
	s := newShell(t)
	s.Write("db.cc", `#include <execinfo.h>
struct THD;
void run(THD *, bool) { void *f[2]; backtrace_symbols_fd(f, backtrace(f, 2), 1); }
void run(int) { run(nullptr, true); }
int main() { run(1); }
`)
	s.Do("g++ -g -rdynamic db.cc -o db")
	log := s.Do("./db")
	const want = "run(THD*, bool) at db.cc:3; run(int) at db.cc:4"
	s.wantAdded("", log, want)
	s.wantAdded("", strings.NewReplacer("_Z3runP3THDb", "run(THD*, bool)", "_Z3runi", "run(int)").Replace(log), want)
}

func TestSymbolizeFirmware(t *testing.T) {
	s := newShell(t)
	s.Write("fw.c", `__attribute__((noinline, noreturn)) void fault(void) { __builtin_trap(); }
void _start(void) { fault(); }
void next_door(void) {}
`)
	s.Do("arm-none-eabi-gcc -g -Os -fno-toplevel-reorder -mcpu=cortex-m4 -mthumb -nostdlib fw.c -o fw")
	caller := s.loggedSymbol("fw", "_start")
	pc, lr := s.loggedSymbol("fw", "fault").Value&^1, caller.Value+caller.Size
	zephyr := fmt.Sprintf("E: r12/ip:  0x00000000 r14/lr:  0x%08x\r\nE: Faulting instruction address (r15/pc): 0x%08x\r\n", lr, pc)
	s.wantAdded("-e fw", zephyr, "_start at fw.c:2; fault at fw.c:1")
	s.wantAdded("-e fw", fmt.Sprintf("Backtrace: 0x%08x:0x3ffb4e10 0x%08x:0x3ffb4e30 |<-CORRUPTED\n", pc, lr&^1),
		fmt.Sprintf("0x%08x: fault at fw.c:1; 0x%08x: _start at fw.c:2", pc, lr&^1))
	s.wantUnchanged("", zephyr, "give it with -e")
	s.Do("arm-none-eabi-gcc -g -O0 -mcpu=cortex-m4 -mthumb -nostdlib fw.c -o other")
	s.wantUnchanged("-e fw -e other", zephyr, "fits both")
}

func TestSymbolizeKernelModule(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "static int probe(void) { return 1; }\nint a(void) { return probe(); }\n")
	s.Write("b.c", "int a(void);\nstatic int probe(void) { return a() + a() + a(); }\nint b(void) { return probe(); }\n")
	s.Do("gcc -g -r -nostdlib a.c b.c -o my-shop.ko")
	sizes := regexp.MustCompile(`(?m) 0*(\w+) t probe$`).FindAllStringSubmatch(s.Do("nm -S -n my-shop.ko"), -1)
	s.wantAdded("-e my-shop.ko", fmt.Sprintf(" probe+0x4/0x%s [my_shop]\n ? probe+0x4/0x%s [my_shop]\n", sizes[0][1], sizes[1][1]),
		"probe at a.c:1; probe at b.c:2 (uncertain: the unwinder guessed this frame)")
	s.wantUnchanged("-e my-shop.ko", " probe+0x4/0x10 [other]", "other.ko: not found")
}

func TestRealSymbolizeKernel(t *testing.T) {
	s := newShell(t)
	kernel := testkit.RealInput(t, kernelPattern)[0]
	module := testkit.RealInput(t, "usr/lib/debug/lib/modules/*/kernel/drivers/md/dm-crypt.ko")[0]
	// Linux prints the distance to the next symbol as the size.
	frame := func(file, name string) string {
		lines := strings.Split(s.Run("nm", "-n", file), "\n")
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, " "+name) })
		start, _ := strconv.ParseUint(lines[i][:16], 16, 64)
		end, _ := strconv.ParseUint(lines[i+1][:16], 16, 64)
		return fmt.Sprintf("[   41.207113]  %s+0x5/%#x", name, end-start)
	}
	s.Write("log", fmt.Sprintf("%s\n%s\n[   41.207113]  crypt_map+0x5/%#x [dm_crypt]\n",
		frame(kernel, "vfs_read"), frame(kernel, "entry_SYSCALL_64_after_hwframe"), s.loggedSymbol(module, "crypt_map").Size))
	wantContains(t, s.innards("symbolize log -e "+kernel+" -e "+module),
		"vfs_read at ", "fs/read_write.c:", "entry_64.S:", "crypt_map at ", "dm-crypt.c:")
}

func TestSymbolizeFromALabel(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "_Noreturn void stop(void) { for (;;); }\nint main(void) { stop(); }\n__asm__(\".globl after\\nafter: nop\");\n")
	s.Do("gcc -g -fno-toplevel-reorder -rdynamic -no-pie a.c -o prog")
	before, _, _ := strings.Cut(s.Do("nm prog"), " T after")
	s.Write("log", "./prog(after+0) [0x"+strings.TrimLeft(before[len(before)-16:], "0")+"]\n")
	wantContains(t, s.innards("symbolize log"), "main at")
}
