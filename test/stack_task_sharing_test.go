package test

import (
	"slices"
	"testing"
)

func TestWhatIsStoredBeforeAJumpOutOfACallCounts(t *testing.T) {
	const start = `#include <pthread.h>
		#include <setjmp.h>
		#define APART __attribute__((noipa))
		volatile int device;
		static void *work(void *p) { return p; }
		static inline void start(size_t size) {
			pthread_t t; pthread_attr_t a; pthread_attr_init(&a); pthread_attr_setstacksize(&a, size); pthread_create(&t, &a, work, 0);
		}
	`
	cases := map[string]struct{ file, source, size string }{
		"callee": {"app.cc", `APART void set(size_t &n) { if (device) { n = 20000; throw 1; } }
			int main() { size_t n = 90000; try { set(n); } catch (int) {} start(n); }`, "0"},
		"own throw": {"app.cc", `int main() { size_t n = 90000; try { if (device) { n = 20000; throw 1; } } catch (int) {} start(n); }`, "0"},
		"new": {"app.cc", `APART char *set(size_t &n) { n = 20000; char *p = new char[device]; n = 90000; return p; }
			int main() { size_t n = 90000; try { set(n); } catch (...) {} start(n); }`, "0"},
		"rethrow": {"app.cc", `size_t n = 90000; APART void fail() { if (device) throw 1; }
			APART void set() { try { fail(); } catch (...) { n = 20000; throw; } }
			int main() { try { set(); } catch (...) {} start(n); }`, "0"},
		"same": {"app.cc", `APART void set(size_t &n) { n = 20000; }
			int main() { size_t n = 90000; set(n); try { throw 1; } catch (int) {} start(20000); }`, "20000"},
		"longjmp": {"app.c", `jmp_buf back; APART void fail(void) { if (device) longjmp(back, 1); }
			APART void set(volatile size_t *n) { if (setjmp(back)) { start(*n); return; } *n = 20000; fail(); }
			int main(void) { size_t n = 90000; set(&n); }`, "0"},
		"container": {"app.c", `struct job { size_t n; long link; }; APART void set(long *link) { if (device) ((struct job *)(link - 1))->n = 20000; }
			int main(void) { struct job j = {90000}; set(&j.link); start(j.n); }`, "0"},
		"nested": {"app.c", `int main(void) { size_t n = 90000; APART void set(void) { if (device) n = 20000; } set(); start(n); }`, "0"},
	}
	withEach(t, []string{"-O0", "-O2"}, func(s shell, level string) {
		for name, c := range cases {
			s.Write(c.file, start+c.source)
			s.Do("cc -w -pthread -o prog " + c.file + " -lstdc++ " + level)
			if got := s.tasks("prog"); len(got) != 1 || (got[0].Task.Stack == 0) != (c.size == "0") {
				s.t.Errorf("%s: the tasks are %+v, want one of size %s", name, got, c.size)
			}
		}
	})
}

func TestAGuardIsNoRoom(t *testing.T) {
	withEach(t, []string{"-O0", "-O2"}, func(s shell, level string) {
		s.Write("app.c", `#include <pthread.h>
			#include <sys/mman.h>
			#include <unistd.h>
			#define MAP(how) mmap(0, 65536, how, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
			#define THREAD(name, get) void *name(void *p) { return #name; } \
				__attribute__((noipa)) void start_##name(void) { pthread_t t; pthread_attr_t a; char *p; get; \
					pthread_attr_init(&a); pthread_attr_setstack(&a, p, 65536); pthread_create(&t, &a, name, 0); }
			_Alignas(4096) char area[65536];
			__attribute__((noipa)) void fence(char *p) { mprotect(p, 100, PROT_READ); }
			THREAD(closed, p = MAP(3); mprotect(p, 16384, PROT_NONE)) THREAD(opened, p = MAP(0); mprotect(p + 8192, 57344, 3))
			THREAD(helped, p = MAP(3); fence(p)) THREAD(vague, p = MAP(3); mprotect(p, getpagesize(), PROT_NONE))
			THREAD(global, p = area) THREAD(whole, p = MAP(3))
			int main(void) { mprotect(area, 12288, 0); start_closed(), start_opened(), start_helped(), start_vague(), start_global(), start_whole(); }`)
		s.Do("cc -w -pthread -o prog app.c " + level)
		s.wantTasks(1, "closed - 49152", "opened - 57344", "helped - 61440", "vague - 0", "global - 53248", "whole - 65536")
	})
}

func TestTasksThatLiveTogetherMayNotShareAStack(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	for body, want := range map[string]string{
		"A; start(b, pool + 128);": "", "A; start(b, pool + 32);": "shared-stack", "A; if (device) later();": "shared-stack", "both();": "shared-stack",
		"if (device) A; else later();": "own-stack", "A; vTaskDelete(pool); later();": "own-stack",
	} {
		s.Write("app.c", `#include "kernel.h"
			#define A start(a, pool)
			TASK(a) TASK(b)
			uint32_t pool[256];
			__attribute__((noipa)) void xTaskCreateStatic(entry_t *entry, char *name, int words, void *argument, int priority, void *stack) {}
			__attribute__((noipa)) void vTaskDelete(void *task) {}
			__attribute__((noipa)) void start(entry_t *entry, void *stack) { xTaskCreateStatic(entry, "", 128, 0, 1, stack); }
			static __attribute__((noipa)) void later(void) { start(b, pool); }
			static __attribute__((noipa)) void both(void) { entry_t *volatile all[] = {a, b}; for (int i = 0; i < 2; i++) start(all[i], pool); }
			int main(void) { `+body+` }`)
		s.Do(bareCortexM + "m3 -Os -w -ffunction-sections -Wl,--gc-sections -o prog app.c kernel.c")
		got := s.tasks("prog")
		if len(got) != 2 || slices.ContainsFunc(got, func(root taskFigure) bool {
			return hasReason(root.Unknowns, "shared-stack") != (want == "shared-stack") || hasReason(root.Assumptions, "own-stack") != (want == "own-stack")
		}) {
			t.Errorf("%s gives %+v, want %q", body, got, want)
		}
	}
}

