package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// overflowKit gives the example's tasks the means to overflow, and a kernel's ways to say so. The pool has wind's stack, and then rain's.
const overflowKit = `
#define APART __attribute__((noipa, used))
#define WORD(address) (*(volatile uint32_t *)(address))
#define BOTTOM (((uint32_t **)pxCurrentTCB)[3])
extern TaskHandle_t volatile pxCurrentTCB;
extern char _sstack[];
volatile int zero;
APART int deepen(int n) { volatile int notes[6]; notes[0] = n; return n ? deepen(n - 1) + notes[0] : 0; }
APART int leap(void) { volatile char notes[1200]; for (int i = 0; i < 1200; i++) notes[i] = 1; return notes[9]; }
APART void vApplicationStackOverflowHook(void *task) { power_off(); }
APART void k_sys_fatal_error_handler(int reason) { if (!zero) power_off(); }
APART void z_fatal_error(int reason) { print("fatal"); k_sys_fatal_error_handler(reason); print_number(reason); }
APART void guard(void *bottom)
{
	WORD(0xe000ed9c) = (((uint32_t)bottom & ~31) - 32) | 0x10;
	WORD(0xe000eda0) = 4 << 1 | 1;
	WORD(0xe000ed94) = 5;
	__asm__ volatile("dsb; isb");
}
`

// TestOverflowsAgreeInBothCommands has the task rain overflow, or not, and reads the board with and without PSP.
func TestOverflowsAgreeInBothCommands(t *testing.T) {
	t.Parallel()
	const ofRain, caught = "Cause: stack overflow, of the task rain", `(?m)^rain .*OVERFLOW: \d+ or more`
	for _, c := range []struct {
		name, cpu, body, handler, cause, marks string
		status                                 int
	}{
		{"PSPLIM", "m33", `__asm__ volatile("msr psplim, %0" : : "r"(BOTTOM)); return deepen(99);`, "", ofRain, caught, 3},
		{"a guard", "m3", "guard(BOTTOM); return deepen(99);", "", ofRain, caught, 3},
		{"a frame that leaps a guard", "m3", "guard(BOTTOM); return leap();", "", ofRain, `(?m)^wind .*trampled`, 3},
		{"a fatal handler", "m3", "__builtin_trap();", "z_fatal_error(2);", ofRain, `(?m)^rain .*OVERFLOW: \d{2,3} or more`, 3},
		{"another fatal error", "m3", "__builtin_trap();", "z_fatal_error(0);", "Cause: (illegal instruction|fault)", `(?m)^rain .* \d+( or more)?$`, 0},
		{"a hook", "m3", "deepen(40); vApplicationStackOverflowHook(pxCurrentTCB); return 0;", "", ofRain, `(?m)^wind .* \d+ \(trampled\)$`, 3},
		{"a hook, with no trail", "m3", "for (int i = -99; i < 9; i++) BOTTOM[i] = i; vApplicationStackOverflowHook(pxCurrentTCB); return 0;", "", ofRain, `(?m)^wind .*trampled`, 3},
		{
			"a handler above a task", "m3", "guard(_sstack + 64); return zero = 1;", "",
			"Cause: stack overflow, of the main stack", "a stack has overflowed: the main stack", 3,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newShell(t)
			s.copyFolder("../examples/tasks")
			edit := func(file string, pairs ...string) {
				s.Write(file, strings.NewReplacer(pairs...).Replace(string(s.Read(file))))
			}
			edit("main.c", "return now % 7;", c.body, "static unsigned now;", "static unsigned now;"+overflowKit)
			edit("board.c", `print("fault\n");`, c.handler, "int main(void);", "int main(void); void z_fatal_error(int);")
			machine, ram := "mps2-an385", 0x2000_0000
			if c.cpu == "m33" {
				machine, ram = "mps2-an505", 0x3800_0000
				edit("mps2.ld", "0x00000000", "0x10000000", "0x20000000", "0x38000000")
				edit("board.c", "UART->baud_divider =", "//", "UART->control =", "//")
				edit("Makefile", "cortex-m3", "cortex-m33")
			}
			if strings.Contains(c.cause, "main stack") { // the switch recurs into the guard
				edit("scheduler.c", "struct xLIST_ITEM *next =", "extern volatile int zero; int deepen(int); deepen(99 * zero); struct xLIST_ITEM *next =")
			}
			s.Do("make -s -B")
			s.Write("save.gdb", fmt.Sprintf(`target remote | exec timeout 20 %s -M %s -display none -serial null -monitor none -nic none -kernel firmware.elf -S -gdb stdio
				break power_off
				continue
				info registers
				dump binary memory ram.bin %#[3]x %#[3]x+0x5000
				dump binary memory scb.bin 0xe000ed00 0xe000ed40
				printf "psp %%#x\n", psp_at_fault
				kill`, testkit.Tool(t, "qemu-system-arm"), machine, ram))
			registers := s.Try("env", "DEBUGINFOD_URLS=", testkit.Tool(t, "gdb-multiarch"), "-nx", "-batch", "-x", "save.gdb", "firmware.elf").Stdout
			withoutPSP, _, _ := strings.Cut(registers, "\npsp ")
			for _, log := range []string{registers, withoutPSP} {
				s.Write("log.txt", log)
				board := fmt.Sprintf("firmware.elf --log log.txt --memory %#x=ram.bin --memory 0xe000ed00=scb.bin", ram)
				backtrace, stack := s.try("backtrace -e "+board), s.try("stack "+board)
				if !regexp.MustCompile(c.cause).MatchString(backtrace.Stdout) || strings.Contains(backtrace.Stdout, "running, stack overflow") != (c.cause == ofRain) {
					t.Errorf("want %q, got:\n%s%s", c.cause, backtrace.Stdout, backtrace.Stderr)
				}
				if !regexp.MustCompile(c.marks).MatchString(stack.Stdout+stack.Stderr) || stack.Status != c.status || strings.Contains(stack.Stderr, "exceeded a bound: wind") {
					t.Errorf("want %q and status %d, got %d:\n%s%s", c.marks, c.status, stack.Status, stack.Stdout[:min(len(stack.Stdout), 500)], stack.Stderr)
				}
			}
		})
	}
}

