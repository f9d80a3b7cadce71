package test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// twinsSource has three pairs of functions whose code is the same. FIRST and SECOND are their linkage.
const twinsSource = `
volatile int input;
void show(volatile char *);
void small(void), large(void);
void (*volatile hooks[])(void) = {small, large};
#define LOG(name) void name(int n) { volatile char line[3000]; for (int i = 0; i < n; i++) { line[i] = i * input; show(line); show(line + 3); } show(line + input); }
#define RUN(name) void name(void (*hook)(void)) { for (int i = 0; i < input; i++) { show(0); hook(); show((void *)8); input = input * 3 + i; } show(0); }
#define COPY(name) void name(int n) { char row[n]; for (int i = 0; i < n; i++) { row[i] = input; show(row); } show(row + input); }
FIRST LOG(log_rare) SECOND LOG(log_usual)
FIRST RUN(run_small) SECOND RUN(run_large)
FIRST COPY(copy_few) SECOND COPY(copy_many)
void logs(void) { if (input == 77) { log_rare(input); log_rare(input); } log_usual(input); log_usual(input); input = 0; }
void runs(void) { run_small(hooks[0]); run_small(hooks[0]); run_large(hooks[1]); run_large(hooks[1]); input = 0; }
void copies(void) { copy_few(input & 7); copy_few(input & 3); copy_many(input); copy_many(input); input = 0; }
int main(void) { logs(); runs(); copies(); return 0; }
`

const twinsSupport = `
void show(volatile char *line) {}
void small(void) { volatile char b[100]; b[0] = 1; }
void large(void) { volatile char b[5000]; b[0] = 1; }
`

// configured returns the one root of a report under a configuration.
func (s shell) configured(config, args string) stackFigure {
	s.t.Helper()
	s.Write("innards.toml", config)
	return s.stackFigures(args).Roots[0]
}

func (s shell) wantFigure(got stackFigure, verdict string, least, most int64) {
	s.t.Helper()
	if got.Verdict != verdict || got.Bytes < least || got.Bytes > most {
		s.t.Errorf("got %d bytes, %s; want %d to %d, %s, with:\n%s", got.Bytes, got.Verdict, least, most, verdict, s.Read("innards.toml"))
	}
}

func TestEntriesDoNotReachFoldedTwins(t *testing.T) {
	const (
		thumb   = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -Os "
		globals = " -DFIRST= -DSECOND="
		kept    = " -DFIRST=__attribute__((noinline)) -DSECOND=__attribute__((noinline))"
	)
	withEach(t, []string{
		thumb + "-DFIRST=static -DSECOND=static",
		thumb + "-g -DFIRST=static -DSECOND=",
		thumb + "-g" + globals,
		thumb + "-g -mcpu=cortex-m0" + globals,
		thumb + "-g -ffunction-sections -Wl,--gc-sections" + globals,
		"gcc -O1 -static -ffunction-sections -fuse-ld=lld -Wl,--icf=all" + kept,
		"gcc -O1 -g -static -ffunction-sections -fuse-ld=gold -Wl,--icf=all -DFIRST=__attribute__((weak)) -DSECOND=__attribute__((noinline))",
	}, func(s shell, cc string) {
		s.Write("a.c", twinsSource)
		s.Write("b.c", twinsSupport)
		s.Do(cc + " -fno-inline -fno-stack-protector -nostdlib -e main -o prog a.c b.c")
		for _, name := range []string{"log_rare", "'log_r*'"} {
			s.wantFigure(s.configured("functions."+name+".never_called = true", "-e logs prog"), "bound", 3000, 3200)
		}
		wantContains(s.t, s.innards("stack -e logs prog"), "never_called is not relied on", "log_usual")
		s.wantFigure(s.configured("functions.'log_*'.never_called = true", "-e logs prog"), "assumed", 0, 100)

		const few, many = "functions.copy_few.frame = 200\n", "functions.copy_many.frame = 900\n"
		s.wantFigure(s.configured(few, "-e copies prog"), "unknown", 0, 400)
		s.wantFigure(s.configured(few+many, "-e copies prog"), "assumed", 900, 1000)

		const small, large = "functions.run_small.calls = ['small']\n", "functions.run_large.calls = ['large']\n"
		s.wantFigure(s.configured(small, "-e runs prog"), "assumed", 5000, 5200)
		s.wantFigure(s.configured(small+large, "-e runs prog"), "assumed", 5000, 5200)
		s.wantFigure(s.configured(small+strings.Replace(large, "'large'", "", 1), "-e runs prog"), "assumed", 100, 300)

		s.Write("innards.toml", "")
		s.Write("innards.toml", strings.ReplaceAll(s.innards("stack --suggest -e copies prog"), `"FILL IN"`, "500"))
		s.wantFigure(s.stackFigures("-e copies prog").Roots[0], "assumed", 500, 600)
	})
}

