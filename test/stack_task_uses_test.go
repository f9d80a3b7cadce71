package test

import "testing"

// The call in runner is guessed. Only where the address of job may get there does it count.
func TestATasksFunctionIsATargetIfItsAddressGoesElsewhere(t *testing.T) {
	const start = `#include <pthread.h>
		#include <stdlib.h>
		#include <ucontext.h>
		typedef void *(*entry)(void *);
		struct row { int id; entry run; };
		#define APART __attribute__((noipa))
		#define spawn(e, argument) pthread_create(&t, 0, e, (void *)argument)
		#define publish(e) putenv((char *)e)
		pthread_t t;
		volatile int device;
		APART void wrapper(entry e) { spawn(e, 0); device = 0; }
		APART void send(entry *e) { publish(*e); }
		void *job(void *p) { volatile char room[90000]; room[0] = 0; }
		void *other(void *p) {}
		void *runner(void *p) { for (;;) ((entry)getenv(""))(0); }
		DATA;
		int main(void) { publish(other); BODY; spawn(runner, 0); }`
	const table = "const struct row rows[] = {{1, other}, {2, job}}"
	cases := map[string]struct {
		data, body string
		isCalled   bool
	}{
		"plain":    {"", "spawn(job, 0)", false},
		"wrapped":  {"", "wrapper(job)", false},
		"table":    {table, "for (const struct row *r = rows; r < rows + 2; r++) wrapper(r->run)", false},
		"argument": {"", "spawn(job, 0); spawn(other, job)", true},
		"variable": {"entry wanted = job", "spawn(job, 0); spawn(other, &wanted)", true},
		"nested":   {table + "; const void *const outer[] = {0, rows}", "spawn(job, 0); spawn(other, outer)", true},
		"local":    {"", "struct row r = {1, job}; spawn(job, 0); spawn(other, &r)", true},
		"indexed":  {table, "spawn(job, 0); publish(rows[device].run)", true},
		"context":  {"ucontext_t c", "spawn(job, 0); makecontext(&c, (void *)other, 1, job)", true},
		"sent":     {"entry wanted = job", "spawn(job, 0); send(&wanted)", true},
	}
	withEach(t, []string{"cc -O0", "cc -O2 -g"}, func(s shell, cc string) {
		for name, c := range cases {
			s.Write("app.c", "#define DATA "+c.data+"\n#define BODY "+c.body+"\n"+start)
			s.Do(cc + " -w -pthread -o prog app.c")
			if got := s.taskNamed("runner"); (got.Bytes >= 90000) != c.isCalled {
				s.t.Errorf("%s: runner is %+v; want it charged for job: %v", name, got.stackFigure, c.isCalled)
			}
		}
	})
}

func TestAnArgumentThatMayStillBeNullDecidesNoBranch(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `#include <pthread.h>
		volatile int device;
		static void small(void) { device = 1; }
		static void large(void) { volatile char r[9000]; r[device] = 1; }
		static const struct job { void (*run)(void); } chosen = {small};
		const struct job *job;
		size_t size = 65536;
		__attribute__((noipa)) void configure(void) { if (device) job = &chosen; }
		void *worker(void *p) { (p ? ((struct job *)p)->run : large)(); return 0; }
		__attribute__((noipa)) void start(void) {
			pthread_t t; pthread_attr_t a;
			pthread_attr_init(&a), pthread_attr_setstacksize(&a, size), pthread_create(&t, &a, worker, (void *)job);
		}
		int main(void) { configure(); start(); }`)
	s.Do("cc -O2 -pthread -Wl,-z,now -o prog app.c")
	s.wantDeep("", 9000, map[string]bool{"worker": true})
}

func TestThreadsOfOtherNamesAndLibrariesAreTasks(t *testing.T) {
	s := newShell(t)
	s.Write("lib.c", "void g_thread_new(void) {} void uv_thread_create(void) {}")
	s.Write("app.c", `#include <stdlib.h>
		int __clone(), uv_thread_create(), g_thread_new();
		int child(void *p) { return 1; }
		int pooled(void *p) { return 2; }
		int looped(void *p) { return 3; }
		int main(void) { __clone(child, (char *)malloc(4096) + 4096, 256, 0); g_thread_new("", pooled, 0); uv_thread_create(0, looped, 0); }`)
	s.Do("cc -shared -fPIC -o libthreads.so lib.c")
	s.Do("cc -std=gnu17 -O2 -o prog app.c -L. -lthreads")
	s.wantTasks(1, "child - 4096", "pooled - 0", "looped - 0")
}

func TestASizeMayBeWrittenFromTheEndOfItsArray(t *testing.T) {
	s := newShell(t)
	s.Write("lib.c", "void last(unsigned long *end) { end[-1] = 20000; }")
	s.Write("app.c", `#include <pthread.h>
		void last(size_t *end);
		size_t sizes[4] = {1, 2, 3, 90000};
		#ifdef NEXT
		size_t next[4] = {1};
		#endif
		__attribute__((aligned(128))) size_t *volatile cursor = CURSOR;
		void *work(void *p) { return 0; }
		__attribute__((noipa)) void pop(void) { *--cursor = 20000; }
		int main(void) { pthread_t t; pthread_attr_t a; BODY;
			pthread_attr_init(&a); pthread_attr_setstacksize(&a, sizes[3]); pthread_create(&t, &a, work, 0); }`)
	s.Do("cc -shared -fPIC -o liblast.so lib.c")
	for flags, want := range map[string]string{
		"-DBODY=last(sizes+4)": "0", "-DBODY=last(sizes+4) -DNEXT": "0", "-DBODY=pop() -DCURSOR=sizes+4": "0", "-DBODY=last(&t) -DNEXT": "90000",
	} {
		s.Do("cc -w -O2 -fno-toplevel-reorder -DCURSOR=0 -pthread -o prog app.c -L. -llast " + flags)
		s.wantTasks(1, "work - "+want)
	}
}

func TestAVectorTableGoesOnAfterAnyNumbers(t *testing.T) {
	s := newShell(t)
	s.Write("flash.ld", "ENTRY(_start) SECTIONS { .text 0 : { KEEP(*(.first)) *(.text*) } }")
	s.Write("app.c", `void _start(void) { for (;;); }
		void early(void) {}
		void late(void) { volatile char room[900]; room[0] = 0; }
		__asm__(".pushsection .first, \"a\"; .word 0x20001000, _start; .fill 14, 4, 0; .word early, " NUMBERS ", late; .popsection");`)
	for _, numbers := range []string{"0x1234,0x5678", "2,0,4,6,0x10001,8"} {
		s.Write("numbers.h", `#define NUMBERS "`+numbers+`"`)
		s.Do(bareCortexM + "m3 -O1 -include numbers.h -Tflash.ld -o prog app.c")
		wantContains(t, s.innards("stack --json prog"), `"late"`)
	}
}
