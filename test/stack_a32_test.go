package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// The two halves call each other directly and through a table, and each has a switch.
const interworkingHalf = `#include "painted.h"
	int OTHER(small)(int), OTHER(large)(int);
	HOLDER(OWN(small), 90)
	APART int OWN(large)(int x) { HOLD(500); return OTHER(small)(x) + zero; }
	static int (*const steps[])(int) = {OWN(small), OTHER(small), OWN(large), OTHER(large)};
	APART int OWN(step)(unsigned i) { return steps[i & 3](1) + 1; }
	APART void OWN(choose)(int n) {
		switch (n) {
		case 0: sink = OWN(small)(n); break;
		case 1: sink *= 3; break;
		case 2: sink = OTHER(large)(n) + 2; break;
		case 3: sink ^= 5; break;
		case 4: sink = OTHER(small)(n) - 4; break;
		case 5: sink >>= 2; break;
		}
	}
	#define NAMED_CASE(name) CASE(name)
	NAMED_CASE(OWN(by_switch)) { for (int i = zero; i < 7; i++) OWN(choose)(i); }
	NAMED_CASE(OWN(by_table)) { for (int i = zero; i < 4; i++) sink = OWN(step)(i); }
`

func TestPaintedInterworking(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ flags, emulator string }{
		"ARMv4T":     {"-mcpu=arm7tdmi -mthumb-interwork -Os", "qemu-arm"},
		"ARMv4T PIC": {"-mcpu=arm7tdmi -mthumb-interwork -O2 -fPIC", "qemu-arm"},
		"BE8":        {"-mcpu=cortex-r5 -mbig-endian -O2", "qemu-armeb"},
		"BE32":       {"-mcpu=arm926ej-s -mbig-endian -O2", "qemu-armeb"},
	} {
		t.Run(name, func(t *testing.T) {
			s, gcc := newShell(t), "arm-none-eabi-gcc "+c.flags
			p := painter{s, paintedTarget{name: name, emulator: c.emulator}, "gcc", s}
			s.copyPainted()
			s.Write("half.c", interworkingHalf)
			s.Do(gcc + " -marm -c half.c -o arm.o -DOWN(x)=arm_##x -DOTHER(x)=thumb_##x")
			s.Do(gcc + " -mthumb -c half.c -o thumb.o -DOWN(x)=thumb_##x -DOTHER(x)=arm_##x")
			s.Do(gcc + " -marm -nostdlib -o prog harness.c memory.c system.S arm.o thumb.o -lgcc")
			runs := p.run()
			for i := range runs {
				if strings.Contains(c.flags, "PIC") && strings.HasSuffix(runs[i].name, "table") { // it is writable
					runs[i].want = "known"
				}
			}
			p.compare(runs, "prog", "")
			s.Do("arm-none-eabi-strip -o stripped prog")
			for i := range runs {
				runs[i].want = "covered"
			}
			p.compare(p.withoutSymbols(runs), "stripped", "")
		})
	}
}

func TestStackOfA32SharedLibrary(t *testing.T) {
	const source = deepCallee + `void imported(void);
		__attribute__((target("thumb"))) void from_thumb(void) { deep(); }
		void from_a32(void) { deep(); sink = 0; }
		void leaves(void) { imported(); sink = 0; }`
	withEach(t, []string{"-fuse-ld=bfd", "-fuse-ld=bfd -Wl,--long-plt", "-fuse-ld=lld", "-fuse-ld=lld -Wl,-z,norelro,--section-start=.got.plt=0x40000000"}, func(s shell, linker string) {
		s.Write("a.c", source)
		s.Do(withLLD(s.t, "arm-none-eabi-gcc "+linker) + " -marm -mcpu=cortex-a7 -O2 -fPIC -shared -nostdlib -Wl,-z,now -o lib.so a.c")
		for _, root := range s.stackFigures("-e from_thumb,from_a32 lib.so").Roots {
			if root.Verdict != "bound" || root.Bytes < 4000 {
				s.t.Errorf("%s is %d, %s; want a bound of at least 4000", root.Name, root.Bytes, root.Verdict)
			}
		}
		if got := s.stackFigures("-e leaves lib.so").Roots[0].Unknowns; len(got) != 1 || got[0].Function != "imported" {
			s.t.Errorf("the unknowns are %v; want the imported function", got)
		}
	})
}

func TestStackKnowsTheHelpersOfLinuxOnArm(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `__attribute__((weak)) void hook(void);
		void maybe(void) { if (hook) hook(); }
		int thread(void) { maybe(); return ((int (*)(void))0xffff0fe0)() + 1; }
		__attribute__((section(".note.ABI-tag"))) const int note = 0;`)
	s.Do("arm-none-eabi-gcc -marm -O2 -fno-inline -nostdlib -e thread a.c -o prog")
	if root := s.stackFigures("-e thread prog").Roots[0]; root.Verdict != "assumed" || root.Assumptions[0].Function != "__kuser_get_tls" {
		t.Errorf("got %+v; want it to rest on the helper alone", root)
	}
}

func TestStackRefusesToMisreadASet(t *testing.T) {
	s := newShell(t)
	s.Write("a.S", `.syntax unified
		.macro function name; .globl \name; .type \name, %function; \name: ; .endm
		.arm
		function calls_wrongly
			push {r4, lr}
			.inst 0xeb000000 @ bl, where blx is needed
			pop {r4, pc}
		.thumb
		function narrow
			bx lr
			nop
		.arm
		function falls_wrongly
			push {r4, lr}
		.thumb
			pop {r4, pc}
		.size falls_wrongly, . - falls_wrongly
	`)
	s.Do("arm-none-eabi-gcc -mcpu=cortex-a7 -nostdlib -e narrow a.S -o prog")
	for _, root := range s.stackFigures("-e calls_wrongly,falls_wrongly prog").Roots {
		if !slices.ContainsFunc(root.Unknowns, func(u stackReason) bool { return u.Kind == "undecodable" }) {
			t.Errorf("%s is %s, with %v; want undecodable", root.Name, root.Verdict, root.Unknowns)
		}
	}
}

