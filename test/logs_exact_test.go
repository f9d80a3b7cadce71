package test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// instruction returns the address and the length of the first that matches a pattern.
func (s shell) instruction(objdump, file, pattern string) (address, length uint64) {
	s.t.Helper()
	found := regexp.MustCompile(`(?m)^ *(\w+):\t([\w ]+)\t` + pattern).FindStringSubmatch(s.Run(objdump, "-d", file))
	if found == nil {
		s.t.Fatalf("%s has no %s", file, pattern)
	}
	address, _ = strconv.ParseUint(found[1], 16, 64)
	return address, uint64(len(strings.ReplaceAll(found[2], " ", "")) / 2)
}

// Each line is one instruction or two, so an address that is off by one has another line.
const faultingDriver = `volatile int count;
__attribute__((noipa)) void poke(volatile int *p) {
	count = 1;
	*p = 0;
}
void start(void) {
	count = 2;
	poke(0);
	count = 3;
}
`

const buildForESP = "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 -g -nostdlib -e start -Wl,-Ttext=0x42000000 fw.c "

func TestSymbolizeESPOnRISCV(t *testing.T) {
	s := newShell(t)
	s.Write("fw.c", faultingDriver)
	s.Do(buildForESP + "-O1 -fno-schedule-insns2 -o fw")
	s.Do(buildForESP + "-O0 -o other")
	store, _ := s.instruction("riscv64-unknown-elf-objdump", "fw", `sw\s+zero`)
	call, length := s.instruction("riscv64-unknown-elf-objdump", "fw", `jal.*<poke>`)
	trace := fmt.Sprintf("Backtrace: 0x%08x:0x3fc8f4a0 0x%08x:0x3fc8f4b0\n", store, call+length-2)
	want := fmt.Sprintf("0x%08x: poke at fw.c:4; 0x%08x: start at fw.c:8", store, call+length-2)
	s.wantAdded("-e fw", trace, want)

	hash := "ELF file SHA256: " + s.Do("sha256sum fw")[:9]
	for _, log := range []string{"I (90) app_init: " + hash + "...\n" + trace, trace + "\n" + hash + "\nRebooting...\n"} {
		s.wantAdded("-e other -e fw", log, want)
		if added := s.addedLines(s.innards("symbolize -e other log")); strings.Count(added, "(uncertain: the file's SHA-256") != 2 {
			t.Errorf("another build gave %s", added)
		}
	}
}

// Each of ESP-IDF's unwinders is known by a function that it leaves in the file.
func TestSymbolizeESPUnwinders(t *testing.T) {
	s := newShell(t)
	s.Write("fw.c", faultingDriver+"void UNWINDER(void) {}\n")
	s.Do(buildForESP + "-O1 -fno-schedule-insns2 -DUNWINDER=esp_fp_print_backtrace -o fw")
	store, _ := s.instruction("riscv64-unknown-elf-objdump", "fw", `sw\s+zero`)
	call, length := s.instruction("riscv64-unknown-elf-objdump", "fw", `jal.*<poke>`)
	s.wantAdded("-e fw", fmt.Sprintf("abort() was called at PC 0x%08x on core 0\n\nBacktrace: 0x%08x:0x3fc8f4a0 0x%08x:0x3fc8f4b0\n",
		call+length-3, store, call+length), fmt.Sprintf("start at fw.c:8; 0x%08x: poke at fw.c:4; 0x%08x: start at fw.c:8", store, call+length))

	s.Do("xtensa-lx106-elf-gcc -g -O1 -fno-schedule-insns2 -nostdlib -e start -DUNWINDER=esp_backtrace_get_next_frame -o fw fw.c")
	store, _ = s.instruction("xtensa-lx106-elf-objdump", "fw", `ret`)
	call, _ = s.instruction("xtensa-lx106-elf-objdump", "fw", `call0`)
	const trace = "Backtrace: 0x%08x:0x3ffb4ec0\n"
	s.wantAdded("-e fw", fmt.Sprintf(trace, store-3), "poke at fw.c:5")
	s.wantAdded("-e fw", fmt.Sprintf(trace, call), "start at fw.c:8 (uncertain: the fault may be just after this call)")
	s.wantAdded("-e fw", fmt.Sprintf("PC      : 0x%08x  PS      : 0x00060830\n\n"+trace, call+3, call), "start at fw.c:9; start at fw.c:9")
}

