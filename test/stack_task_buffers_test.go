package test

import (
	"fmt"
	"strings"
	"testing"
)

// Each task is told of 1,024 bytes. Those whose names start with "short" have 512.
func TestAStackMustFitItsBufferWhereverThatIs(t *testing.T) {
	withEach(t, []string{"-O0", "-Os"}, func(s shell, level string) {
		s.copyFolder(taskSources)
		s.Do(bareCortexM + "m3 -g -w -o prog buffers.c " + level)
		var want []string
		for _, place := range []string{"pool", "global", "wrapped", "local", "member", "row"} {
			want = append(want, "work short_"+place+" 512", "work whole_"+place+" 1024")
		}
		s.wantTasks(1, append(want, "work whole_units 1024")...)
		for _, root := range s.tasks("prog") {
			if hasReason(root.Unknowns, "short-buffer") != strings.HasPrefix(root.Task.Name, "short") {
				s.t.Errorf("%s is %+v", root.Task.Name, root.stackFigure)
			}
		}
	})
}

func TestAThreadMustFitItsMappingOrAlignedBlock(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `#include <pthread.h>
		#include <stdlib.h>
		#include <sys/mman.h>
		#define THREAD(name, get) void *name(void *p) { return #name; } \
			__attribute__((noipa)) void start_##name(void) { pthread_t t; pthread_attr_t a; void *p = 0; get; \
				pthread_attr_init(&a); pthread_attr_setstack(&a, p, 131072); pthread_create(&t, &a, name, 0); }
		THREAD(mapped, p = mmap(0, 65536, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) THREAD(aligned, posix_memalign(&p, 4096, 32768))
		THREAD(cleared, p = calloc(20, 1000)) THREAD(whole, p = aligned_alloc(4096, 131072))
		int main(void) { start_mapped(), start_aligned(), start_cleared(), start_whole(); }`)
	s.Do("cc -w -O2 -pthread -o prog app.c")
	s.wantTasks(1, "mapped - 65536", "aligned - 32768", "cleared - 20000", "whole - 131072")
}

func TestAZephyrThreadHasThreeArgumentsAndLosesItsGuard(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		typedef void job(void), thread(job *, job *, job *);
		volatile unsigned device;
		char z_main_stack[1024 + 64], z_interrupt_stacks[2048 + 64], stacks[3][2048 + 64];
		__attribute__((noipa)) void z_setup_new_thread(void *t, char *stack, size_t size, thread *entry, job *a, job *b, job *c, int, int, char *name) {}
		static void small(void) { DEEP(16); }
		static void large(void) { DEEP(900); }
		static void second(job *a, job *b, job *c) { b(); device = 0; }
		static void third(job *a, job *b, job *c) { c(); device = 1; }
		void _start(void) {
			z_setup_new_thread(0, stacks[0], 2048, second, large, small, large, 0, 0, "small");
			z_setup_new_thread(0, stacks[1], 2048, third, large, large, small, 0, 0, "small");
			z_setup_new_thread(0, stacks[2], sizeof stacks[2], second, small, large, small, 0, 0, "large");
		}`)
	s.Do(bareCortexM + "m3 -std=gnu2x -Os -o prog app.c -Wl,--defsym=CONFIG_MAIN_STACK_SIZE=1024,--defsym=CONFIG_ISR_STACK_SIZE=2048")
	s.wantTasks(1, "second small 2048", "third small 2048", "second large 2048")
	for _, root := range s.tasks("prog") {
		if isLarge := root.Task.Name == "large"; (root.Bytes > 900) != isLarge || hasReason(root.Unknowns, "short-buffer") != isLarge {
			t.Errorf("%s is %+v", root.Task.Name, root.stackFigure)
		}
	}
}

// A driver's function is called through a pointer, and its thread's control block is not known.
func TestANameIsNotSoughtAmongIndirectCallers(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		volatile unsigned device;
		__attribute__((noipa)) void z_impl_k_thread_create(void *t, char *stack, size_t size, entry_t *entry) {}
		__attribute__((noipa)) void z_impl_k_thread_name_set(void *t, char *name) {}
		static void work(void *p) {}
		__attribute__((noipa)) void start(char *p) { z_impl_k_thread_create(p, p + 64, 512, work); z_impl_k_thread_name_set(p, "work"); }
		static void init(char *p) { start(p); device = 0; }
		static void other(char *p) { device = 1; }
		void (*const api[])(char *) = {init, other};
		__attribute__((noipa)) void dispatch(char *p) { api[device & 1](p); }
		void _start(void) { dispatch((char *)device); dispatch((char *)device); dispatch((char *)device); }`)
	s.Do(bareCortexM + "m3 -Os -o prog app.c")
	s.wantTasks(1, "work - 512")
}

