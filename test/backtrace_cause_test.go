//go:build linux

package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// deathCause is the cause of backtrace --json.
type deathCause struct {
	Kind, Address, Message, Detail, Instruction, Signature string
	Signal, Sender                                         int
	InferredFrom                                           string `json:"inferred_from"`
}

func (s shell) cause(args string) deathCause {
	s.t.Helper()
	r := s.try("backtrace --json " + args)
	var report struct{ Cause deathCause }
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || r.Status != 0 {
		s.t.Fatalf("backtrace %s: status %d, %v\n%s", args, r.Status, err, r.Stderr)
	}
	return report.Cause
}

func (s shell) buildDying(cc, source string) {
	s.t.Helper()
	if _, err := os.Stat(s.Path(source)); err != nil {
		if err := os.CopyFS(s.Root, os.DirFS("testdata/causes")); err != nil {
			s.t.Fatal(err)
		}
	}
	s.Do(cc + " -o app " + source)
}

// death is the arguments of a program, and a pattern for "kind|signal|address|detail|message".
type death struct{ how, want string }

func (s shell) wantDeaths(dump func(how string), flags string, deaths ...death) {
	s.t.Helper()
	for _, d := range deaths {
		dump(d.how)
		c := s.cause("core " + flags)
		got := fmt.Sprintf("%s|%d|%s|%s|%s", c.Kind, c.Signal, c.Address, c.Detail, c.Message)
		if !regexp.MustCompile("^" + strings.ReplaceAll(d.want, "|", `\|`) + "$").MatchString(got) {
			s.t.Errorf("%s: got %s, want %s", d.how, got, d.want)
		}
	}
}

// needKernelCores is for deaths that gdb would stop at too early.
func (s shell) needKernelCores() func(how string) {
	pattern, _ := os.ReadFile("/proc/sys/kernel/core_pattern")
	if string(pattern) != "core\n" || s.Try("sh", "-c", "ulimit -c unlimited").Status != 0 {
		s.t.Skip("the kernel does not write cores to the current folder")
	}
	return func(how string) { s.kernelCore(how, 256) }
}

const nullRead, overflowed = "null-pointer|11|0x8|reading 0x8|", `stack-overflow|11|0x\w+|in a recursion of even, odd|`

func deathsInC() []death {
	return []death{
		{"read", nullRead},
		{"write", "null-pointer|11|0x0|writing to 0x0|"},
		{"call", "null-pointer|11|0x0|jumping to 0x0|"},
		{"strlen", "null-pointer|11|0x0|reading 0x0|"},
		{"wild", "bad-address|11|0x123450008|reading 0x123450008.*|"},
		{"poison", "bad-address|11|0xadbeefdeadbe08|reading .*|"},
		{"constant", `bad-address|11|0x\w+|writing to .*|`},
		{"overflow", overflowed},
		{"thread-overflow", overflowed},
		{"assert", "assertion|6|||.*die.c:25: .*n < limit.*"},
		{"abort", "abort|6|||"},
		{"illegal", "illegal-instruction|4|||"},
		{"read abort", nullRead},
		{"read +fault", nullRead},
		{"overflow +abort", overflowed},
		{"assert raise", "assertion|6|||.*n < limit.*"},
	}
}

var doubleFree = death{"heap", "abort|6|||free\\(\\): double free.*"}

func TestCauseOfEachDeath(t *testing.T) {
	withEach(t, []string{"gcc -O2", "clang -O0 -static", "musl-gcc -O2"}, func(s shell, cc string) {
		dump := s.needKernelCores()
		s.buildDying(cc+" -pthread", "die.c")
		s.wantDeaths(dump, "", deathsInC()...)
		s.wantDeaths(dump, "",
			death{"own", "assertion|6|||zero > 1"},
			death{"map-failed", `bad-address|11|0x\w|reading .*|`},
			death{"wild-index", "bad-address|11|0x12345|reading .*|"},
			death{"element", "null-pointer|11|0x10000|reading .*|"},
			death{"vast", `stack-overflow|11|0x\w+|writing to .*|`},
			death{"divide", "arithmetic|8||integer division.*|"},
			death{"read +raise", nullRead},
			death{"read return", nullRead},
			death{"thread-read +kill", nullRead},
			death{"sent +raise", `sent-signal|6||SIGABRT from process \d+ .*|`})
		if !strings.HasPrefix(cc, "musl") {
			s.wantDeaths(dump, "", doubleFree)
		}
	})
}

