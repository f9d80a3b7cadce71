package test

import (
	"testing"
)

const asModule = `__attribute__((section(".modinfo"), used)) static const char license[] = "license=GPL";` + "\n"

// wantKnown checks that each root has a figure within some limits.
func wantKnown(t *testing.T, roots []stackFigure, least, most int64) {
	t.Helper()
	if len(roots) == 0 {
		t.Error("there are no roots")
	}
	for _, root := range roots {
		if root.Verdict == "unknown" || root.Bytes < least || root.Bytes > most {
			t.Errorf("want %d to %d bytes, got %+v", least, most, root)
		}
	}
}

func TestProfilersHookPopsAWord(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", holding+`static HOLD(deep, 400)
		__attribute__((noipa)) static int apply(int i, int (*f)(int)) { return f(i) + 1; }
		int outer(int i) { return apply(i, deep) + 1; }`)
	s.Write("module.c", asModule+`#include "a.c"`)
	s.Write("hook.s", `.syntax unified; .globl __gnu_mcount_nc; .type __gnu_mcount_nc, %function; .type count, %function
		__gnu_mcount_nc: push {r0-r3, lr}; bl count; pop {r0-r3, ip, lr}; bx ip; .size __gnu_mcount_nc, . - __gnu_mcount_nc
		count: sub sp, #1024; add sp, #1024; bx lr; .size count, . - count
		`)
	const gcc = "arm-none-eabi-gcc -march=armv7-a -O2 -nostdlib "
	s.Do(gcc + "-c hook.s")
	s.Do(gcc + "-shared -o libhook.so hook.o")
	for _, set := range []string{"-marm", "-mthumb"} {
		s.Do(gcc + set + " -pg -c a.c module.c")
		s.Do(gcc + "-Wl,-e,outer -o static a.o hook.o")
		s.Do(gcc + "-Wl,-e,outer,-z,now -o dynamic a.o libhook.so")
		wantKnown(t, s.stackFigures("-u 0 -e deep a.o").Roots, 400, 420)
		wantKnown(t, s.stackFigures("-e deep module.o").Roots, 400, 420)
		for _, files := range []string{"static", "dynamic libhook.so"} {
			wantKnown(t, s.stackFigures("-e outer "+files).Roots, 1444, 1500)
		}
		wantKnown(t, s.stackFigures("-e deep a.o hook.o").Roots, 1444, 1470)
	}
}

func TestXtensaObjectsOutOfReach(t *testing.T) {
	s := newShell(t)
	s.Write("a.s", `.section .text.a, "ax"; .globl start; .type start, @function; .align 4
		start: addi a1, a1, -16; s32i a0, a1, 0; call0 missing; call0 far; l32i a0, a1, 0; addi a1, a1, 16; ret; .size start, . - start
		.section .rodata.gap, "a"; .space 600000
		.section .text.b, "ax"; .globl far; .type far, @function; .align 4
		far: .reloc ., R_XTENSA_SLOT0_OP, size; .byte 0x81, 0, 0 /* l32r a8 */
		sub a1, a1, a8; add a1, a1, a8; ret; .size far, . - far
		.section .rodata.size, "a"; .align 4; size: .word 4000
		`)
	s.Do("xtensa-lx106-elf-gcc -c a.s")
	wantKnown(t, s.stackFigures("-u 0 -e start a.o").Roots, 4016, 4016)
	wantKnown(t, s.stackFigures("-u 5000 -e start a.o").Roots, 5016, 5016)
}

func TestXtensaCodeThatNeverReachesItsEnd(t *testing.T) {
	s := newShell(t)
	s.Write("a.s", `.globl ends, falls; .type ends, @function; .type falls, @function; .type next, @function; .begin no-transform
		.align 4; ends: addi a1, a1, -16; rsync; .size ends, . - ends; .byte 0, 0
		falls: addi a1, a1, -32; rsync; rsync; rsync; .size falls, . - falls
		next: addi a1, a1, -64; addi a1, a1, 96; ret; .size next, . - next; .end no-transform
		`)
	s.Do("xtensa-lx106-elf-gcc -nostdlib -Wl,-e,ends,--no-relax -o prog a.s")
	s.Do("xtensa-lx106-elf-objcopy -R .xt.prop prog")
	wantKnown(t, s.stackFigures("-e ends prog").Roots, 16, 16)
	wantKnown(t, s.stackFigures("-e falls prog").Roots, 96, 96)
}

