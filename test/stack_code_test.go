package test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// walkedFunction is a function of innards callgraph --json.
type walkedFunction struct {
	Name, Address string
	External      bool
	Bytes         int64
	Unknowns      []struct{ Kind string }
}

func (f *walkedFunction) entry() uint64 {
	address, _ := strconv.ParseUint(f.Address, 0, 64)
	return address
}

func (s shell) walkedFunctions(file string) []walkedFunction {
	s.t.Helper()
	var listing struct{ Functions []walkedFunction }
	if err := json.Unmarshal([]byte(s.innards("callgraph --json "+file)), &listing); err != nil {
		s.t.Fatal(err)
	}
	return slices.DeleteFunc(listing.Functions, func(f walkedFunction) bool { return f.External })
}

// deepestByReadelf returns, by the start of each FDE, the largest distance from the stack pointer to the frame's address.
// Where routines fall into one another, an FDE counts only up to the next.
func (s shell) deepestByReadelf(file string, functions []walkedFunction) map[uint64]int64 {
	s.t.Helper()
	var entries []uint64
	for _, f := range functions {
		entries = append(entries, f.entry())
	}
	slices.Sort(entries)
	fde, row := regexp.MustCompile(`FDE .* pc=([0-9a-f]+)\.\.`), regexp.MustCompile(`^([0-9a-f]+) (?:rsp|sp|r13|r1)\+(\d+)`)
	deepest, start := map[uint64]int64{}, uint64(0)
	for line := range strings.Lines(s.Do("readelf --debug-dump=frames-interp,no-follow-links " + file)) {
		if m := fde.FindStringSubmatch(line); m != nil {
			start, _ = strconv.ParseUint(m[1], 16, 64)
		} else if strings.Contains(line, " CIE") {
			start = 0
		} else if m := row.FindStringSubmatch(line); m != nil {
			at, _ := strconv.ParseUint(m[1], 16, 64)
			offset, _ := strconv.ParseInt(m[2], 10, 64)
			if next, _ := slices.BinarySearch(entries, start+1); next == len(entries) || at < entries[next] {
				deepest[start] = max(deepest[start], offset)
			}
		}
	}
	return deepest
}

func TestStackOfStaticDuktape(t *testing.T) {
	t.Parallel()
	for _, compiler := range testkit.Sweep([]string{
		"arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 --specs=nosys.specs -g1", "gcc -static", "aarch64-linux-gnu-gcc -static",
		"powerpc-linux-gnu-gcc -static",
	}, 0) {
		t.Run(strings.Fields(compiler)[0], func(t *testing.T) {
			s := newShell(t)
			s.Write("main.c", "#include \"duktape.h\"\nint main(int n, char **a) { duk_eval_string(duk_create_heap_default(), a[n - 1]); }\n")
			s.Do(fmt.Sprintf("%s -O1 -w -I%s %[2]s/duktape.c main.c -lm -o duk", compiler, testkit.Duktape(t)))
			// Without the call frame information to fall back on, the figures are the walk's own.
			s.Write("walked", strings.NewReplacer(".eh_frame\x00", ".no_frame\x00", ".debug_frame\x00", ".other_frame\x00").Replace(string(s.Read("duk"))))
			functions := s.walkedFunctions("walked")
			described := s.deepestByReadelf("duk", functions)
			var static, sized, compared int
			for _, f := range functions {
				if slices.ContainsFunc(f.Unknowns, func(u struct{ Kind string }) bool { return u.Kind == "dynamic-frame" }) {
					continue
				}
				static++
				if len(f.Unknowns) > 0 {
					continue
				}
				sized++
				if want, found := described[f.entry()]; found {
					compared++
					if f.Bytes < want {
						t.Errorf("%s has %d bytes, and its call frame information %d", f.Name, f.Bytes, want)
					}
				}
			}
			if sized*100 < static*99 || compared < 500 {
				t.Errorf("%d of %d functions have a size, and %d were compared", sized, static, compared)
			}
			t.Logf("%d of %d functions have a size, and %d were compared", sized, static, compared)
		})
	}
}

const vectorsScript = `ENTRY(reset)
SECTIONS { .text 0 : { KEEP(*(.table.core)) KEEP(*(.table.device)) *(.text*) *(.rodata*) } .bss 0x20000000 : { *(.bss*) } }
`

const vectorsSource = `typedef void handler(void);
void reset(void) { SETUP; for (;;); }
void idle(void) {}
void uart(void) { volatile char line[4000]; line[0] = 1; }
#define CORE (handler *)0x20008000, reset, idle
#define IN(name) __attribute__((section(name)))
`