func TestCauseInStrippedStaticProgram(t *testing.T) {
	s := newShell(t)
	dump := s.needKernelCores()
	s.buildDying("gcc -O2 -s -static -pthread", "die.c")
	s.wantDeaths(dump, "", doubleFree, death{"assert", "assertion|6|||.*n < limit.*"}, death{"abort", "abort|6|||"})
	s.buildDying("g++ -O1 -s -static -pthread", "throw.cc")
	s.wantDeaths(dump, "", death{"standard", "abort|6||with an exception .*|std::runtime_error: no route to 42"})
}

func TestCauseOnAArch64(t *testing.T) {
	s := newShell(t)
	const flags = "-e app --sysroot " + arm64Root
	s.buildDying("aarch64-linux-gnu-gcc -O2 -pthread", "die.c")
	s.wantDeaths(s.qemuCore, flags, append(deathsInC(), doubleFree)...)
	s.qemuCore("read")
	if c := s.cause("core " + flags); c.Instruction != "ldr x0, [x0,#8]" || c.InferredFrom == "" {
		t.Errorf("QEMU records no address, so it is inferred from the load: got %+v", c)
	}
	s.buildDying("aarch64-linux-gnu-g++ -O1 -pthread", "throw.cc")
	s.wantDeaths(s.qemuCore, flags, deathsInCxx()...)
}

func TestCauseNamesSenderAndInstruction(t *testing.T) {
	s := newShell(t)
	dump := s.needKernelCores()
	s.buildDying("gcc -O2 -pthread", "die.c")
	sender := strings.TrimSpace(s.Try("sh", "-c", "ulimit -c unlimited; exec ./app sent").Stdout)
	if c := s.cause("core"); c.Kind != "sent-signal" || fmt.Sprint(c.Sender) != sender || c.Address != "" {
		t.Errorf("got %+v, want a signal from %s", c, sender)
	}
	wantContains(t, s.innards("backtrace core"), "\nCause: sent signal, SIGABRT from process "+sender)
	dump("read")
	c, theirs := s.cause("core"), strings.Join(strings.Fields(s.gdb("-ex", "x/i $pc", "app", "core")), " ")
	if c.Instruction == "" || !strings.HasSuffix(theirs, ": "+c.Instruction) || c.InferredFrom != "" {
		t.Errorf("got %+v, and gdb has %s", c, theirs)
	}
}

func deathsInCxx() []death {
	const routeTo = "exception|6|||std::runtime_error: no route to "
	const handling = "abort|6|||std::terminate was called while an exception was being handled: std::runtime_error: no route to "
	return []death{
		{"standard", routeTo + "42"},
		{"again", routeTo + "2"},
		{"thread", routeTo + "4"},
		{"pointer", routeTo + "5"},
		{"handler", routeTo + "6"},
		{"nested", "exception|6|||std::logic_error: the second"},
		{"own", "exception|6|||Own: its own words"},
		{"plain", "exception|6|||Plain"},
		{"int", "exception|6|||int: -5"},
		{"alloc", "exception|6|||std::bad_alloc: std::bad_alloc"},
		{"branch", "exception|6|||Login: wrong password"},
		{"bit-set", "exception|6|||Flagged: set"},
		{"bit-clear", "exception|6|||Flagged: clear"},
		{"lazy", "exception|6|||Lazy"},
		{"handler-catches", routeTo + "8"},
		{"handler-rethrows", routeTo + "9"},
		{"handler-logs", "exception|6|||std::logic_error: the second"},
		{"handler-catches-alone", "abort|6||std::terminate was called|"},
		{"noexcept", routeTo + "10"},
		{"gives-up", handling + "11"},
		{"unjoined-in-catch", handling + "12"},
		{"caught", "abort|6|||"},
		{"nothing-again", "abort|6||std::terminate was called|"},
		{"none", "abort|6||std::terminate was called|"},
	}
}

func TestCauseOfExceptions(t *testing.T) {
	withEach(t, []string{"g++ -O2", "g++ -O0 -static"}, func(s shell, cc string) {
		dump := s.needKernelCores()
		s.buildDying(cc+" -pthread", "throw.cc")
		s.wantDeaths(dump, "", deathsInCxx()...)
		s.wantSignatures(dump, 1, "unjoined", "unjoined-in-catch")
		s.wantSignatures(dump, 2, "parse", "parse-other")
		dump("nested")
		if c := s.cause("core"); c.InferredFrom != "" {
			s.t.Errorf("the thread's variables name the exception, but it is inferred from %s", c.InferredFrom)
		}
	})
}