func TestSymbolizeZephyrOops(t *testing.T) {
	for _, target := range []struct{ tools, flags, call, heading, pc string }{
		{"arm-none-eabi-", "-mcpu=cortex-m3", "svc 2", "***** BUS FAULT *****", "Faulting instruction address (r15/pc): 0x"},
		{"riscv64-unknown-elf-", "-march=rv32imc -mabi=ilp32", "ecall", " mcause: 7, Store/AMO access fault", "   mepc: "},
	} {
		t.Run(target.call, func(t *testing.T) {
			s := newShell(t)
			s.Write("fw.c", "void start(volatile int *p) {\n__asm__ volatile(\""+target.call+"\");\n*p = 0;\n}\n")
			s.Do(target.tools + "gcc -g -O1 -fno-schedule-insns2 -nostdlib -e start -o fw fw.c " + target.flags)
			call, length := s.instruction(target.tools+"objdump", "fw", target.call[:3])
			dump := fmt.Sprintf("E: %s%08x\r\n", target.pc, call+length)
			s.wantAdded("-e fw", "E: "+target.heading+"\r\n"+dump+dump, "start at fw.c:3; start at fw.c:2")
		})
	}
}

func TestSymbolizeLinkRegisterThatHoldsData(t *testing.T) {
	s := newShell(t)
	s.Write("fw.c", "void start(volatile int *p) {\n*p = 1;\np[1] = 2;\n}\n")
	s.Do("arm-none-eabi-gcc -mcpu=cortex-m3 -g -O1 -nostdlib -Wl,-Ttext=0 -e start -o fw fw.c")
	s.Write("log", "E: r12/ip:  0x00000000 r14/lr:  0x00000005\n")
	wantContains(t, s.innards("symbolize -e fw log"), "no call precedes")
}

// MySQL 8.4 gives no module, and no name where it has no DWARF.
func TestSymbolizeMySQLWithoutNames(t *testing.T) {
	s := newShell(t)
	s.Write("db.cc", `#include <execinfo.h>
#include <stdio.h>
void print_fatal_signal(int) {
	void *f[2];
	backtrace(f, 2);
	for (int i = 0; i < 2; i++) printf(" #%d %p <unknown>\n", i, (char *)f[i] - 1);
}
int main() { print_fatal_signal(11); }
`)
	s.Do("g++ -g -pie -fPIE -Wl,--build-id=0x9f2c41d7 -o mysqld db.cc")
	log := s.Do("./mysqld")
	s.wantAdded("-e mysqld", "BuildID[sha1]=9f2c41d7\n"+log, "print_fatal_signal(int) at db.cc:5; main at db.cc:8")
	const doubt = " (uncertain: the file's build ID is not the log's)"
	s.wantAdded("-e mysqld", "BuildID[sha1]=01234567\n"+log, "print_fatal_signal(int) at db.cc:5"+doubt+"; main at db.cc:8"+doubt)
}

func TestSymbolizeAliasWithPatchableEntry(t *testing.T) {
	s := newShell(t)
	s.Write("drv.c", "static int probe(void) { return 1; }\nint init_module(void) __attribute__((alias(\"probe\")));\n")
	s.Do("aarch64-linux-gnu-gcc -g -O1 -fpatchable-function-entry=2 -c -o drv.ko drv.c")
	s.wantAdded("-e drv.ko", "pc : probe+0x8/0x10 [drv]\n", "probe at drv.c:1")
}

func TestSymbolizeRepeatedKernelPC(t *testing.T) {
	s := newShell(t)
	s.Write("drv.c", faultingDriver)
	s.Do("aarch64-linux-gnu-gcc -g -O1 -fno-schedule-insns2 -nostdlib -static -e start -o vmlinux drv.c")
	store, _ := s.instruction("aarch64-linux-gnu-objdump", "vmlinux", `str\s+wzr`)
	call, length := s.instruction("aarch64-linux-gnu-objdump", "vmlinux", `bl\s`)
	place := func(name string, address uint64) string {
		start, size := s.addressOf("vmlinux", name)
		return fmt.Sprintf("%s+%#x/%#x\n", name, address-start, size)
	}
	top := place("poke", store)
	s.wantAdded("-e vmlinux", "pc : "+top+"sp : ffff80000800bd40\nCall trace:\n "+top+" "+place("start", call+length),
		"poke at drv.c:4; poke at drv.c:4; start at drv.c:8")
	s.wantAdded("-e vmlinux", "sh-85 [000] 3.04: probe: ("+strings.TrimSpace(top)+")\nskipped: idling at "+top, "poke at drv.c:4; poke at drv.c:4")
	top = place("start", call+length)
	s.wantAdded("-e vmlinux", "pc : "+top+"lr : "+top+"Call trace:\n "+top, "start at drv.c:9; start at drv.c:8; start at drv.c:9")
}

