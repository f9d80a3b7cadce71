package test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func (s shell) wrappedProgram(compile string) {
	s.compileWithCI(compile,
		"app.c", "void send(void);\nint main(void) { USE(200); send(); return 0; }",
		"port.c", "KEEP void wait(void) { USE(700); }\nKEEP void send(void) { USE(300); wait(); used[1] = 1; }\nvoid resend(void) { USE(200); send(); used[1] = 1; }",
		"log.c", "void __real_send(void);\nvoid __wrap_send(void) { USE(2000); __real_send(); used[1] = 1; }")
}

func TestStackFollowsLinkerWrap(t *testing.T) {
	s := newShell(t)
	s.wrappedProgram("gcc -O1")
	s.Do("gcc -o wrapped app.o port.o log.o -Wl,--wrap=send")
	s.Do("gcc -o plain app.o port.o")
	real := []string{"port :send$", "port :wait$"}
	for _, inputs := range []string{".", ". wrapped"} {
		s.wantUsage(s.ciRoots(inputs)["main"], append(real, "app :main$", "log :__wrap_send$")...)
	}
	s.wantUsage(s.ciRoots(". plain")["main"], append(real, "app :main$")...)
	// Only the program tells that the linker was one that spares the calls inside a unit.
	s.wantUsage(s.ciRoots("-e resend . wrapped")["resend"], append(real, "port :resend$")...)
	s.wantUsage(s.ciRoots("-e resend .")["resend"], append(real, "port :resend$", "log :__wrap_send$")...)
	s.wantUnknown(s.ciRoots("app.ci port.ci wrapped")["main"], "external", "__wrap_send")
}

func TestStackFollowsLinkerWrapInLLVMSections(t *testing.T) {
	withEach(t, []string{"-fuse-ld=bfd", "-fuse-ld=lld"}, func(s shell, linker string) {
		for name, text := range map[string]string{
			"app.c":  "void send(void);\nint main(void) { send(); return 0; }",
			"port.c": "void wait(void) { volatile char b[700]; b[0] = 1; }\nvoid send(void) { wait(); }",
			"log.c":  "void __real_send(void);\nvoid __wrap_send(void) { volatile char b[2000]; b[0] = 1; __real_send(); }",
		} {
			s.Write(name, text)
			s.Do("clang -c -fexperimental-call-graph-section -fstack-size-section " + name)
		}
		s.Do("clang -o prog app.o port.o log.o -Wl,--wrap=send " + linker)
		s.Write("prog.ci", s.innards("callgraph --source compiler --ci prog"))
		want := s.ciRoots("app.o port.o log.o")["main"].Bytes
		for _, inputs := range []string{"app.o port.o log.o", "prog", "prog.ci"} {
			if got := s.ciRoots(inputs)["main"]; got.Verdict != "assumed" || got.Bytes != want || want < 2500 {
				s.t.Errorf("%s: got %+v, want %d", inputs, got, want)
			}
		}
	})
}

func TestStackFollowsDefsym(t *testing.T) {
	s := newShell(t)
	s.compileWithCI("gcc -O1", "a.c", "void hook(void), other(void);\nint main(void) { hook(); return 0; }\nvoid second(void) { other(); }",
		"b.c", "void other(void) { USE(200); }\nvoid leaf(void) { USE(3000); }",
		"c.c", "void leaf(void);\nvoid chosen(void) { USE(900); leaf(); used[1] = 1; }")
	s.Do("gcc -o prog a.o b.o c.o -Wl,--defsym=hook=chosen,--defsym=other=chosen")
	roots := s.parseCIRoots(s.try("stack --json --source compiler -e main,second . prog").Stdout)
	for name, root := range roots {
		if root.Verdict != "assumed" || root.Bytes < s.usage("c :chosen$", "b :leaf$") {
			t.Errorf("%s: got %+v", name, root)
		}
	}
}

func TestStackSeesStaleGraphs(t *testing.T) {
	const old = "void leaf(void), (*hook)(void);\nint main(int n) { USE(200); return 0; }"
	for name, c := range map[string]struct {
		body, verdict string
		least         int
	}{
		"frame":   {"volatile char b[6000]; b[0] = 1;", "assumed", 6000},
		"call":    {"leaf();", "assumed", 3000},
		"pointer": {"hook();", "unknown", 0},
		"array":   {"volatile char b[n]; b[0] = 1;", "unknown", 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newGNATstack(t)
			s.compileWithCI("gcc -O1 -fno-stack-protector", "a.c", old, "b.c", "void leaf(void) { USE(3200); }")
			s.Write("a.c", strings.Replace(old, "USE(200);", c.body, 1))
			s.Do("gcc -O1 -fno-stack-protector -c a.c")
			s.Do("gcc -o prog a.o b.o")
			if got := s.parseCIRoots(s.try("stack --json --source compiler . prog").Stdout)["main"]; got.Verdict != c.verdict || got.Bytes < c.least {
				t.Errorf("got %+v", got)
			}
			wantContains(t, s.tryGNATstack("a.ci b.ci prog").Stderr, "earlier build")
			if name == "frame" {
				s.wantUnknown(s.parseCIRoots(s.says(0, "stack --json .", "a.ci", "earlier build"))["main"], "stale-record", "main")
			}
		})
	}
}

