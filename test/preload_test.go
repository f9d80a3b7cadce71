//go:build linux

package test

import (
	"strings"
	"testing"
)

// A command must do under catch and trace record what it does alone.

func TestPreloadingLetsAddressSanitizerStart(t *testing.T) {
	s := newCatchShell(t, "gcc")
	s.Write("a.c", `#include <stdio.h>
		#ifdef OWN
		__attribute__((no_instrument_function)) const char *__asan_default_options(void) { return "detect_leaks=0:exitcode=9"; }
		#endif
		int main(int argc, char **argv) { char two[2] = ""; fputs("started", stdout); fflush(stdout); return two[argc + 1]; }`)
	s.Do("gcc -fsanitize=address -finstrument-functions -o plain a.c")
	s.Do("gcc -fsanitize=address -finstrument-functions -DOWN -o own a.c")
	for _, command := range []string{"env ASAN_OPTIONS=exitcode=9 ./plain", "./own"} {
		for _, wrapper := range []string{"", `"$0" catch -- `, `"$0" trace record -- `} {
			r := s.script(wrapper + command)
			wantContains(t, r.Stderr, "stack-buffer-overflow")
			if r.Status != 9 || r.Stdout != "started" {
				t.Errorf("%s%s: %+v", wrapper, command, r)
			}
		}
	}
}

func TestPreloadingGivesThreadsNoArena(t *testing.T) {
	s := newCatchShell(t, "gcc")
	s.Write("a.c", `#include <malloc.h>
		#include <pthread.h>
		#include <threads.h>
		enum { N = 600 };
		static pthread_barrier_t all;
		static void *echo(void *p) { pthread_barrier_wait(&all); return p; }
		static int c11(void *p) { return 0; }
		int main(void) {
			pthread_t threads[N]; pthread_attr_t small; thrd_t other; void *result;
			pthread_attr_init(&small); pthread_attr_setstacksize(&small, 1 << 17); pthread_barrier_init(&all, 0, N);
			for (long i = 0; i < N; i++) if (pthread_create(&threads[i], &small, echo, (void *)i)) return 1;
			for (long i = 0; i < N; i++) if (pthread_join(threads[i], &result) || result != (void *)i) return 2;
			if (thrd_create(&other, c11, 0) || thrd_join(other, 0)) return 3;
			malloc_stats();
		}`)
	s.Do("gcc -pthread -finstrument-functions -o threads a.c")
	for _, wrapper := range []string{"", `"$0" catch -- `, `"$0" trace record -- `} {
		r := s.script(wrapper + "./threads")
		if r.Status != 0 || strings.Count(r.Stderr, "Arena ") != 1 {
			t.Errorf("%s./threads: %+v", wrapper, r)
		}
	}
}
