package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// The fault is the first instruction of its line, and each call is the last of its own.
// So a frame that is off by one in either direction gets another line.
const steppingProgram = `#define APART __attribute__((noipa))
APART void store(volatile int *p) {
	__asm__ volatile("nop");
	FAIL;
}
APART static void middle(void) {
	store(0);
	__asm__ volatile("nop");
}
APART void outer(void) {
	middle();
	__asm__ volatile("nop");
}
int main(int argc, char **argv) {
	START;
	outer();
	return 0;
}
`

const (
	steppingChain    = "store at app.c:4; middle at app.c:7; outer at app.c:11; main at app.c:16"
	steppingChainCXX = "store(int volatile*) at app.c:4; middle() at app.c:7; outer() at app.c:11; main at app.c:16"
)

// buildStepping leaves the program in debug/app, and a copy without DWARF in app.
func (s shell) buildStepping(compiler, start, fail, flags string) {
	s.Write("app.c", steppingProgram)
	s.Run(compiler, append([]string{"-g", "-O1", "-fno-omit-frame-pointer", "-DSTART=" + start, "-DFAIL=" + fail, "-o", "app", "app.c"}, strings.Fields(flags)...)...)
	s.Do("mkdir -p debug")
	s.Do("cp app debug/app")
	s.Do("objcopy -g app")
}

// doubted marks each line of a chain.
func doubted(chain, why string) string {
	return strings.ReplaceAll(chain, "; ", " (uncertain: "+why+"); ") + " (uncertain: " + why + ")"
}

const biasByCalls = "the load address is inferred from where calls end"

func TestSymbolizeGlog(t *testing.T) {
	s := newShell(t)
	s.buildStepping("g++", "google::InstallFailureSignalHandler()", "if (getenv(\"CHECK\")) LOG(FATAL); else *p = 1", "-include glog/logging.h -lglog")
	for _, command := range []string{"./app", "env CHECK=1 ./app"} {
		log := s.dying(command)
		s.wantAdded("-e debug/app", log, steppingChainCXX)
		// The last name places the frames before it.
		s.wantAdded("-e debug/app", regexp.MustCompile(`\w+\(\)`).ReplaceAllString(log, "(unknown)"), steppingChainCXX)
	}
}

func TestSymbolizeAbseil(t *testing.T) {
	s := newShell(t)
	s.buildStepping("g++", "absl::InstallFailureSignalHandler({})", "*p = 1", "-include absl/debugging/failure_signal_handler.h -labsl_failure_signal_handler")
	log, _, _ := strings.Cut(s.dying("./app"), "\n    @") // the rest needs frame pointers in the libraries
	s.wantAdded("-e debug/app", log, "store(int volatile*) at app.c:4")
}

func TestSymbolizeBoost(t *testing.T) {
	s := newShell(t)
	s.buildStepping("g++", "", "puts(to_string(boost::stacktrace::stacktrace()).c_str())", "-include boost/stacktrace.hpp")
	log := s.Do("./app")
	s.wantAdded("-e debug/app", log, doubted(steppingChainCXX, biasByCalls))
	first, _, _ := strings.Cut(log, "\n")
	s.wantUnchanged("-e debug/app", first, "position-independent")
}

func TestSymbolizeValgrind(t *testing.T) {
	s := newShell(t)
	s.buildStepping("gcc", "", "*p = 1", "")
	s.Do("strip app")
	for _, program := range []string{"./app", "debug/app"} {
		log := s.dying(testkit.Tool(t, "valgrind") + " --tool=none --vgdb=no --read-inline-info=no " + program)
		s.wantAdded("-e debug/app", log, steppingChain)
	}
}

// largeTool returns one that CI does not install, so that only "make test-real" runs it.
func largeTool(t *testing.T, name string) string {
	testkit.RealInput(t, ".")
	return testkit.Tool(t, name)
}

func TestRealSymbolizeRust(t *testing.T) {
	s := newShell(t)
	s.Write("app.rs", "#[inline(always)] fn inner() {\n\tpanic!()\n}\n#[inline(never)] fn leaf() {\n\tinner()\n}\nfn main() {\n\tleaf();\n}\n")
	s.Run(largeTool(t, "rustc"), "-g", "app.rs")
	s.Do("mkdir debug")
	s.Do("cp app debug/app")
	s.Do("objcopy -g app")
	s.wantAdded("-e debug/app", s.dying("env RUST_BACKTRACE=full ./app"), "app::inner at app.rs:2 (inlined); app::leaf at app.rs:5; app::main at app.rs:8")
}

func TestRealSymbolizeHotSpot(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", strings.Replace(faultingPlugin, "RedisModule_OnLoad", "Agent_OnAttach", 1)+"int JNI_OnLoad(void) {\n\treturn Agent_OnAttach() + 1;\n}\n")
	s.Do("gcc -g -shared -fPIC -o app.so app.c")
	s.Write("Load.java", "class Load { public static void main(String[] a) { System.load(a[0]); } }")
	s.dying(largeTool(t, "java") + " -XX:TieredStopAtLevel=1 -XX:ErrorFile=hs_err Load.java $PWD/app.so")
	s.wantAdded("", string(s.Read("hs_err")), "store at app.c:2; store at app.c:2; Agent_OnAttach at app.c:5; JNI_OnLoad at app.c:9")
}

