package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func (s shell) taskNamed(function string) taskFigure {
	s.t.Helper()
	tasks := s.tasks("prog")
	i := slices.IndexFunc(tasks, func(root taskFigure) bool { return root.Name == function })
	if i < 0 {
		s.t.Fatalf("no task runs %s", function)
	}
	return tasks[i]
}

func TestALayersTasksAreThoseOfItsKernel(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Do(bareCortexM + "m3 -Os -g -DLAYER -o prog threadx.c")
	s.wantTasks(1, "large large 2048", "small small 512", "adapter layered 1200")
	if got := s.taskNamed("adapter"); got.Task.RTOS != "threadx" || got.Bytes < 200+900 {
		t.Errorf("the layer's task is %+v of %s, want ThreadX's, with the frames of adapter and large", got.stackFigure, got.Task.RTOS)
	}
}

func TestThreadsOfLinuxCountBesideAKernel(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include <pthread.h>
		#include "kernel.h"
		TASK(work)
		void *pxCurrentTCB;
		static void *io(void *p) { DEEP(900); return p; }
		int main(void) { pthread_t t; xTaskCreate(work, "work", 100, 0, 1, 0); return pthread_create(&t, 0, io, 0); }`)
	for _, linking := range []string{"-pie", "-static"} {
		s.Do("cc -O2 -pthread -o prog app.c kernel.c " + linking)
		if got := s.taskNamed("io"); got.Task.RTOS != "posix" || got.Bytes < 900 {
			t.Errorf("with %s the thread is %+v", linking, got)
		}
	}
}

func TestAKernelMayBypassTheCreatorThatIsDescribed(t *testing.T) {
	const described = "[functions.%s]\ncreates_task = { entry = 1, bytes = 2, context = 64 }\n"
	withEach(t, []string{"-DBY_SVC", "-DBY_CALL"}, func(s shell, how string) {
		s.Write("app.c", `void (*volatile kept)(void);
			volatile int size;
			__attribute__((noipa)) void make(void (*entry)(void), int bytes) { kept = entry, size = bytes; }
			__attribute__((noipa)) void os_spawn(void (*entry)(void), int bytes) {
			#ifdef BY_SVC
				register void *r0 __asm__("r0") = entry, *service __asm__("r12") = make;
				register int r1 __asm__("r1") = bytes;
				__asm__ volatile("svc 0" : "+r"(r0) : "r"(r1), "r"(service));
			#else
				make(entry, bytes);
			#endif
				size = 0;
			}
			void app(void) { size = 1; }
			void idle(void) { size = 2; }
			void _start(void) { os_spawn(app, 512); if (BYPASS) make(idle, 256); size = 3; }`)
		s.Write("innards.toml", fmt.Sprintf(described, "os_spawn"))
		s.Do(bareCortexM + "m3 -O2 -o prog app.c -DBYPASS=0 " + how)
		s.innards("stack --check prog")
		s.Do(bareCortexM + "m3 -O2 -o prog app.c -DBYPASS=1 " + how)
		wantContains(t, s.says(3, "stack --check prog", "(unknown task)"), "_start calls make, which does the work of os_spawn")
		s.Write("innards.toml", fmt.Sprintf(described+described, "os_spawn", "make"))
		s.wantTasks(1, "app - 512", "idle - 256")
	})
}

func TestAContextSwitchShowsThatThereAreTasks(t *testing.T) {
	s := newShell(t)
	s.Write("innards.toml", "[roots.setup]\nbudget = 100\n")
	s.Write("app.c", `void *volatile stacks[2];
		__attribute__((naked)) void change(void) { __asm__("la t0, stacks;" SAVE "lw sp, 4(t0); ret"); }
		void setup(void) { stacks[1] = 0; }
		void _start(void) { setup(); change(); }`)
	s.Do(bareRISCV + ` -O1 -o prog app.c -DSAVE=""`)
	s.innards("stack --check prog")
	s.Write("save.h", `#define SAVE "sw sp, 0(t0);"`)
	s.Do(bareRISCV + " -O1 -o prog app.c -include save.h")
	wantContains(t, s.says(3, "stack --check prog", "(unknown task)"), "the code switches tasks")
}

