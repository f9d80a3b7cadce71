//go:build linux

package test

import (
	"strings"
	"testing"
)

func TestSignatureTellsNamesakesApart(t *testing.T) {
	const shared = `extern int *volatile p;
		#define APART __attribute__((noinline))
		APART static int get() { return *p; }
		`
	const source = shared + `#include <cstdlib>
		#include <functional>
		#include <thread>
		int *volatile p;
		volatile int sink;
		int other();
		APART void put(int) { sink = p[1]; }
		APART void put(const char *) { sink = p[2]; }
		template <int n> APART void at() { sink = p[n]; }
		struct Job { void operator()() { sink = p[9]; } };
		int main(int, char **v) {
			std::function<void()> ways[] = {
				[] { sink = p[5]; }, [] { sink = p[6]; }, Job(), [] { put(1); }, [] { put(""); }, at<3>, at<4>,
				[] { sink = get(); }, [] { sink = other(); },
				[] { std::thread([] { sink = p[7]; }).join(); }, [] { std::thread([] { sink = p[8]; }).join(); },
			};
			ways[*v[1] - 'a']();
		}`
	withEach(t, []string{"g++ -O2 -g", "clang++ -O1"}, func(s shell, cc string) {
		dump := s.needKernelCores()
		wayOf := map[string]string{}
		for _, moved := range []string{"", "\n\n__attribute__((used)) static int added(int n) { return n * 9; }\n"} {
			s.Write("app.cc", moved+source)
			s.Write("other.cc", moved+shared+"int other() { return get() + 1; }")
			s.Do(cc + " -pthread -o app app.cc other.cc")
			for _, way := range strings.Split("abcdefghijk", "") {
				dump(way)
				signature := s.cause("core").Signature
				if want := map[bool]string{true: way}[moved != ""]; signature == "" || wayOf[signature] != want {
					s.t.Errorf("%s has the signature %q, which is that of %q", way, signature, wayOf[signature])
				}
				wayOf[signature] = way
			}
		}
	})
}

func TestSignatureAfterTailCalls(t *testing.T) {
	s := newShell(t)
	dump := s.needKernelCores()
	s.Write("app.c", `#include <pthread.h>
		#include <stdlib.h>
		void (*volatile end)(void) = abort;
		void twice(void) { void *volatile p = malloc(24); free(p); free(p); }
		void quit(void) { end(); }
		int main(int n, char **v) {
			void (*volatile way)(void) = *v[1] == 't' ? twice : quit;
			pthread_t t;
			if (n == 2) way();
			pthread_create(&t, 0, (void *(*)(void *))way, 0);
			pthread_join(t, 0);
		}`)
	s.Do("gcc -O2 -pthread -o app app.c")
	s.wantSignatures(dump, 2, "twice", "quit")
	dump("twice in-thread")
	if c := s.cause("core"); c.Kind != "abort" || c.Signature != "" {
		t.Errorf("no frame is the program's, but got %+v", c)
	}
}

func TestNotificationsHaveNoSenderAndAreNoFaults(t *testing.T) {
	s := newCatchShell(t, "gcc")
	dump := s.needKernelCores()
	s.Write("app.c", `#define _GNU_SOURCE
		#include <fcntl.h>
		#include <signal.h>
		#include <stdlib.h>
		#include <time.h>
		#include <unistd.h>
		int main(int n, char **v) {
			struct sigevent e = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = atoi(v[2])};
			timer_t timer;
			int ends[2];
			if (*v[1] == 't') {
				timer_create(CLOCK_MONOTONIC, &e, &timer);
				timer_create(CLOCK_MONOTONIC, &e, &timer);
				timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000000}}, 0);
			} else {
				pipe(ends);
				fcntl(ends[0], F_SETOWN, getpid());
				fcntl(ends[0], F_SETSIG, e.sigev_signo);
				fcntl(ends[0], F_SETFL, O_ASYNC);
				write(ends[1], "", 1);
			}
			sleep(5);
		}`)
	s.Do("gcc -o app app.c")
	s.wantDeaths(dump, "",
		death{"timer 6", "sent-signal|6||SIGABRT from a timer|"},
		death{"timer 8", "sent-signal|8||SIGFPE from a timer|"},
		death{"file 11", "sent-signal|11||SIGSEGV from a file that is ready|"})
	s.catches(134, "./app timer 6", "*** SIGABRT from a timer in process", "\nCause: sent signal, SIGABRT from a timer")
	s.catches(134, "./app file 6", "*** SIGABRT in process")
	s.catches(139, "./app file 11", "*** SIGSEGV in process")
}