func TestRealSymbolizeNode(t *testing.T) {
	s := newShell(t)
	node := largeTool(t, "node")
	s.Write("app.c", `void napi_fatal_error(const char *, long, const char *, long);
void fail(void) {
	napi_fatal_error("", 0, "", 0);
}
void napi_register_module_v1(void) {
	fail();
}
`)
	s.Do("gcc -g -shared -fPIC -o app.node app.c")
	s.wantAdded("", s.dying(node+` -e 'require("./app.node")'`), "fail at app.c:3; napi_register_module_v1 at app.c:6")
}

func TestSymbolizeOwnReports(t *testing.T) {
	s := newShell(t)
	s.buildStepping("gcc", "", "*p = 1", "")
	s.Run("gdb", "-nx", "-batch", "-ex", "run", "-ex", "gcore core", "app")
	for _, flags := range []string{"", " -e debug/app"} {
		s.wantAdded("-e debug/app", s.innards("backtrace core"+flags), steppingChain)
	}
	for _, program := range []string{"./app", "debug/app"} {
		r := s.try("catch -- " + program)
		s.wantAdded("-e debug/app", r.Stdout+r.Stderr, steppingChain)
	}
}

func TestSymbolizeOwnReportsThroughSignal(t *testing.T) {
	s := newShell(t)
	s.buildStepping("gcc", "signal(SIGSEGV, (void *)abort)", "*p = 1", "-w -include signal.h -include stdlib.h")
	s.Run("gdb", "-nx", "-batch", "-ex", "handle SIGSEGV nostop pass", "-ex", "run", "-ex", "gcore core", "app")
	s.wantAdded("-e debug/app", s.innards("backtrace core"), steppingChain)
	r := s.try("catch -- ./app")
	s.wantAdded("-e debug/app", r.Stdout+r.Stderr, steppingChain)
}

// steppingAddresses returns the fault, and the return addresses in middle, outer and main, as objdump has them.
func (s shell) steppingAddresses(objdump string) (addresses [4]uint64) {
	listing := s.Run(objdump, "-d", "--no-show-raw-insn", "debug/app")
	for i, before := range []string{`<store>:\n(?:.*\n)*?.*\tnop`, `<store>`, `<middle>`, `<outer>`} {
		_, _ = fmt.Sscanf(regexp.MustCompile(before + `\n *(\w+):`).FindStringSubmatch(listing)[1], "%x", &addresses[i])
	}
	return addresses
}

func TestSymbolizeShapes(t *testing.T) {
	s := newShell(t)
	s.buildStepping("gcc", "", "*p = 1", "")
	a := s.steppingAddresses("objdump")
	const bias, fault, callers = 0x5581d2a00000, "store at app.c:4", "middle at app.c:7; outer at app.c:11; main at app.c:16"
	list := func(shape string, bias uint64) (log string) {
		for i, name := range []string{"middle", "outer", "main"} {
			log += strings.ReplaceAll(fmt.Sprintf(shape, i, bias+a[i+1]), "NAME", name) + "\n"
		}
		return log
	}
	const jvmSignal = "#  SIGSEGV (0xb) at pc=%#x, pid=41, tid=42\n"
	badCall := fmt.Sprintf("# C  [app+%#x]\n", a[1])
	badCall += fmt.Sprintf("\nDynamic libraries:\n%x-%x r--p 00000000 08:01 7 /opt/app\n", bias, bias+0x1000)
	hotSpot := fmt.Sprintf(jvmSignal, bias+a[0]) + fmt.Sprintf("# C  [app+%#x]\nNative frames: (J=compiled Java code, C=native code)\nC  [app+%#[1]x]\n", a[0]) + list("C  [app+%#[2]x]", 0)
	for log, want := range map[string]string{
		list("%4d: %#18x - NAME\n    at ./app.rs:1:1", bias): callers,
		list("%4d: %#18x - <unknown>", bias):                 doubted(callers, biasByCalls),
		list("%2d: %#x NAME [/opt/app]", bias):               callers,
		list("%2d# 0x%016X in ./app", 0):                     callers,
		strings.Replace(list("%4d: %#18x - NAME", bias), "middle", "stranger", 1): doubted("middle at app.c:7", "the log names another function") + "; " +
			doubted("outer at app.c:11; main at app.c:16", "another frame does not fit this file, which may be another build"),
		fmt.Sprintf(jvmSignal, 0) + badCall:              "middle at app.c:7",
		fmt.Sprintf(jvmSignal, 0x5000000+a[1]) + badCall: "middle at app.c:7",
		hotSpot: fault + "; " + steppingChain,
	} {
		s.wantAdded("-e debug/app", log, want)
	}
}

