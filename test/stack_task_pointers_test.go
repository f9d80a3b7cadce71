package test

import (
	"slices"
	"strings"
	"testing"
)

// slow defines a statement that takes more steps than a callee is followed for.
const slow = `#define FIVE(x) x x x x x
#define SLOW FIVE(FIVE(for (int i = 0; i < 70; i++) device = i * device;))`

// In each case a size of 90,000 becomes 20,000 through a pointer, by way of code that is too deep or too long to be followed.
func TestASizeThatMayHaveBeenChangedIsLeftOut(t *testing.T) {
	const start = `#include <pthread.h>
		#include <stdio.h>
		#define APART __attribute__((noipa))
		` + slow + `
		volatile int device;
		struct job { size_t n; long pad[700], link[2]; };
		struct pair { long flag; size_t *n; };
		struct many { long pad[20]; size_t *n; };
		static inline __attribute__((always_inline)) void start(size_t size, void *(*work)(void *)) {
			pthread_t t; pthread_attr_t a; pthread_attr_init(&a); pthread_attr_setstacksize(&a, size); pthread_create(&t, &a, work, 0);
		}
		APART void up(long *link) { SLOW; ((struct job *)((char *)link - __builtin_offsetof(struct job, link)))->n = 20000; }
		APART void up1(long *link) { up(link); device = 1; } APART void up2(long *link) { up1(link); device = 2; }
		APART void up3(long *link) { up2(link); device = 3; }
		APART void before(size_t *end) { SLOW; end[-device] = 20000; }
		APART void byValue(struct many m) { SLOW; *m.n = 20000; }
		APART void last(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, long m, long n,
			long o, long p, long q, size_t *size) { SLOW; *size = 20000; }
		APART struct pair wrap(size_t *n) { return (struct pair){device, n}; }
		APART void store(size_t *p) { *p = 20000; }
		struct job global = {90000};
	`
	cases := map[string]string{
		"container": "struct job j = {90000}; up3(j.link); start(j.n, $)",
		"variable":  "up3(global.link); start(global.n, $)",
		"past":      "size_t n[2] = {1, 90000}; before(n + 2); start(n[1], $)",
		"negative":  "size_t n[4] = {90000}; size_t *volatile p = n + 3; p[device] = 20000; start(n[0], $)",
		"copied":    "size_t n = 90000; struct many m = {.n = &n}; byValue(m); start(n, $)",
		"far":       "size_t n = 90000; last(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, &n); start(n, $)",
		"paired":    "size_t n = 90000; store(wrap(&n).n); start(n, $)",
		"counted":   `size_t n = 90000; printf("%20000d%zn", 1, &n); start(n, $)`,
	}
	source, calls := start, ""
	for name, body := range cases {
		source += "void *" + name + `(void *p) { return "` + name + `"; }` + "\nAPART void with_" + name + "(void) { " + strings.ReplaceAll(body, "$", name) + "; }\n"
		calls += "with_" + name + "(); "
	}
	withEach(t, []string{"-O0", "-O0 -g", "-O2", "-O2 -g"}, func(s shell, flags string) {
		s.Write("app.c", source+"int main(void) { "+calls+"}")
		s.Do("cc -w -pthread -o prog app.c " + flags)
		got := s.tasks("prog")
		if len(got) != len(cases) {
			s.t.Errorf("the tasks are %+v", got)
		}
		for _, root := range got {
			if size := root.Task.Stack; size != 0 && size != 20000 {
				s.t.Errorf("%s has %d bytes", root.Name, size)
			}
		}
	})
}

func TestALentVariableLeavesTheOthersAlone(t *testing.T) {
	withEach(t, []string{"-O0", "-O2"}, func(s shell, level string) {
		s.Write("app.c", `#include <pthread.h>
			#include <stdio.h>
			void *work(void *p) { return p; }
			int main(void) {
				pthread_t t; pthread_attr_t a; char text[100];
				pthread_attr_init(&a); pthread_attr_setstacksize(&a, 90000);
				fgets(text + 1, 99, stdin);
				pthread_create(&t, &a, work, 0);
			}`)
		s.Do("cc -w -g -pthread -o prog app.c " + level)
		s.wantTasks(1, "work - 90000")
	})
}

func TestABufferWhoseEndIsNotKnownIsAnAssumption(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		TASK(lost) TASK(member) TASK(whole)
		struct { uint32_t stack[128], rest[128]; } both;
		uint32_t own[128];
		__attribute__((noipa)) void xTaskCreateStatic(entry_t *entry, char *name, int words, void *argument, int priority, void *stack) {}
		int main(void) {
			xTaskCreateStatic(lost, "", 128, 0, 1, (void *)device);
			xTaskCreateStatic(member, "", 128, 0, 1, both.stack);
			xTaskCreateStatic(whole, "", 128, 0, 1, own);
		}`)
	for flag, trusted := range map[string][]string{"-g": {"lost"}, "-g0": {"lost", "member"}} {
		s.Do(bareCortexM + "m3 -Os -w -o prog app.c kernel.c " + flag)
		s.wantTasks(4, "lost - 128", "member - 128", "whole - 128")
		for _, root := range s.tasks("prog") {
			if hasReason(root.Assumptions, "buffer-size") != slices.Contains(trusted, root.Name) {
				t.Errorf("with %s, %s is %+v", flag, root.Name, root.stackFigure)
			}
		}
	}
}

// Arm passes a struct, or the variable arguments, partly in registers and partly on the stack.
func TestAPointerCountsThatIsPassedAcrossTwoFrames(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		#include <stdarg.h>
		`+slow+`
		TASK(split) TASK(listed)
		struct many { int a, b, c, d; int *n; };
		__attribute__((noipa)) void set(struct many *m) { SLOW; *m->n = 200; }
		__attribute__((noipa)) void take(int x, struct many m) { set(&m); device = x; }
		__attribute__((noipa)) void next(int count, va_list all) { SLOW; while (count--) va_arg(all, int); *va_arg(all, int *) = 200; }
		__attribute__((noipa)) void list(int count, ...) { va_list all; va_start(all, count); next(count, all); }
		__attribute__((noipa)) void first(void) { int n = 900; take(1, (struct many){1, 2, 3, 4, &n}); xTaskCreate(split, "", n, 0, 1, 0); }
		__attribute__((noipa)) void second(void) { int n = 900; list(4, 0, 0, 0, 0, &n); xTaskCreate(listed, "", n, 0, 1, 0); }
		int main(void) { first(); second(); }`)
	for _, flags := range []string{"m3 -O2", "m0 -O0 -g"} {
		s.Do(bareCortexM + flags + " -w -o prog app.c kernel.c")
		s.wantTasks(4, "split - 0", "listed - 0")
	}
}
