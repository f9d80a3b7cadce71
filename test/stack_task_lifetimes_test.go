package test

import (
	"slices"
	"testing"
)

// wantSharing holds each task of prog against a gap or an assumption about its buffer, or against neither.
func (s shell) wantSharing(what, want string) {
	s.t.Helper()
	got := s.tasks("prog")
	if len(got) == 0 || slices.ContainsFunc(got, func(root taskFigure) bool {
		isShared := hasReason(root.Unknowns, "shared-stack")
		return isShared != (want == "shared-stack") || (!isShared && hasReason(root.Assumptions, "own-stack") != (want == "own-stack"))
	}) {
		s.t.Errorf("%s gives %+v, want %q", what, got, want)
	}
}

func TestAStackIsNotUsedAgainWhileItsTaskLives(t *testing.T) {
	withEach(t, []string{bareCortexM + "m3 -O0", bareCortexM + "m3 -Os -g", bareRISCV + " -O2"}, func(s shell, cc string) {
		s.copyFolder(taskSources)
		for body, want := range map[string]string{
			"fixed();": "", "if (device) fixed(); else { device = 1; fixed(); }": "", "row(0); row(1);": "",
			"fixed(); fixed();": "shared-stack", "row(1); row(1);": "shared-stack", "fixed(); outer();": "shared-stack",
			"for (int i = 0; i < 9; i++) outer();": "shared-stack", "local();": "shared-stack",
			"once(); once();": "own-stack", "fixed(); vTaskDelete(0); fixed();": "own-stack", "while (device) fixed();": "own-stack",
			"do START(pool); while (device);": "own-stack", "starter();": "own-stack", "uint32_t own[128]; START(own);": "own-stack",
		} {
			s.Write("app.c", `#include "kernel.h"
				#define WHOLE __attribute__((noipa))
				#define START(stack) xTaskCreateStatic(work, "work", 128, 0, 1, stack)
				TASK(work)
				uint32_t pool[2][128];
				WHOLE void xTaskCreateStatic(entry_t *entry, char *name, int words, void *argument, int priority, void *stack) {}
				WHOLE void vTaskDelete(void *task) {}
				WHOLE void vTaskStartScheduler(void) {}
				WHOLE void fixed(void) { START(pool); }
				WHOLE void outer(void) { fixed(); }
				WHOLE void row(int i) { START(pool[i]); }
				WHOLE void once(void) { static int done; if (!done++) fixed(); }
				WHOLE void local(void) { uint32_t own[128]; START(own); }
				WHOLE void starter(void) { uint32_t own[128]; START(own); vTaskStartScheduler(); }
				int main(void) { `+body+` }`)
			s.Do(cc + " -w -ffunction-sections -Wl,--gc-sections -o prog app.c kernel.c")
			s.wantSharing(body, want)
		}
	})
}

func TestAThreadsBufferIsItsOwnUntilItIsJoined(t *testing.T) {
	s := newShell(t)
	for body, want := range map[string]string{
		"fixed();": "", "fixed(); fixed();": "shared-stack", "fixed(); pthread_join(t, 0); fixed();": "own-stack",
		"local();": "shared-stack", "joined(); joined();": "own-stack",
	} {
		s.Write("app.c", `#include <pthread.h>
			#define WHOLE __attribute__((noipa))
			#define START pthread_attr_t a; pthread_attr_init(&a); pthread_attr_setstack(&a, stack, sizeof stack); pthread_create(&t, &a, work, 0)
			pthread_t t;
			static void *work(void *p) { return p; }
			WHOLE void fixed(void) { static char stack[1 << 18]; START; }
			WHOLE void local(void) { char stack[1 << 18]; START; }
			WHOLE void joined(void) { char stack[1 << 18]; START; pthread_join(t, 0); }
			int main(void) { `+body+` }`)
		s.Do("cc -O2 -g -pthread -ffunction-sections -Wl,--gc-sections -o prog app.c")
		s.wantSharing(body, want)
	}
}

