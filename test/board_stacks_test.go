package test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

func TestSystemCallOnASecondStack(t *testing.T) {
	const inputs = "--log registers.txt --memory 0x38000000=ram.bin --memory 0xe000ed00=scb.bin"
	s := newShell(t)
	s.runBoard(faultBoardOf("m33"), "syscall.c", "-g -DTURNS=1", "parked")
	threads := s.taskThreads("-e fw.elf " + inputs)
	if got := threads[0].functions(); !strings.HasSuffix(got, "sleep_in_kernel nap task") || threads[0].Stopped != "" {
		t.Errorf("got %+v", threads)
	}
	if said := s.try("stack fw.elf").Stdout; !regexp.MustCompile(`(?m)^start +\d\d\b`).MatchString(said) {
		t.Errorf("a system call runs on into the next function:\n%s", said)
	}

	s.runBoard(faultBoardOf("m33"), "syscall.c", "-g -DTURNS=100", "parked")
	wantContains(t, s.innards("backtrace -e fw.elf "+inputs), "stack overflow, of the system call stack of the task one", " of 512 bytes of stack used")
}

func TestFunctionAmongVariables(t *testing.T) {
	s := newShell(t)
	for _, section := range []string{".data", ".fast"} {
		s.Write("main.c", `int tries = 3;
			__attribute__((noipa)) void note(void) { tries++; }
			__attribute__((section(".in_ram"), noipa)) int erase(void) { note(); return 1; }
			void start(void) { erase(); for (;;); }`)
		s.Write("board.ld", "ENTRY(start) SECTIONS { .text 0x100 : { *(.text*) } "+section+" 0x20000000 : AT(0x1000) { *(.data*) *(.in_ram) } }")
		s.Do(testkit.Tool(t, "arm-none-eabi-gcc") + " -mcpu=cortex-m3 -Os -g -nostdlib -T board.ld main.c -o fw.elf")
		// The call is the second instruction of erase, which follows the variable.
		s.Write("registers.txt", "sp 0x20001000 0x20001000\nlr 0x2000000b 0x2000000b\npc 0x100 0x100\n")
		s.Write("stack.bin", strings.Repeat("\x00", 64))
		const inputs = "-e fw.elf --log registers.txt --memory 0x20001000=stack.bin"
		wantContains(t, s.try("print "+inputs+" tries").Stderr, "not in the dump")
		wantContains(t, s.innards("backtrace "+inputs), "erase at")
	}
}

func TestEntryPointInATask(t *testing.T) {
	s := newShell(t)
	s.stationAt("vTaskDelay", 5, 0)
	address, _, _ := strings.Cut(regexp.MustCompile(`\w+ T vTaskDelay`).FindString(s.Do("arm-none-eabi-nm firmware.elf")), " ")
	s.Do("arm-none-eabi-objcopy --set-start 0x" + address + " firmware.elf moved.elf")
	const inputs = " --memory 0x20000000=0.bin --log 0.txt"
	if got, want := s.taskThreads("-e moved.elf"+inputs), s.taskThreads("-e firmware.elf"+inputs); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// QEMU has no RP2040, so the firmware that runs takes its core's number from a word of RAM.
func TestSwitchThatAsksForItsCore(t *testing.T) {
	s := newShell(t)
	s.stationAt("vTaskDelay", 5, 0)
	scheduler := string(s.Read("scheduler.c"))
	buildWith := func(upperHalf string) {
		s.Write("scheduler.c", strings.Replace(scheduler, "=pxCurrentTCB;", "=pxCurrentTCB; movw r2, #0; movt r2, #"+upperHalf+"; ldr r2, [r2]; add r1, r2;", 1))
		s.Do("make -s -B")
	}
	buildWith("0x2010")
	s.Do("env DEBUGINFOD_URLS= gdb-multiarch -nx -batch -x save.gdb firmware.elf")
	buildWith("0xd000")
	for _, thread := range s.taskThreads("-e firmware.elf --memory 0x20000000=0.bin --log 0.txt") {
		if !strings.HasPrefix(thread.functions(), "vTaskDelay ") {
			t.Errorf("got %+v", thread)
		}
	}
}

func TestTaskThatWasSwitchedOutInSecureCode(t *testing.T) {
	s := newShell(t)
	s.stationAt("vTaskDelay", 5, 0)
	s.Write("scheduler.c", strings.ReplaceAll(string(s.Read("scheduler.c")), "orr lr, lr, #4", "mvn lr, #3"))
	s.Do("make -s -B")
	wantContains(t, s.taskThreads("-e firmware.elf --memory 0x20000000=0.bin --log 0.txt")[1].Stopped, "secure")
}