// buildModes makes fw.elf, which has a stack for each of the processor's modes.
func (s shell) buildModes(flags string) {
	if err := os.CopyFS(s.Root, os.DirFS("testdata/stack/modes")); err != nil {
		s.t.Fatal(err)
	}
	s.Do("arm-none-eabi-gcc -mcpu=arm1176jz-s -nostdlib -Wl,--section-start=.vectors=0 -o fw.elf start.S main.c " + flags)
}

func figureNamed(t *testing.T, report stackFigures, name string) stackFigure {
	t.Helper()
	i := slices.IndexFunc(report.Roots, func(root stackFigure) bool { return root.Name == name })
	if i < 0 {
		t.Fatalf("%s is not among the roots", name)
	}
	return report.Roots[i]
}

func TestStacksOfModes(t *testing.T) {
	withEach(t, []string{"-marm -O0", "-marm -O2", "-mthumb -Os"}, func(s shell, flags string) {
		s.buildModes(flags)
		run := s.Try("timeout", strings.Fields("60 qemu-system-arm -M versatilepb -cpu arm1176 -display none -monitor none -serial none -nic none "+
			"-audiodev none,id=none -global pl041.audiodev=none -semihosting -kernel fw.elf")...)
		s.Do("arm-none-eabi-strip -o stripped fw.elf")
		for _, file := range []string{"fw.elf", "stripped"} {
			report, painted := s.stackFigures(file), strings.NewReader(run.Stderr)
			for _, bank := range strings.Fields("SVC IRQ FIQ ABT UND SYS") {
				var used int64
				if _, err := fmt.Fscan(painted, &used); err != nil || used == 0 {
					s.t.Fatalf("the firmware printed %q", run.Stderr)
				}
				root := figureNamed(s.t, report, "("+bank+" stack)")
				if root.Bytes < used || root.Bytes > used+32 || root.Verdict == "unknown" || (file == "fw.elf" && root.Verdict != "bound") {
					s.t.Errorf("%s: %s used %d bytes, and innards says %d, %s: %v", file, root.Name, used, root.Bytes, root.Verdict, root.Unknowns)
				}
			}
		}
		report := s.stackFigures("fw.elf")
		for _, name := range []string{"main", "on_fiq"} {
			if root := figureNamed(s.t, report, name); root.Verdict != "bound" {
				s.t.Errorf("%s is %s: %v", name, root.Verdict, root.Unknowns)
			}
		}
		wantContains(s.t, s.innards("stack -e irq_entry fw.elf"), "unknown", "it may change the processor's mode")
		s.Do("arm-none-eabi-objcopy --redefine-sym stacks=area fw.elf unnamed")
		wantContains(s.t, s.innards("stack --check unnamed"), "to spare", "not checked, since no linker symbol gives their size")
		s.Write("small.toml", "[roots.\"(IRQ stack)\"]\nbudget = 8\n")
		if got := s.try("stack --config small.toml fw.elf"); got.Status != 3 {
			s.t.Errorf("over a budget, the status is %d: %s", got.Status, got.Stderr)
		}
	})
}

func TestStacksOfModesThatAreNotKnown(t *testing.T) {
	for macro, want := range map[string]map[string]string{
		"NESTS":      {"IRQ": "nesting", "SYS": "nesting", "FIQ": ""},
		"LOSES_MODE": {"SVC": "stack-switch", "FIQ": "stack-switch"},
	} {
		t.Run(macro, func(t *testing.T) {
			s := newShell(t)
			s.buildModes("-O2 -D" + macro)
			report := s.stackFigures("fw.elf")
			for bank, kind := range want {
				got := ""
				if root := figureNamed(t, report, "("+bank+" stack)"); len(root.Unknowns) > 0 {
					got = root.Unknowns[0].Kind
				}
				if got != kind {
					t.Errorf("the unknown of the %s stack is %q, want %q", bank, got, kind)
				}
			}
		})
	}
}

func TestClassicVectorsAtAddressZero(t *testing.T) {
	s := newShell(t)
	s.Write("start.S", `.section .vectors, "ax"
		.global _start
		_start: b reset; b .; b .; b .; b .; nop; ldr pc, slot; b .
		slot: .word quiet
		.text
		.type reset, %function
		reset: ldr sp, =0x20000; bl main; b .
		.size reset, . - reset`)
	s.Write("main.c", `volatile unsigned long long n = 9, d = 2;
		__attribute__((interrupt("IRQ"))) void quiet(void) {}
		__attribute__((interrupt("IRQ"))) void busy(void) { volatile char b[600]; b[d] = 1; }
		int main(void) { *(void *volatile *)0x20 = busy; return n / (d | 1); }`)
	s.Do("arm-none-eabi-gcc -mcpu=arm926ej-s -Os -w -nostdlib -Wl,--section-start=.vectors=0 -o fw.elf start.S main.c -lgcc")
	wantContains(t, s.Run("arm-none-eabi-readelf", "-u", "fw.elf"), "cantunwind")
	if root := figureNamed(t, s.stackFigures("fw.elf"), "(IRQ stack)"); root.Bytes < 600 && root.Verdict != "unknown" {
		t.Errorf("the handler needs 600 bytes, and innards says %d, %s", root.Bytes, root.Verdict)
	}
}