func TestCauseOfNoexceptInStrippedProgram(t *testing.T) {
	s := newShell(t)
	dump := s.needKernelCores()
	s.buildDying("clang++ -O1 -s -pthread", "throw.cc")
	s.wantDeaths(dump, "", death{"noexcept", "exception|6|||.* to 10"}, death{"unjoined-in-catch", "abort|6|||.* to 12"})
}

// wantSignatures checks how many different ones some deaths have.
func (s shell) wantSignatures(dump func(how string), want int, ways ...string) {
	s.t.Helper()
	seen := map[string]bool{}
	for _, how := range ways {
		dump(how)
		seen[s.cause("core").Signature] = true
	}
	if len(seen) != want {
		s.t.Errorf("%v have %d signatures, want %d", ways, len(seen), want)
	}
}

func TestCauseOfGoPanic(t *testing.T) {
	s := newShell(t)
	dump := s.needKernelCores()
	s.buildDying("env CGO_ENABLED=0 go build -ldflags=-s", "panic.go")
	s.Env = append(s.Env, "GOTRACEBACK=crash")
	s.wantDeaths(dump, "",
		death{"error", "panic|6|||out of cheese"}, death{"small", "panic|6|||-3"}, death{"real", "panic|6|||1.5"},
		death{"nil", "panic|6|||runtime error: invalid memory address or nil pointer dereference"},
		death{"fatal", "panic|6||a fatal error.*|sync: unlock of unlocked mutex"})
	s.wantSignatures(dump, 2, "done", "done-other")
	s.wantDeaths(dump, "", death{"twice", "panic|6|||first; then, in a deferred call: runtime error: invalid memory .*"})
	s.wantSignatures(dump, 2, "twice", "twice-other")
	s.wantDeaths(dump, "", death{"climb", "stack-overflow|6||in a recursion of main.climb|"})
	s.wantSignatures(dump, 2, "climb", "descend")
	dump("deadlock")
	if c := s.cause("core"); c.Signature != "" || !strings.Contains(c.Message, "deadlock") {
		t.Errorf("a deadlock has no place, but got %+v", c)
	}
}

func TestCauseOfGoOverflowOnAArch64(t *testing.T) {
	s := newShell(t)
	s.buildDying("env GOARCH=arm64 CGO_ENABLED=0 go build", "panic.go")
	s.Env = append(s.Env, "GOTRACEBACK=crash")
	s.wantDeaths(s.qemuCore, "-e app", death{"climb", "stack-overflow|6||in a recursion of main.climb|"})
}

func TestCauseOfRustPanic(t *testing.T) {
	s := newShell(t)
	if exec.Command("rustc", "--version").Run() != nil {
		t.Skip("there is no rustc")
	}
	dump := s.needKernelCores()
	s.buildDying("rustc -O -C panic=abort", "panic.rs")
	s.wantDeaths(dump, "",
		death{"fixed", "panic|6|||out of cheese"},
		death{"index", "panic|6|||index out of bounds: the len is 1 but the index is 7"},
		death{"formatted", "panic|6|||2 is too many"})
	s.buildDying("rustc -C panic=abort", "panic.rs")
	s.wantSignatures(dump, 2, "index", "index-other")
}

func TestSignatureSortsDeaths(t *testing.T) {
	withEach(t, []string{"gcc -O2 -g", "gcc -O1 -s", "gcc -O1 -s -static"}, func(s shell, cc string) {
		dump := s.needKernelCores()
		bugs := [][]string{
			{"read", "thread-read", "read +raise"}, {"write"}, {"shallow", "deep"}, {"overflow", "overflow-later", "thread-overflow"},
			{"assert", "assert raise"}, {"assert-other"}, {"abort"}, {"abort-other"}, {"own"}, {"own-other"}, {"heap"}, {"call"}, {"strlen"},
		}
		bugOf, signatureOf := map[string]int{}, map[int]string{}
		for _, source := range []string{"die.c", "moved.c"} {
			s.buildDying(cc+" -fno-optimize-sibling-calls -pthread", source)
			s.Write("moved.c", "\n\nint added(int n) { return n * 9; }\n\n"+string(s.Read("die.c")))
			for bug, ways := range bugs {
				for _, how := range ways {
					dump(how)
					signature := s.cause("core").Signature
					if other, isTaken := bugOf[signature]; isTaken && other != bug {
						s.t.Errorf("%s: %s has the signature of %s", source, how, bugs[other][0])
					}
					if first := signatureOf[bug]; first != "" && first != signature {
						s.t.Errorf("%s: %s has another signature than %s", source, how, ways[0])
					}
					bugOf[signature], signatureOf[bug] = bug, signature
				}
			}
		}
	})
}

