package test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

// buildRISCVPort builds the kernel in testdata/stack/ports, with some more source and a replacement in its linker script.
func (s shell) buildRISCVPort(source, inScript, flags string) {
	if err := os.CopyFS(s.Root, os.DirFS("testdata/stack/ports")); err != nil && !os.IsExist(err) {
		s.t.Fatal(err)
	}
	s.Write("app.c", source+"\n#include \"riscv.c\"\n")
	s.Write("app.ld", strings.Replace(s.Do("cat board.ld"), ".stack ", inScript+"\n.stack ", 1))
	s.Do("riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -misa-spec=2.2 -Os -w -nostdlib -ffreestanding app.c " + flags +
		" -Wl,--no-warn-rwx-segments,--defsym=FLASH=0x80000000,--defsym=RAM=0x80010000 -T app.ld -o image")
}

// The handler needs more than 64 bytes, and the start-up's stack has 2,048.
func TestTrapsAreHeldToTheStackThatTheyLoad(t *testing.T) {
	const (
		loads  = "#define MOVE \"lw sp, xISRStackTop;\"\n"
		array  = loads + "static _Alignas(16) int xISRStack[300]; __attribute__((used)) int *const xISRStackTop = &xISRStack[%d];"
		linked = loads + "extern char high[]; char *const xISRStackTop = high;"
		region = ".irq (NOLOAD) : ALIGN(16) { guard = .; . += 1K; %s = .; . += 48; high = .; }"
	)
	t.Parallel()
	for name, c := range map[string]struct {
		source, script, flags string
		has, status           int
	}{
		"a top inside the array": {source: fmt.Sprintf(array, 12), has: 48, status: 3},
		"the whole array":        {source: fmt.Sprintf(array, 300), has: 1200},
		"no local symbols":       {source: fmt.Sprintf(array, 12), flags: "-g -Wl,-x", has: 48, status: 3},
		"nor DWARF":              {source: fmt.Sprintf(array, 12), flags: "-Wl,-x"},
		"a region":               {source: linked, script: fmt.Sprintf(region, "irq_stack_start"), has: 48, status: 3},
		"an address in the code": {source: `#define MOVE "la sp, high;"`, script: fmt.Sprintf(region, "irq_stack_start"), has: 48, status: 3},
		"a region with no name":  {source: linked, script: fmt.Sprintf(region, "low")},
		"a variable":             {source: "#define MOVE \"lw sp, chosen;\"\nchar *chosen;"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.buildRISCVPort(c.source, c.script, c.flags)
			want := fmt.Sprintf(`(?m)^\(trap handler\) +\d+ .*\b%d\b`, c.has)
			if c.has == 0 {
				want = `not checked.*\(trap handler\)`
			}
			if r := s.try("stack --check image"); r.Status != c.status || !regexp.MustCompile(want).MatchString(r.Stdout+r.Stderr) {
				t.Errorf("want status %d and %s, got %d:\n%s%s", c.status, want, r.Status, r.Stdout, r.Stderr)
			}
		})
	}
}

func TestTheOverflowCheckCountsUnlessItIsSeenToBeOff(t *testing.T) {
	const block = "struct { int xStateListItem; } block;"
	s := newShell(t)
	for _, c := range []struct {
		source, flags string
		counts        bool
	}{
		{block, "", false},
		{block, "-Wl,-x", true},
		{block, "-g -Wl,-x", false},
		{block + "static void vApplicationStackOverflowHook(void) { block.xStateListItem++; } void check(void) { vApplicationStackOverflowHook(); }", "-g", true},
	} {
		s.buildRISCVPort(c.source, "", c.flags)
		if got := s.innards("stack image"); strings.Contains(got, "20 for the overflow") != c.counts {
			t.Errorf("%+v:\n%s", c, got)
		}
	}
}

// A stated size does not hold if the start-up code gives less, and the start of the block is that of the lowest stack.
func TestAModesStackEndsAtTheNextTop(t *testing.T) {
	s := newShell(t)
	s.buildModes("-O2 -Wl,--defsym=IRQ_STACK_SIZE=4096")
	if got := s.innards("stack --check fw.elf"); !regexp.MustCompile(`(?m)^\(IRQ stack\) .*\b2048\b`).MatchString(got) {
		t.Errorf("the IRQ stack has 2048 bytes:\n%s", got)
	}
}

func TestAModesTopMayCountFromAnother(t *testing.T) {
	withEach(t, []string{
		"ldr sp, =area + 512; sub r0, sp, #64; cps #0x13; mov sp, r0",
		"ldr sp, =area + 448; add sp, #64; cps #0x13; ldr sp, =area + 448",
		"movw sp, #:lower16:area + 512; movt sp, #:upper16:area + 512; cps #0x13; ldr sp, =area + 448",
	}, func(s shell, start string) {
		s.Write("start.s", `.syntax unified; .globl _start; .equ IRQ_STACK_SIZE, 1024
			_start: b reset; b .; b .; b .; b .; nop; b irq; b .
			reset: cps #0x12; `+start+`; b .
			irq: sub sp, #200; add sp, #200; subs pc, lr, #4
			.ltorg; .bss; area: .space 512`+"\n")
		s.Do("arm-none-eabi-gcc -mcpu=cortex-a9 -nostdlib start.s -Wl,-Ttext=0 -o image")
		wantContains(s.t, s.try("stack --check image").Stderr, "(IRQ stack) needs 200 of 64 bytes")
	})
}

// The initial stack pointer may also be the address of the stack's last byte.
func TestTheMainStackEndsWithItsArray(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `_Alignas(8) char area[64];
		void reset(void) { for (volatile char room[100];;) room[99] = 1; }
		__attribute__((section(".vectors"))) void *const vectors[] = {area + sizeof area - 1, reset};`)
	s.Do("arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -Os -nostdlib app.c -o image " +
		"-Wl,-e,reset,--section-start=.vectors=0,-Tbss=0x20000000,--defsym=STACK_SIZE=1024")
	if r := s.try("stack --check image"); r.Status != 3 || !strings.Contains(r.Stderr, "of 60 bytes") {
		t.Errorf("status %d: %s%s", r.Status, r.Stdout, r.Stderr)
	}
}

func TestARestrictedTaskIsReadFromItsParameters(t *testing.T) {
	s := newShell(t)
	s.buildRISCVPort(`struct parameters { void (*code)(void *); const char *name; unsigned words; void *argument; int priority, *stack; };
		void counts(void *);
		__attribute__((noipa)) void xTaskCreateRestricted(const struct parameters *p, void **handle) { __asm__ volatile("" : : "r"(p)); }
		static int buffer[100];
		static const struct parameters guarded = {counts, "guarded", 100, 0, 1, buffer};
		#define MORE_TASKS xTaskCreateRestricted(&guarded, 0)`, "", "")
	if got := s.innards("stack image"); !regexp.MustCompile(`(?m)^guarded +counts +\d+ +400 `).MatchString(got) {
		t.Errorf("the task has 400 bytes:\n%s", got)
	}
}