func TestAStackInTheFrameOfMainIsLostToTheHandlers(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		TASK(work)
		void *pxCurrentTCB;
		__attribute__((noipa)) void xTaskCreateStatic(entry_t *entry, char *name, int words, void *argument, int priority, void *stack) {}
		__attribute__((naked)) void prvPortStartFirstTask(void) { __asm__(RESET "svc 0; nop; .ltorg"); }
		void _start(void); void pended(void) {}
		int main(void) { uint32_t own[128]; xTaskCreateStatic(work, "work", 128, 0, 1, own); prvPortStartFirstTask(); }
		__attribute__((section(".isr_vector"), used)) void *const vectors[16] = {(void *)0x20001000, _start, [14] = pended};`)
	for reset, want := range map[string]string{"": "own-stack", "ldr r0, =0xe000ed08; ldr r0, [r0]; ldr r0, [r0]; msr msp, r0;": "shared-stack"} {
		s.Write("reset.h", `#define RESET "`+reset+`"`)
		s.Do(bareCortexM + "m3 -Os -g -include reset.h -Wl,--section-start=.isr_vector=0 -o prog app.c kernel.c")
		s.wantSharing(reset, want)
	}
}

func TestAnInlinedCreatorIsNotMissedWithoutDWARF(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("innards.toml", "[functions.spawn]\ncreates_task = { entry = 1, bytes = 2, context = 64 }\n")
	s.Write("other.c", `#include "kernel.h"
		void spawn(entry_t *, int);
		TASK(called)
		void other(void) { spawn(called, 400); }`)
	s.Write("app.c", `#include "kernel.h"
		TASK(hidden)
		struct { entry_t *entry; int bytes; } all[8]; int count;
		HOW void spawn(entry_t *entry, int bytes) { all[count].entry = entry; all[count++].bytes = bytes; }
		void other(void);
		int main(void) { spawn(hidden, 200); other(); }`)
	s.Do(bareCortexM + "m3 -O2 -DHOW= -o prog app.c other.c kernel.c")
	s.wantTasks(1, "called - 400", "(unknown task) - 0")
	for flag, isAssumed := range map[string]bool{"-g0": true, "-g": false} {
		s.Do(bareCortexM + "m3 -O2 -DHOW=APART -o prog app.c other.c kernel.c " + flag)
		s.wantTasks(1, "called - 400", "hidden - 200")
		if got := s.tasks("prog"); hasReason(got[0].Assumptions, "not-inlined") != isAssumed {
			t.Errorf("with %s the tasks are %+v", flag, got)
		}
	}
}

func TestASizeInASectionThatIsWalkedIsLeftOut(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		TASK(work)
		__attribute__((section("sizes"), used)) int first = 300, second = 300, third = 300;
		extern int __start_sizes[];
		APART void shrink(void) { for (unsigned i = 0; i < device; i++) __start_sizes[i] = 200; }
		int main(void) { shrink(); xTaskCreate(work, "work", second, 0, 1, 0); }`)
	s.Do(bareCortexM + "m3 -Os -o prog app.c kernel.c")
	s.wantTasks(4, "work work 0")
}

func TestStorageSizeIsReadFromAnotherUnit(t *testing.T) {
	s := newShell(t)
	s.Write("jobs.ads", "package Jobs is task type Job; for Job'Storage_Size use 30_000; end Jobs;")
	s.Write("jobs.adb", "package body Jobs is task body Job is begin null; end Job; end Jobs;")
	s.Write("prog.adb", "with Jobs; procedure Prog is One : Jobs.Job; begin null; end Prog;")
	s.Do("gnatmake -q -O2 prog.adb")
	s.wantTasks(1, "jobs__jobTB one 30000")
}

func TestATasksFunctionMayBeTheArgumentThatIsNotDescribed(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("innards.toml", "[functions.spawn]\ncreates_task = { entry = 1, bytes = 2, context = 64 }\n")
	s.Write("app.c", `#include "kernel.h"
		static void job(void *p) { DEEP(900); }
		static void runner(void *p) { ((entry_t *)p)(0); device = 1; }
		void *volatile kept;
		__attribute__((noipa)) void spawn(entry_t *entry, int bytes, void *argument) {
			*(void *volatile *)0x40000000 = entry, *(void *volatile *)0x40000004 = argument;
		}
		static void small(void *p) {}
		int main(void) { kept = small; spawn(job, 2000, 0); spawn(runner, 400, job); }`)
	s.Do(bareCortexM + "m3 -Os -o prog app.c kernel.c")
	if got := s.tasks("prog"); len(got) != 2 || got[0].Bytes < 900 || got[1].Bytes < 900 {
		t.Errorf("the tasks are %+v, want both to be charged for job", got)
	}
}