func TestCauseInLiveProcess(t *testing.T) {
	s := newShell(t)
	s.buildDying("gcc -O2 -pthread", "die.c")
	command := exec.Command(s.Path("app"), "thread-read", "wait")
	s.start(command)
	if c := s.cause(fmt.Sprint("-p ", command.Process.Pid)); c.Kind != "null-pointer" || c.Address != "0x8" || !strings.Contains(c.InferredFrom, "may recover") {
		t.Errorf("got %+v", c)
	}
}

func TestCatchTellsTheCause(t *testing.T) {
	runtime := newCatchShell(t, "gcc")
	s := runtime.shell
	s.buildDying("gcc -O2 -pthread", "die.c")
	const app = "./app"
	text := runtime.catches(139, app+" read", "\nCause: null pointer, reading 0x8\nInstruction: ")
	if !strings.HasPrefix(text, "*** SIGSEGV") || strings.Contains(text, "waiting") {
		t.Errorf("the report starts otherwise:\n%s", text)
	}
	s.kernelCore("read", 256)
	wantContains(t, text, "\nSignature: "+s.cause("core").Signature+"\n#0 ")
	runtime.catches(134, app+" read abort", "\nCause: null pointer, reading 0x8 (inferred")
	runtime.catches(139, app+" thread-overflow", "\nCause: stack overflow, in a recursion of even, odd\n")
	runtime.catches(134, app+" heap", "\nCause: abort: free(): double free")
	s.buildDying("g++ -O1 -pthread", "throw.cc")
	runtime.catches(134, app+" pointer", "\nCause: uncaught exception: std::runtime_error: no route to 5")
}

func TestCatchHaltsTheOtherThreads(t *testing.T) {
	runtime := newCatchShell(t, "gcc")
	for _, ending := range []string{"_exit(0)", "exit(0)", `execl("/bin/true", "true", (char *)0)`} {
		// catch is kept from reading the crash until well after the main thread would have ended the program.
		runtime.Write("race.c", `#include <pthread.h>
			#include <signal.h>
			#include <stdlib.h>
			#include <unistd.h>
			volatile int has_started;
			void *fail(void *null) { has_started = 1; return *(void **)null; }
			int main(void) {
				pthread_t thread;
				sigset_t all;
				pid_t reader = getppid();
				kill(reader, SIGSTOP);
				if (fork() == 0) { usleep(900000); return kill(reader, SIGCONT); }
				pthread_create(&thread, 0, fail, 0);
				sigfillset(&all);
				pthread_sigmask(SIG_BLOCK, &all, 0);
				while (!has_started) usleep(1000);
				usleep(400000);
				write(2, "ran on", 6);
				`+ending+`;
			}`)
		runtime.Do("gcc -pthread -o race race.c")
		if text := runtime.catches(139, "./race", "\nCause: null pointer"); strings.Contains(text, "ran on") {
			t.Errorf("the main thread was not halted:\n%s", text)
		}
	}
}

func TestCatchGivesTheCauseAndLeavesACoreOfEveryThread(t *testing.T) {
	runtime := newCatchShell(t, "gcc")
	s := runtime.shell
	s.needKernelCores()
	s.buildDying("gcc -O2 -pthread", "die.c")
	wantContains(t, s.Try("sh", "-c", `ulimit -c unlimited; exec "$0" catch -- ./app thread-read`, innards).Stderr, "\nCause: null pointer")
	wantContains(t, s.innards("backtrace core"), " second_of", " main")
}