func TestALongCallOfWhatAKernelPlantsSetsUpNoTask(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		TASK(work)
		void *pxCurrentTCB;
		__attribute__((noipa)) void prvTaskExitError(void) { device = 1; }
		__attribute__((noipa)) void pxPortInitialiseStack(void **top) { *top = prvTaskExitError; }
		__attribute__((noipa)) void prvPortStartFirstTask(void) { for (;;) device = 2; }
		__attribute__((noipa)) void xPortStartScheduler(void) { prvPortStartFirstTask(); prvTaskExitError(); device = 3; }
		int main(void) { xTaskCreate(work, "work", 100, 0, 1, 0); xPortStartScheduler(); }`)
	s.Do(bareCortexM + "m3 -Os -mlong-calls -o prog app.c kernel.c")
	s.wantTasks(4, "work work 100")
}

func TestATimerTaskWithNoTimersCallsNothing(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		struct tmrTimerControl { int period; entry_t *pxCallbackFunction; } *volatile due;
		struct job { entry_t *run; } job;
		void *pxCurrentTCB;
		static void large(void *p) { DEEP(900); }
		static void timers(void *p) { for (;;) due->pxCallbackFunction(0); }
		static APART void xTimerCreate(entry_t *callback) { due->pxCallbackFunction = callback; }
		int main(void) { job.run = large; if (CREATES) xTimerCreate(job.run); xTaskCreate(timers, "timers", 100, 0, 1, 0); }`)
	for _, creates := range []string{"0", "1"} {
		s.Do(bareCortexM + "m3 -Os -g -o prog app.c kernel.c -DCREATES=" + creates)
		if got := s.tasks("prog"); len(got) != 1 || (got[0].Bytes > 900) != (creates == "1") {
			t.Errorf("with %s timers the tasks are %+v", creates, got)
		}
	}
	// Here the callback is only guessed, and the function that stores it is no setter, as one that LTO inlined is not.
	s.sh(`sed -i 's/due->pxCallbackFunction = callback/*(entry_t **)device = callback/' app.c`)
	for name, isCharged := range map[string]bool{"large": false, "large.lto_priv.0": true} {
		s.Do(bareCortexM + "m3 -Os -g -o prog app.c kernel.c -DCREATES=1 -DxTimerCreate=keep")
		s.Do("arm-none-eabi-objcopy --redefine-sym large=" + name + " prog")
		if got := s.tasks("prog"); len(got) != 1 || (got[0].Bytes > 900) != isCharged {
			t.Errorf("with %s the tasks are %+v", name, got)
		}
	}
	// Only the DWARF names the setter.
	s.Do(bareCortexM + "m3 -Os -g -o prog app.c kernel.c -DCREATES=1")
	s.Do("arm-none-eabi-objcopy --strip-symbol xTimerCreate prog")
	if got := s.tasks("prog"); len(got) != 1 || got[0].Bytes < 900 {
		t.Errorf("with a setter that only the DWARF names, the tasks are %+v", got)
	}
	// Without local symbols, nothing shows that there was no LTO.
	s.Do(bareCortexM + "m3 -Os -g -o prog app.c kernel.c -DCREATES=1 -DxTimerCreate=keep -Dstatic= -Wl,-x")
	if got := s.tasks("prog"); len(got) != 1 || got[0].Bytes < 900 {
		t.Errorf("with -x the tasks are %+v", got)
	}
}

func TestANameIsReadThroughByteRegistersAndAFill(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		TASK(copied) TASK(filled)
		const char *const text = "IDLE";
		APART void copy(void) { char name[16] = {0}; for (int i = 0; (name[i] = text[i]); i++); xTaskCreate(copied, name, 100, 0, 1, 0); }
		APART void fill(void) { char name[64] = {0}; name[0] = 'F'; xTaskCreate(filled, name, 100, 0, 1, 0); }
		int main(void) { copy(); fill(); }`)
	s.Do("cc -m32 -Os -ffreestanding -nostdlib -static -fno-pie -o prog app.c kernel.c")
	s.wantTasks(4, "copied IDLE 100", "filled F 100")
}

// Without optimization, __builtin_expect has x86 put the result of a comparison in a byte, and test that.
func TestALoopOfTasksEndsByAFlagInARegister(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		TASK(first) TASK(second) TASK(beyond)
		const struct row { void (*entry)(void *); const char *name; } rows[] = {{first, "A"}, {second, "B"}, {beyond, "C"}};
		int main(void) {
			for (const struct row *r = rows; __builtin_expect(r < rows + 2, 1); r++) xTaskCreate(r->entry, r->name, 100, 0, 1, 0);
		}`)
	for word, flag := range map[int64]string{4: "-m32", 8: "-m64"} {
		s.Do("x86_64-linux-gnu-gcc -O0 -ffreestanding -nostdlib -static -fno-pie -o prog app.c kernel.c " + flag)
		s.wantTasks(word, "first A 100", "second B 100")
	}
}