func TestStackFindsEveryVector(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setup, tables, verdict string
		least                  int64
	}{
		"two tables": {"", `IN(".table.core") handler *const core[16] = {CORE}; IN(".table.device") handler *const device[] = {0, uart};`, "bound", 4036},
		"filler":     {"", `IN(".table.core") handler *const all[] = {CORE, [16] = (handler *)-1, uart};`, "bound", 4036},
		"in ROM":     {"", `IN(".table.core") handler *const all[] = {CORE, [16] = (handler *)0x1fff1235};`, "unknown", 72},
		"moved":      {"*(volatile int *)0xe000ed08 = 0x20000000", `IN(".table.core") handler *const all[] = {CORE};`, "assumed", 36},
		"not moved":  {"*(volatile int *)0xe000ed08 = 0", `IN(".table.core") handler *const all[] = {CORE};`, "bound", 36},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.Write("link.ld", vectorsScript)
			s.Write("a.c", "#define SETUP "+c.setup+"\n"+vectorsSource+c.tables)
			s.Do("arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O2 -nostdlib -T link.ld a.c -o a.elf")
			var report struct {
				MainStack stackFigure `json:"main_stack"`
			}
			if err := json.Unmarshal([]byte(s.innards("stack --json a.elf")), &report); err != nil {
				t.Fatal(err)
			}
			if got := report.MainStack; got.Verdict != c.verdict || got.Bytes < c.least {
				t.Errorf("the main stack is %d, %s; want at least %d, %s", got.Bytes, got.Verdict, c.least, c.verdict)
			}
		})
	}
}

const deepCallee = "volatile int sink;\n__attribute__((noinline)) void deep(void) { volatile char line[4000]; line[sink] = 1; }\n"

// Each source has a function root that may reach deep, by a way that is easy to miss.
func TestStackSeesHiddenCalls(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, build, source string }{
		"addresses moved in vector registers": {"a.c", "gcc -O2 -fPIC -shared -nostdlib", `void shallow(void) {}
			struct ops { void (*a)(void), (*b)(void); };
			void fill(struct ops *o) { o->a = shallow; o->b = deep; }
			void root(struct ops *o) { o->b(); sink = 0; }`},
		"relative vtable": {"a.cc", "clang -O2 -fexperimental-relative-c++-abi-vtables -fno-rtti -static -nostdlib -e root", `
			struct A { virtual void f(); }; void A::f() { deep(); sink = 1; } A a;
			extern "C" void root(A *p) { p->f(); sink = 0; }`},
		"list made by the linker": {"a.c", "gcc -O2 -static -nostdlib -fno-toplevel-reorder -e root", `void shallow(void) {}
			typedef void (*fn)(void);
			__attribute__((section("backends"))) const fn one[] = {shallow, shallow}, two[] = {deep};
			extern const fn __start_backends[], __stop_backends[];
			void root(void) { for (const fn *p = __start_backends; p < __stop_backends; p++) (*p)(); }`},
		"retpoline": {"a.c", "gcc -O2 -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none -static -nostdlib -e root", `
			void (*hook)(void) = deep;
			void root(void (*other)(void)) { while (sink) hook(), hook = other; sink = 0; }`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.Write(c.file, deepCallee+c.source)
			s.Do(c.build + " -o prog " + c.file)
			if root := s.stackFigures("-e root prog").Roots[0]; root.Bytes < 4000 || root.Verdict != "assumed" {
				t.Errorf("root is %d, %s; want at least 4000, assumed", root.Bytes, root.Verdict)
			}
		})
	}
}

func TestStackTakesAHigherFigure(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", deepCallee+"void root(void) { deep(); sink = 0; }\n")
	s.Do("gcc -O2 -fcallgraph-info=su -c a.c")
	s.Do("gcc -static -nostdlib -e root a.o -o prog")
	own := s.stackFigures("-e root prog").Roots[0].Bytes
	s.Write("a.ci", regexp.MustCompile(`(title: "root".*\\n)\d+ bytes`).ReplaceAllString(string(s.Read("a.ci")), "${1}500 bytes"))
	if root := s.stackFigures("-e root prog a.ci").Roots[0]; root.Bytes < own+480 {
		t.Errorf("root is %d with a compiler's figure of 500, and %d without", root.Bytes, own)
	}
	wantContains(t, s.innards("stack -v -e root prog a.ci"), "theirs taken", "ours kept")
}

func TestLabelInsideAFunctionIsNone(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the program is x86-64 assembly")
	}
	s := newShell(t)
	s.Write("prog.s", `
		.globl _start, before, inside
		_start: call whole; ud2
		before: ret
		.type whole, @function
		whole: push %rax
		inside: pop %rax; ret
		.size whole, . - whole
		`)
	s.Do("gcc -nostdlib -static -o prog prog.s")
	report := s.innards("stack -a prog")
	wantContains(t, report, "before", "whole")
	if strings.Contains(report, "inside") {
		t.Errorf("a label was taken for a function:\n%s", report)
	}
}
