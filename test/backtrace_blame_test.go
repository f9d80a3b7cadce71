//go:build linux

package test

import "testing"

func TestBlameOfLargeFrameAboveRecursion(t *testing.T) {
	s := newShell(t)
	s.needKernelCores()
	dump := func(how string) { s.kernelCore(how, 8192) }
	s.Write("app.c", `#include <stdlib.h>
		void load(void) { volatile char b[20 << 20]; b[0] = 1; }
		void save(void) { volatile char b[30 << 20]; b[0] = 2; }
		void last(void) { volatile char b[300 << 10]; b[0] = 3; }
		void walk(int n, char way) {
			if (way == 'e' && n % 1000 == 0) last();
			if (n) walk(n - 1, way);
			else if (way == 'l') load();
			else if (way == 's') save();
			else *(volatile char *)alloca(20 << 20) = 4;
		}
		int main(int n, char **v) { walk(atoi(v[1] + 1), *v[1]); }`)
	s.Do("gcc -o app app.c")
	const alone = `stack-overflow|11|0x\w+|writing to .*|`
	s.wantDeaths(dump, "", death{"l5", alone}, death{"a5", alone}, death{"e9000000", `stack-overflow|11|0x\w+|in a recursion of walk|`})
	s.wantSignatures(dump, 2, "l0", "l20", "l5000", "s20")
}

func TestBlameAmongThreads(t *testing.T) {
	s := newShell(t)
	dump := s.needKernelCores()
	s.Write("app.c", `#include <pthread.h>
		#include <signal.h>
		#include <stdlib.h>
		#include <unistd.h>
		volatile int ready, *volatile none;
		void stay(int n) { ready = 1; for (;;) pause(); }
		void *fault(void *p) { *none = 1; return p; }
		void *watch(void *p) { pthread_kill((pthread_t)p, SIGABRT); ready = 1; return p; }
		int main(int n, char **v) {
			pthread_t t;
			sigset_t all, old;
			sigfillset(&all);
			signal(SIGSEGV, stay);
			if (*v[1] == 'w') pthread_sigmask(SIG_BLOCK, &all, &old);
			pthread_create(&t, 0, *v[1] == 'w' ? watch : fault, (void *)pthread_self());
			while (!ready) usleep(1000);
			if (*v[1] == 'w') pthread_sigmask(SIG_SETMASK, &old, 0);
			abort();
		}`)
	s.Do("gcc -pthread -o app app.c")
	s.wantDeaths(dump, "", death{"watch", "sent-signal|6||SIGABRT from the process itself|"}, death{"fault", "null-pointer|11|0x0|writing to 0x0|"})
}

func TestBlameOfRethrowOfNothing(t *testing.T) {
	s := newShell(t)
	dump := s.needKernelCores()
	s.Write("app.cc", `int main(int, char **v) { if (*v[1] == 'n') throw; try { throw 7; } catch (...) { throw; } }`)
	s.Do("clang++ -stdlib=libc++ -o app app.cc")
	s.wantDeaths(dump, "", death{"nothing", "abort|6||std::terminate was called|"}, death{"seven", "exception|6|||int: 7"})
}

func TestOverflowMissesOurMappings(t *testing.T) {
	runtime := newCatchShell(t, "gcc")
	// The program fails with 1 if it could write to anything in the 64 MiB below its thread's stack.
	runtime.Write("app.c", `#include <pthread.h>
		#include <unistd.h>
		void vast(void) { volatile char b[400 << 10]; b[0] = 1; }
		void *work(void *p) {
			char *top = (char *)&p - (260 << 10);
			for (char *at = top; at > top - (64 << 20); at -= 4096)
				if (getcwd(at, 1024)) _exit(1);
			vast();
			return p;
		}
		int main(void) {
			pthread_t t;
			pthread_attr_t a;
			pthread_attr_init(&a);
			pthread_attr_setstacksize(&a, 256 << 10);
			pthread_create(&t, &a, work, 0);
			pthread_join(t, 0);
		}`)
	runtime.Do("gcc -pthread -finstrument-functions -o app app.c")
	runtime.catches(139, "./app", "\nCause: stack overflow, writing to ")
	if r := runtime.try("trace record -o out -- ./app"); r.Status != 139 {
		t.Errorf("traced, the program ends with %d:\n%s", r.Status, r.Stderr)
	}
}