func TestUnusedJumpMayBeATwin(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", twinsSource)
	s.Write("b.c", twinsSupport)
	s.Do("arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -Os -DFIRST= -DSECOND= -nostdlib -e main -o prog a.c b.c")
	s.wantFigure(s.configured("functions.log_rare.never_called = true", "-e logs prog"), "bound", 3000, 3200)
	s.Write("innards.toml", "functions.run_small.calls = ['small']")
	wantContains(t, s.innards("stack -e runs prog"), "calls is taken for run_large too")
}

func TestAnnotationsDoNotReachFoldedTwins(t *testing.T) {
	withEach(t, []string{"-DFIRST=static -DSECOND=static", "-DFIRST= -DSECOND="}, func(s shell, linkage string) {
		s.compileWithCI("gcc -Os -fno-inline -fno-stack-protector "+linkage, "a.c", twinsSource, "b.c", twinsSupport)
		const first = `node: { title: "copy_few" label: "200 bytes" } edge: { sourcename: "run_small" targetname: "small" }`
		const second = `node: { title: "copy_many" label: "900 bytes" } edge: { sourcename: "run_large" targetname: "large" }`
		s.Write("notes.ci", first)
		r := s.try("stack --json -e copies,runs .")
		wantContains(s.t, r.Stderr, "may also be that of copy_many", "may also be that of run_large")
		s.wantUnknown(s.parseCIRoots(r.Stdout)["copies"], "dynamic-frame", "copy_few")
		s.wantUnknown(s.parseCIRoots(r.Stdout)["runs"], "indirect-call", "run_small")

		s.Write("notes.ci", first+second)
		roots := s.ciRoots("-e copies,runs .")
		if c, r := roots["copies"], roots["runs"]; c.Verdict != "assumed" || c.Bytes < 900 || r.Verdict != "assumed" || r.Bytes < 4800 {
			s.t.Errorf("got %+v", roots)
		}
	})
}

func TestFoldedRoots(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `
		volatile int input;
		void task(void) { volatile char b[2000]; b[input] = 1; }
		void callback(void) { volatile char b[2000]; b[input] = 1; }
		int count(int n) { volatile char b[400]; b[0] = n; return n ? count(n - 1) + b[1] : 0; }
		int tally(int n) { volatile char b[400]; b[0] = n; return n ? tally(n - 1) + b[1] : 0; }
		void (*volatile started)(void) = task, (*volatile hook)(void) = callback;
		int main(int n, void (**given)(void)) { given[n](); return 0; }`)
	s.Do("gcc -O1 -static -nostdlib -e main -ffunction-sections -Wl,--icf=all -fuse-ld=gold -o prog a.c")
	s.wantFigure(s.configured("[roots.task]", "-e main prog"), "assumed", 2000, 2100)
	s.wantFigure(s.configured("[roots.task]\n[roots.callback]", "-e main prog"), "assumed", 0, 100)

	for _, order := range [][]any{{"task", "callback"}, {"callback", "task"}} {
		s.Write("innards.toml", fmt.Sprintf("roots.%s = { budget = 9000, extra = 500 }\nroots.%s.budget = 1000", order...))
		s.says(3, "stack prog", fmt.Sprint(order[1], " needs 20"))
		s.Write("innards.toml", fmt.Sprintf("roots.%s = { budget = 10, extra = 500 }", order[0]))
		s.wantFigure(s.stackFigures(fmt.Sprint("prog -e ", order[1])).Roots[0], "bound", 2000, 2100)
	}

	s.wantFigure(s.configured("functions.count.recursion = 2", "-e tally prog"), "unknown", 0, 1000)
	s.wantFigure(s.configured("functions.count.recursion = 2\nfunctions.tally.recursion = 8", "-e tally prog"), "assumed", 3200, 4500)
}

func TestAliasesOfOneFunctionShareEntries(t *testing.T) {
	withEach(t, []string{"g++ -O1", "g++ -O1 -g -fuse-ld=lld"}, func(s shell, cxx string) {
		s.Write("a.cc", `
			void show(char *) __attribute__((noipa));
			void show(char *) {}
			struct Row { Row(int) __attribute__((noinline)); };
			Row::Row(int n) { char cells[n]; show(cells); }
			extern "C" __attribute__((noinline)) void _IO_emit(int n) { char cells[n + 1]; show(cells + 1); }
			extern "C" void emit(int) __attribute__((weak, alias("_IO_emit")));
			int main(int n, char **) { Row row(n); emit(n); }`)
		s.Do(cxx + " -fno-stack-protector -static -nostdlib -e main -o prog a.cc")
		s.wantFigure(s.configured("functions._ZN3RowC1Ei.frame = 300\nfunctions.emit.frame = 200", "prog"), "assumed", 300, 400)
	})
}

