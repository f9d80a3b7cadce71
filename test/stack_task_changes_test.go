package test

import (
	"slices"
	"testing"
)

func TestPagesThatAreTakenFromAStackAreNoRoom(t *testing.T) {
	withEach(t, []string{"-O0", "-O2"}, func(s shell, level string) {
		s.Write("app.c", `#define _GNU_SOURCE
			#include <pthread.h>
			#include <sys/mman.h>
			#include <sys/syscall.h>
			#include <unistd.h>
			#define THREAD(name, before, after) void *name(void *p) { return #name; } \
				__attribute__((noipa)) void start_##name(void) { pthread_t t; pthread_attr_t a; \
					char *p = mmap(0, 65536, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); before; \
					pthread_attr_init(&a); pthread_attr_setstack(&a, p, 65536); pthread_create(&t, &a, name, 0); pthread_join(t, 0); after; }
			volatile int device;
			int word;
			void elsewhere(void *) __attribute__((weak));
			THREAD(unmapped, munmap(p, 16384), ) THREAD(advised, madvise(p + 4096, 4096, 102), ) THREAD(huge, madvise(p, 65536, MADV_HUGEPAGE), )
			THREAD(vague, munmap(p, device), ) THREAD(indexed, munmap(p + device, 4096), ) THREAD(shrunk, mremap(p, 65536, 4096, 0), )
			THREAD(raw, syscall(SYS_mprotect, p, 4096, 0), ) THREAD(futex, syscall(SYS_futex, &word, 1, 1), )
			THREAD(trapped, long n = SYS_munmap; __asm__ volatile("syscall" : "+a"(n) : "D"(p), "S"(4096L) : "rcx", "r11", "memory"), )
			THREAD(freed, , munmap(p, 65536)) THREAD(freedvaguely, , munmap(p, device)) THREAD(lent, elsewhere(p), )
			int main(void) {
				start_unmapped(), start_advised(), start_huge(), start_vague(), start_indexed(), start_shrunk();
				start_raw(), start_futex(), start_trapped(), start_freed(), start_freedvaguely(), start_lent();
			}`)
		s.Do("x86_64-linux-gnu-gcc -w -pthread -o prog app.c " + level)
		s.wantTasks(1, "unmapped - 49152", "advised - 57344", "huge - 65536", "vague - 0", "indexed - 0", "shrunk - 0",
			"raw - 0", "futex - 65536", "trapped - 0", "freed - 65536", "freedvaguely - 65536", "lent - 65536")
		for _, root := range s.tasks("prog") {
			if hasReason(root.Assumptions, "no-guard") != (root.Task.Stack > 0) {
				s.t.Errorf("%s is %+v", root.Name, root.stackFigure)
			}
		}
	})
}

func TestWhatIsPutIntoAControlBlockCounts(t *testing.T) {
	const start = `#include "kernel.h"
		struct thread { long size; entry_t *entry; void *parameter; void (*start)(void); } one, *volatile _tx_thread_current_ptr;
		volatile unsigned device;
		char stack[2048];
		void _tx_thread_shell_entry(void) { struct thread *t = _tx_thread_current_ptr; t->entry(t->parameter); device = 0; }
		APART void _tx_thread_create(struct thread *t, char *name, entry_t *entry, void *parameter, void *stack, long size) {
			t->entry = entry, t->parameter = parameter, t->start = _tx_thread_shell_entry, _tx_thread_current_ptr = t;
		}
		APART void _tx_thread_reset(struct thread *t) { t->start = _tx_thread_shell_entry; }
		static void small(void) { DEEP(16); }
		static void large(void) { DEEP(900); }
		static void other(void *p) { DEEP(1000); }
		static void worker(void *job) { ((void (*)(void))job)(); device = 1; }
		void (*volatile spare)(void) = large;
		#define SOME _tx_thread_current_ptr
		void _start(void) { _tx_thread_create(&one, "one", worker, small, stack, 2048); CHANGE; device = (unsigned)spare; }`
	withEach(t, []string{"-O0", "-Os -g"}, func(s shell, level string) {
		s.copyFolder(taskSources)
		for change, least := range map[string]int64{
			"one.size = 1": 0, "one.parameter = large": 900, "one.entry = other": 1000,
			"SOME->parameter = large; _tx_thread_reset(SOME)": 900, "SOME->entry = other; _tx_thread_reset(SOME)": 1000,
		} {
			s.Write("app.c", "#define CHANGE "+change+"\n"+start)
			s.Do(bareCortexM + "m3 -w -o prog app.c " + level)
			got := s.tasks("prog")
			if !slices.ContainsFunc(got, func(root taskFigure) bool { return root.Bytes >= least && root.Bytes < least+300 }) {
				s.t.Errorf("after %s the tasks are %+v, want about %d bytes", change, got, least)
			}
		}
	})
}

func TestTheCheckSaysThatItLeavesOutASignalStack(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `#include <pthread.h>
		#include <signal.h>
		char area[16384];
		void *work(void *p) { return p; }
		int main(void) { pthread_t t; sigaltstack(&(stack_t){area, 0, sizeof area}, 0); return pthread_create(&t, 0, work, 0); }`)
	s.Do("cc -O2 -pthread -o prog app.c")
	wantContains(t, s.try("stack --check prog").Stdout, "sigaltstack is not checked")
}

func TestAThreadOfAStaticMuslHasABound(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `#include <pthread.h>
		void *work(void *p) { volatile char b[30000]; b[0] = 1; return p; }
		int main(void) { pthread_t t; pthread_attr_t a; pthread_attr_init(&a); pthread_attr_setstacksize(&a, 65536); return pthread_create(&t, &a, work, 0); }`)
	s.Do("musl-gcc -O2 -static -o prog app.c")
	if got := s.taskNamed("work"); got.Verdict != "assumed" || got.Bytes < 30000 || got.Task.Stack != 65536 {
		t.Errorf("the thread is %+v of %+v", got.stackFigure, got.Task)
	}
}