func TestZephyrsMainIsATaskWithoutThreadsToo(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		volatile unsigned device;
		char z_main_stack[512];
		static void bg_thread_main(void *unused) { DEEP(900); }
		__attribute__((noipa)) void z_arm_switch_to_main_no_multithreading(entry_t *entry) {
			__asm volatile("msr psp, %0; blx %1; b ." :: "r"(z_main_stack + 512), "r"(entry));
		}
		void _start(void) { z_arm_switch_to_main_no_multithreading(bg_thread_main); }`)
	s.Do(bareCortexM + "m3 -Os -o prog app.c -Wl,--defsym=CONFIG_MAIN_STACK_SIZE=512")
	s.wantTasks(1, "bg_thread_main main 512")
	s.says(3, "stack --check prog", "of 512 bytes")
}

func TestASupervisorCallMayStoreASize(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		TASK(late)
		__attribute__((naked, noipa)) void ask(int *words) { __asm(TRAP); }
		int main(void) { int words = 512; ask(&words); xTaskCreate(late, "late", words, 0, 1, 0); }`)
	for cc, trap := range map[string]string{bareCortexM + "m3": "svc 1; bx lr", bareRISCV: "ecall; ret"} {
		s.Write("trap.h", fmt.Sprintf("#define TRAP %q\n", trap))
		s.Do(cc + " -Os -include trap.h -o prog app.c kernel.c")
		s.wantTasks(4, "late late 0")
	}
}

func TestAnInlinedCreatorsPaintGivesTheSize(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `void *pxCurrentTCB;
		char memory[1024];
		__attribute__((noipa)) void *memset(void *p, int c, unsigned n) { return p; }
		__attribute__((noipa)) void pxPortInitialiseStack(char *top, void (*entry)(void), void *argument) {}
		static void idle(void) { for (;;); }
		void _start(void) { memset(memory + 512, 0xa5, 512); pxPortInitialiseStack(memory + 1016, idle, 0); for (;;); }`)
	s.Do(bareCortexM + "m3 -Os -o prog app.c")
	s.wantTasks(1, "idle - 512")
}

func TestACreatorThatIsLookedUpByNameFailsTheCheck(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `#include <dlfcn.h>
		#include <stdio.h>
		__attribute__((noipa)) void *find(const char *name) { return dlsym(0, name); }
		int main(void) { perror("pthread_create"); return !LOOKUP; }`)
	for lookup, want := range map[string][]string{
		`dlsym(0, "pthread_create")`: {"(unknown task) - 0"}, `find("pthread_create")`: {"(unknown task) - 0"}, `dlsym(0, "puts")`: nil,
	} {
		s.Write("lookup.h", "#define LOOKUP "+lookup+"\n")
		s.Do("cc -O2 -ffunction-sections -Wl,--gc-sections -include lookup.h -o prog app.c")
		s.wantTasks(1, want...)
	}
}

func TestAFailedCheckFirstNamesWhatIsCertainlyOver(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		static void vague(void *p) { DEEP(2000); ((entry_t *)device)(p); }
		static void over(void *p) { DEEP(900); }
		int main(void) { xTaskCreate(vague, "vague", 1000, 0, 1, 0); xTaskCreate(over, "over", 100, 0, 1, 0); }`)
	s.Do(bareCortexM + "m3 -Os -o prog app.c kernel.c")
	s.says(3, "stack --check prog", "within it: over")
}

func TestTheAddressOfANewStackIsNoFrame(t *testing.T) {
	s := newShell(t)
	for _, load := range []string{"lla sp, top", "lui sp, %hi(top); addi sp, sp, %lo(top)", "lla sp, top - 256; li t0, 256; add sp, sp, t0"} {
		for _, top := range []string{"0x407f0", "0x40810"} {
			s.Write("start.s", ".globl _start; .type _start, @function\n_start: "+load+"; addi sp, sp, -64; 1: j 1b\n.size _start, . - _start\n")
			s.Do(bareRISCV + " -o prog start.s -Wl,-Ttext=0x10000,--no-relax,--defsym=top=" + top)
			if got := s.innards("stack --json -e _start prog"); !strings.Contains(strings.ReplaceAll(got, " ", ""), `"name":"_start","bytes":64,`) {
				t.Errorf("%s to %s gives %s, want 64 bytes", load, top, got)
			}
		}
	}
}