func TestStackMissesNoGraphOfAFolder(t *testing.T) {
	s := newShell(t)
	s.compileWithCI("gcc", "a.c", "__attribute__((weak)) void hook(void) {}\nint main(void) { hook(); }", "b.c", "void hook(void) { USE(900); }")
	s.Do("mkdir build elsewhere")
	s.Do("mv a.ci a.o build")
	s.Do("mv b.ci b.o elsewhere")
	wantContains(t, s.innards("stack build"), "weak-kept")
	for link, target := range map[string]string{"build/linked": "../elsewhere", "elsewhere/back": "../build"} {
		if err := os.Symlink(target, s.Path(link)); err != nil {
			t.Fatal(err)
		}
	}
	s.wantUsage(s.ciRoots("build")["main"], "a :main$", "b :hook$")

	s.Write("elsewhere/b.ci", "")
	s.wantUnknown(s.parseCIRoots(s.says(0, "stack --json build", "b.ci", "empty"))["main"], "external", "hook")
	s.removeFiles("elsewhere/b.o")
	s.wantUnknown(s.parseCIRoots(s.says(0, "stack --json build", "b.ci", "empty"))["main"], "ambiguous-name", "hook")
}

func TestStackSizesWithShortPointers(t *testing.T) {
	for target, returnAddress := range map[string]int{"avr -mmcu=atmega328p": 2, "avr -mmcu=atmega2560": 3, "msp430": 2} {
		t.Run(target, func(t *testing.T) {
			s := newShell(t)
			s.Write("a.c", `__attribute__((noinline)) void inner(int n) { volatile char b[50]; b[n] = 1; }
				void outer(int n) { volatile char b[30]; b[n] = 1; inner(n); b[0] = 0; }`)
			s.Do("clang -w -O1 -c -fstack-usage -fstack-size-section -fexperimental-call-graph-section a.c --target=" + target)
			s.Do("ld.lld -e outer --image-base=0 -Ttext=0x100 -o prog a.o")
			for _, input := range []string{"a.o", "prog"} {
				if got, want := s.ciRoots("-e outer " + input)["outer"].Bytes, s.usage("a :outer$", "a :inner$")+2*returnAddress; got != want {
					t.Errorf("%s: got %d bytes, want %d", input, got, want)
				}
			}
		})
	}
}

func TestGNATstackKeepsWhatWasTyped(t *testing.T) {
	s := newGNATstack(t)
	s.compileWithCI("gcc", "a.c", "void one(void), two(void), (*hook)(void);\nint main(void) { one(); two(); hook(); }")
	s.gnatstack("a.ci")
	blank := string(s.Read("undefined.ciu"))
	s.gnatstack("a.ci")
	for _, typed := range []string{
		strings.Replace(blank, "XXX bytes", "96 bytes", 1),
		strings.Replace(blank, `"XXX"`, `"one"`, 1),
		strings.Replace(blank, "XXX bytes", "9 6 byt", 1),
		blank + "-- ask the vendor about two\n",
	} {
		s.Write("undefined.ciu", typed)
		s.unchanged("undefined.ciu", func() { s.wantLine(s.tryGNATstack("a.ci"), 0, "gnatstack: ", "is kept") })
	}
}

func TestCallgraphWritesSharedTargetsOnce(t *testing.T) {
	s := newShell(t)
	source := "void (*hook)(void);\nint main(int n, void (**given)(void)) { hook = *given; hook(); }\n"
	for i := range 300 {
		source += fmt.Sprintf("void f%d(void) { hook(); }\nvoid (*p%[1]d)(void) = f%[1]d;\n", i)
	}
	s.Write("a.c", source)
	s.Do("gcc -o prog a.c")
	text := s.innards("callgraph --ci prog")
	if json := s.innards("callgraph --json prog"); len(text) > 3*len(json) {
		t.Errorf("the .ci has %d bytes, and the JSON %d", len(text), len(json))
	}
	s.Write("prog.ci", text)
	if got, want := s.ciRoots("prog.ci")["main"], s.stackFigures("prog").Roots[0]; int64(got.Bytes) != want.Bytes || got.Verdict != want.Verdict {
		t.Errorf("read back as %d bytes, %s; want %d, %s", got.Bytes, got.Verdict, want.Bytes, want.Verdict)
	}
}

func TestPartOfARunPassesNoCheck(t *testing.T) {
	s := newShell(t)
	s.innards("runtime source -o vendor")
	s.Write("a.c", `#include <innards.h>
		static void idle(void) {}
		static int descend(int n) { return n ? descend(n - 1) + 1 : 0; }
		int main(int argc, char **argv) {
			if (argc > 1) innards_trace_pause();
			descend(9);
			innards_trace_resume();
			for (int i = 0; i < 100000; i++) idle();
			return 0;
		}`)
	s.Do("gcc -finstrument-functions -Ivendor/include -o prog a.c")
	s.Write("innards.toml", "functions.descend.recursion = 10")
	for flags, want := range map[string]string{
		"-- ./prog":                   "",
		"--exclude idle -- ./prog":    "",
		"--depth 50 -- ./prog":        "",
		"--exclude descend -- ./prog": "recursion was not checked",
		"--only main -- ./prog":       "recursion was not checked",
		"--depth 3 -- ./prog":         "recursion was not checked",
		"--ring 64K -- ./prog":        "not checked in full",
		"--max-size 64K -- ./prog":    "not checked in full",
		"-- ./prog pause":             "during a pause",
	} {
		s.try("trace record " + flags)
		r := s.try("stack --trace innards.trace prog")
		if (want == "") != (r.Status == 0) || r.Status > 1 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: status %d, %s", flags, r.Status, r.Stderr)
		}
	}
	s.innards("trace record -- ./prog")
	whole := s.Read("innards.trace")
	s.Write("innards.trace", string(whole[:len(whole)-1]))
	if r := s.try("stack --trace innards.trace prog"); r.Status != 1 {
		t.Errorf("a truncated trace gave status %d, %s", r.Status, r.Stderr)
	}
}