func TestOtherWaysToAStackAreTasks(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `#define _GNU_SOURCE
		#include <aio.h>
		#include <pthread.h>
		#include <sched.h>
		#include <signal.h>
		#include <stdlib.h>
		#include <time.h>
		#include <ucontext.h>
		volatile int count;
		int child(void *p) { return count = 1; }
		void fiber(void) { count = 2; }
		void expires(union sigval v) { count = 3; }
		void has_read(union sigval v) { count = 4; }
		[[gnu::noipa]] void cloned(void) { clone(child, (char *)malloc(30000) + 30000, CLONE_VM, 0); }
		[[gnu::noipa]] void context(void) {
			static char stack[20000];
			ucontext_t c;
			getcontext(&c);
			c.uc_stack.ss_sp = stack, c.uc_stack.ss_size = sizeof stack;
			makecontext(&c, fiber, 0);
		}
		[[gnu::noipa]] void timers(void) {
			timer_t t;
			pthread_attr_t a;
			timer_create(CLOCK_REALTIME, 0, &t);
			timer_create(CLOCK_REALTIME, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM}, &t);
			pthread_attr_init(&a);
			pthread_attr_setstacksize(&a, 70000);
			timer_create(CLOCK_REALTIME, &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = expires, .sigev_notify_attributes = &a}, &t);
		}
		[[gnu::noipa]] void request(void) {
			aio_read(&(struct aiocb){.aio_sigevent = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = has_read}});
		}
		int main(void) {
			cloned(), context(), timers(), request();
			#pragma omp parallel
			count = 5;
		}`)
	s.Do("cc -std=gnu2x -w -O2 -fopenmp -o prog app.c")
	s.wantTasks(1, "child - 30000", "fiber - 20000", "expires - 70000", "has_read - 0", "main - 0")
}

// Each thread is given just its figure, and must not run into its guard page.
func TestAThreadHoldsWhatTheLibraryPutsOnItsStack(t *testing.T) {
	const source = `#include <pthread.h>
		#include <stdlib.h>
		__thread volatile char own[64] __attribute__((aligned(ALIGNMENT)));
		static pthread_t first;
		__attribute__((noinline)) static void deep(void) { volatile char room[150000]; for (int i = sizeof room; i--;) room[i] = 1; }
		void *work(void *p) { own[0] = 1; WORK; return 0; }
		int main(void) {
			pthread_attr_t a;
			pthread_t t;
			first = pthread_self();
			pthread_attr_init(&a), pthread_attr_setstacksize(&a, SIZE);
			pthread_create(&t, &a, work, 0);
			END;
		}`
	const joins, outlives = "-DWORK=deep() -DEND=pthread_join(t,0) -DALIGNMENT=", "-DALIGNMENT=8 -DWORK=pthread_join(first,0) -DEND="
	withEach(t, []string{joins + "4096", joins + "65536", outlives + "atexit(deep),pthread_exit(0)"}, func(s shell, flags string) {
		s.Write("app.c", source)
		build := func(size int64) {
			s.Do(fmt.Sprint("cc -O2 -pthread -Wl,-z,now -o prog app.c -DSIZE=", size, " ", flags))
		}
		build(1 << 20)
		needs := s.tasks("-u 2048 prog")[0].Bytes
		if needs < 150000 {
			s.t.Fatalf("the thread needs %d bytes, without the frame of deep", needs)
		}
		for _, spare := range []int64{0, 4000} {
			build(needs + spare)
			s.Do("./prog")
		}
	})
}

func TestACancelledThreadIsUnknown(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `#include <pthread.h>
		void *work(void *p) { return 0; }
		int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); return pthread_cancel(t); }`)
	s.Do("cc -O2 -pthread -o prog app.c")
	if got := s.taskNamed("work"); !hasReason(got.Unknowns, "missing-context") {
		t.Errorf("the thread is %+v, want missing-context", got.stackFigure)
	}
}

func TestESPIDFsTasks(t *testing.T) {
	builds := []string{bareRISCV + " -Og -DENTRY=rtos_int_enter", bareRISCV + " -Os -DENTRY=rtos_int_enter"}
	withEach(t, builds, func(s shell, cc string) {
		s.copyFolder(taskSources)
		cc += " -w -Wl,--defsym=_thread_local_start=0x3f400000,--defsym=_thread_local_end=0x3f400028 -o prog espidf.c"
		s.Do(cc)
		s.wantTasks(1, "idle IDLE0 1536", "idle IDLE1 1536", "timer - 4096")
		// The save area, the thread-local variables and the frame; the alignment, and on Xtensa a system call.
		want := int64(96 + 48 + 192 + 16)
		if strings.HasPrefix(cc, "xtensa") {
			want += 16
		}
		got := s.taskNamed("timer")
		if last := got.Path[len(got.Path)-1]; got.Verdict != "assumed" || got.Path[0].Function != "vPortTaskWrapper" || last.Bytes != want {
			s.t.Errorf("timer is %+v, want it to start in vPortTaskWrapper, and to end with %d bytes", got.stackFigure, want)
		}
		s.Do(cc + " -DUNREAD_NAME -DVARIES")
		s.wantTasks(1, "idle - 1536", "idle - 1536", "timer - 4096")
		if got := s.taskNamed("timer"); !hasReason(got.Unknowns, "missing-context") {
			s.t.Errorf("timer is %+v, want missing-context", got.stackFigure)
		}
	})
}