func TestWeakAliasSpeaksForItsOwnVector(t *testing.T) {
	withEach(t, []string{"", "-g", "-g -flto"}, func(s shell, flags string) {
		s.Write("link.ld", "SECTIONS { .isr_vector 0 : { KEEP(*(.isr_vector)) } .text : { *(.text*) } .bss 0x20000000 : { *(.bss*) } }")
		s.Write("a.c", `
			volatile int input;
			void reset(void) { for (;;) input++; }
			void fallback(void) { volatile char b[1000]; b[input] = 1; }
			#define WEAK(name) void name(void) __attribute__((weak, alias("fallback")));
			WEAK(uart_irq) WEAK(spi_irq) WEAK(adc_irq)
			__attribute__((section(".isr_vector"), used)) void (*const table[])(void) = {(void *)0x20008000, reset, [16] = uart_irq, spi_irq, adc_irq};`)
		s.Do("arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O1 -nostdlib -e reset -T link.ld -o prog a.c " + flags)
		for config, nested := range map[string]int64{
			"roots.uart_irq.priority = 1":                             3,
			"functions.uart_irq.never_called = true":                  3,
			"roots.'*a*'.priority = 1":                                3,
			"roots.fallback.priority = 1\nroots.spi_irq.priority = 2": 3,
			"roots.fallback.priority = 1":                             1,
			"roots.'*_irq'.priority = 1\nroots.'fall*'.priority = 1":  1,
			"functions.fallback.never_called = true":                  0,
		} {
			s.Write("innards.toml", config)
			var report struct {
				MainStack stackFigure `json:"main_stack"`
			}
			if err := json.Unmarshal([]byte(s.innards("stack --json prog")), &report); err != nil {
				s.t.Fatal(err)
			}
			if got := report.MainStack.Bytes; got/1000 != nested {
				s.t.Errorf("with %q the main stack has %d bytes; want %d handlers", config, got, nested)
			}
		}
	})
}

func TestBudgetIsNeverAnAddress(t *testing.T) {
	s := newShell(t)
	s.Write("link.ld", `MEMORY { FLASH : ORIGIN = 0, LENGTH = 64K  RAM : ORIGIN = 0x20000000, LENGTH = 4K }
		_estack = ORIGIN(RAM) + LENGTH(RAM); _Min_Stack_Size = 0x400; RESERVE = 0x20;
		SECTIONS { .text : { *(.text*) } > FLASH .bss : { *(.bss*) _ebss = .; } > RAM }`)
	s.Write("a.c", "char task_stack[256]; int main(void) { return task_stack[1]; }")
	s.Do("arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O1 -nostdlib -e main -T link.ld -o prog a.c")
	for budget, want := range map[string]int{
		"task_stack": 256, "task_stack - RESERVE": 224, "_Min_Stack_Size": 1024, "_estack - _ebss": 3840, "_estack - 0x20000800": 2048,
		"_estack": 0, "_ebss + 64": 0, "_estack - _Min_Stack_Size": 0, "main": 0, "_estack - _ebss + task_stack": 0,
	} {
		s.Write("innards.toml", fmt.Sprintf("roots.main.budget = %q", budget))
		if want == 0 {
			s.says(1, "stack prog", "is an address")
		} else {
			wantContains(t, s.innards("stack --json prog"), fmt.Sprintf(`"budget":%d,`, want))
		}
	}
}

func TestFrameOfUnreadCodeLeavesItsCallsOpen(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", deepCallee+`__attribute__((target("arm"), noinline)) void odd(void) { __asm__("setend le"); deep(); sink = 0; }
		int main(void) { odd(); return 0; }`)
	s.Do("arm-none-eabi-gcc -mthumb -mcpu=cortex-a7 -O1 -nostdlib -e main -o prog a.c")
	const frame = "functions.odd.frame = 8\n"
	s.wantFigure(s.configured(frame, "prog"), "unknown", 8, 4100)
	wantContains(t, s.innards("stack prog"), "give calls = [TARGETS] under [functions.odd]")
	s.wantFigure(s.configured(frame+"functions.odd.calls = ['deep']", "prog"), "assumed", 4000, 4100)

	s.Write("notes.ci", `node: { title: "odd" label: "8 bytes" }`)
	s.wantFigure(s.configured("", "prog notes.ci"), "unknown", 8, 4100)
	s.Write("more.ci", `edge: { sourcename: "odd" targetname: "deep" }`)
	s.wantFigure(s.configured("", "prog notes.ci more.ci"), "assumed", 4000, 4100)
}
