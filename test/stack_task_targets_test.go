package test

import "testing"

// wantDeep holds that the tasks of prog with some functions need at least some bytes, and that the others need less.
func (s shell) wantDeep(args string, bytes int64, isDeep map[string]bool) {
	s.t.Helper()
	tasks := s.tasks(args + " prog")
	for _, root := range tasks {
		if want, isListed := isDeep[root.Name]; !isListed || want != (root.Bytes >= bytes) {
			s.t.Errorf("%s needs %d bytes by %v; those with %d or more should be %v", root.Name, root.Bytes, root.Path, bytes, isDeep)
		}
	}
	if len(tasks) != len(isDeep) {
		s.t.Errorf("there are %d tasks, want %d", len(tasks), len(isDeep))
	}
}

func TestATasksObjectMayBeReplaced(t *testing.T) {
	const cxx = "arm-none-eabi-g++ -std=c++17 -mthumb -mcpu=cortex-m3 -fno-exceptions --specs=nano.specs --specs=nosys.specs -g "
	withEach(t, []string{"-O2 -DMADE=", "-Os -DMADE=[[gnu::noinline]]"}, func(s shell, flags string) {
		s.Write("innards.toml", "[functions.spawn]\ncreates_task = { entry = 1, argument = 2, context = 0 }\n")
		s.Write("app.cpp", `#include <new>
			struct State { virtual void step() = 0; };
			struct Waiting : State { void step(); };
			struct Busy : State { MADE Busy() {} void step() { volatile char room[900]; room[0] = 0; } };
			void Waiting::step() { new (this) Busy; }
			void *volatile kept;
			extern "C" [[gnu::noipa]] void spawn(void (*entry)(void *), void *object) { kept = (void *)entry, kept = object; }
			extern "C" void fixed(void *p) { for (;;) std::launder((State *)p)->step(); }
			extern "C" void local(void *p) { for (;; kept = 0) std::launder((State *)p)->step(); }
			alignas(8) char place[8];
			int main() { Waiting own; spawn(fixed, new (place) Waiting); spawn(local, &own); for (;;) kept = 0; }`)
		s.Do(cxx + flags + " -o prog app.cpp")
		s.wantDeep("", 900, map[string]bool{"fixed": true, "local": true})
	})
}

func TestDestructorsRunOnTheirThreadsStack(t *testing.T) {
	withEach(t, []string{"-O0", "-O2"}, func(s shell, level string) {
		s.Write("app.cpp", `#include <pthread.h>
			struct Cache { int used; ~Cache() { volatile char room[90000]; room[0] = 0; } };
			thread_local Cache cache;
			pthread_key_t key;
			void drop(void *) { volatile char room[90000]; room[0] = 0; }
			void (*volatile chosen)(void *);
			[[gnu::noipa]] void make_key(void (*destructor)(void *)) { pthread_key_create(&key, destructor); }
			extern "C" void *caches(void *) { cache.used = 1; return 0; }
			extern "C" void *sets(void *p) { pthread_setspecific(key, p); return 0; }
			extern "C" void *neither(void *) { return 0; }
			int main() {
				pthread_t t;
				make_key(DROP);
				pthread_create(&t, 0, caches, 0), pthread_create(&t, 0, sets, &t), pthread_create(&t, 0, neither, 0);
			}`)
		s.Do("c++ -pthread -Wl,-z,now -DDROP=drop -o prog app.cpp " + level)
		s.wantDeep("-u 512", 90000, map[string]bool{"caches": true, "sets": true, "neither": false})
		s.Do("c++ -pthread -Wl,-z,now -DDROP=chosen -o prog app.cpp " + level)
		for _, root := range s.tasks("-u 512 prog") {
			if (root.Verdict == "unknown") != (root.Name == "sets") {
				s.t.Errorf("%s is %s, and only sets should be unknown", root.Name, root.Verdict)
			}
		}
	})
}

// One heap holds timers and the first frames of tasks, so the flow of pointers alone takes an entry for a callback.
func TestATaskIsNoCallbackUnlessItIsStoredAsOne(t *testing.T) {
	s := newShell(t)
	s.Write("innards.toml", "[functions.spawn]\ncreates_task = { entry = 1, context = 0 }\n")
	s.Write("app.c", `struct timer { void (*expired)(void); int ticks; };
		char heap[256];
		volatile int next;
		__attribute__((noipa)) void *take(void) { return next ? (void *)&heap[next] : *(void **)0x40000000; }
		__attribute__((noipa)) void spawn(void (*entry)(void)) { long *top = take(); top[-1] = 1 << 24, top[-2] = (long)entry; }
		__attribute__((noipa)) void fire(struct timer *t) { t->expired(); next = 0; }
		__attribute__((noipa)) void arm(struct timer *t, void (*f)(void)) { t->expired = f; }
		void timers(void) { for (;;) fire(take()); }
		void worker(void) { volatile char room[900]; for (;;) room[0] = 0; }
		void _start(void) { spawn(timers); spawn(worker); if (ARMS) arm(take(), worker); }`)
	for arms, isCalled := range map[string]bool{"0": false, "1": true} {
		s.Do(bareCortexM + "m3 -O2 -g -Wl,--gc-sections -ffunction-sections -o prog app.c -DARMS=" + arms)
		s.wantDeep("", 900, map[string]bool{"timers": isCalled, "worker": true})
	}
}