// Without registers, the running task may be deeper than its paint shows.
func TestMarkOfARunningTaskIsALowerLimit(t *testing.T) {
	s := newShell(t)
	s.stationAt("read_rain", 0, 0)
	for log, want := range map[string]int{"": 1, "--log 0.txt": 0} {
		for _, command := range []string{"stack", "backtrace -e"} {
			if got := s.innards(command + " firmware.elf --json --memory 0x20000000=0.bin " + log); strings.Count(got, `"at_least"`) != want {
				t.Errorf("%s with %q: want %d lower limits in %s", command, log, want, got)
			}
		}
	}
}

// With LTO the kernel's start-up has no names of its own, and the file's entry may only jump to the code that resets.
func TestStartUpIsNoTasksWhateverIsInlined(t *testing.T) {
	s := newShell(t)
	s.stationAt("vTaskStartScheduler", 0, 0)
	for _, names := range [][3]string{{"xPortStartFirstTask", "b", "c"}, {"a", "main", "c"}, {"a", "b", "Reset_Handler"}} {
		s.Do(fmt.Sprintf("arm-none-eabi-objcopy --set-start 0 --redefine-sym vTaskStartScheduler=%s --redefine-sym main=%s --redefine-sym Reset_Handler=%s firmware.elf renamed.elf",
			names[0], names[1], names[2]))
		if first := s.taskThreads("-e renamed.elf --memory 0x20000000=0.bin --log 0.txt")[0]; first.TID != 0 {
			t.Errorf("with %v, start-up is %+v", names, first)
		}
	}
}