func TestCauseTellsWhoSentASignal(t *testing.T) {
	withEach(t, []string{"gcc -O2", "gcc -O2 -s -static", "musl-gcc -O2 -s -static"}, func(s shell, cc string) {
		dump := s.needKernelCores()
		s.buildDying(cc+" -pthread", "signals.c")
		s.wantDeaths(dump, "",
			death{"asleep", "sent-signal|6||SIGABRT from the process itself|"},
			death{"busy", "sent-signal|6||SIGABRT from the process itself|"},
			death{"abort", "abort|6|||"},
			death{"limit", "sent-signal|25||SIGXFSZ from the kernel, for the limit on a file's size|"},
			death{"kill", "sent-signal|25||SIGXFSZ from the process itself|"})
	})
}

func TestSourceLinesEndAsTheCompilersCount(t *testing.T) {
	withEach(t, []string{"gcc", "clang"}, func(s shell, cc string) {
		s.Write("app.c", "// one\r// two\r\n// three\n\rint *volatile p;\nint main(void) {\r\treturn *p;\r}\n")
		s.Do(cc + " -g -o app app.c")
		s.kernelCore("", 256)
		wantContains(s.t, s.innards("backtrace core --source"), "7 | return *p;\n")
	})
}

func TestBacktraceShowsSourceOnRequest(t *testing.T) {
	s := newShell(t)
	s.buildDying("gcc -O2 -g -pthread", "die.c")
	s.kernelCore("read", 256)
	const line = "20 | APART long second_of(struct big *b) { return b->second; }"
	if text := s.innards("backtrace core"); strings.Contains(text, line) {
		t.Errorf("the source was not asked for:\n%s", text)
	}
	wantContains(t, s.innards("backtrace core --source"), line+"\n")
	wantContains(t, s.innards("backtrace core --source --json"), `"APART long second_of(`)
	if err := os.Chtimes(s.Path("die.c"), time.Time{}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	wantContains(t, s.innards("backtrace core --source"), line+" (uncertain: the source file is newer")
}

func TestSourceIsVerifiedOrMarked(t *testing.T) {
	withEach(t, []string{"gcc", "clang"}, func(s shell, cc string) {
		const source = "int *volatile p;\nint main(void) { return *p; }\n"
		want := func(withoutSum, withSum string) {
			s.t.Helper()
			mark := map[string]string{"gcc": withoutSum, "clang": withSum}[cc]
			wantContains(s.t, s.innards("backtrace core --source"), "return *p; }"+mark)
		}
		s.Write("app.c", source)
		s.Do(cc + " -gdwarf-5 -fdebug-prefix-map=" + s.Root + "=. -o app app.c")
		s.kernelCore("", 256)
		want(" (uncertain: the source file is from the current folder", "\n")
		s.Do("touch -d 2001-01-01 core")
		want(" (uncertain: the source file is newer than the core", "\n")
		s.Write("app.c", strings.Replace(source, "volatile", "const", 1))
		s.Do("touch -d 2000-01-01 app.c")
		want(" (uncertain: ", " (uncertain: the source file is not the one that was compiled")
	})
}

func TestCauseBeneathEndlessHandler(t *testing.T) {
	s := newShell(t)
	dump := s.needKernelCores()
	s.Write("app.c", `#include <assert.h>
		#include <signal.h>
		#include <stdlib.h>
		void again(int n) { abort(); }
		void deeper(int n) { deeper(n); }
		int main(int n, char **v) {
			signal(SIGABRT, again);
			signal(SIGSEGV, *v[1] == 'd' ? deeper : again);
			assert(*v[1] != 'a');
			return *(volatile int *)8;
		}`)
	s.Do("gcc -o app app.c")
	s.wantDeaths(dump, "", death{"deeper", nullRead})
	s.wantDeaths(func(how string) { s.kernelCore(how, 8192) }, "", death{"assert", "assertion|6|||.*'a'.*"}, death{"null", nullRead})
}

func TestReadingUpPastAStackIsNoOverflow(t *testing.T) {
	s := newCatchShell(t, "gcc")
	s.Write("up.c", `#include <pthread.h>
		#include <sys/mman.h>
		void *scan(void *p) { for (volatile char *at = (char *)&p;; at++) *at; }
		int main(void) {
			enum { size = 1 << 18 };
			char *room = mmap(0, 3 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			pthread_attr_t a;
			pthread_t t;
			mprotect(room + size, size, PROT_NONE);
			pthread_attr_init(&a);
			pthread_attr_setstack(&a, room, size);
			pthread_create(&t, &a, scan, 0);
			pthread_join(t, 0);
		}`)
	s.Do("gcc -pthread -o up up.c")
	s.catches(139, "./up", "\nCause: bad address, reading ")
}