func TestModulesWhoseTablesHoldAddresses(t *testing.T) {
	s := newShell(t)
	s.Write("m.c", asModule+holding+`static HOLD(traced, 800)
		int checked(int *p) {
			asm goto("1: nop; .pushsection __jump_table, \"aw\"; .long 1b, %l0, 0; .popsection" :::: trace);
			if (!p) {
				asm volatile("1: " TRAP "; .pushsection __bug_table, \"aw\"; .long 1b, 0; .short 12, 0; .popsection");
				__builtin_unreachable();
			}
			return *p;
		trace:
			return traced(0) + 1;
		}`)
	for gcc, trap := range map[string]string{
		"arm-none-eabi-gcc -march=armv7-a -marm":   ".long 0xe7f001f2",
		"arm-none-eabi-gcc -march=armv7-a -mthumb": ".short 0xde02",
		"i686-linux-gnu-gcc -fno-pie":              "ud2",
	} {
		s.Write("trap.h", `#define TRAP "`+trap+`"`)
		s.Do(gcc + " -O2 -include trap.h -c -o m.ko m.c")
		wantKnown(t, s.stackFigures("-e checked m.ko").Roots, 800, 860)
	}
}

func TestVirtualMachineInstructions(t *testing.T) {
	s := newShell(t)
	s.Write("v.c", `long fields(long field) {
			long in_register, in_memory;
			asm volatile("vmread %2, %0; vmread %2, %1; vmwrite %0, %2; vmwrite %1, %2; vmptrld %1; vmclear %1; invept %1, %2; vmxoff"
				: "=&r"(in_register), "=m"(in_memory) : "r"(field) : "cc");
			return in_register + in_memory;
		}
		void launch(void) { asm volatile("vmlaunch"); }
		void resume(void) { asm volatile("vmresume"); }`)
	for _, gcc := range []string{"i686-linux-gnu-gcc", "x86_64-linux-gnu-gcc"} {
		s.Do(gcc + " -O2 -c v.c")
		wantKnown(t, s.stackFigures("-e fields v.o").Roots, 8, 40)
		for _, root := range s.stackFigures("-e launch,resume v.o").Roots {
			if !root.isUnknownFor("stack-switch", root.Name) {
				t.Errorf("%s: %+v", gcc, root)
			}
		}
	}
}

func TestThreadLocalsInPowerPCObjects(t *testing.T) {
	s := newShell(t)
	s.Write("t.c", `extern __thread int shared; static __thread int first, second;
		int bump(void) { return ++shared + ++first + ++second; }`)
	for _, flags := range []string{"-fno-pie", "-fpie -mtls-size=16", "-fpic", "-fPIC", "-fPIC -mtls-size=16", "-fPIC -mtls-size=64"} {
		s.Do("powerpc-linux-gnu-gcc -O2 -c t.c " + flags)
		wantKnown(t, s.stackFigures("-u 0 -e bump t.o").Roots, 0, 64)
	}
}

func TestPushFromALocalArrayIsNoProbe(t *testing.T) {
	s := newShell(t)
	s.Write("a.s", `.globl down; .type down, @function
		down: sub $16, %esp; mov $3, %ecx
		1: pushl (%esp, %ecx, 4); pop %eax; dec %ecx; cmp %ecx, %edx; jl 1b
		add $16, %esp; ret; .size down, . - down
		`)
	s.Do("i686-linux-gnu-gcc -c a.s")
	wantKnown(t, s.stackFigures("-e down a.o").Roots, 24, 24)
}
