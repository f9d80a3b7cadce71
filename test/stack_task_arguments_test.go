package test

import (
	"slices"
	"testing"
)

func TestACallbackThatAnotherTaskMayStoreCounts(t *testing.T) {
	const start = `#include <pthread.h>
		struct job { long id; void (*run)(void); };
		struct box { long pad; struct job *job; };
		volatile int device;
		static void small(void) { device = 1; }
		static void large(void) { volatile char r[9000]; r[device] = 1; }
		static struct job jobs[2] = {{0, small}, {0, small}}, late;
		void (*volatile spare)(void) = large;
		pthread_t t;
		#define START(f, p) pthread_create(&t, 0, f, p)
		void *worker(void *p) { ((struct job *)p)->run(); return 0; }
		void *other(void *p) { struct job *j = p; OTHER; return 0; }
		void *(*volatile chosen)(void *) = other;
		int main(void) { MAIN; for (;;); }`
	const both = "START(worker, jobs); START(other, jobs)"
	cases := map[string]struct{ other, main string }{
		"same":      {"j->run = large", both},
		"member":    {"*(void **)p = large", "START(worker, jobs); START(other, &jobs[0].run)"},
		"neighbour": {"j[-1].run = large", "START(worker, jobs); START(other, jobs + 1)"},
		"whole":     {"*j = (struct job){1, large}", "jobs[0].id = 2; " + both},
		"joined":    {"return p", "struct job *j; " + both + "; pthread_join(t, (void **)&j); j->run = large"},
		"zeroed":    {"j->run = large", "late.run = small; START(worker, &late); START(other, &late)"},
		"boxed":     {"((struct box *)p)->job->run = large", "struct box b = {0, jobs}; START(worker, jobs); START(other, &b)"},
		"unnamed":   {"j->run = large", "START(worker, jobs); START(chosen, jobs)"},
		"harmless":  {"j->id++", both},
	}
	withEach(t, []string{"-O0", "-O2"}, func(s shell, level string) {
		for name, c := range cases {
			s.Write("app.c", "#define OTHER "+c.other+"\n#define MAIN "+c.main+"\n"+start)
			s.Do("cc -w -pthread -o prog app.c " + level)
			got := s.tasks("prog")
			i := slices.IndexFunc(got, func(root taskFigure) bool { return root.Name == "worker" })
			if i < 0 || hasReason(got[i].Assumptions, "task-variables") != (name == "harmless") {
				s.t.Errorf("%s: the tasks are %+v", name, got)
			}
			if i >= 0 && name != "harmless" && got[i].Bytes < 9000 {
				s.t.Errorf("%s: the worker needs only %d bytes", name, got[i].Bytes)
			}
		}
	})
}

// In each case the size of the last thread may no longer be 90,000.
func TestASizeThatIsChangedFromAfarIsLeftOut(t *testing.T) {
	const start = `#include <pthread.h>
		#define APART __attribute__((noipa))
		` + slow + `
		volatile int device;
		size_t sizes[2] = {1, 90000}, after[2] = {1};
		pthread_t t;
		void *work(void *p) { return 0; }
		void *shrink(void *p) { ((size_t *)p)[1] = 20000; return 0; }
		APART void last(size_t *end) { SLOW; end[-1] = 20000; }
		APART void some(char *end, size_t n) { *(size_t *)(end - n) = 20000; }
		APART void any(size_t *end) { SLOW; end[-device] = 20000; }
		int main(void) { size_t n; void *p = 0; pthread_attr_t a; pthread_attr_init(&a); BODY;
			pthread_attr_setstacksize(&a, n); pthread_create(&t, &a, work, p); }`
	cases := map[string]string{
		"task":   "pthread_create(&t, 0, shrink, p = sizes); pthread_join(t, 0); n = sizes[1]",
		"end":    "last(sizes + 2); n = sizes[1]",
		"minus":  "some((char *)(sizes + 2), device); n = sizes[1]",
		"index":  "any(sizes + 2); n = sizes[1]",
		"kernel": `register size_t r __asm__("r12") = 90000; __asm__ volatile("syscall" : "+r"(r) : : "rax", "rcx", "r11"); n = r`,
	}
	withEach(t, []string{"-O0", "-O2"}, func(s shell, level string) {
		for name, body := range cases {
			s.Write("app.c", "#define BODY "+body+"\n"+start)
			s.Do("x86_64-linux-gnu-gcc -w -pthread -o prog app.c " + level)
			got := s.tasks("prog")
			if !slices.ContainsFunc(got, func(root taskFigure) bool { return root.Name == "work" && root.Task.Stack == 0 }) {
				s.t.Errorf("%s: the tasks are %+v", name, got)
			}
		}
	})
}