func TestSymbolizeInterruptedFrameWithoutItsTrampoline(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", faultingDriver+`#include <execinfo.h>
#include <signal.h>
#include <unistd.h>
static void caught(int sig) { void *f[5]; backtrace_symbols_fd(f + 1, backtrace(f, 5) - 1, 1); _exit(0); }
int main(void) { signal(SIGSEGV, caught); start(); }
`)
	s.Do("gcc -g -O1 -o app app.c")
	const callers = "start at app.c:8; main at app.c:15"
	log := s.Do("./app")
	s.wantAdded("", regexp.MustCompile(`^.*/libc`).ReplaceAllString(log, "/elsewhere/libc"), "poke at app.c:4; "+callers)
	_, fromFault, _ := strings.Cut(log, "\n")
	s.wantAdded("", fromFault, "poke at app.c:4 (uncertain: no call precedes this address); "+callers)
}

func TestSymbolizeFollowsAReplacedProgram(t *testing.T) {
	withEach(t, []string{"mv", "cp"}, func(s shell, replace string) {
		s.Write("app.c", "#include <execinfo.h>\nvoid NAME(void) { void *f; backtrace_symbols_fd(&f, backtrace(&f, 1), 1); }\nint main(void) { NAME(); }\n")
		s.Do("gcc -g -DNAME=older -o app app.c")
		s.Do("gcc -g -DNAME=newer -o next app.c")
		s.Write("out", "")
		s.Run("timeout", "60", "sh", "-c", `{ ./app; until grep -q older out; do sleep 0.05; done; $1 next app; echo; ./app; } | "$0" symbolize >out`, innards, replace)
		if got := s.addedLines(string(s.Read("out"))); !strings.HasPrefix(got, "older at app.c:2; newer at app.c:2") {
			s.t.Errorf("got %s", got)
		}
	})
}

func TestSymbolizeCompressedLog(t *testing.T) {
	s := newShell(t)
	s.buildLogging("")
	s.Write("log", s.Do("./app"))
	want := s.try("symbolize log").Stdout
	wantContains(t, want, "main at")
	for _, tool := range []string{"gzip", "xz", "lz4"} {
		s.Write("packed", s.Do(tool+" -c log"))
		if got := s.try("symbolize packed").Stdout; got != want {
			t.Errorf("%s gave:\n%s", tool, got)
		}
	}
	whole := s.Do("gzip -c log")
	s.Write("cut.gz", whole[:len(whole)-20])
	if r := s.try("symbolize cut.gz"); r.Status != 1 || !strings.Contains(r.Stderr, "innards: cut.gz: ") {
		t.Errorf("a log that was cut short gave %+v", r)
	}
}

func TestSymbolizeMarksFoldedFunctions(t *testing.T) {
	withEach(t, []string{"gcc -O2", "gcc -O1 -fuse-ld=gold -Wl,--icf=all", "clang -O1 -fuse-ld=lld -Wl,--icf=all"}, func(s shell, cc string) {
		s.Write("app.c", `#include <execinfo.h>
volatile int v;
__attribute__((noinline)) void show(void) { void *f[3]; backtrace_symbols_fd(f, backtrace(f, 3), 1); v = 0; }
__attribute__((noinline)) static void first(void) { show(); v = 1; v = 2; v = 3; }
__attribute__((noinline)) static void second(void) { show(); v = 1; v = 2; v = 3; }
int main(void) { if (v) first(); else second(); return 0; }
`+map[bool]string{true: `extern __typeof(show) display __attribute__((alias("show")));`}[cc == "gcc -O2"])
		s.Do(cc + " -g -ffunction-sections -o app app.c")
		s.wantAdded("", s.Do("./app"), "show at app.c:3; first at app.c:4 (uncertain: this is also the code of second); main at app.c:6")
	})
}
