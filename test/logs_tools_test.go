package test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// These logs are printed by the tools themselves. No server listens on the network.

const faultingPlugin = `__attribute__((noipa)) void store(volatile int *p) {
	*p = 1;
}
__attribute__((noipa)) int RedisModule_OnLoad(void) {
	store(0);
	return 0;
}
`

const pluginFault = "store at app.c:2; RedisModule_OnLoad at app.c:5"

// dying returns all that a command prints before it crashes.
func (s shell) dying(command string) string {
	return s.Try("sh", "-c", "ulimit -c 0; exec timeout 60 "+command+" 2>&1").Stdout
}

func TestSymbolizeRedis(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", faultingPlugin)
	s.Do("gcc -g -O2 -shared -fPIC -o app.so app.c")
	s.Run("ln", "-s", testkit.Tool(t, "redis-check-rdb"), "redis-server") // one program, which goes by its name
	s.wantAdded("", s.dying("./redis-server --port 0 --unixsocket socket --crash-memcheck-enabled no --loadmodule $PWD/app.so"),
		"store at app.c:2; "+pluginFault)
	wantContains(t, s.try("symbolize log").Stdout, "\n        moduleLoad\n") // behind the process's title
}

func TestSymbolizeMariaDB(t *testing.T) {
	s := newShell(t)
	const server = "/usr/sbin/mariadbd"
	s.Write("app.c", faultingPlugin+"__attribute__((constructor)) static void loaded(void) { RedisModule_OnLoad(); }\n")
	s.Do("gcc -g -O1 -shared -fPIC -o app.so app.c")
	log := s.dying(testkit.Tool(t, server) + " --no-defaults --user=root --skip-networking --socket=socket --datadir=$PWD" +
		" --skip-grant-tables --skip-innodb --plugin-dir=$PWD --plugin-load=app.so")
	wantContains(t, log, "app.c:2(store)[0x")
	s.wantAdded("-e app.so", log, pluginFault+"; loaded at app.c:8")
}

func TestRealSymbolizePostgres(t *testing.T) {
	s := newShell(t)
	bin := testkit.RealInput(t, "usr/lib/postgresql/15/bin")[0]
	s.Write("run", `"$1/initdb" -N -U ann data >/dev/null
"$1/pg_ctl" -s -D data -l log -o "-h '' -k $PWD -c backtrace_functions=int4div" start
"$2" -X -h "$PWD" -U ann -c 'select 1/0' postgres || true
"$1/pg_ctl" -s -D data -m immediate stop`)
	s.Run("unshare", "--map-user=1", "--map-group=1", "sh", "-e", "run", bin, testkit.Tool(t, "psql")) // it refuses root
	output := s.try("symbolize log -e " + bin + "/postgres").Stdout
	frames := regexp.MustCompile(`SELECT\((\w+)\+.*\n(.*)`).FindAllStringSubmatch(output, -1)
	for _, frame := range frames {
		if strings.TrimSpace(frame[2]) != frame[1] {
			t.Errorf("got %s", frame[0])
		}
	}
	if len(frames) < 5 {
		t.Errorf("too few frames in:\n%s", output)
	}
}

func TestSymbolizeCoreReports(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", faultingPlugin+"int main(void) { return RedisModule_OnLoad() + 1; }\n")
	s.Do("gcc -g -O2 -o app app.c")
	s.Do("objcopy -g app bare")
	s.Run("gdb", "-nx", "-batch", "-ex", "run", "-ex", "gcore core", "bare")
	const want = pluginFault + "; main at app.c:8"
	s.Do("mkdir debug")
	s.Do("cp app debug/bare")
	s.wantAdded("-e debug/bare", s.Do("eu-stack -m --core core -e bare"), want)

	// systemd-coredump would write to the system's journal, so this calls the function that makes its text.
	libraries, _ := filepath.Glob("/usr/lib/*/systemd/libsystemd-shared-252.so")
	if len(libraries) == 0 {
		testkit.Missing(t, "libsystemd-shared")
	}
	s.Write("report.c", `#include <stdio.h>
int parse_elf_object(int, const char *, _Bool, char **, void *);
int main(void) { char *text; return parse_elf_object(0, "bare", 0, &text, 0) < 0 || puts(text) < 0; }`)
	s.Run("gcc", "-o", "report", "report.c", libraries[0], "-Wl,-rpath,"+filepath.Dir(libraries[0]))
	log := s.Run("sh", "-c", "./report <core")
	wantContains(t, log, "Stack trace of thread", "(bare + 0x")
	s.wantAdded("-e debug/bare", log, want)
}

func TestSymbolizeAndroid(t *testing.T) {
	s := newShell(t)
	libraries, _ := filepath.Glob("/usr/lib/*/android/libbacktrace.so")
	if len(libraries) == 0 {
		testkit.Missing(t, "android-libbacktrace-dev")
	}
	s.Write("app.cc", `#include <backtrace/Backtrace.h>
#include <stdio.h>
__attribute__((noinline)) void show(int) {
	Backtrace *b = Backtrace::Create(BACKTRACE_CURRENT_PROCESS, BACKTRACE_CURRENT_THREAD);
	b->Unwind(0);
	for (size_t i = 0; i < b->NumFrames(); i++) puts(b->FormatFrameData(i).c_str());
}
int main() { show(1); }
`)
	s.Run("g++", "-g", "-I/usr/include/android", "-o", "app", "app.cc", libraries[0], "-Wl,-rpath,"+filepath.Dir(libraries[0]))
	s.wantAdded("", s.Do("./app"), "show(int) at app.cc:5; main at app.cc:8")
}

func TestSymbolizeThreadSanitizer(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `#include <stdlib.h>
int main(void) {
	volatile int *p = malloc(4);
	free((void *)p);
	return *p;
}
`)
	s.Do("gcc -g -w -fsanitize=thread -o app app.c")
	for _, option := range []string{"symbolize=0", "symbolize=1"} {
		s.Env = []string{"TSAN_OPTIONS=" + option}
		s.wantAdded("-e app", s.Try("setarch", "-R", "./app").Stderr, "main at app.c:5; main at app.c:4")
	}
}

func TestRealSymbolizeClangsSanitizer(t *testing.T) {
	s := newShell(t)
	runtime := testkit.RealInput(t, "usr/lib/llvm-22/lib/clang/22")[0]
	s.Write("app.c", faultingPlugin+"int main(void) { return RedisModule_OnLoad() + 1; }\n")
	s.Do("clang -g -w -fsanitize=address -Wl,--build-id -resource-dir=" + runtime + " -o app app.c")
	s.Env = []string{"ASAN_OPTIONS=symbolize=0"}
	log := s.Try("./app").Stderr
	wantContains(t, log, "(BuildId: ")
	s.Do("mv app renamed")
	s.wantAdded("-e renamed", log, pluginFault+"; main at app.c:8")

	s.Env = []string{"ASAN_OPTIONS=external_symbolizer_path=" + testkit.Tool(t, "llvm-symbolizer")}
	s.wantAdded("-e renamed", s.Try("./renamed").Stderr, pluginFault+"; main at app.c:8")
}