// lld and mold map the first page of a small file once for each segment.
func TestSymbolizeTakesTheBaseFromMappings(t *testing.T) {
	withEach(t, []string{"-pie", "-pie -fuse-ld=mold", "-pie -fuse-ld=lld"}, func(s shell, flags string) {
		s.buildStepping("gcc", "", "*p = 1", flags)
		s.Do("strip app")
		log := s.Run("gdb", "-nx", "-batch", "-ex", "run", "-ex", "info proc mappings", "-ex", "bt 1", "app")
		s.wantAdded("-e debug/app", log, "store at app.c:4")
		if flags != "-pie" {
			s.wantAdded("-e debug/app", regexp.MustCompile(`(?m)^.* r--p .*$`).ReplaceAllString(log, ""), "store at app.c:4")
		}
	})
}

// GNU ld starts the code at a page of its own, and mold in the middle of one whose offset in the file differs.
func TestSymbolizeSegfaultLines(t *testing.T) {
	withEach(t, []string{"-pie", "-no-pie", "-pie -fuse-ld=mold", "-Wl,-z,noseparate-code"}, func(s shell, flags string) {
		s.buildStepping("gcc", "", "*p = 1", flags)
		// gdb shows the kernel's mapping of the fault.
		shown := s.Run("gdb", "-nx", "-batch", "-ex", "run", "-ex", "p/x $pc", "-ex", "info proc mappings", "app")
		var pc, start, size, offset uint64
		found := regexp.MustCompile(`(?s)\$1 = (\w+).*?(0x\w+) +0x\w+ +(0x\w+) +(0x\w+) +r-xp`).FindStringSubmatch(shown)
		_, _ = fmt.Sscan(strings.Join(found[1:], " "), &pc, &start, &size, &offset)
		for _, place := range []string{fmt.Sprintf("%x+%x", start, size), fmt.Sprintf("%x,%x+%x", pc-start+offset, start, size)} {
			log := fmt.Sprintf("[ 41.2] app[41]: segfault at 0 ip %016x sp 00007ffc400f7170 error 6 in app[%s] likely on CPU 0 (core 0, socket 0)\n"+
				"[ 42.2] traps: app[42] general protection fault ip:%[1]x sp:7ffc400f7170 error:0 in app[%[2]s]\n", pc, place)
			s.wantAdded("-e debug/app", log, "store at app.c:4; store at app.c:4")
		}
		if flags == "-pie" {
			log := fmt.Sprintf("app[41]: segfault at 0 ip %x sp 7ffc0 error 6 in app[%x+%x]\nCode: 90 ", pc, start, size)
			s.wantAdded("-e debug/app", log+"<c7> 07 01 00", "store at app.c:4") // movl $1, (%rdi)
			s.wantAdded("-e debug/app", log+"<8b> 07 01 00", doubted("store at app.c:4", "another frame does not fit this file, which may be another build"))
			s.wantUnchanged("-e debug/app", fmt.Sprintf("app[41]: segfault at 0 ip %x sp 7ffc0 error 6 in app[%x+9000]", pc, start), "not the build")
		}
	})
}

func TestSymbolizeZephyrsOtherProcessors(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", steppingProgram)
	s.Do("mkdir debug")
	for tools, shape := range map[string]string{
		"aarch64-linux-gnu-": "ELR_ELn: 0x%016x\nx18: 0x0000000000000000  lr:  0x%016x\ncall trace:\n" +
			"     0: fp: 0x0000000040012f10 lr: 0x%016x\n     1: fp: 0x0000000040012f20 lr: 0x%016x [main+0xc]",
		"x86_64-linux-gnu-":  "RIP: 0x%016x\ncall trace:\n     0: 0x%016x\n     1: 0x%016x\n     2: 0x%016x",
		"i686-linux-gnu-":    "call trace:\nEIP: 0x%08x\n     0x%08x (0x0)\n     0x%08x (0x0)\n     0x%08x (0x0)",
		"riscv64-linux-gnu-": "call trace:\n      0: fp: 0000000080004f10 ra: %016x\n      1: fp: 0000000080004f10 ra: %016x [middle+0x8]\n      2: ra: %016x\n      3: ra: %016x",
	} {
		s.Do(tools + "gcc -g -O1 -DSTART= -DFAIL=*p=1 -fno-pie -static -nostdlib -e main -o debug/app app.c")
		a := s.steppingAddresses(tools + "objdump")
		s.wantAdded("-e debug/app", "E: "+strings.ReplaceAll(fmt.Sprintf(shape, a[0], a[1], a[2], a[3]), "\n", "\nE: "), steppingChain)
	}
}

// After the system call of k_oops, the pc is on the next line.
func TestSymbolizeZephyrsOops(t *testing.T) {
	s := newShell(t)
	for _, c := range []struct{ tools, call, register string }{{"aarch64-linux-gnu-", "svc 2", "ELR_ELn"}, {"x86_64-linux-gnu-", "int $32", "RIP"}} {
		s.Write("app.c", "void _start(void) {\n\t__asm__(\""+c.call+"\");\n\t__asm__(\"after: nop\");\n}\n")
		s.Do(c.tools + "gcc -g -static -nostdlib -o app app.c")
		s.wantAdded("-e app", fmt.Sprintf("E: %s: 0x%016x", c.register, s.loggedSymbol("app", "after").Value), "_start at app.c:2")
	}
}
